//! Which columns go on x, which split the rows into series, and which are measured.
//!
//! A query's rows are told apart by the columns that it grouped by. Those are found first, from their
//! types, their names and their values. One becomes x and the others the series. The remaining numbers
//! are the measures.

use std::{ops::Deref, rc::Rc};

use serde::Deserialize;

use super::{
    columns::{Columns, date_among},
    field::{Field, Role, keys_of, tell_rows_apart},
    periods::places_in_cycle,
};
use crate::output::Failure;

/// More series than this cannot be told apart.
pub const MOST_SERIES: usize = 20;
/// Up to this many periods or steps are compared side by side, and not followed along an axis.
const FEW: usize = 3;
/// Only this many columns are tried as keys, which bounds the work on a very wide result.
const MOST_TRIED: usize = 12;

/// What the caller asked for.
#[derive(Deserialize)]
pub struct Wishes<'a> {
    pub kind: &'a str,
    pub x: Option<&'a str>,
    pub y: Vec<&'a str>,
    pub series: Option<&'a str>,
    pub title: Option<&'a str>,
}

/// A column of the result, or a field that was made of several.
#[derive(Clone)]
pub enum Chosen<'c> {
    Column(&'c Field<'c>),
    Joined(Rc<Field<'c>>),
}

pub struct Choice<'c> {
    pub x: Option<Chosen<'c>>,
    pub series: Option<Chosen<'c>>,
    pub measures: Vec<&'c Field<'c>>,
    /// Whether an identifier is different in every row, which suggests rows that were never grouped.
    pub has_row_ids: bool,
}

impl<'c> Choice<'c> {
    pub fn of(columns: &'c Columns<'c>, wishes: &Wishes) -> Result<Self, Failure> {
        let named = |argument, names: Option<&str>| {
            names.map_or(Ok(Vec::new()), |names| columns.named(argument, names))
        };
        let (x, series) = (named("x", wishes.x)?, named("series", wishes.series)?);
        let y = columns.measures(&wishes.y)?;
        let mut free: Vec<&Field> = columns.all.iter().collect();
        free.retain(|one| !y.iter().chain(&series).any(|taken| taken.overlaps(one)));

        // `x: "month"` means the month of its year, if that has a column too.
        let date = date_among(&free).filter(|date| {
            x.iter().all(|part| {
                date.overlaps(part)
                    && date.places.last() == x.last().and_then(|last| last.places.last())
            })
        });
        let date = date.map(|date| Chosen::Joined(date.into()));
        let (mut x, date) =
            if x.is_empty() { (None, date) } else { (date.or(Chosen::all(&x)), None) };
        let mut series = Chosen::all(&series);
        free.retain(|one| !x.iter().chain(&date).any(|taken| taken.overlaps(one)));

        let mut pool = Pool::of(&free, date, y);
        if x.is_none() && wishes.kind == "scatter" {
            x = pool.take_measure();
        }
        pool.find_numeric_keys(&x.iter().chain(&series).map(Deref::deref).collect::<Vec<_>>());
        let has_row_ids =
            pool.keys.iter().any(|key| key.role == Role::Identifier && key.is_unique());
        if x.is_none() {
            x = pool.take_x(series.as_deref());
        }
        if let (None, Some(chosen)) = (&series, &x) {
            series = pool.series_for(chosen);
            if wishes.x.is_none()
                && series.as_ref().is_some_and(|series| is_better_x(series, chosen))
            {
                std::mem::swap(&mut x, &mut series);
            }
        }
        Ok(Self { x, series, measures: pool.measures, has_row_ids })
    }
}

/// The columns that have no part in the chart yet.
struct Pool<'c> {
    /// These may tell rows apart.
    keys: Vec<Chosen<'c>>,
    measures: Vec<&'c Field<'c>>,
    /// These numbers become keys if they are needed. At least one measure must be left.
    spare: Vec<&'c Field<'c>>,
}

