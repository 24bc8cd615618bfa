//! `execute_sql` with writes on.

use serde::Deserialize;

use super::{
    changes::{self, with_changes},
    export_query,
    result::{self, DRY_RUN, DRY_RUN_NOTE, LIMIT, OFFSET, QUERY, TOO_WIDE},
    row_limit::RowLimit,
};
use crate::{
    analysis::suggestions::{Within, with_nearest_names},
    db::{
        self, Changes, Effect, Intent, Marker, Page, Param, Query, Rows, Script, WriteTransaction,
        Writer,
    },
    output::{Failure, List, Outcome, Report},
    sql::migration::Omission,
    toolbox::{Argument, Call, Handler, Tool, notes},
};

pub const TOOL: Tool = Tool {
    name: "execute_sql",
    title: "Run SQL",
    description: "Run SQL with writes ENABLED. Each call is one transaction, committed if it succeeds; do not send BEGIN \
                  or COMMIT. Several statements without params run as a script, and give the last one's rows. Statements always \
                  run to their end: limit and offset only choose the rows shown. Change the schema with \
                  {prefix}apply_migration, which keeps a record.",
    arguments: &[
        QUERY,
        Argument::params(),
        LIMIT,
        OFFSET,
        DRY_RUN.described("Run it, show a few rows before and after, and roll back"),
        Argument::integer("max_affected_rows", 0, 1_000_000_000_000, None)
            .described("Roll back if more rows change, cascades and triggers included"),
        Argument::flag("transaction", true)
            .described("false for one statement such as VACUUM or CREATE INDEX CONCURRENTLY"),
    ],
    handler: Handler::Write(|call, writer| Box::pin(run(call, writer))),
};

#[derive(Deserialize)]
struct Arguments<'a> {
    query: &'a str,
    params: Vec<Param<'a>>,
    limit: usize,
    offset: usize,
    dry_run: bool,
    max_affected_rows: Option<u64>,
    transaction: bool,
}

struct Ran {
    /// Of all the statements.
    effect: Effect,
    /// Of the last.
    rows: Rows,
    changes: Changes,
}

/// These change the connection, which a pool gives to someone else next.
const SESSION_COMMANDS: [&str; 8] =
    ["set", "reset", "prepare", "deallocate", "declare", "listen", "load", "discard"];

const ALONE_FAILED: &str =
    "This ran outside a transaction, so any part that it finished stays done.";
pub(super) const COMMITS_BY_ITSELF: &str = "This commits by itself, so it ran outside a transaction: none of this server's \
    settings applied but its limit on waiting for a lock, and what it left in its session may stay on a pooled connection.";

async fn run(call: &Call<'_>, mut writer: Writer<'_>) -> Outcome {
    let arguments: Arguments = call.arguments()?;
    let in_sql = |error| Failure::in_sql(error, arguments.query);
    let script = Script::new(arguments.query).map_err(in_sql)?;
    if let Some(conflict) = conflict(&arguments, &script) {
        return Err(Failure::new(format!("Refused, and nothing was run: {conflict}")));
    }
    match execute(call, &mut writer, &script, &arguments, &in_sql).await {
        Err(failure) => Err(with_nearest_names(
            &mut writer.reader(),
            failure,
            arguments.query,
            Within::default(),
        )
        .await),
        answer => answer,
    }
}

/// For another tool's one statement. `explain` puts its error in that tool's terms.
pub async fn write_one(
    call: &Call<'_>,
    mut writer: Writer<'_>,
    query: Query<'_>,
    Page { limit, offset }: Page,
    dry_run: bool,
    explain: fn(db::Error) -> Failure,
) -> Outcome {
    let (query, params) = (query.text, query.params.to_vec());
    let arguments = Arguments {
        query,
        params,
        limit,
        offset,
        dry_run,
        max_affected_rows: None,
        transaction: true,
    };
    execute(call, &mut writer, &Script::new(query)?, &arguments, &explain).await
}

