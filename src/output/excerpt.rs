//! Shows where in a caller's text an error lies.

use crate::sql::line_number;

/// This many characters of a long line are shown on each side of the error.
const REACH: usize = 60;

/// Gives the number of the character at byte `at`, counted from 1 as Postgres does.
pub(super) fn character_number(text: &str, at: usize) -> usize {
    text.get(..at).unwrap_or(text).chars().count() + 1
}

/// Gives the line that holds byte `at`, with a caret under that place.
pub(super) fn pointer(text: &str, at: usize) -> String {
    let (before, after) = text.split_at_checked(at).unwrap_or((text, ""));
    let before: String = visible(before.chars().rev()).into_iter().rev().collect();
    let after: String = visible(after.chars()).into_iter().collect();
    let start = format!("LINE {}: {before}", line_number(text, at));
    format!("{start}{after}\n{}^", " ".repeat(start.chars().count()))
}

/// Takes characters up to the end of the line or the most that are shown, and makes each one column
/// wide so that the caret lines up.
fn visible(chars: impl Iterator<Item = char>) -> Vec<char> {
    let line = chars.take_while(|c| !matches!(c, '\n' | '\r')).filter(|&c| c != '\u{feff}');
    let mut shown: Vec<char> =
        line.map(|c| if c.is_control() { ' ' } else { c }).take(REACH + 1).collect();
    if let Some(last) = shown.get_mut(REACH) {
        *last = '…';
    }
    shown
}
