//! Says where the values of a column can turn up again.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use serde::Deserialize;

use super::{
    lineage::{self, Source, WHOLE_ROW},
    map::{Map, Place, Table},
    routines::Reading,
};
use crate::{
    db::{Error, Reader, catalogue::RelationKind},
    sql::array_of,
};

/// One statement fetches this much of stored queries and bodies, unless a single one is larger.
const BYTES_PER_STATEMENT: usize = 2 << 20;
/// A larger one would take too much memory to read.
const LARGEST_TEXT: usize = 4 << 20;

/// How a place comes to show a column's values.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Way {
    Table,
    GeneratedColumn,
    Parent,
    Partition,
    Child,
    ForeignKey,
    View,
    MaterializedView,
    Function,
    Statistics,
}

pub(super) struct Flows<'a> {
    map: &'a Map,
    /// Each step leads from a place to another that is made from it. Those within a family, and
    /// those to routines, are too many to keep, and are found when they are needed.
    steps: HashMap<Place, Vec<(Place, Way)>>,
    readings: Vec<Reading>,
    /// The routines whose bodies have each name.
    naming: HashMap<String, Vec<usize>>,
    /// The views whose every column has known sources.
    traced: HashSet<usize>,
    /// The columns of views that come from beyond the map: a system catalogue, or an extension's function.
    from_beyond: HashSet<Place>,
}

#[derive(Deserialize)]
struct Text {
    oid: u32,
    text: String,
}

impl<'a> Flows<'a> {
    pub async fn read(
        reader: &mut Reader<'_>,
        map: &'a Map,
        deadline: Duration,
    ) -> Result<Self, Error> {
        let mut flows = Self {
            map,
            steps: HashMap::new(),
            readings: map.routines().map(|(_, routine)| Reading::of(routine, None)).collect(),
            naming: HashMap::new(),
            traced: HashSet::new(),
            from_beyond: HashSet::new(),
        };
        map.tables().for_each(|(index, table)| flows.add_copies(index, table));

        let views = map.tables().map(|(_, table)| (table.oid, table.tree_bytes));
        for oids in batches(views.filter(|(_, bytes)| *bytes > 0)) {
            for Text { oid, text } in texts(reader, [&oids, "{}"], deadline).await? {
                flows.add_view(oid, &text);
            }
        }
        let bodies = map.routines().filter_map(|(_, one)| Some((one.oid, one.body_bytes?)));
        for oids in batches(bodies) {
            for Text { oid, text } in texts(reader, ["{}", &oids], deadline).await? {
                flows.add_routine(oid, &text);
            }
        }
        flows.index_names();
        Ok(flows)
    }

    /// Gives the `origins`, and every place that they lead to without passing one that `stops` them.
    /// A routine that runs with its caller's rights is passed through, and is no route itself.
    pub fn follow(&self, origins: &[Place], stops: impl Fn(Place) -> bool) -> Vec<(Place, Way)> {
        let mut reached: Vec<_> =
            origins.iter().map(|&place| (place, self.own_way(place))).collect();
        let mut seen: HashSet<Place> = origins.iter().copied().collect();
        let mut next = 0;
        while let Some(&(place, _)) = reached.get(next) {
            let steps = self.steps_from(place).into_iter();
            reached.extend(steps.filter(|&(to, _)| seen.insert(to) && !stops(to)));
            next += 1;
        }
        reached.retain(|&(place, _)| self.map.routine(place).is_none_or(|one| one.is_definer));
        reached
    }

    /// Says whether anything in scope shows a column of this table, other than as a foreign key.
    pub fn leads_into_scope(&self, table: usize) -> bool {
        let reached = self.follow(&self.map.places(table).collect::<Vec<_>>(), |_| false);
        reached
            .into_iter()
            .any(|(place, way)| way != Way::ForeignKey && self.map.is_in_scope(place))
    }

    pub fn is_traced(&self, view: usize) -> bool {
        self.traced.contains(&view)
    }

    pub fn comes_from_beyond(&self, place: Place) -> bool {
        self.from_beyond.contains(&place)
    }

    pub fn is_unbounded(&self, routine: usize) -> bool {
        self.readings.get(routine).is_none_or(|reading| reading.is_unbounded)
    }

