//! What is known of one column's values, whether from statistics or from a sample.

use serde::Deserialize;

use crate::analysis::relation::{Column, Kind};

/// A column with no more distinct values than this shows them all.
pub const MOST_VALUES: usize = 20;
/// A value is read up to here, which is past where it is cut for the reply.
pub const VALUE_CHARS: usize = 200;

/// The types whose order `statistics.sql` knows.
const ORDERED: [&str; 18] = [
    "int2",
    "int4",
    "int8",
    "numeric",
    "float4",
    "float8",
    "money",
    "date",
    "timestamp",
    "timestamptz",
    "time",
    "timetz",
    "interval",
    "inet",
    "cidr",
    "text",
    "varchar",
    "bpchar",
];

#[derive(Deserialize, Default)]
pub struct Figures {
    /// The number of the column that these are about.
    pub(super) number: i16,
    pub null_share: f64,
    pub distinct: Option<f64>,
    pub min: Option<String>,
    pub max: Option<String>,
    /// The commonest values come first, each with its share of the rows. For an array they are its
    /// elements.
    pub common: Vec<(String, f64)>,
    /// Some values that are not common.
    pub others: Vec<String>,
    #[serde(default)]
    pub documents: Vec<String>,
}

impl Figures {
    pub(super) fn is_about(&self, column: &Column) -> bool {
        self.number == column.number
    }

    /// Statistics have no place for a column's only value that occurs once.
    pub(super) fn misses_one_of_few(&self) -> bool {
        let is_few =
            |count: f64| count > self.common.len() as f64 + 0.5 && count < MOST_VALUES as f64 + 0.5;
        self.others.is_empty() && self.distinct.is_some_and(is_few)
    }
}

impl Column {
    pub(super) fn shows_values(&self) -> bool {
        !matches!(self.kind, Kind::Document | Kind::Opaque)
    }

    pub(super) fn has_range(&self) -> bool {
        !self.is_array && self.shows_values() && ORDERED.contains(&self.base.as_str())
    }
}
