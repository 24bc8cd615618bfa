//! `execute_sql` with writes on.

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
            .described("false for one statement such as VACUUM or CREATE INDEX CONCURRENTLY"),
    ],
    handler: Handler::Write(|call, writer| Box::pin(run(call, writer))),
};

async fn run(call: &Call<'_>, mut writer: Writer<'_>) -> Outcome {
    let arguments: WriteRequest = call.arguments()?;
    let in_sql = |error| Failure::in_sql(error, arguments.query);
    let script = Script::new(arguments.query).map_err(in_sql)?;
    if let Some(conflict) = conflict(&arguments, &script) {
        return Err(Failure::new(format!("Refused, and nothing was run: {conflict}")));
    }
    match running::write(call, &mut writer, &script, &arguments, &in_sql).await {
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
fn conflict(arguments: &WriteRequest, script: &Script) -> Option<&'static str> {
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
