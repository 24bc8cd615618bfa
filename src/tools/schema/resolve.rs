//! The statement of a tool that starts from tables' names and follows their keys.

pub use crate::tools::table_names::{Candidate, Given, NAME_CHARS, TableName, parameter};
use crate::{sql::OwnSql, tools::table_names};

/// The tool's `query`, after the parts that resolve `$1` and follow the keys that `keys` selects.
pub fn statement(keys: &'static str, query: &'static str) -> OwnSql {
    table_names::resolving()
        .push(include_str!("counted.sql"))
        .push(keys)
        .push(include_str!("foreign_keys.sql"))
        .push(query)
}
