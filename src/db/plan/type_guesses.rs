//! Which types to try for placeholders, once Postgres has found fault with those that it inferred.

use std::collections::BTreeMap;

use crate::{db::Rejection, sql::placeholders::Hint};

const MAX_LOOSE_SUSPECTS: usize = 8;

/// An error message spells these types alike in any language.
#[rustfmt::skip]
const KNOWN_TYPES: &[&str] = &[
    "timestamp with time zone", "timestamp without time zone", "time without time zone", "interval", "integer", "bigint",
    "smallint", "numeric", "double precision", "boolean", "uuid", "date", "jsonb", "bytea", "inet",
];

/// Each placeholder in a text is given as the byte where it starts and its index.
type Starts = [(usize, usize)];

/// The types that are guessed so far, by the index of their placeholder.
#[derive(Clone)]
pub struct Guesses {
    types: BTreeMap<usize, String>,
    /// These placeholders were guessed after a fault, and not from a hint. The newest is last.
    doubtful: Vec<usize>,
}

/// An error that other types might mend, in terms that do not change with the guesses.
#[derive(PartialEq)]
pub enum Fault {
    /// Nothing settles the type of the placeholder with this index, as in `ROW($1)`.
    Untyped(usize),
    /// Several operators or functions fit, as in `$1 * $2`.
    Ambiguous(Place),
    /// None fits, or two types do not go together.
    Mismatch(Place),
}

/// A fault is placed by how many placeholders come before it, and how many bytes lie between it and
/// the next.
type Place = Option<(usize, usize)>;

impl Fault {
    pub fn of(rejection: &Rejection, starts: &Starts, length: usize) -> Option<Self> {
        let place = rejection.at.map(|at| {
            let before = starts.partition_point(|(start, _)| *start < at);
            (before, starts.get(before).map_or(length, |(start, _)| *start).saturating_sub(at))
        });
        match rejection.code() {
            "42P18" | "42P08" => {
                // In any language, the message holds its number.
                let (_, rest) = rejection.message().split_once('$')?;
                let number = rest.split(|c: char| !c.is_ascii_digit()).next()?;
                Some(Self::Untyped(number.parse::<usize>().ok()?.checked_sub(1)?))
            }
            "42725" => Some(Self::Ambiguous(place)),
            "42883" | "42804" | "42846" | "42809" => Some(Self::Mismatch(place)),
            _ => None,
        }
    }

    pub fn is_mismatch(&self) -> bool {
        !matches!(self, Self::Untyped(_))
    }
}

impl Guesses {
    pub fn hinted(hints: &[Hint]) -> Self {
        let types = hints.iter().enumerate().filter_map(|(index, hint)| match hint {
            Hint::Type(name) => Some((index, (*name).into())),
            _ => None,
        });
        Self { types: types.collect(), doubtful: Vec::new() }
    }

    pub fn spelled(&self, index: usize) -> String {
        match self.types.get(&index) {
            Some(guess) => format!("(${}::{guess})", index + 1),
            None => format!("${}", index + 1),
        }
    }

    /// Lists the guesses to try next, the likeliest first. Each differs from this one in one type.
    pub fn to_mend(
        &self,
        fault: &Fault,
        rejection: &Rejection,
        starts: &Starts,
        hints: &[Hint],
    ) -> Vec<Self> {
        let mut by_distance = starts.to_vec();
        by_distance.retain(|(_, index)| !self.types.contains_key(index));
        by_distance.sort_by_key(|(start, _)| start.abs_diff(rejection.at.unwrap_or(0)));
        let unguessed = by_distance.iter().map(|&(_, index)| index);
        // An operator's position is between its operands, and a function's before its arguments.
        let (before, after): (Vec<&(usize, usize)>, Vec<_>) =
            by_distance.iter().partition(|(start, _)| Some(*start) < rejection.at);
        let near = [after.first(), before.first(), after.get(1)].into_iter().flatten();
        let near: Vec<usize> = near.map(|&&(_, index)| index).collect();
        let may_be_loose = ["text", "unknown"].iter().any(|it| rejection.message().contains(it));
        let loose =
            unguessed.filter(|index| may_be_loose && hints.get(*index) != Some(&Hint::None));
        let far: Vec<usize> = self
            .doubtful
            .last()
            .copied()
            .into_iter()
            .chain(loose.take(MAX_LOOSE_SUSPECTS))
            .collect();
        let named = types_in(rejection.message());

        let rounds: [(&[usize], &[&str]); 3] = match fault {
            Fault::Untyped(index) => return self.with(*index, "text", hints).into_iter().collect(),
            Fault::Ambiguous(_) => [(&near, &["int"]), (&near, &["text"]), (&far, &["int"])],
            Fault::Mismatch(_) => [
                (&far, if named.is_empty() { &["int"] } else { &named }),
                (&near, &["interval", "int"]),
                (&near, &["numeric", "text", "timestamptz"]),
            ],
        };
        let mut tried: Vec<(usize, &str)> = Vec::new();
        for (suspects, types) in rounds {
            for pair in suspects.iter().flat_map(|&index| types.iter().map(move |&to| (index, to)))
            {
                if !tried.contains(&pair) {
                    tried.push(pair);
                }
            }
        }
        tried.into_iter().filter_map(|(index, name)| self.with(index, name, hints)).collect()
    }

    fn with(&self, index: usize, name: &str, hints: &[Hint]) -> Option<Self> {
        let brackets = if *hints.get(index)? == Hint::Array { "[]" } else { "" };
        let mut next = self.clone();
        next.types.insert(index, format!("{name}{brackets}"));
        next.doubtful.push(index);
        Some(next)
    }
}

fn types_in(message: &str) -> Vec<&'static str> {
    let is_word_at = |(at, name): (usize, &str)| {
        let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
        !message.get(..at).is_some_and(|before| before.ends_with(is_in_name))
            && !message.get(at + name.len()..).is_some_and(|after| after.starts_with(is_in_name))
    };
    let mut named = KNOWN_TYPES.to_vec();
    named.retain(|name| message.match_indices(name).any(is_word_at));
    // Without text in it, the fault may be that of a guess that should have been text.
    named.extend((!named.is_empty() && !message.contains("text")).then_some("text"));
    named
}
