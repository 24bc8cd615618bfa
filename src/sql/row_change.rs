//! Turns an INSERT, UPDATE or DELETE into a query that makes the same change, once, and also gives
//! the rows as they were and as they become.

use super::{Modifications, Statement, Verb, tokens};

/// Every name that the query adds starts with this.
pub(crate) const PREVIEW_PREFIX: &str = "mcp_preview_";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Change {
    Insert,
    /// This is an `INSERT` with `ON CONFLICT DO UPDATE`.
    Upsert,
    Update,
    Delete,
}

/// Where the query finds the rows as they were before the change.
#[derive(Clone, Copy)]
pub(crate) enum Before<'a> {
    Nowhere,
    /// A `DELETE` returns the old rows itself.
    Returned,
    /// `RETURNING old.*` gives them, from PostgreSQL 18 on.
    Old,
    /// They are read from the table as the statement's snapshot has it. The names here are already
    /// quoted.
    Snapshot {
        table: &'a str,
        key: &'a [String],
    },
}

/// The pieces of a statement, as they are written.
pub(crate) struct RowChange<'a> {
    pub change: Change,
    pub verb: Verb,
    /// Whether the statement uses the name `old` for something of its own.
    pub shadows_old: bool,
    pub table: &'a str,
    /// The statement refers to its table by this name, which is its alias if it has one.
    name: &'a str,
    with: &'a str,
    /// This runs from the verb up to `RETURNING`, or up to the condition of an `UPDATE`.
    head: &'a str,
    has_from: bool,
    /// This is the condition of an `UPDATE`, including the word `WHERE`.
    condition: &'a str,
    /// This includes the word `RETURNING`.
    returning: &'a str,
}

impl<'a> RowChange<'a> {
    pub fn of(statement: &Statement<'a>) -> Option<Self> {
        let text = statement.text;
        if !statement.starts_with_any(&["insert", "update", "delete", "with"]) {
            return None;
        }
        let found = Modifications::of(text)?;
        let main = found.main()?;
        let change = match main.verb {
            Verb::Insert if main.assigned.is_empty() => Change::Insert,
            Verb::Insert => Change::Upsert,
            Verb::Update => Change::Update,
            Verb::Delete => Change::Delete,
            Verb::Merge => return None,
        };
        let returning = main.returning.as_ref().map_or(text.len(), |it| it.clause.start);
        let condition =
            if change == Change::Update { main.condition.clause.start } else { returning };
        Some(Self {
            change,
            verb: main.verb,
            name: main.name,
            table: main.table,
            with: text.get(..found.with_end)?,
            head: text.get(found.with_end..condition)?,
            has_from: main.has_from,
            shadows_old: main.shadows_versions(text),
            condition: text.get(condition..returning)?,
            returning: text.get(returning..)?,
        })
    }

    pub fn returns_rows(&self) -> bool {
        !self.returning.is_empty()
    }

    /// Writes the query. Its columns are, in order: those of the statement's own `RETURNING`, our
    /// helper columns up to the one that ends in `after`, the table's columns before and after the
    /// change where there are such, and the number of rows changed.
    pub fn query(&self, before: Before, most_rows: usize) -> String {
        let Self { name, with, head, condition, returning, .. } = self;
        let (ours, row) = (PREVIEW_PREFIX, format!("COALESCE({name}.*)"));
        let same = |key: &[String]| {
            let each = key.iter().map(|column| format!("{ours}t.{column} = {name}.{column}"));
            each.collect::<Vec<_>>().join(" AND ")
        };
        let mut tail = (*condition).to_owned();
        let old = match before {
            Before::Nowhere => "NULL".into(),
            Before::Returned => row.clone(),
            Before::Old => "COALESCE(old.*)".into(),
            Before::Snapshot { table, key } if self.change == Change::Upsert => {
                format!("(SELECT COALESCE({ours}t.*) FROM {table} {ours}t WHERE {})", same(key))
            }
            Before::Snapshot { table, key } => {
                tail = self.joined_to(table, key);
                format!("{ours}row")
            }
        };
        let has_new = self.change != Change::Delete;
        let new = if has_new { row.as_str() } else { "NULL" };
        let spread =
            |side, is_there| if is_there { format!("({ours}{side}).*,") } else { String::new() };
        let sides =
            spread("before", !matches!(before, Before::Nowhere)) + &spread("after", has_new);
        let with = if with.is_empty() { "WITH".into() } else { format!("{with}\n,") };
        let returning =
            if self.returns_rows() { format!("{returning}\n,") } else { "RETURNING".into() };
        format!(
            "{with} {ours}changed AS ({head}\n{tail}\n{returning} {old} AS {ours}before, {new} AS {ours}after)\n\
             SELECT *, {sides} (SELECT pg_catalog.count(*) FROM {ours}changed) FROM {ours}changed LIMIT {most_rows}"
        )
    }

    /// Joins each row to its own earlier version and no other, under names that the statement
    /// cannot mean.
    fn joined_to(&self, table: &str, key: &[String]) -> String {
        let (ours, name) = (PREVIEW_PREFIX, self.name);
        let (mut columns, mut matches) = (String::new(), Vec::new());
        for (index, column) in key.iter().map(String::as_str).chain(["tableoid"]).enumerate() {
            columns += &format!(", {ours}t.{column} AS {ours}{index}");
            matches.push(format!("{ours}{index} = {name}.{column}"));
        }
        let own = tokens(self.condition).next().and_then(|word| self.condition.get(word.end()..));
        matches.extend(own.map(|own| format!("({own}\n)")));
        format!(
            "{} (SELECT COALESCE({ours}t.*) AS {ours}row{columns} FROM {table} {ours}t) {ours}old WHERE {}",
            if self.has_from { "," } else { "FROM" },
            matches.join(" AND ")
        )
    }
}
