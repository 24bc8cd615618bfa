//! Reads a few values of each column for `judge`, and keeps track of what was not looked at.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use serde::Deserialize;

use super::{
    flows::Flows,
    judge::{self, Context, Subject, Verdict, Vocabulary},
    map::{self, Map, Place, Table},
};
use crate::{
    analysis::relation::{
        self, Column, Extent, Kind, Relation,
        schedule::{self, Portions},
    },
    db::{
        Error, Reader, Unread,
        catalogue::{RelationKind, with_fragments},
    },
    sql::{OwnSql, array_of},
};

const PORTIONS: Portions = Portions {
    pages: 50.0,
    columns: 200,
    first_rows: 200,
    if_unmeasured: Extent::First { rows: 200 },
};
/// One statement describes relations with this many columns in all.
const COLUMNS_PER_DESCRIPTION: usize = 20_000;
/// The columns of one statement share this, though none gets more than `BYTES_PER_COLUMN`.
const BYTES_PER_STATEMENT: usize = 3 << 20;
const BYTES_PER_COLUMN: usize = 48_000;
const VALUE_CHARS: usize = 16_000;
/// A view's sources say most of what there is to know, so it is not worth much of the database's time.
const TIME_PER_VIEW: Duration = Duration::from_secs(1);
/// Each row gives a cell with this number, to show that there were rows.
const ANY_ROW: usize = 0;

/// Why something was not looked at.
#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    Locked,
    OutOfTime,
    /// Postgres's message is dropped, since it may quote a value.
    Failed,
    NeedsApproval,
    Foreign,
    /// Row-level security shows the login none of its rows.
    Filtered,
    Unreadable,
    /// The name of a column has bytes that are not text.
    Unnameable,
    OutOfScope,
    /// It is a private table of this server's, and may hold copies of any rows.
    Private,
    /// It is a view whose stored query was not read.
    Untraced,
    /// It is a routine that may read anything.
    Unbounded,
}

#[derive(Default)]
pub(super) struct Looks {
    pub sampled: usize,
    pub empty_tables: usize,
    /// This has each column that was looked at.
    seen: HashMap<Place, Vec<Verdict>>,
    /// Each partition, with the table through which it is read.
    roots: HashMap<usize, usize>,
    causes: HashMap<usize, Cause>,
    /// A view may show rows to others that it does not show to this login, so no rows prove nothing.
    empty_views: HashSet<usize>,
}

#[derive(Deserialize)]
struct Values {
    relation: u32,
    number: usize,
    typical: Vec<String>,
    rare: Vec<String>,
}

struct Sampling<'a> {
    map: &'a Map,
    vocabulary: Vocabulary,
    deadline: Duration,
    looks: Looks,
}

pub(super) async fn look(
    reader: &mut Reader<'_>,
    map: &Map,
    flows: &Flows<'_>,
    deadline: Duration,
) -> Result<Looks, Error> {
    let names = map.tables().filter(|(_, table)| !table.is_partition);
    let vocabulary = Vocabulary::new(names.flat_map(|(_, it)| it.columns().map(|(_, name)| name)));
    let mut sampling = Sampling { map, vocabulary, deadline, looks: Looks::default() };
    let (views, tables): (Vec<&Table>, Vec<&Table>) =
        sampling.choose(flows).into_iter().partition(|table| table.is_view());
    for chosen in [tables, views] {
        let sizes = chosen.iter().map(|table| (table.oid, table.columns().count()));
        for oids in map::batches(sizes, COLUMNS_PER_DESCRIPTION) {
            if reader.now() < deadline {
                let relations = relation::by_oid(reader, &array_of(&oids)).await?;
                sampling.read_all(reader, &relations).await?;
            }
        }
    }
    Ok(sampling.looks)
}

