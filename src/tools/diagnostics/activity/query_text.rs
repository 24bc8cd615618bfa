//! How much of other people's SQL is shown.

use crate::toolbox::{Call, recorded};

const SHOWN_CHARS: usize = 200;
/// This is enough for the characters that are shown even in SQL_ASCII, where Postgres counts bytes
/// and could split a character.
pub const FETCHED_CHARS: usize = 1000;
/// This much of the budget is kept for a statement's figures and the notes beside its whole text.
const ROOM_FOR_THE_REST: usize = 900;

pub const SOME_ARE_CUT: &str = "Some statements are cut. Pass a query_id alone for its whole text.";

/// Leaves out what the caller may not see, and says whether it had to be cut.
pub fn shorten(call: &Call, query: &mut String) -> bool {
    // What was cut when it was fetched can be short once its secrets are gone.
    let came_cut = query.len() >= FETCHED_CHARS;
    *query = recorded::masked(call, query);
    let end = query.char_indices().nth(SHOWN_CHARS).map(|(at, _)| at);
    end.inspect(|&end| query.truncate(end)).is_some() || came_cut
}

/// Gives the start of `text` that fits a reply in either Markdown or JSON, and says whether that
/// leaves any out.
pub fn within(text: &str, budget: usize) -> (&str, bool) {
    let mut room = budget.saturating_sub(ROOM_FOR_THE_REST);
    for (at, c) in text.char_indices() {
        let size = match c {
            '"' | '\\' | '\n' | '\r' | '\t' => 2,
            // The fence around it grows at both ends.
            '`' => 3,
            _ if c.is_control() => 6,
            _ => c.len_utf16(),
        };
        match room.checked_sub(size) {
            Some(left) => room = left,
            None => return (text.get(..at).unwrap_or_default(), true),
        }
    }
    (text, false)
}
