//! What a search found, best first, and what it left unread.

use serde::Serialize;

use crate::{
    analysis::{
        documents,
        relation::Extent,
        value_search::{
            scan::{GRADES, Hit, Target},
            search::Progress,
        },
    },
    db::Unread,
    secrets::{self, WITHHELD},
    sql::QualifiedName,
    tools::data::wording::why_unread,
    values::cut_mark,
};

#[derive(Serialize)]
pub struct Match {
    table: QualifiedName,
    column: String,
    value: String,
    #[serde(rename = "match")]
    grade: &'static str,
    /// Unknown where only part of the table was read.
    rows: Option<u64>,
    /// Where it is within an array or a document.
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
}

#[derive(Serialize)]
pub struct Gap {
    pub table: QualifiedName,
    pub reason: String,
}

pub fn matches(targets: &[Target], progress: &[Progress], text: &str) -> Vec<Match> {
    let mut found: Vec<(&Hit, &Target, &Progress)> = Vec::new();
    for (target, progress) in targets.iter().zip(progress) {
        let open = progress.hits.iter().filter(|hit| is_in_the_open(hit, text));
        found.extend(open.map(|hit| (hit, target, progress)));
    }
    // Single words only distract from the text itself.
    if found.iter().any(|(hit, ..)| hit.is_whole_text()) {
        found.retain(|(hit, ..)| !hit.is_one_word());
    }
    // Columns take turns, so that one with many hits does not hide the others.
    found.sort_by_key(|(hit, target, _)| {
        (!hit.is_whole_text(), target.relation.is_view, hit.grade, hit.place, hit.bytes)
    });
    let described = found.into_iter().filter_map(|(hit, target, progress)| {
        let column = target.columns.iter().find(|column| column.number == hit.number)?;
        let mark = if hit.is_cut { cut_mark(hit.bytes) } else { String::new() };
        Some(Match {
            table: target.relation.table(),
            column: column.name.plain(),
            value: format!("{}{mark}", secrets::masked_text(&hit.value)),
            grade: GRADES.get(hit.grade)?,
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
    let gaps = targets.iter().zip(progress).filter_map(|(target, progress)| {
        let why = why_unread(progress.obstacle.as_ref().unwrap_or(&Unread::TooSlow));
        let reason = match progress.read {
            Some(Extent::Whole) => return None,
            Some(Extent::First { rows }) => format!("{why}, after at most its first {rows} rows"),
            Some(Extent::Pages { per_million }) => {
                format!("{why}, after a sample of about {}% of it", f64::from(per_million) / 1e4)
            }
            None => why,
        };
        Some(Gap { table: target.relation.table(), reason })
    });
    gaps.collect()
}
