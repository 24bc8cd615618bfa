//! Finds the differences within one object.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use super::{source::Object, spelling::mean_the_same};
use crate::db::catalogue::inventory::{COLUMN_ORDER, DEFINITION, Entry};

#[derive(Serialize)]
pub struct Difference {
    pub kind: String,
    pub name: String,
    pub aspect: String,
    pub change: Change,
    pub from: Option<String>,
    pub to: Option<String>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    OnlyInFrom,
    OnlyInTo,
    Differs,
}

/// A kind and a name within the object, or `None` for the object itself.
type Part<'a> = Option<(&'a str, &'a str)>;
/// The entry that each side has for an aspect.
type Aspects<'a> = BTreeMap<&'a str, [Option<&'a Entry>; 2]>;

/// Describes an object that only one side has. A `script`, if there is one, holds all of it but its
/// rights.
pub fn of_lone(
    object: &Object,
    [from, to]: [&[Entry]; 2],
    script: Option<&str>,
) -> Option<Difference> {
    let entries = from.iter().chain(to).filter(|entry| script.is_none() || entry.is_about_rights());
    let aspect = if object.digests.first()?.is_some() {
        DEFINITION
    } else {
        &entries.clone().next()?.aspect
    };
    let text = script.into_iter().map(String::from).chain(lines(entries, aspect, None));
    let text = text.collect::<Vec<_>>().join("\n");
    let texts = [from, to].map(|entries| (!entries.is_empty()).then(|| text.clone()));
    Difference::new(object, None, aspect, texts)
}

/// Finds the differences in an object that both sides have: either those in its rights, or those in
/// all the rest.
pub fn within(
    object: &Object,
    [from, to]: [&[Entry]; 2],
    versions: [u32; 2],
    for_rights: bool,
) -> Vec<Difference> {
    let mut parts: BTreeMap<Part, Aspects> = BTreeMap::new();
    for (entry, is_from) in
        from.iter().map(|one| (one, true)).chain(to.iter().map(|one| (one, false)))
    {
        let [from, to] = parts.entry(part_of(entry)).or_default().entry(&entry.aspect).or_default();
        *(if is_from { from } else { to }) = Some(entry);
    }
    let mut found = Vec::new();
    for (&part, aspects) in &parts {
        // A part that one side lacks is one difference, whatever it has on the other.
        if let Some(sides @ ([None, _] | [_, None])) = aspects.get(DEFINITION) {
            let entries = aspects.values().flatten().flatten().copied();
            let text = lines(entries, DEFINITION, part).join("\n");
            let texts = sides.map(|side| side.map(|_| text.clone()));
            found.extend(Difference::new(object, part, DEFINITION, texts).filter(|_| !for_rights));
            continue;
        }
        for (aspect, &sides) in aspects {
            let entries = || sides.into_iter().flatten();
            if entries().all(|entry| !entry.is_unread && entry.is_about_rights() == for_rights) {
                found.extend(Difference::new(object, part, aspect, unequal_texts(sides, versions)));
            }
        }
    }
    found
}

impl Difference {
    fn new(
        object: &Object,
        part: Part,
        aspect: &str,
        [from, to]: [Option<String>; 2],
    ) -> Option<Self> {
        let change = match (&from, &to) {
            (None, None) => return None,
            (Some(_), None) => Change::OnlyInFrom,
            (None, Some(_)) => Change::OnlyInTo,
            (Some(_), Some(_)) => Change::Differs,
        };
        let (kind, name) = match part {
            None => (&*object.kind, object.name.to_string()),
            Some((kind @ "column", name)) => (kind, format!("{}.{name}", object.name)),
            Some((kind, name)) => (kind, format!("{name} on {}", object.name)),
        };
        Some(Self { kind: kind.into(), name, aspect: aspect.into(), change, from, to })
    }
}

fn part_of(entry: &Entry) -> Part<'_> {
    entry.part_kind.as_deref().zip(entry.part.as_deref())
}

/// Gives the two texts, or neither if they mean the same.
fn unequal_texts(sides: [Option<&Entry>; 2], versions: [u32; 2]) -> [Option<String>; 2] {
    let texts = sides.map(|side| Some(side?.definition.clone()));
    match sides {
        _ if sides.iter().flatten().any(|entry| entry.aspect == COLUMN_ORDER) => orders(texts),
        [Some(from), Some(to)]
            if from.definition == to.definition
                || (from.aspect == DEFINITION
                    && mean_the_same([&from.definition, &to.definition], versions)) =>
        {
            [None, None]
        }
        _ => texts,
    }
}

/// Lists the columns that both sides have, in each side's order. It gives neither list if they are
/// the same.
fn orders(lists: [Option<String>; 2]) -> [Option<String>; 2] {
    let [from, to]: [Vec<String>; 2] = lists
        .map(|list| list.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default());
    let [from, to] = [(&from, &to), (&to, &from)].map(|(own, other)| {
        let other: HashSet<&String> = other.iter().collect();
        own.iter().filter(|name| other.contains(name)).cloned().collect::<Vec<_>>().join(", ")
    });
    if from == to { [None, None] } else { [Some(from), Some(to)] }
}

/// Writes the `main` aspect of the part `whole` as it is, and then each other entry as an SQL
/// comment.
fn lines<'a>(entries: impl Iterator<Item = &'a Entry>, main: &str, whole: Part) -> Vec<String> {
    let mut entries: Vec<&Entry> = entries.collect();
    entries.sort_by_key(|entry| (part_of(entry), entry.aspect != main, &entry.aspect));
    let line = |entry: &Entry| {
        let label = match part_of(entry).filter(|&part| Some(part) != whole) {
            None if entry.aspect == main => return entry.definition.clone(),
            None => entry.aspect.clone(),
            Some((kind, name)) => format!("{} of {kind} {name}", entry.aspect),
        };
        format!("-- {label}: {}", entry.definition).replace(['\n', '\r'], "\n--   ")
    };
    entries.into_iter().map(line).collect()
}
