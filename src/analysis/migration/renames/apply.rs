//! Changes names in what was read, as Postgres will once the renames have run.
//!
//! A text that this misses only looks changed, and is then made again from the second database's.

use std::rc::Rc;

use super::{Rename, Renames};
use crate::{
    analysis::migration::{
        key::{Key, Piece, spelled},
        schema::{Model, Structure, Thing},
        words::{with_column_renamed, with_label_renamed, with_object_renamed},
    },
    db::catalogue::{ConstraintKind, Printed, Relation, Sequence, Shape, Type},
    sql::{Identifier, QualifiedName, leading_identifiers, split_once_outside_quotes},
};

impl Renames {
    pub fn key(&self, key: &Key) -> Key {
        self.0.iter().fold(key.clone(), |key, rename| match rename {
            Rename::Object { old, new, .. } if old.is_of_same_object(&key) => {
                Key { name: new.name.clone(), ..key }
            }
            Rename::Object { old, new, .. } => {
                let text = |text: &str| Rc::from(with_object_renamed(text, old, new));
                let piece = key.piece.map(|(piece, name)| (piece, text(&name)));
                Key { name: text(&key.name), piece, kind: key.kind }
            }
            Rename::Member { of, old, new, .. } => match key.sort() {
                Some(piece @ (Piece::Column | Piece::Default))
                    if of.is_of_same_object(&key) && key.piece_name() == old.as_str() =>
                {
                    key.with(piece, new.as_str())
                }
                _ => key,
            },
            Rename::Label { .. } => key,
        })
    }

    /// Says whether the object or a member of it has another name than before.
    pub fn touch(&self, key: &Key) -> bool {
        self.0.iter().any(|rename| match rename {
            Rename::Object { new, .. } => {
                new.is_of_same_object(key) || &*new.kind == "schema" && &*new.name == key.schema()
            }
            Rename::Member { of, .. } | Rename::Label { of, .. } => of.is_of_same_object(key),
        })
    }

    /// Says whether the object has come from another schema.
    pub fn moves(&self, key: &Key) -> bool {
        self.0.iter().any(|rename| {
            matches!(rename, Rename::Object { old, new, .. } if new == key && old.schema() != new.schema())
        })
    }

    pub fn thing(&self, key: &Key, thing: &Thing) -> (Key, Thing) {
        let (key, mut thing) = (self.key(key), thing.clone());
        for rename in &self.0 {
            if let Some(structure) = &mut thing.structure {
                rename.apply(&key, Rc::make_mut(structure));
            }
            if let Rename::Member { of, old, new, .. } = rename
                && *of == key
            {
                let columns = thing.rights.grants.iter_mut().flat_map(|grant| &mut grant.column);
                columns
                    .filter(|name| *name == old.as_str())
                    .for_each(|name| *name = new.as_str().into());
            }
        }
        (key, thing)
    }
}

impl Rename {
    fn apply(&self, key: &Key, structure: &mut Structure) {
        match self {
            Self::Object { old, new, .. } => {
                each_text(structure, &|text| with_object_renamed(text, old, new))
            }
            Self::Label { of, old, new } => {
                each_text(structure, &|text| with_label_renamed(text, &of.name, old, new));
                if let Model::Type(Type { shape: Shape::Enum(labels), .. }) = &mut structure.model
                    && key == of
                {
                    labels
                        .iter_mut()
                        .filter(|label| *label == old)
                        .for_each(|label| label.clone_from(new));
                }
            }
            Self::Member { of, old, new, .. } => rename_member(structure, key == of, of, old, new),
        }
    }
}

