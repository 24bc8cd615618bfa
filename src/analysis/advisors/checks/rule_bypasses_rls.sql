-- A rule that returns no rows, such as one that keeps a log, is often meant.
SELECT CASE WHEN bool_or(w.returns_rows AND NOT e.is_uncertain) THEN 'error' ELSE 'warning' END,
       r.schema, format('%I on %s', w.rulename, r.name),
       format('Rule %I on %s reaches %s as its owner, past the policies%s. Each %s by %s sets it off.',
              w.rulename, r.name, min(e.protected_name), CASE WHEN w.returns_rows THEN ', and returns rows' END,
              w.event, array_to_string((array_agg(DISTINCT e.holder))[1:5], ', ')),
       format('DROP RULE %I ON %s;', w.rulename, r.name), 0, NULL,
       'What the rule does would stop. Put a trigger in its place first: that runs with the caller''s rights.'
FROM rls_exposures e
JOIN user_relations r ON r.oid = e.relation
JOIN (SELECT oid, rulename, CASE ev_type WHEN '2' THEN 'UPDATE' WHEN '3' THEN 'INSERT' ELSE 'DELETE' END AS event,
             ev_action::text ~ '(^\(|\} )\{QUERY :commandType 1 |:returningList \(' AS returns_rows
      FROM pg_rewrite WHERE ev_type <> '1') w ON w.oid = e.rule AND w.event = e.privilege
GROUP BY r.schema, r.name, w.rulename, w.event, w.returns_rows