impl<'a> Sampling<'a> {
    /// Gives the relations to read, and notes why each of the others is not.
    fn choose(&mut self, flows: &Flows) -> Vec<&'a Table> {
        let map = self.map;
        let is_foreign =
            |index| map.table(index).is_some_and(|it| it.kind == RelationKind::ForeignTable);
        // A table of another schema says more of what a view shows of it than the view's own rows do.
        let is_source =
            |index| map.parents(index).next().is_none() && flows.leads_into_scope(index);
        for (index, table) in map.tables() {
            let cause = match table {
                _ if table.is_private => Cause::Private,
                _ if !table.is_in_scope && !is_source(index) => Cause::OutOfScope,
                _ if !table.is_readable() => Cause::Unreadable,
                _ if map.family(index).into_iter().any(is_foreign) => Cause::Foreign,
                _ => continue,
            };
            self.looks.causes.insert(index, cause);
        }
        let mut chosen = Vec::new();
        for (index, table) in map.tables().filter(|(_, table)| !table.is_extension_view) {
            let parent = |&child: &usize| map.parents(child).next().filter(|_| table.is_partition);
            let ancestors = std::iter::successors(Some(index), parent);
            match ancestors.filter(|one| !self.looks.causes.contains_key(one)).last() {
                Some(root) if root == index => chosen.push(table),
                Some(root) => drop(self.looks.roots.insert(index, root)),
                None => {}
            }
        }
        chosen
    }

    async fn read_all(&mut self, reader: &mut Reader<'_>, all: &[Relation]) -> Result<(), Error> {
        let mut to_read = Vec::new();
        for relation in all {
            let is_populated = self.table(relation).is_some_and(|(_, table)| table.is_populated);
            match is_populated && relation.pages != Some(0.0) {
                true => to_read.push((relation, sampled_columns(relation).len() + 1)),
                false => self.judge(relation, &[]),
            }
        }
        let attempt = async |indexes: &[usize], extent, shares| {
            let relations: Vec<&Relation> =
                indexes.iter().filter_map(|&index| Some(to_read.get(index)?.0)).collect();
            self.read(reader, &relations, extent, shares).await
        };
        schedule::look_briefly(&to_read, &PORTIONS, attempt).await
    }

    /// Takes one of `shares` of the time that is left, and says what stopped it.
    async fn read(
        &mut self,
        reader: &mut Reader<'_>,
        relations: &[&Relation],
        extent: Extent,
        shares: usize,
    ) -> Result<Option<Unread>, Error> {
        let Some(mut time) = schedule::share(reader, self.deadline, shares) else {
            return Ok(None);
        };
        if relations.iter().any(|relation| relation.is_view) {
            time = time.min(TIME_PER_VIEW);
        }
        let columns: usize = relations.iter().map(|it| sampled_columns(it).len() + 1).sum();
        let bytes = BYTES_PER_COLUMN.min(BYTES_PER_STATEMENT / columns.max(1));
        let cells: Vec<OwnSql> =
            relations.iter().map(|it| cells(it, extent, bytes.min(VALUE_CHARS))).collect();
        let sql = with_fragments(include_str!("sample.sql"))
            .filled("{cells}", OwnSql::join(&cells, "\nUNION ALL\n"));
        let unread =
            match reader.rows_within::<Values>(time, &sql, &[Some(&bytes.to_string())]).await? {
                // The pages that were drawn may all be empty. It is then read from its start, as a slow one is.
                Ok(found) if found.is_empty() && matches!(extent, Extent::Pages { .. }) => {
                    Unread::TooSlow
                }
                Ok(found) => {
                    relations.iter().for_each(|relation| self.judge(relation, &found));
                    return Ok(None);
                }
                Err(unread) => unread,
            };
        if let [relation] = relations
            && let Some((index, _)) = self.table(relation)
        {
            self.looks.causes.insert(index, Cause::from(&unread));
        }
        Ok(Some(unread))
    }

    fn judge(&mut self, relation: &Relation, found: &[Values]) {
        let Some((index, table)) = self.table(relation) else { return };
        let values =
            |number| found.iter().find(|it| it.relation == table.oid && it.number == number);
        let has_rows = values(ANY_ROW).is_some();
        if !has_rows && table.is_filtered && relation.pages != Some(0.0) {
            self.looks.causes.insert(index, Cause::Filtered);
            return;
        }
        self.looks.sampled += 1;
        if !has_rows && table.is_view() {
            self.looks.empty_views.insert(index);
            return;
        }
        self.looks.empty_tables += usize::from(!has_rows);
        // This accounts for the columns that are left.
        let can_be_named = relation.columns.iter().all(Column::can_be_named);
        let cause = if can_be_named { Cause::Unreadable } else { Cause::Unnameable };
        self.looks.causes.insert(index, cause);
        let name = table.name.name.plain();
        let context = Context::of(&name, table.columns().map(|(_, column)| column));
        for column in relation.columns.iter().filter(|column| column.can_be_named()) {
            let number = usize::from(column.number.unsigned_abs());
            let subject = Subject {
                table: context,
                column: &column.name.plain(),
                kind: column.kind,
                is_network_address: column.base == "inet",
            };
            let (typical, rare) =
                values(number).map_or((&[][..], &[][..]), |it| (&it.typical, &it.rare));
            let verdicts = judge::column(&subject, typical, rare, &self.vocabulary);
            self.looks.seen.insert(Place::Column(index, number), verdicts);
        }
    }

    fn table(&self, relation: &Relation) -> Option<(usize, &'a Table)> {
        let index = self.map.table_index(relation.oid)?;
        Some((index, self.map.table(index)?))
    }
}

