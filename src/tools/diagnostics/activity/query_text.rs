//! How much of other people's SQL is shown.

use serde_json::Value;

use crate::db::Row;

/// Where a password starts in other people's SQL: after the word, or in a URL.
pub const PASSWORD_ONWARDS: &str =
    r"(password(?=\s*(?:=(?!\s*\$\d)|(?:e|u&)?'|\$\w*\$))|://[^\s:/@]*:(?=[^\s@]*@)).*";
const SHOWN_CHARS: usize = 200;
/// Enough for those even in SQL_ASCII, where Postgres counts bytes and could split a character.
pub const FETCHED_LENGTH: &str = "800";

pub fn cut(query: &mut String) {
    if let Some((at, _)) = query.char_indices().nth(SHOWN_CHARS) {
        query.truncate(at);
    }
}

pub fn cut_in(rows: &mut [Row]) {
    for row in rows {
        if let Some(Value::String(query)) = row.get_mut("query") {
            cut(query);
        }
    }
}
