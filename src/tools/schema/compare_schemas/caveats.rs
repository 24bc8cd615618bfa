//! Says what was not compared, and what else a reader of the differences should know.

use serde::Serialize;

use crate::{
    analysis::compare::{Gap, GapCounts, Server, Uncompared},
    output::markdown,
};

const MOST_EXTENSIONS: usize = 10;

#[derive(Serialize)]
pub struct UncomparedRow<'a> {
    kind: &'a str,
    name: &'a str,
    database: &'a str,
    reason: &'static str,
}

impl<'a> From<&'a Uncompared> for UncomparedRow<'a> {
    fn from(Uncompared { kind, name, database, gap }: &'a Uncompared) -> Self {
        let reason = match gap {
            Gap::Unreadable => "the login cannot read it",
            Gap::Columns => "the login cannot read all its columns",
            Gap::Locked => "a lock hides part of it",
            Gap::Secret => "secret options are never read",
        };
        Self { kind, name, database, reason }
    }
}

/// Gives one note for each database and kind of gap.
pub fn on_gaps(counts: [GapCounts; 2], names: [&str; 2]) -> Vec<String> {
    let mut notes = Vec::new();
    for (counts, name) in counts.into_iter().zip(names.map(markdown::inline)) {
        if counts.unreadable > 0 {
            let lone = match counts.unreadable_and_alone {
                0 => String::new(),
                lone => format!(" The other database lacks {lone} of that, so the schemas differ."),
            };
            notes.push(format!(
                "Not compared: {} that this login cannot read in {name}.{lone} \
                 GRANT SELECT or EXECUTE, with USAGE on the schema, shows them.",
                objects(counts.unreadable)
            ));
        }
        if counts.locked > 0 {
            notes.push(format!(
                "Not compared: parts of {} in {name}, since another session has locked, or is \
                 changing, a relation that they need. Repeat the call later.",
                objects(counts.locked)
            ));
        }
        if counts.with_secrets > 0 {
            notes.push(format!(
                "Not compared: passwords and other secret options of {} in {name}, which are never read.",
                objects(counts.with_secrets)
            ));
        }
    }
    notes
}

pub fn on_versions([from, to]: [&Server; 2], names: [&str; 2]) -> Vec<String> {
    let [one, other] = names.map(markdown::inline);
    let mut notes = Vec::new();
    if from.version != to.version {
        notes.push(format!(
            "{one} runs PostgreSQL {} and {other} runs {}. What only the newer records, such as the \
             names of NOT NULL constraints and the MAINTAIN privilege, is left out. A definition that \
             they only print differently may still be listed.",
            from.version, to.version
        ));
    }
    let unequal = from.extensions.iter().filter_map(|(name, here)| {
        let there = to.extensions.get(name).filter(|there| *there != here)?;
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

fn objects(count: usize) -> String {
    format!("{count} object{}", if count == 1 { "" } else { "s" })
}
