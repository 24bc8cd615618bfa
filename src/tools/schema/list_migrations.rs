//! `list_migrations`: the ledger, newest first.

use serde::Deserialize;

use crate::{
    db::{Reader, Record, own_tables::MIGRATION_CLAIMS},
    output::{List, Outcome, Report, markdown},
    sql::OwnSql,
    toolbox::{Argument, Call, Handler, Tool},
};

pub const TOOL: Tool = Tool {
    name: "list_migrations",
    title: "List migrations",
    description: "The migrations in this server's ledger, newest first.",
    arguments: &[Argument::integer("limit", 1, MOST_LISTED as i64, Some(50))],
    handler: Handler::Read(|call, reader| Box::pin(run(call, reader))),
};

const MOST_LISTED: usize = 500;
const NEWEST: &str = " FROM {schema}.migrations ORDER BY applied_at DESC, version DESC LIMIT $1";
const COLUMNS: &str = "SELECT version, name, applied_at, statement_count, checksum, applied_by";
/// An older ledger has only these columns until the next migration, and a reader may have been
/// granted no others.
const FIRST_COLUMNS: &str =
    "SELECT version, name, applied_at, statement_count, NULL AS checksum, NULL AS applied_by";

#[derive(Deserialize)]
struct Arguments {
    limit: usize,
}

async fn run(call: &Call<'_>, mut reader: Reader<'_>) -> Outcome {
    let Arguments { limit } = call.arguments()?;
    let schema = &call.settings.schema;
    let most = (limit + 1).to_string();
    let mut read = async |columns: &'static str| {
        let sql = OwnSql::from(columns).push(OwnSql::in_schema(NEWEST, schema));
        reader.records_unless_locked::<Record>(sql, &[Some(&most)]).await
    };
    let found = match read(COLUMNS).await {
        Err(error) if matches!(error.sqlstate(), Some("42703" | "42501")) => {
            read(FIRST_COLUMNS).await
        }
        found => found,
    };
    let migrations = match found {
        Ok(None) => return call.answer(ledger_is_locked()),
        Err(error) if matches!(error.sqlstate(), Some("42P01" | "3F000")) => None,
        found => found?,
    };
    if migrations.is_some() {
        note_unfinished(call, &mut reader).await;
    }
    let list = List::table("migrations", migrations.as_deref().unwrap_or_default())
        .titled("Migrations")
        .when_empty(match call.tool("apply_migration") {
            Some(tool) => format!("None is recorded. {tool} records them."),
            None => "None is recorded. The ledger holds only those that this server applies, with writes on.".into(),
        })
        .counted_as("count")
        .limited_to(limit)
        .to_get_more(|shown| {
            if shown == limit && limit < MOST_LISTED {
                "Raise limit for the rest.".into()
            } else {
                format!("{}.migrations has the rest.", crate::sql::quote_identifier(schema))
            }
        });
    call.answer(Report::default().list(list).field("ledger_exists", migrations.is_some()))
}

/// Most databases have no table of claims, and most readers may not read it.
async fn note_unfinished(call: &Call<'_>, reader: &mut Reader<'_>) {
    #[derive(Deserialize)]
    struct Claimed {
        name: String,
    }
    let sql = MIGRATION_CLAIMS
        .sql(&call.settings.schema, "SELECT name FROM {table} ORDER BY claimed_at DESC LIMIT 10");
    let claimed: Vec<Claimed> =
        reader.records_unless_locked(sql, &[]).await.ok().flatten().unwrap_or_default();
    if !claimed.is_empty() {
        let names: Vec<String> = claimed.iter().map(|one| markdown::code(&one.name)).collect();
        call.note(format!(
            "Begun with transaction: false and not finished, so not listed: {}.",
            names.join(", ")
        ));
    }
}

fn ledger_is_locked() -> Report<'static> {
    let none = List::table::<Record>("migrations", &[]).counted_as("count");
    Report::default().list(none).field("ledger_exists", true).cut_short(
        "Left out: every recorded migration, since another session has locked the ledger. Repeat the call later.",
    )
}
