//! Predicts what a script would do to the live database, and runs none of it.
//!
//! `facts` reads the catalogue once, `world` holds it as each statement would leave it, and
//! `predict` has Postgres's rules for each kind of statement.

mod conditions;
mod facts;
mod lock;
mod predict;
mod queue;
mod step;
mod summary;
mod syntax;
mod world;

pub use self::{
    lock::Lock,
    queue::{Blocker, blockers},
    step::{Break, Evidence, Step, Touch, Verdict},
};
use self::{predict::Predictor, world::World};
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
    world: World,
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
    let mut forecast = Predictor::new(facts).run(script.iter().zip(lines));
    forecast.notes.extend(migration.notes());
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

    pub fn table(&self, id: world::Id) -> Existing {
        let table = self.world.table(id);
        let name = table.first_name.clone().unwrap_or_default();
        Existing { name, bytes: table.bytes, rows: table.rows }
    }
}
