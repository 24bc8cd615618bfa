//! `suggest_indexes`: indexes that would make statements quicker. `docs/indexes.md` gives the
//! method.

mod report;
mod wording;
mod workload;

use serde::Deserialize;

use self::{
    report::{QueryRow, SuggestionRow},
    workload::Workload,
};
use crate::{
    analysis::indexes::{self, Findings, Limits, Statement, Suggestion, Verdict},
    db::Reader,
    output::{List, Outcome, Report, hypopg},
    toolbox::{Argument, Call, Handler, Tool, recorded::QUERY_ID},
};

pub const TOOL: Tool = Tool {
    name: "suggest_indexes",
    title: "Suggest indexes",
    description: "Suggest CREATE INDEX statements for slow queries, with cost before and after. Runs and builds nothing.",
    arguments: &[
        Argument::texts("queries", MAX_QUERIES)
            .described("$1 needs no value. Default: the costliest in pg_stat_statements"),
        QUERY_ID,
    ],
    handler: Handler::Query(|call, reader| Box::pin(run(call, reader))),
};

const MAX_QUERIES: usize = 20;
const MAX_SUGGESTIONS: usize = 20;
/// A call may take as long as this many statement timeouts.
const TIMEOUTS_PER_CALL: u32 = 2;

#[derive(Deserialize)]
struct Arguments<'a> {
    #[serde(borrow)]
    queries: Vec<&'a str>,
    query_id: Option<&'a str>,
}

async fn run(call: &Call<'_>, mut reader: Reader<'_>) -> Outcome {
    let Arguments { queries, query_id } = call.arguments()?;
    let allowed = call.settings.statement_timeout * TIMEOUTS_PER_CALL;
    let deadline_ms = reader.now_ms().saturating_add(allowed.as_millis() as u64);
    let Workload { statements, notes: of_workload } = match (queries.as_slice(), query_id) {
        ([], None) => Workload::costliest(call, &mut reader).await?,
        _ => Workload::given(call, &mut reader, &queries, query_id).await?,
    };
    let texts: Vec<Statement> =
        statements.iter().map(|work| Statement { text: &work.text, calls: work.calls }).collect();
    let limits =
        Limits { deadline_ms, most_suggestions: MAX_SUGGESTIONS, shows_rows: call.shows_rows() };
    let Findings { suggestions, index_count, verdicts, hypopg } =
        indexes::suggest(&mut reader, &texts, limits).await?;

    let mut notes: Vec<String> = suggestions.iter().flat_map(|it| notes_on(call, it)).collect();
    notes.sort();
    notes.dedup();
    if !hypopg.as_ref().is_some_and(|found| found.is_usable) {
        let how = hypopg::how_to_get(hypopg.as_ref());
        notes.push(format!("The planner has checked none of this. {how}"));
    }
    notes.extend(of_workload);
    let mut advised = verdicts.iter().filter_map(Verdict::advice);
    let nothing = match advised.any(|advice| !advice.obstacles.is_empty()) {
        true => "No index to suggest as things stand. The reasons below say what to change.",
        false => "No index to suggest.",
    };

    let suggestions: Vec<SuggestionRow> = suggestions.iter().map(SuggestionRow::new).collect();
    let numbered = (1..).zip(statements.iter().zip(&verdicts));
    let considered: Vec<QueryRow> =
        numbered.map(|(number, (work, verdict))| QueryRow::new(number, work, verdict)).collect();
    let report = Report::default()
        .list(
            List::prose("suggestions", &suggestions, SuggestionRow::prose)
                .titled("Suggestions")
                .when_empty(nothing)
                .out_of(index_count)
                .to_get_more(|_| "Send fewer queries at a time.".into()),
        )
        .list(List::table("queries", &considered).titled("Queries").when_empty(
            "pg_stat_statements holds no query on a table that this login can see. Pass queries.",
        ));
    call.answer(notes.into_iter().fold(report, Report::note))
}

/// Says what to know before building the index.
fn notes_on(call: &Call, index: &Suggestion) -> impl Iterator<Item = String> + use<> {
    let notes = [
        (
            index.has_expression,
            "After building an index on an expression, ANALYZE its table, which gathers statistics on it.",
        ),
        (
            index.is_partial,
            "A partial index serves only statements that have its WHERE test. Write that test with constants: a \
             prepared statement's generic plan cannot match it through a parameter.",
        ),
        (
            index.is_table_partitioned,
            "An index on a partitioned table blocks writes while it is built. To avoid that, first build it \
             CONCURRENTLY on each partition.",
        ),
        (
            index.may_table_be_locked,
            "Another session may have locked a table or its partition. Its size is then as of the last VACUUM or \
             ANALYZE, and its indexes on expressions may have been overlooked.",
        ),
        (
            !index.is_table_analysed,
            "A table has no statistics that this login can see, so its costs and sizes are guesses. It needs \
             ANALYZE, unless privileges or row-level security hide them.",
        ),
    ];
    let due = notes.into_iter().filter(|(is_due, _)| *is_due).map(|(_, note)| note.to_owned());
    due.chain((!index.is_table_partitioned).then(|| how_to_build_concurrently(call)))
}

fn how_to_build_concurrently(call: &Call) -> String {
    // Where migrations can be applied, execute_sql can write too.
    let how = match call.tool("apply_migration").and(call.tool("execute_sql")) {
        Some(tool) => format!("send each one to {tool} with transaction: false"),
        None => "run each one by itself, as the table's owner".into(),
    };
    format!("CREATE INDEX CONCURRENTLY cannot run in a transaction: {how}.")
}
