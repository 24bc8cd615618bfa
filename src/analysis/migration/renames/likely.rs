//! Finds the drops and adds that look like renames.

use std::collections::BTreeSet;

use crate::{
    analysis::{
        migration::{
            key::{Key, unqualified},
            schema::{Model, Schema, Schemas},
        },
        suggestions::likeness,
    },
    db::catalogue::{Column, Relation, Shape, Type},
    sql::Identifier,
};

/// With more pairs of tables than this, nobody is renaming them one by one.
const MOST_PAIRS: usize = 250_000;

pub struct PossibleRename {
    /// This is what `renames` takes to make it.
    pub text: String,
    pub(in crate::analysis::migration) old: Key,
    pub(in crate::analysis::migration) new: Key,
}

pub fn possible_renames(schemas: &Schemas) -> Vec<PossibleRename> {
    let Schemas { from, to, .. } = schemas;
    let mut found = of_objects(schemas);
    for key in from.things.keys() {
        match [from, to].map(|schema| schema.structure(key).map(|own| &own.model)) {
            [Some(Model::Relation(was)), Some(Model::Relation(now))] if key.is_table() => {
                found.extend(of_columns(key, was, now));
            }
            [Some(Model::Type(was)), Some(Model::Type(now))] => {
                found.extend(of_members(key, was, now))
            }
            _ => {}
        }
    }
    found
}

fn of_objects(Schemas { from, to, .. }: &Schemas) -> Vec<PossibleRename> {
    fn lone<'a>(here: &'a Schema, there: &Schema) -> Vec<&'a Key> {
        let holds_data = |key: &&Key| matches!(&*key.kind, "table" | "sequence");
        here.things.keys().filter(holds_data).filter(|key| !there.has(key)).collect()
    }
    let (gone, come) = (lone(from, to), lone(to, from));
    if gone.len() * come.len() > MOST_PAIRS {
        return Vec::new();
    }
    let last = |key: &Key| unqualified(&key.name).to_owned();
    let score = |old: &&Key, new: &&Key| {
        let by_name = || likeness(&last(old), &last(new));
        if let Some((was, now)) = from.sequence(old).zip(to.sequence(new)) {
            return (was.owner.is_none() && now.owner.is_none()).then(|| by_name().unwrap_or(0.0));
        }
        let (was, now) = from.relation(old).zip(to.relation(new))?;
        let is_kept = |own: &&Column| {
            now.column(own.name.as_str()).is_some_and(|new| new.r#type == own.r#type)
        };
        let most = was.columns.len().max(now.columns.len()).max(1);
        let share = was.columns.iter().filter(is_kept).count() as f64 / most as f64;
        // Partitions all look alike, and only their bounds tell them apart.
        let is_alike = was.partition_bound == now.partition_bound
            && (share > 0.7 || share >= 0.5 && by_name().is_some());
        is_alike.then(|| share + by_name().unwrap_or(0.0))
    };
    let rename = |(old, new): (&&Key, &&Key)| {
        let name = if old.schema() == new.schema() { last(new) } else { new.name.to_string() };
        PossibleRename {
            text: format!("{}={name}", old.name),
            old: (*old).clone(),
            new: (*new).clone(),
        }
    };
    best_pairs(&gone, &come, score).into_iter().map(rename).collect()
}

fn of_columns(table: &Key, was: &Relation, now: &Relation) -> Vec<PossibleRename> {
    fn lone<'a>(here: &'a Relation, there: &Relation) -> Vec<(usize, &'a Column)> {
        let is_lone = |own: &Column| {
            own.inherited.is_none()
                && own.generation.is_none()
                && there.column(own.name.as_str()).is_none()
        };
        here.columns.iter().enumerate().filter(|(_, own)| is_lone(own)).collect()
    }
    let score = |(here, old): &(usize, &Column), (there, new): &(usize, &Column)| {
        let by_name = likeness(&old.name.plain(), &new.name.plain());
        let signs = [old.r#type == new.r#type, here == there, by_name.is_some()];
        (old.r#type == new.r#type || here == there && by_name.is_some())
            .then(|| signs.iter().filter(|holds| **holds).count() as f64 + by_name.unwrap_or(0.0))
    };
    let (gone, come) = (lone(was, now), lone(now, was));
    let rename = |((_, old), (_, new)): (&(usize, &Column), &(usize, &Column))| PossibleRename {
        text: format!("{}.{}={}", table.name, old.name.as_str(), new.name.as_str()),
        old: table.column(&old.name),
        new: table.column(&new.name),
    };
    best_pairs(&gone, &come, score).into_iter().map(rename).collect()
}

/// A label or an attribute may have been renamed if a new one stands in its place.
fn of_members(key: &Key, was: &Type, now: &Type) -> Vec<PossibleRename> {
    let [was, now] = [was, now].map(|own| match &own.shape {
        Shape::Enum(labels) => labels.clone(),
        Shape::Composite(attributes) => attributes.iter().map(|own| own.name.plain()).collect(),
        _ => Vec::new(),
    });
    let replaced =
        was.iter().zip(&now).filter(|(old, new)| !now.contains(old) && !was.contains(new));
    let rename = |(old, new): (&String, &String)| {
        let [old, new] = [old, new].map(|name| Identifier::spelling(name));
        PossibleRename {
            text: format!("{}.{}={}", key.name, old.as_str(), new.as_str()),
            old: key.clone(),
            new: key.clone(),
        }
    };
    replaced.map(rename).collect()
}

/// Pairs each item with at most one other, and the most alike first.
fn best_pairs<'a, T>(
    gone: &'a [T],
    come: &'a [T],
    score: impl Fn(&T, &T) -> Option<f64>,
) -> Vec<(&'a T, &'a T)> {
    let mut all = Vec::new();
    for (here, old) in gone.iter().enumerate() {
        all.extend(
            come.iter()
                .enumerate()
                .filter_map(|(there, new)| Some((score(old, new)?, here, there, old, new))),
        );
    }
    all.sort_by(|one, other| other.0.total_cmp(&one.0));
    let (mut left, mut right) = (BTreeSet::new(), BTreeSet::new());
    all.retain(|(_, here, there, ..)| {
        !left.contains(here) && right.insert(*there) && left.insert(*here)
    });
    all.into_iter().map(|(.., old, new)| (old, new)).collect()
}
