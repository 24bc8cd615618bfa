//! A column, or several that belong together, with the part that it can play in a chart.

use std::{collections::HashMap, fmt, hash::Hash};

use super::{
    amounts::{Amounts, amounts, are_steps},
    names::{Unit, Words},
    periods::{Period, Timeline},
};
use crate::{
    output::markdown,
    values::{Scalar, Shape, Type},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Time,
    /// A number that rows are grouped by, such as the hour of the day or a rating.
    Step,
    Label,
    /// A number that only names something.
    Identifier,
    Measure,
    /// Arrays, JSON and bytes are never put on an axis unasked.
    Other,
}

pub struct Field<'r> {
    /// The places and the names of its columns.
    pub places: Vec<usize>,
    pub names: Vec<String>,
    /// The type, the words and the texts are those of the first column.
    pub of: &'r Type,
    pub words: Words,
    pub texts: Vec<Option<&'r str>>,
    /// Rows with the same value have the same key. Keys count up from 0 in order of appearance.
    pub keys: Vec<usize>,
    pub distinct: usize,
    pub amounts: Option<Amounts>,
    pub timeline: Option<Timeline>,
    pub role: Role,
}

impl<'r> Field<'r> {
    pub fn column(place: usize, name: String, of: &'r Type, texts: Vec<Option<&'r str>>) -> Self {
        let (keys, distinct) = numbered(texts.iter());
        let mut field = Self {
            places: vec![place],
            words: Words::of(&name),
            names: vec![name],
            amounts: amounts(of, &texts),
            timeline: None,
            role: Role::Other,
            of,
            texts,
            keys,
            distinct,
        };
        field.timeline = field.own_timeline();
        field.role = field.own_role();
        field
    }

    /// Makes one field of several: a time if they are the parts of a date, and otherwise a label.
    pub fn joined(parts: &[&Self]) -> Option<Self> {
        let first = parts.first()?;
        let (keys, distinct) = keys_of(parts);
        let timeline = timeline_of_parts(parts);
        Some(Self {
            places: parts.iter().flat_map(|part| part.places.clone()).collect(),
            names: parts.iter().flat_map(|part| part.names.clone()).collect(),
            of: first.of,
            words: Words::of(""),
            texts: first.texts.clone(),
            keys,
            distinct,
            amounts: None,
            role: if timeline.is_some() { Role::Time } else { Role::Label },
            timeline,
        })
    }

    pub fn place(&self) -> usize {
        self.places.first().copied().unwrap_or(0)
    }

    pub fn period(&self) -> Option<Period> {
        self.timeline.as_ref()?.period
    }

    pub fn is_unique(&self) -> bool {
        self.distinct == self.keys.len()
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.places.iter().any(|place| other.places.contains(place))
    }

    /// Leaves out the rows that have no number.
    pub fn numbers(&self) -> impl DoubleEndedIterator<Item = f64> + Clone {
        self.amounts.iter().flatten().flatten().copied()
    }

    pub fn amount(&self, row: usize) -> Option<f64> {
        *self.amounts.as_ref()?.get(row)?
    }

    pub fn is_whole(&self) -> bool {
        self.amounts.is_some() && self.numbers().all(|number| number.fract() == 0.0)
    }

    pub fn has_steps(&self) -> bool {
        self.amounts.as_ref().is_some_and(are_steps)
    }

    /// Whether the rows are sorted by this number from the largest down, as in a top ten.
    pub fn is_ranking(&self) -> bool {
        self.amounts.is_some() && self.distinct > 2 && self.numbers().rev().is_sorted()
    }

    /// Whether a view cannot read the number from the value's text.
    pub fn has_formatted_amounts(&self) -> bool {
        self.amounts.is_some() && matches!(self.of.name.as_str(), "money" | "interval")
    }

