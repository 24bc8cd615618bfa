//! Runs checks as one statement, and leaves out those that make it fail.

use serde::{Deserialize, Serialize};

use super::{registry::Check, shared};
use crate::{
    db::{Error, Param, Reader, catalogue::with_fragments},
    output::{Failure, shorten},
    sql::OwnSql,
};

/// Each one costs a whole statement timeout, and the caller is waiting.
const MOST_TIMEOUTS: usize = 2;
const TIMEOUT: &str = "57014";
const NO_PRIVILEGE: &str = "42501";
/// A lock that was taken after the statement looked for locks. The next attempt steps round it.
const LOCK_NOT_AVAILABLE: &str = "55P03";
const MOST_ATTEMPTS: usize = 4;

#[derive(Deserialize, Default)]
pub struct Survey {
    pub findings: Vec<Finding>,
    /// Fewer than all findings, if some check's were capped.
    pub listed: usize,
    pub totals: Vec<Total>,
    pub skipped: Vec<Skipped>,
    pub schema_found: bool,
}

#[derive(Deserialize, Serialize)]
pub struct Finding {
    pub level: String,
    pub category: String,
    pub check: String,
    pub schema: Option<String>,
    pub object: String,
    pub detail: String,
    pub remediation: String,
}

#[derive(Deserialize, Serialize)]
pub struct Total {
    pub check: String,
    pub level: String,
    pub count: usize,
}

#[derive(Deserialize, Serialize)]
pub struct Skipped {
    pub check: String,
    pub reason: String,
    pub remediation: Option<String>,
}

/// `params` are those that shared/catalogue.sql and report.sql describe.
pub async fn survey(
    reader: &mut Reader<'_>,
    checks: &[&Check],
    params: &[Param<'_>],
) -> Result<Survey, Failure> {
    let first_error = match run(reader, checks, params).await {
        Err(error @ Error::Rejected(_)) if checks.len() > 1 => error,
        outcome => return Ok(outcome?),
    };
    let (mut working, mut failed, mut timeouts) = (Vec::new(), Vec::new(), 0);
    for &check in checks {
        match run(reader, &[check], params).await {
            Ok(_) => working.push(check),
            Err(Error::Rejected(rejection)) => {
                let (code, message) = (rejection.code(), rejection.message());
                timeouts += usize::from(code == TIMEOUT);
                failed.push(failure_of(check, code, message));
            }
            Err(error) => return Err(error.into()),
        }
        if timeouts > MOST_TIMEOUTS {
            return Err(with_advice(first_error));
        }
    }
    if working.is_empty() {
        return Err(with_advice(first_error));
    }
    // Together again, so that one piece of SQL does the folding, ordering and paging.
    let mut survey = run(reader, &working, params).await.map_err(with_advice)?;
    survey.skipped.splice(..0, failed);
    Ok(survey)
}

async fn run(
    reader: &mut Reader<'_>,
    checks: &[&Check],
    params: &[Param<'_>],
) -> Result<Survey, Error> {
    for _ in 1..MOST_ATTEMPTS {
        match run_once(reader, checks, params).await {
            Err(error) if error.sqlstate() == Some(LOCK_NOT_AVAILABLE) => {}
            outcome => return outcome,
        }
    }
    run_once(reader, checks, params).await
}

async fn run_once(
    reader: &mut Reader<'_>,
    checks: &[&Check],
    params: &[Param<'_>],
) -> Result<Survey, Error> {
    Ok(reader.records_in_bulk(statement(checks), params).await?.pop().unwrap_or_default())
}

fn statement(checks: &[&Check]) -> OwnSql {
    let branch = |(check, position): (&&Check, u128)| {
        OwnSql::from("SELECT ")
            .number(position)
            .push(" AS position, '")
            .push(check.name)
            .push("'::text AS name, '")
            .push(check.category)
            .push(
                "'::text AS category, level::text, schema::text, object::text, detail::text, \
                 remediation::text, weight::float8, repeat_key::text, doubt::text FROM (\n",
            )
            .push(with_fragments(check.sql))
            .push(") found(level, schema, object, detail, remediation, weight, repeat_key, doubt)")
    };
    let branches: Vec<OwnSql> = checks.iter().zip(0..).map(branch).collect();
    OwnSql::from("WITH ")
        .push(shared::needed_by(checks))
        .push(", checked AS MATERIALIZED (")
        .push(OwnSql::join(&branches, "\nUNION ALL\n"))
        .push("),")
        .push(with_fragments(include_str!("report.sql")))
}

fn failure_of(check: &Check, code: &str, message: &str) -> Skipped {
    let cause = if code == NO_PRIVILEGE { "The login lacks the rights" } else { "It failed" };
    Skipped {
        check: check.name.into(),
        reason: format!("{cause}: {} (SQLSTATE {code}).", shorten(message, 120)),
        remediation: None,
    }
}

fn with_advice(error: Error) -> Failure {
    match error.sqlstate() {
        Some(TIMEOUT) => Failure::from(error).advise(
            "Run fewer checks with category, check or schema, or have STATEMENT_TIMEOUT_MS raised.",
        ),
        _ => error.into(),
    }
}
