//! The database's objects, each with digests of its definition, and how two such lists differ.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::changes::{Change, Event, Kind, Part};
use crate::{
    analysis::workload::Span,
    db::{Error, Packed, Reader, catalogue::with_fragments},
    secrets::masked_sql,
    sql::{array_of, dotted_names},
};

pub const MOST_OBJECTS: usize = 50_000;
/// Further indexes get theirs when the catalogue next changes.
const MOST_DEFINITIONS: usize = 5_000;
const PARTS: [Part; 6] = [
    Part::Columns,
    Part::Constraints,
    Part::Triggers,
    Part::Policies,
    Part::Options,
    Part::Definition,
];

/// These are in the order of their oids.
#[derive(Serialize, Deserialize, Default, Clone)]
pub struct Objects(Vec<Object>);

#[derive(Serialize, Deserialize, Clone)]
pub struct Object {
    pub oid: u32,
    pub kind: Kind,
    /// This has its schema, and is quoted as in SQL.
    name: String,
    /// This is the oid of an index's table, and a table's own.
    pub table: u32,
    digests: [i64; PARTS.len()],
    /// Only an index has this, so that it can be made again once it has been dropped.
    definition: Option<String>,
}

impl Objects {
    /// Gives `None` if there are too many. Definitions are taken from `earlier` where they are the same.
    pub async fn read(
        reader: &mut Reader<'_>,
        earlier: Option<&Self>,
    ) -> Result<Option<Self>, Error> {
        let (sql, limit) =
            (with_fragments(include_str!("objects.sql")), (MOST_OBJECTS + 1).to_string());
        let mut objects: Vec<Object> =
            Packed::only(reader.records_in_bulk(sql, &[Some(&limit)]).await?);
        if objects.len() > MOST_OBJECTS {
            return Ok(None);
        }
        objects.sort_by_key(|object| object.oid);
        let mut wanted = BTreeMap::new();
        for index in objects.iter_mut().filter(|object| object.kind == Kind::Index) {
            let same = earlier.and_then(|earlier| earlier.get(index.oid));
            let same =
                same.filter(|same| (&same.name, same.digests) == (&index.name, index.digests));
            index.definition = same.and_then(|same| same.definition.clone());
            if index.definition.is_none() {
                wanted.insert(index.oid, index);
            }
        }
        let oids = array_of(wanted.keys().rev().take(MOST_DEFINITIONS));
        let found =
            reader.records_around_locks(include_str!("definitions.sql"), &[Some(&oids)]).await?;
        for (oid, definition) in Packed::<(u32, Option<String>)>::only(found) {
            if let Some(index) = wanted.get_mut(&oid) {
                index.definition = definition.as_deref().map(masked_sql);
            }
        }
        Ok(Some(Self(objects)))
    }

    pub fn all(&self) -> &[Object] {
        &self.0
    }

    pub fn get(&self, oid: u32) -> Option<&Object> {
        self.0.get(self.0.binary_search_by_key(&oid, |object| object.oid).ok()?)
    }

    pub fn oid_of(&self, name: &str) -> Option<u32> {
        self.0.iter().find(|object| object.name == name).map(|object| object.oid)
    }

    /// Objects are paired by name, since an index that is built again under its old name has not changed.
    pub fn changes_since(&self, earlier: &Self, span: Span) -> Vec<Change> {
        let mut gone: BTreeMap<_, _> =
            earlier.0.iter().map(|one| ((one.kind, &one.name), one)).collect();
        let pairs: Vec<_> =
            self.0.iter().map(|one| (gone.remove(&(one.kind, &one.name)), one)).collect();
        let mut gone: BTreeMap<_, _> = gone.into_values().map(|one| (one.oid, one)).collect();
        let (mut changes, mut created) = (Vec::new(), Vec::new());
        for (before, after) in pairs {
            let Some(before) = before.or_else(|| gone.remove(&after.oid)) else {
                created.push(after);
                continue;
            };
            let (kind, digests) = (after.kind, before.digests.iter().zip(after.digests));
            let parts: Vec<Part> = PARTS
                .into_iter()
                .zip(digests)
                .filter(|(_, (then, now))| *then != now)
                .map(|(part, _)| part)
                .collect();
            if before.name != after.name {
                changes.push(self.change(
                    after,
                    span,
                    Event::Renamed { kind, from: before.name.clone() },
                ));
            }
            changes.extend(
                (!parts.is_empty())
                    .then(|| self.change(after, span, Event::Altered { kind, parts })),
            );
        }
        changes.extend(
            without_own_indexes(created)
                .map(|one| self.change(one, span, Event::Created(one.kind))),
        );
        changes.extend(without_own_indexes(gone.into_values().collect()).map(|one| {
            earlier.change(
                one,
                span,
                Event::Dropped { kind: one.kind, definition: one.definition.clone() },
            )
        }));
        changes
    }

    pub fn change(&self, object: &Object, span: Span, event: Event) -> Change {
        let named = self.get(object.table).unwrap_or(object);
        let concerns = dotted_names(&named.name).find(|(name, _)| name.schema.is_some());
        Change {
            span,
            subject: object.name.clone(),
            concerns: concerns.map(|(name, _)| name.name),
            event,
        }
    }
}

/// Leaves out each index whose table is among the objects, since it comes and goes with that.
fn without_own_indexes(objects: Vec<&Object>) -> impl Iterator<Item = &Object> {
    let oids: BTreeSet<u32> = objects.iter().map(|object| object.oid).collect();
    objects
        .into_iter()
        .filter(move |object| object.kind != Kind::Index || !oids.contains(&object.table))
}
