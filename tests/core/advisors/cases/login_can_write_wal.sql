SELECT format('REVOKE EXECUTE ON FUNCTION %1$s FROM PUBLIC; GRANT EXECUTE ON FUNCTION %1$s TO pg_monitor', oid::regprocedure)
FROM pg_proc WHERE proname = 'pg_logical_emit_message' \gexec
-- provoke
SELECT format('GRANT EXECUTE ON FUNCTION %s TO PUBLIC', oid::regprocedure)
FROM pg_proc WHERE proname = 'pg_logical_emit_message' \gexec
-- expect info login_can_write_wal
-- probe
SET ROLE app;
SELECT pg_logical_emit_message(true, 'outbox', 'sent') IS NOT NULL;
