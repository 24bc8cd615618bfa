-- Turns `checked`, the rows of all checks, into true totals and one page of findings.
-- $3 is the level to keep, or NULL; $4 and $5 are the page's offset and length.
-- $6 is the most findings to list for one check when they could never all fit, or NULL.

-- A row with a `doubt` has SQL that may change what the application sees, so it is held back.
-- An object that is dropped meanwhile leaves nulls behind, and is no longer worth a finding.
sorted AS (
  SELECT *, CASE WHEN doubt IS NULL THEN remediation END AS ready,
         CASE WHEN doubt IS NOT NULL THEN remediation END AS held
  FROM checked WHERE level <> 'skipped' AND num_nulls(object, detail, coalesce(remediation, doubt)) = 0
),

-- Rows of one check that share a `repeat_key` are one fault, repeated across partitions.
folded AS (
  SELECT position, name, category, level, schema, object, detail, ready, doubt, held, false AS is_cut, weight
  FROM sorted WHERE repeat_key IS NULL
  UNION ALL
  SELECT position, name, category, level, min(schema),
         (array_agg(object ORDER BY weight DESC, length(object), object))[1],
         (array_agg(detail ORDER BY weight DESC, length(object), object))[1]
           || CASE WHEN count(*) > 1
                   THEN format(' Likewise %s more in the same partitioned table.', count(*) - 1) ELSE '' END,
         nullif(array_to_string((array_agg(DISTINCT ready))[1:20], E'\n'), ''), min(doubt),
         nullif(array_to_string((array_agg(DISTINCT held))[1:20], E'\n'), ''),
         greatest(count(DISTINCT ready), count(DISTINCT held)) > 20, sum(weight)
  FROM sorted WHERE repeat_key IS NOT NULL
  GROUP BY position, name, category, level, repeat_key
),

findings AS (
  SELECT *, array_position('{error,warning,info}', level) AS severity
  FROM folded
  WHERE level = coalesce($3::text, level)
    AND ($1::text IS NULL OR schema = (SELECT schema FROM request))
),

-- Within a level the checks take turns, five findings each.
ranked AS (
  SELECT *, row_number() OVER (PARTITION BY position, level ORDER BY weight DESC, object, detail) - 1 AS rank
  FROM findings
),

listed AS (
  SELECT * FROM ranked
  WHERE $6::int8 IS NULL OR rank < $6::int8 OR (SELECT count(*) FROM findings) <= $5::int8 / 3
),

-- A name can hold either kind of line break, and each ends a comment. The comments that open the
-- held SQL are ours, and hold no name.
page AS (
  SELECT *, concat_ws(E'\n', ready,
              '-- ' || regexp_replace(doubt, '\s+', ' ', 'g'),
              coalesce(substring(held FROM '^(?:--[^\n]*\n)+'), '') || E'-- Once decided:\n--   '
                || regexp_replace(regexp_replace(held, '^(?:--[^\n]*\n)+', ''), '[\r\n]', '\&--   ', 'g'),
              CASE WHEN is_cut THEN '-- These are the first 20. Run the check again for the next.' END) AS remediation
  FROM (SELECT * FROM listed ORDER BY severity, rank / 5, position, rank LIMIT $5::int8 OFFSET $4::int8) chosen
)

SELECT
  (SELECT coalesce(json_agg(f), '[]') FROM (
     SELECT level, category, name AS check, schema, object, left(detail, 1000) AS detail,
            CASE WHEN length(remediation) <= 8000 THEN remediation
                 ELSE '-- The SQL is too long to print. docs/advisors.md describes the change.' END AS remediation
     FROM page ORDER BY severity, rank / 5, position, rank) f) AS findings,
  (SELECT count(*)::int FROM listed) AS listed,
  (SELECT coalesce(json_agg(t), '[]') FROM (
     SELECT name AS check, level, count(*) FROM findings
     GROUP BY severity, position, name, level ORDER BY severity, position) t) AS totals,
  (SELECT coalesce(json_agg(s), '[]') FROM (
     SELECT name AS check, detail AS reason, remediation FROM checked
     WHERE level = 'skipped' ORDER BY position) s) AS skipped,
  $1::text IS NULL OR EXISTS (SELECT FROM user_schemas) AS schema_found
