//! Answers "which keys do the documents in this column of JSON have?".
//!
//! It walks a sample of the documents to a fixed depth, and counts each path with its types. A key
//! with only a few short strings shows them. The walk stops at a key that names a secret.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::value::RawValue;

use crate::secrets;

const MOST_DEPTH: usize = 4;
const MOST_KEYS: usize = 40;
/// A key with more values than this is no category, and shows none.
const MOST_VALUES: usize = 6;
const LONGEST_VALUE: usize = 40;
const KEY_CHARS: usize = 60;

/// The keys that lead to a value. `None` stands for any element of an array.
pub type Path = Vec<Option<String>>;

#[derive(Serialize)]
pub struct Key {
    pub path: String,
    pub types: BTreeSet<&'static str>,
    /// The share of the documents that were read which have this key.
    pub share: f64,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub values: BTreeSet<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub secret: bool,
}

#[derive(Default)]
struct Tally {
    documents: usize,
    last_document: Option<usize>,
    types: BTreeSet<&'static str>,
    strings: usize,
    values: BTreeSet<String>,
    is_free_text: bool,
}

/// Gives the commonest keys, and how many there are in all.
pub fn keys(documents: &[String]) -> (Vec<Key>, usize) {
    let mut tallies = BTreeMap::new();
    for (number, document) in documents.iter().enumerate() {
        if let Ok(value) = serde_json::from_str(document) {
            visit(value, &mut Path::new(), number, &mut tallies);
        }
    }
    // That a document is an object, or an array has objects, goes without saying.
    tallies.retain(|path: &Path, tally: &mut Tally| {
        matches!(path.last(), Some(Some(_))) || tally.types != BTreeSet::from(["object"])
    });
    let total = tallies.len();
    let mut tallies = Vec::from_iter(tallies);
    tallies.sort_by_key(|(path, tally)| (std::cmp::Reverse(tally.documents), path.len()));
    tallies.truncate(MOST_KEYS);
    tallies.sort_by(|a, b| a.0.cmp(&b.0));
    let keys = tallies.into_iter().map(|(path, tally)| {
        let is_category = !tally.is_free_text && tally.strings > tally.values.len();
        Key {
            path: spell(&path),
            types: tally.types,
            share: tally.documents as f64 / documents.len() as f64,
            values: if is_category { tally.values } else { BTreeSet::new() },
            secret: is_secret(&path),
        }
    });
    (keys.collect(), total)
}

/// Writes a path in the notation of SQL/JSON, such as `$.items[*].sku`.
pub fn spell(path: &Path) -> String {
    let steps = path.iter().map(|step| match step {
        None => "[*]".into(),
        Some(key) if is_bare(key) => format!(".{key}"),
        Some(key) => format!(".{}", serde_json::json!(crate::output::shorten(key, KEY_CHARS))),
    });
    format!("${}", steps.collect::<String>())
}

pub fn is_secret(path: &Path) -> bool {
    path.iter().flatten().any(|key| secrets::marks(key))
}

fn is_bare(key: &str) -> bool {
    key.len() <= KEY_CHARS
        && key.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn visit(value: &RawValue, path: &mut Path, document: usize, tallies: &mut BTreeMap<Path, Tally>) {
    let json = value.get();
    let tally = tallies.entry(path.clone()).or_default();
    tally.documents += usize::from(tally.last_document.replace(document) != Some(document));
    tally.types.insert(match json.bytes().next() {
        Some(b'{') => "object",
        Some(b'[') => "array",
        Some(b'"') => "string",
        Some(b't' | b'f') => "boolean",
        Some(b'n') => "null",
        _ => "number",
    });
    if path.last().and_then(Option::as_deref).is_some_and(secrets::marks) {
        return;
    }
    let mut children: Vec<(Option<String>, &RawValue)> = Vec::new();
    if json.starts_with('"') {
        tally.count_string(json);
    } else if json.starts_with('{') && path.len() < MOST_DEPTH {
        let fields: BTreeMap<String, &RawValue> = serde_json::from_str(json).unwrap_or_default();
        let is_labelled = fields.iter().any(|(key, label)| {
            secrets::is_label(key) && label.get().starts_with('"') && secrets::marks(label.get())
        });
        let open = fields.into_iter().filter(|(key, _)| !(is_labelled && secrets::is_content(key)));
        children.extend(open.map(|(key, child)| (Some(key), child)));
    } else if json.starts_with('[') && path.len() < MOST_DEPTH {
        let elements: Vec<&RawValue> = serde_json::from_str(json).unwrap_or_default();
        children.extend(elements.into_iter().map(|child| (None, child)));
    }
    for (step, child) in children {
        path.push(step);
        visit(child, path, document, tallies);
        path.pop();
    }
}

impl Tally {
    fn count_string(&mut self, json: &str) {
        if self.is_free_text {
            return;
        }
        self.strings += 1;
        match serde_json::from_str::<String>(json) {
            Ok(text) if text.len() <= LONGEST_VALUE && secrets::masked_text(&text) == text => {
                self.values.insert(text);
                self.is_free_text = self.values.len() > MOST_VALUES;
            }
            _ => self.is_free_text = true,
        }
    }
}