impl<'c> Pool<'c> {
    fn of(free: &[&'c Field<'c>], date: Option<Chosen<'c>>, y: Vec<&'c Field<'c>>) -> Self {
        let (mut spare, mut keys): (Vec<&Field>, Vec<&Field>) =
            free.iter().partition(|one| one.role == Role::Measure);
        // A name can mislead, and something must be measured.
        if spare.is_empty() && y.is_empty() {
            let last = keys.iter().rposition(|one| one.amounts.is_some()).filter(|&at| at > 0);
            spare.extend(last.map(|at| keys.remove(at)));
        }
        let mut keys: Vec<Chosen> = keys.into_iter().map(Chosen::Column).chain(date).collect();
        keys.sort_by_key(|key| key.place());
        let is_plottable = y.len() + spare.len() > 1;
        if is_plottable || keys.iter().any(|key| key.distinct > 1) {
            keys.retain(|key| key.distinct != 1 || key.keys.len() == 1);
        }
        keys.truncate(MOST_TRIED);
        Self { keys, measures: if y.is_empty() { spare.clone() } else { y }, spare }
    }

    /// Moves numbers to the keys where only they tell the rows apart, as in `month, staff, revenue`.
    fn find_numeric_keys(&mut self, given: &[&Field]) {
        let axes = self.keys.iter().map(Deref::deref).filter(|key| key.role != Role::Other);
        let known: Vec<&Field> = given.iter().copied().chain(axes).collect();
        if tell_rows_apart(&known) {
            return;
        }
        let mut tried: Vec<&Field> = self.spare.iter().take(MOST_TRIED).copied().collect();
        let first_two: Vec<&Field> = tried.iter().take(2).copied().collect();
        tried.sort_by_key(|one| one.distinct);
        // Groups fill much of the grid of their keys. Numbers that differ by chance do not.
        let groups_rows = |numbers: &Vec<&'c Field<'c>>| {
            let others = if known.is_empty() { 1 } else { keys_of(&known).1 };
            let grid = numbers.iter().fold(others, |grid, one| grid.saturating_mul(one.distinct));
            self.leaves_a_measure(numbers)
                && numbers.iter().all(|one| !one.is_unique() && grid <= 3 * one.keys.len())
                && tell_rows_apart(&[known.as_slice(), numbers].concat())
        };
        let found = tried.iter().map(|&one| vec![one]).chain([first_two]).find(groups_rows);
        for number in found.unwrap_or_default() {
            let key = self.take(number);
            self.keys.push(key);
        }
    }

