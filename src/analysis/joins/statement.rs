//! The tool's one statement, in parts. Each part says what it gives to those after it.

use crate::{analysis::table_names, db::catalogue::with_fragments, sql::OwnSql};

/// Statistics are made of a table's values, so they are for a caller who may see data.
#[derive(Clone, Copy, PartialEq)]
pub enum Statistics {
    Read,
    Unread,
}

pub fn statement(statistics: Statistics) -> OwnSql {
    table_names::resolving()
        .push(keys(statistics))
        .push(with_fragments(concat!(include_str!("search.sql"), include_str!("steps.sql"))))
}

/// Follows a `subject` with the arguments 0 and 1, and gives `join_key`. It ends in a comma.
pub fn keys(statistics: Statistics) -> OwnSql {
    let parts = [
        include_str!("partition_keys.sql"),
        include_str!("declared.sql"),
        include_str!("names.sql"),
        include_str!("identifiers.sql"),
        include_str!("inferred.sql"),
        match statistics {
            Statistics::Read => include_str!("statistics.sql"),
            Statistics::Unread => include_str!("no_statistics.sql"),
        },
        include_str!("views.sql"),
        include_str!("keys.sql"),
    ];
    parts.into_iter().map(with_fragments).fold(OwnSql::default(), OwnSql::push)
}
