//! Reads the objects that differ, and whatever else a migration turns out to touch.

mod assemble;

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    rc::Rc,
};

use futures::future::try_join;
use serde::Deserialize;

use super::{
    key::{Key, Piece},
    schema::{Contents, Model, Rights, Schemas, Structure, Surroundings, Thing},
};
use crate::{
    analysis::compare::{Gap, Object, Source, Suspect, batch_length, id_arrays},
    db::catalogue::{
        self, Printing,
        inventory::{Id, in_common},
    },
    output::Failure,
    sql::OwnSql,
};

/// The models of objects of this size, as the comparison reckons it, leave the isolate room for the rest.
const MOST_BYTES: usize = 56_000_000;
/// No more than this many objects are read that do not differ themselves.
const MOST_UNCHANGED: usize = 4_000;
const MOST_IN_BATCH: usize = 200;

/// What has been read of one database, as it came.
#[derive(Default, Clone)]
pub struct Reading {
    /// This has every object that is known of, whether or not it was read.
    pub keys: HashMap<Id, Key>,
    listed: HashSet<Key>,
    pub things: HashMap<Key, Thing>,
    edges: BTreeSet<Edge>,
    surroundings: Surroundings,
    unread: HashMap<Key, Option<&'static str>>,
    pub version: u32,
    roles_of_file: Option<BTreeSet<String>>,
}

pub struct Readings {
    pub from: Reading,
    pub to: Reading,
    /// These objects are the same in both, apart from their rights, so most are read only from the first.
    shared: BTreeSet<Key>,
}

/// An object's id, and the kind and name of a piece of it.
type Place = (Id, Option<Piece>, Option<String>);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
struct Edge {
    user: Place,
    needed: Place,
    is_copy: bool,
}

#[derive(Deserialize)]
struct Subject {
    id: Id,
    kind: String,
    name: String,
    is_own: bool,
    gap: Option<Gap>,
    rights: Rights,
    extension: Option<String>,
}

#[derive(Deserialize)]
struct Modelled {
    id: Id,
    model: Model,
    contents: Contents,
}

