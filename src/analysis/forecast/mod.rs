//! Predicts what a script would do to the live database, and runs none of it.
//!
//! `facts` reads the catalogue once, `world` holds it as each statement would leave it, and
//! `predict` has Postgres's rules for each kind of statement. `query` works out what the names and
//! values in a query mean there, and `meter` bounds the work and the memory.

mod conditions;
mod facts;
mod lock;
mod meter;
mod predict;
mod query;
mod queue;
mod step;
mod summary;
mod syntax;
mod world;

use rustc_hash::FxHashMap;

use self::predict::Predictor;
pub use self::{
    lock::Lock,
    queue::{Blocker, blockers},
    step::{Break, Evidence, Step, Touch, Verdict},
};
use crate::{
    db::Reader,
    output::Failure,
    sql::{Statement, line_number, migration::Migration},
};

pub const MOST_STATEMENTS: usize = 10_000;

pub struct Forecast {
    pub steps: Vec<Step>,
    /// What holds for the whole script. Plain text.
    pub notes: Vec<String>,
    /// Those that the steps touch.
    tables: FxHashMap<world::Id, Existing>,
}

/// A table as it is before the script.
pub struct Existing {
    pub name: String,
    /// With its indexes and TOAST. A partitioned table's rows count for its partitions.
    pub bytes: u64,
    /// An estimate.
    pub rows: Option<u64>,
}

/// Costs one statement, however long the script is.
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
            false => step.sql(),
        });
    let texts: Vec<_> = texts.collect();
    let script: Vec<Statement> = texts.iter().map(|text| Statement { text, start: 0 }).collect();
    let facts = facts::read(reader, &script).await?;
    let lines = migration.steps.iter().map(|step| step.line);
    let mut forecast = Predictor::new(facts).run(script.iter().zip(lines), &migration.parts())?;
    let is_in_parts = forecast.steps.iter().any(|step| step.needs_own_transaction);
    forecast.notes.extend(if is_in_parts { migration.notes_in_parts() } else { migration.notes() });
    Ok(forecast)
}

/// A few short lines of plain text, the verdict first. Whatever goes wrong, the effect is unknown.
pub async fn expected_effect(reader: &mut Reader<'_>, sql: &str) -> Vec<String> {
    match forecast(reader, sql).await {
        Ok(forecast) => forecast.summary(),
        Err(_) => vec!["Verdict: unknown. The script could not be reviewed.".into()],
    }
}

impl Forecast {
    pub fn verdict(&self) -> Verdict {
        self.steps.iter().map(Step::verdict).max().unwrap_or_default()
    }

    pub fn table(&self, id: world::Id) -> &Existing {
        static NONE: Existing = Existing { name: String::new(), bytes: 0, rows: None };
        self.tables.get(&id).unwrap_or(&NONE)
    }
}
