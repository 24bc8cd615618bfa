//! `get_activity`: what this database's connections are doing, and who blocks whom.

mod query_text;
mod statements;

use serde::{Deserialize, Serialize};

use self::{
    query_text::{FETCHED_LENGTH, PASSWORD_ONWARDS},
    statements::Statements,
};
use crate::{
    db::{Reader, Row},
    output::{List, Outcome, Report, markdown},
    tools::{Argument, Call, Handler, Tool},
};

pub const TOOL: Tool = Tool {
    name: "get_activity",
    title: "Get activity",
    description: "See why the database is slow or stuck now: a verdict, each connection with its query, transaction \
                  age and blockers, the root of each blocking chain, and the costliest statements from \
                  pg_stat_statements.",
    arguments: &[Argument::flag("include_idle", false)],
    handler: Handler::Read(|call, reader| Box::pin(run(call, reader))),
};

/// A transaction that is older is worth a word in the verdict.
const LONG_TRANSACTION_SECONDS: i64 = 60;
/// With less budget than this for each connection, they might crowd out the statements.
const BUDGET_PER_CONNECTION: usize = 1_000;

#[derive(Deserialize)]
struct Arguments {
    include_idle: bool,
}

#[derive(Deserialize, Default)]
struct Connections {
    activity: Vec<Row>,
    blocking_roots: Vec<Root>,
    oldest_transaction: Option<Transaction>,
    total: usize,
    active: usize,
    idle_in_transaction: usize,
    blocked: usize,
    hidden: usize,
    root_count: usize,
    grant_sql: String,
    statements_schema: Option<String>,
}

/// A connection that others wait for and that waits for no one.
#[derive(Deserialize, Serialize)]
struct Root {
    pid: i32,
    blocks: usize,
    user: Option<String>,
    state: Option<String>,
    transaction_seconds: Option<String>,
    query: Option<String>,
}

#[derive(Deserialize)]
struct Transaction {
    pid: i32,
    seconds: i64,
}

async fn run(call: &Call<'_>, mut reader: Reader<'_>) -> Outcome {
    let arguments: Arguments = call.arguments()?;
    let include_idle = arguments.include_idle.to_string();
    let params = [Some(&*include_idle), Some(PASSWORD_ONWARDS), Some(FETCHED_LENGTH)];
    let mut now: Connections = reader
        .records_in_bulk(include_str!("connections.sql"), &params)
        .await?
        .pop()
        .unwrap_or_default();
    query_text::cut_in(&mut now.activity);
    now.blocking_roots.iter_mut().filter_map(|root| root.query.as_mut()).for_each(query_text::cut);
    let statements = Statements::read(&mut reader, now.statements_schema.as_deref()).await?;

    let roots = List::table("blocking_roots", &now.blocking_roots)
        .titled("Roots of blocking chains")
        .out_of(now.root_count)
        .to_get_more(|_| "These block the most; root_blockers names the others.".into());
    let activity = List::table("activity", &now.activity)
        .titled("Connections")
        .when_empty("None.")
        .counted_as("connection_count")
        .out_of(now.total)
        .to_get_more(|_| "Query pg_stat_activity for the rest.".into());
    let slowest = List::table("slowest_statements", &statements.slowest)
        .titled("Slowest statements")
        .to_get_more(|_| "Query pg_stat_statements for the rest.".into());

    let verdict = verdict(&now);
    let report = Report::default().markdown(&verdict).field("verdict", &verdict).list(roots);
    let report = if now.activity.len() > call.output.most_rows(BUDGET_PER_CONNECTION) {
        report.list(slowest).list(activity)
    } else {
        report.list(activity).list(slowest)
    };
    let report = report
        .field("connection_total", now.total)
        .field("hidden_connections", now.hidden)
        .field("pg_stat_statements_installed", now.statements_schema.is_some());
    let notes = [what_is_hidden(&now, &statements), statements.note.clone()];
    call.answer(notes.into_iter().flatten().fold(report, Report::note))
}

/// Holds numbers and Postgres's own state names only, so it needs no escaping.
fn verdict(now: &Connections) -> String {
    let blocked = match now.blocked {
        1 => "1 connection is blocked".into(),
        many => format!("{many} connections are blocked"),
    };
    if let Some(root) = now.blocking_roots.first() {
        let chief = if now.root_count > 1 { "chief " } else { "" };
        return format!("{blocked}; the {chief}root is {}.", describe_root(root));
    }
    if now.blocked > 0 {
        return format!("{blocked} in a cycle: a deadlock, which Postgres is about to break.");
    }
    let mut verdict = format!(
        "Nothing is blocked: {} active, {} idle in a transaction",
        now.active, now.idle_in_transaction
    );
    if now.hidden > 0 {
        verdict += &format!(", {} hidden from this login", now.hidden);
    }
    match &now.oldest_transaction {
        Some(Transaction { pid, seconds }) if *seconds >= LONG_TRANSACTION_SECONDS => {
            format!("{verdict}, but pid {pid} has had a transaction open for {seconds} s.")
        }
        _ => verdict + ".",
    }
}

fn describe_root(root: &Root) -> String {
    let pid = root.pid;
    if pid == 0 {
        return "a prepared transaction (see pg_prepared_xacts), which COMMIT PREPARED or ROLLBACK PREPARED ends".into();
    }
    let state = root.state.as_deref().unwrap_or("state hidden");
    let age = root
        .transaction_seconds
        .as_ref()
        .map(|seconds| format!(", transaction open for {seconds} s"));
    format!(
        "pid {pid} ({state}{}), which SELECT pg_terminate_backend({pid}) would end",
        age.unwrap_or_default()
    )
}

fn what_is_hidden(now: &Connections, statements: &Statements) -> Option<String> {
    (now.hidden + statements.hidden > 0).then(|| {
        format!(
            "This login cannot see other roles' work: the state and query of {} of the connections, and {} of the \
             statements. This shows them: {}",
            now.hidden,
            statements.hidden,
            markdown::code(&now.grant_sql)
        )
    })
}
