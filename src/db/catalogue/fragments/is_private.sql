-- Whether {name} is that of a private table of this server's, or of its function. It goes by the name alone, since
-- a reader's NTL_SCHEMA need not be the writer's.
({name} IN ('mcp_approvals', 'mcp_migration_claims') OR pg_catalog.starts_with({name}, 'mcp_undo$') OR pg_catalog.starts_with({name}, 'mcp_jobs$'))
