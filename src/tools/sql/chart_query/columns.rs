//! A result's columns: finding those that the caller names, and those that make one date together.

use super::field::{Field, Role};
use crate::{
    db::Rows,
    output::{Failure, shorten},
};

const MOST_COLUMNS_NAMED: usize = 30;
/// A date has at most a year, a month, a day and an hour.
const MOST_PARTS: usize = 4;

pub struct Columns<'r> {
    pub all: Vec<Field<'r>>,
    pub rows: usize,
}

impl<'r> Columns<'r> {
    pub fn of(rows: &'r Rows) -> Self {
        let mut texts = vec![Vec::with_capacity(rows.count()); rows.types.len()];
        for row in 0..rows.count() {
            texts.iter_mut().zip(rows.texts(row)).for_each(|(column, text)| column.push(text));
        }
        let columns = rows.distinct_names().into_iter().zip(&rows.types).zip(texts).enumerate();
        let all = columns.map(|(place, ((name, of), texts))| Field::column(place, name, of, texts));
        Self { all: all.collect(), rows: rows.count() }
    }

    /// Gives the columns that an argument names, which may be several with commas between them.
    pub fn named(&self, argument: &str, names: &str) -> Result<Vec<&Field<'r>>, Failure> {
        if let Some(column) = self.find(names) {
            return Ok(vec![column]);
        }
        let mut found: Vec<&Field> = Vec::new();
        for name in names.split(',') {
            let column = self.find(name).ok_or_else(|| {
                let name = serde_json::json!(shorten(name.trim(), 100));
                self.refusal(&format!(
                    "The argument `{argument}` names {name}, which is no column."
                ))
            })?;
            if !found.iter().any(|other| other.overlaps(column)) {
                found.push(column);
            }
        }
        Ok(found)
    }

    pub fn measures(&self, names: &[&str]) -> Result<Vec<&Field<'r>>, Failure> {
        let mut measures: Vec<&Field> = Vec::new();
        for name in names {
            for column in self.named("y", name)? {
                if column.amounts.is_none() {
                    let column = described(column);
                    return Err(
                        self.refusal(&format!("{column} holds no numbers, so it cannot be y."))
                    );
                }
                if !measures.iter().any(|other| other.overlaps(column)) {
                    measures.push(column);
                }
            }
        }
        Ok(measures)
    }

    /// Prefers the exact spelling. Failing that, one column may differ in case, quotes and spaces.
    fn find(&self, name: &str) -> Option<&Field<'r>> {
        let bare = name.trim().trim_matches(['"', '`']);
        let exact = |name: &str| self.all.iter().find(|one| one.names == [name]);
        let lower = bare.to_lowercase();
        let mut alike = self.all.iter().filter(|one| one.names.concat().to_lowercase() == lower);
        exact(name).or(exact(bare)).or_else(|| alike.next().filter(|_| alike.next().is_none()))
    }

    fn refusal(&self, problem: &str) -> Failure {
        let first: Vec<String> = self.all.iter().take(MOST_COLUMNS_NAMED).map(described).collect();
        let columns = match self.all.len() {
            0 => "none".into(),
            1..=MOST_COLUMNS_NAMED => first.join(", "),
            _ => first.join(", ") + " and more",
        };
        Failure::new(format!("{problem} Its columns: {columns}."))
            .advise(super::chart::WHAT_A_CHART_NEEDS)
    }
}

/// Finds columns that make one date together, as in `year, month` or `month, year`.
pub fn date_among<'r>(columns: &[&Field<'r>]) -> Option<Field<'r>> {
    let largest = columns.iter().find(|one| one.role == Role::Time)?;
    let could_be_part = |one: &&&Field| {
        one.timeline.is_none()
            && (one.words.unit().is_some() || one.words.is_unnamed())
            && (one.role != Role::Measure || one.words.is_unnamed())
    };
    let mut smaller: Vec<&Field> =
        columns.iter().filter(could_be_part).take(MOST_PARTS).copied().collect();
    smaller.sort_by_key(|one| one.words.unit().map(|unit| unit as u8));
    // The most exact date wins, so `year, quarter, month` is read as `year, month`.
    let runs = (1..=smaller.len()).rev().flat_map(|end| (0..end).map(move |start| start..end));
    runs.filter_map(|run| Field::joined(&[&[*largest], smaller.get(run)?].concat()))
        .find(|date| date.role == Role::Time)
}

fn described(column: &Field) -> String {
    format!("{} ({})", serde_json::json!(column.names.concat()), column.of.name)
}
