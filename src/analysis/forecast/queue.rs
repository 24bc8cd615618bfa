//! The transactions that a script would have to wait for, were it run now.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Forecast, Lock, world::Id};
use crate::db::{Error, Reader};

/// What the login may not see of another's session is `None`.
#[derive(Deserialize, Serialize)]
pub struct Blocker {
    pub pid: Option<i32>,
    pub user: Option<String>,
    pub application: Option<String>,
    pub state: Option<String>,
    pub transaction_seconds: Option<i32>,
    #[serde(skip_serializing)]
    relation: i32,
    #[serde(default)]
    pub table: String,
    pub lock: Lock,
    /// False if it is itself waiting, and so ahead in the queue.
    pub is_granted: bool,
    /// The first that would wait for it.
    #[serde(default)]
    pub statement: usize,
}

/// One entry for each transaction, the oldest first. `None` if the login may not look.
pub async fn blockers(
    reader: &mut Reader<'_>,
    forecast: &Forecast,
) -> Result<Option<Vec<Blocker>>, Error> {
    let mut needs: FxHashMap<Id, BTreeMap<Lock, usize>> = FxHashMap::default();
    for step in &forecast.steps {
        for touch in &step.touches {
            for lock in [touch.lock, touch.waits_as] {
                needs.entry(touch.table).or_default().entry(lock).or_insert(step.number);
            }
        }
    }
    let tables = serde_json::json!(needs.keys().collect::<Vec<_>>()).to_string();
    let held: Vec<Blocker> = match reader.records(include_str!("queue.sql"), &[Some(&tables)]).await
    {
        Err(error) if error.sqlstate() == Some("42501") => return Ok(None),
        held => held?,
    };
    let mut blockers: Vec<Blocker> = Vec::new();
    for mut blocker in held {
        let id = Id::from(blocker.relation.cast_unsigned());
        let waiting = needs.get(&id).into_iter().flatten();
        let waiting = waiting.filter(|(lock, _)| lock.conflicts_with(blocker.lock));
        let Some(first) = waiting.map(|(_, number)| *number).min() else { continue };
        (blocker.statement, blocker.table) = (first, forecast.table(id).name.clone());
        match blockers.last_mut().filter(|last| last.pid == blocker.pid) {
            Some(same) if (first, same.lock) < (same.statement, blocker.lock) => *same = blocker,
            Some(_) => {}
            None => blockers.push(blocker),
        }
    }
    Ok(Some(blockers))
}