    fn take_x(&mut self, series: Option<&Field>) -> Option<Chosen<'c>> {
        let of_role = |role| self.keys.iter().filter(move |key| key.role == role);
        let longest = |keys: &mut dyn Iterator<Item = &Chosen<'c>>| {
            keys.max_by_key(|key| key.distinct).cloned()
        };
        let time = of_role(Role::Time).find(|time| time.is_unique()).cloned();
        let ordered = time.or_else(|| longest(&mut of_role(Role::Time).chain(of_role(Role::Step))));
        // In `name, joined_at, total` the name comes first, and the time is only a detail.
        let name = of_role(Role::Label).find(|label| {
            label.is_unique()
                && ordered.as_ref().is_none_or(|ordered| {
                    label.place() < ordered.place()
                        || ordered.role == Role::Step && places_in_cycle(&label.texts).is_some()
                })
        });
        let x = (name.cloned().or(ordered))
            .or_else(|| longest(&mut of_role(Role::Measure).rev()))
            .or_else(|| self.label_for_x(series));
        let Some(x) = x else { return self.take_measure() };
        self.keys.retain(|key| !key.overlaps(&x));
        Some(x)
    }

    /// Gives the first label, or several where they name a row together and form no grid, as first and
    /// last names do.
    fn label_for_x(&self, series: Option<&Field>) -> Option<Chosen<'c>> {
        let mut labels: Vec<&Chosen> =
            self.keys.iter().filter(|key| key.role != Role::Other).collect();
        labels.sort_by_key(|label| label.role == Role::Identifier);
        let first = *labels.first()?;
        let rows = first.keys.len();
        // Many rows with two measures are points, which a label of few values only colours.
        let is_cloud = self.measures.len() > 1
            && rows > 2 * MOST_SERIES
            && (labels.iter().any(|label| label.is_unique())
                || !tell_rows_apart(
                    &labels.iter().map(|label| &***label).chain(series).collect::<Vec<_>>(),
                ));
        if is_cloud {
            return None;
        }
        let mut parts = needed_beside(
            &[first].map(Deref::deref).into_iter().chain(series).collect::<Vec<_>>(),
            &labels,
        );
        parts.insert(0, first);
        let grid = parts.iter().fold(1, |grid: usize, part| grid.saturating_mul(part.distinct));
        if parts.len() == 1 || grid <= 3 * rows && !parts.iter().any(|part| part.is_unique()) {
            return Some(first.clone());
        }
        parts.sort_by_key(|part| part.place());
        Chosen::joined(&parts)
    }

    fn series_for(&self, x: &Field) -> Option<Chosen<'c>> {
        let mut keys: Vec<&Chosen> = self.keys.iter().filter(|key| !key.overlaps(x)).collect();
        // A name makes a better legend than its id.
        keys.sort_by_key(|key| (key.role == Role::Other, key.role == Role::Identifier));
        // Moments and measures seldom repeat, so there a label splits the rows without being needed.
        let is_continuous = x.role == Role::Time && x.period().is_none()
            || x.role == Role::Measure && !x.has_steps();
        let splits = |key: &&&Chosen| {
            key.role != Role::Other && (2..=MOST_SERIES).contains(&key.distinct) && !key.is_unique()
        };
        let colour = keys.iter().find(splits).map(|&key| key.clone());
        if is_continuous {
            return colour;
        }
        let alone = keys.iter().find(|key| !key.is_unique() && tell_rows_apart(&[x, key]));
        let needed = match alone {
            _ if x.is_unique() => return None,
            Some(&key) => vec![key],
            None => needed_beside(&[x], &keys),
        };
        let series = Chosen::joined(&needed).filter(|series| tell_rows_apart(&[x, series]));
        // If most series would have a single point, the rows were never grouped.
        series
            .filter(|series| series.distinct <= MOST_SERIES || series.distinct * 2 <= x.keys.len())
            .or(colour)
    }

    /// Takes the first number for x, if another is left to be measured.
    fn take_measure(&mut self) -> Option<Chosen<'c>> {
        let first = self.spare.first().copied().filter(|&first| self.leaves_a_measure(&[first]))?;
        Some(self.take(first))
    }

    fn leaves_a_measure(&self, taken: &[&Field]) -> bool {
        self.measures.iter().any(|measure| !taken.iter().any(|one| one.overlaps(measure)))
    }

    fn take(&mut self, number: &'c Field<'c>) -> Chosen<'c> {
        self.spare.retain(|one| !one.overlaps(number));
        self.measures.retain(|one| !one.overlaps(number));
        Chosen::Column(number)
    }
}

/// Gives those of `keys` that each tell more rows apart than `known` and the ones before them.
fn needed_beside<'k, 'c>(known: &[&Field], keys: &[&'k Chosen<'c>]) -> Vec<&'k Chosen<'c>> {
    let (mut fields, mut needed) = (known.to_vec(), Vec::new());
    for &key in keys {
        let before = keys_of(&fields).1;
        fields.push(key);
        needed.extend((keys_of(&fields).1 > before).then_some(key));
    }
    needed
}

/// Two years of eight categories are eight pairs of bars, and not eight lines of two points.
fn is_better_x(series: &Field, x: &Field) -> bool {
    let names_things = matches!(series.role, Role::Label | Role::Identifier);
    let most = match x.role {
        Role::Label | Role::Identifier if series.distinct > MOST_SERIES => MOST_SERIES,
        _ if series.distinct > MOST_SERIES => 2 * FEW,
        Role::Time if series.place() > x.place() => FEW - 1,
        _ => FEW,
    };
    names_things
        && x.distinct <= most
        && series.distinct > x.distinct.max(FEW)
        && tell_rows_apart(&[x, series])
}

impl<'c> Chosen<'c> {
    fn all(columns: &[&'c Field<'c>]) -> Option<Self> {
        let chosen: Vec<Self> = columns.iter().copied().map(Self::Column).collect();
        Self::joined(&chosen.iter().collect::<Vec<_>>())
    }

    fn joined(parts: &[&Self]) -> Option<Self> {
        if let [one] = parts {
            return Some((*one).clone());
        }
        let fields: Vec<&Field> = parts.iter().map(|part| &***part).collect();
        Some(Self::Joined(Field::joined(&fields)?.into()))
    }
}

impl<'c> Deref for Chosen<'c> {
    type Target = Field<'c>;

    fn deref(&self) -> &Field<'c> {
        match self {
            Self::Column(field) => field,
            Self::Joined(field) => field,
        }
    }
}
