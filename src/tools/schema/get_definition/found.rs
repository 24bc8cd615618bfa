//! Writes the definitions of the objects that a name means, and collects what has to be said of
//! them.

use serde::Deserialize;

use super::page::Definition;
use crate::{
    db::catalogue::{Index, Part, Relation, Routine, Sequence, Shape, Type, ddl},
    output::markdown::code,
    toolbox::Call,
    tools::schema::locked,
};

#[derive(Deserialize, Default)]
pub struct Found {
    pub objects: Vec<Object>,
    /// The models of the tables among the objects, of their partitions, and of the tables that the
    /// indexes and triggers are on.
    relations: Vec<Relation>,
    /// How many objects the name means.
    pub total: usize,
    /// The names of other objects that are spelled the same way.
    pub others: Vec<String>,
    pub is_dropped: bool,
    /// The size of the objects' models. If it is too much, they are left out.
    pub bytes: f64,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Object {
    Relation { oid: u32, partitions: Vec<u32>, partition_total: usize },
    Index { oid: u32, relation: u32, partitions: Vec<u32>, partition_total: usize },
    Trigger { oid: u32, relation: u32 },
    Routine(Routine),
    Type(Type),
    Sequence(Sequence),
}

#[derive(Default)]
pub struct Defined {
    pub definitions: Vec<Definition>,
    pub notes: Vec<String>,
    /// Sentences about what was left out for its size.
    pub cuts: Vec<String>,
}

impl Found {
    /// A table's partitions come with it if the result `fits`.
    pub fn define(&self, call: &Call, fits: impl Fn(&Definition) -> bool) -> Defined {
        let mut defined = Defined::default();
        for object in &self.objects {
            let definition = self.definition(call, object, &fits, &mut defined);
            defined.definitions.extend(definition);
        }
        defined
    }

    fn definition(
        &self,
        call: &Call,
        object: &Object,
        fits: impl Fn(&Definition) -> bool,
        defined: &mut Defined,
    ) -> Option<Definition> {
        Some(match object {
            Object::Relation { oid, partitions, partition_total } => {
                let table = self.relation(*oid)?;
                let parent = defined.relation(call, table)?;
                if *partition_total == 0 {
                    return Some(parent);
                }
                let partitions = partitions.iter().filter_map(|oid| self.relation(*oid));
                let members: Vec<&Relation> = [table].into_iter().chain(partitions).collect();
                defined.with_partitions(parent, &members, *partition_total, fits)
            }
            Object::Index { oid, relation, partitions, partition_total } => {
                let relation = self.relation(*relation)?;
                let index = defined.readable(relation, &relation.parts.indexes, *oid)?;
                let partitions = partitions.iter().filter_map(|oid| self.index(*oid));
                defined.index((relation, index), partitions.collect(), *partition_total, fits)
            }
            Object::Trigger { oid, relation } => {
                let relation = self.relation(*relation)?;
                let trigger = defined.readable(relation, &relation.parts.triggers, *oid)?;
                let name = format!("{} ON {}", trigger.name, relation.name);
                let definition = Definition::new("trigger", name, ddl::trigger(relation, trigger));
                defined.unless_locked(trigger.definition.is_locked(), definition)
            }
            Object::Routine(routine) => {
                let name = format!("{}({})", routine.name, routine.argument_types);
                let definition = Definition::new(routine.kind.noun(), name, ddl::routine(routine));
                defined.unless_locked(routine.definition.is_locked(), definition)
            }
            Object::Type(found) => {
                let kind = if matches!(found.shape, Shape::Domain(_)) { "domain" } else { "type" };
                let definition = Definition::new(kind, found.name.to_string(), ddl::r#type(found));
                defined.unless_locked(found.has_locked_text(), definition)
            }
            Object::Sequence(sequence) => {
                Definition::new("sequence", sequence.name.to_string(), ddl::sequence(sequence))
            }
        })
    }

    fn relation(&self, oid: u32) -> Option<&Relation> {
        self.relations.iter().find(|relation| relation.oid == oid)
    }

    fn index(&self, oid: u32) -> Option<(&Relation, &Part<Index>)> {
        self.relations.iter().find_map(|relation| {
            Some((relation, relation.parts.indexes.iter().find(|index| index.oid == oid)?))
        })
    }
}

impl Defined {
    fn relation(&mut self, call: &Call, relation: &Relation) -> Option<Definition> {
        let name = relation.name.to_string();
        let hidden = relation.unreadable_columns().count();
        if hidden > 0 {
            let refusal = format!(
                "No definition of {} is given, since this login cannot read {hidden} of its columns.",
                code(&name)
            );
            self.note(call.pointing(&refusal, "describe_table", "{} shows the rest."));
            return None;
        }
        Some(self.whole_relation(relation))
    }

