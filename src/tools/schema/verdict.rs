//! Writes the review's summary, with which a review and a generated migration both begin.

use crate::output::{markdown, shorten};

/// Gives the lines cut to `room` in all, and the same as a heading with a list beneath it.
pub fn summary_within(lines: &[String], room: usize) -> (Vec<String>, String) {
    let each = room / lines.len().max(1);
    let lines: Vec<String> = lines.iter().map(|line| shorten(line, each).into_owned()).collect();
    let escaped: Vec<String> = lines.iter().map(|line| markdown::inline(line)).collect();
    (lines, format!("## {}", escaped.join("\n- ").replacen('\n', "\n\n", 1)))
}
