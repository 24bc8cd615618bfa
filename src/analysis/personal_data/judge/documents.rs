//! Walks the keys and values of a JSON document, and says where they are without giving any away.
//!
//! A sampled document may have been cut anywhere, which no parser of JSON would accept.

use std::collections::HashSet;

use super::{names, people};
use crate::{
    analysis::documents::{self, Path},
    secrets::{self, is_in},
};

/// This stands in a path for a key that may be data.
pub const ANY_KEY: &str = "*";
/// Anything deeper counts as if it were at this depth.
const MOST_DEPTH: usize = 8;
const LONGEST_KEY: usize = 40;
/// These words are common in keys, beside those that `names` knows.
const COMMON: &str = "data object attributes properties metadata meta details info payload body headers request \
    response params context event before after changes items fields settings preferences account identity emergency \
    delivery card bank payment first last given family middle date of id key api access refresh token secret password \
    credentials auth authorization code note notes comment message description";

pub enum Part<'a> {
    Key {
        path: &'a Path,
        text: &'a str,
    },
    /// `name` is the nearest key above the value, or the label beside it.
    Value {
        path: &'a Path,
        name: Option<&'a str>,
        text: &'a str,
    },
}

/// The words that are known to be no one's data, since the database's columns are named with them.
#[derive(Default)]
pub struct Vocabulary(HashSet<String>);

impl Vocabulary {
    pub fn new<'a>(columns: impl Iterator<Item = &'a str>) -> Self {
        let columns: HashSet<&str> = columns.collect();
        Self(columns.into_iter().flat_map(names::words).collect())
    }

    /// Writes a path with only those keys that are made of known words. No sample could prove that
    /// another key is not, say, a user's login.
    pub(super) fn spell(&self, path: &Path) -> String {
        let is_known = |word: &String| {
            (self.0.contains(word) || names::is_known(word) || is_in(COMMON, word))
                && !people::is_listed(word)
        };
        let shown = |key: &String| match names::words(key).iter().all(is_known) {
            true => key.clone(),
            false => ANY_KEY.into(),
        };
        let path = path.iter().map(|step| step.as_ref().map(shown)).collect();
        documents::spell(&path).replace(&format!("\"{ANY_KEY}\""), ANY_KEY)
    }
}

pub fn is_document(value: &str) -> bool {
    let mut marks = value.chars().filter(|c| !c.is_whitespace());
    matches!(
        (marks.next(), marks.next()),
        (Some('{'), Some('"' | '}')) | (Some('['), Some('"' | '{' | '[' | ']'))
    ) || value.starts_with('[') && serde_json::from_str::<serde::de::IgnoredAny>(value).is_ok()
}

pub fn walk(document: &str, mut visit: impl FnMut(Part)) {
    let (mut path, mut depth) = (Path::new(), 0_usize);
    // In `{"name": "phone", "value": "..."}`, the first says what the second is.
    let mut label = None::<String>;
    let mut rest = document;
    while let Some(mark) = rest.chars().next() {
        if let Some(text) = scalar(&mut rest) {
            if rest.trim_start().starts_with(':') {
                let key = if could_be_field(&text) { text.as_str() } else { ANY_KEY };
                path.pop();
                path.push(Some(ANY_KEY.into()));
                visit(Part::Key { path: &path, text: &text });
                path.pop();
                path.push(Some(key.into()));
            } else if mark == '"' || !is_in("true false null", &text) {
                let key = path.iter().flatten().next_back().map(String::as_str);
                let labelled = label.as_deref().filter(|_| key.is_some_and(secrets::is_content));
                visit(Part::Value { path: &path, name: labelled.or(key), text: &text });
                if key.is_some_and(secrets::is_label) {
                    label = Some(text).filter(|text| could_be_field(text));
                }
            }
            continue;
        }
        rest = rest.get(mark.len_utf8()..).unwrap_or_default();
        match mark {
            '{' | '[' => depth += 1,
            '}' | ']' => depth = depth.saturating_sub(1),
            _ => continue,
        }
        path.resize(depth.min(MOST_DEPTH), None);
        label = None;
    }
}

/// Takes a string, a number or a bare word from the start of the text.
fn scalar(rest: &mut &str) -> Option<String> {
    let Some(inner) = rest.strip_prefix('"') else {
        let end = rest.find(|c: char| c.is_whitespace() || "{}[]\",:".contains(c));
        let (word, after) = rest.split_at_checked(end.unwrap_or(rest.len()))?;
        *rest = after;
        return (!word.is_empty()).then(|| word.into());
    };
    let mut is_escaped = false;
    let end = inner.find(|c| {
        let ends = c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        ends
    });
    let (quoted, after) = rest.split_at_checked(end.map_or(rest.len(), |end| end + 2))?;
    *rest = after;
    Some(serde_json::from_str(quoted).unwrap_or_else(|_| quoted.trim_matches('"').into()))
}

/// Other keys are data, such as ids and addresses, and are counted together.
fn could_be_field(key: &str) -> bool {
    key.len() <= LONGEST_KEY
        && key.contains(char::is_alphabetic)
        && key.chars().all(|c| c.is_alphanumeric() || "_- $".contains(c))
        && key.chars().filter(|c| c.is_numeric()).count() <= 1
}
