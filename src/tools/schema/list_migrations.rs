//! `list_migrations`: the ledger, newest first.

use serde::Deserialize;

use crate::{
    db::{Reader, Record},
    identity::TOOL_PREFIX,
    output::{List, Outcome, Report},
    sql::OwnSql,
    tools::{Argument, Call, Handler, Tool},
};

pub const TOOL: Tool = Tool {
    name: "list_migrations",
    title: "List migrations",
    description: "List the migrations recorded in this server's ledger, newest first.",
    arguments: &[Argument::integer("limit", 1, 500, Some(50))],
    handler: Handler::Read(|call, reader| Box::pin(run(call, reader))),
};

const NEWEST: &str = "SELECT version, name, applied_at, statement_count FROM {schema}.migrations \
                      ORDER BY applied_at DESC, version DESC LIMIT $1";

#[derive(Deserialize)]
struct Arguments {
    limit: usize,
}

async fn run(call: &Call<'_>, mut reader: Reader<'_>) -> Outcome {
    let Arguments { limit } = call.arguments()?;
    let schema = &call.settings.schema;
    let found = reader
        .records::<Record>(OwnSql::in_schema(NEWEST, schema), &[Some(&(limit + 1).to_string())])
        .await;
    let migrations = match found {
        Err(error) if matches!(error.sqlstate(), Some("42P01" | "3F000")) => None,
        found => Some(found?),
    };
    let list = List::table("migrations", migrations.as_deref().unwrap_or_default())
        .titled("Migrations")
        .when_empty(format!(
            "None is recorded. {TOOL_PREFIX}apply_migration records them, where writes are on."
        ))
        .counted_as("count")
        .limited_to(limit)
        .to_get_more(|_| format!("Raise limit, or query \"{schema}\".migrations."));
    call.answer(Report::default().list(list).field("ledger_exists", migrations.is_some()))
}