    fn whole_relation(&mut self, relation: &Relation) -> Definition {
        let (kind, name) = (relation.kind.noun(), relation.name.to_string());
        let mut definition = Definition::new(kind, name, ddl::relation(relation));
        if relation.has_secret() {
            definition.complete = false;
            self.note("Each `[hidden]` stands for an option that may hold a secret.".into());
        }
        let invalid = relation.parts.indexes.iter().filter(|index| !relation.is_in_use(index));
        if let count @ 1.. = invalid.count() {
            self.note(format!("Left out, as pg_dump does: invalid indexes ({count})."));
        }
        self.unless_locked(relation.has_locked_text(), definition)
    }

    /// Dropping a table drops its partitions, so they are part of it. Their rows are read with the
    /// parent's rights.
    fn with_partitions(
        &mut self,
        mut parent: Definition,
        members: &[&Relation],
        total: usize,
        fits: impl Fn(&Definition) -> bool,
    ) -> Definition {
        let mut said = Self::default();
        let incomplete =
            members.iter().filter(|member| !said.whole_relation(member).complete).count();
        let sql = ddl::family::table(members);
        let family = Definition {
            complete: incomplete == 0,
            ..Definition::new(parent.kind, parent.name.clone(), sql)
        };
        if members.len() == total + 1 && fits(&family) {
            said.notes.into_iter().for_each(|note| self.note(note));
            return family;
        }
        self.cuts.push(format!(
            "The {total} partitions of {} do not fit, and are left out. Ask for each by name; pg_inherits lists them.",
            code(&parent.name)
        ));
        parent.sql.push_str(&format!("\n-- Its {total} partitions are left out."));
        Definition { complete: false, ..parent }
    }

    fn index(
        &mut self,
        root @ (relation, index): ddl::family::Indexed,
        partitions: Vec<ddl::family::Indexed>,
        total: usize,
        fits: impl Fn(&Definition) -> bool,
    ) -> Definition {
        let name = format!("{}.{}", relation.name.schema, index.name);
        if !index.details.is_valid {
            self.note(format!("{} is invalid, so no query uses it.", code(&name)));
        }
        let mut members = [vec![root], partitions].concat();
        let mut definition = Definition::new("index", name, ddl::family::index(&members));
        if total > 0 && !(members.len() == total + 1 && fits(&definition)) {
            self.cuts.push(format!(
                "The {total} partitions of {} do not fit, and their names and settings are left out.",
                code(&definition.name)
            ));
            members.truncate(1);
            let sql = match index.details.is_valid {
                true => ddl::index_on_all(relation, index),
                false => ddl::family::index(&members),
            };
            definition.sql = format!("{sql}\n-- Its {total} partitions are left out.");
            definition.complete = false;
        }
        let is_locked = members.iter().any(|(table, index)| {
            table
                .parts
                .constraint_of(index)
                .map_or(&index.definition, |key| &key.definition)
                .is_locked()
        });
        self.unless_locked(is_locked, definition)
    }

    fn readable<'a, T>(
        &mut self,
        relation: &Relation,
        parts: &'a [Part<T>],
        oid: u32,
    ) -> Option<&'a Part<T>> {
        let part = parts.iter().find(|part| part.oid == oid)?;
        if !relation.can_read(part) {
            self.note("Left out: what uses a column that this login cannot read.".into());
            return None;
        }
        Some(part)
    }

    fn unless_locked(&mut self, is_locked: bool, definition: Definition) -> Definition {
        if is_locked {
            self.note(locked::MARK_NOTE.into());
        }
        Definition { complete: definition.complete && !is_locked, ..definition }
    }

    fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}
