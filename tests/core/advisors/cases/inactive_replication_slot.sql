SELECT pg_create_physical_replication_slot('retains_nothing');
-- provoke
SELECT pg_create_physical_replication_slot('forgotten', true);
CREATE TABLE filler AS SELECT generate_series(1, 100000);
CHECKPOINT;
SELECT pg_create_physical_replication_slot('recent', true);
-- decide warning forgotten
-- decide info recent
-- probe
SELECT slot_name FROM pg_replication_slots ORDER BY 1;
