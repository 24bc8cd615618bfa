//! `find_joins`: the shortest ways from one table to another along foreign keys.

use serde::Deserialize;

use super::{
    join_path::{Path, Step},
    resolve::{self, Candidate, Given, NAME_CHARS},
};
use crate::{
    db::Reader,
    identity::TOOL_PREFIX,
    output::{List, Outcome, Report, markdown},
    tools::{Argument, Call, Handler, Tool},
};

pub const TOOL: Tool = Tool {
    name: "find_joins",
    title: "Find joins",
    description: "How two tables join: the shortest foreign-key paths, each as a FROM clause that runs as printed, with \
                  the joins that multiply rows marked.",
    arguments: &[
        Argument::text("from", 1, NAME_CHARS).required().described("table or schema.table"),
        Argument::text("to", 1, NAME_CHARS).required(),
    ],
    handler: Handler::Read(|call, reader| Box::pin(run(call, reader))),
};

/// Of those that tie for shortest.
const MOST_PATHS: usize = 20;
/// Paths with one more join make up this number: the shortest is not always the one that is meant.
const FEW_PATHS: usize = 5;
const MOST_JOINS: usize = 100;

#[derive(Deserialize)]
struct Arguments<'a> {
    from: &'a str,
    to: &'a str,
}

#[derive(Deserialize, Default)]
struct Found {
    candidates: Vec<Candidate>,
    /// The joins of the shortest path, if there is one.
    distance: Option<usize>,
    /// Shortest first.
    paths: Vec<Vec<Step>>,
}

async fn run(call: &Call<'_>, mut reader: Reader<'_>) -> Outcome {
    let Arguments { from, to } = call.arguments()?;
    let [from, to] = [from, to].map(|table| Given { table, schema: None });
    let sql =
        resolve::statement(include_str!("find_joins_keys.sql"), include_str!("find_joins.sql"));
    let params =
        [resolve::parameter(&[&from, &to]), (MOST_PATHS + 1).to_string(), MOST_JOINS.to_string()];
    let params = params.each_ref().map(|param| Some(param.as_str()));
    let found: Found = reader.records(sql, &params).await?.pop().unwrap_or_default();
    let from = from.resolved(&mut reader, 0, &found.candidates).await?;
    let to = to.resolved(&mut reader, 1, &found.candidates).await?;

    let fewest_joins = found.paths.first().map(Vec::len);
    let ties = found.paths.iter().filter(|steps| Some(steps.len()) == fewest_joins).count();
    let shown = found.paths.iter().take(ties.clamp(FEW_PATHS, MOST_PATHS));
    let paths: Vec<Path> = shown.map(|steps| Path::new(&from.table, steps)).collect();
    let list = List::prose("paths", &paths, |path| markdown::code_block("sql", &path.sql))
        .titled("Join paths, shortest first")
        .has_more(ties > MOST_PATHS)
        .to_get_more(|_| "Ask for the path to a table on the way.".into());
    let mut report = Report::default().field("from", &from.table).field("to", &to.table).list(list);

    let [start, end] = [&from, &to].map(|end| markdown::code(&end.table.to_string()));
    if let Some(joins) = found.distance.filter(|&joins| joins > MOST_JOINS) {
        report = report.cut_short(format!(
            "The shortest path from {start} to {end} has {joins} joins, and at most {MOST_JOINS} are printed. \
             Ask for the path to a table on the way."
        ));
    } else if paths.is_empty() {
        report = report.note(format!(
            "No foreign-key path joins {start} to {end} through tables that this login can read. \
             {TOOL_PREFIX}describe_table shows columns that may match without a key, and the tables behind a view."
        ));
    } else if found.paths.len() > paths.len() && ties <= MOST_PATHS {
        report = report.note("There are other paths, none of them shorter.");
    }
    call.answer(from.note.into_iter().chain(to.note).fold(report, Report::note))
}
