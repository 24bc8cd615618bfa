//! Decides what counts as a secret, and withholds it wherever this server chooses what to show: in
//! logs, in other people's SQL, in profiles and in previews. This is a courtesy and not a boundary,
//! since a caller who asks for a column gets it.
//!
//! A secret is known by the name that it is kept under (`names`), or by its shape (`shapes`).
//! `documents` applies both to JSON. `statements` applies them to SQL, with `places` to find the
//! constants that stand where a secret goes.

mod documents;
mod names;
mod outline;
mod places;
mod shapes;
mod statements;

pub use self::{
    documents::masked_json,
    names::{is_content, is_in, is_label, marks, marks_column, marks_in_sql, marks_number, words},
    shapes::{is_within_in_sql, masked_text},
    statements::{masked_sql, masked_strings},
};

/// This text stands in the place of a secret.
pub const WITHHELD: &str = "[withheld]";

/// Only the part that is shown is masked, so a long script costs no more than a short one.
pub fn masked_start(sql: &str, most_chars: usize) -> String {
    let start = |text: &str| text.chars().take(most_chars).collect::<String>();
    let masked = masked_sql(&start(sql));
    let is_cut = [sql, &masked].iter().any(|text| text.chars().nth(most_chars).is_some());
    start(&masked) + &if is_cut { crate::values::cut_mark(sql.len()) } else { String::new() }
}
