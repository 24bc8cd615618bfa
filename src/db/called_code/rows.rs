//! Could planning a text read rows?
//!
//! The planner runs a stable or immutable function whose arguments are constants. What that gives
//! can then show in an error, a cost or a condition, also to a caller who may see no rows.

use super::{Outcome, Routine, Walk};
use crate::{
    db::{Error, Reader},
    sql::{Act, Words, reads_relation},
};

pub enum RowReading {
    /// The function, with its schema.
    By(String),
    /// A name is escaped, or the calls go too deep to follow.
    InDoubt,
}

impl Reader<'_> {
    /// `None` if the planner would run nothing that may read a row.
    pub async fn row_reading_in_plan(&mut self, text: &str) -> Result<Option<RowReading>, Error> {
        let words = Words::of(text);
        if words.has_escaped_name {
            return Ok(Some(RowReading::InDoubt));
        }
        let mut walk = Walk { is_on_path: true, seeks_rows: true, ..Walk::default() };
        walk.add(words, false);
        let found =
            walk.find(async |sql, params| self.records_as_login(sql, params).await, reading);
        Ok(match found.await? {
            Outcome::Found(reading) => Some(reading),
            Outcome::TooDeep => Some(RowReading::InDoubt),
            Outcome::Nothing => None,
        })
    }
}

fn reading(routine: &Routine, words: &Words) -> Option<RowReading> {
    let in_body =
        |body| reads_relation(body) || Act::in_body(body, routine.is_procedural).is_some();
    let may_read = routine.cause.is_some()
        || routine.reads_rows
        || routine.body.as_deref().is_some_and(in_body);
    (routine.runs && may_read || words.has_escaped_name)
        .then(|| RowReading::By(routine.name.clone()))
}
