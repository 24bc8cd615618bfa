//! Runs checks as one statement, and leaves out those that make it fail.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{registry::Check, shared};
use crate::{
    db::{Error, Param, Reader, catalogue::with_fragments},
    sql::OwnSql,
};

/// The SQLSTATE of a statement that ran out of time.
pub const TIMEOUT: &str = "57014";
/// Each check that times out costs a whole statement timeout, and the caller is waiting.
const MOST_TIMEOUTS: usize = 2;
/// This means that a lock was taken after the statement looked for locks. The next attempt sees it.
const LOCK_NOT_AVAILABLE: &str = "55P03";
const MOST_ATTEMPTS: usize = 4;

pub struct Request<'a> {
    pub checks: &'a [&'a Check],
    pub schema: Option<&'a str>,
    pub level: Option<&'a str>,
    pub offset: usize,
    pub limit: usize,
    /// If the findings could never all fit, each check lists at most this many.
    pub most_per_check: Option<usize>,
    pub deployment: Deployment<'a>,
}

/// What some checks need to know about this server.
pub struct Deployment<'a> {
    pub may_write: bool,
    pub saved_tools_schema: Option<&'a str>,
    /// A function with one of these names cannot be a saved tool.
    pub built_in_tools: &'a [&'a str],
    /// The numbers of the access rules that are read-only, yet use a login that can write.
    pub read_only_rules_without_login: &'a [usize],
}

#[derive(Deserialize, Default)]
pub struct Survey {
    pub findings: Vec<Finding>,
    /// How many findings all the pages have. It is below the total if `most_per_check` cut some.
    pub listed: usize,
    pub totals: Vec<Total>,
    /// What the checks that ran could not look at.
    pub skipped: Vec<Skipped>,
    #[serde(skip)]
    pub failed: Vec<FailedCheck>,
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

#[derive(Clone, Deserialize, Serialize)]
pub struct Skipped {
    pub check: String,
    pub reason: String,
    pub remediation: Option<String>,
}

/// A check that Postgres refused to run.
pub struct FailedCheck {
    pub check: &'static str,
    pub sqlstate: String,
    pub message: String,
}

pub async fn survey(reader: &mut Reader<'_>, request: &Request<'_>) -> Result<Survey, Error> {
    let Request { checks, deployment, .. } = request;
    // shared/catalogue.sql and report.sql say what each parameter is.
    let params = [
        request.schema.map(String::from),
        Some(deployment.may_write.to_string()),
        request.level.map(String::from),
        Some(request.offset.to_string()),
        Some(request.limit.to_string()),
        request.most_per_check.map(|most| most.to_string()),
        deployment.saved_tools_schema.map(String::from),
        Some(json!(deployment.built_in_tools).to_string()),
        Some(json!(deployment.read_only_rules_without_login).to_string()),
    ];
    run_those_that_work(reader, checks, &params.each_ref().map(Option::as_deref)).await
}

async fn run_those_that_work(
    reader: &mut Reader<'_>,
    checks: &[&Check],
    params: &[Param<'_>],
) -> Result<Survey, Error> {
    let first_error = match run(reader, checks, params).await {
        Err(error @ Error::Rejected(_)) if checks.len() > 1 => error,
        outcome => return outcome,
    };
    let (mut working, mut failed, mut timeouts) = (Vec::new(), Vec::new(), 0);
    for &check in checks {
        match run(reader, &[check], params).await {
            Ok(_) => working.push(check),
            Err(Error::Rejected(rejection)) => {
                let (sqlstate, message) = (rejection.code().to_owned(), rejection.message().into());
                timeouts += usize::from(sqlstate == TIMEOUT);
                failed.push(FailedCheck { check: check.name, sqlstate, message });
            }
            Err(error) => return Err(error),
        }
        if timeouts > MOST_TIMEOUTS {
            return Err(first_error);
        }
    }
    if working.is_empty() {
        return Err(first_error);
    }
    // They run together again, so that one piece of SQL does the folding, ordering and paging.
    Ok(Survey { failed, ..run(reader, &working, params).await? })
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
