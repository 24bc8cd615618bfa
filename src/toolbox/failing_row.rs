//! Withholds secrets from an error about a constraint. Postgres prints the whole row that broke
//! it, with columns that the caller never named.

use serde::Deserialize;

use crate::{
    db::{self, Reader},
    output::Failure,
    secrets::{self, WITHHELD},
};

const COLUMNS: &str = "
    SELECT attname AS name, typcategory::text AS category
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
    JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON n.oid = relnamespace
    WHERE nspname = $1 AND relname = $2 AND attnum > 0 AND NOT attisdropped ORDER BY attnum";

#[derive(Deserialize)]
struct Column {
    name: String,
    category: char,
}

/// A failure that quotes no row comes back as it is, and costs no query.
pub async fn without_secrets(reader: &mut Reader<'_>, failure: Failure) -> Failure {
    let Some(db::Error::Rejected(rejection)) = failure.database_error() else { return failure };
    let Some([schema, table, detail]) = rejection.failing_row() else { return failure };
    let columns = reader.records(COLUMNS, &[Some(schema), Some(table)]).await.unwrap_or_default();
    match masked(detail, table, &columns) {
        Some(detail) => failure.with_detail(&detail),
        None => failure,
    }
}

/// In every language, the values stand in parentheses with commas between them.
fn masked(detail: &str, table: &str, columns: &[Column]) -> Option<String> {
    let (start, rest) = detail.split_once('(')?;
    let (row, end) = rest.rsplit_once(')').unwrap_or((rest, ""));
    let values: Vec<&str> = row.split(", ").collect();
    let is_labelled = columns.iter().any(|column| secrets::is_label(&column.name))
        && values.iter().any(|value| secrets::marks(value));
    let is_secret = |Column { name, category }: &Column| match category {
        'B' | 'D' => false,
        'N' => secrets::marks_number(name),
        _ => secrets::marks_column(table, name) || is_labelled && secrets::is_content(name),
    };
    let row = if !columns.is_empty() && !columns.iter().any(is_secret) {
        secrets::masked_text(row).into_owned()
    } else if values.len() == columns.len() && !row.contains(") = (") {
        let each = values.iter().zip(columns).map(|(&value, column)| match is_secret(column) {
            true if value != "null" => WITHHELD.into(),
            _ => secrets::masked_text(value),
        });
        each.collect::<Vec<_>>().join(", ")
    } else {
        // A value has a comma of its own, or only some columns are given, so no place can be trusted.
        WITHHELD.into()
    };
    Some(format!("{start}({row}){end}"))
}
