//! `apply_migration`: a script and its ledger row, together or not at all, and once for each name.

mod advice;
mod answer;
mod in_parts;
mod ledger;
mod rehearsal;

use serde::Deserialize;

use self::{
    answer::Done,
    ledger::{Entry, Ledger, Purpose, Recorded},
};
use crate::{
    analysis::history,
    db::{
        self, Intent, LockLimit, Query, Record, Script, Stopped, WriteTransaction, Writer,
        own_tables::LEDGER,
    },
    output::{Failure, Outcome, markdown},
    sql::Identifier,
    toolbox::{Argument, Call, Handler, Tool, notes},
};

pub const TOOL: Tool = Tool {
    name: "apply_migration",
    title: "Apply a migration",
    description: "Run a SQL script in one transaction and record it in the migration ledger: both happen or neither.\
                  {?review_migration: On a live database, call {prefix}review_migration first: it takes no locks.} \
                  Send a migration runner's or pg_dump's file unedited: its down half never runs. A name \
                  applies only once. Migrations run one at a time, and one that cannot get a lock within 3 s gives up.",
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
            .described("false commits each statement in turn, as CREATE INDEX CONCURRENTLY needs. A retry resumes"),
    ],
    handler: Handler::Write(|call, writer| Box::pin(run(call, writer))),
};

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
    let (done, remarks) = match job.arguments.transaction {
        true => (job.in_one_transaction(&mut writer).await?, job.script.file.notes()),
        false => (in_parts::apply(&job, &mut writer).await?, job.script.file.notes_in_parts()),
    };
    if !matches!(done, Done::Already(_)) {
        remarks.into_iter().for_each(|note| call.note(note));
        if job.script.statements().is_empty() {
            call.note("The file holds no statement, so it changes nothing but the ledger.");
        }
        notes::on_inputs(call, &mut writer.reader(), query).await;
        note_other_runners(&job, &mut writer).await;
    }
    answer::give(&job, &done)
}

/// The migration has run by now, so a failure to look must not become the reply.
async fn note_other_runners(job: &Job<'_>, writer: &mut Writer<'_>) {
    let tables = history::tables(&mut writer.reader()).await.unwrap_or_default();
    if let Some(table) = history::first_few(&tables).first() {
        job.call.note(format!(
            "{} keeps this database's history in {}, where this server records nothing. So it will not know of this change: \
             add it to the application's own migrations too, in a form that can run twice.",
            table.runner(),
            markdown::code(&table.full_name())
        ));
    }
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
        let script = Script::of_migration(arguments.sql)
            .map_err(|error| Failure::in_sql(error, arguments.sql))?;
        if !arguments.transaction && (arguments.dry_run || arguments.max_lock_ms.is_some()) {
            return Err(Failure::new(
                "Refused, and nothing was run: dry_run and max_lock_ms need a transaction to roll back, so they \
                 cannot go with transaction: false.",
            ));
        }
        if arguments.transaction && !arguments.dry_run && script.file.asks_for_parts(arguments.sql)
        {
            return Err(Failure::new(
                "Refused, and nothing was run: this script was written to commit in several steps, and would hold \
                 its locks throughout if it ran as one. Pass transaction: false.",
            ));
        }
        let entry = Entry {
            schema: &call.settings.schema,
            name,
            checksum: script.file.checksum(),
            applied_by: call.caller(),
            statement_count: script.statements().len(),
        };
        Ok(Self { call, arguments, script, entry })
    }

    async fn in_one_transaction(&self, writer: &mut Writer<'_>) -> Result<Done, Failure> {
        let schema = self.entry.schema;
        let purpose = if self.arguments.dry_run { Purpose::Rehearse } else { Purpose::Apply };
        let open = async |transaction: &mut WriteTransaction<'_>| {
            let found = transaction.find_table(schema, &LEDGER).await?;
            if !found.has_schema && self.creates_ledgers_schema() {
                return Ok(None);
            }
            Ledger::open(transaction, schema, found, purpose).await.map(Some)
        };
        let (transaction, ledger) =
            writer.begin_with_tables(open).await.map_err(advice::not_started)?;
        self.migrate(transaction, ledger).await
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
        let mut version = None;
        if let Some(ledger) = ledger {
            let unfinished = in_parts::is_unfinished(&mut transaction, &self.entry)
                .await
                .map_err(advice::not_started)?;
            match ledger.record(&mut transaction, &self.entry).await.map_err(failed)? {
                Recorded::Before(earlier) => return answer::to_repeat(self, earlier),
                Recorded::New(_) if unfinished => return Err(advice::begun_in_parts(self)),
                Recorded::New(new) => version = Some(new),
            }
            answer::note_on_ledger(self, &ledger);
        }
        let all: Vec<usize> = (0..self.entry.statement_count).collect();
        let intent = if self.arguments.dry_run { Intent::Rehearse } else { Intent::Commit };
        transaction.protect_sequences(&self.script, &all, intent).await.map_err(failed)?;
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
}
