//! Answers "what have the application's own migration runners applied?".
//!
//! Each runner keeps a table, which is known by its name and its columns. `runners` says how to read
//! each as the same kind of entry. Nothing here ever writes to one.

mod runners;

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::json;

use self::runners::{LEDGER, RUNNERS, Runner};
use crate::{
    db::{Error, Reader, catalogue::with_fragments},
    sql::{OwnSql, qualified},
};

/// A database with a schema for each tenant has a table in each.
const MOST_READ: usize = 10;
const MOST_COMPARED: usize = 50_000;
const MOST_FAILED: u128 = 20;

const READ: &str = "
    WITH entry (id, name, at, has_failed, rank) AS ({entries}),
    numbered AS (SELECT left(id::text, 300) AS id, left(name::text, 200) AS name, at::text AS applied_at, has_failed,
                        row_number() OVER (ORDER BY rank DESC) AS number FROM entry)
    SELECT (SELECT count(*) FROM numbered)::int4 AS count,
           ARRAY(SELECT to_json(n) FROM numbered n WHERE number <= {most} ORDER BY number) AS latest,
           ARRAY(SELECT to_json(n) FROM numbered n WHERE has_failed ORDER BY number LIMIT {most_failed}) AS failed";

/// A runner's table.
#[derive(Deserialize)]
pub struct Table {
    /// This is the runner's place in `runners_and_ledger`, from 1.
    runner: usize,
    schema: String,
    name: String,
    is_readable: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub id: Option<String>,
    pub name: Option<String>,
    pub applied_at: Option<String>,
    /// This is true if the runner began it and did not finish, which some call dirty.
    #[serde(rename(serialize = "failed"))]
    pub has_failed: bool,
}

#[derive(Deserialize)]
pub struct History {
    pub count: usize,
    /// The latest comes first.
    pub latest: Vec<Entry>,
    pub failed: Vec<Entry>,
}

/// How two databases' copies of one table differ. Each array has the first database and then the second.
pub struct Lag {
    pub runner: &'static str,
    pub table: String,
    /// These are the ids that only this side has, with the oldest first.
    pub only_in: [Vec<String>; 2],
    pub keeps_only_latest: bool,
}

pub async fn tables(reader: &mut Reader<'_>) -> Result<Vec<Table>, Error> {
    tables_of(reader, RUNNERS.iter()).await
}

pub async fn tables_and_ledger(reader: &mut Reader<'_>) -> Result<Vec<Table>, Error> {
    tables_of(reader, runners_and_ledger()).await
}

fn runners_and_ledger() -> impl Iterator<Item = &'static Runner> {
    RUNNERS.iter().chain([&LEDGER])
}

async fn tables_of(
    reader: &mut Reader<'_>,
    runners: impl Iterator<Item = &'static Runner>,
) -> Result<Vec<Table>, Error> {
    let known = runners.map(|runner| json!({ "pattern": runner.table, "columns": runner.columns }));
    let known = json!(known.collect::<Vec<_>>()).to_string();
    let found = reader.records(with_fragments(include_str!("tables.sql")), &[Some(&known)]).await;
    // A comparison's other side may be waiting for this place in a pool.
    reader.release().await;
    found
}

/// Gives the tables that are worth reading, with those of the application's usual schema first.
pub fn first_few(tables: &[Table]) -> Vec<&Table> {
    let mut all: Vec<&Table> = tables.iter().collect();
    all.sort_by_key(|table| (!table.is_readable, table.schema != "public"));
    all.truncate(MOST_READ);
    all
}

impl Table {
    pub fn runner(&self) -> &'static str {
        self.kind().map_or("", |runner| runner.name)
    }

    pub fn schema(&self) -> &str {
        &self.schema
    }

    pub fn full_name(&self) -> String {
        qualified(&self.schema, &self.name)
    }

    fn kind(&self) -> Option<&'static Runner> {
        runners_and_ledger().nth(self.runner.checked_sub(1)?)
    }

    /// Gives `None` if the login may not read it, it is locked, or its columns are not the runner's after all.
    pub async fn read(
        &self,
        reader: &mut Reader<'_>,
        most: usize,
    ) -> Result<Option<History>, Error> {
        let Some(runner) = self.kind().filter(|_| self.is_readable) else { return Ok(None) };
        let table = OwnSql::default().identifier(&self.schema).push(".").identifier(&self.name);
        let number = |number| OwnSql::default().number(number);
        let sql = OwnSql::from(READ).with(&[
            ("{entries}", &OwnSql::from(runner.entries).filled("{table}", table)),
            ("{most}", &number(most as u128)),
            ("{most_failed}", &number(MOST_FAILED)),
        ]);
        let found = reader.records_unless_locked(sql, &[]).await;
        reader.release().await;
        match found {
            Err(error) if error.sqlstate().is_some_and(|code| code.starts_with("42")) => Ok(None),
            found => Ok(found?.and_then(|mut all| all.pop())),
        }
    }
}

/// Compares the tables that either database has. One that a side has and cannot read is left out.
pub async fn lags(
    [from, to]: [&mut Reader<'_>; 2],
    [here, there]: [&[Table]; 2],
) -> Result<Vec<Lag>, Error> {
    let mut lags = Vec::new();
    for table in first_few(here) {
        let Some(other) = there.iter().find(|other| {
            (&other.schema, &other.name, other.runner) == (&table.schema, &table.name, table.runner)
        }) else {
            continue;
        };
        let both = futures::future::try_join(
            table.read(from, MOST_COMPARED),
            other.read(to, MOST_COMPARED),
        )
        .await?;
        let (Some(ours), Some(theirs)) = both else { continue };
        let [ours, theirs] = [ours, theirs].map(|history| {
            history
                .latest
                .into_iter()
                .rev()
                .filter(|entry| !entry.has_failed)
                .filter_map(|entry| entry.id)
                .collect::<Vec<_>>()
        });
        let only_in = [(&ours, &theirs), (&theirs, &ours)].map(|(own, other)| {
            let other: HashSet<&String> = other.iter().collect();
            own.iter().filter(|id| !other.contains(id)).cloned().collect::<Vec<_>>()
        });
        if only_in.iter().any(|ids| !ids.is_empty()) {
            let keeps_only_latest = table.kind().is_some_and(|runner| runner.keeps_only_latest);
            lags.push(Lag {
                runner: table.runner(),
                table: table.full_name(),
                only_in,
                keeps_only_latest,
            });
        }
    }
    Ok(lags)
}
