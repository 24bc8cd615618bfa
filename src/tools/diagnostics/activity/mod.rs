//! `get_activity`: what this database's connections are doing, and who blocks whom.

mod query_text;
mod rows;
mod statements;
mod wording;

use serde::Deserialize;

use self::{
    query_text::FETCHED_CHARS,
    rows::{ConnectionRow, PileUpField, RootRow},
    statements::Statements,
};
use crate::{
    analysis::{activity::Activity, recorded::Source},
    db::Reader,
    output::{List, Outcome, Report, markdown},
    toolbox::{Argument, Call, Handler, Tool, recorded::QUERY_ID},
};

pub const TOOL: Tool = Tool {
    name: "get_activity",
    title: "Get activity",
    description: "Why the database is slow or stuck now: connections, locks, blockers and the slowest statements. \
                  query_id gives one in full.",
    arguments: &[
        Argument::flag("include_idle", false),
        Argument::choice("order_by", &["total", "mean", "calls"]),
        QUERY_ID.described(""),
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

async fn run(call: &Call<'_>, mut reader: Reader<'_>) -> Outcome {
    let arguments: Arguments = call.arguments()?;
    if let Some(query_id) = arguments.query_id {
        return statements::describe(call, &mut reader, query_id).await;
    }
    let mut now = Activity::read(&mut reader, arguments.include_idle, FETCHED_CHARS).await?;
    for query in now.queries_mut() {
        query_text::shorten(call, query);
    }
    let source = Source::find(&mut reader).await?;
    let statements = Statements::read(call, &mut reader, &source, arguments.order_by).await?;

    let roots: Vec<RootRow> = now.blocking_roots.iter().map(RootRow::new).collect();
    let roots = List::table("blocking_roots", &roots)
        .titled("Roots of blocking chains")
        .out_of(now.root_count)
        .to_get_more(|_| "These block the most; root_blockers names the others.".into());
    let progress = List::table("progress", &now.progress)
        .titled("Index builds and vacuums")
        .to_get_more(|_| "Query the pg_stat_progress views for the rest.".into());
    let activity: Vec<ConnectionRow> =
        now.connections.iter().map(|connection| ConnectionRow::new(&now, connection)).collect();
    let activity = List::table("activity", &activity)
        .titled("Connections")
        .superseded_in_markdown("lock")
        .folded_in_markdown(rows::folds(&activity))
        .when_empty("None.")
        .counted_as("connection_count")
        .out_of(now.total)
        .to_get_more(|_| "Query pg_stat_activity for the rest.".into());
    let slowest = List::table("slowest_statements", &statements.slowest)
        .titled("Slowest statements")
        .to_get_more(|_| "Query pg_stat_statements for the rest.".into());

    let verdict = wording::verdict(&now);
    let report = Report::default().markdown(markdown::inline(&verdict)).field("verdict", &verdict);
    let report = report.field("pile_up", now.pile_up().map(PileUpField::new));
    let report = report.list(roots).list(progress);
    let report = if now.connections.len() > call.output.most_rows(BUDGET_PER_CONNECTION) {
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

fn what_is_hidden(now: &Activity, statements: &Statements, source: &Source) -> Option<String> {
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
