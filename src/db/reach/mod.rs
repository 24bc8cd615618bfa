//! The tables that a write can reach, and the foreign keys that lead there.

use serde::{Deserialize, Serialize};

use crate::{
    db::{
        Error, WriteTransaction,
        catalogue::with_fragments,
        decode,
        own_tables::{self, Found, OwnTable},
        transaction::Step,
    },
    sql::{Modification, OwnSql, qualified},
};

/// A table as a statement names it, and what the statement may do to it.
#[derive(Serialize)]
pub(in crate::db) struct Wanted<'a> {
    pub name: &'a str,
    pub deletes: bool,
    pub assigned: Vec<&'a String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::db) enum Follow {
    /// Each key that acts on its rows is followed, as far as it leads.
    Actions,
    /// Each key that refers to a wanted table is given, and none beyond.
    AllKeys,
}

#[derive(Deserialize)]
pub(in crate::db) struct Reach {
    pub own_table: Found,
    /// Whether `RETURNING` can give a row as it was.
    pub returns_old: bool,
    pub may_set: bool,
    pub written: Written,
    /// There is an entry for each wanted table, which is `None` if there is no such table.
    targets: Vec<Option<u32>>,
    pub edges: Vec<Edge>,
    pub tables: Vec<Table>,
}

#[derive(Deserialize)]
pub(in crate::db) struct Table {
    pub oid: u32,
    pub schema: String,
    pub name: String,
    kind: char,
    has_rules: bool,
    is_ours: bool,
    #[serde(deserialize_with = "or_none")]
    pub columns: Vec<Column>,
    pub key: Vec<String>,
    pub has_heirs: bool,
    pub may_read: bool,
    pub may_lock: bool,
    pub is_filtered: bool,
    pub reading_narrows: bool,
    has_bound_reader: bool,
    triggers: Vec<bool>,
}

#[derive(Deserialize)]
pub(in crate::db) struct Column {
    pub name: String,
    #[serde(rename = "type")]
    pub type_name: String,
    pub is_generated: bool,
    pub is_always_identity: bool,
}

/// A foreign key, as it acts after one kind of change to its parent.
#[derive(Deserialize)]
pub(in crate::db) struct Edge {
    pub parent: u32,
    pub child: u32,
    pub is_after_delete: bool,
    /// This is the letter that `pg_constraint` has for it.
    pub action: char,
    /// Whether the key changes rows after any kind of change.
    pub acts: bool,
    /// Each column of the child comes with the one that it refers to.
    pub pairs: Vec<(String, String)>,
}

/// Postgres's counts of written rows, or `None` if `track_counts` is off.
#[derive(Deserialize, Default)]
pub(in crate::db) struct Written(pub Option<Vec<Counter>>);

#[derive(Deserialize)]
pub(in crate::db) struct Counter {
    oid: u32,
    pub rows: u64,
    parents: Vec<u32>,
    /// A partition has the name of its whole table here.
    pub name: String,
}

/// Why a table's rows cannot be kept, or taken in batches.
#[derive(Clone, Copy)]
pub(crate) enum Obstacle {
    NoKey,
    NoPlainTable,
    Rules,
    Heirs,
    Unreadable,
    Unlockable,
    Policies,
    BoundReader,
    Ours,
}

impl WriteTransaction<'_> {
    /// Also turns the JIT compiler off for the rest of the transaction.
    pub(in crate::db) async fn reach(
        &mut self,
        schema: &str,
        own_table: &OwnTable,
        wanted: &[Wanted<'_>],
        follow: Follow,
    ) -> Result<Reach, Error> {
        let sql = with_fragments(include_str!("tables.sql"))
            .with(&[("{own_table}", &own_tables::find_sql()), ("{written}", &Written::sql())]);
        let wanted = serde_json::json!(wanted).to_string();
        let is_all = (follow == Follow::AllKeys).to_string();
        let params = [schema, own_table.name(), &wanted, &is_all].map(Some);
        // The planner overrates this statement and those that keep rows, so that compiling them would
        // take ten times as long as a small write does.
        let steps = [Step::Run("SET LOCAL jit = off", &[]), Step::Run(sql.as_str(), &params)];
        let found = decode::of_last(self.inner.run(&steps, decode::LIMITS).await?)?.pop();
        found.ok_or_else(|| Error::Unexpected("the catalogue gave no row".into()))
    }
}

impl<'a> Wanted<'a> {
    pub fn of(change: &'a Modification) -> Self {
        Self {
            name: change.table,
            deletes: change.may_delete,
            assigned: change.assigned.iter().collect(),
        }
    }
}

