//! The server as a whole: which one it is, when it started, and how it is set.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::changes::{Change, Event};
use crate::{
    analysis::workload::Span,
    db::{Error, Reader},
    sql::OwnSql,
};

/// The name of a setting that `ALTER ROLE` or `ALTER DATABASE` has made holds this.
const FOR_SOME: &str = " for ";
const UNSET: &str = "not set";

/// Its times are by Postgres's clock.
#[derive(Serialize, Deserialize, Default)]
pub struct Server {
    started_ms: u64,
    read_ms: u64,
    settings: Vec<Setting>,
    /// While this stays the same, so does every object's definition.
    pub fingerprint: String,
}

#[derive(Serialize, Deserialize)]
struct Setting {
    name: String,
    value: Option<String>,
    digest: i32,
}

/// Gives a name that no other database or login has. A restored copy has the same identifiers, so the address counts too.
pub async fn identity(reader: &mut Reader<'_>) -> Result<String, Error> {
    #[derive(Deserialize, Default)]
    struct Row {
        identity: String,
    }
    let sql = |system| OwnSql::from(include_str!("identity.sql")).filled("{system}", system);
    let mut rows = match reader
        .records::<Row>(sql("(pg_control_system()).system_identifier"), &[])
        .await
    {
        // Some providers withhold that function.
        Err(error) if error.sqlstate() == Some("42501") => reader.records(sql("NULL"), &[]).await?,
        rows => rows?,
    };
    let whole = [rows.pop().unwrap_or_default().identity, reader.lasting_place()].join(" ");
    Ok(hex::encode(Sha256::digest(whole).get(..16).unwrap_or_default()))
}

impl Server {
    pub async fn read(reader: &mut Reader<'_>) -> Result<Self, Error> {
        Ok(reader.records(include_str!("server.sql"), &[]).await?.pop().unwrap_or_default())
    }

    /// Whether this is the server that `earlier` was read from. One that has restarted since then may be.
    pub fn follows(&self, earlier: &Self) -> bool {
        self.started_ms == earlier.started_ms || self.started_ms >= earlier.read_ms
    }

    pub fn changes_since(&self, earlier: &Self, span: Span) -> Vec<Change> {
        let mut changes = Vec::new();
        if !self.follows(earlier) {
            changes.push(Change::of_server(span, "", Event::OtherServer));
        } else if self.started_ms != earlier.started_ms {
            let time =
                span.to.saturating_sub(self.read_ms.saturating_sub(self.started_ms)).max(span.from);
            changes.push(Change::of_server(Span { from: time, to: time }, "", Event::Restart));
        }
        let mut pairs = BTreeMap::<&str, (Option<&Setting>, Option<&Setting>)>::new();
        for setting in &earlier.settings {
            pairs.entry(&setting.name).or_default().0 = Some(setting);
        }
        for setting in &self.settings {
            pairs.entry(&setting.name).or_default().1 = Some(setting);
        }
        for (name, (before, after)) in pairs {
            let has_changed = match before.zip(after) {
                Some((before, after)) => before.digest != after.digest,
                // Others come and go with the login's rights, and with the libraries that its connection has loaded.
                None => name.contains(FOR_SOME),
            };
            let value =
                |one: Option<&Setting>| one.map_or(Some(UNSET.into()), |one| one.value.clone());
            let event = || Event::Setting { values: value(before).zip(value(after)) };
            changes.extend(has_changed.then(|| Change::of_server(span, name, event())));
        }
        changes
    }
}
