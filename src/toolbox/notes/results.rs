//! Notes on values whose form in a reply could be taken for something else.

use crate::{
    db::Rows,
    output::{ReplyFormat, markdown, shorten},
    toolbox::call::Call,
    values::{self, Scalar, Shape},
};

const UTC: [&str; 8] = ["UTC", "UCT", "GMT", "GMT0", "GMT+0", "Greenwich", "Universal", "Zulu"];
const MOST_PLACES_NAMED: usize = 5;

pub fn on_rows(call: &Call, rows: &Rows) {
    let zone = call.circumstances().time_zone;
    let is_utc = zone.is_empty() || UTC.contains(&zone.trim_start_matches("Etc/"));
    if !is_utc && !places(rows, Scalar::Instant, |_, _| true).is_empty() {
        call.note(format!(
            "SQL runs in time zone {} here, which decides the offsets shown, its dates and any time \
             without an offset.",
            markdown::inline(&zone)
        ));
    }
    if rows.types.iter().any(|of| of.name.starts_with("refcursor")) {
        call.note(call.pointing(
            "A refcursor is only the name of a cursor, which closed with this call, so its rows cannot be fetched.",
            "execute_sql",
            "Send the query that it stands for.",
        ));
    }

    let note = |is_meant: fn(&str, bool) -> bool, text: &str| {
        let places = places(rows, Scalar::Json, is_meant);
        if !places.is_empty() {
            call.note(text.replace("{places}", &places.join(", ")));
        }
    };
    note(
        |json, _| values::has_long_number(json),
        &call.pointing(
            "JSON in {places} holds numbers that a double would change, which are shown as strings.",
            "execute_sql",
            "Cast it to text for the exact form, as to send it back.",
        ),
    );
    // Markdown shows JSON as code, which tells these apart by itself.
    if call.output.format != ReplyFormat::Markdown {
        note(
            |json, is_array| {
                if is_array { json.contains("\"null\"") } else { json.trim() == "null" }
            },
            "The null in {places} is JSON null, which is a value, and not SQL NULL. IS NULL tells them apart.",
        );
        note(
            |json, is_array| !is_array && json.starts_with('"'),
            "The text in {places} is a JSON string. To send it back, keep its double quotes.",
        );
    }
}

/// Names the first few cells of that kind for which `is_meant(text, is_array)` holds.
fn places(rows: &Rows, kind: Scalar, is_meant: impl Fn(&str, bool) -> bool) -> Vec<String> {
    let is_array = |shape| match shape {
        Shape::Scalar(scalar) => (scalar == kind).then_some(false),
        Shape::Array { element, .. } => (element == kind).then_some(true),
    };
    if !rows.types.iter().any(|of| is_array(of.shape).is_some()) {
        return Vec::new();
    }
    let (names, is_meant) = (&rows.distinct_names(), &is_meant);
    let cells = (0..rows.count()).flat_map(|row| {
        let cells = rows.texts(row).zip(&rows.types).zip(names);
        cells.filter_map(move |((text, of), name)| {
            let (text, is_array) = text.zip(is_array(of.shape))?;
            is_meant(text, is_array)
                .then(|| format!("{} of row {}", markdown::code(&shorten(name, 63)), row + 1))
        })
    });
    let mut places: Vec<String> = cells.take(MOST_PLACES_NAMED + 1).collect();
    if let Some(last) = places.get_mut(MOST_PLACES_NAMED) {
        *last = "and more".into();
    }
    places
}
