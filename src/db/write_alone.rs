//! Statements that cannot run in a transaction of ours.
//!
//! Only a transaction keeps a pooled connection ours until it is cleaned up, so whatever can run in
//! one does, even when the caller does not ask for that.

use std::time::Duration;

use serde::Deserialize;

use super::{
    Error, Horizon, Marker, Page, Rows, Script, WriteTransaction, Writer, epilogue,
    lock_request::RequestLimit,
    session::is_from_the_link,
    transaction::{self, Step},
    write::unknown,
};
use crate::{
    pg::{Overflow, Param, Reply, ResultSet},
    sql::{self, Maintenance, OwnSql, Statement, TransactionUse},
};

/// Procedures that call each other deeper than this are taken to commit.
const MOST_NESTED_CALLS: usize = 8;
const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(500);

const PROCEDURES: &str = "
    SELECT (SELECT nspname FROM pg_catalog.pg_namespace WHERE oid = pronamespace) AS schema,
           (SELECT lanname FROM pg_catalog.pg_language WHERE oid = prolang) AS language,
           proname AS name, prosrc AS body
    FROM pg_catalog.pg_proc WHERE prokind = 'p' AND proname = ANY ({names})";

#[derive(Deserialize)]
struct Procedure {
    schema: String,
    name: String,
    language: String,
    body: String,
}

impl Writer<'_> {
    /// Runs the script's statement at `index`, which commits by itself. No setting of ours can apply
    /// to it. After any error but a rejection, an interruption or an unknown outcome, none of it has run.
    pub(crate) async fn run_alone(
        &mut self,
        (script, index): (&Script<'_>, usize),
        params: &[Param<'_>],
        page: Page,
        marker: Marker,
    ) -> Result<Rows, Error> {
        let (step, comment) = (script.step(index), marker.comment());
        let sql = [comment.as_str(), &step.sql()].concat();
        let flight =
            transaction::flight(&[Step::RunForCaller(&sql, params)]).map_err(Error::Lost)?;
        let limits = page.limits(&self.session.target, Overflow::Drain);
        let horizon = match Maintenance::of(&step.statement) {
            Some(_) => self.horizon().await?,
            None => None,
        };
        self.session
            .overtime
            .iter()
            .for_each(|overtime| overtime.horizon.borrow_mut().clone_from(&horizon));
        let limit = match step.statement.may_ask_for_strong_lock() {
            true => Some(RequestLimit::start(self.session, marker).await?),
            false => None,
        };
        self.session.make_ready().await?;
        self.session.is_patient = true;
        let work = self.session.exchange_for_good(flight, limits);
        let reply = match limit {
            Some(limit) => limit.guard(work).await,
            None => work.await,
        };
        self.session.epilogue = Some(epilogue::after_the_fact());
        let cause = match reply {
            Ok(mut reply) => match reply.error.take() {
                None => return Ok(Rows::new(reply, &limits)),
                Some(error) if is_from_the_link(&error) => Error::rejected(error),
                Some(error) => {
                    return Err(script.rejection_of_one(error, index, comment.as_str().len()));
                }
            },
            Err(cause) => cause,
        };
        let cause = match unknown(cause, None) {
            Error::OutcomeUnknown { cause, .. } => cause,
            never_ran => return Err(never_ran),
        };
        let find_out =
            async |writer: &mut Self| writer.see_out(&step.statement, marker, horizon).await;
        match self.regardless(find_out).await {
            Ok(Some(true)) => {
                let tag = Maintenance::of(&step.statement).map(|known| known.kind.to_uppercase());
                let mut result = ResultSet::default();
                result.tag = tag.unwrap_or_default();
                Ok(Rows::new(Reply { results: vec![result], ..Reply::default() }, &limits))
            }
            Ok(Some(false)) => Err(Error::Interrupted(cause)),
            Ok(None) | Err(_) => Err(Error::OutcomeUnknown { cause, transaction_id: None }),
        }
    }

    /// Postgres may go on with a statement whose connection broke. This waits for its end, and asks how it went.
    async fn see_out(
        &mut self,
        statement: &Statement<'_>,
        marker: Marker,
        horizon: Option<Horizon>,
    ) -> Result<Option<bool>, Error> {
        self.session.disconnect();
        if let Some(overtime) = self.session.overtime.clone() {
            overtime.waiting_since_ms.set(Some(self.session.now_ms()));
            while self.progress_of(marker).await?.is_some() {
                self.pause(LOOK_AGAIN_AFTER).await;
            }
            overtime.waiting_since_ms.set(None);
        }
        match horizon {
            Some(horizon) => self.took_effect(statement, &horizon).await,
            None => Ok(None),
        }
    }
}

impl WriteTransaction<'_> {
    /// Whether a DO or CALL has a COMMIT or ROLLBACK within reach. Trying it would run the part
    /// before that twice.
    pub(crate) async fn commits_by_itself(
        &mut self,
        statement: &Statement<'_>,
    ) -> Result<bool, Error> {
        let mut bodies = match sql::do_block_body(statement) {
            Some(body) => vec![body],
            None if statement.starts_with_any(&["call"]) => {
                vec![format!("BEGIN {}; END", statement.text)]
            }
            None => return Ok(false),
        };
        for _ in 0..MOST_NESTED_CALLS {
            let TransactionUse { ends_transaction, procedures: called, blocks } =
                TransactionUse::of(&bodies);
            if ends_transaction || called.is_empty() && blocks.is_empty() {
                return Ok(ends_transaction);
            }
            let names = OwnSql::names(&called.iter().map(|call| call.name.clone()).collect());
            let mut found: Vec<Procedure> =
                self.records(OwnSql::from(PROCEDURES).filled("{names}", names), &[]).await?;
            found.retain(|one| called.iter().any(|call| call.means(&one.schema, &one.name, true)));
            // What a body in another language does, we cannot tell.
            if found.iter().any(|one| !matches!(&*one.language, "plpgsql" | "sql")) {
                return Ok(true);
            }
            bodies = found.into_iter().map(|one| one.body).chain(blocks).collect();
        }
        Ok(true)
    }
}

impl Error {
    /// Whether Postgres refused `statement`, before doing anything, for being in a transaction.
    pub(crate) fn asks_for_no_transaction(&self, statement: &Statement) -> bool {
        // From within a function, such a statement would be refused again.
        statement.starts_with_any(&["alter", "cluster", "create", "drop", "reindex", "vacuum"])
            && self.sqlstate() == Some("25001")
    }
}
