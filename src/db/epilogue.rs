//! How a transaction ends, and leaves its connection as it was found.
//!
//! Each is one text, so that a pooler runs all of it on the connection that held the transaction.
//! The clean-up has a transaction of its own. If it fails, that stays open, we hang up, and the
//! pooler discards the connection.

use crate::sql::{OWN_MARK, OwnSql};

/// A replica refuses every statement under a default of serializable.
const BEGIN_CLEAN_UP: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; ";

/// Our own reads can run a view's functions. Those may take advisory locks, or prepare a statement
/// under the name of one of ours.
const TIDY_UP: &str = "DO $$DECLARE name text; BEGIN PERFORM pg_catalog.pg_advisory_unlock_all({mark}); \
     FOR name IN SELECT {mark} s.name FROM pg_catalog.pg_prepared_statement() s WHERE from_sql LOOP \
     EXECUTE pg_catalog.format('DEALLOCATE %I {mark}', name); END LOOP; END$$; ";

/// A function can leave any of these without the caller's text showing it, so Postgres looks for
/// them. Hyperdrive, which supports none of the statements, sees only a DO block.
const REMOVE_LEFTOVERS: &str = concat!(include_str!("clean_up.sql"), "; ");

/// A plain SET outlives a COMMIT.
const RESET_SETTINGS: &str = "SET SESSION AUTHORIZATION DEFAULT; RESET ROLE; RESET ALL; ";

/// A backend that stays open may otherwise keep its counts of changed rows to itself for ten seconds,
/// and the next call would estimate from the old ones. Servers before 15 send them sooner.
const REPORT_COUNTERS: &str = "DO $$BEGIN PERFORM pg_catalog.pg_stat_force_next_flush({mark}); \
     EXCEPTION WHEN undefined_function OR insufficient_privilege THEN END$$; ";

pub(super) fn after_own_read() -> OwnSql {
    OwnSql::from("ROLLBACK; ")
        .push(BEGIN_CLEAN_UP)
        .push(TIDY_UP)
        .push("COMMIT")
        .filled("{mark}", OWN_MARK)
}

pub(super) fn roll_back() -> OwnSql {
    OwnSql::from("ROLLBACK; ").push(clean_up(""))
}

pub(super) fn commit() -> OwnSql {
    OwnSql::from("COMMIT; ").push(after_the_fact())
}

/// For a transaction that has already ended. Behind a pooler it may reach another connection.
pub(super) fn after_the_fact() -> OwnSql {
    OwnSql::from(RESET_SETTINGS).push(clean_up(REPORT_COUNTERS))
}

fn clean_up(more: &'static str) -> OwnSql {
    let statements = OwnSql::from(BEGIN_CLEAN_UP).push(REMOVE_LEFTOVERS).push(more);
    statements.push("COMMIT").filled("{mark}", OWN_MARK)
}
