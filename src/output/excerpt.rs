//! Shows where in a caller's text an error lies.

use crate::sql::line_number;

/// How much of a long line is shown on each side of the place.
const REACH: usize = 60;

/// From 1, as Postgres counts.
pub(super) fn character_number(text: &str, at: usize) -> usize {
    text.get(..at).unwrap_or(text).chars().count() + 1
}

/// The line that holds byte `at`, and under it a caret.
pub(super) fn pointer(text: &str, at: usize) -> String {
    let (before, after) = text.split_at_checked(at).unwrap_or((text, ""));
    let before: String = visible(before.chars().rev()).into_iter().rev().collect();
    let after: String = visible(after.chars()).into_iter().collect();
    let start = format!("LINE {}: {before}", line_number(text, at));
    format!("{start}{after}\n{}^", " ".repeat(start.chars().count()))
}

/// Up to the end of the line or of the reach, one column for each character.
fn visible(chars: impl Iterator<Item = char>) -> Vec<char> {
    let line = chars.take_while(|c| !matches!(c, '\n' | '\r')).filter(|&c| c != '\u{feff}');
    let mut shown: Vec<char> =
        line.map(|c| if c.is_control() { ' ' } else { c }).take(REACH + 1).collect();
    if let Some(last) = shown.get_mut(REACH) {
        *last = '…';
    }
    shown
}
