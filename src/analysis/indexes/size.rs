//! The size of an index, from its table's statistics.
//!
//! hypopg's own figure takes no account of deduplication, which stores a repeated key once and
//! makes many indexes a third of the size or less.

use super::{
    index::{Index, Method},
    tables::{Column, Table},
};
use crate::{
    analysis::conditions::Key,
    db::{Page, Query, Reader},
    sql::{self, OWN_MARK, quote_identifier},
};

const PAGE_BYTES: f64 = 8192.0;
/// A page holds this much, after its header and the tenth that a build leaves free.
const FILLED_BYTES: f64 = 7300.0;
const ENTRY_HEADER_BYTES: f64 = 8.0;
const LINE_POINTER_BYTES: f64 = 4.0;
const ROW_POINTER_BYTES: f64 = 6.0;
/// A repeated key is stored again after about this many rows.
const ROWS_PER_POSTING_LIST: f64 = 130.0;

/// A B-tree deduplicates only types like these, whose equal values are equal byte for byte.
#[rustfmt::skip]
const DEDUPLICATED: &[&str] = &[
    "boolean", "smallint", "integer", "bigint", "oid", "text", "character varying", "character", "bytea", "uuid",
    "inet", "date", "time without time zone", "timestamp without time zone", "timestamp with time zone",
];

/// An expression is run on sample values only if it is made of these words, on a column of one of
/// these types. Any other function may be slow, or do more than it declares.
#[rustfmt::skip]
const HARMLESS_WORDS: &[&str] = &[
    "lower", "upper", "btrim", "ltrim", "rtrim", "trim", "both", "from", "md5", "left", "right", "substr", "substring",
    "for", "reverse", "length", "abs", "coalesce", "split_part", "replace", "regexp_replace", "to_tsvector", "setweight",
    "date_trunc", "extract", "year", "month", "day", "at", "time", "zone", "with", "without", "tsrange", "tstzrange",
    "daterange", "null", "true", "false", "text", "char", "character", "varying", "integer", "bigint", "numeric",
    "boolean", "uuid", "jsonb", "date", "regconfig",
];
#[rustfmt::skip]
const HARMLESS_TYPES: &[&str] = &[
    "text", "character varying", "character", "smallint", "integer", "bigint", "numeric", "uuid", "json", "jsonb",
    "date", "timestamp without time zone", "timestamp with time zone",
];

/// What the size of an index depends on, for one of its keys.
struct Shape {
    width: f64,
    distinct: f64,
    is_deduplicated: bool,
}

/// The size of an expression's values tells something of them, so it is found only if `shows_rows`.
pub async fn estimate(
    reader: &mut Reader<'_>,
    table: &Table,
    index: &Index,
    shows_rows: bool,
) -> u64 {
    let mut shapes = Vec::new();
    for key in &index.keys {
        shapes.push(shape(reader, table, key, shows_rows).await);
    }
    let share = index.predicate.as_ref().map_or(1.0, |predicate| predicate.share);
    let rows = (table.rows() * share).max(1.0);
    let key_bytes: f64 = shapes.iter().map(|shape| shape.width).sum();
    if let Some(method) = &index.method {
        return (rows * bytes_per_row(method, key_bytes)) as u64;
    }
    let entry = ((ENTRY_HEADER_BYTES + key_bytes) / 8.0).ceil() * 8.0 + LINE_POINTER_BYTES;
    let mut bytes = rows * entry;
    if shapes.iter().all(|shape| shape.is_deduplicated) {
        // We count the combinations that so many rows would hit if the keys were independent.
        let possible = shapes.iter().map(|shape| shape.distinct.max(1.0)).product::<f64>();
        let most_varied = shapes.iter().map(|shape| shape.distinct).fold(1.0, f64::max);
        let distinct = (-possible * (-rows / possible).exp_m1()).max(most_varied.min(rows));
        bytes = bytes
            .min(distinct.max(rows / ROWS_PER_POSTING_LIST) * entry + rows * ROW_POINTER_BYTES);
    }
    // One more page describes the index.
    (((bytes / FILLED_BYTES).ceil() + 1.0) * PAGE_BYTES) as u64
}

