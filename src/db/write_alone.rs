//! Statements that cannot run in a transaction of ours.
//!
//! Only a transaction keeps a pooled connection ours until it is cleaned up, so whatever can run in
//! one does, even when the caller does not ask for that.

use serde::Deserialize;

use super::{
    Error, Page, Rows, Script, WriteTransaction, Writer, epilogue,
    transaction::{self, Step},
    write::{is_from_the_link, unknown},
};
use crate::{
    pg::{Overflow, Param},
    sql::{self, OwnSql, Reach},
};

/// Procedures that call each other deeper than this are taken to commit.
const MOST_NESTED_CALLS: usize = 8;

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
    /// Runs one statement that commits by itself. No setting of ours can apply to it.
    pub async fn run_alone(
        &mut self,
        script: &Script<'_>,
        params: &[Param<'_>],
        page: Page,
    ) -> Result<Rows, Error> {
        let flight = transaction::flight(&[Step::RunForCaller(&script.last.sql(), params)])
            .map_err(Error::Lost)?;
        let limits = page.limits(&self.session.target, Overflow::Drain);
        self.session.make_ready().await?;
        let mut reply = self
            .session
            .exchange_for_good(flight, limits)
            .await
            .map_err(|cause| unknown(cause, None))?;
        self.session.epilogue = Some(epilogue::after_the_fact());
        match reply.error.take() {
            None => Ok(Rows::new(reply, &limits)),
            Some(error) if is_from_the_link(&error) => Err(unknown(Error::rejected(error), None)),
            Some(error) => Err(script.rejection_of_last(error)),
        }
    }
}

impl WriteTransaction<'_> {
    /// Whether a DO or CALL has a COMMIT or ROLLBACK within reach. Trying it would run the part
    /// before that twice.
    pub(crate) async fn commits_by_itself(&mut self, script: &Script<'_>) -> Result<bool, Error> {
        let statement = &script.last.statement;
        let mut bodies = match sql::do_block_body(statement) {
            Some(body) => vec![body],
            None if statement.starts_with_any(&["call"]) => {
                vec![format!("BEGIN {}; END", statement.text)]
            }
            None => return Ok(false),
        };
        for _ in 0..MOST_NESTED_CALLS {
            let Reach { ends_transaction, procedures: called, blocks } = Reach::of(&bodies);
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

impl Script<'_> {
    /// Whether Postgres refused it, before doing anything, for being in a transaction.
    pub(crate) fn needs_no_transaction(&self, error: &Error) -> bool {
        // From within a function, such a statement would be refused again.
        let is_command = self
            .last
            .statement
            .starts_with_any(&["alter", "cluster", "create", "drop", "reindex", "vacuum"]);
        is_command && error.sqlstate() == Some("25001")
    }
}
