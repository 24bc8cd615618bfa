//! `apply_migration`: a script and its ledger row, together or not at all.

use serde::{Deserialize, Serialize};

use super::result::{DRY_RUN_NOTE, notice_list};
use crate::{
    db::{self, Effect, Query, Row, Script, WriteTransaction, Writer},
    output::{Failure, List, Outcome, Report, markdown},
    sql::OwnSql,
    tools::{Argument, Call, Handler, Tool, notes},
};

pub const TOOL: Tool = Tool {
    name: "apply_migration",
    title: "Apply a migration",
    description: "Run a SQL script in one transaction and record it in the migration ledger: both happen or neither. \
                  Migrations run one at a time, and one that cannot get a lock within 3 s gives up. On a live \
                  database, try dry_run first: it shows the locks that the script takes.",
    arguments: &[
        Argument::text("name", 1, 200)
            .required()
            .described("Of a-z, 0-9 and _, such as add_orders_index"),
        Argument::text("sql", 1, 1_000_000).required(),
        Argument::flag("dry_run", false).described("Run it, report its locks, and roll back"),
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
}

#[derive(Deserialize, Serialize)]
struct Lock {
    relation: String,
    mode: String,
    blocks: String,
}

struct Done {
    version: u64,
    effect: Effect,
    /// Of a dry run.
    locks: Option<Vec<Lock>>,
}

async fn run(call: &Call<'_>, mut writer: Writer<'_>) -> Outcome {
    let arguments: Arguments = call.arguments()?;
    let name = arguments.name.trim();
    if name.is_empty() || !name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
    {
        return Err(Failure::new(
            "The argument `name` must be made of a-z, 0-9 and _, as in add_orders_index.",
        ));
    }
    let script =
        Script::new(arguments.sql).map_err(|error| Failure::in_sql(error, arguments.sql))?;

    let query = Query { text: arguments.sql, params: &[] };
    writer.expect(query);

    let mut tries = 1;
    loop {
        let mut transaction = writer.begin_read_committed().await?;
        match open_ledger(&mut transaction, &call.settings.schema).await {
            Ok(()) => {
                let arguments = Arguments { name, ..arguments };
                let done = migrate(call, transaction, &script, &arguments).await?;
                notes::on_inputs(call, &mut writer.reader(), query).await;
                return answer(call, &done, &arguments);
            }
            // None of the caller's SQL has run, so this is no retry of a write.
            Err(error) if tries < TRIES_TO_OPEN_LEDGER && is_duplicate(&error) => tries += 1,
            Err(error) => {
                return Err(Failure::from(error)
                    .after("The migration did not start: its ledger could not be opened."));
            }
        }
    }
}

fn is_duplicate(error: &db::Error) -> bool {
    matches!(error.sqlstate(), Some("23505" | "42P06" | "42P07" | "42710"))
}

/// Creates the ledger if need be, and waits for the migrations ahead. Hyperdrive has no advisory locks.
async fn open_ledger(
    transaction: &mut WriteTransaction<'_>,
    schema: &str,
) -> Result<(), db::Error> {
    #[derive(Deserialize, Default)]
    struct Found {
        has_schema: bool,
        has_ledger: bool,
    }
    // Even with IF NOT EXISTS, CREATE needs a privilege that the login may lack.
    let found: Found = transaction
        .records(include_str!("ledger_exists.sql"), &[Some(schema)])
        .await?
        .pop()
        .unwrap_or_default();
    let steps = [
        (!found.has_schema).then_some("CREATE SCHEMA {schema}"),
        (!found.has_ledger).then_some(include_str!("create_ledger.sql")),
        Some("LOCK TABLE {schema}.migrations IN SHARE ROW EXCLUSIVE MODE"),
    ];
    let steps: Vec<OwnSql> =
        steps.into_iter().flatten().map(|step| OwnSql::in_schema(step, schema)).collect();
    transaction.wait_for_lock(OwnSql::join(&steps, ";\n")).await
}

async fn migrate(
    call: &Call<'_>,
    mut transaction: WriteTransaction<'_>,
    script: &Script<'_>,
    arguments: &Arguments<'_>,
) -> Result<Done, Failure> {
    let failed = |error| {
        let is_unknown = matches!(error, db::Error::OutcomeUnknown { .. });
        let failure = Failure::in_sql(error, arguments.sql).of_rolled_back("The migration");
        if is_unknown {
            let ledger = call.tool("list_migrations");
            let ledger =
                ledger.unwrap_or_else(|| format!("\"{}\".migrations", call.settings.schema));
            failure.after(format!("{ledger} shows this migration only if it was applied."))
        } else {
            failure
        }
    };
    let schema = &call.settings.schema;
    let count = script.statements().len();
    // Before the script, which may change its role or search path.
    let version = record(&mut transaction, schema, arguments.name, count).await.map_err(failed)?;

    let (effect, locks) = if arguments.dry_run {
        let (effect, locks) = rehearse(transaction, script, schema).await.map_err(failed)?;
        (effect, Some(locks))
    } else {
        let effect = transaction.run_for_effect(script).await.map_err(failed)?;
        transaction.commit().await.map_err(failed)?;
        (effect, None)
    };
    Ok(Done { version, effect, locks })
}

fn answer(call: &Call, Done { version, effect, locks }: &Done, arguments: &Arguments) -> Outcome {
    let (schema, count) = (&call.settings.schema, effect.statements);
    let name = markdown::code(arguments.name);
    let report = Report::default()
        .field("applied", locks.is_none())
        .field("name", arguments.name)
        .field("version", locks.is_none().then_some(version))
        .field("statement_count", count)
        .field("schema", schema);
    let report = match locks {
        None => report.markdown(format!(
            "## Migration applied\n\n{name} is version {version}. Statements: {count}."
        )),
        Some(locks) => {
            let list = List::table("locks", locks)
                .titled("Strong locks")
                .when_empty("It locks no existing table against writes.");
            let summary = format!(
                "## Migration not applied\n\n{name} ran without error. Statements: {count}."
            );
            report
                .markdown(summary)
                .list(list.to_get_more(|_| "Try the script in parts to see the rest.".into()))
                .note(DRY_RUN_NOTE)
        }
    };
    call.answer(report.list(notice_list(effect)))
}

async fn record(
    transaction: &mut WriteTransaction<'_>,
    schema: &str,
    name: &str,
    count: usize,
) -> Result<u64, db::Error> {
    let insert = OwnSql::in_schema(include_str!("record_migration.sql"), schema);
    let row: Option<Row> =
        transaction.records(insert, &[Some(name), Some(&count.to_string())]).await?.pop();
    let version = row.and_then(|row| row.get("version")?.as_str()?.parse().ok());
    version.ok_or_else(|| db::Error::Unexpected("the ledger took no row".into()))
}

/// Runs the script, undoes it, and says which locks it took.
async fn rehearse(
    mut transaction: WriteTransaction<'_>,
    script: &Script<'_>,
    schema: &str,
) -> Result<(Effect, Vec<Lock>), db::Error> {
    let effect = transaction.run_for_effect(script).await?;
    transaction.run_deferred().await?;
    let held: Vec<Row> = transaction.records(include_str!("locks_held.sql"), &[]).await?;
    // Named after the rollback, when dropped tables are back and new ones, which block nobody, are gone.
    let mut reader = transaction.roll_back().await;
    let held = serde_json::to_string(&held).unwrap_or_default();
    Ok((
        effect,
        reader.records(include_str!("name_locks.sql"), &[Some(&held), Some(schema)]).await?,
    ))
}
