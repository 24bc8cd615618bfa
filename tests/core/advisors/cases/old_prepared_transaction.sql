BEGIN;
CREATE TABLE never_committed (id int);
PREPARE TRANSACTION 'it''s pending';
-- provoke
ALTER ROLE :"login" SET advisors.transaction_age = '1 ms';
-- decide warning it's pending
-- probe
SELECT gid FROM pg_prepared_xacts;
