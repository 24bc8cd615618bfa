//! Answers "what does each column of this table hold?": its NULLs, distinct values, range and common
//! values, and the keys of its JSON.
//!
//! Postgres's own statistics come first, since they cost the same for a table of any size and need
//! no lock. A bounded sample of rows is drawn only for the columns that they do not describe well, or
//! for all if they are out of date. A column whose name marks it as a secret is never read.

mod figures;
mod sample;
mod statistics;

use serde::{Deserialize, Serialize};

pub use self::{
    figures::{Figures, MOST_VALUES, VALUE_CHARS},
    sample::Sample,
};
use super::{
    meanings::{self, Meanings},
    relation::{self, Column, Kind, Relation},
    table_names::{self, Candidates, Given},
};
use crate::db::{Error, Reader, Unread};

/// What the catalogue says about the table that a name means.
#[derive(Deserialize, Default)]
pub struct Lookup {
    pub candidates: Candidates,
    /// This is `None` if the name means no one table, or that table has just been dropped.
    pub table: Option<Table>,
}

#[derive(Deserialize)]
pub struct Table {
    pub relation: Relation,
    counted_rows: f64,
    is_stale: bool,
    code_sources: meanings::Sources,
    lookups: Vec<meanings::Lookup>,
}

pub struct Profile<'a> {
    pub columns: Vec<ColumnProfile<'a>>,
    /// The rows that were last counted in the table, if any figures are from statistics.
    pub counted_rows: Option<f64>,
    pub sample: Option<Sample>,
    /// Why there is no sample, though one was needed.
    pub unread: Option<Unread>,
    /// Whether the table has statistics, and they look out of date.
    pub has_stale_statistics: bool,
}

pub struct ColumnProfile<'a> {
    pub column: &'a Column,
    pub is_secret: bool,
    pub figures: Option<(Source, Figures)>,
    pub meanings: Option<Meanings>,
}

#[derive(Serialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    PgStats,
    Sample,
}

pub async fn look_up(reader: &mut Reader<'_>, name: Given<'_>) -> Result<Lookup, Error> {
    let sql =
        relation::statement("chosen AS (SELECT oid FROM subject),\n", include_str!("table.sql"));
    let names = table_names::parameter(&[name]);
    Ok(reader.records_around_locks(sql, &[Some(&names)]).await?.pop().unwrap_or_default())
}

/// Describes `columns`, which are some of those of `table`.
pub async fn profile<'a>(
    reader: &mut Reader<'_>,
    table: &Table,
    columns: &[&'a Column],
) -> Result<Profile<'a>, Error> {
    let relation = &table.relation;
    let open = || columns.iter().copied().filter(|column| !relation.is_secret(column));
    // Statistics would not say which of a column's values belong to a secret's label.
    let unlabelled: Vec<_> =
        open().filter(|column| relation.labels_of(column).is_empty()).collect();
    let mut known = statistics::read(reader, relation, &unlabelled, table.counted_rows).await?;
    let has_stale_statistics = table.is_stale && !known.is_empty();

    let lacking: Vec<_> = open().filter(|column| table.needs_sample(column, &known)).collect();
    let (mut sample, mut sampled, mut unread) = (None, Vec::new(), None);
    if !lacking.is_empty() {
        match sample::read(reader, relation, &lacking).await? {
            Ok((drawn, figures)) => {
                (sample, sampled) = (Some(drawn), figures);
                known.retain(|figures| !lacking.iter().any(|column| figures.is_about(column)));
            }
            Err(why) => unread = Some(why),
        }
    }

    let mut meanings = table.code_sources.meanings(&relation.table());
    let is_asked = |one: &&meanings::Lookup| open().any(|column| column.name.plain() == one.column);
    // The table that a key refers to is the better authority.
    meanings
        .extend(meanings::look_up(reader, table.lookups.iter().filter(is_asked).collect()).await?);

    let counted_rows = (!known.is_empty()).then_some(table.counted_rows);
    let sampled = sampled.into_iter().map(|figures| (Source::Sample, figures));
    let mut all: Vec<_> =
        sampled.chain(known.into_iter().map(|figures| (Source::PgStats, figures))).collect();
    let columns = columns.iter().map(|&column| ColumnProfile {
        column,
        is_secret: relation.is_secret(column),
        figures: all.extract_if(.., |(_, figures)| figures.is_about(column)).next(),
        meanings: meanings.remove(&column.name.plain()).filter(|_| !relation.is_secret(column)),
    });
    Ok(Profile { columns: columns.collect(), counted_rows, sample, unread, has_stale_statistics })
}

impl Table {
    fn needs_sample(&self, column: &Column, known: &[Figures]) -> bool {
        // A small table is cheap to read whole, so it need not go without one of its few values.
        let is_small = self.relation.pages.is_some() && self.relation.page_sample().is_none();
        let is_partial = |figures: &Figures| {
            is_small && column.shows_values() && !column.is_array && figures.misses_one_of_few()
        };
        let own = known.iter().find(|figures| figures.is_about(column));
        column.can_be_named()
            && (self.is_stale || column.kind == Kind::Document || own.is_none_or(is_partial))
    }
}

impl Profile<'_> {
    /// Gives where the figures come from, unless a column says otherwise.
    pub fn usual_source(&self) -> Option<Source> {
        self.counted_rows.map(|_| Source::PgStats).or(self.sample.map(|_| Source::Sample))
    }

    pub fn rows(&self) -> Option<f64> {
        self.counted_rows.or_else(|| self.sample?.table_rows)
    }

    /// Whether the figures from `source` are exact, which takes a sample of every row.
    pub fn is_exact(&self, source: Source) -> bool {
        source == Source::Sample && self.sample.is_some_and(|sample| sample.is_whole)
    }
}
