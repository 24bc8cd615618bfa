//! `get_activity`: what this database's connections are doing, who blocks whom, and what has become slower.

mod changes;
mod period;
mod period_rows;
mod period_wording;
mod query_text;
mod rows;
mod sampling;
mod statements;
mod view;
mod wording;

use serde::Deserialize;

use self::{
    period::{Asked, Period},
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
    description: "Why the database is slow or stuck: connections, locks, blockers and the slowest statements. \
                  With sample_seconds or since, what got slower and what changed. query_id gives one in full.",
    arguments: &[
        Argument::flag("include_idle", false),
        Argument::choice("order_by", &["total", "mean", "calls"]),
        QUERY_ID.described(""),
        Argument::integer("sample_seconds", 0, 30, None).described("Watch this long"),
        Argument::text("since", 1, 60).described("ISO time, 14:00 or 2h"),
        Argument::text("until", 1, 60),
    ],
    handler: Handler::AtStore(period::needs_history, |call, reader| Box::pin(run(call, reader))),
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
    let asked = Asked::of(call)?;
    // This comes before the database is asked anything, so that an outage does not end the samples.
    sampling::start(call, &reader).await;
    if call.is_in_background() && asked.is_none() {
        return sampling::take_due_sample(call, &mut reader).await;
    }
    if let Some(query_id) = arguments.query_id.filter(|_| asked.is_none()) {
        return statements::describe(call, &mut reader, query_id).await;
    }
    let source = Source::find(&mut reader).await?;
    let period = match asked {
        Some(asked) => Some(Box::pin(Period::read(call, &mut reader, &source, asked)).await?),
        None => None,
    };
    let mut now = Activity::read(&mut reader, arguments.include_idle, FETCHED_CHARS).await?;
    for query in now.queries_mut() {
        query_text::shorten(call, query);
    }
    let mut statements = match &period {
        Some(period) => Statements { hidden: period.hidden(), ..Statements::default() },
        None => Statements::read(call, &mut reader, &source, arguments.order_by).await?,
    };
    if let Some(hidden) = what_is_hidden(&now, &statements, &source) {
        statements.notes.insert(0, hidden);
    }
    if !call.shows_rows() {
        call.note(WITHOUT_CONSTANTS);
    }
    let mut verdicts = Vec::from_iter(period.as_ref().map(period_wording::verdict));
    // Connections that are stuck now matter more than anything that has happened.
    verdicts.insert(if now.blocked > 0 { 0 } else { verdicts.len() }, wording::verdict(&now));
    let verdict = verdicts.join(" ");
    view::show(call, &verdict, &statements, period.as_ref());
    let report = report(call, &verdict, &now, &statements, period.as_ref());
    call.answer(report.field("pg_stat_statements_installed", source.is_installed()))
}

fn report<'a>(
    call: &Call,
    verdict: &str,
    now: &Activity,
    statements: &Statements,
    period: Option<&Period>,
) -> Report<'a> {
    let roots: Vec<RootRow> = now.blocking_roots.iter().map(RootRow::new).collect();
    let roots = List::table("blocking_roots", &roots)
        .titled("Roots of blocking chains")
        .out_of(now.root_count)
        .to_get_more(|_| "These block the most; root_blockers names the others.".into());
    let progress = List::table("progress", &now.progress)
        .titled("Index builds and vacuums")
        .to_get_more(|_| "Query the pg_stat_progress views for the rest.".into());
    let activity: Vec<ConnectionRow> =
        now.connections.iter().map(|connection| ConnectionRow::new(now, connection)).collect();
    let activity = List::table("activity", &activity)
        .titled(if period.is_some() { "Connections now" } else { "Connections" })
        .superseded_in_markdown("lock")
        .folded_in_markdown(rows::folds(&activity))
        .when_empty("None.")
        .counted_as("connection_count")
        .out_of(now.total)
        .to_get_more(|_| "Query pg_stat_activity for the rest.".into());
    let slowest = match period {
        Some(period) => period_rows::slowest(call, period),
        None => List::table("slowest_statements", &statements.slowest)
            .titled("Slowest statements")
            .to_get_more(|_| "Query pg_stat_statements for the rest.".into()),
    };

    let report = Report::default().markdown(markdown::inline(verdict)).field("verdict", verdict);
    let report = report.field("pile_up", now.pile_up().map(PileUpField::new)).list(roots);
    let report = period.into_iter().fold(report, period_rows::add_findings).list(progress);
    let is_crowded = now.connections.len() > call.output.most_rows(BUDGET_PER_CONNECTION);
    let report = match period.is_some() || is_crowded {
        true => report.list(slowest).list(activity),
        false => report.list(activity).list(slowest),
    };
    let report =
        report.field("connection_total", now.total).field("hidden_connections", now.hidden);
    statements
        .notes
        .iter()
        .chain(period.iter().flat_map(|period| &period.notes))
        .fold(report, Report::note)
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
