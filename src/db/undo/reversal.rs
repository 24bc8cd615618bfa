//! The statements that reverse one step of a write, and that check it first.

use super::{
    entries::{Entries, column, columns, differ, list, number},
    records::Counts,
};
use crate::db::reach::{Edge, Table};
use crate::sql::OwnSql;

/// `b` is a row as it was before the step, and `a` as it was after.
const ROWS: &str = "
    (SELECT before, after FROM {store} WHERE (id, step, table_no) = ({id}, {step}, {number}) {order} OFFSET 0) u,
    CAST(u.before AS {table}) b, CAST(u.after AS {table}) a";
const REMOVE: &str = "DELETE FROM {source} t USING {rows}
    WHERE u.after IS NOT NULL AND (u.before IS NULL OR {is_remade}) AND ({own_key}) = ({kept_key})";
const CHANGE_BACK: &str = "UPDATE {source} t SET ({changed}) = ROW({earlier}) FROM {rows}
    WHERE u.before <> u.after AND NOT ({is_remade}) AND ({own_key}) = ({kept_key})";
const PUT_BACK: &str =
    "INSERT INTO {table} ({stored}) OVERRIDING SYSTEM VALUE SELECT {values} FROM {rows}
    WHERE u.before IS NOT NULL AND (u.after IS NULL OR {is_remade})";
const STRANGERS: &str = "
    SELECT ROW({child_key})::pg_catalog.text AS key, ROW({refers})::pg_catalog.text AS parent FROM {rows}, {child} c
    WHERE u.after IS NOT NULL AND (u.before IS NULL OR {is_remade} OR {is_moved}) AND ({refers}) = ({referred})";
const OWN_CHILDREN: &str = "
    EXCEPT SELECT ROW({child_key})::pg_catalog.text, ROW({refers})::pg_catalog.text
    FROM {store} u, CAST(u.after AS {table}) c WHERE (u.id, u.step, u.table_no) = ({id}, {step}, {number})";
const CHANGED_COLUMNS: &str = "
    SELECT ARRAY[{tests}] AS value FROM {store} u, CAST(u.before AS {table}) b, CAST(u.after AS {table}) a
    WHERE u.id = {id} AND u.step > 0 AND u.table_no = {number} AND u.before <> u.after";

/// A table of the write, under the number that its kept rows have.
pub(super) struct Changed<'a> {
    pub of: (usize, &'a Table),
    /// These are the columns that some update of the write gave another value.
    pub columns: Vec<&'a String>,
}

pub(super) struct Reversal<'a> {
    pub entries: &'a Entries,
    pub step: usize,
    /// Whether the last row that changed comes first.
    pub is_row_by_row: bool,
    pub parts: Vec<(&'a Changed<'a>, Counts)>,
}

/// Writes a query that says of each column of the table whether the write changed it in any row.
pub(super) fn changed_columns(entries: &Entries, of: (usize, &Table)) -> OwnSql {
    let any = |test| OwnSql::from("pg_catalog.bool_or(").push(test).push(") IS TRUE");
    let tests = of.1.columns.iter().map(|column| any(differ(["a", "b"], [&column.name])));
    entries.of_table(of, CHANGED_COLUMNS, &[("{tests}", &list(tests))])
}

