//! Converts array literals such as `{{1,NULL},{3,4}}` to nested JSON arrays.

use super::{Scalar, decode_scalar};

/// Postgres allows no more dimensions than this.
const MAX_DIMENSIONS: usize = 6;

/// Gives `None` if `text` is not a plain array. That includes `[0:1]={a,b}`, whose bounds would be
/// lost in JSON.
pub(super) fn to_json(text: &str, element: Scalar, delimiter: char) -> Option<String> {
    let mut out = String::with_capacity(text.len());
    let rest = dimension(text, element, delimiter, MAX_DIMENSIONS, &mut out)?;
    rest.is_empty().then_some(out)
}

/// Converts one pair of braces, and returns what follows it.
fn dimension<'a>(
    text: &'a str,
    element: Scalar,
    delimiter: char,
    levels: usize,
    out: &mut String,
) -> Option<&'a str> {
    let levels = levels.checked_sub(1)?;
    let mut rest = text.strip_prefix('{')?;
    out.push('[');
    let mut first = true;
    loop {
        if let Some(after) = rest.strip_prefix('}') {
            out.push(']');
            return Some(after);
        }
        if !std::mem::take(&mut first) {
            rest = rest.strip_prefix(delimiter)?;
            out.push(',');
        }
        rest = if rest.starts_with('{') {
            dimension(rest, element, delimiter, levels, out)?
        } else if let Some(quoted) = rest.strip_prefix('"') {
            let (item, after) = unquote(quoted)?;
            decode_scalar(&item, element).write_json(out);
            after
        } else {
            let (item, after) = rest.split_at_checked(rest.find([delimiter, '}'])?)?;
            match item {
                "NULL" => out.push_str("null"),
                _ => decode_scalar(item, element).write_json(out),
            }
            after
        };
    }
}

/// Gives the unescaped text up to the closing quote, and whatever follows that quote.
fn unquote(text: &str) -> Option<(String, &str)> {
    let mut item = String::new();
    let mut chars = text.chars();
    loop {
        match chars.next()? {
            '"' => return Some((item, chars.as_str())),
            '\\' => item.push(chars.next()?),
            other => item.push(other),
        }
    }
}
