//! Holds the publications for logical replication, and knows which writes Postgres refuses because
//! of them.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::{Id, Index, Rule, TEMPORARY, TableKind, World, event};
use crate::{db::catalogue::ReplicaIdentity, sql::quote_if_needed};

#[derive(Default, Clone, Deserialize)]
pub struct Publication {
    pub has_all_tables: bool,
    pub has_updates: bool,
    pub has_deletes: bool,
    pub schemas: BTreeSet<Id>,
    pub tables: BTreeMap<Id, PublishedTable>,
}

/// A table that a publication lists by name.
#[derive(Clone, Deserialize)]
pub struct PublishedTable {
    pub id: Id,
    /// Only these columns are published. `None` means all of them.
    pub columns: Option<Vec<i16>>,
    /// The table's `WHERE` uses these columns.
    pub filter: Vec<i16>,
}

/// What a subscriber is sent so that it can find the old row.
enum Identity {
    Missing,
    WholeRow,
    /// The list is empty if the table was not read in full.
    Columns(Vec<String>),
}

impl World {
    /// Finds the publications that include the table: by its name, its parent or its schema, or
    /// because they are for all tables.
    pub fn publications_of(&self, id: Id) -> Vec<(&String, &Publication)> {
        let table = self.table(id);
        let can_be_published = matches!(table.kind, TableKind::Table | TableKind::Partitioned)
            && !table.is_unlogged
            && ![TEMPORARY, "pg_catalog"].contains(&table.schema.as_str());
        if self.publications.is_empty() || !can_be_published {
            return Vec::new();
        }
        let with_ancestors = self.with_ancestors(id);
        let has = |publication: &Publication, id: &Id| {
            let schema = self.schemas.get(&self.table(*id).schema);
            publication.has_all_tables
                || publication.tables.contains_key(id)
                || schema.is_some_and(|schema| publication.schemas.contains(schema))
        };
        self.publications
            .iter()
            .filter(|(_, own)| with_ancestors.iter().any(|id| has(own, id)))
            .collect()
    }

    /// Gives the reason why Postgres refuses every `UPDATE` or `DELETE` of the table's own rows, if
    /// it does. `events` says which of the two are meant.
    pub fn refusal_to_publish(&self, id: Id, events: u8) -> Option<String> {
        let mut publishers = self.publications_of(id);
        publishers.retain(|(_, own)| {
            (own.has_updates && events & event::UPDATE != 0)
                || (own.has_deletes && events & event::DELETE != 0)
        });
        if publishers.is_empty() || !self.table(id).has_storage() || !self.has_table(id) {
            return None;
        }
        let identity = self.identity_of(id);
        publishers.into_iter().find_map(|(name, publication)| {
            let member = self
                .with_ancestors(id)
                .into_iter()
                .find_map(|id| Some((self.table(id), publication.tables.get(&id)?)));
            let listed =
                member.and_then(|(table, member)| Some(table.names_of(member.columns.as_ref()?)));
            let filtered =
                member.map(|(table, member)| table.names_of(&member.filter)).unwrap_or_default();
            let why = match (&identity, listed) {
                (Identity::Missing, _) => "it has no replica identity",
                (Identity::WholeRow, Some(_)) => {
                    "its list of columns does not cover REPLICA IDENTITY FULL"
                }
                (Identity::Columns(key), Some(listed))
                    if !key.iter().all(|own| listed.contains(own)) =>
                {
                    "its list of columns lacks a part of the replica identity"
                }
                (Identity::Columns(key), _)
                    if !key.is_empty() && !filtered.iter().all(|own| key.contains(own)) =>
                {
                    "its row filter uses a column outside the replica identity"
                }
                _ => return None,
            };
            Some(format!(
                "{} is in the publication {}, and {why}",
                self.name_of(id),
                quote_if_needed(name)
            ))
        })
    }

    fn identity_of(&self, id: Id) -> Identity {
        let table = self.table(id);
        let index = match table.identity.unwrap_or(ReplicaIdentity::PrimaryKey) {
            ReplicaIdentity::Nothing => return Identity::Missing,
            ReplicaIdentity::Full => return Identity::WholeRow,
            ReplicaIdentity::Index => table.identity_index.and_then(|id| self.indexes.get(&id)),
            ReplicaIdentity::PrimaryKey => {
                self.with_ancestors(id).into_iter().find_map(|id| self.primary_index(id))
            }
        };
        match index.filter(|index| !index.shape.is_deferrable) {
            Some(index) => Identity::Columns(self.table(index.table).names_of(&index.shape.keys)),
            None if table.has_identity_index && !table.has_known_columns => {
                Identity::Columns(Vec::new())
            }
            None => Identity::Missing,
        }
    }

    fn primary_index(&self, id: Id) -> Option<&Index> {
        let key = self.constraints_of(id).find(|key| matches!(key.rule, Rule::PrimaryKey))?;
        self.indexes_of(id).find(|index| index.constraint == Some(key.id))
    }
}
