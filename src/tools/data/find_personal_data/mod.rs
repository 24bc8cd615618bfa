//! `find_personal_data`: which columns hold personal data or secrets, and how to keep a role from them.

mod findings;
mod remedy;

use std::time::Duration;

use serde::Deserialize;

use self::findings::{FindingRow, GapRow};
use super::wording::{some_of, unknown};
use crate::{
    analysis::{
        personal_data::{self, Cause, Corrections, Map, Mismatch, Remedy, Request, Role, Survey},
        table_names::NAME_CHARS,
    },
    db::Reader,
    output::{Failure, List, Outcome, Report},
    toolbox::{Argument, Call, Handler, Tool},
};

pub const TOOL: Tool = Tool {
    name: "find_personal_data",
    title: "Find personal data",
    description: "Find personal data and secrets. With role, SQL to hide them.",
    arguments: &[
        Argument::text("role", 1, NAME_CHARS),
        Argument::text("schema", 1, NAME_CHARS),
        Argument::texts("hide", 5_000),
        Argument::texts("keep", 5_000),
        Argument::integer("offset", 0, 1_000_000, Some(0)),
        Argument::integer("seconds", 1, 300, Some(10)),
    ],
    handler: Handler::Read(|call, reader| Box::pin(run(call, reader))),
};

const MOST_GAPS: usize = 50;

#[derive(Deserialize)]
struct Arguments<'a> {
    role: Option<&'a str>,
    schema: Option<&'a str>,
    hide: Vec<&'a str>,
    keep: Vec<&'a str>,
    offset: usize,
    seconds: u64,
}

async fn run(call: &Call<'_>, mut reader: Reader<'_>) -> Outcome {
    let Arguments { role, schema, hide, keep, offset, seconds } = call.arguments()?;
    reader.check_login().await?;
    let deadline = reader.now() + Duration::from_secs(seconds).min(reader.statement_timeout());
    let role = match role {
        Some(name) => Some(read_role(&mut reader, name).await?),
        None => None,
    };
    let map = Map::read(&mut reader, schema).await?;
    if let Some(schema) = schema.filter(|_| !map.has_table_in_scope()) {
        let missing =
            format!("There is no schema {} with a table or view.", serde_json::json!(schema));
        return Err(unknown(missing, schema, map.schemas().into_iter()));
    }
    let corrections = Corrections::read(&map, &hide, &keep).map_err(refusal)?;
    let request = Request { map: &map, role: role.as_ref(), corrections: &corrections, deadline };
    let Survey { findings, gaps, sampled, empty_tables, remedy } =
        personal_data::survey(&mut reader, request).await?;

    call.note(
        "This is a guess from names and a sample of rows. Free text, documents and files can hold \
         anything, and a rare value can be missed. To correct it, name table.column in `hide` or `keep`.",
    );
    if empty_tables > 0 {
        call.note(format!(
            "Judged by names alone, since they are empty: {empty_tables} of the tables."
        ));
    }
    if role.is_some() && !gaps.is_empty() {
        call.note("What was not looked at counts as personal, and the SQL withholds it too. Name it in `keep` if it is harmless.");
    }
    if gaps.iter().any(|gap| gap.cause == Cause::OutOfTime) {
        call.note("The time ran out. Before you act on this, raise `seconds` or take one `schema` at a time.");
    }
    let summary = format!(
        "Columns with personal data or secrets: {}. Tables and views sampled: {sampled}.",
        findings.len()
    );
    let rows: Vec<FindingRow> = findings.iter().flat_map(FindingRow::all_of).skip(offset).collect();
    let gaps = GapRow::all_of(gaps, role.is_some());
    let obstacles = remedy::obstacles(&remedy);
    let report = Report::default()
        .markdown(summary)
        .field("complete", gaps.is_empty())
        .field("sampled", sampled);
    let report = match &remedy {
        Remedy::ForRole(closing) => remedy::for_role(call, report, closing, &obstacles),
        Remedy::ForAnyone { relations, routines } => {
            remedy::for_anyone(call, report, relations, routines)
        }
    };
    let has_role = role.is_some();
    call.answer(
        report
            .list(
                List::prose("findings", &rows, move |row| row.markdown(has_role))
                    .titled("Findings")
                    .when_empty("None in what was looked at.")
                    .to_get_more(move |shown| {
                        format!("Call again with offset {}.", offset + shown)
                    }),
            )
            .list(
                List::table("not_searched", gaps.get(..MOST_GAPS).unwrap_or(&gaps))
                    .titled("Not looked at, and so not known to be harmless")
                    .out_of(gaps.len())
                    .never_crowded_out()
                    .to_get_more(|_| "Narrow the search with `schema`.".into()),
            ),
    )
}

async fn read_role(reader: &mut Reader<'_>, name: &str) -> Result<Role, Failure> {
    personal_data::role(reader, name).await?.map_err(|others| {
        unknown(format!("There is no role {}.", serde_json::json!(name)), name, others.into_iter())
    })
}

fn refusal(Mismatch { given, is_ambiguous, candidates }: Mismatch) -> Failure {
    let given = serde_json::json!(crate::output::shorten(&given, NAME_CHARS));
    if is_ambiguous {
        return Failure::new(format!("In `hide` or `keep`, {given} could mean several things."))
            .advise(format!("Write one of {}.", some_of(&candidates)));
    }
    let advice = match candidates.is_empty() {
        true => "Write schema.table.column, a whole table, or a function.".into(),
        false => format!("Did you mean {}?", some_of(&candidates)),
    };
    Failure::new(format!("In `hide` or `keep`, {given} names no column, table or function."))
        .advise(advice)
}
