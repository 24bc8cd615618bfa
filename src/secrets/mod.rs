//! What counts as a secret, wherever this server chooses what to show: in logs, in other people's
//! SQL, in profiles and in previews. A secret is known by the name that it is kept under, or by its
//! shape. This is a courtesy and no boundary: a caller who asks for a column gets it.

mod documents;
mod names;
mod outline;
mod places;
mod shapes;
mod statements;

pub use self::{
    documents::masked_json,
    names::{is_content, is_label, marks, marks_column, marks_in_sql, marks_number},
    shapes::{is_within_in_sql, masked_text},
    statements::{masked_sql, masked_strings},
};

/// Stands in the place of a secret.
pub const WITHHELD: &str = "[withheld]";
