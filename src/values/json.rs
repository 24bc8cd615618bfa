//! Makes json and jsonb values compact, and safe for a parser that reads numbers as doubles.

use serde::de::IgnoredAny;

use super::ByteSet;

static ESCAPED: ByteSet = ByteSet::new(b"\"\\", 0x20..0x100);

const PART_BYTES: usize = 32 * 1024;

/// Parsers in clients give up at about 128 levels, and the reply adds some of its own.
const MAX_DEPTH: usize = 100;
/// A double holds every decimal of this many digits, as long as it has no exponent.
const SAFE_DIGITS: usize = 15;

/// Turns each number that a double would change into a string. Gives `None` if a client might fail
/// to parse the value.
pub(super) fn exact(text: &str) -> Option<String> {
    serde_json::from_str::<IgnoredAny>(text).ok()?;
    let mut out = String::with_capacity(text.len());
    let mut depth = 0_usize;
    for (first, token) in tokens(text) {
        match first {
            b' ' | b'\t' | b'\n' | b'\r' => continue,
            b'-' | b'0'..=b'9' if !double_holds(token) => {
                write_string(token, &mut out);
                continue;
            }
            // The json type lets half of a surrogate pair through.
            b'"' if token.contains("\\u") => drop(serde_json::from_str::<String>(token).ok()?),
            b'[' | b'{' if depth == MAX_DEPTH => return None,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        out.push_str(token);
    }
    Some(out)
}

/// Whether `exact` would turn any number in `text` into a string.
pub fn has_long_number(text: &str) -> bool {
    tokens(text).any(|(first, token)| matches!(first, b'-' | b'0'..=b'9') && !double_holds(token))
}

/// Splits valid JSON into strings, numbers and single bytes, and gives each with its first byte.
fn tokens(mut rest: &str) -> impl Iterator<Item = (u8, &str)> {
    std::iter::from_fn(move || {
        let first = *rest.as_bytes().first()?;
        let length = match first {
            b'"' => string_length(rest)?,
            b'-' | b'0'..=b'9' => {
                rest.bytes().take_while(|byte| b"0123456789+-.eE".contains(byte)).count()
            }
            _ => 1,
        };
        let (token, after) = rest.split_at_checked(length)?;
        rest = after;
        Some((first, token))
    })
}

pub fn is_number(text: &str) -> bool {
    let is_count =
        matches!(text.as_bytes(), [b'1'..=b'9', rest @ ..] if rest.iter().all(u8::is_ascii_digit));
    is_count
        || text.starts_with(|c: char| c == '-' || c.is_ascii_digit())
            && serde_json::from_str::<IgnoredAny>(text).is_ok()
}

pub fn write_string(text: &str, out: &mut String) {
    // Most text needs no escape, and so no allocation.
    if !ESCAPED.occurs_in(text) {
        out.push('"');
        out.push_str(text);
        out.push('"');
        return;
    }
    // The text is escaped in parts, since the library's copy of it could be six times its size.
    out.push('"');
    let mut rest = text;
    while let Some((part, later)) = rest.split_at_checked(rest.floor_char_boundary(PART_BYTES))
        && !part.is_empty()
    {
        let quoted = serde_json::to_string(part).unwrap_or_default();
        out.push_str(quoted.get(1..quoted.len().saturating_sub(1)).unwrap_or_default());
        rest = later;
    }
    out.push('"');
}

/// Gives the length in bytes of the JSON string that `text` starts with, including both quotes.
fn string_length(text: &str) -> Option<usize> {
    let mut bytes = text.bytes().enumerate().skip(1);
    loop {
        match bytes.next()? {
            (at, b'"') => return Some(at + 1),
            (_, b'\\') => drop(bytes.next()),
            _ => {}
        }
    }
}

/// Whether reading `number` as a double and printing it again gives the same digits.
fn double_holds(number: &str) -> bool {
    if number.len() <= SAFE_DIGITS && !number.contains(['e', 'E']) {
        return true;
    }
    let double = number.parse::<f64>().ok().filter(|double| double.is_finite());
    double.is_some_and(|double| {
        significant_digits(&format!("{double:e}")) == significant_digits(number)
    })
}

fn significant_digits(number: &str) -> String {
    let mantissa = number.split(['e', 'E']).next().unwrap_or_default();
    mantissa.replace(['-', '.'], "").trim_matches('0').to_owned()
}
