//! A listing as Markdown alone, which answers the question and does not fill the budget.
//!
//! A small database gets its tables and all their columns. A large one gets its notable tables and
//! the names of all, and a wide search gets its best few with their columns and the rest by name.

use std::collections::BTreeMap;

use super::{Column, Listing, Table};
use crate::{
    db::catalogue::RelationKind,
    output::List,
    sql::{qualified, quote_if_needed},
};

/// With more tables or columns than these, a listing is an overview.
const MOST_IN_LISTING: (usize, usize) = (100, 360);
const MOST_IN_SEARCH: (usize, usize) = (8, 120);
/// A wide search gives columns for as many of its best tables as fit in this.
const COLUMN_CHARS_IN_SEARCH: usize = 3_400;
const MOST_NAMED_IN_SEARCH: usize = 60;
const NAMES_PER_LINE: usize = 50;
/// No name takes less than this.
const NAME_CHARS: usize = 6;

pub struct Digest {
    columns: Vec<String>,
    names: Vec<String>,
    /// How many tables are given neither in detail nor by name.
    pub unnamed: usize,
}

/// Gives the most tables and the most columns that are listed in full, and the most names otherwise.
pub fn limits(is_search: bool, has_columns: bool, budget: usize) -> [Option<usize>; 3] {
    let (tables, columns) = if is_search { MOST_IN_SEARCH } else { MOST_IN_LISTING };
    let names = if is_search { MOST_NAMED_IN_SEARCH } else { budget / NAME_CHARS };
    let tables = if has_columns { tables } else { MOST_IN_LISTING.0 };
    [Some(tables), has_columns.then_some(columns), Some(names)]
}

impl Digest {
    /// Of a wide search, this keeps in `listing` only the tables that are given in detail.
    pub fn of(listing: &mut Listing, is_search: bool) -> Self {
        let same_table =
            |one: &Column, next: &Column| (&one.schema, &one.table) == (&next.schema, &next.table);
        let mut columns: Vec<String> = listing.columns.chunk_by(same_table).map(line_of).collect();
        let Some(all) = &listing.names else {
            return Self { columns, names: Vec::new(), unnamed: 0 };
        };
        let mut room = COLUMN_CHARS_IN_SEARCH;
        let fits = |line: &&String| room.checked_sub(line.len()).map(|left| room = left).is_some();
        let fitting = columns.iter().take_while(fits).count().max(1);
        if fitting < columns.len() {
            columns.truncate(fitting);
            listing.tables.truncate(fitting);
        }
        if !is_search {
            let rows = |table: &Table| table.estimated_rows.as_ref()?.parse::<u64>().ok();
            listing.tables.sort_by_key(|table| std::cmp::Reverse(rows(table)));
        }
        let rest = all.get(if is_search { listing.tables.len() } else { 0 }..).unwrap_or_default();
        Self {
            columns,
            names: lines_of(rest),
            unnamed: listing.table_total.saturating_sub(all.len()),
        }
    }

    pub fn columns(&self) -> List<'_> {
        List::strings("columns", &self.columns).headed("Columns").of_items_called("tables' columns")
    }

    pub fn names(&self, heading: String) -> List<'_> {
        List::strings("names", &self.names).headed(heading).of_items_called("lines of names")
    }
}

fn line_of(columns: &[Column]) -> String {
    let each = columns.iter().map(|column| {
        let default = column.default.as_ref().map(|default| format!(" default {default}"));
        let null = if column.nullable { "" } else { " not null" };
        format!(
            "{} {}{null}{}",
            quote_if_needed(&column.name),
            column.full_type,
            default.unwrap_or_default()
        )
    });
    let table = columns.first().map(|first| qualified(&first.schema, &first.table));
    format!("{}: {}", table.unwrap_or_default(), each.collect::<Vec<_>>().join(", "))
}

/// Groups the names by schema and kind, and keeps their order within each group.
fn lines_of(names: &[(String, String, RelationKind)]) -> Vec<String> {
    let mut groups: BTreeMap<(&str, &str), Vec<String>> = BTreeMap::new();
    for (schema, name, kind) in names {
        let is_view = matches!(kind, RelationKind::View | RelationKind::MaterializedView);
        let noun = if is_view { "Views" } else { "Tables" };
        groups.entry((schema, noun)).or_default().push(quote_if_needed(name));
    }
    let lines = groups.iter().flat_map(|((schema, noun), names)| {
        let line = move |part: &[String]| {
            format!("{noun} in {}: {}", quote_if_needed(schema), part.join(", "))
        };
        names.chunks(NAMES_PER_LINE).map(line)
    });
    lines.collect()
}
