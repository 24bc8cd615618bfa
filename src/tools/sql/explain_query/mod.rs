//! `explain_query`: a statement's plan and what is worrying in it, measured if that is asked for.

mod outline;
mod reply;
mod text;
mod wording;

use serde::Deserialize;
use squawk_syntax::ast;

use self::reply::{Reply, TriedIndex};
use crate::{
    analysis::{
        plans::{self, Planned, Ranking, Request, Stopped},
        suggestions::{Within, with_nearest_names},
    },
    db::{
        self, Param, Query, Reader,
        plan::{Extension, Hypothetical},
    },
    output::{Failure, Outcome, hypopg, shorten},
    sql::{self, Statement},
    toolbox::{
        Argument, Call, Handler, Tool, notes,
        recorded::{self, QUERY_ID},
        running::QUERY,
    },
};

pub const TOOL: Tool = Tool {
    name: "explain_query",
    title: "Explain a query",
    description: "Show a query's plan and cost WITHOUT running it, with warnings and fixes. $1 may lack a value.\
                  {?apply_migration: A write is planned, never run.} Use it on a heavy or slow query.",
    arguments: &[
        QUERY.optional(),
        QUERY_ID.for_group("diagnostics"),
        Argument::params().described(""),
        Argument::flag("analyze", false).described("Run the read, for real times"),
        Argument::texts("hypothetical_indexes", MAX_INDEXES)
            .described("CREATE INDEX statements to plan with, never built. Needs hypopg"),
    ],
    handler: Handler::Query(|call, reader| Box::pin(run(call, reader))),
};

const MAX_INDEXES: usize = 20;
/// Less time than this outside the nodes is not worth a note.
const LEAST_UNTIMED_MS: f64 = 5.0;

const DID_NOT_STOP: &str = " Postgres did not stop at that limit, and may still be busy with it, so do not repeat the \
    call. The likely cause is the JIT compiler, which cannot be interrupted and is slow on a large plan: try the \
    query with jit = off.";

#[derive(Deserialize)]
struct Arguments<'a> {
    query: Option<&'a str>,
    query_id: Option<&'a str>,
    params: Vec<Param<'a>>,
    analyze: bool,
    hypothetical_indexes: Vec<&'a str>,
}

async fn run(call: &Call<'_>, mut reader: Reader<'_>) -> Outcome {
    let Arguments { query, query_id, params, analyze, hypothetical_indexes } = call.arguments()?;
    let recorded = match (query, query_id) {
        (Some(_), None) => None,
        (None, Some(id)) => Some(recorded::whole_statement(call, &mut reader, id).await?.text),
        (Some(_), Some(_)) => {
            return Err(Failure::new("Pass `query` or `query_id`, and not both."));
        }
        (None, None) => return Err(lacks_query(call)),
    };
    let (recorded, query) =
        (recorded.as_deref(), query.or(recorded.as_deref()).unwrap_or_default());
    let definitions = index_definitions(&hypothetical_indexes)?;
    let hypopg = match definitions.as_slice() {
        [] => None,
        _ => Some(usable_hypopg(&mut reader).await?),
    };
    let request = Request {
        query: Query { text: query, params: &params },
        hypothetical: hypopg
            .as_ref()
            .map(|hypopg| Hypothetical { hypopg, definitions: &definitions }),
        analyze,
        plans_writes: call.may_write(),
    };
    let planned = match request.plan(&mut reader).await {
        Ok(planned) => planned,
        Err(error)
            if recorded.is_some() && !params.is_empty() && error.sqlstate() == Some("42601") =>
        {
            return Err(Failure::in_sql(error, query).advise(
                "A recorded text is not always SQL. Pass it as `query`, with $1::interval for interval $1.",
            ));
        }
        Err(error) => return Err(failure(&mut reader, error, &request).await),
    };
    notes_on(&planned, &request, call).into_iter().for_each(|note| call.note(note));
    notes::on_inputs(call, &mut reader, request.query).await;

    let plan = &planned.explanation.plan;
    let ranking = Ranking::of(plan);
    let warnings = plans::warnings(&mut reader, &ranking).await?;
    let warnings = wording::findings(plan, warnings, call.tool("suggest_indexes"));
    let tried = definitions.iter().zip(&planned.explanation.index_names);
    let tried: Vec<TriedIndex> =
        tried.map(|(sql, name)| TriedIndex { sql, name, used: plan.uses_index(name) }).collect();
    Reply { planned: &planned, ranking: &ranking, warnings: &warnings, tried: &tried, recorded }
        .answer(call)
}

fn lacks_query(call: &Call) -> Failure {
    let other = call.tool("get_activity").map(|tool| format!(", or else a `query_id` from {tool}"));
    let failure =
        Failure::new(format!("The argument `query` is required{}.", other.unwrap_or_default()));
    // The notes name any unknown argument that was sent in its place.
    call.with_notes(failure)
}

