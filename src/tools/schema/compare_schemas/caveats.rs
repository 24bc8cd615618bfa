//! What was not compared, and what else a reader of the differences should know.

use serde::Serialize;

use crate::{
    analysis::compare::{
        pairing::Pair,
        source::{Gap, Source},
    },
    output::markdown,
};

const MOST_NAMED: usize = 50;
const MOST_EXTENSIONS: usize = 10;

#[derive(Serialize)]
pub(super) struct Uncompared<'a> {
    kind: &'a str,
    name: &'a str,
    database: &'a str,
    reason: &'static str,
}

/// The first few that may be named, and how many of those there are.
pub(super) fn uncompared<'a>(
    pairs: &[Pair<'a>],
    names: [&'a str; 2],
) -> (Vec<Uncompared<'a>>, usize) {
    let all = || {
        pairs.iter().filter(|pair| pair.may_be_named()).flat_map(|pair| {
            let (kind, name) = (&*pair.either.kind, &*pair.either.name);
            pair.gaps().into_iter().zip(names).filter_map(move |(gap, database)| {
                Some(Uncompared { kind, name, database, reason: reason(gap?) })
            })
        })
    };
    (all().take(MOST_NAMED).collect(), all().count())
}

/// One for each database and kind of gap.
pub(super) fn on_gaps(pairs: &[Pair], names: [&str; 2]) -> Vec<String> {
    let mut notes = Vec::new();
    for (side, name) in names.into_iter().map(markdown::inline).enumerate() {
        let having = |gaps: &'static [Gap]| {
            pairs.iter().filter(move |pair| {
                pair.gaps().get(side).copied().flatten().is_some_and(|gap| gaps.contains(&gap))
            })
        };
        let closed = having(&[Gap::Unreadable, Gap::Columns]);
        if let count @ 1.. = closed.clone().count() {
            let lone = match closed.filter(|pair| pair.is_one_sided()).count() {
                0 => String::new(),
                lone => format!(" The other database lacks {lone} of that, so the schemas differ."),
            };
            notes.push(format!(
                "Not compared: {} that this login cannot read in {name}.{lone} \
                 GRANT SELECT or EXECUTE, with USAGE on the schema, shows them.",
                objects(count)
            ));
        }
        if let count @ 1.. = having(&[Gap::Locked]).count() {
            notes.push(format!(
                "Not compared: parts of {} in {name}, since another session has locked, or is \
                 changing, a relation that they need. Repeat the call later.",
                objects(count)
            ));
        }
        if let count @ 1.. = having(&[Gap::Secret]).count() {
            notes.push(format!(
                "Not compared: passwords and other secret options of {} in {name}, which are never read.",
                objects(count)
            ));
        }
    }
    notes
}

pub(super) fn on_versions(from: &Source, to: &Source) -> Vec<String> {
    let [one, other] = [from, to].map(|source| markdown::inline(source.name()));
    let mut notes = Vec::new();
    if from.server.version != to.server.version {
        notes.push(format!(
            "{one} runs PostgreSQL {} and {other} runs {}. What only the newer records, such as the \
             names of NOT NULL constraints and the MAINTAIN privilege, is left out. A definition that \
             they only print differently may still be listed.",
            from.server.version, to.server.version
        ));
    }
    let unequal = from.server.extensions.iter().filter_map(|(name, here)| {
        let there = to.server.extensions.get(name).filter(|there| *there != here)?;
        Some(markdown::inline(&format!("{name} {here} and {there}")))
    });
    let unequal: Vec<String> = unequal.take(MOST_EXTENSIONS).collect();
    if !unequal.is_empty() {
        notes.push(format!(
            "Extensions have other versions in {one} and {other}, which pg_dump does not print: {}.",
            unequal.join(", ")
        ));
    }
    notes
}

fn reason(gap: Gap) -> &'static str {
    match gap {
        Gap::Unreadable => "the login cannot read it",
        Gap::Columns => "the login cannot read all its columns",
        Gap::Locked => "a lock hides part of it",
        Gap::Secret => "secret options are never read",
    }
}

fn objects(count: usize) -> String {
    format!("{count} object{}", if count == 1 { "" } else { "s" })
}
