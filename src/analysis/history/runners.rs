//! Describes how each migration runner keeps its history.

pub struct Runner {
    pub name: &'static str,
    /// This is a regular expression for the table's name.
    pub table: &'static str,
    pub columns: &'static [&'static str],
    /// This query on `{table}` gives an `id`, a `name`, the time `at`, whether it `has_failed`, and
    /// a `rank` that is highest for the latest.
    pub entries: &'static str,
    /// This is true if the table holds only where the database stands, and not how it got there.
    pub keeps_only_latest: bool,
}

const fn runner(
    name: &'static str,
    table: &'static str,
    columns: &'static [&'static str],
    entries: &'static str,
) -> Runner {
    Runner { name, table, columns, entries, keeps_only_latest: false }
}

/// Several runners call their table `schema_migrations`, so those with more columns come first.
pub const RUNNERS: &[Runner] = &[
    runner(
        "Prisma",
        "^_prisma_migrations$",
        &["migration_name", "started_at", "finished_at", "rolled_back_at"],
        "SELECT migration_name, NULL, finished_at, finished_at IS NULL, (started_at, migration_name) FROM {table} WHERE rolled_back_at IS NULL",
    ),
    runner(
        "Flyway",
        "^(flyway_schema_history|schema_version)$",
        &["installed_rank", "version", "description", "installed_on", "success"],
        "SELECT coalesce(version, description), description, installed_on, NOT success, installed_rank FROM {table}",
    ),
    runner(
        "Liquibase",
        "^databasechangelog$",
        &["id", "author", "filename", "dateexecuted", "orderexecuted", "exectype"],
        "SELECT concat_ws('::', filename, id, author), NULL, dateexecuted, exectype = 'FAILED', (dateexecuted, orderexecuted) FROM {table}",
    ),
    Runner {
        keeps_only_latest: true,
        ..runner("Alembic", "^alembic_version", &["version_num"], "SELECT version_num, NULL, NULL, false, version_num FROM {table}")
    },
    runner(
        "Django",
        "^django_migrations$",
        &["id", "app", "name", "applied"],
        "SELECT app || '.' || name, NULL, applied, false, id FROM {table}",
    ),
    runner(
        "goose",
        "^goose_db_version$",
        &["id", "version_id", "is_applied", "tstamp"],
        // Older versions record a rollback as a later row, and all begin with a row for version 0.
        "SELECT version_id, NULL, tstamp, false, id
         FROM (SELECT DISTINCT ON (version_id) * FROM {table} ORDER BY version_id, id DESC) latest WHERE is_applied AND version_id <> 0",
    ),
    runner(
        "Knex",
        "^knex_migrations$",
        &["id", "name", "batch", "migration_time"],
        "SELECT name, NULL, migration_time, false, id FROM {table}",
    ),
    runner(
        "Drizzle",
        "^__drizzle_migrations",
        &["id", "hash", "created_at"],
        // Its time is when the migration was written.
        "SELECT hash, created_at, NULL, false, id FROM {table}",
    ),
    runner(
        "Diesel",
        "^__diesel_schema_migrations$",
        &["version", "run_on"],
        "SELECT version, NULL, run_on, false, (run_on, version) FROM {table}",
    ),
    runner(
        "sqlx",
        "^_sqlx_migrations$",
        &["version", "description", "installed_on", "success"],
        "SELECT version, description, installed_on, NOT success, version FROM {table}",
    ),
    Runner {
        keeps_only_latest: true,
        ..runner("golang-migrate", "^schema_migrations$", &["version", "dirty"], "SELECT version, NULL, NULL, dirty, version FROM {table}")
    },
    runner(
        "Supabase",
        "^schema_migrations$",
        &["version", "statements"],
        "SELECT version, to_jsonb(t) ->> 'name', NULL, false, version FROM {table} t",
    ),
    runner(
        "Ecto",
        "^schema_migrations$",
        &["version", "inserted_at"],
        "SELECT version, NULL, inserted_at, false, version FROM {table}",
    ),
    runner(
        "Rails or dbmate",
        "^schema_migrations$",
        &["version"],
        "SELECT version, NULL, NULL, false, (length(version::text), version) FROM {table}",
    ),
];

/// This server's own ledger, which is read as a runner's only where `tables_and_ledger` is asked.
pub const LEDGER: Runner = runner(
    "this server",
    "^migrations$",
    &["version", "name", "applied_at", "statement_count"],
    "SELECT version, name, applied_at, false, version FROM {table}",
);
