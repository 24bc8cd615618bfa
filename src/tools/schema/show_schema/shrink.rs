//! Makes ever smaller versions of a diagram, for a reply that has no room for all of it.

use crate::analysis::joins::{Column, Diagram, Table};

/// Which columns are kept.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    All,
    /// The tables that were asked for keep all their columns, and the others keep their keys.
    Named,
    /// They keep all their columns, and the others keep none.
    NamedAlone,
    Keys,
    None,
}

const SHORT_TYPES: [(&str, &str); 4] = [
    ("character varying", "varchar"),
    ("character", "char"),
    ("bit varying", "varbit"),
    ("double precision", "float8"),
];

pub fn shorten_types(diagram: &mut Diagram) {
    for table in &mut diagram.tables {
        let own_schema = format!("{}.", table.schema);
        for column in &mut table.columns {
            let name = column.r#type.strip_prefix(&own_schema);
            column.r#type = name.map_or_else(|| short_type(&column.r#type), String::from);
        }
    }
}

/// Keeps the first `count` tables, and the relations among them. Each table counts what it loses.
pub fn reduced(diagram: &Diagram, detail: Detail, count: usize) -> Diagram {
    let tables = diagram.tables.iter().take(count).map(|table| {
        let is_kept = |column: &&Column| match detail {
            Detail::All => true,
            Detail::Named => table.named || column.is_key,
            Detail::NamedAlone => table.named,
            Detail::Keys => column.is_key,
            Detail::None => false,
        };
        let columns: Vec<Column> = table.columns.iter().filter(is_kept).cloned().collect();
        let more_columns = table.more_columns + table.columns.len() - columns.len();
        Table { columns, more_columns, ..table.clone() }
    });
    let mut kept = Diagram { tables: tables.collect(), relations: Vec::new() };
    for relation in &diagram.relations {
        if relation.child.max(relation.parent) < count {
            kept.relations.push(relation.clone());
        } else if let Some(child) = kept.tables.get_mut(relation.child) {
            child.more_parents += 1;
        } else if let Some(parent) = kept.tables.get_mut(relation.parent) {
            parent.more_children += 1;
        }
    }
    kept
}

/// Gives the one-word name of a built-in type. Any other type has its schema in front, and stays as
/// it is.
fn short_type(name: &str) -> String {
    if name.contains('.') {
        return name.into();
    }
    let mut name = name.replace(" without time zone", "");
    if name.contains(" with time zone") {
        let word = if name.starts_with("timestamp") { "timestamp" } else { "time" };
        name = name.replace(" with time zone", "").replacen(word, &format!("{word}tz"), 1);
    }
    SHORT_TYPES.iter().fold(name, |name, (long, short)| name.replacen(long, short, 1))
}
