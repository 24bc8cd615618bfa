-- The rows that this backend has inserted, updated and deleted in {relation}. The count may start above zero.
(pg_catalog.pg_stat_get_xact_tuples_inserted({relation}) + pg_catalog.pg_stat_get_xact_tuples_updated({relation})
 + pg_catalog.pg_stat_get_xact_tuples_deleted({relation}))