impl Reach {
    /// Gives the table that was wanted at `place`, with its number.
    pub fn target(&self, place: usize) -> Option<(usize, &Table)> {
        self.table((*self.targets.get(place)?)?)
    }

    pub fn table(&self, oid: u32) -> Option<(usize, &Table)> {
        self.tables.iter().enumerate().find(|(_, table)| table.oid == oid)
    }
}

impl Table {
    pub fn shown(&self) -> String {
        qualified(&self.schema, &self.name)
    }

    /// This is also the name of its row type.
    pub fn sql(&self) -> OwnSql {
        OwnSql::default().identifier(&self.schema).push(".").identifier(&self.name)
    }

    /// Names it in a `FROM`, without the tables that inherit from it, as a foreign key does.
    pub fn source(&self) -> OwnSql {
        OwnSql::from(if self.is_partitioned() { "" } else { "ONLY " }).push(self.sql())
    }

    pub fn is_partitioned(&self) -> bool {
        self.kind == 'p'
    }

    pub fn has_triggers(&self) -> bool {
        !self.triggers.is_empty()
    }

    pub fn has_later_triggers(&self) -> bool {
        self.triggers.contains(&true)
    }

    /// Whether the modification reads the table's rows as it is, and so already meets the policies for that.
    pub fn is_read_by(&self, change: &Modification, text: &str) -> bool {
        change.reads_any(
            text,
            &self.columns.iter().map(|column| column.name.as_str()).collect::<Vec<_>>(),
        )
    }

    pub fn obstacle(&self) -> Option<Obstacle> {
        self.obstacles().next()
    }

    pub fn obstacles(&self) -> impl Iterator<Item = Obstacle> {
        [
            (!matches!(self.kind, 'r' | 'p'), Obstacle::NoPlainTable),
            (self.is_ours, Obstacle::Ours),
            (self.has_rules, Obstacle::Rules),
            (!self.may_read, Obstacle::Unreadable),
            (self.key.is_empty(), Obstacle::NoKey),
            (self.has_bound_reader, Obstacle::BoundReader),
        ]
        .into_iter()
        .filter_map(|(holds, obstacle)| holds.then_some(obstacle))
    }

    /// A foreign key acts on rows that the login cannot see, and needs no right of the login's.
    pub fn obstacle_to_cascade(&self) -> Option<Obstacle> {
        self.obstacle()
            .or(self.is_filtered.then_some(Obstacle::Policies))
            .or((!self.may_lock).then_some(Obstacle::Unlockable))
    }

    /// Kept rows fit the table only while this stays the same.
    pub fn shape(&self) -> Vec<String> {
        self.columns.iter().map(|column| format!("{} {}", column.name, column.type_name)).collect()
    }
}

impl Written {
    pub fn sql() -> OwnSql {
        with_fragments(include_str!("written.sql"))
    }

    /// Gives what has been written since `earlier`.
    pub fn since(self, earlier: &Self) -> Self {
        let before =
            |oid| earlier.0.iter().flatten().find(|one| one.oid == oid).map_or(0, |one| one.rows);
        let gains = |all: Vec<Counter>| {
            let each = all
                .into_iter()
                .map(|one| Counter { rows: one.rows.saturating_sub(before(one.oid)), ..one });
            each.filter(|one| one.rows > 0).collect()
        };
        Self(self.0.filter(|_| earlier.0.is_some()).map(gains))
    }

    pub fn rows_in(&self, table: &Table) -> Option<u64> {
        Some(self.0.as_ref()?.iter().filter(|one| one.is_of(table)).map(|one| one.rows).sum())
    }

    /// Names the tables that got more rows than are `explained`, which is asked about each of `tables`.
    pub fn unexplained(&self, tables: &[Table], explained: impl Fn(usize) -> u64) -> Vec<String> {
        let is_explained = |counter: &Counter| {
            tables.iter().enumerate().filter(|(_, table)| counter.is_of(table)).any(
                |(number, table)| {
                    // A row that moves to another partition counts twice.
                    let most = explained(number) * if table.is_partitioned() { 2 } else { 1 };
                    self.rows_in(table).is_some_and(|rows| rows <= most)
                },
            )
        };
        let others = self.0.iter().flatten().filter(|counter| !is_explained(counter));
        let names: std::collections::BTreeSet<_> =
            others.map(|counter| counter.name.clone()).collect();
        names.into_iter().collect()
    }
}

impl Counter {
    fn is_of(&self, table: &Table) -> bool {
        self.oid == table.oid || self.parents.contains(&table.oid)
    }
}

fn or_none<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Vec<Column>, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}
