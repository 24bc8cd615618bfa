//! Reads values in the forms that models really send, such as a list inside a string.
//!
//! Each error ends the sentence "The argument must be ...".

use serde_json::Value;

use crate::json::{self, Refusal};

/// This is above any real list, and far below the 65,535 parameters that Postgres takes.
pub const MAX_LIST_ITEMS: usize = 5_000;

/// Gives the option that is spelled exactly so, or else the only one that differs in nothing but letter case.
pub fn pick<'o>(options: &'o [String], text: &str) -> Option<&'o str> {
    let mut alike =
        options.iter().filter(|option| option.to_lowercase() == text.trim().to_lowercase());
    let sole = alike.next().filter(|_| alike.next().is_none());
    options.iter().find(|option| *option == text).or(sole).map(String::as_str)
}

/// Compares two names, and ignores letter case and whatever separates their words.
pub fn same_name(one: &str, other: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|c| !matches!(c, '_' | '-' | ' ')).map(|c| c.to_ascii_lowercase())
    }
    letters(one).eq(letters(other))
}

pub fn scalar_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

pub fn check_text(value: Value, min: usize, max: usize) -> Result<Value, String> {
    let text = match value {
        Value::String(text) => text,
        other => scalar_text(&other).ok_or("text")?,
    };
    if text.contains('\0') {
        return Err(
            "free of NUL characters, which Postgres cannot take (was it saved as UTF-16?)".into()
        );
    }
    match text.chars().count() {
        length if (min..=max).contains(&length) => Ok(text.into()),
        length => Err(format!("text of {min} to {max} characters, not {length}")),
    }
}

pub fn check_param(value: Value) -> Result<Value, String> {
    match value {
        Value::Null | Value::String(_) => Ok(value),
        Value::Array(_) => {
            Err("a flat list: a list inside it could mean a Postgres array or JSON, \
                                so write that value as text, \"{1,2}\" or \"[1,2]\""
                .into())
        }
        // Numbers keep every digit that the client sent.
        Value::Number(_) | Value::Bool(_) | Value::Object(_) => Ok(value.to_string().into()),
    }
}

/// Reads a list. It may also come as JSON text, or as a lone item.
pub fn items(value: Value, most: usize) -> Result<Vec<Value>, String> {
    let value = match value {
        Value::String(text) if text.trim_start().starts_with('[') => {
            json::parse_request(text.as_bytes()).map_err(|refusal| match refusal {
                Refusal::TooDeep(levels) => format!("nested at most {levels} levels deep"),
                Refusal::TooManyValues(values) => {
                    format!("a list of at most {most} items, and {values} JSON values in all")
                }
                Refusal::Contradiction(_) => "free of objects that give one key two values".into(),
                Refusal::Malformed(_) => "a list".to_owned(),
            })?
        }
        other => other,
    };
    match value {
        Value::Array(items) if items.len() > most => Err(format!("a list of at most {most} items")),
        Value::Array(items) => Ok(items),
        Value::Object(_) => Err("a list".into()),
        lone => Ok(vec![lone]),
    }
}
