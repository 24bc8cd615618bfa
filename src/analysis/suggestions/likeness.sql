-- Scores a name by the pairs of letters that it shares with $1, in proportion to the length of the two.
(SELECT count(*) FROM unnest((SELECT pairs FROM pairs)) AS pair
 WHERE strpos(' ' || lower({name} COLLATE "default") || ' ', pair) > 0)::float8 / (length({name}) + length($1))
