SELECT (SELECT count(*) FROM remaining)::int4 AS remaining,
       (SELECT ARRAY[classid, oid] FROM chosen WHERE EXISTS (SELECT FROM remaining WHERE weight_before >= $5::int4)
        ORDER BY classid DESC, oid DESC LIMIT 1) AS last,
       coalesce(json_agg(json_build_object(
           'id', json_build_array(classid::int8, oid::int8), 'kind', kind, 'name', name, 'is_relation', (is_own AND relkind <> 'S') IS TRUE,
           'gap', coalesce(gap, CASE WHEN is_locked THEN 'locked'
                                     WHEN has_hidden AND kind ~ '^(foreign|server|user mapping|subscription)' THEN 'secret' END),
           'size', coalesce(size, 0),
           -- A digest keeps as many bits as a JSON number holds.
           'digests', ARRAY(SELECT ('x' || encode(sha256(convert_to(lines, getdatabaseencoding())), 'hex'))::bit(52)::int8
                            FROM unnest(ARRAY[structure, rights]) lines))), '[]') AS objects
FROM (SELECT classid, oid, min(kind) AS kind, min(name) AS name, bool_or(is_own) AS is_own, min(relkind::text) AS relkind, min(gap) AS gap,
             bool_or(is_locked) AS is_locked, bool_or(has_hidden) AS has_hidden,
             string_agg(line, '' ORDER BY line COLLATE "C") FILTER (WHERE NOT is_right) AS structure,
             string_agg(line, '' ORDER BY line COLLATE "C") FILTER (WHERE is_right) AS rights,
             -- Each line is given room for what a model adds to it.
             sum(least(octet_length(line), 1000000) + 500) FILTER (WHERE line IS NOT NULL) AS size
      -- This is a union, since a join could be planned as a loop.
      FROM (SELECT classid, oid, kind, name, is_own, relkind, gap,
                   NULL AS line, NULL AS is_right, NULL AS is_locked, NULL AS has_hidden
            FROM subject
            UNION ALL
            SELECT classid, oid, NULL, NULL, NULL, NULL, NULL, concat(part_kind, ' ', part, ' ', aspect, octet_length(definition), ' ', definition),
                   aspect IN ('owner', 'grants'), is_locked, has_hidden
            FROM entry) each_row
      GROUP BY classid, oid) each_object
WHERE name IS NOT NULL AND (size IS NOT NULL OR gap IS NOT NULL)
