//! The read capability. It never commits, and cannot send a caller's text as a script.

use std::time::Duration;

use super::{
    Error, Page, Query, Rows, Session,
    called_code::Use,
    caller_sql::Embedded,
    circumstances::Question,
    envelope::Envelope,
    tenant_proof::TenantProof,
    transaction::{Step, run_and_roll_back},
};
use crate::{
    config::Connection,
    pg::{Overflow, Param, Reply, RowLimits},
    sql::{self, Statement},
};

pub struct Reader<'s> {
    pub(super) session: &'s mut Session,
    /// Makes each transaction a tenant's.
    pub(super) tenant: Option<TenantProof>,
}

impl<'s> Reader<'s> {
    pub fn new(session: &'s mut Session) -> Self {
        Self { session, tenant: None }
    }

    /// Runs a caller's query, SHOW or EXPLAIN.
    pub async fn query(&mut self, query: Query<'_>, page: Page) -> Result<Rows, Error> {
        let statement = query.trimmed()?;
        let is_only_planned = sql::explained(&statement).is_some_and(|explain| !explain.may_run);
        let how = if is_only_planned { Use::Plan } else { Use::Run };
        let envelope =
            self.envelope_for(query.text, how).await?.asking(Some(Question::about(query)));
        let mut limits = page.limits(&self.session.target, Overflow::Abandon);
        // The first word picks the form and grants nothing: Postgres parses either one itself.
        let reply = if statement.starts_with_any(&["show", "explain"]) {
            self.run_bare(envelope, statement, query.params, limits).await?
        } else {
            let window = format!(" LIMIT {} OFFSET {}", page.limit + 1, page.offset);
            let wrapped = Embedded::as_subquery("", statement, &window);
            limits.skip = 0;
            let steps = [Step::RunForCaller(&wrapped.sql, query.params)];
            self.run_wrapped(envelope, statement, &wrapped, &steps, limits).await?
        };
        let mut rows = Rows::new(reply, &limits);
        self.resolve_types(&mut rows).await;
        Ok(rows)
    }

    pub(crate) fn now_ms(&self) -> u64 {
        self.session.now_ms()
    }

    /// Waits with no transaction open.
    pub(crate) async fn pause(&mut self, time: Duration) -> Result<(), Error> {
        self.session.pause(time).await
    }

    /// Tells this database's address from those of its copies, in the same way in every run.
    pub(crate) fn lasting_place(&self) -> String {
        self.session.target.connection.as_ref().map(Connection::lasting_place).unwrap_or_default()
    }

    /// A whole transaction that is rolled back. The reply covers `steps` only.
    pub(super) async fn run(
        &mut self,
        envelope: Envelope,
        steps: &[Step<'_>],
        limits: RowLimits,
    ) -> Result<Reply, Error> {
        match &self.tenant {
            Some(proof) => proof.run(self.session, envelope, steps, limits).await,
            None => run_and_roll_back(self.session, envelope, steps, limits).await,
        }
    }

    async fn run_bare(
        &mut self,
        envelope: Envelope,
        statement: Statement<'_>,
        params: &[Param<'_>],
        limits: RowLimits,
    ) -> Result<Reply, Error> {
        let bare = Embedded::bare(statement);
        // EXPLAIN ANALYZE would create a table even in a read-only transaction.
        let inner = sql::explained(&statement).filter(|explained| explained.may_run);
        let check = inner.map(|explained| Embedded::as_subquery("", explained.inner, ""));
        let mut steps: Vec<Step> = check.iter().map(|check| Step::Parse(&check.sql)).collect();
        steps.push(Step::RunForCaller(&bare.sql, params));

        let mut reply = self.run(envelope.clone(), &steps, limits).await?;
        match reply.error.take() {
            None => Ok(reply),
            Some(_) if check.is_some() && reply.parsed == 0 => {
                Err(self.why_no_query(envelope, statement).await)
            }
            Some(error) => Err(bare.rejection(error)),
        }
    }

    /// Runs `steps`, of which the last holds `wrapped`, and explains a failure in the caller's terms.
    pub(super) async fn run_wrapped(
        &mut self,
        envelope: Envelope,
        statement: Statement<'_>,
        wrapped: &Embedded<'_>,
        steps: &[Step<'_>],
        limits: RowLimits,
    ) -> Result<Reply, Error> {
        if !statement.is_balanced() {
            return Err(self.why_no_query(envelope, statement).await);
        }
        let mut reply = self.run(envelope.clone(), steps, limits).await?;
        let Some(error) = reply.error.take() else {
            return Ok(reply);
        };
        if reply.parsed + 1 < steps.len() {
            return Err(Error::rejected(error));
        }
        // Syntax errors and "not supported here" may be the doing of our text around the caller's.
        let maybe_ours = reply.parsed < steps.len() && matches!(error.code(), "42601" | "0A000");
        Err(if maybe_ours {
            self.why_no_query(envelope, statement).await
        } else {
            wrapped.rejection(error)
        })
    }

    /// Has the bare text parsed and not run. Its error is the true one; without an error, it is
    /// a valid statement of another kind.
    pub(super) async fn why_no_query(
        &mut self,
        envelope: Envelope,
        statement: Statement<'_>,
    ) -> Error {
        let bare = Embedded::bare(statement);
        match self.run(envelope, &[Step::Parse(&bare.sql)], RowLimits::NONE).await {
            Ok(reply) => reply.error.map_or(Error::NotAQuery, |error| bare.rejection(error)),
            Err(error) => error,
        }
    }
}
