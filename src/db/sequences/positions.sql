-- Only the sequence itself says where it stands before its first use, and a query can read a
-- relation that it chooses only through query_to_xml.
WITH position AS MATERIALIZED (
    SELECT relation, seqrelid, seqincrement, seqmax, last_value, is_called,
           last_value::numeric + seqincrement * is_called::int4 AS next_value
    FROM ({sequences}) s,
         LATERAL (SELECT CASE WHEN pg_catalog.has_sequence_privilege(seqrelid, 'SELECT')
                              THEN pg_catalog.query_to_xml('TABLE ' || relation, false, true, '')::text END AS state) read,
         LATERAL (SELECT CASE WHEN state IS NOT NULL THEN substring(state FROM '<last_value>(-?[0-9]+)')::int8
                              WHEN pg_catalog.has_sequence_privilege(seqrelid, 'USAGE')
                              THEN pg_catalog.pg_sequence_last_value(seqrelid) END AS last_value,
                         state IS NULL OR state ~ '<is_called>true' AS is_called) parsed
)
