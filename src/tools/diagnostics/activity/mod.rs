//! `get_activity`: what this database's connections are doing, and who blocks whom.

mod query_text;
mod statements;
mod verdict;
mod waits;

use serde::{Deserialize, Serialize};

use self::{
    query_text::FETCHED_CHARS,
    statements::Statements,
    waits::{Remedy, Root, Wait},
};
use crate::{
    analysis::recorded::{AS_WRITTEN, Source},
    db::{Error, Reader, Record},
    output::{List, Outcome, Report, markdown},
    sql::OwnSql,
    toolbox::{Argument, Call, Handler, Tool, recorded::QUERY_ID},
};

pub const TOOL: Tool = Tool {
    name: "get_activity",
    title: "Get activity",
    description: "See why the database is slow or stuck now: a verdict, connections, locks, root blockers, \
                  progress and the slowest statements. query_id gives one in full.",
    arguments: &[
        Argument::flag("include_idle", false),
        Argument::choice("order_by", &["total", "mean", "calls"]),
        QUERY_ID,
    ],
    handler: Handler::Read(|call, reader| Box::pin(run(call, reader))),
};

/// With less budget than this for each connection, they might crowd out the statements.
const BUDGET_PER_CONNECTION: usize = 1_000;

const WITHOUT_CONSTANTS: &str = "Statements are shown without their constants and comments, since \
                                 this caller has neither the group sql nor data.";

#[derive(Deserialize)]
struct Arguments<'a> {
    include_idle: bool,
    order_by: &'a str,
    query_id: Option<&'a str>,
}

#[derive(Deserialize, Default)]
struct Connections {
    activity: Vec<Record>,
    /// Of each blocked connection in `activity`, for its first blocker.
    waits: Vec<Wait>,
    progress: Vec<Record>,
    blocking_roots: Vec<Root>,
    oldest_transaction: Option<Transaction>,
    total: usize,
    active: usize,
    idle_in_transaction: usize,
    blocked: usize,
    hidden: usize,
    root_count: usize,
}

#[derive(Deserialize)]
struct Transaction {
    pid: i32,
    seconds: i64,
}

#[derive(Serialize)]
struct RootRow<'a> {
    #[serde(flatten)]
    root: &'a Root,
    #[serde(flatten)]
    remedy: Remedy,
}

async fn run(call: &Call<'_>, mut reader: Reader<'_>) -> Outcome {
    let arguments: Arguments = call.arguments()?;
    if let Some(query_id) = arguments.query_id {
        return statements::describe(call, &mut reader, query_id).await;
    }
    let now = Connections::read(call, &mut reader, arguments.include_idle).await?;
    let source = Source::find(&mut reader).await?;
    let statements = Statements::read(call, &mut reader, &source, arguments.order_by).await?;

    let roots: Vec<RootRow> =
        now.blocking_roots.iter().map(|root| RootRow { root, remedy: root.remedy() }).collect();
    let roots = List::table("blocking_roots", &roots)
        .titled("Roots of blocking chains")
        .out_of(now.root_count)
        .to_get_more(|_| "These block the most; root_blockers names the others.".into());
    let progress = List::table("progress", &now.progress)
        .titled("Index builds and vacuums")
        .to_get_more(|_| "Query the pg_stat_progress views for the rest.".into());
    let activity = List::table("activity", &now.activity)
        .titled("Connections")
        .superseded_in_markdown("lock")
        .when_empty("None.")
        .counted_as("connection_count")
        .out_of(now.total)
        .to_get_more(|_| "Query pg_stat_activity for the rest.".into());
    let slowest = List::table("slowest_statements", &statements.slowest)
        .titled("Slowest statements")
        .to_get_more(|_| "Query pg_stat_statements for the rest.".into());

    let verdict = verdict::verdict(&now);
    let report = Report::default().markdown(markdown::inline(&verdict)).field("verdict", &verdict);
    let report = report.list(roots).list(progress);
    let report = if now.activity.len() > call.output.most_rows(BUDGET_PER_CONNECTION) {
        report.list(slowest).list(activity)
    } else {
        report.list(activity).list(slowest)
    };
    let report = report
        .field("connection_total", now.total)
        .field("hidden_connections", now.hidden)
        .field("pg_stat_statements_installed", source.is_installed());
    let hidden = what_is_hidden(&now, &statements, &source);
    if !call.shows_rows() {
        call.note(WITHOUT_CONSTANTS);
    }
    call.answer(hidden.iter().chain(&statements.notes).fold(report, Report::note))
}

impl Connections {
    async fn read(
        call: &Call<'_>,
        reader: &mut Reader<'_>,
        include_idle: bool,
    ) -> Result<Self, Error> {
        let sql = OwnSql::from(include_str!("connections.sql"))
            .filled("{locks}", include_str!("locks.sql"))
            .filled("{progress}", include_str!("progress.sql"))
            .filled("{as_written}", AS_WRITTEN);
        let (include_idle, text_chars) = (include_idle.to_string(), FETCHED_CHARS.to_string());
        let params = [Some(&*include_idle), Some(&*text_chars)];
        let mut now: Self = reader.records_in_bulk(sql, &params).await?.pop().unwrap_or_default();

        query_text::shorten_in(call, &mut now.activity);
        for query in now.blocking_roots.iter_mut().filter_map(|root| root.query.as_mut()) {
            query_text::shorten(call, query);
        }
        for row in &mut now.activity {
            let is_its = |wait: &&Wait| row.get("pid").is_some_and(|pid| *pid == wait.pid);
            if let Some(wait) = now.waits.iter().find(is_its) {
                row.insert("lock".into(), wait.fields());
                row.insert("lock_summary".into(), wait.as_seen_by_waiter().into());
            }
        }
        Ok(now)
    }
}

fn what_is_hidden(now: &Connections, statements: &Statements, source: &Source) -> Option<String> {
    (now.hidden + statements.hidden > 0).then(|| {
        format!(
            "This login cannot see other roles' work: the state, query and progress of {} of the connections, and {} \
             of the statements. This shows them: {}",
            now.hidden,
            statements.hidden,
            markdown::code(&source.grant_to_see_all)
        )
    })
}