async fn execute(
    call: &Call<'_>,
    writer: &mut Writer<'_>,
    script: &Script<'_>,
    arguments: &Arguments<'_>,
    explain: &dyn Fn(db::Error) -> Failure,
) -> Outcome {
    let query = Query { text: arguments.query, params: &arguments.params };
    writer.expect(query);
    let mut ran =
        match in_transaction(call, writer.begin().await?, script, arguments, explain).await? {
            Some(ran) => ran,
            None => {
                let rows = writer
                    .run_alone((script, 0), &arguments.params, arguments.page(), Marker::new()?)
                    .await;
                Ran::of_statement(rows.map_err(|error| match error {
                    db::Error::Rejected(_) | db::Error::OutcomeUnknown { .. } => {
                        explain(error).after(ALONE_FAILED)
                    }
                    _ => explain(error),
                })?)
            }
        };
    notes::on_inputs(call, &mut writer.reader(), query).await;
    if script.statements().iter().all(|one| one.starts_with_any(&SESSION_COMMANDS)) {
        call.note("This has no effect on later calls, since nothing of a session outlasts one.");
    }
    script.file.notes().into_iter().for_each(|note| call.note(note));
    writer.reader().resolve_types(&mut ran.rows).await;
    changes::resolve_types(&mut writer.reader(), &mut ran.changes).await;
    notes::on_rows(call, &ran.rows);
    // The write is done, and the caller must not take a result that is too wide for its failure.
    answer(call, script, &ran, arguments).or_else(|_| {
        let none = no_rows().out_of(ran.rows.total()).to_get_more(|_| TOO_WIDE.into());
        call.answer(with_outcome(counts(script, &ran).list(none), arguments))
    })
}

fn conflict(arguments: &Arguments, script: &Script) -> Option<&'static str> {
    let statements = script.statements();
    let any =
        |keywords: &[&str]| statements.iter().any(|statement| statement.starts_with_any(keywords));
    let needs_rollback = arguments.dry_run || arguments.max_affected_rows.is_some();
    if statements.len() > 1 && !arguments.params.is_empty() {
        Some(
            "params work with one statement only. Send one statement per call, or join them with WITH.",
        )
    } else if arguments.max_affected_rows.is_some() && any(&["truncate", "drop"]) {
        Some(
            "max_affected_rows cannot count the rows that TRUNCATE or DROP removes. Use DELETE, or leave it out.",
        )
    } else if arguments.transaction {
        None
    } else if statements.len() > 1 {
        Some("transaction: false takes one statement per call.")
    } else if needs_rollback {
        Some(
            "dry_run and max_affected_rows need a transaction to roll back, so they cannot go with transaction: false.",
        )
    } else if any(&SESSION_COMMANDS) {
        Some(
            "with transaction: false this statement would stay on a pooled connection, and no state spans calls.",
        )
    } else {
        None
    }
}

