//! Ranks what a search found, and lists what it left unread.

use super::{
    scan::{Grade, Hit, Target},
    schedule::Progress,
};
use crate::{
    analysis::{documents, relation::Extent},
    db::Unread,
    secrets::{self, WITHHELD},
    sql::QualifiedName,
};

/// One value of one column that matches the text.
pub struct Match {
    pub table: QualifiedName,
    pub column: String,
    /// Any secret within it is masked.
    pub value: String,
    /// The size in bytes of the whole value, if `value` is only its start.
    pub cut_from: Option<usize>,
    pub grade: Grade,
    /// How many rows hold it. This is unknown if only part of the table was read.
    pub rows: Option<u64>,
    /// Where it is within an array or a document.
    pub path: Option<String>,
}

/// A relation that was not searched in full.
pub struct Gap {
    pub table: QualifiedName,
    pub cause: Cause,
}

pub enum Cause {
    /// Its rows are on another server.
    Foreign,
    /// The search had `read` this much of it, if anything, when it met the `obstacle`.
    Stopped { obstacle: Unread, read: Option<Extent> },
}

pub fn matches(targets: &[Target], progress: &[Progress], text: &str) -> Vec<Match> {
    let mut found: Vec<(&Hit, &Target, &Progress)> = Vec::new();
    for (target, progress) in targets.iter().zip(progress) {
        let open = progress.hits.iter().filter(|hit| is_in_the_open(hit, text));
        found.extend(open.map(|hit| (hit, target, progress)));
    }
    // Single words only distract from the text itself.
    if found.iter().any(|(hit, ..)| hit.grade <= Grade::Equivalent) {
        found.retain(|(hit, ..)| hit.grade != Grade::OneWord);
    }
    // Columns take turns, so that one with many hits does not hide the others.
    found.sort_by_key(|(hit, target, _)| {
        (hit.grade > Grade::Equivalent, target.relation.is_view, hit.grade, hit.place, hit.bytes)
    });
    let described = found.into_iter().filter_map(|(hit, target, progress)| {
        let column = target.columns.iter().find(|column| column.number == hit.number)?;
        Some(Match {
            table: target.relation.table(),
            column: column.name.plain(),
            value: secrets::masked_text(&hit.value).to_string(),
            cut_from: hit.is_cut.then_some(hit.bytes),
            grade: hit.grade,
            rows: (progress.read == Some(Extent::Whole)).then_some(hit.rows as u64),
            path: hit.path.as_ref().map(documents::spell).or(column.is_array.then(|| "[*]".into())),
        })
    });
    described.collect()
}

/// A match within a secret would confirm a guess at it.
fn is_in_the_open(hit: &Hit, text: &str) -> bool {
    let masked = secrets::masked_text(&hit.value);
    let has_text = |part: &str| part.to_lowercase().contains(&text.to_lowercase());
    !hit.path.as_ref().is_some_and(documents::is_secret)
        && (!masked.contains(WITHHELD) || masked.split(WITHHELD).any(has_text))
}

pub fn gaps(targets: &[Target], progress: &[Progress]) -> Vec<Gap> {
    let unfinished =
        targets.iter().zip(progress).filter(|(_, progress)| progress.read != Some(Extent::Whole));
    let gaps = unfinished.map(|(target, progress)| {
        let obstacle = progress.obstacle.clone().unwrap_or(Unread::TooSlow);
        Gap {
            table: target.relation.table(),
            cause: Cause::Stopped { obstacle, read: progress.read },
        }
    });
    gaps.collect()
}
