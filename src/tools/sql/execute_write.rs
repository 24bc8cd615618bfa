//! `execute_sql` with writes on.

use super::jobs::batches;
use crate::{
    analysis::suggestions::{Within, with_nearest_names},
    db::{Script, Writer},
    output::{Failure, Outcome},
    toolbox::{
        Argument, Call, Handler, Tool,
        running::{self, DRY_RUN, LIMIT, OFFSET, QUERY, SESSION_COMMANDS, WriteRequest},
    },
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
            .described("false for one statement such as VACUUM or CREATE INDEX CONCURRENTLY. A long one becomes a job"),
        Argument::open_flag("undo").described("true: roll back if it could not be undone. false: keep no copy of the rows"),
        Argument::integer("batch_size", 1, 1_000_000, None)
            .described("Run one large UPDATE or DELETE as a job, this many rows to a transaction. A job keeps no undo"),
    ],
    handler: Handler::Write(|call, writer| Box::pin(run(call, writer))),
};

async fn run(call: &Call<'_>, mut writer: Writer<'_>) -> Outcome {
    let arguments = WriteRequest { offers_undo: true, ..call.arguments()? };
    let batch_size = call.argument("batch_size").and_then(|size| size.as_u64());
    let in_sql = |error| Failure::in_sql(error, arguments.query);
    let script = Script::new(arguments.query).map_err(in_sql)?;
    if let Some(conflict) = conflict(&arguments, &script, batch_size.is_some()) {
        return Err(Failure::new(format!("Refused, and nothing was run: {conflict}")));
    }
    let outcome = match batch_size {
        Some(size) => Box::pin(batches::start(call, &mut writer, &script, &arguments, size)).await,
        None => running::write(call, &mut writer, &script, &arguments, &in_sql).await,
    };
    match outcome {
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

/// Says why the arguments cannot go together, if they cannot.
fn conflict(arguments: &WriteRequest, script: &Script, is_batched: bool) -> Option<&'static str> {
    let statements = script.statements();
    let any =
        |keywords: &[&str]| statements.iter().any(|statement| statement.starts_with_any(keywords));
    let needs_rollback = arguments.dry_run || arguments.max_affected_rows.is_some();
    if is_batched && (arguments.max_affected_rows.is_some() || arguments.undo == Some(true)) {
        Some(
            "a job commits batch by batch and keeps no undo, so batch_size cannot go with max_affected_rows or undo: true.",
        )
    } else if statements.len() > 1 && !arguments.params.is_empty() {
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
