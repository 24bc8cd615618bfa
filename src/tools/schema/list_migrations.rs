//! `list_migrations`: the ledger and the application's own history, newest first.

use serde::{Deserialize, Serialize};

use crate::{
    analysis::history::{self, Entry, History},
    db::{Error, Reader, Record, own_tables::MIGRATION_CLAIMS},
    output::{List, Outcome, Report, markdown},
    sql::OwnSql,
    toolbox::{Argument, Call, Handler, Tool},
};

pub const TOOL: Tool = Tool {
    name: "list_migrations",
    title: "List migrations",
    description: "Applied migrations, also those of Rails, Prisma and others.",
    arguments: &[Argument::integer("limit", 1, MOST_LISTED as i64, Some(50))],
    handler: Handler::Read(|call, reader| Box::pin(run(call, reader))),
};

const MOST_LISTED: usize = 500;
const CHARS_PER_ENTRY: usize = 200;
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
    let histories = read_histories(call, &mut reader, limit).await?;
    let migrations = match found {
        Ok(None) => return call.answer(ledger_is_locked().list(list_of(&histories))),
        Err(error) if matches!(error.sqlstate(), Some("42P01" | "3F000")) => None,
        found => found?,
    };
    if migrations.is_some() {
        note_unfinished(call, &mut reader).await;
    }
    let list = List::table("migrations", migrations.as_deref().unwrap_or_default())
        .titled("Migrations")
        .when_empty(match call.tool("apply_migration") {
            _ if !histories.is_empty() => "None has been applied through this server.".into(),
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
    let report = Report::default().list(list).field("ledger_exists", migrations.is_some());
    call.answer(if histories.is_empty() { report } else { report.list(list_of(&histories)) })
}

/// The history that one of the application's runners keeps.
#[derive(Serialize)]
struct RunnersHistory {
    runner: &'static str,
    table: String,
    count: usize,
    latest: Vec<Entry>,
    failed: Vec<Entry>,
}

async fn read_histories(
    call: &Call<'_>,
    reader: &mut Reader<'_>,
    limit: usize,
) -> Result<Vec<RunnersHistory>, Error> {
    let (tables, mut found) = (history::tables(reader).await?, Vec::new());
    let chosen = history::first_few(&tables);
    let most = limit.min(call.output.max_chars / 2 / CHARS_PER_ENTRY / chosen.len().max(1)).max(1);
    for table in &chosen {
        let (runner, name) = (table.runner(), table.full_name());
        match table.read(reader, most).await? {
            Some(History { count, latest, failed }) => {
                found.push(RunnersHistory { runner, table: name, count, latest, failed })
            }
            None => call.note(format!(
                "{} has the history of {runner}, but it is locked or the login may not read it.",
                markdown::code(&name)
            )),
        }
    }
    if tables.len() > chosen.len() {
        call.note(format!("Runners' tables that are not shown: {}.", tables.len() - chosen.len()));
    }
    Ok(found)
}

fn list_of(histories: &[RunnersHistory]) -> List<'_> {
    let line = |entry: &Entry| {
        let parts = [&entry.id, &entry.name, &entry.applied_at].into_iter().flatten();
        markdown::inline(&parts.map(String::as_str).collect::<Vec<_>>().join(" | "))
    };
    let prose = move |RunnersHistory { runner, table, count, latest, failed }: &RunnersHistory| {
        let which = if latest.len() < *count {
            format!(", the latest {}", latest.len())
        } else {
            String::new()
        };
        let failed = failed.iter().map(|entry| format!("\n- **Failed or dirty:** {}", line(entry)));
        let others = latest
            .iter()
            .filter(|entry| !entry.has_failed)
            .map(|entry| format!("\n- {}", line(entry)));
        format!(
            "{runner}, in {}: {count} recorded{which}.\n{}\n",
            markdown::code(table),
            failed.chain(others).collect::<String>()
        )
    };
    List::prose("histories", histories, prose)
        .headed("The application's own history")
        .never_crowded_out()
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

fn ledger_is_locked<'a>() -> Report<'a> {
    let none = List::table::<Record>("migrations", &[]).counted_as("count");
    Report::default().list(none).field("ledger_exists", true).cut_short(
        "Left out: every recorded migration, since another session has locked the ledger. Repeat the call later.",
    )
}
