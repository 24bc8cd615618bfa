//! Writes names and values into SQL text.
//!
//! A name that goes in here is plain: it is spelled as the catalogue holds it, without quotes.

use postgres_protocol::escape::{escape_identifier, escape_literal};

/// Puts a name in double quotes, which is right for every name on every version of Postgres.
pub fn quote_identifier(name: &str) -> String {
    escape_identifier(name)
}

/// Quotes a name only where Postgres's `quote_ident` would. This suits text that people read.
pub fn quote_if_needed(name: &str) -> String {
    match has_only_simple_characters(name) {
        // The parser's library knows which words are keywords.
        true => squawk_syntax::quote::quote_quoted_ident(name),
        false => quote_identifier(name),
    }
}

/// Writes `schema.name`, with each part quoted only if it needs to be.
pub fn qualified(schema: &str, name: &str) -> String {
    format!("{}.{}", quote_if_needed(schema), quote_if_needed(name))
}

/// Writes a string constant that means the same whatever `standard_conforming_strings` is set to.
pub(crate) fn quote_literal(text: &str) -> String {
    escape_literal(text).trim_start().to_owned()
}

/// Quotes one item for an array's text, such as `{"a","b"}`.
pub(crate) fn quote_array_item(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

/// Says whether a name has nothing but the characters that `quote_ident` leaves without quotes.
pub(crate) fn has_only_simple_characters(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_')
}

/// Writes an array as Postgres reads one from a parameter.
pub(crate) fn array_of(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items: Vec<String> =
        items.into_iter().map(|item| quote_array_item(&item.to_string())).collect();
    format!("{{{}}}", items.join(","))
}
