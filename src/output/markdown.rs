//! Writes text from the database or the caller into Markdown, so that it cannot act as markup.
//!
//! Only what would otherwise take effect is escaped, since a model reads the source.

use std::fmt::Write;

use crate::values::{ByteSet, Value, cut_mark};

static MAY_NEED_ESCAPE: ByteSet = ByteSet::new(b"\\|`*_~<[&", 0x20..0x7f);

/// Escapes `text` for a table cell, a heading or the middle of a line.
pub fn inline(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    write_text(text, &mut out);
    out
}

/// Writes `text` as inline code, for use outside a table. Line breaks become spaces, as they would
/// when rendered.
pub fn code(text: &str) -> String {
    let fence = "`".repeat(longest_backtick_run(text) + 1);
    let padding = if text.starts_with('`') || text.ends_with('`') { " " } else { "" };
    [&fence, padding, &text.replace(['\n', '\r'], " "), padding, &fence].concat()
}

/// Writes `text` in a fenced block, with a fence that the text cannot close.
pub fn code_block(language: &str, text: &str) -> String {
    let fence = fence_for(text);
    format!("{fence}{language}\n{text}\n{fence}")
}

/// Gives `text` with plain line ends, and with an escape for each other character that cannot be
/// seen.
pub fn visible(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").trim_start_matches('\u{feff}').chars() {
        match c {
            '\n' | '\r' => out.push('\n'),
            _ if c != '\t' && is_hidden(c) => write_code_point(c, &mut out),
            _ => out.push(c),
        }
    }
    out
}

pub(super) fn fence_for(text: &str) -> String {
    "`".repeat((longest_backtick_run(text) + 1).max(3))
}

pub(super) fn write_cell(value: &Value, out: &mut String) {
    match value {
        Value::Null => out.push_str("_null_"),
        Value::Literal(text) => out.push_str(text),
        Value::Text(text) => write_text(text, out),
        Value::Json(json) => {
            // Pipes and hidden characters occur only inside JSON strings, where an escape means the
            // same.
            let mut visible = String::with_capacity(json.len());
            for c in json.chars() {
                match c {
                    '|' => visible.push_str("\\|"),
                    _ if is_hidden(c) => write_code_point(c, &mut visible),
                    _ => visible.push(c),
                }
            }
            out.push_str(&code(&visible));
        }
        Value::Cut { head, length } => {
            escape(head, out);
            out.push_str(&cut_mark(*length));
        }
    }
}

/// Puts quotes around text that a table would hide: empty text, or text with a space at either end.
fn write_text(text: &str, out: &mut String) {
    if text.is_empty()
        || text.starts_with(char::is_whitespace)
        || text.ends_with(char::is_whitespace)
    {
        out.push('"');
        escape(text, out);
        out.push('"');
    } else {
        if text.starts_with('"') && text.ends_with('"') {
            out.push('\\');
        }
        escape(text, out);
        // Table parsers take a pipe after any backslash for text, even after an escaped one.
        if text.ends_with('\\') {
            out.push(' ');
        }
    }
}

fn escape(text: &str, out: &mut String) {
    if MAY_NEED_ESCAPE.occurs_in(text) { escape_marks(text, out) } else { out.push_str(text) }
}

fn escape_marks(text: &str, out: &mut String) {
    let is_repeated = |mark| text.matches(mark).nth(1).is_some();
    let paired: Vec<char> =
        ['`', '*', '_', '~'].into_iter().filter(|&mark| is_repeated(mark)).collect();
    let has_link = text.contains("](") || text.contains("]:");
    let has_entity = text.contains(';');
    let has_address = text.contains('@') && text.contains('>');

    let mut previous = ' ';
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        let next = chars.peek().copied().unwrap_or(' ');
        let takes_effect = match c {
            '\\' | '|' => true,
            // Within a word, an underscore cannot open emphasis.
            '_' => paired.contains(&c) && !previous.is_alphanumeric(),
            '`' | '*' | '~' => paired.contains(&c),
            '<' => next.is_ascii_alphabetic() || matches!(next, '/' | '!' | '?') || has_address,
            // A bracket after an ellipsis would pass for our mark on a cut value.
            '[' => has_link || previous == '…',
            '&' => has_entity && (next.is_ascii_alphabetic() || next == '#'),
            _ => false,
        };
        match c {
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            _ if is_hidden(c) => write_code_point(c, out),
            _ if takes_effect => out.extend(['\\', c]),
            _ => out.push(c),
        }
        previous = c;
    }
}

/// Whether the character breaks a line, reorders it or cannot be seen.
fn is_hidden(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200b}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

fn write_code_point(c: char, out: &mut String) {
    // Writing to a String cannot fail.
    let _ = write!(out, "\\u{:04x}", u32::from(c));
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}
