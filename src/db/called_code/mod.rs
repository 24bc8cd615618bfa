//! Which functions could a text end up running?
//!
//! Postgres records what views, policies, types and defaults refer to, and `follow.sql` walks
//! that. It does not record what a function's body refers to, so each body comes back here to be
//! read, and its words start the next round.

mod gate;
mod rows;

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::json;

pub use self::gate::{Cause, NoRead};
pub(super) use self::gate::{Cleared, Use};
pub(crate) use self::rows::RowReading;
use super::{Error, Param, Record, WriteTransaction};
use crate::sql::{self, OwnSql, Setval, Word, Words};

/// Real functions call each other a few deep.
const MOST_ROUNDS: usize = 30;

#[derive(Deserialize)]
struct Routine {
    oid: u32,
    /// With its schema.
    name: String,
    /// False while it is only planned, and so is inlined at most.
    runs: bool,
    /// What the catalogue alone shows to be wrong with it.
    cause: Option<Cause>,
    /// Whether the catalogue alone shows that it may read rows. Asked only under `seeks_rows`.
    reads_rows: bool,
    /// Only a body in SQL or PL/pgSQL is given.
    body: Option<String>,
    is_procedural: bool,
}

/// A search that goes outwards from one text.
#[derive(Default)]
struct Walk {
    /// Whether the text may write, so that triggers, rules and defaults run too.
    follows_writes: bool,
    /// Whether the search is for what could get a row's value into a plan.
    seeks_rows: bool,
    /// Whether the first words are looked up along the search path. A body may have another.
    is_on_path: bool,
    waiting: BTreeSet<(Word, bool)>,
    operators: BTreeSet<String>,
    runs: bool,
    asked: BTreeSet<(Word, bool)>,
    read: BTreeSet<(u32, bool)>,
}

enum Outcome<T> {
    Found(T),
    Nothing,
    TooDeep,
}

impl Walk {
    fn add(&mut self, words: Words, runs: bool) {
        let new = words.names.into_iter().map(|word| (word, runs));
        self.waiting.extend(new.filter(|word| !self.asked.contains(word)));
        self.operators.extend(words.operators);
        self.runs |= runs;
    }

    /// Stops at the first routine for which `pick` gives something. `fetch` runs a query of ours.
    async fn find<T>(
        mut self,
        mut fetch: impl AsyncFnMut(OwnSql, &[Param<'_>]) -> Result<Vec<Routine>, Error>,
        pick: impl Fn(&Routine, &Words) -> Option<T>,
    ) -> Result<Outcome<T>, Error> {
        for _ in 0..MOST_ROUNDS {
            let request = self.next_request();
            let sql = OwnSql::from(include_str!("follow.sql"))
                .filled("{cause}", include_str!("cause.sql"))
                .filled("{reads_rows}", include_str!("reads_rows.sql"));
            let mut has_read_any = false;
            for routine in fetch(sql, &[Some(&request)]).await? {
                let words = routine.body.as_deref().map(Words::of).unwrap_or_default();
                if let Some(found) = pick(&routine, &words) {
                    return Ok(Outcome::Found(found));
                }
                has_read_any |= routine.body.is_some();
                self.read.insert((routine.oid, routine.runs));
                self.add(words, routine.runs);
            }
            if !has_read_any {
                return Ok(Outcome::Nothing);
            }
        }
        Ok(Outcome::TooDeep)
    }

    fn next_request(&mut self) -> String {
        let waiting = std::mem::take(&mut self.waiting);
        let is_on_path = std::mem::take(&mut self.is_on_path);
        let request = json!({
            "words": waiting,
            "operators": Vec::from_iter(std::mem::take(&mut self.operators)).join(" "),
            "runs": self.runs,
            "is_on_path": is_on_path,
            "follows_writes": self.follows_writes,
            "seeks_rows": self.seeks_rows,
            "read": self.read,
        });
        self.asked.extend(waiting.into_iter().filter(|_| !is_on_path));
        request.to_string()
    }
}

impl WriteTransaction<'_> {
    /// Whether these statements could call `setval` through a function, a trigger or a default.
    pub(super) async fn reaches_setval(
        &mut self,
        statements: impl Iterator<Item = sql::Statement<'_>>,
    ) -> Result<bool, Error> {
        let mut walk = Walk { follows_writes: true, ..Walk::default() };
        for statement in statements {
            let body = sql::do_block_body(&statement);
            let mut words = Words::of(body.as_deref().unwrap_or(statement.text));
            // A direct call is dealt with where it stands.
            words.names.retain(|word| word.name != "setval");
            walk.add(words, true);
        }
        let calls_it = |routine: &Routine, _: &Words| {
            let is_it = routine.name == "pg_catalog.setval";
            (is_it || routine.body.as_deref().is_some_and(Setval::is_mentioned_in)).then_some(())
        };
        // The JIT compiler would spend seconds on the walk's estimate, and the caller's setting must come back.
        self.own_script::<Record>("SAVEPOINT walk; SET LOCAL jit = off").await?;
        let found =
            walk.find(async |sql, params| self.records(sql, params).await, calls_it).await?;
        self.own_script::<Record>("ROLLBACK TO walk; RELEASE walk").await?;
        Ok(!matches!(found, Outcome::Nothing))
    }
}
