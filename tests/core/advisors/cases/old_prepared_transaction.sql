BEGIN;
CREATE TABLE never_committed (id int);
PREPARE TRANSACTION 'it''s pending';
-- provoke
ALTER ROLE :"login" SET advisors.transaction_age = '1 ms';
-- expect warning it's pending
