//! The rows that a dry run changed, before and after.

use crate::{
    db::{Changes, Reader, Rows, Unshown},
    output::{List, Report},
    secrets::{self, WITHHELD},
    sql::plain_name,
    toolbox::Call,
    values::{Scalar, Shape, Type, Value},
};

/// A withheld secret is marked if the statement changes it, since a dry run is there to show that.
const CHANGED: &str = "[withheld, changed]";
const MOST_COLUMNS_SHOWN_WHOLE: usize = 6;

pub async fn resolve_types(reader: &mut Reader<'_>, changes: &mut Changes) {
    for rows in changes.before.iter_mut().chain(&mut changes.after) {
        reader.resolve_types(rows).await;
    }
}

pub fn with_changes<'a>(call: &Call, mut report: Report<'a>, changes: &'a Changes) -> Report<'a> {
    let (before, after) = (changes.before.as_ref(), changes.after.as_ref());
    let kept = telling_columns(changes).filter(|_| call.is_markdown_alone());
    if let Some(hidden @ 1..) =
        kept.as_ref().map(|kept| kept.iter().filter(|is_kept| !**is_kept).count())
    {
        report = report.note(format!(
            "The sample leaves out {hidden} columns that are the same before and after."
        ));
    }
    let sides =
        [("before", "Sample before", before, None), ("after", "Sample after", after, before)];
    let mut has_secret = false;
    for (key, title, rows, earlier) in sides {
        let Some(rows) = rows else { continue };
        let shown: Vec<Vec<Value>> = (0..rows.count())
            .map(|index| shown_row(&changes.table, rows, earlier, index))
            .collect();
        has_secret |= shown.iter().enumerate().any(|(index, row)| *row != rows.values(index));
        let shown: Vec<_> = shown.into_iter().map(|row| only(row, kept.as_deref())).collect();
        let row = move |index| shown.get(index).cloned().unwrap_or_default();
        let names = only(rows.distinct_names(), kept.as_deref());
        let sample = List::rows(key, names, rows.count(), row);
        report = report.list(
            sample
                .titled(title)
                .never_crowded_out()
                .to_get_more(|_| "RETURNING can pick columns.".into()),
        );
    }
    if has_secret {
        report = report.note("What looks like a secret is withheld from the sample.");
    }
    match changes.unshown {
        None => report,
        Some(Unshown::Policies) => report.note(
            "The changed rows are not shown: under row-level security, to read them could change what the statement does.",
        ),
        Some(Unshown::All) => report.note(
            "The changed rows are not shown. That takes the right to read every column, a table without rules, and a \
             statement of ordinary size.",
        ),
        Some(Unshown::Earlier) => report.note(
            "The rows as they were are not shown: before PostgreSQL 18 that takes a table, and for ON CONFLICT its primary key.",
        ),
    }
}

/// Marks the key and the columns that an update changes in the sample, unless the table is narrow.
/// Without a primary key, the first columns stand in for one.
fn telling_columns(Changes { key, before, after, .. }: &Changes) -> Option<Vec<bool>> {
    let (before, after) = before.as_ref().zip(after.as_ref())?;
    let names =
        Some(after.distinct_names()).filter(|names| names.len() > MOST_COLUMNS_SHOWN_WHOLE)?;
    let is_key = |(place, name): (usize, &String)| match key.is_empty() {
        true => place < 2,
        false => key.iter().any(|column| plain_name(column).as_ref() == Some(name)),
    };
    let mut kept: Vec<bool> = names.iter().enumerate().map(is_key).collect();
    for index in 0..after.count() {
        for ((is_kept, old), new) in
            kept.iter_mut().zip(before.values(index)).zip(after.values(index))
        {
            // Two values that were cut may differ in their ends.
            *is_kept |= old != new || matches!(new, Value::Cut { .. });
        }
    }
    Some(kept)
}

fn only<T>(all: Vec<T>, kept: Option<&[bool]>) -> Vec<T> {
    let is_kept = |place: usize| kept.is_none_or(|kept| kept.get(place) == Some(&true));
    all.into_iter().enumerate().filter(|(place, _)| is_kept(*place)).map(|(_, one)| one).collect()
}

/// The caller did not ask for these columns, so their secrets are withheld.
fn shown_row<'a>(
    table: &str,
    rows: &'a Rows,
    earlier: Option<&Rows>,
    index: usize,
) -> Vec<Value<'a>> {
    let (names, values) = (rows.distinct_names(), rows.values(index));
    let earlier = earlier.map(|rows| rows.values(index)).unwrap_or_default();
    // The statement may change the label too.
    let is_labelled = [&values, &earlier].into_iter().flat_map(|row| names.iter().zip(row)).any(
        |(name, value)| {
            secrets::is_label(name) && matches!(value, Value::Text(label) if secrets::marks(label))
        },
    );
    let cells = values.into_iter().zip(names.iter().zip(&rows.types)).enumerate();
    let shown = cells.map(|(place, (value, (name, of)))| match value {
        Value::Null => value,
        _ if is_secret(table, name, of) || is_labelled && secrets::is_content(name) => {
            let is_changed = earlier.get(place).is_some_and(|old| *old != value);
            Value::Text(if is_changed { CHANGED } else { WITHHELD }.into())
        }
        Value::Text(text) => Value::Text(secrets::masked_text(&text).into_owned().into()),
        Value::Json(json) => Value::Json(secrets::masked_json(&json).map_or(json, Into::into)),
        Value::Cut { head, length } => {
            Value::Cut { head: secrets::masked_text(&head).into_owned().into(), length }
        }
        Value::Literal(_) => value,
    });
    shown.collect()
}

fn is_secret(table: &str, column: &str, of: &Type) -> bool {
    match (of.shape, of.name.as_str()) {
        (Shape::Scalar(Scalar::Bool | Scalar::Timestamp | Scalar::Instant), _) | (_, "date") => {
            false
        }
        (Shape::Scalar(Scalar::Number), _) | (_, "int8" | "numeric") => {
            secrets::marks_number(column)
        }
        _ => secrets::marks_column(table, column),
    }
}
