//! Tells from a routine's words what it may read and hand back. Postgres keeps no record of that, so
//! this errs on the side of too much.

use std::collections::BTreeSet;

use super::map::{Returns, Routine};
use crate::sql::{Words, runs_given_sql};

/// A function whose name starts with one of these reads tables that are chosen by a value.
const READS_CHOSEN_TABLES: [&str; 5] =
    ["dblink", "table_to_xml", "cursor_to_xml", "schema_to_xml", "database_to_xml"];
/// These show the values of any table, or the passwords of logins.
const SHOWS_VALUES: &str = "pg_stats pg_statistic pg_stats_ext pg_stats_ext_exprs pg_statistic_ext_data \
    pg_stat_activity pg_stat_get_activity pg_stat_statements pg_authid pg_shadow pg_read_file pg_read_binary_file";
const NOTICES: [&str; 5] = ["notice", "warning", "info", "log", "debug"];

pub struct Reading {
    /// Every name in its body.
    pub names: BTreeSet<String>,
    /// Whether it may read things that it does not name.
    pub is_unbounded: bool,
    returns: Returns,
    /// A BEGIN ATOMIC body is stored without its text.
    has_text: bool,
}

impl Reading {
    /// `body` is `None` if it could not be read.
    pub fn of(routine: &Routine, body: Option<&str>) -> Self {
        let words = Words::of(body.unwrap_or_default());
        let names: BTreeSet<String> = words.names.into_iter().map(|word| word.name).collect();
        let has_any = |list: &str| list.split(' ').any(|word| names.contains(word));
        // A message reaches the caller as well as a result does.
        let raises = match names.contains("raise") {
            true if NOTICES.iter().any(|level| names.contains(*level)) => Returns::Anything,
            true => Returns::Scalar,
            false => Returns::Nothing,
        };
        let returns = routine.returns.max(raises);
        let is_unbounded = match body {
            Some(_) => {
                words.has_escaped_name
                    || names.iter().any(|name| reads_unnamed_tables(name))
                    || has_any(SHOWS_VALUES) && returns == Returns::Anything
            }
            None => routine.is_definer || !routine.is_compiled,
        };
        Self { names, is_unbounded, returns, has_text: body.is_some_and(|body| !body.is_empty()) }
    }

    /// Says whether it may hand back this column of a table that it reads.
    pub fn may_show(&self, column: &str) -> bool {
        match self.returns {
            Returns::Nothing => false,
            Returns::Scalar => !self.has_text || self.names.contains(column),
            Returns::Anything => true,
        }
    }

    /// Says whether it may hand back what another routine gave it.
    pub fn may_pass_on(&self) -> bool {
        self.returns != Returns::Nothing
    }
}

fn reads_unnamed_tables(word: &str) -> bool {
    word == "execute"
        || runs_given_sql(word)
        || READS_CHOSEN_TABLES.iter().any(|start| word.starts_with(start))
}
