//! `find_joins`: the likeliest ways from one table to another, along declared and inferred keys.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;

use crate::{
    analysis::{
        joins::{
            path::Path,
            statement::{Statistics, statement},
            step::Step,
        },
        table_names::{self, Candidates, Given, NAME_CHARS},
    },
    db::{Error, Reader},
    output::{List, Outcome, Report, markdown},
    toolbox::{Argument, Call, Handler, Tool, table_names::resolve},
};

pub const TOOL: Tool = Tool {
    name: "find_joins",
    title: "Find joins",
    description: "The likeliest ways to join two tables or views, along declared or inferred keys, as FROM clauses \
                  that run as printed.",
    arguments: &[
        Argument::text("from", 1, NAME_CHARS).required().described("table or schema.table"),
        Argument::text("to", 1, NAME_CHARS).required(),
    ],
    handler: Handler::Read(|call, reader| Box::pin(run(call, reader))),
};

/// Of those that tie for best.
const MOST_PATHS: usize = 20;
/// The next best make up this number: the best is not always the one that is meant.
const FEW_PATHS: usize = 5;
const MOST_JOINS: usize = 100;

#[derive(Deserialize)]
struct Arguments<'a> {
    from: &'a str,
    to: &'a str,
}

#[derive(Deserialize, Default)]
struct Found {
    candidates: Candidates,
    /// The joins of the shortest path, if there is one.
    distance: Option<usize>,
    steps: HashMap<String, Step>,
    /// Best first, each as keys of `steps`.
    paths: Vec<Vec<String>>,
}

async fn run(call: &Call<'_>, mut reader: Reader<'_>) -> Outcome {
    let Arguments { from, to } = call.arguments()?;
    let [from, to] = [from, to].map(|table| Given { table, schema: None });
    let statistics = if call.has_group("data") { Statistics::Read } else { Statistics::Unread };
    let found = search(&mut reader, &[&from, &to], statistics).await?;
    let from = resolve(call, &mut reader, &from, found.candidates.meaning(0)).await?;
    let to = resolve(call, &mut reader, &to, found.candidates.meaning(1)).await?;

    let routes = found.routes();
    let mut all: Vec<Path> = routes.iter().map(|steps| Path::new(&from.table, steps)).collect();
    // A key may be declared twice.
    let mut seen = HashSet::new();
    all.retain(|path| seen.insert(path.sql.clone()));
    let total = all.len();
    let ties = all.iter().filter(|path| all.first().is_some_and(|best| best.ties_with(path)));
    let ties = ties.count();
    let paths = best_and_shortest(all, ties.clamp(FEW_PATHS, MOST_PATHS));
    let list = List::prose("paths", &paths, |path| markdown::code_block("sql", &path.sql))
        .titled("Join paths, best first")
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
        report = report.note(call.pointing(
            &format!("No foreign-key path joins {start} to {end} through tables that this login can read, and none can be inferred."),
            "describe_table",
            "{} shows columns that may match without a key, and the tables behind a view.",
        ));
    } else if total > paths.len() && ties <= MOST_PATHS {
        report = report.note("There are other paths, none of them better.");
    }
    if paths.iter().any(|path| path.inferred) {
        report = report.note("An inferred join is a guess: no foreign key declares it.");
    }
    call.answer(from.note.into_iter().chain(to.note).fold(report, Report::note))
}

async fn search(
    reader: &mut Reader<'_>,
    ends: &[&Given<'_>],
    statistics: Statistics,
) -> Result<Found, Error> {
    let params =
        [table_names::parameter(ends), (MOST_PATHS + 1).to_string(), MOST_JOINS.to_string()];
    let params = params.each_ref().map(|param| Some(param.as_str()));
    let mut found = reader.records(statement(statistics), &params).await;
    // An operator may have revoked pg_stats.
    if statistics == Statistics::Read
        && found.as_ref().is_err_and(|error| error.sqlstate() == Some("42501"))
    {
        found = reader.records(statement(Statistics::Unread), &params).await;
    }
    Ok(found?.pop().unwrap_or_default())
}

impl Found {
    /// Without those that pass a table that has just been dropped, or take a needless step.
    fn routes(&self) -> Vec<Vec<&Step>> {
        let steps_of = |keys: &Vec<String>| keys.iter().map(|key| self.steps.get(key)).collect();
        let routes: Vec<Vec<&Step>> = self.paths.iter().filter_map(steps_of).collect();
        let is_needed = |route: &&Vec<&Step>| !routes.iter().any(|other| is_detour(route, other));
        routes.iter().filter(is_needed).cloned().collect()
    }
}

/// Whether `route` takes the keys of the shorter `direct`, and goes between a view and its table too.
fn is_detour(route: &[&Step], direct: &[&Step]) -> bool {
    fn keys<'a>(steps: &[&'a Step]) -> Vec<&'a str> {
        let mut kept: Vec<&Step> = Vec::new();
        for step in steps.iter().filter(|step| !step.is_same_row()) {
            if kept.pop_if(|last| step.undoes(last)).is_none() {
                kept.push(step);
            }
        }
        kept.iter().map(|step| step.table_key.as_str()).collect()
    }
    direct.len() < route.len() && keys(route) == keys(direct)
}

/// The first `count`, and a shorter one than those if there is one: it may be what was meant.
fn best_and_shortest(mut paths: Vec<Path>, count: usize) -> Vec<Path> {
    let rest = paths.split_off(count.min(paths.len()));
    let fewest_joins = paths.iter().map(Path::joins).min();
    let shortest = rest.into_iter().min_by_key(Path::joins);
    paths.extend(shortest.filter(|path| Some(path.joins()) < fewest_joins));
    paths
}
