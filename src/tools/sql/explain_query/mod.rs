//! `explain_query`: a query's plan and what is worrying in it, without running it.

mod warnings;

use serde::{Deserialize, Serialize};
use squawk_syntax::ast;

use super::result::QUERY;
use crate::{
    db::{
        self, Param, Query, Reader,
        plan::{Extension, Forms, Hypothetical},
    },
    identity::TOOL_PREFIX,
    output::{Failure, List, Outcome, Report, hypopg, shorten},
    sql::{self, Statement},
    tools::{
        Argument, Call, Handler, Tool, notes,
        suggestions::{Within, with_nearest_names},
    },
};

pub const TOOL: Tool = Tool {
    name: "explain_query",
    title: "Explain a query",
    description: "Show a query's plan and estimated cost WITHOUT running it, with warnings such as a full scan of a \
                  large table or a join with no condition. Use it before a heavy query, or after a timeout.",
    arguments: &[
        QUERY,
        Argument::params(),
        Argument::texts("hypothetical_indexes", MAX_INDEXES)
            .described("CREATE INDEX statements to plan with, never built. Needs hypopg"),
    ],
    handler: Handler::Query(|call, reader| Box::pin(run(call, reader))),
};

const MAX_INDEXES: usize = 20;

#[derive(Deserialize)]
struct Arguments<'a> {
    query: &'a str,
    params: Vec<Param<'a>>,
    hypothetical_indexes: Vec<&'a str>,
}

#[derive(Serialize)]
struct TriedIndex<'a> {
    sql: &'a str,
    /// In the plan.
    name: &'a str,
    used: bool,
}

async fn run(call: &Call<'_>, mut reader: Reader<'_>) -> Outcome {
    let Arguments { query, params, hypothetical_indexes } = call.arguments()?;
    let definitions = index_definitions(&hypothetical_indexes)?;
    let hypopg = match definitions.as_slice() {
        [] => None,
        _ => Some(usable_hypopg(&mut reader).await?),
    };
    let hypothetical =
        hypopg.as_ref().map(|hypopg| Hypothetical { hypopg, definitions: &definitions });
    let asked = Query { text: query, params: &params };
    let explanation = match reader.explain(asked, hypothetical, Forms::TreeAndText).await {
        Ok(explanation) => explanation,
        Err(error) => return Err(failure(&mut reader, error, query, hypothetical).await),
    };

    notes::on_inputs(call, &mut reader, asked).await;

    let plan = &explanation.plan;
    let warnings =
        warnings::about(plan, &reader.scanned_tables(plan).await?, call.tool("suggest_indexes"));
    let tried = definitions.iter().zip(&explanation.index_names);
    let tried: Vec<TriedIndex> =
        tried.map(|(sql, name)| TriedIndex { sql, name, used: plan.uses_index(name) }).collect();

    let rows = plan.nodes.first().map_or(0.0, |top| top.rows);
    let mut report = Report::default()
        .field("total_cost", plan.total_cost())
        .field("estimated_rows", rows)
        .markdown(format!("Estimated cost {:.2}, rows {rows}.", plan.total_cost()))
        .list(List::strings("warnings", &warnings.shown).titled("Warnings").out_of(warnings.total));
    if !tried.is_empty() {
        report =
            report.list(List::table("hypothetical_indexes", &tried).titled("Hypothetical indexes"));
    }
    report = report.list(
        List::code("plan", "text", &explanation.lines)
            .titled("Plan")
            .out_of(explanation.line_count)
            .to_get_more(|_| "Explain a part of the query, or filter on the partition key.".into()),
    );
    if explanation.had_explain {
        report = report.note(format!(
            "The query's own EXPLAIN and its options were left out, and the query was not run. \
             For real timings, send EXPLAIN ANALYZE to {TOOL_PREFIX}execute_sql."
        ));
    }
    if plan.is_cut {
        report = report.note("The plan is so large that the warnings cover only its first part.");
    }
    call.answer(report)
}

/// One statement each, however they were spread over the list.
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
    match reader.extension("hypopg").await? {
        Some(found) if found.is_usable => Ok(found),
        found => Err(Failure::new(hypopg::how_to_get(found.as_ref()))
            .advise("Without hypothetical_indexes, this call shows the plan as it is today.")),
    }
}

/// Blames an index if hypopg refuses one, and else the query.
async fn failure(
    reader: &mut Reader<'_>,
    error: db::Error,
    query: &str,
    hypothetical: Option<Hypothetical<'_>>,
) -> Failure {
    if let (db::Error::Rejected(db::Rejection { at: None, .. }), Some(all)) = (&error, hypothetical)
    {
        for (index, definitions) in all.definitions.chunks(1).enumerate() {
            if let Err(error) = reader.check_indexes(Hypothetical { definitions, ..all }).await {
                return Failure::from(error)
                    .after(format!("Hypothetical index {} could not be made.", index + 1));
            }
        }
    }
    if matches!(error, db::Error::NotAQuery) {
        return Failure::from(error).advise(
            "Only a query can be explained here. For an UPDATE or DELETE, explain a SELECT with the same WHERE clause.",
        );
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
