//! `suggest_indexes`: indexes that would make statements quicker. `docs/indexes.md` gives the
//! method.

mod report;
mod workload;

use serde::Deserialize;

use self::{
    report::{Considered, Suggestion, by_saving},
    workload::Workload,
};
use crate::{
    analysis::indexes::{
        advisor::{Advisor, Verdict},
        size,
        tables::Tables,
    },
    db::Reader,
    output::{List, Outcome, Report, hypopg},
    toolbox::{Argument, Call, Handler, Tool, recorded::QUERY_ID},
};

pub const TOOL: Tool = Tool {
    name: "suggest_indexes",
    title: "Suggest indexes",
    description: "Suggest CREATE INDEX statements for slow queries, with planner cost before and after (checked with \
                  hypopg, where installed) and estimated size. Runs no query and builds nothing.",
    arguments: &[Argument::texts("queries", MAX_QUERIES).described(
        "SELECT, UPDATE or DELETE statements; $1 needs no value. Default: the costliest in pg_stat_statements",
    ), QUERY_ID],
    handler: Handler::Query(|call, reader| Box::pin(run(call, reader))),
};

const MAX_QUERIES: usize = 20;
const MAX_SUGGESTIONS: usize = 20;
/// The time that a call may take, in statement timeouts.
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
    let (installed, has_locks) = reader.planning_conditions().await?;
    let usable = installed.as_ref().filter(|found| found.is_usable);

    let mut advisor = Advisor {
        reader: &mut reader,
        hypopg: usable,
        has_locks,
        deadline_ms,
        shows_rows: call.shows_rows(),
        tables: Tables::default(),
    };
    let mut verdicts = Vec::new();
    for work in &statements {
        verdicts.push(advisor.consider(&work.text).await?);
    }
    advisor.share_indexes(&mut verdicts).await?;

    let indexes = by_saving(&statements, &verdicts);
    let mut suggestions = Vec::new();
    let mut notes = Vec::new();
    for index in indexes.iter().take(MAX_SUGGESTIONS) {
        let Some(table) = advisor.tables.get(index.table_oid) else { continue };
        let size = size::estimate(advisor.reader, table, index, advisor.shows_rows).await;
        suggestions.push(Suggestion::new(table.creation(&index.target), size, index, &verdicts));
        if index.keys.iter().any(|key| !key.is_column) {
            notes.push("After building an index on an expression, ANALYZE its table, which gathers statistics on it.".into());
        }
        if index.predicate.is_some() {
            notes.push(
                "A partial index serves only statements that have its WHERE test. Write that test with constants: a \
                 prepared statement's generic plan cannot match it through a parameter."
                    .into(),
            );
        }
        notes.push(if table.is_partitioned {
            "An index on a partitioned table blocks writes while it is built. To avoid that, first build it \
             CONCURRENTLY on each partition."
                .into()
        } else {
            how_to_build_concurrently(call)
        });
        if table.has_locked_part {
            notes.push(
                "Another session may have locked a table or its partition. Its size is then as of the last VACUUM or \
                 ANALYZE, and its indexes on expressions may have been overlooked."
                    .into(),
            );
        }
        if !table.is_analysed() {
            notes.push("A table has no statistics that this login can see, so its costs and sizes are guesses. It needs ANALYZE, unless privileges or row-level security hide them.".into());
        }
    }
    notes.sort();
    notes.dedup();
    if usable.is_none() {
        notes.push(format!(
            "The planner has checked none of this. {}",
            hypopg::how_to_get(installed.as_ref())
        ));
    }
    notes.extend(of_workload);
    let mut advised = verdicts.iter().filter_map(Verdict::advice);
    let nothing = match advised.any(|advice| !advice.obstacles.is_empty()) {
        true => "No index to suggest as things stand. The reasons below say what to change.",
        false => "No index to suggest.",
    };

    let considered: Vec<Considered> =
        (1..).zip(&statements).zip(&verdicts).map(Considered::new).collect();
    let report = Report::default()
        .list(
            List::prose("suggestions", &suggestions, Suggestion::prose)
                .titled("Suggestions")
                .when_empty(nothing)
                .out_of(indexes.len())
                .to_get_more(|_| "Send fewer queries at a time.".into()),
        )
        .list(List::table("queries", &considered).titled("Queries").when_empty(
            "pg_stat_statements holds no query on a table that this login can see. Pass queries.",
        ));
    call.answer(notes.into_iter().fold(report, Report::note))
}

fn how_to_build_concurrently(call: &Call) -> String {
    // Where migrations can be applied, execute_sql can write too.
    let how = match call.tool("apply_migration").and(call.tool("execute_sql")) {
        Some(tool) => format!("send each one to {tool} with transaction: false"),
        None => "run each one by itself, as the table's owner".into(),
    };
    format!("CREATE INDEX CONCURRENTLY cannot run in a transaction: {how}.")
}