/// `None` if the caller allows it to run outside one, and it has to. Nothing of it has run then.
async fn in_transaction(
    call: &Call<'_>,
    mut transaction: WriteTransaction<'_>,
    script: &Script<'_>,
    arguments: &Arguments<'_>,
    explain: &dyn Fn(db::Error) -> Failure,
) -> Result<Option<Ran>, Failure> {
    let first = &script.step(0).statement;
    if !arguments.transaction && transaction.commits_by_itself(first).await? {
        call.note(COMMITS_BY_ITSELF);
        return Ok(None);
    }
    let limit = match arguments.max_affected_rows {
        Some(most) => Some(RowLimit::start(&mut transaction, most).await?),
        None => None,
    };
    let all: Vec<usize> = (0..script.statements().len()).collect();
    let intent = if arguments.dry_run { Intent::Rehearse } else { Intent::Commit };
    transaction.protect_sequences(script, &all, intent).await?;
    let (params, page) = (&arguments.params, arguments.page());
    let ran = if arguments.dry_run {
        let previewed = transaction.run_previewed(script, params, page).await;
        previewed.map(|(effect, rows, changes)| Ran { effect, rows, changes })
    } else if script.statements().len() == 1 {
        transaction.run_statement(script, params, page).await.map(Ran::of_statement)
    } else {
        let ran = transaction.run_for_rows(script, page).await;
        ran.map(|(effect, rows)| Ran { effect, rows, changes: Changes::default() })
    };
    let ran = match ran {
        Err(error) if !arguments.transaction && error.asks_for_no_transaction(first) => {
            return Ok(None);
        }
        ran => ran.map_err(|error| explain(error).of_rolled_back("The call"))?,
    };

    let rolled_back = |error| Failure::from(error).of_rolled_back("The call");
    if arguments.dry_run || limit.is_some() {
        transaction.run_deferred().await.map_err(rolled_back)?;
    }
    if let Some(limit) = limit {
        let breach =
            limit.breach(&mut transaction, script, ran.effect.affected_rows.unwrap_or(0)).await;
        if let Some(failure) = breach.map_err(rolled_back)? {
            transaction.roll_back().await;
            return Err(failure);
        }
    }
    if arguments.dry_run {
        transaction.roll_back().await;
    } else if transaction.commit_and_report().await.map_err(rolled_back)? {
        call.note(
            "Temporary objects were dropped when this call ended, so later calls do not see them.",
        );
    }
    Ok(Some(ran))
}

fn answer(call: &Call, script: &Script, ran: &Ran, arguments: &Arguments) -> Outcome {
    let Ran { effect, rows, changes } = ran;
    let total = rows.total().saturating_sub(arguments.offset);
    let list = if rows.types.is_empty() {
        no_rows()
    } else {
        result::row_list(rows).out_of(total).to_get_more(|shown| {
            let rest = match shown {
                0 => TOO_WIDE.into(),
                _ if call.arguments.get("offset").is_none() => String::new(),
                _ => format!("A SELECT can be repeated with offset={}.", arguments.offset + shown),
            };
            format!("The statement ran in full, so do not repeat it if it writes. {rest}")
        })
    };
    let report = with_changes(result::with_columns(counts(script, ran).list(list), rows), changes);
    let is_callers_sql = call.arguments.get("offset").is_some();
    let report =
        report.if_cut(export_query::pointer(call, arguments.query).filter(|_| is_callers_sql));
    call.answer(with_outcome(report.list(result::notice_list(effect)), arguments))
}

fn no_rows<'a>() -> List<'a> {
    List::rows("rows", Vec::new(), 0, |_| Vec::new()).counted_as("returned")
}

fn counts<'a>(script: &Script, ran: &Ran) -> Report<'a> {
    let Effect { statements, command, row_count, affected_rows, .. } = &ran.effect;
    let has_ignored = script.file.left_out.iter().any(|one| one.what == Omission::NoTimeout);
    let report = if *statements > 1 || has_ignored {
        let affected = affected_rows.unwrap_or(0);
        Report::default()
            .markdown(format!(
                "Ran a script of {statements} statements. Rows affected: {affected}."
            ))
            .field("script", true)
            .field("statement_count", statements)
            .field("row_count", ran.rows.total())
    } else {
        let affected = affected_rows.map(|count| format!(" Rows affected: {count}."));
        Report::default()
            .markdown(format!("{command}.{}", affected.unwrap_or_default()))
            .field("command", command)
            .field("row_count", row_count)
    };
    report.field("affected_rows", affected_rows.unwrap_or(0))
}

fn with_outcome<'a>(report: Report<'a>, arguments: &Arguments) -> Report<'a> {
    let report = report.field("read_only", false).field("committed", !arguments.dry_run);
    if arguments.dry_run { report.note(DRY_RUN_NOTE) } else { report.markdown("Committed.") }
}

impl Ran {
    fn of_statement(rows: Rows) -> Self {
        Self { effect: rows.effect(), rows, changes: Changes::default() }
    }
}

impl Arguments<'_> {
    fn page(&self) -> Page {
        Page { limit: self.limit, offset: self.offset }
    }
}
