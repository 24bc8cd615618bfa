//! What an object has beside its definition: its owner, grants, options and comment.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::{Key, World};
use crate::{analysis::forecast::meter::bytes, sql::quote_if_needed};

/// A role, or `None` for PUBLIC, and a right such as `SELECT`.
pub type Privilege = (Option<String>, String);

/// Whose new objects get default privileges: the role, the schema if only one, and the kind of
/// object as `pg_default_acl` writes it.
pub type DefaultScope = (String, Option<String>, char);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub enum Trait {
    Owner,
    Grant(Privilege),
    /// A relation's option, or a clause of a function, a policy or a trigger.
    Option(String),
    Comment,
    /// A policy, a trigger or the like, on which rights or data depend. It reads as a phrase.
    Guard(String),
    /// Any other part, such as an index or a default.
    Part(String),
    Column(String),
}

#[derive(Default, Clone, PartialEq)]
pub struct Held {
    /// `None` for what has been taken away.
    pub value: Option<String>,
    /// The statement that gave it or took it in so many words.
    pub stated_in: Option<usize>,
}

impl Held {
    pub fn of(value: impl Into<String>) -> Self {
        Self { value: Some(value.into()), stated_in: None }
    }
}

impl World {
    pub fn put_trait(&mut self, key: Key, which: Trait, mut held: Held) {
        self.meter.keep(2 * bytes::ENTRY);
        if matches!(which, Trait::Option(_)) {
            held.value = held.value.and_then(|value| match value.as_str() {
                "off" | "false" | "no" | "f" | "n" => None,
                "on" | "yes" | "t" | "y" => Some("true".into()),
                _ => Some(value),
            });
        }
        self.traits.entry(key).or_default().insert(which, held);
    }

    pub fn trait_of(&self, key: Key, which: &Trait) -> Option<&str> {
        self.traits.get(&key)?.get(which)?.value.as_deref()
    }

    /// Gives a new object its owner and its default privileges.
    pub fn endow(&mut self, key: Key, schema: &str, kind: char) {
        for (which, held) in self.endowment(schema, kind) {
            self.put_trait(key, which, held);
        }
    }

    pub fn endowment(&self, schema: &str, kind: char) -> Vec<(Trait, Held)> {
        let role = &self.settings.role;
        let mut privileges = self.default_grants_in(&(role.clone(), None, kind));
        privileges.extend(self.default_grants_in(&(role.clone(), Some(schema.into()), kind)));
        let grants =
            privileges.into_iter().map(|privilege| (Trait::Grant(privilege), Held::of("")));
        grants.chain([(Trait::Owner, Held::of(role))]).collect()
    }

    pub fn default_grants_in(&self, scope: &DefaultScope) -> BTreeSet<Privilege> {
        let built_in = match scope {
            (_, None, 'f') => Some((None, "EXECUTE".into())),
            (_, None, 'T') => Some((None, "USAGE".into())),
            _ => None,
        };
        self.default_grants.get(scope).cloned().unwrap_or_else(|| built_in.into_iter().collect())
    }
}

/// As `GRANT` writes it.
pub fn grantee(role: Option<&String>) -> String {
    role.map_or_else(|| "PUBLIC".into(), |role| quote_if_needed(role))
}