impl Readings {
    pub async fn of_differences(
        [from, to]: [&mut Source<'_>; 2],
        suspects: &[Suspect<'_>],
    ) -> Result<Self, Failure> {
        let whole = suspects.iter().filter(|one| !one.for_rights);
        let bytes: usize = whole.flat_map(|one| one.pair.objects()).map(|one| one.size).sum();
        if bytes > MOST_BYTES {
            return Err(Failure::new(
                "Too much differs for one migration. Pass a `schema`, and migrate one schema at a time.",
            ));
        }
        let oldest = from.server.version.min(to.server.version);
        let (from, to) = try_join(
            Reading::of_side(from, 0, suspects, oldest),
            Reading::of_side(to, 1, suspects, oldest),
        )
        .await?;
        Ok(Self { from, to, shared: BTreeSet::new() })
    }

    /// Takes note of all the objects that the comparison has listed. Whatever needs one that only the
    /// second database has, and that cannot be read, must be held back.
    pub async fn list(
        &mut self,
        to: &mut Source<'_>,
        objects: [&[Object]; 2],
    ) -> Result<(), Failure> {
        for (reading, objects) in [&mut self.from, &mut self.to].into_iter().zip(objects) {
            for object in objects {
                let key = Key::of(&object.kind, &object.name);
                reading.note_gap(&key, object.gap.filter(|gap| *gap != Gap::Secret));
                reading.listed.insert(key.clone());
                reading.keys.insert(object.id, key);
            }
        }
        let is_lost =
            |key: &Key| self.to.unread.contains_key(key) && !self.from.listed.contains(key);
        let lost: Vec<Id> =
            self.to.keys.iter().filter(|(_, key)| is_lost(key)).map(|(id, _)| *id).collect();
        self.to.link(to, &lost).await
    }

    /// Reads one table, and takes the second database to be like the first.
    pub async fn of_table(source: &mut Source<'_>, id: Id) -> Result<Self, Failure> {
        let mut from = Reading { version: source.server.version, ..Reading::default() };
        from.surround(source, &[id], false).await?;
        from.read(source, &[id], source.server.version).await?;
        let mut readings = Self { to: from.clone(), from, shared: BTreeSet::new() };
        readings.name_users(source).await?;
        readings.to = readings.from.clone();
        Ok(readings)
    }

    /// Reads these objects as ones that the second database has its own copies of.
    pub async fn read_as_different(
        &mut self,
        source: &mut Source<'_>,
        keys: &[Key],
    ) -> Result<(), Failure> {
        let ids: Vec<Id> = self
            .from
            .keys
            .iter()
            .filter(|(_, key)| keys.contains(key))
            .map(|(id, _)| *id)
            .collect();
        self.from.read(source, &ids, self.from.version).await?;
        self.to = self.from.clone();
        Ok(())
    }

    /// Learns the names of the users that the comparison did not list, such as those in other schemas.
    pub async fn name_users(&mut self, source: &mut Source<'_>) -> Result<(), Failure> {
        let users = self.from.edges.iter().flat_map(|edge| [edge.user.0, edge.needed.0]);
        let unknown: BTreeSet<Id> = users.filter(|id| !self.from.keys.contains_key(id)).collect();
        let oldest = self.from.version.min(self.to.version);
        for ids in Vec::from_iter(unknown).chunks(10 * MOST_IN_BATCH) {
            for subject in subjects(source, ids, oldest).await? {
                self.from.keys.insert(subject.id, Key::of(&subject.kind, &subject.name));
            }
        }
        Ok(())
    }

    /// Reads those of these objects that have not been read in full, and says whether there were any.
    pub async fn read_more(
        &mut self,
        (source, other): (&mut Source<'_>, Option<&mut Source<'_>>),
        wanted: BTreeSet<Key>,
    ) -> Result<bool, Failure> {
        let is_new = |key: &Key| {
            wanted.contains(key)
                && !self.shared.contains(key)
                && !self.from.unread.contains_key(key)
                && self.from.things.get(key).is_none_or(|thing| thing.structure.is_none())
        };
        let (ids, keys): (Vec<Id>, Vec<Key>) = self
            .from
            .keys
            .iter()
            .filter(|(_, key)| is_new(key))
            .map(|(id, key)| (*id, key.clone()))
            .unzip();
        if self.shared.len() + ids.len() > MOST_UNCHANGED {
            return Err(Failure::new(format!(
                "The changes reach over {MOST_UNCHANGED} other tables and views, which is too many for one migration. \
                 Make the change that reaches them by hand, and compare again."
            )));
        }
        let oldest = self.from.version.min(self.to.version);
        for batch in ids.chunks(MOST_IN_BATCH) {
            self.from.read(source, batch, oldest).await?;
        }
        // What a child has from its parent is in no digest, so equal digests do not make it equal.
        let is_child = |key: &Key| {
            let model =
                self.from.things.get(key).and_then(|thing| Some(&thing.structure.as_ref()?.model));
            matches!(model, Some(Model::Relation(table)) if !table.parents.is_empty())
        };
        let children: HashSet<&Key> = keys.iter().filter(|key| is_child(key)).collect();
        let twins: Vec<Id> = self
            .to
            .keys
            .iter()
            .filter(|(_, key)| children.contains(key))
            .map(|(id, _)| *id)
            .collect();
        if let Some(other) = other {
            for batch in twins.chunks(MOST_IN_BATCH) {
                self.to.read(other, batch, oldest).await?;
            }
        }
        self.shared.extend(keys);
        Ok(!ids.is_empty())
    }

    /// Finds out which of these tables are empty, though they have pages.
    pub async fn look_for_rows(&mut self, source: &mut Source<'_>, tables: BTreeSet<Key>) {
        #[derive(Deserialize)]
        struct Found {
            may_have_rows: bool,
        }
        for key in tables {
            let Some(own) = self.from.things.get_mut(&key).and_then(|own| own.structure.as_mut())
            else {
                continue;
            };
            let Model::Relation(table) = &own.model else { continue };
            let sql = OwnSql::from("SELECT row_security_active(")
                .number(table.oid.into())
                .push("::oid) OR EXISTS (SELECT FROM ")
                .identifier(&table.name.schema.plain())
                .push(".")
                .identifier(&table.name.name.plain())
                .push(") AS may_have_rows");
            let found = source.database.reader.records_unless_locked::<Found>(sql, &[]).await;
            source.database.reader.release().await;
            if matches!(found.ok().flatten().as_deref(), Some([Found { may_have_rows: false }])) {
                Rc::make_mut(own).contents.may_have_rows = false;
            }
        }
    }
}

impl Reading {
    async fn of_side(
        source: &mut Source<'_>,
        side: usize,
        suspects: &[Suspect<'_>],
        oldest: u32,
    ) -> Result<Self, Failure> {
        let mut reading = Self {
            version: source.server.version,
            roles_of_file: source.server.roles_of_file.clone(),
            ..Self::default()
        };
        let id = |one: &Suspect| Some((*one.pair.sides.get(side)?)?.id);
        let (of_rights, whole): (Vec<Suspect>, Vec<Suspect>) =
            suspects.iter().partition(|one| one.for_rights || one.pair.has_only_rights());
        // All that is in a schema needs it, and none of that changes with the schema's comment.
        let seeds = whole
            .iter()
            .filter(|one| &*one.pair.either.kind != "schema" || one.pair.is_one_sided());
        let seeds: Vec<Id> = seeds.filter_map(id).collect();
        let adds_extension = whole.iter().any(|one| &*one.pair.either.kind == "extension");
        reading.surround(source, &seeds, adds_extension && side == 0).await?;

        let mut rest = whole.as_slice();
        while let Some((batch, later)) =
            rest.split_at_checked(batch_length(rest)).filter(|_| !rest.is_empty())
        {
            reading.read(source, &batch.iter().filter_map(id).collect::<Vec<_>>(), oldest).await?;
            rest = later;
        }
        for ids in of_rights.iter().filter_map(id).collect::<Vec<_>>().chunks(5 * MOST_IN_BATCH) {
            for subject in subjects(source, ids, oldest).await? {
                reading.keep(subject, None);
            }
        }
        Ok(reading)
    }

    async fn surround(
        &mut self,
        source: &mut Source<'_>,
        seeds: &[Id],
        with_extensions: bool,
    ) -> Result<(), Failure> {
        let (sql, wanted) = (include_str!("surroundings.sql").into(), with_extensions.to_string());
        self.surroundings = source.read(sql, &[Some(&wanted)]).await?.pop().unwrap_or_default();
        self.link(source, seeds).await
    }

    async fn link(&mut self, source: &mut Source<'_>, seeds: &[Id]) -> Result<(), Failure> {
        for seeds in seeds.chunks(2 * MOST_IN_BATCH) {
            let ([classids, oids], sql) =
                (id_arrays(seeds), catalogue::with_fragments(include_str!("edges.sql")));
            self.edges.extend(source.read::<Edge>(sql, &[Some(&classids), Some(&oids)]).await?);
        }
        Ok(())
    }

    async fn read(
        &mut self,
        source: &mut Source<'_>,
        ids: &[Id],
        oldest: u32,
    ) -> Result<(), Failure> {
        if ids.is_empty() {
            return Ok(());
        }
        let mut subjects = subjects(source, ids, oldest).await?;
        subjects.iter().for_each(|one| self.note_gap(&Key::of(&one.kind, &one.name), one.gap));
        subjects.retain(|one| one.gap.is_none());
        let ids: Vec<Id> = subjects.iter().filter(|one| one.is_own).map(|one| one.id).collect();
        let sql = OwnSql::from(
            "WITH wanted (classid, oid) AS (SELECT * FROM unnest($1::oid[], $2::oid[])),\n",
        )
        .push(catalogue::objects(Printing::Exact))
        .push(catalogue::with_fragments(include_str!("models.sql")));
        let [classids, oids] = id_arrays(&ids);
        let models: Vec<Modelled> = source.read(sql, &[Some(&classids), Some(&oids)]).await?;
        let mut models: HashMap<Id, Modelled> =
            models.into_iter().map(|one| (one.id, one)).collect();
        let mut entries = source.entries(ids, oldest).await?;
        for subject in subjects {
            let entries = entries.remove(&subject.id).unwrap_or_default();
            let (model, contents) =
                models.remove(&subject.id).map(|one| (one.model, one.contents)).unwrap_or_default();
            let is_locked =
                entries.iter().any(|entry| entry.is_unread && entry.aspect != "options");
            if is_locked || model.has_locked_text() {
                self.note_gap(&Key::of(&subject.kind, &subject.name), Some(Gap::Locked));
            } else {
                let structure = Structure::new(model.in_common(oldest), entries, contents);
                let structure = subject.is_own.then(|| Rc::new(structure));
                self.keep(subject, structure);
            }
        }
        Ok(())
    }

    fn keep(&mut self, subject: Subject, structure: Option<Rc<Structure>>) {
        let Subject { id, kind, name, is_own, rights, extension, .. } = subject;
        let key = Key::of(&kind, &name);
        let structure = structure.or_else(|| self.things.get(&key)?.structure.clone());
        self.things.insert(key.clone(), Thing { is_own, extension, rights, structure });
        self.keys.insert(id, key);
    }

    fn note_gap(&mut self, key: &Key, gap: Option<Gap>) {
        let reason = match gap {
            None | Some(Gap::Secret) => return,
            Some(Gap::Unreadable) => None,
            Some(Gap::Columns) => Some("The login cannot read all its columns. Grant it SELECT."),
            Some(Gap::Locked) => Some("A lock hides part of it. Repeat the call later."),
        };
        self.unread.insert(key.clone(), reason);
    }
}

async fn subjects(
    source: &mut Source<'_>,
    ids: &[Id],
    oldest: u32,
) -> Result<Vec<Subject>, Failure> {
    source.about(ids, oldest, include_str!("subjects.sql")).await
}

impl Model {
    fn has_locked_text(&self) -> bool {
        match self {
            Self::Relation(relation) => relation.has_locked_text(),
            Self::Routine(routine) => routine.definition.is_locked(),
            Self::Type(own) => own.has_locked_text(),
            Self::Sequence(_) | Self::None => false,
        }
    }

    /// Leaves out what a server of the `oldest` version cannot have.
    fn in_common(self, oldest: u32) -> Self {
        match self {
            Self::Type(own) => Self::Type(in_common(own, oldest)),
            Self::Relation(mut relation) if oldest < 18 => {
                for not_null in relation.columns.iter_mut().flat_map(|column| &mut column.not_null)
                {
                    (not_null.name, not_null.comment) = (None, None);
                }
                Self::Relation(relation)
            }
            other => other,
        }
    }
}

impl Schemas {
    /// Lists the tables that a change can pass to or come from: the parents and children of those that
    /// differ, and the owners of sequences.
    pub fn relatives(&self) -> BTreeSet<Key> {
        let mut found = BTreeSet::new();
        for schema in [&self.from, &self.to] {
            for (key, thing) in &schema.things {
                found.extend(schema.parents(key));
                found.extend(
                    schema
                        .sequence(key)
                        .and_then(|own| Some(schema.table_named(&own.owner.as_ref()?.table))),
                );
                let differs = thing.structure.is_some() && !self.unchanged.contains(key);
                let mut below: Vec<&Key> = schema.children.of(key).filter(|_| differs).collect();
                while let Some(child) = below.pop() {
                    below.extend(schema.children.of(child));
                    found.insert(child.clone());
                }
            }
        }
        found
    }
}