    fn steps_from(&self, place: Place) -> Vec<(Place, Way)> {
        let mut steps = self.steps.get(&place).cloned().unwrap_or_default();
        if let Some(routine) = self.map.routine(place) {
            steps.extend(self.routines_naming(&routine.name, Reading::may_pass_on));
        }
        let (Place::Column(index, _), Some((table, column))) = (place, self.map.column(place))
        else {
            return steps;
        };
        let is_partition = |child| self.map.table(child).is_some_and(|table| table.is_partition);
        let parents = self.map.parents(index).map(|parent| (parent, Way::Parent));
        let children = self.map.children(index).map(|child| match is_partition(child) {
            true => (child, Way::Partition),
            false => (child, Way::Child),
        });
        let relatives = parents.chain(children);
        steps.extend(
            relatives.filter_map(|(it, way)| Some((self.map.place_named(it, column)?, way))),
        );
        steps.extend(self.routines_naming(&table.name.name.plain(), |it| it.may_show(column)));
        steps
    }

    fn routines_naming(&self, name: &str, shows: impl Fn(&Reading) -> bool) -> Vec<(Place, Way)> {
        let naming = self.naming.get(name).into_iter().flatten();
        let showing = naming.filter(|&&index| self.readings.get(index).is_some_and(&shows));
        showing.map(|&index| (Place::Routine(index), Way::Function)).collect()
    }

    fn own_way(&self, place: Place) -> Way {
        match self.map.column(place).map(|(table, _)| table.kind) {
            None => Way::Function,
            Some(RelationKind::View) => Way::View,
            Some(RelationKind::MaterializedView) => Way::MaterializedView,
            Some(_) => Way::Table,
        }
    }

    fn add_copies(&mut self, index: usize, table: &Table) {
        for &(source, from, to) in &table.copies {
            let Some(source) = self.map.table_index(source) else { continue };
            let way = if source == index { Way::GeneratedColumn } else { Way::ForeignKey };
            let steps = self.steps.entry(Place::Column(source, from)).or_default();
            steps.push((Place::Column(index, to), way));
        }
    }

    fn add_view(&mut self, oid: u32, tree: &str) -> Option<()> {
        let map = self.map;
        let index = map.table_index(oid)?;
        let columns = map.table(index)?.columns().map(|(number, _)| number);
        for (number, sources) in lineage::sources(tree, columns)? {
            let place = Place::Column(index, number);
            let step = (place, self.own_way(place));
            for source in sources {
                let from = match source {
                    Source::Routine(oid) => {
                        map.routine_index(oid).map(|it| vec![Place::Routine(it)])
                    }
                    Source::Column(oid, WHOLE_ROW) => {
                        map.table_index(oid).map(|it| map.places(it).collect())
                    }
                    Source::Column(oid, column) => {
                        map.table_index(oid).map(|it| vec![Place::Column(it, column)])
                    }
                };
                let Some(from) = from else {
                    self.from_beyond.insert(place);
                    continue;
                };
                from.into_iter().for_each(|from| self.steps.entry(from).or_default().push(step));
            }
        }
        self.traced.insert(index);
        Some(())
    }

    fn add_routine(&mut self, oid: u32, body: &str) -> Option<()> {
        let index = self.map.routine_index(oid)?;
        let routine = self.map.routine(Place::Routine(index))?;
        *self.readings.get_mut(index)? = Reading::of(routine, Some(body));
        Some(())
    }

    /// A name in a body counts for any schema's, since the search path is known only when it runs.
    fn index_names(&mut self) {
        let map = self.map;
        for ((index, routine), reading) in map.routines().zip(&self.readings) {
            let tables =
                routine.relations.iter().filter_map(|&oid| map.table(map.table_index(oid)?));
            let called = routine.routines.iter().filter_map(|&oid| map.routine_index(oid));
            let names = (reading.names.iter().cloned())
                .chain(tables.map(|table| table.name.name.plain()))
                .chain(called.filter_map(|it| Some(map.routine(Place::Routine(it))?.name.clone())));
            names.for_each(|name| self.naming.entry(name).or_default().push(index));
        }
    }
}

/// Groups oids by the size of their texts. Each group is an array as Postgres reads one.
fn batches(sizes: impl Iterator<Item = (u32, usize)>) -> Vec<String> {
    let sizes = sizes.filter(|(_, bytes)| *bytes <= LARGEST_TEXT);
    super::map::batches(sizes, BYTES_PER_STATEMENT).iter().map(array_of).collect()
}

/// Gives nothing once the time is up. Those views and routines then count as not looked at.
async fn texts(
    reader: &mut Reader<'_>,
    oids: [&str; 2],
    deadline: Duration,
) -> Result<Vec<Text>, Error> {
    if reader.now() >= deadline {
        return Ok(Vec::new());
    }
    reader.records(include_str!("texts.sql"), &oids.map(Some)).await
}
