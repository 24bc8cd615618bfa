SELECT coalesce(json_agg(counts ORDER BY source), '[]') AS peers_by_source
FROM (SELECT source, count(*) AS n FROM {schema}.peers GROUP BY source) AS counts
