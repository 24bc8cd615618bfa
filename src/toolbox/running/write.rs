//! Runs SQL with writes on: in one transaction if it can, and committed unless it is a dry run.

use serde::Deserialize;

use super::{
    changes::{self, with_changes},
    reply::{self, DRY_RUN_NOTE, TOO_WIDE},
    row_limit::RowLimit,
};
use crate::{
    db::{
        self, Changes, Effect, Intent, Marker, Page, Param, Query, Rows, Script, WriteTransaction,
        Writer,
    },
    output::{Failure, List, Outcome, Report},
    sql::migration::Omission,
    toolbox::{call::Call, notes},
};

/// SQL to run with writes on, and the terms on which it runs.
#[derive(Deserialize)]
pub struct WriteRequest<'a> {
    pub query: &'a str,
    pub params: Vec<Param<'a>>,
    pub limit: usize,
    pub offset: usize,
    pub dry_run: bool,
    pub max_affected_rows: Option<u64>,
    /// If this is false, a statement that cannot run in a transaction runs outside one.
    pub transaction: bool,
}

struct Ran {
    /// The effect covers all the statements, and the rows are those of the last.
    effect: Effect,
    rows: Rows,
    changes: Changes,
}

/// These change the connection, which a pool gives to someone else next.
pub const SESSION_COMMANDS: [&str; 8] =
    ["set", "reset", "prepare", "deallocate", "declare", "listen", "load", "discard"];

const ALONE_FAILED: &str =
    "This ran outside a transaction, so any part that it finished stays done.";
pub const COMMITS_BY_ITSELF: &str = "This commits by itself, so it ran outside a transaction: none of this server's \
    settings applied but its limit on waiting for a lock, and what it left in its session may stay on a pooled connection.";

/// `script` is the request's query, split into statements. `explain` puts an error in the tool's own terms.
pub async fn write(
    call: &Call<'_>,
    writer: &mut Writer<'_>,
    script: &Script<'_>,
    request: &WriteRequest<'_>,
    explain: &dyn Fn(db::Error) -> Failure,
) -> Outcome {
    let query = Query { text: request.query, params: &request.params };
    writer.expect(query);
    let mut ran =
        match in_transaction(call, writer.begin().await?, script, request, explain).await? {
            Some(ran) => ran,
            None => {
                let rows = writer
                    .run_alone((script, 0), &request.params, request.page(), Marker::new()?)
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
    answer(call, script, &ran, request).or_else(|_| {
        let none = no_rows().out_of(ran.rows.total()).to_get_more(|_| TOO_WIDE.into());
        call.answer(with_outcome(counts(script, &ran).list(none), request))
    })
}

/// Gives `None`, with nothing done, if the statement must run outside a transaction and may do so.
async fn in_transaction(
    call: &Call<'_>,
    mut transaction: WriteTransaction<'_>,
    script: &Script<'_>,
    request: &WriteRequest<'_>,
    explain: &dyn Fn(db::Error) -> Failure,
) -> Result<Option<Ran>, Failure> {
    let first = &script.step(0).statement;
    if !request.transaction && transaction.commits_by_itself(first).await? {
        call.note(COMMITS_BY_ITSELF);
        return Ok(None);
    }
    let limit = match request.max_affected_rows {
        Some(most) => Some(RowLimit::start(&mut transaction, most).await?),
        None => None,
    };
    let all: Vec<usize> = (0..script.statements().len()).collect();
    let intent = if request.dry_run { Intent::Rehearse } else { Intent::Commit };
    transaction.protect_sequences(script, &all, intent).await?;
    let (params, page) = (&request.params, request.page());
    let ran = if request.dry_run {
        let previewed = transaction.run_previewed(script, params, page).await;
        previewed.map(|(effect, rows, changes)| Ran { effect, rows, changes })
    } else if script.statements().len() == 1 {
        transaction.run_statement(script, params, page).await.map(Ran::of_statement)
    } else {
        let ran = transaction.run_for_rows(script, page).await;
        ran.map(|(effect, rows)| Ran { effect, rows, changes: Changes::default() })
    };
    let ran = match ran {
        Err(error) if !request.transaction && error.asks_for_no_transaction(first) => {
            return Ok(None);
        }
        ran => ran.map_err(|error| explain(error).of_rolled_back("The call"))?,
    };

    let rolled_back = |error| Failure::from(error).of_rolled_back("The call");
    if request.dry_run || limit.is_some() {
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
    if request.dry_run {
        transaction.roll_back().await;
    } else if transaction.commit_and_report().await.map_err(rolled_back)? {
        call.note(
            "Temporary objects were dropped when this call ended, so later calls do not see them.",
        );
    }
    Ok(Some(ran))
}

fn answer(call: &Call, script: &Script, ran: &Ran, request: &WriteRequest) -> Outcome {
    let Ran { effect, rows, changes } = ran;
    let total = rows.total().saturating_sub(request.offset);
    let list = if rows.types.is_empty() {
        no_rows()
    } else {
        reply::row_list(rows).out_of(total).to_get_more(|shown| {
            let rest = match shown {
                0 => TOO_WIDE.into(),
                _ if call.argument("offset").is_none() => String::new(),
                _ => format!("A SELECT can be repeated with offset={}.", request.offset + shown),
            };
            format!("The statement ran in full, so do not repeat it if it writes. {rest}")
        })
    };
    let report =
        with_changes(call, reply::with_columns(counts(script, ran).list(list), rows), changes);
    let is_callers_sql = call.argument("offset").is_some();
    let report = report.if_cut(reply::export_hint(call, request.query).filter(|_| is_callers_sql));
    call.answer(with_outcome(report.list(reply::notice_list(effect)), request))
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

fn with_outcome<'a>(report: Report<'a>, request: &WriteRequest) -> Report<'a> {
    let report = report.field("read_only", false).field("committed", !request.dry_run);
    if request.dry_run { report.note(DRY_RUN_NOTE) } else { report.markdown("Committed.") }
}

impl Ran {
    fn of_statement(rows: Rows) -> Self {
        Self { effect: rows.effect(), rows, changes: Changes::default() }
    }
}

impl WriteRequest<'_> {
    fn page(&self) -> Page {
        Page { limit: self.limit, offset: self.offset }
    }
}
