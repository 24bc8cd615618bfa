//! Finds the transactions that a script would have to wait for, if it were run now.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Forecast, Lock, world::Id};
use crate::db::{Error, Reader};

/// A transaction with a lock that conflicts with one of the script's. A field is `None` if the
/// login may not see it.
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
    /// This is false if the transaction is itself waiting, and so is ahead of the script in the
    /// queue.
    pub is_granted: bool,
    /// This is the number of the first statement that would wait.
    #[serde(default)]
    pub statement: usize,
}

/// Lists each blocking transaction once, with the oldest first. Gives `None` if the login may not
/// read the locks.
pub async fn blockers(
    reader: &mut Reader<'_>,
    forecast: &Forecast,
) -> Result<Option<Vec<Blocker>>, Error> {
    let mut needs: FxHashMap<Id, BTreeMap<Lock, usize>> = FxHashMap::default();
    for step in &forecast.steps {
        for effect in &step.effects {
            for lock in [effect.lock, effect.waits_as] {
                needs.entry(effect.table).or_default().entry(lock).or_insert(step.number);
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
