//! Runs SQL with writes on: in one transaction if it can, and committed unless it is a dry run.

use super::{
    changes::{self, with_changes},
    reply::{self, DRY_RUN_NOTE, TOO_WIDE},
    request::{Ran, WriteRequest},
    transact::Transaction,
    undo::Undoing,
};
use crate::{
    db::{self, Effect, Query, Script, Writer, undo::Unkept},
    output::{Failure, List, Outcome, Report},
    sql::migration::Omission,
    toolbox::{call::Call, notes},
};

/// These change the connection, which a pool gives to someone else next.
pub const SESSION_COMMANDS: [&str; 8] =
    ["set", "reset", "prepare", "deallocate", "declare", "listen", "load", "discard"];

const ALONE_FAILED: &str =
    "This ran outside a transaction, so any part that it finished stays done.";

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
    let mut ran = match (Transaction { call, script, request, explain }).run(writer).await? {
        Some(ran) => ran,
        None => {
            let marker = writer.marker()?;
            let rows = writer.run_alone((script, 0), &request.params, request.page(), marker).await;
            let rows = rows.map_err(|error| match error {
                db::Error::Rejected(_) | db::Error::OutcomeUnknown { .. } => {
                    explain(error).after(ALONE_FAILED)
                }
                _ => explain(error),
            })?;
            let command = script.step(0).statement.command();
            Ran { undoing: Undoing::Cannot(Unkept::Command(command)), ..Ran::of_statement(rows) }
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
        call.answer(with_outcome(call, counts(script, &ran).list(none), &ran, request))
    })
}

fn answer(call: &Call, script: &Script, ran: &Ran, request: &WriteRequest) -> Outcome {
    let Ran { effect, rows, changes, .. } = ran;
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
    call.answer(with_outcome(call, report.list(reply::notice_list(effect)), ran, request))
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

fn with_outcome<'a>(
    call: &Call,
    report: Report<'a>,
    ran: &Ran,
    request: &WriteRequest,
) -> Report<'a> {
    let report = report.field("read_only", false).field("committed", !request.dry_run);
    if request.dry_run {
        report.note(DRY_RUN_NOTE)
    } else {
        ran.undoing.add_to(call, report.markdown("Committed."))
    }
}
