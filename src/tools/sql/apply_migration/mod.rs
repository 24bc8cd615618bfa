//! `apply_migration`: a script and its ledger row, together or not at all.

mod advice;
mod alone;
mod answer;
mod ledger;
mod rehearsal;

use serde::Deserialize;

use self::{
    answer::Done,
    ledger::{Entry, Ledger, Purpose, Recorded},
};
use crate::{
    db::{self, LockLimit, Query, Record, Script, Stopped, WriteTransaction, Writer},
    output::{Failure, Outcome},
    sql::Identifier,
    tools::{Argument, Call, Handler, Tool, notes},
};

pub const TOOL: Tool = Tool {
    name: "apply_migration",
    title: "Apply a migration",
    description: "Run a SQL script in one transaction and record it in the migration ledger: both happen or neither.\
                  {?review_migration: On a live database, call {prefix}review_migration first: it takes no locks.} \
                  Send a migration runner's or pg_dump's file unedited: its down half never runs. The same name and \
                  SQL apply only once. Migrations run one at a time, and one that cannot get a lock within 3 s gives up.",
    arguments: &[
        Argument::text("name", 1, 200)
            .required()
            .described("Of a-z, 0-9 and _, such as add_orders_index"),
        Argument::text("sql", 1, 1_000_000).required(),
        Argument::flag("dry_run", false).described(
            "Run it, report each statement's time, locks and rewrites, and roll back. It really takes the locks",
        ),
        Argument::integer("max_lock_ms", 1, 3_600_000, None)
            .described("Roll back once it has held a lock that blocks reads or writes this long"),
        Argument::flag("transaction", true)
            .described("false for one statement such as CREATE INDEX CONCURRENTLY"),
    ],
    handler: Handler::Write(|call, writer| Box::pin(run(call, writer))),
};

/// When first migrations race to create the ledger, the losers find it there on their next try.
const TRIES_TO_OPEN_LEDGER: usize = 3;

#[derive(Deserialize)]
struct Arguments<'a> {
    name: &'a str,
    sql: &'a str,
    dry_run: bool,
    max_lock_ms: Option<u64>,
    transaction: bool,
}

/// A call whose arguments have passed.
struct Job<'a> {
    call: &'a Call<'a>,
    arguments: Arguments<'a>,
    script: Script<'a>,
    entry: Entry<'a>,
}

async fn run<'a>(call: &'a Call<'a>, mut writer: Writer<'_>) -> Outcome {
    let job = Job::of(call)?;
    let query = Query { text: job.arguments.sql, params: &[] };
    writer.expect(query);
    let done = match (job.arguments.transaction, job.arguments.dry_run) {
        (false, _) => alone::apply(&job, &mut writer).await?,
        (true, dry_run) => {
            let purpose = if dry_run { Purpose::Rehearse } else { Purpose::Apply };
            let migrate = async |transaction: WriteTransaction<'_>, ledger| {
                job.migrate(transaction, ledger).await
            };
            job.with_ledger(&mut writer, purpose, migrate).await?
        }
    };
    if !matches!(done, Done::Already(_)) {
        job.script.file.notes().into_iter().for_each(|note| call.note(note));
        notes::on_inputs(call, &mut writer.reader(), query).await;
    }
    answer::give(&job, &done)
}

impl<'a> Job<'a> {
    fn of(call: &'a Call<'a>) -> Result<Self, Failure> {
        let arguments: Arguments = call.arguments()?;
        let name = arguments.name.trim();
        let is_allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_');
        if name.is_empty() || !name.bytes().all(is_allowed) {
            return Err(Failure::new(
                "The argument `name` must be made of a-z, 0-9 and _, as in add_orders_index.",
            ));
        }
        let script =
            Script::new(arguments.sql).map_err(|error| Failure::in_sql(error, arguments.sql))?;
        if let Some(conflict) = alone::conflict(&arguments, &script) {
            return Err(Failure::new(format!("Refused, and nothing was run: {conflict}")));
        }
        let entry = Entry {
            schema: &call.settings.schema,
            name,
            checksum: script.file.checksum(),
            applied_by: &call.toolbox.access.caller,
            statement_count: script.statements().len(),
        };
        Ok(Self { call, arguments, script, entry })
    }

