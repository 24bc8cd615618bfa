//! Decides from a column's name and a sample of its values whether it holds personal data.
//!
//! A telling name is enough, unless the values speak against it. Values are enough too: a single one
//! with an unmistakable shape, or many with a likely one. Each key of a document is judged as a column is.

mod digits;
mod documents;
mod names;
mod national_ids;
mod numbers;
mod people;
mod signs;
mod tally;

use std::collections::BTreeMap;

pub use self::{documents::Vocabulary, names::Context};
use self::{
    documents::{ANY_KEY, Part},
    tally::Tally,
};
use crate::{
    analysis::{documents::Path, relation},
    secrets,
};

/// Further keys of one column are counted together.
const MOST_KEYS: usize = 300;
/// The whole column is withheld anyway, so a few of its keys make the case.
const MOST_VERDICTS: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Secret,
    Email,
    Card,
    Bank,
    NationalId,
    IpAddress,
    Phone,
    PostalAddress,
    BirthDate,
    PersonName,
}

#[derive(Clone)]
pub struct Verdict {
    pub kind: Kind,
    /// Where it is in the column's documents. A key that may itself be data is `*`.
    pub path: Option<String>,
    pub evidence: Evidence,
}

#[derive(Clone, Copy)]
pub struct Evidence {
    pub by_name: bool,
    pub by_type: bool,
    /// How many of the `sampled` distinct values have the kind's shape.
    pub matching: usize,
    pub sampled: usize,
    /// Whether those were keys of a document, and not values.
    pub are_keys: bool,
}

pub struct Subject<'a> {
    pub table: Context<'a>,
    pub column: &'a str,
    pub kind: relation::Kind,
    pub is_network_address: bool,
}

/// A spot in a column's documents: its path, and the name that its values go by. Keys have no name.
type Spot = (Path, Option<String>);

/// The `rare` values were picked for their look, so they can show that something is there, and
/// not how common it is.
pub fn column(
    subject: &Subject,
    typical: &[String],
    rare: &[String],
    vocabulary: &Vocabulary,
) -> Vec<Verdict> {
    if subject.is_network_address {
        let evidence =
            Evidence { by_name: false, by_type: true, matching: 0, sampled: 0, are_keys: false };
        return vec![Verdict { kind: Kind::IpAddress, path: None, evidence }];
    }
    let mut whole = Tally::new(subject.table, subject.column, subject.kind);
    let mut spots: BTreeMap<Spot, Tally> = BTreeMap::new();
    let values = typical.iter().map(|value| (value, true)).chain(rare.iter().map(|it| (it, false)));
    for (value, is_typical) in values {
        if !documents::is_document(value) {
            whole.add(value, is_typical);
            continue;
        }
        documents::walk(value, |part| {
            let (path, name, text) = match part {
                Part::Value { name: None, text, .. } => return whole.add(text, is_typical),
                Part::Value { path, name, text } => (path, name, text),
                Part::Key { path, text } => (path, None, text),
            };
            if name.is_some() {
                whole.weigh(text);
            }
            tally_at(&mut spots, subject.column, path, name).add(text, is_typical);
        });
    }

    let mut verdicts = Vec::from_iter(whole.verdict());
    for ((path, name), tally) in spots {
        let Some(mut verdict) = tally.verdict() else { continue };
        verdict.evidence.are_keys = name.is_none();
        verdict.path = Some(vocabulary.spell(&path));
        if !verdicts.iter().any(|other| (&other.path, other.kind) == (&verdict.path, verdict.kind))
        {
            verdicts.push(verdict);
        }
    }
    verdicts.truncate(MOST_VERDICTS);
    verdicts
}

fn tally_at<'a>(
    spots: &'a mut BTreeMap<Spot, Tally>,
    column: &str,
    path: &Path,
    name: Option<&str>,
) -> &'a mut Tally {
    let outer = path.iter().flatten().rev().nth(1).map_or(column, String::as_str);
    let outer = || Context::of(outer, std::iter::empty());
    let mut spot = (path.clone(), name.map(String::from));
    // Whatever lies under the name of a secret is one.
    let secret = || path.iter().flatten().find(|key| secrets::marks(key)).map(String::as_str);
    if spots.len() >= MOST_KEYS && !spots.contains_key(&spot) {
        let is_telling = |name: &&str| names::clue(outer(), name, relation::Kind::Text).is_some();
        let name = name.map(|name| secret().or(Some(name).filter(is_telling)).unwrap_or(ANY_KEY));
        spot = (vec![Some(ANY_KEY.into())], name.map(String::from));
    }
    spots.entry(spot).or_insert_with_key(|(_, name)| {
        let name = name.as_deref().map(|name| secret().unwrap_or(name));
        Tally::new(outer(), name.unwrap_or_default(), relation::Kind::Text)
    })
}

#[cfg(test)]
mod tests;
