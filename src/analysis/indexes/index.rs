//! An index that might be suggested, and whether another already does its job.

use super::{distinct::distinct, predicate::Predicate, reasons::Reason, usage::Usage};
use crate::analysis::conditions::{Key, bare, direction};

const MAX_KEYS: usize = 4;
const MAX_EQUALITY_KEYS: usize = 3;
/// A B-tree refuses a value of over about 2,700 bytes, which such a column is likely to hold.
const MAX_AVERAGE_WIDTH: f64 = 1_000.0;

#[derive(Clone)]
pub struct Index {
    pub table_oid: u32,
    pub keys: Vec<Key>,
    pub predicate: Option<Predicate>,
    /// This is `None` for a B-tree, the only kind that is tried with hypopg.
    pub method: Option<Method>,
    /// This is its CREATE INDEX statement from ON to the end, which also identifies it.
    pub target: String,
    pub reasons: Vec<Reason>,
    /// How many of the first keys are tested for equality, and so could be in any order.
    equalities: usize,
}

/// A kind of index other than a B-tree.
#[derive(Clone)]
pub struct Method {
    pub name: String,
    /// In an index of pgvector's, one value takes this many bytes.
    pub vector_bytes: Option<f64>,
}

impl PartialEq for Index {
    fn eq(&self, other: &Self) -> bool {
        self.target == other.target
    }
}

impl Index {
    /// Gives `None` if it would have no key, or an existing index already starts with its keys.
    pub fn new(usage: &Usage, equal: &[Key], then: &[Key]) -> Option<Self> {
        Self::partial(usage, equal, then, None)
    }

    pub fn partial(
        usage: &Usage,
        equal: &[Key],
        then: &[Key],
        predicate: Option<&Predicate>,
    ) -> Option<Self> {
        let fits = |key: &&Key| {
            let mut columns = usage.table.columns_of(key);
            !key.is_column || columns.all(|column| column.width <= MAX_AVERAGE_WIDTH)
        };
        let mut keys: Vec<Key> = distinct(equal.iter().filter(fits).cloned(), MAX_EQUALITY_KEYS);
        let equalities = keys.len();
        let is_descending = then.first().is_some_and(|first| first.modifiers.starts_with(" DESC"));
        for key in then.iter().take_while(fits) {
            if keys.len() < MAX_KEYS && keys.iter().all(|kept| kept.sql != key.sql) {
                let modifiers = if is_descending { reversed(key.modifiers) } else { key.modifiers };
                keys.push(key.clone().with_modifiers(modifiers));
            }
        }
        let mut target = format!("ON {} ({})", usage.name, spelled(&keys).join(", "));
        target.extend(predicate.map(|predicate| format!(" WHERE {}", predicate.sql())));
        let (table_oid, predicate) = (usage.oid, predicate.cloned());
        let index = Self {
            table_oid,
            keys,
            predicate,
            method: None,
            target,
            reasons: Vec::new(),
            equalities,
        };
        let is_repeat = usage.table.indexes.iter().any(|existing| {
            let has_same_rows = match (&index.predicate, &existing.predicate) {
                (Some(own), Some(other)) => own.is_spelled_as(other),
                (own, other) => own.is_none() && other.is_none(),
            };
            existing.method == "btree" && has_same_rows && index.is_start_of(&existing.keys)
        });
        (!index.keys.is_empty() && !is_repeat).then_some(index)
    }

    /// `class` is an operator class with a space in front, or empty for the type's default.
    pub fn with_method(usage: &Usage, key: &Key, method: Method, class: &str) -> Self {
        Self {
            table_oid: usage.oid,
            keys: vec![key.clone()],
            predicate: None,
            target: format!("ON {} USING {} ({}{class})", usage.name, method.name, key.sql),
            method: Some(method),
            reasons: Vec::new(),
            equalities: 0,
        }
    }

    pub fn because(self, reason: Reason) -> Self {
        Self { reasons: vec![reason], ..self }
    }

    /// Counts what a statement must test to make full use of it. The narrower of two indexes serves
    /// more statements.
    pub fn width(&self) -> usize {
        let tested = self.predicate.iter().flat_map(|predicate| &predicate.keys);
        self.keys.len()
            + tested.filter(|key| self.keys.iter().all(|own| own.sql != key.sql)).count()
    }

    pub fn is_served_by(&self, other: &Self) -> bool {
        let kind = |index: &Self| (index.table_oid, index.predicate.as_ref().map(Predicate::sql));
        self.method.is_none()
            && other.method.is_none()
            && kind(self) == kind(other)
            && self.is_start_of(&spelled(&other.keys))
    }

    fn is_start_of(&self, other: &[String]) -> bool {
        // Equality is served in either direction, and an index can be read backwards.
        let comparable = |keys: &[String]| {
            let first_ordered = keys.get(self.equalities).map(|key| direction(key).1);
            let is_descending =
                first_ordered.is_some_and(|modifiers| modifiers.starts_with(" DESC"));
            let parts = keys.iter().enumerate().take(self.keys.len()).map(|(at, key)| {
                let (key, modifiers) = direction(key);
                let key = key
                    .strip_suffix(" text_pattern_ops")
                    .filter(|_| at < self.equalities)
                    .unwrap_or(key);
                let modifiers = match at < self.equalities {
                    true => "",
                    false if is_descending => reversed(modifiers),
                    false => modifiers,
                };
                bare(key) + modifiers
            });
            let mut parts: Vec<String> = parts.collect();
            parts.get_mut(..self.equalities).unwrap_or_default().sort();
            parts
        };
        comparable(&spelled(&self.keys)) == comparable(other)
    }
}

fn spelled(keys: &[Key]) -> Vec<String> {
    keys.iter().map(|key| format!("{}{}", key.sql, key.modifiers)).collect()
}

/// Gives the modifiers for the same order, read from the other end.
fn reversed(modifiers: &'static str) -> &'static str {
    match modifiers {
        "" => " DESC",
        " DESC" => "",
        " NULLS FIRST" => " DESC NULLS LAST",
        " DESC NULLS LAST" => " NULLS FIRST",
        other => other,
    }
}
