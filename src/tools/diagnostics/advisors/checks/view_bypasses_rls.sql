-- Scoped views run as their owner by design, and have checks of their own.
SELECT CASE WHEN v.oid IN (SELECT oid FROM relation_grants) THEN 'error' ELSE 'warning' END,
       v.schema, v.name,
       format('View %s reads %s as its owner %I, who is exempt from the policies, so its readers see every row.',
              v.name, string_agg(t.oid::regclass::text, ', ' ORDER BY t.oid), owner.rolname),
       CASE WHEN current_setting('server_version_num')::int >= 150000
            THEN format(E'-- Its readers then need their own grants on the tables.\nALTER VIEW %s SET (security_invoker = true);', v.name)
            ELSE '-- Give the view to an owner to whom the policies apply.' END,
       0, NULL
FROM user_relations v
JOIN pg_roles owner ON owner.oid = v.relowner
JOIN view_uses u ON u.view = v.oid AND NOT u.is_function
JOIN pg_class t ON t.oid = u.used AND t.relrowsecurity
WHERE v.relkind = 'v'
  AND (owner.rolsuper OR owner.rolbypassrls
       OR NOT t.relforcerowsecurity AND pg_has_role(v.relowner, t.relowner, 'USAGE'))
  AND NOT EXISTS (SELECT FROM pg_options_to_table(v.reloptions)
                  WHERE CASE option_name WHEN 'security_invoker' THEN option_value::bool END)
  AND v.oid NOT IN (SELECT oid FROM scoped_definitions WHERE filters OR oid IN (SELECT oid FROM scoped_views))
GROUP BY v.oid, v.schema, v.name, owner.rolname