/// This is a rough guess, since statistics do not tell how many words or keys the values hold.
fn bytes_per_row(method: &Method, key_bytes: f64) -> f64 {
    match (method.name.as_str(), method.vector_bytes) {
        // Each vector is stored with its 32 neighbours, and within one page.
        ("hnsw", Some(vector)) => PAGE_BYTES / (PAGE_BYTES / (vector + 300.0)).floor().max(1.0),
        (_, Some(vector)) => vector + 20.0,
        ("gin", _) => key_bytes,
        _ => (key_bytes + 20.0) * 1.5,
    }
}

async fn shape(reader: &mut Reader<'_>, table: &Table, key: &Key, shows_rows: bool) -> Shape {
    let columns: Vec<&Column> = table.columns_of(key).collect();
    let of_columns = Shape {
        width: columns.iter().map(|column| column.width).sum(),
        distinct: columns.iter().map(|column| table.distinct_values(column)).product(),
        is_deduplicated: table.is_analysed()
            && columns
                .iter()
                .all(|column| column.is_enum || DEDUPLICATED.contains(&&*column.type_name)),
    };
    match columns.as_slice() {
        [column] if shows_rows && !key.is_column && is_harmless(key, column) => {
            sampled(reader, key, column, of_columns.distinct).await.unwrap_or(of_columns)
        }
        _ => of_columns,
    }
}

fn is_harmless(key: &Key, column: &Column) -> bool {
    let tokens: Vec<_> = sql::tokens(&key.expression).collect();
    let is_known = |(at, token): (usize, &sql::Token)| {
        let is_called = tokens.get(at + 1).is_some_and(|next| next.text == "(");
        sql::plain_name(token.text).is_none_or(|name| {
            HARMLESS_WORDS.contains(&name.as_str()) || (name == column.name && !is_called)
        })
    };
    HARMLESS_TYPES.contains(&column.type_name.as_str()) && tokens.iter().enumerate().all(is_known)
}

/// An expression has no statistics, so it is tried on the values that `pg_stats` holds for its
/// column. The table is not read.
async fn sampled(
    reader: &mut Reader<'_>,
    key: &Key,
    column: &Column,
    column_distinct: f64,
) -> Option<Shape> {
    let (schema, table) = column.statistics_of.as_ref()?;
    let text = format!(
        "SELECT {OWN_MARK} pg_catalog.avg(pg_catalog.pg_column_size(value)), pg_catalog.count(DISTINCT value),
                pg_catalog.count(*), pg_catalog.min(pg_catalog.pg_typeof(value)::text)
         FROM (SELECT {} AS value
               FROM (SELECT pg_catalog.unnest(histogram_bounds::text::{type}[] || most_common_vals::text::{type}[]) AS {}
                     FROM pg_catalog.pg_stats WHERE (schemaname, tablename, attname) = ($1, $2, $3)) known) sample",
        key.sql,
        quote_identifier(&column.name),
        type = column.type_name.replace("character varying", "varchar").replace("character", "bpchar"),
    );
    let params = [Some(schema.as_str()), Some(table.as_str()), Some(column.name.as_str())];
    let rows = reader
        .query(Query { text: &text, params: &params }, Page { limit: 1, offset: 0 })
        .await
        .ok()?;
    let values = rows.texts(0);
    let [width, distinct, tried, type_name] =
        <[&str; 4]>::try_from(values.collect::<Option<Vec<_>>>()?).ok()?;
    let [width, distinct, tried] =
        [width, distinct, tried].map(|number| number.parse::<f64>().ok());
    let (width, distinct, tried) = (width?, distinct?, tried?);
    let distinct = if distinct < tried * 0.9 {
        distinct
    } else if type_name == "date" || key.sql.contains("date_trunc") {
        // A histogram's bounds lie too far apart to share a day. Assume ten years of them.
        column_distinct.min(3650.0)
    } else {
        column_distinct
    };
    // In an index, a short text has a header of one byte rather than four.
    let width = if type_name == "text" { width - 3.0 } else { width };
    Some(Shape { width, distinct, is_deduplicated: DEDUPLICATED.contains(&type_name) })
}
