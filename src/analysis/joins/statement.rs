//! The tool's one statement, in parts. Each part says what it gives to those after it.

use crate::{analysis::table_names, db::own_tables::left_out_of, secrets, sql::OwnSql};

/// Statistics are made of a table's values, so they are for a caller who may see data.
#[derive(Clone, Copy, PartialEq)]
pub enum Statistics {
    Read,
    Unread,
}

pub fn statement(statistics: Statistics) -> OwnSql {
    table_names::resolving()
        .push(keys(statistics))
        .push(include_str!("search.sql"))
        .push(include_str!("steps.sql"))
}

/// Follows a `subject` with the arguments 0 and 1, and gives `join_key`. It ends in a comma.
pub fn keys(statistics: Statistics) -> OwnSql {
    OwnSql::from(include_str!("partition_keys.sql"))
        .push(include_str!("../../db/catalogue/fragments/foreign_keys.sql"))
        .push(left_out_of(include_str!("declared.sql")))
        .push(include_str!("names.sql"))
        .push(include_str!("identifiers.sql"))
        .push(include_str!("inferred.sql"))
        .push(match statistics {
            Statistics::Read => OwnSql::from(include_str!("statistics.sql"))
                .filled("{is_secret}", secrets::marks_in_sql("attname")),
            Statistics::Unread => include_str!("no_statistics.sql").into(),
        })
        .push(include_str!("views.sql"))
        .push(include_str!("keys.sql"))
}