impl Looks {
    pub fn has_seen(&self, map: &Map, place: Place) -> bool {
        self.seen.contains_key(&self.stand_in(map, place).unwrap_or(place))
    }

    pub fn was_empty(&self, view: usize) -> bool {
        self.empty_views.contains(&view)
    }

    /// A column that was not looked at is judged by its name alone.
    pub fn verdicts(&self, map: &Map, place: Place) -> Vec<Verdict> {
        if let Some(verdicts) = self.seen.get(&self.stand_in(map, place).unwrap_or(place)) {
            return verdicts.clone();
        }
        let (Place::Column(_, number), Some((table, column))) = (place, map.column(place)) else {
            return Vec::new();
        };
        let kind = match table.category(number) {
            _ if !table.is_users_own() => return Vec::new(),
            Some(b'B') => Kind::Flag,
            Some(b'N') => Kind::Number,
            Some(b'D' | b'T') => Kind::Time,
            _ => Kind::Text,
        };
        let name = table.name.name.plain();
        let table = Context::of(&name, std::iter::empty());
        let subject = Subject { table, column, kind, is_network_address: false };
        judge::column(&subject, &[], &[], &Vocabulary::default())
    }

    /// Says why some of a table's columns were not looked at.
    pub fn cause(&self, index: usize) -> Cause {
        let read = self.roots.get(&index).unwrap_or(&index);
        self.causes.get(read).copied().unwrap_or(Cause::OutOfTime)
    }

    /// Gives the column through which that of a partition is read.
    fn stand_in(&self, map: &Map, place: Place) -> Option<Place> {
        let Place::Column(index, _) = place else { return None };
        map.place_named(*self.roots.get(&index)?, map.column(place)?.1)
    }
}

impl From<&Unread> for Cause {
    fn from(unread: &Unread) -> Self {
        match unread {
            Unread::Locked => Self::Locked,
            Unread::TooSlow => Self::OutOfTime,
            Unread::Failed(_) => Self::Failed,
            Unread::NoRead(_) => Self::NeedsApproval,
        }
    }
}

/// The values of the other columns could tell nothing that their names and types do not.
fn sampled_columns(relation: &Relation) -> Vec<&Column> {
    let could_tell = |column: &&Column| match column.kind {
        Kind::Flag | Kind::Time | Kind::Code => false,
        Kind::Number => matches!(column.base.as_str(), "int8" | "numeric"),
        Kind::Text | Kind::Document | Kind::Opaque => true,
    };
    relation.columns.iter().filter(|column| column.can_be_named()).filter(could_tell).collect()
}

fn cells(relation: &Relation, extent: Extent, chars: usize) -> OwnSql {
    let columns = sampled_columns(relation);
    let cell = |column: &&Column| {
        let text = match column.base.as_str() {
            _ if column.is_array || column.kind == Kind::Document => {
                OwnSql::from("pg_catalog.to_json(").push(column.sql()).push(")")
            }
            "bytea" => OwnSql::from("pg_catalog.encode(pg_catalog.substr(")
                .push(column.sql())
                .push(", 1, 2000), 'escape')"),
            _ => column.sql(),
        };
        OwnSql::from(", (")
            .number(column.number.unsigned_abs().into())
            .push(", pg_catalog.left(")
            .push(column.as_text(text))
            .push(", ")
            .number(chars as u128)
            .push("))")
    };
    OwnSql::from("SELECT ")
        .number(relation.oid.into())
        .push("::int8, cell.* FROM (")
        .push(relation.select(&columns, extent))
        .push(") AS t, LATERAL (VALUES (")
        .number(ANY_ROW as u128)
        .push(", 'row' COLLATE pg_catalog.\"C\")")
        .push(OwnSql::join(&columns.iter().map(cell).collect::<Vec<_>>(), ""))
        .push(") AS cell")
}