/// Says each way in which the plan is not what the caller may take it for.
fn notes_on(planned: &Planned, request: &Request, call: &Call) -> Vec<String> {
    let plan = &planned.explanation.plan;
    let first = sql::statements(request.query.text).next();
    let had_explain = first.is_some_and(|first| sql::explained(&first).is_some());
    let can_run = !planned.is_write && !planned.is_generic;
    let notes = [
        (
            planned.is_generic,
            "This plan is generic: the placeholders have no values, so it is for typical ones, and the query was \
             not run. A rare or common value may get another plan. Pass params to see it, or to analyze.",
        ),
        (
            planned.is_write,
            "This write was planned and not run, so nothing changed. The plan leaves out triggers and foreign keys.",
        ),
        (
            planned.is_write && request.analyze,
            "A write is never analyzed. For real times, analyze a SELECT with the same WHERE clause.",
        ),
        (
            can_run && request.analyze && request.hypothetical.is_some(),
            "The query was not run, since a run cannot use hypothetical indexes. Leave them out to analyze it.",
        ),
        (
            had_explain && can_run && !request.analyze,
            "The query's own EXPLAIN and its options were left out, and the query was not run. \
             For real times, pass analyze: true.",
        ),
        (
            plan.is_cut,
            "The plan is so large that its nodes and warnings cover only its first part.",
        ),
        (
            plan.has_cut_expressions,
            "The plan's conditions are so long that the warnings cover only the start of some.",
        ),
    ];
    let stopped = planned.stopped.map(|stopped| {
        let limit = call.settings.statement_timeout.as_millis();
        let how = match stopped {
            Stopped::ByPostgres { after_ms } if u128::from(after_ms) < limit * 9 / 10 => {
                format!("was cancelled after {after_ms} ms")
            }
            _ => format!("timed out after {limit} ms (STATEMENT_TIMEOUT_MS)"),
        };
        let more = if matches!(stopped, Stopped::ByUs) { DID_NOT_STOP } else { "" };
        format!("The query {how}, so this is its estimated plan, with nothing measured.{more}")
    });
    let timed = plan.nodes.first().and_then(|top| top.ran()).zip(plan.execution_ms);
    let untimed = timed.map(|(top, all_ms)| (all_ms - top.total_ms, all_ms));
    let untimed = untimed.filter(|&(ms, all_ms)| ms >= LEAST_UNTIMED_MS.max(all_ms / 10.0));
    let untimed = untimed.map(|(ms, _)| {
        format!("No node has {ms:.0} ms of the run, which went on starting and ending it, as JIT compiling does.")
    });
    let due = notes.into_iter().filter(|(is_due, _)| *is_due).map(|(_, note)| note.to_owned());
    stopped.into_iter().chain(due).chain(untimed).collect()
}

/// Gives one statement for each index, however they were spread over the list.
fn index_definitions<'a>(given: &[&'a str]) -> Result<Vec<&'a str>, Failure> {
    let creates_index = |statement: &Statement| statement.head::<ast::CreateIndex>().is_some();
    let statements: Vec<Statement> =
        given.iter().flat_map(|text| sql::statements(text)).take(MAX_INDEXES + 1).collect();
    if let Some(other) = statements.iter().find(|statement| !creates_index(statement)) {
        return Err(Failure::new(format!(
            "The argument `hypothetical_indexes` must hold statements like CREATE INDEX ON orders (customer_id), not {}.",
            serde_json::json!(shorten(other.text, 80))
        )));
    }
    if statements.len() > MAX_INDEXES {
        return Err(Failure::new(format!(
            "The argument `hypothetical_indexes` must hold at most {MAX_INDEXES} statements."
        )));
    }
    Ok(statements.iter().map(|statement| statement.text).collect())
}

async fn usable_hypopg(reader: &mut Reader<'_>) -> Result<Extension, Failure> {
    match reader.hypopg().await? {
        Some(found) if found.is_usable => Ok(found),
        found => Err(Failure::new(hypopg::how_to_get(found.as_ref()))
            .advise("Without hypothetical_indexes, this call shows the plan as it is today.")),
    }
}

/// Blames an index if hypopg refuses one, and else the query.
async fn failure(reader: &mut Reader<'_>, error: db::Error, request: &Request<'_>) -> Failure {
    if let Some((place, error)) = request.refused_index(reader, &error).await {
        return Failure::from(error)
            .after(format!("Hypothetical index {} could not be made.", place + 1));
    }
    let query = request.query.text;
    if matches!(error, db::Error::NotAQuery) {
        return Failure::from(error).advise(match request.plans_writes {
            true => "Only a query, INSERT, UPDATE, DELETE or MERGE can be explained.",
            false => "Only a query can be explained here. For an UPDATE or DELETE, explain a SELECT with the same WHERE clause.",
        });
    }
    let failure = Failure::in_sql(error, query);
    match failure.sqlstate() {
        // The usual advice for a timeout is to come here.
        Some("57014") => {
            failure.advise("Planning alone took too long. Try fewer joins or partitions.")
        }
        _ => with_nearest_names(reader, failure, query, Within::default()).await,
    }
}
