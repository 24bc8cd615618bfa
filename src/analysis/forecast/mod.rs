//! Answers the question "what would this script do to the live database?", and runs none of it. For
//! each statement it predicts the locks, the tables that are scanned or rewritten, the data that is
//! lost and the objects that stop working, and it offers safer SQL where there is some. It reads
//! the part of the catalogue that the script can reach, builds a model of that in memory, and
//! applies the statements to the model one by one, by Postgres's own rules. What it cannot work out
//! is reported as unknown, and never as safe.
//!
//! `forecast` is the way in. Read the parts in this order:
//!
//! - `step` has the result: what one statement is expected to do.
//! - `facts` reads the catalogue, in one statement.
//! - `world` is the model, which holds the schema as the script has left it so far.
//! - `predict` has the rules for each kind of statement.
//! - `query` works out what the names and values in a query mean.
//! - `summary` condenses the steps, and `queue` finds the sessions that the script would wait for.
//! - `meter` bounds the work and the memory of all this.

mod conditions;
mod facts;
mod lock;
mod meter;
mod predict;
mod query;
mod queue;
mod step;
mod stop;
mod summary;
mod world;

use rustc_hash::FxHashMap;

use self::predict::Predictor;
pub use self::{
    lock::Lock,
    queue::{Blocker, blockers},
    step::{Break, Evidence, Retype, Step, TableEffect, Verdict},
};
use crate::{
    db::Reader,
    output::Failure,
    sql::{Statement, line_number, migration::Migration},
};

const MOST_STATEMENTS: usize = 10_000;

/// What a whole script is expected to do.
pub struct Forecast {
    /// There is one step for each statement, in the script's order.
    pub steps: Vec<Step>,
    /// These plain sentences hold for the script as a whole.
    pub notes: Vec<String>,
    /// These are the tables that some step has an effect on.
    tables: FxHashMap<world::Id, ExistingTable>,
}

/// A table as it is before the script.
pub struct ExistingTable {
    pub name: String,
    /// The size includes indexes and TOAST. A partitioned table's size is counted in its
    /// partitions.
    pub bytes: u64,
    /// This is the planner's estimate, or `None` if the rows were never counted.
    pub rows: Option<u64>,
}

/// Predicts what `sql` would do. It costs the database one statement, however long the script is.
pub async fn forecast(reader: &mut Reader<'_>, sql: &str) -> Result<Forecast, Failure> {
    let migration = Migration::read(sql).map_err(|unreadable| {
        Failure::new(format!("Line {}: {}", line_number(sql, unreadable.at), unreadable.reason))
    })?;
    if migration.steps.is_empty() {
        return Err(Failure::new(
            format!("The script holds no statement to run. {}", migration.notes().join(" "))
                .trim_end(),
        ));
    } else if migration.steps.len() > MOST_STATEMENTS {
        return Err(Failure::new(format!(
            "The script has more than {MOST_STATEMENTS} statements. Review it in parts."
        )));
    }
    // The rows of a COPY make no difference to what it locks.
    let texts =
        migration.steps.iter().map(|step| match step.statement.starts_with_any(&["copy"]) {
            true => step.statement.text.into(),
            false => step.statement.as_plain_lock().map_or_else(|| step.sql(), Into::into),
        });
    let texts: Vec<_> = texts.collect();
    let script: Vec<Statement> = texts.iter().map(|text| Statement { text, start: 0 }).collect();
    let facts = facts::read(reader, &script).await?;
    let lines = migration.steps.iter().map(|step| step.line);
    let asks_for_parts = migration.asks_for_parts(sql);
    let mut forecast =
        Predictor::new(facts).run(script.iter().zip(lines), &migration.parts(), asks_for_parts)?;
    let is_in_parts =
        asks_for_parts || forecast.steps.iter().any(|step| step.needs_own_transaction);
    forecast.notes.extend(if is_in_parts { migration.notes_in_parts() } else { migration.notes() });
    Ok(forecast)
}

/// Sums up a forecast in a few lines of plain text, with the verdict first. It never fails: if
/// there is no forecast, it says that the effect is unknown.
pub async fn expected_effect(reader: &mut Reader<'_>, sql: &str) -> Vec<String> {
    match forecast(reader, sql).await {
        Ok(forecast) => forecast.summary(),
        Err(_) => vec!["Verdict: unknown. The script could not be reviewed.".into()],
    }
}

impl ExistingTable {
    /// Says whether reading all of it under a lock takes long enough for others to notice.
    pub fn is_large(&self) -> bool {
        self.bytes >= 16 << 20
            || self
                .rows
                .filter(|rows| *rows > 0)
                .map_or(self.bytes >= 2 << 20, |rows| rows >= 50_000)
    }
}

impl Forecast {
    /// The script's verdict is that of its worst statement.
    pub fn verdict(&self) -> Verdict {
        self.steps.iter().map(Step::verdict).max().unwrap_or_default()
    }

    /// Looks up the table that a `TableEffect` is about.
    pub fn table(&self, id: world::Id) -> &ExistingTable {
        static NONE: ExistingTable = ExistingTable { name: String::new(), bytes: 0, rows: None };
        self.tables.get(&id).unwrap_or(&NONE)
    }
}
