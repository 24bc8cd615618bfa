//! Turns what was read into two schemas, with the first as it will be once the renames have run.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    rc::Rc,
};

use super::{Place, Reading, Readings};
use crate::{
    analysis::migration::{
        key::{Key, Piece, spelled},
        renames::Renames,
        schema::{Model, Schema, Schemas},
        steps::open_circles,
    },
    db::catalogue::ConstraintKind,
};

impl Readings {
    pub fn schemas(&self, renames: &Renames) -> Schemas {
        let (mut from, mut to) = (self.from.schema(renames), self.to.schema(&Renames::default()));
        let unchanged: BTreeSet<Key> = self.shared.iter().map(|key| renames.key(key)).collect();
        for key in &unchanged {
            let Some(thing) = from.things.get(key) else { continue };
            let twin = to.things.entry(key.clone()).or_insert_with(|| thing.clone());
            twin.structure = twin.structure.take().or_else(|| thing.structure.clone());
            for (user, needed) in from.needs.of_all(key) {
                to.link(user.clone(), needed.clone());
            }
        }
        let mut unread = BTreeMap::new();
        for (key, reason) in self.from.unread.iter().chain(&self.to.unread) {
            // It may be named if either login sees it.
            let is_seen = [(&self.from, &from), (&self.to, &to)].iter().any(|(reading, schema)| {
                schema.has(key) || !reading.unread.contains_key(key) && reading.listed.contains(key)
            });
            let known: &mut Option<&str> = unread.entry(key.clone()).or_default();
            *known =
                known.or(*reason).or(is_seen
                    .then_some("One of the logins cannot read it. Grant it SELECT or EXECUTE."));
        }
        for schema in [&mut from, &mut to] {
            schema.things.retain(|key, _| !unread.contains_key(key));
            link_by_hand(schema);
        }
        open_circles(&mut from, &mut to);
        mark_contested_names(&from, &mut to);
        let only_wanted = self.to.unread.keys().filter(|key| !self.from.listed.contains(key));
        Schemas { from, to, never_made: only_wanted.cloned().collect(), unread, unchanged }
    }
}

impl Reading {
    fn schema(&self, renames: &Renames) -> Schema {
        let mut schema = Schema {
            things: self.things.iter().map(|(key, thing)| renames.thing(key, thing)).collect(),
            surroundings: self.surroundings.clone(),
            version: self.version,
            roles_of_file: self.roles_of_file.clone(),
            ..Schema::default()
        };
        for edge in &self.edges {
            let [user, needed] =
                [&edge.user, &edge.needed].map(|place| renames.key(&self.key_at(place)));
            let are_whole = user.piece.is_none() && needed.piece.is_none();
            if edge.is_copy {
                schema.copies.add(needed.clone(), user.clone());
                schema.originals.add(user, needed);
            } else if are_whole && user.is_table() && needed.is_table() {
                schema.children.add(needed, user);
            } else if &*user.kind == "sequence" && needed.sort() == Some(Piece::Column) {
                schema.link(user.with(Piece::Parent, ""), needed);
            } else if &*needed.kind != "schema" || !renames.moves(&user) {
                schema.link(user, needed);
            }
        }
        schema
    }

    fn key_at(&self, (id, piece, name): &Place) -> Key {
        let Some(key) = self.keys.get(id) else {
            return Key::of("object", "that is not compared, such as a table of this server's");
        };
        piece.zip(name.as_ref()).map_or_else(|| key.clone(), |(piece, name)| key.with(piece, name))
    }
}

/// Adds the needs that Postgres checks without recording them.
fn link_by_hand(schema: &mut Schema) {
    let mut links = Vec::new();
    for (key, thing) in &schema.things {
        match thing.structure.as_ref().map(|own| &own.model) {
            Some(Model::Relation(table)) => {
                for parent in &table.parents {
                    links.push((
                        key.with(Piece::Parent, &spelled(parent)),
                        schema.table_named(parent),
                    ));
                }
                let primary = table
                    .parts
                    .constraints
                    .iter()
                    .filter(|own| own.details.kind == ConstraintKind::PrimaryKey);
                let identity =
                    table.parts.indexes.iter().filter(|own| own.details.is_replica_identity);
                let keys = primary.map(|own| (Piece::Constraint, &own.name, &own.details.key));
                let identity = identity.map(|own| match own.details.constraint {
                    Some(_) => (Piece::Constraint, &own.name, &own.uses),
                    None => (Piece::Index, &own.name, &own.uses),
                });
                for (piece, name, positions) in keys.chain(identity) {
                    for column in
                        table.columns.iter().filter(|own| positions.contains(&own.position))
                    {
                        links.push((
                            key.with(piece, name.as_str()),
                            key.with(Piece::NotNull, column.name.as_str()),
                        ));
                    }
                }
            }
            Some(Model::Sequence(sequence)) => {
                if let Some(owner) = sequence.identity_column() {
                    let table = schema.table_named(&owner.table);
                    links.push((key.clone(), table.with(Piece::NotNull, owner.column.as_str())));
                }
            }
            _ => {}
        }
    }
    for (user, needed) in links {
        if user.sort() == Some(Piece::Parent) {
            schema.children.add(needed.clone(), user.whole());
        }
        schema.link(user, needed);
    }
}

/// Postgres gives a `NOT NULL` its usual name only if no other table in the schema has that name.
fn mark_contested_names(from: &Schema, to: &mut Schema) {
    let mut holders: HashMap<(String, String), BTreeSet<Key>> = HashMap::new();
    for schema in [from, &*to] {
        for (key, table) in
            schema.things.keys().filter_map(|key| Some((key, schema.relation(key)?)))
        {
            for name in
                table.columns.iter().filter_map(|column| column.not_null.as_ref()?.name.as_ref())
            {
                holders.entry((key.schema().into(), name.plain())).or_default().insert(key.clone());
            }
        }
    }
    for ((_, name), tables) in holders.into_iter().filter(|(_, tables)| tables.len() > 1) {
        for key in tables {
            let structure = to.things.get_mut(&key).and_then(|thing| thing.structure.as_mut());
            let Some(Model::Relation(table)) = structure.map(|own| &mut Rc::make_mut(own).model)
            else {
                continue;
            };
            for own in table.columns.iter_mut().flat_map(|column| &mut column.not_null) {
                own.is_name_contested |= own.name.as_ref().is_some_and(|it| it.plain() == name);
            }
        }
    }
}
