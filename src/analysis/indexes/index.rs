//! An index that might be suggested, and whether another already does its job.

use super::{
    candidates::distinct,
    keys::{Key, bare, direction},
    partial::Predicate,
    searches::Method,
    usage::Usage,
};

const MAX_KEYS: usize = 4;
const MAX_EQUALITY_KEYS: usize = 3;
/// A B-tree refuses a value of over about 2,700 bytes, which such a column is likely to hold.
const MAX_AVERAGE_WIDTH: f64 = 1_000.0;

#[derive(Clone)]
pub struct Index {
    pub table_oid: u32,
    pub keys: Vec<Key>,
    pub predicate: Option<Predicate>,
    /// `None` for a B-tree, the only kind that is tried with hypopg.
    pub method: Option<Method>,
    /// The statement's end, from ON.
    pub target: String,
    /// What the planner's costs do not tell.
    pub reason: Option<String>,
    /// How many of the first keys are tested for equality, and so could be in any order.
    equalities: usize,
}

impl PartialEq for Index {
    fn eq(&self, other: &Self) -> bool {
        self.target == other.target
    }
}

impl Index {
    /// `None` if it has no key, or an existing index already starts with its keys.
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
            let mut columns = key.columns.iter().filter_map(|name| usage.table.column(name));
            !key.is_column || columns.all(|column| column.width <= MAX_AVERAGE_WIDTH)
        };
        let mut keys: Vec<Key> = distinct(equal.iter().filter(fits).cloned(), MAX_EQUALITY_KEYS);
        let equalities = keys.len();
        let is_descending = then.first().is_some_and(|first| first.modifiers.starts_with(" DESC"));
        for key in then.iter().take_while(fits) {
            if keys.len() < MAX_KEYS && keys.iter().all(|kept| kept.sql != key.sql) {
                let modifiers = if is_descending { reversed(key.modifiers) } else { key.modifiers };
                keys.push(Key { modifiers, ..key.clone() });
            }
        }
        let mut target = target(usage.name, &keys);
        target.extend(predicate.map(|predicate| format!(" WHERE {}", predicate.sql())));
        let (table_oid, predicate) = (usage.oid, predicate.cloned());
        let index =
            Self { table_oid, keys, predicate, method: None, target, reason: None, equalities };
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
            reason: None,
            equalities: 0,
        }
    }

    pub fn because(self, reason: String) -> Self {
        Self { reason: Some(reason), ..self }
    }

    /// How much it asks of a statement. The narrower of two indexes serves more of them.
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

pub fn target(table: &str, keys: &[Key]) -> String {
    format!("ON {table} ({})", spelled(keys).join(", "))
}

fn spelled(keys: &[Key]) -> Vec<String> {
    keys.iter().map(|key| format!("{}{}", key.sql, key.modifiers)).collect()
}

/// The same order, read from the other end.
fn reversed(modifiers: &'static str) -> &'static str {
    match modifiers {
        "" => " DESC",
        " DESC" => "",
        " NULLS FIRST" => " DESC NULLS LAST",
        " DESC NULLS LAST" => " NULLS FIRST",
        other => other,
    }
}
