//! `suggest_indexes`: B-tree indexes that would make statements cheaper. `docs/indexes.md` gives
//! the method.

mod advisor;
mod candidates;
mod keys;
mod rewrite;
mod size;
mod tables;
mod trial;
mod usage;
mod workload;

use serde::{Deserialize, Serialize};

use self::{
    advisor::{Advisor, Verdict},
    candidates::Index,
    tables::Tables,
    workload::{Work, Workload},
};
use crate::{
    db::Reader,
    output::{List, Outcome, Report, hypopg, markdown, shorten},
    tools::{Argument, Call, Handler, Tool},
};

pub const TOOL: Tool = Tool {
    name: "suggest_indexes",
    title: "Suggest indexes",
    description: "Suggest CREATE INDEX statements for slow queries, with planner cost before and after (checked with \
                  hypopg, where installed) and estimated size. Runs no query and builds nothing.",
    arguments: &[Argument::texts("queries", MAX_QUERIES).described(
        "SELECT, UPDATE or DELETE statements; $1 needs no value. Default: the costliest in pg_stat_statements",
    )],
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
}

#[derive(Serialize)]
struct Suggestion {
    sql: String,
    /// Summed over `queries`, as is `cost_after`.
    cost_before: f64,
    cost_after: Option<f64>,
    estimated_size_bytes: u64,
    verified: bool,
    /// Their numbers.
    queries: Vec<usize>,
}

#[derive(Serialize)]
struct Considered {
    number: usize,
    query: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    calls: Option<u64>,
    status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

async fn run(call: &Call<'_>, mut reader: Reader<'_>) -> Outcome {
    let Arguments { queries } = call.arguments()?;
    let allowed = call.settings.statement_timeout * TIMEOUTS_PER_CALL;
    let deadline_ms = reader.now_ms().saturating_add(allowed.as_millis() as u64);
    let Workload { statements, hidden } = match queries.as_slice() {
        [] => Workload::recorded(&mut reader).await?,
        given => Workload::given(given)?,
    };
    let (installed, has_locks) = reader.planning_conditions().await?;
    let usable = installed.as_ref().filter(|found| found.is_usable);

    let mut advisor = Advisor {
        reader: &mut reader,
        hypopg: usable,
        has_locks,
        deadline_ms,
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
        let size = size::estimate(advisor.reader, table, &index.keys).await;
        // Postgres has no CONCURRENTLY for a partitioned table.
        let manner = if table.is_partitioned { "" } else { "CONCURRENTLY " };
        suggestions.push(Suggestion::new(
            format!("CREATE INDEX {manner}{};", index.target),
            size,
            index,
            &verdicts,
        ));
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
    if hidden > 0 {
        notes.push(format!(
            "Left out: {hidden} recorded statements of other logins. GRANT pg_read_all_stats to this login shows them."
        ));
    }

    let considered: Vec<Considered> =
        (1..).zip(&statements).zip(&verdicts).map(Considered::new).collect();
    let report = Report::default()
        .list(
            List::prose("suggestions", &suggestions, Suggestion::prose)
                .titled("Suggestions")
                .when_empty("No index to suggest.")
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

/// Each index once, and first the one that saves most over all calls.
fn by_saving<'v>(statements: &[Work], verdicts: &'v [Verdict]) -> Vec<&'v Index> {
    let mut savings: Vec<(&Index, f64)> = Vec::new();
    for (work, verdict) in statements.iter().zip(verdicts) {
        let Some(advice) = verdict.advice() else { continue };
        let saving =
            (advice.cost_before - advice.cost_after.unwrap_or(0.0)) * work.calls.unwrap_or(1.0);
        for index in &advice.indexes {
            match savings.iter_mut().find(|(known, _)| *known == index) {
                Some((_, total)) => *total += saving,
                None => savings.push((index, saving)),
            }
        }
    }
    savings.sort_by(|(_, one), (_, other)| other.total_cmp(one));
    savings.into_iter().map(|(index, _)| index).collect()
}

impl Suggestion {
    fn new(sql: String, estimated_size_bytes: u64, index: &Index, verdicts: &[Verdict]) -> Self {
        let advised =
            (1..).zip(verdicts).filter_map(|(number, verdict)| Some((number, verdict.advice()?)));
        let (queries, served): (Vec<usize>, Vec<_>) =
            advised.filter(|(_, advice)| advice.indexes.contains(index)).unzip();
        let rounded = |cost: f64| (cost * 100.0).round() / 100.0;
        let cost_after =
            served.iter().map(|advice| advice.cost_after).sum::<Option<f64>>().map(rounded);
        Self {
            sql,
            cost_before: rounded(served.iter().map(|advice| advice.cost_before).sum()),
            cost_after,
            estimated_size_bytes,
            verified: cost_after.is_some(),
            queries,
        }
    }

    fn prose(&self) -> String {
        let numbers: Vec<String> = self.queries.iter().map(usize::to_string).collect();
        let effect = match self.cost_after {
            Some(after) => format!("cost {} → {after}, verified by the planner", self.cost_before),
            None => format!("cost now {}, unverified", self.cost_before),
        };
        format!(
            "\n{}\nFor {} {}: {effect}. About {:.1} MB.",
            markdown::code_block("sql", &self.sql),
            if numbers.len() == 1 { "query" } else { "queries" },
            numbers.join(", "),
            self.estimated_size_bytes as f64 / 1e6
        )
    }
}

impl Considered {
    fn new(((number, work), verdict): ((usize, &Work), &Verdict)) -> Self {
        let (status, reason) = match verdict {
            Verdict::Skipped(reason) => ("skipped", Some(reason.clone())),
            Verdict::Advised(advice) if advice.indexes.is_empty() => {
                ("no index found", advice.caveat.map(String::from))
            }
            Verdict::Advised(advice) if advice.indexes.len() > 1 => (
                "index suggested",
                Some(format!(
                    "Its cost assumes that its {} indexes are all built.",
                    advice.indexes.len()
                )),
            ),
            Verdict::Advised(_) => ("index suggested", None),
        };
        let one_line = work.text.split_whitespace().collect::<Vec<_>>().join(" ");
        let calls = work.calls.map(|calls| calls as u64);
        Self { number, query: shorten(&one_line, 200).into_owned(), calls, status, reason }
    }
}