fn rename_member(
    structure: &mut Structure,
    is_own: bool,
    of: &Key,
    old: &Identifier,
    new: &Identifier,
) {
    let name = |name: &mut Identifier| {
        if name == old {
            name.clone_from(new);
        }
    };
    let text = |text: &str| with_column_renamed(text, old, new);
    let own_column = |sequence: &mut Sequence| {
        sequence
            .owner
            .iter_mut()
            .filter(|owner| *spelled(&owner.table) == *of.name)
            .for_each(|owner| name(&mut owner.column));
    };
    match &mut structure.model {
        Model::Type(Type { shape: Shape::Composite(attributes), .. }) if is_own => {
            attributes.iter_mut().for_each(|attribute| name(&mut attribute.name));
        }
        Model::Sequence(sequence) => own_column(sequence),
        Model::Relation(table) => {
            table.sequences.iter_mut().for_each(own_column);
            for key in &mut table.parts.constraints {
                let refers = key
                    .details
                    .referenced_table
                    .as_ref()
                    .is_some_and(|to| *spelled(to) == *of.name);
                let halves = split_once_outside_quotes(&key.definition, " REFERENCES ");
                let either = |half: &str, applies| if applies { text(half) } else { half.into() };
                key.definition = Printed::from(
                    match halves.filter(|_| key.details.kind == ConstraintKind::ForeignKey) {
                        Some((own, other)) => {
                            format!("{} REFERENCES {}", either(own, is_own), either(other, refers))
                        }
                        None => either(&key.definition, is_own),
                    },
                );
            }
            if is_own {
                table.columns.iter_mut().for_each(|column| name(&mut column.name));
                let expressions =
                    table.columns.iter_mut().flat_map(|column| &mut column.expression);
                let indexes = table.parts.indexes.iter_mut().map(|index| &mut index.definition);
                for printed in expressions.chain(indexes).chain(&mut table.partition_key) {
                    *printed = text(printed).into();
                }
            }
        }
        _ => {}
    }
    if is_own {
        let renamed = |([kind, part, aspect], text): ([String; 3], String)| match kind == "column"
            && part == old.as_str()
        {
            true => ([kind, new.as_str().into(), aspect], text),
            false => ([kind, part, aspect], text),
        };
        structure.texts = std::mem::take(&mut structure.texts).into_iter().map(renamed).collect();
    }
}

/// Passes each text that can name another object through `change`.
fn each_text(structure: &mut Structure, change: &dyn Fn(&str) -> String) {
    let plain = |text: &mut String| *text = change(text);
    let printed = |text: &mut Printed| *text = change(text).into();
    let name = |name: &mut QualifiedName| {
        if let Ok([schema, own]) =
            <[Identifier; 2]>::try_from(leading_identifiers(&change(&spelled(name))))
        {
            *name = QualifiedName { schema, name: own };
        }
    };
    let sequence = |sequence: &mut Sequence| {
        name(&mut sequence.name);
        sequence.owner.iter_mut().for_each(|owner| name(&mut owner.table));
    };
    let is_sql = |aspect: &str| matches!(aspect, "definition" | "settings");
    structure
        .texts
        .iter_mut()
        .filter(|([.., aspect], _)| is_sql(aspect))
        .for_each(|(_, text)| plain(text));
    match &mut structure.model {
        Model::Relation(relation) => {
            let Relation {
                name: own,
                of_type,
                parents,
                partition_key,
                partition_bound,
                query,
                columns,
                sequences,
                parts,
                ..
            } = &mut **relation;
            parents.iter_mut().chain([own]).for_each(name);
            of_type.iter_mut().for_each(plain);
            [partition_key, partition_bound, query]
                .into_iter()
                .flatten()
                .chain(parts.definitions_mut())
                .for_each(printed);
            parts
                .constraints
                .iter_mut()
                .flat_map(|key| &mut key.details.referenced_table)
                .for_each(name);
            sequences.iter_mut().for_each(sequence);
            for column in columns {
                column.collation.iter_mut().chain([&mut column.r#type]).for_each(plain);
                column.expression.iter_mut().for_each(printed);
            }
        }
        Model::Routine(routine) => {
            name(&mut routine.name);
            printed(&mut routine.definition);
            routine.result.iter_mut().chain([&mut routine.identity_arguments]).for_each(plain);
        }
        Model::Sequence(own) => sequence(own),
        Model::Type(own) => {
            name(&mut own.name);
            match &mut own.shape {
                Shape::Enum(_) => {}
                Shape::Composite(attributes) => {
                    attributes.iter_mut().for_each(|own| plain(&mut own.r#type))
                }
                Shape::Range(range) => {
                    range.multirange.iter_mut().chain([&mut range.subtype]).for_each(plain)
                }
                Shape::Domain(domain) => {
                    plain(&mut domain.base_type);
                    let checks = domain.constraints.iter_mut().map(|own| &mut own.definition);
                    checks.chain(&mut domain.default).for_each(printed);
                }
            }
        }
        Model::None => {}
    }
}
