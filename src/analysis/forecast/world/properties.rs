//! Holds an object's properties: the owner, grants, options and comment that it has beside its
//! definition. These are what is lost when an object is dropped and created again.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::{ObjectKey, World};
use crate::{analysis::forecast::meter::bytes, sql::quote_if_needed};

/// A role, or `None` for PUBLIC, with a right such as `SELECT`.
pub type Privilege = (Option<String>, String);

/// Says which new objects get a default privilege. It has the role that creates them, their schema
/// if it is only one, and their kind as a letter of `pg_default_acl`.
pub type DefaultScope = (String, Option<String>, char);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub enum Property {
    Owner,
    Grant(Privilege),
    /// This is a relation's option, or a clause of a function, a policy or a trigger.
    Option(String),
    Comment,
    /// This phrase describes a policy, a trigger or another part on which rights or data depend.
    Guard(String),
    /// This phrase describes any other part, such as an index or a default.
    Part(String),
    Column(String),
}

#[derive(Default, Clone, PartialEq)]
pub struct PropertyValue {
    /// This is `None` if the property has been taken away.
    pub value: Option<String>,
    /// This statement gave the property or took it away explicitly.
    pub set_by_statement: Option<usize>,
}

impl PropertyValue {
    pub fn of(value: impl Into<String>) -> Self {
        Self { value: Some(value.into()), set_by_statement: None }
    }
}

impl World {
    pub fn put_property(&mut self, key: ObjectKey, which: Property, mut entry: PropertyValue) {
        self.meter.charge_memory(2 * bytes::ENTRY);
        if matches!(which, Property::Option(_)) {
            entry.value = entry.value.and_then(|value| match value.as_str() {
                "off" | "false" | "no" | "f" | "n" => None,
                "on" | "yes" | "t" | "y" => Some("true".into()),
                _ => Some(value),
            });
        }
        self.properties.entry(key).or_default().insert(which, entry);
    }

    pub fn property(&self, key: ObjectKey, which: &Property) -> Option<&str> {
        self.properties.get(&key)?.get(which)?.value.as_deref()
    }

    /// Gives a new object its owner and its default privileges.
    pub fn add_initial_properties(&mut self, key: ObjectKey, schema: &str, kind: char) {
        for (which, entry) in self.initial_properties(schema, kind) {
            self.put_property(key, which, entry);
        }
    }

    /// Lists the owner and the privileges that a new object of that kind gets in that schema.
    pub fn initial_properties(&self, schema: &str, kind: char) -> Vec<(Property, PropertyValue)> {
        let role = &self.settings.role;
        let mut privileges = self.default_grants_in(&(role.clone(), None, kind));
        privileges.extend(self.default_grants_in(&(role.clone(), Some(schema.into()), kind)));
        let grants = privileges
            .into_iter()
            .map(|privilege| (Property::Grant(privilege), PropertyValue::of("")));
        grants.chain([(Property::Owner, PropertyValue::of(role))]).collect()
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

/// Writes a role as `GRANT` takes it.
pub fn grantee(role: Option<&String>) -> String {
    role.map_or_else(|| "PUBLIC".into(), |role| quote_if_needed(role))
}
