//! Writes and recognises the marks and statements that keep a migration from stalling the application.

use super::Migration;
use crate::sql::{
    Statement, do_block_body, leading_identifiers, quote_literal, split_once_outside_quotes,
    split_outside_quotes,
};

/// After `UPDATE`, this says that the statement may be run on one range of keys after another, and more than once.
pub const IN_BATCHES: &str = "/* in batches */";

/// A script that starts with this line must not run as one transaction.
pub const IN_PARTS: &str = "-- This script commits in several steps. Apply it with transaction: false, or with psql -v ON_ERROR_STOP=1.";

const LOCK_VIEW: &str = "ALTER TABLE ";

impl Migration<'_> {
    /// Says whether the script, whose text is given, asks to commit in steps although Postgres may not demand it.
    pub fn asks_for_parts(&self, text: &str) -> bool {
        text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
            .starts_with(IN_PARTS)
            || self.steps.iter().any(|step| step.statement.asks_for_batches())
    }
}

/// Gives a block that locks all these tables and views, and gives way to others until it can. No one
/// waits long behind it, and no deadlock lasts long enough for Postgres to end a transaction over it.
pub fn lock_in_attempts(tables: &[&str], views: &[&str]) -> String {
    let body = body_that_locks(tables, views);
    if body.contains("$$") {
        format!("DO {}", quote_literal(&body))
    } else {
        format!("DO $${body}$$")
    }
}

/// The first lock stops no writer. It is there to make autovacuum leave, which short attempts would not.
fn body_that_locks(tables: &[&str], views: &[&str]) -> String {
    // LOCK would also lock all that a view reads. Moving it to the schema that it is in locks it alone.
    let schema = |view| split_once_outside_quotes(view, ".").map_or("", |(schema, _)| schema);
    let views = views.iter().map(|view| format!("{LOCK_VIEW}{view} SET SCHEMA {};", schema(view)));
    let mut each: Vec<String> =
        views.chain(tables.iter().map(|table| format!("LOCK TABLE {table};"))).collect();
    let forward = each.join(" ");
    each.reverse();
    let lock = match each.len() {
        1 => forward,
        _ => format!("IF attempt % 2 = 1 THEN {forward} ELSE {} END IF;", each.join(" ")),
    };
    format!(
        "BEGIN LOCK TABLE {} IN SHARE UPDATE EXCLUSIVE MODE; FOR attempt IN 1..30 LOOP BEGIN \
         SET LOCAL lock_timeout = '100ms'; {lock} RETURN; EXCEPTION WHEN lock_not_available THEN PERFORM pg_sleep(0.1); \
         END; END LOOP; RAISE lock_not_available USING MESSAGE = 'A long transaction keeps the table in use.'; END",
        tables.join(", ")
    )
}

impl Statement<'_> {
    pub fn asks_for_batches(&self) -> bool {
        let rest = self.text.get("UPDATE".len()..).unwrap_or_default();
        self.starts_with_any(&["update"]) && rest.trim_start().starts_with(IN_BATCHES)
    }

    /// If this is just what `lock_in_attempts` writes, it gives a `LOCK` with the same effect on the tables.
    pub fn as_plain_lock(&self) -> Option<String> {
        let body = do_block_body(self)?;
        let (list, rest) =
            split_once_outside_quotes(body.strip_prefix("BEGIN LOCK TABLE ")?, " IN SHARE ")?;
        let (forward, _) = split_once_outside_quotes(rest, " ELSE ").unwrap_or_default();
        let views = split_outside_quotes(forward, LOCK_VIEW).into_iter().skip(1);
        let views: Vec<&str> =
            views.filter_map(|rest| Some(split_once_outside_quotes(rest, " ")?.0)).collect();
        let tables = split_outside_quotes(list, ", ");
        let is_name = |name: &&str| matches!(&leading_identifiers(name)[..], [schema, own] if **name == format!("{}.{}", schema.as_str(), own.as_str()));
        (tables.iter().chain(&views).all(is_name) && *body == body_that_locks(&tables, &views))
            .then(|| format!("LOCK TABLE {list}"))
    }
}