    /// Hands `work` a transaction in which the ledger is open, unless the script is to create its schema.
    async fn with_ledger<T>(
        &self,
        writer: &mut Writer<'_>,
        purpose: Purpose,
        work: impl AsyncFnOnce(WriteTransaction<'_>, Option<Ledger>) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let mut tries = 1;
        loop {
            let mut transaction = writer.begin_read_committed().await?;
            let opened = async {
                let found = Ledger::find(&mut transaction, self.entry.schema).await?;
                if !found.has_schema && self.arguments.transaction && self.creates_ledgers_schema()
                {
                    return Ok(None);
                }
                found.open(&mut transaction, self.entry.schema, purpose).await.map(Some)
            };
            match opened.await {
                Ok(ledger) => return work(transaction, ledger).await,
                // None of the caller's SQL has run, so this is no retry of a write.
                Err(error) if tries < TRIES_TO_OPEN_LEDGER && is_duplicate(&error) => tries += 1,
                Err(error) => return Err(advice::not_started(error)),
            }
        }
    }

    /// As the dump of a database that has a ledger does.
    fn creates_ledgers_schema(&self) -> bool {
        self.script.statements().iter().any(|statement| {
            matches!(&statement.tokens().take(3).collect::<Vec<_>>()[..], [verb, kind, name]
                if verb.is_keyword("create") && kind.is_keyword("schema")
                    && Identifier::of(name).is_some_and(|name| name.plain() == self.entry.schema))
        })
    }

    async fn migrate(
        &self,
        mut transaction: WriteTransaction<'_>,
        ledger: Option<Ledger>,
    ) -> Result<Done, Failure> {
        let failed = |error: db::Error| advice::failure(self, error.into());
        // Before the script, which may change its role or search path.
        let recorded = match ledger {
            Some(ledger) => Some(self.record(&mut transaction, ledger).await.map_err(failed)?),
            None => None,
        };
        let version = match recorded {
            Some(Err(already)) => return Ok(already),
            recorded => recorded.and_then(Result::ok),
        };
        let mut limit = match self.arguments.max_lock_ms {
            Some(most) => Some(LockLimit::start(&mut transaction, most).await.map_err(failed)?),
            None => None,
        };
        if limit.as_ref().is_some_and(|limit| !limit.is_watching()) {
            self.call.note(advice::UNWATCHED);
        }
        let done = match self.arguments.dry_run {
            true => rehearsal::rehearse(transaction, &self.script, &mut limit)
                .await
                .map(Done::Rehearsed),
            false => self.commit(transaction, version, &mut limit).await,
        };
        if let Some(limit) = limit {
            limit.close().await;
        }
        done.map_err(|stopped| advice::failure(self, stopped))
    }

    async fn commit(
        &self,
        mut transaction: WriteTransaction<'_>,
        version: Option<u64>,
        limit: &mut Option<LockLimit>,
    ) -> Result<Done, Stopped> {
        let effect = match transaction.run_limited(&self.script, limit).await {
            Err(over @ Stopped::OverLimit { .. }) => {
                transaction.roll_back().await;
                return Err(over);
            }
            ran => ran?,
        };
        // A dump may have brought a ledger of its own in place of ours.
        let version = match version.filter(|_| !self.creates_ledgers_schema()) {
            Some(version) => version,
            None => {
                transaction
                    .own_script::<Record>("SET SESSION AUTHORIZATION DEFAULT; RESET ROLE")
                    .await?;
                ledger::record_done(&mut transaction, &self.entry).await?
            }
        };
        transaction.commit().await?;
        Ok(Done::Applied { version, effect })
    }

    /// The new version, or else the answer that it has one.
    async fn record(
        &self,
        transaction: &mut WriteTransaction<'_>,
        ledger: Ledger,
    ) -> Result<Result<u64, Done>, db::Error> {
        Ok(match ledger.record(transaction, &self.entry).await? {
            Recorded::Already(earlier) => Err(Done::Already(earlier)),
            Recorded::New { version, namesake } => {
                answer::notes_on_entry(self, ledger, namesake.as_ref());
                Ok(version)
            }
        })
    }
}

fn is_duplicate(error: &db::Error) -> bool {
    matches!(error.sqlstate(), Some("23505" | "42P06" | "42P07" | "42710"))
}
