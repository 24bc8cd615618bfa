//! `find_joins`: the likeliest ways from one table to another, along declared and inferred keys.

mod clause;

use serde::Deserialize;

use self::clause::Clause;
use crate::{
    analysis::{
        joins::{self, MOST_JOINS, Path, Paths, Statistics},
        table_names::{Given, NAME_CHARS},
    },
    db::Reader,
    output::{List, Outcome, Report, markdown},
    toolbox::{Argument, Call, Handler, Tool, table_names::resolve},
};

pub const TOOL: Tool = Tool {
    name: "find_joins",
    title: "Find joins",
    description: "The likeliest joins between two tables or views, by declared or inferred keys, as FROM clauses.",
    arguments: &[
        Argument::text("from", 1, NAME_CHARS).required(),
        Argument::text("to", 1, NAME_CHARS).required(),
    ],
    handler: Handler::Read(|call, reader| Box::pin(run(call, reader))),
};

#[derive(Deserialize)]
struct Arguments<'a> {
    from: &'a str,
    to: &'a str,
}

async fn run(call: &Call<'_>, mut reader: Reader<'_>) -> Outcome {
    let Arguments { from, to } = call.arguments()?;
    let [from, to] = [from, to].map(|table| Given { table, schema: None });
    let statistics = if call.has_group("data") { Statistics::Read } else { Statistics::Unread };
    let found = joins::search(&mut reader, [from, to], statistics).await?;
    let from = resolve(call, &mut reader, &from, found.candidates.meaning(0)).await?;
    let to = resolve(call, &mut reader, &to, found.candidates.meaning(1)).await?;

    let Paths { best, has_more_ties, has_others } = found.paths();
    let paths: Vec<Clause> = best.iter().map(|path| Clause::new(&from.table, path)).collect();
    let list = List::prose("paths", &paths, |path| markdown::code_block("sql", &path.sql))
        .titled("Join paths, best first")
        .has_more(has_more_ties)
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
    } else if has_others && !has_more_ties {
        report = report.note("There are other paths, none of them better.");
    }
    if best.iter().any(Path::is_inferred) {
        report = report.note("An inferred join is a guess: no foreign key declares it.");
    }
    call.answer(from.note.into_iter().chain(to.note).fold(report, Report::note))
}