    fn own_timeline(&self) -> Option<Timeline> {
        let unit = self.words.unit();
        if matches!(self.of.name.as_str(), "date" | "timestamp" | "timestamptz") {
            return Some(Timeline::of_times(&self.texts, unit));
        }
        // A bare number could be anything, so its name or its place must suggest a time.
        let is_bare = self.texts.iter().flatten().all(|text| text.parse::<f64>().is_ok());
        let is_suggested = unit.is_some()
            || self.words.is_unnamed()
            || self.place() == 0 && !self.words.is_identifier() && self.has_neighbouring_numbers();
        if is_bare && (!is_suggested || self.texts.iter().flatten().any(|text| text.contains('.')))
        {
            return None;
        }
        let timeline = Timeline::of_spellings(&self.texts, unit);
        // `IYYY-IW` looks like `YYYY-MM` until the thirteenth week.
        let as_weeks = || Timeline::of_spellings(&self.texts, Some(Unit::Week));
        timeline.or_else(|| self.words.is_unnamed().then(as_weeks)?)
    }

    fn has_neighbouring_numbers(&self) -> bool {
        let mut numbers: Vec<i64> =
            self.texts.iter().flatten().filter_map(|text| text.parse().ok()).collect();
        numbers.sort_unstable();
        numbers.dedup();
        let neighbours =
            numbers.windows(2).filter(|pair| matches!(pair, [one, next] if one + 1 == *next));
        neighbours.count() * 2 >= numbers.len()
    }

    fn own_role(&self) -> Role {
        let counts = |unit: Unit| self.numbers().all(|number| unit.values().contains(&number));
        let is_whole = self.is_whole() && !self.has_formatted_amounts();
        match self.of.shape {
            Shape::Array { .. } | Shape::Scalar(Scalar::Json | Scalar::Bytes) => Role::Other,
            _ if self.timeline.is_some() => Role::Time,
            _ if self.amounts.is_none() => Role::Label,
            _ if is_whole && self.words.unit().is_some_and(counts) => Role::Step,
            _ if is_whole && self.words.is_identifier() => Role::Identifier,
            _ => Role::Measure,
        }
    }

    /// Gives the part of a date that this column holds, beside a column for its year or its day.
    fn part(&self) -> Option<Unit> {
        let unnamed_months =
            self.words.is_unnamed() && self.numbers().reduce(f64::max) == Some(12.0);
        self.words.unit().or(unnamed_months.then_some(Unit::Month))
    }
}

/// Writes the names as Markdown.
impl fmt::Display for Field<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&markdown::code(&self.names.join(", ")))
    }
}

/// Gives each row's key among the combinations of `fields`, and the number of those.
pub fn keys_of(fields: &[&Field]) -> (Vec<usize>, usize) {
    let rows = fields.first().map_or(0, |field| field.keys.len());
    fields
        .iter()
        .fold((vec![0; rows], 1), |(keys, _), field| numbered(keys.iter().zip(&field.keys)))
}

/// Whether no two rows are the same in all of `fields`.
pub fn tell_rows_apart(fields: &[&Field]) -> bool {
    fields.first().is_some_and(|first| keys_of(fields).1 == first.keys.len())
}

fn numbered<T: Hash + Eq>(values: impl Iterator<Item = T>) -> (Vec<usize>, usize) {
    let mut seen = HashMap::new();
    let keys = values.map(|value| {
        let next = seen.len();
        *seen.entry(value).or_insert(next)
    });
    (keys.collect(), seen.len())
}

/// Reads `year, month`, `year, quarter`, `day, hour` and the like, by writing each row's parts as one text.
fn timeline_of_parts(parts: &[&Field]) -> Option<Timeline> {
    use Unit::{Day, Hour, Month, Quarter, Week};
    let (first, rest) = parts.split_first()?;
    let units: Vec<Unit> = rest.iter().map(|part| part.part()).collect::<Option<_>>()?;
    let is_calendar = !parts.iter().any(|part| part.words.is_fiscal())
        && matches!(
            (first.period()?, units.as_slice()),
            (Period::Year, [Quarter | Month | Week] | [Month, Day] | [Month, Day, Hour])
                | (Period::Day, [Hour])
        );
    let starts = first.timeline.as_ref()?.starts.iter().enumerate();
    let texts = starts.map(|(row, start)| {
        let date = start.as_ref()?.date();
        let mut text = if units == [Hour] { date.to_string() } else { date.year().to_string() };
        for part in rest {
            text.extend([" ", (*part.texts.get(row)?)?]);
        }
        Some(text)
    });
    is_calendar
        .then(|| Timeline::of_spellings(&texts.collect::<Vec<_>>(), units.last().copied()))?
}
