//! Notices the migrations that this server, or a runner of the application's, has recorded.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    changes::{Change, Event},
    objects::Objects,
};
use crate::{
    analysis::{history, workload::Span},
    db::{Error, Reader},
};

const MOST_ENTRIES: usize = 20;

/// This has the latest entries of each runner's table, by the table's name, or `None` if they could not be read.
#[derive(Serialize, Deserialize, Default)]
pub struct Migrations(BTreeMap<String, Option<Vec<String>>>);

impl Migrations {
    pub async fn read(reader: &mut Reader<'_>, earlier: &Self) -> Result<Self, Error> {
        let (tables, mut latest) = (history::tables_and_ledger(reader).await?, BTreeMap::new());
        for table in history::first_few(&tables) {
            let entries = table.read(reader, MOST_ENTRIES).await?.map(|history| {
                let applied = history.latest.into_iter().filter(|entry| !entry.has_failed);
                applied
                    .map(|entry| {
                        entry.id.into_iter().chain(entry.name).collect::<Vec<_>>().join(" ")
                    })
                    .collect()
            });
            // A table that is locked now is compared once it is free.
            let name = table.full_name();
            let entries = entries.or_else(|| earlier.0.get(&name)?.clone());
            latest.insert(name, entries);
        }
        Ok(Self(latest))
    }

    /// `has_gained_rows` is asked about a table that the login may not read, by its oid.
    pub fn changes_since(
        &self,
        earlier: &Self,
        span: Span,
        objects: &Objects,
        has_gained_rows: impl Fn(u32) -> bool,
    ) -> Vec<Change> {
        let mut changes = Vec::new();
        for (table, entries) in &self.0 {
            let names = match (entries, earlier.0.get(table)) {
                // Those that follow a known one are older, and have only moved up after a rollback.
                (Some(now), Some(Some(then))) => {
                    now.iter().take_while(|one| !then.contains(one)).cloned().map(Some).collect()
                }
                (Some(now), None) => now.iter().cloned().map(Some).collect(),
                _ => Vec::from_iter(
                    objects.oid_of(table).is_some_and(&has_gained_rows).then_some(None),
                ),
            };
            changes.extend(
                names
                    .into_iter()
                    .map(|name| Change::of_server(span, table, Event::Migration { name })),
            );
        }
        changes
    }
}
