//! The texts of statements, which a history keeps since Postgres may forget them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    Error,
    shelf::{KEPT_MS, Shelf},
};
use crate::{analysis::recorded::Run, secrets::masked_sql};

pub const TEXT_CHARS: usize = 1_000;
/// An application that keeps making new statements has only the costliest kept.
const MOST_TEXTS: usize = 20_000;

/// This says which statements have a text on the shelf.
#[derive(Serialize, Deserialize, Default)]
pub struct Texts(BTreeMap<i64, Worth>);

#[derive(Serialize, Deserialize, Default)]
struct Worth {
    last_run_ms: u64,
    total_ms: f64,
}

impl Texts {
    pub fn has(&self, id: i64) -> bool {
        self.0.contains_key(&id)
    }

    pub fn update(
        &mut self,
        shelf: &Shelf,
        runs: &[Run],
        new: &BTreeMap<i64, String>,
        now_ms: u64,
    ) -> Result<(), Error> {
        for run in runs.iter().filter(|run| new.contains_key(&run.id)) {
            self.0.entry(run.id).or_default();
        }
        for run in runs {
            if let Some(worth) = self.0.get_mut(&run.id) {
                *worth = Worth { last_run_ms: now_ms, total_ms: worth.total_ms + run.tally.ms };
            }
        }
        let mut by_worth: Vec<_> = self.0.iter().collect();
        by_worth.sort_by(|(_, one), (_, other)| other.total_ms.total_cmp(&one.total_ms));
        let unwanted = (by_worth.into_iter().enumerate()).filter(|(place, (_, worth))| {
            *place >= MOST_TEXTS || worth.last_run_ms + KEPT_MS <= now_ms
        });
        for id in unwanted.map(|(_, (id, _))| *id).collect::<Vec<_>>() {
            self.0.remove(&id);
            shelf.remove(&key_of(id))?;
        }
        let mut wanted = new.iter().filter(|(id, _)| self.has(**id));
        wanted.try_for_each(|(id, text)| shelf.put(&key_of(*id), &Some(masked_sql(text))))
    }
}

pub fn text_of(shelf: &Shelf, id: i64) -> Result<Option<String>, Error> {
    shelf.get(&key_of(id))
}

fn key_of(id: i64) -> String {
    format!("text/{id}")
}
