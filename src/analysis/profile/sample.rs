//! Works out figures from a bounded number of a table's rows.

use std::time::Duration;

use serde::Deserialize;

use super::figures::{Figures, MOST_VALUES, VALUE_CHARS};
use crate::{
    analysis::relation::{Column, Extent, Kind, Relation},
    db::{Error, Reader, Unread, catalogue::with_fragments},
    sql::OwnSql,
};

const MOST_ROWS: usize = 10_000;
/// A wide table gives fewer rows.
const MOST_CELLS: usize = 200_000;
/// This many rows are tried when a full sample is too slow. A sample of pages must give at least as
/// many.
const FEW_ROWS: u32 = 100;
/// The documents that are fetched from all of a table's columns share this many bytes.
const DOCUMENT_BYTES: usize = 600_000;
const TIME_PER_TRY: Duration = Duration::from_secs(3);

#[derive(Clone, Copy)]
pub struct Sample {
    pub extent: Extent,
    /// How many rows the figures come from.
    pub rows: f64,
    /// How many rows the login can see in the table, exactly or by estimate.
    pub table_rows: Option<f64>,
    /// Whether `rows` are all that there are.
    pub is_whole: bool,
}

#[derive(Deserialize, Default)]
struct Drawn {
    drawn: f64,
    kept: f64,
    columns: Option<Vec<Counted>>,
}

/// `figures` is a field of its own, because serde misreads numbers of arbitrary precision in a
/// flattened one.
#[derive(Deserialize)]
struct Counted {
    figures: Figures,
    seen_once: f64,
}

pub async fn read(
    reader: &mut Reader<'_>,
    relation: &Relation,
    columns: &[&Column],
) -> Result<Result<(Sample, Vec<Figures>), Unread>, Error> {
    // Planning the statement would take longer than all else, for a table that has nothing in it.
    if relation.pages == Some(0.0) {
        return Ok(Ok(Drawn::default().into_sample(Extent::Whole)));
    }
    let rows = MOST_ROWS.min(MOST_CELLS / columns.len().max(1)) as u32;
    // One row more than is kept shows whether there are more.
    let first = Extent::First { rows: rows + 1 };
    let extent = relation.page_sample().or(relation.pages.map(|_| Extent::Whole)).unwrap_or(first);
    let found = draw(reader, relation, columns, extent, rows).await?;
    let is_of_pages = matches!(extent, Extent::Pages { .. });
    let rows = match &found {
        Err(Unread::TooSlow) => FEW_ROWS,
        // Not every access method can sample.
        Err(Unread::Failed(_)) if is_of_pages => rows,
        // A policy or a mass deletion can leave most pages without a row.
        Ok((sample, _)) if is_of_pages && sample.rows < FEW_ROWS.into() => rows,
        _ => return Ok(found),
    };
    let second = draw(reader, relation, columns, Extent::First { rows: rows + 1 }, rows).await?;
    Ok(second.or_else(|unread| found.ok().filter(|(sample, _)| sample.rows > 0.0).ok_or(unread)))
}

async fn draw(
    reader: &mut Reader<'_>,
    relation: &Relation,
    columns: &[&Column],
    extent: Extent,
    rows: u32,
) -> Result<Result<(Sample, Vec<Figures>), Unread>, Error> {
    let each: Vec<OwnSql> = columns.iter().map(|column| column_sql(column)).collect();
    let sql = OwnSql::from("WITH drawn AS MATERIALIZED (")
        .push(relation.select(columns, extent))
        .push("),\n")
        .push(
            with_fragments(include_str!("sample.sql"))
                .filled("{columns}", OwnSql::join(&each, "\nUNION ALL\n")),
        );
    let documents = columns.iter().filter(|column| column.kind == Kind::Document).count();
    let params = [rows as usize, MOST_VALUES, VALUE_CHARS, DOCUMENT_BYTES / documents.max(2)];
    let params = params.map(|number| number.to_string());
    let params = params.each_ref().map(|param| Some(param.as_str()));
    let found = reader.rows_within::<Drawn>(TIME_PER_TRY, &sql, &params).await?;
    Ok(found.map(|mut found| found.pop().unwrap_or_default().into_sample(extent)))
}

fn column_sql(column: &Column) -> OwnSql {
    let own = || column.sql();
    let flag = |is_so: bool| if is_so { "true" } else { "false" };
    let when = |is_so: bool, sql: OwnSql, null: &'static str| if is_so { sql } else { null.into() };
    // Only the start of a long string is fetched. An array is fetched whole, so a large one is passed over.
    let small = || {
        let size = OwnSql::from("CASE WHEN pg_catalog.pg_column_size(").push(own());
        size.push(") <= 8192 THEN ").push(own()).push(" END")
    };
    let text = column.as_text(if column.is_array { small() } else { own() });
    let cell = [
        OwnSql::from("pg_catalog.num_nulls(").push(own()).push(") = 1"),
        when(
            column.shows_values(),
            OwnSql::from("pg_catalog.left(").push(text).push(", 2000)"),
            "NULL::text",
        ),
        when(
            column.has_range(),
            if column.kind == Kind::Text { start_of(own()) } else { own() },
            "NULL::int4",
        ),
        when(column.shows_values() && column.is_array, small().push("::text[]"), "NULL::text[]"),
        when(column.kind == Kind::Document, own(), "NULL::text"),
    ];
    OwnSql::from("SELECT pg_catalog.to_json(figures) AS figures, seen_once FROM (SELECT ")
        .number(column.number.unsigned_abs().into())
        .push(" AS number, counts.* FROM (SELECT ")
        .push(flag(column.is_array))
        .push(" AS is_array, ")
        .push(flag(column.shows_values()))
        .push(" AS shows_values) AS kind, LATERAL (")
        .push("WITH cell(is_null, text, value, elements, document) AS NOT MATERIALIZED (SELECT ")
        .push(OwnSql::join(&cell, ", "))
        .push(" FROM sample AS t),\n")
        .push(with_fragments(include_str!("sample_column.sql")))
        .push(") AS counts) AS figures")
}

/// Cuts a string short, and keeps its column's collation.
fn start_of(string: OwnSql) -> OwnSql {
    OwnSql::from("pg_catalog.left(").push(string).push("::text, 2000)")
}

impl Drawn {
    fn into_sample(self, extent: Extent) -> (Sample, Vec<Figures>) {
        let Self { drawn, kept, columns } = self;
        let table_rows = match extent {
            Extent::Whole => Some(drawn),
            Extent::Pages { per_million } => Some(drawn * 1e6 / f64::from(per_million)),
            Extent::First { rows } => (drawn < rows.into()).then_some(drawn),
        };
        let columns = columns.into_iter().flatten().map(|Counted { figures, seen_once }| {
            let values = kept * (1.0 - figures.null_share);
            let unseen = 1.0 - kept / table_rows.unwrap_or(kept);
            // This is the estimator of Haas and Stokes, which ANALYZE uses too.
            let scaled = |seen: f64| {
                if seen > 0.0 { values * seen / (values - seen_once * unseen) } else { 0.0 }
            };
            Figures { distinct: figures.distinct.map(scaled), ..figures }
        });
        let is_whole = table_rows == Some(kept);
        (Sample { extent, rows: kept, table_rows, is_whole }, columns.collect())
    }
}