impl Reversal<'_> {
    /// Foreign keys are checked at the end of a statement, so in one statement the order of tables and
    /// rows does not matter to them. Unique keys are checked at once, so rows first make way.
    pub fn statement(&self) -> Option<OwnSql> {
        let all = |template, applies: &dyn Fn(&Changed, Counts) -> bool| {
            let parts = self.parts.iter().filter(|(table, counts)| applies(table, *counts));
            parts.map(|(table, _)| self.sql(table, template, &[])).collect::<Vec<_>>()
        };
        let remakes =
            |table: &Changed, counts: Counts| counts.updated > 0 && !table.identities().is_empty();
        let commands = [
            all(REMOVE, &|table, counts| counts.inserted > 0 || remakes(table, counts)),
            all(CHANGE_BACK, &|table, counts| counts.updated > 0 && !table.settable().is_empty()),
            all(PUT_BACK, &|table, counts| counts.deleted > 0 || remakes(table, counts)),
        ];
        let name = |place: usize| OwnSql::from("part_").number(place as u128);
        let parts = commands.concat().into_iter().enumerate();
        let parts: Vec<OwnSql> = parts
            .map(|(place, sql)| name(place).push(" AS (").push(sql).push(" RETURNING 1)"))
            .collect();
        // Postgres runs each part when its rows are first asked for.
        let counts = (0..parts.len())
            .map(|place| OwnSql::from("SELECT pg_catalog.count(*) FROM ").push(name(place)));
        let counts = OwnSql::join(&counts.collect::<Vec<_>>(), " UNION ALL ");
        (!parts.is_empty()).then(|| OwnSql::from("WITH ").push(list(parts)).push(" ").push(counts))
    }

    /// Writes a query for the rows of `child` that refer to a row which the reversal removes or gives
    /// another key, and that are not the write's own.
    pub fn strangers(&self, edge: &Edge, child: &Table) -> Option<OwnSql> {
        let part = |oid| self.parts.iter().find(|(table, _)| table.of.1.oid == oid);
        let (parent, counts) = part(edge.parent)?;
        let (refers, referred) =
            (edge.pairs.iter().map(|pair| &pair.0), edge.pairs.iter().map(|pair| &pair.1));
        let may_move = !parent.identities().is_empty()
            || referred.clone().any(|name| parent.columns.contains(&name));
        if counts.inserted == 0 && !(counts.updated > 0 && may_move) {
            return None;
        }
        let parts = [
            ("{child}", &child.source()),
            ("{child_key}", &columns("c", &child.key)),
            ("{refers}", &columns("c", refers)),
            ("{referred}", &columns("a", referred.clone())),
            ("{is_moved}", &differ(["a", "b"], referred)),
        ];
        let own = part(edge.child).map(|(child, _)| self.sql(child, OWN_CHILDREN, &parts));
        Some(self.sql(parent, STRANGERS, &parts).push(own.unwrap_or_default()))
    }

    /// Writes queries for a few rows of the table, as they are and as they would be.
    pub fn samples(&self, table: &Changed, most: usize) -> [OwnSql; 2] {
        ["SELECT a.* FROM {rows} LIMIT ", "SELECT b.* FROM {rows} LIMIT "]
            .map(|query| self.sql(table, query, &[]).number(most as u128))
    }

    fn sql(
        &self,
        changed: &Changed,
        template: &'static str,
        more: &[(&'static str, &OwnSql)],
    ) -> OwnSql {
        let (step, table) = (number(self.step), changed.of.1);
        let order = if self.is_row_by_row { "ORDER BY place DESC" } else { "" }.into();
        let stored =
            table.columns.iter().filter(|column| !column.is_generated).map(|column| &column.name);
        let bare = |names: Vec<&String>| {
            list(names.into_iter().map(|name| OwnSql::default().identifier(name)))
        };
        let parts = [
            ("{step}", &step),
            (
                "{rows}",
                &self.entries.of_table(changed.of, ROWS, &[("{step}", &step), ("{order}", &order)]),
            ),
            ("{own_key}", &columns("t", &table.key)),
            ("{kept_key}", &columns("a", &table.key)),
            ("{changed}", &bare(changed.settable())),
            ("{earlier}", &columns("b", changed.settable())),
            ("{stored}", &bare(stored.clone().collect())),
            ("{values}", &list(stored.map(|name| column("b", name)))),
            // No UPDATE can set such a column, so the row is deleted and inserted again.
            ("{is_remade}", &differ(["a", "b"], changed.identities())),
        ];
        self.entries.of_table(changed.of, template, &[parts.as_slice(), more].concat())
    }
}

impl<'a> Changed<'a> {
    fn identities(&self) -> Vec<&'a String> {
        self.those(|column| column.is_always_identity)
    }

    fn settable(&self) -> Vec<&'a String> {
        self.those(|column| !column.is_always_identity && !column.is_generated)
    }

    fn those(&self, test: impl Fn(&crate::db::reach::Column) -> bool) -> Vec<&'a String> {
        let all = self
            .of
            .1
            .columns
            .iter()
            .filter(|column| test(column) && self.columns.contains(&&column.name));
        all.map(|column| &column.name).collect()
    }
}
