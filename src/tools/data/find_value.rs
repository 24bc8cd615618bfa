//! `find_value`: which columns hold a value that a person mentioned, and how it is spelt there.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::wording::{some_of, unknown, why_unread};
use crate::{
    analysis::{
        relation::{Column, Extent, Relation},
        table_names::{Given, NAME_CHARS},
        value_search::{self, Cause, Findings, Gap, Grade, Match, Request, Scope},
    },
    db::Reader,
    output::{Failure, List, Outcome, Report},
    sql::QualifiedName,
    toolbox::{Argument, Call, Handler, Tool, table_names::resolve},
    values::cut_mark,
};

pub const TOOL: Tool = Tool {
    name: "find_value",
    title: "Find a value",
    description: "Find which columns hold a value, and how it is spelt there. Ignores case, \
                  accents and punctuation.",
    arguments: &[
        Argument::text("text", 1, 200).required(),
        Argument::texts("tables", 50),
        Argument::text("schema", 1, NAME_CHARS),
        Argument::integer("limit", 1, 100, Some(20)),
        Argument::integer("seconds", 1, 30, Some(5)),
    ],
    handler: Handler::Read(|call, reader| Box::pin(run(call, reader))),
};

const MOST_GAPS: usize = 20;

#[derive(Deserialize)]
struct Arguments<'a> {
    text: &'a str,
    tables: Vec<&'a str>,
    schema: Option<&'a str>,
    limit: usize,
    seconds: u64,
}

#[derive(Serialize)]
struct MatchRow {
    table: QualifiedName,
    column: String,
    value: String,
    r#match: &'static str,
    rows: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
}

#[derive(Serialize)]
struct GapRow {
    table: QualifiedName,
    reason: String,
}

async fn run(call: &Call<'_>, mut reader: Reader<'_>) -> Outcome {
    let Arguments { text, tables, schema, limit, seconds } = call.arguments()?;
    let text = text.trim();
    if text.is_empty() {
        return Err(Failure::new("The argument `text` is blank. Give the value to look for."));
    }
    reader.check_login().await?;
    let deadline = reader.now() + Duration::from_secs(seconds).min(reader.statement_timeout());
    let scope = read_scope(call, &mut reader, &tables, schema).await?;
    // One match more than is shown tells whether there are more.
    let request = Request {
        text,
        most_per_column: limit + 1,
        includes_foreign: !tables.is_empty(),
        deadline,
    };
    let Findings { matches, searched, gaps } =
        value_search::search(&mut reader, &scope, request).await?;

    let Scope { relations, total, .. } = scope;
    let was_stopped = gaps.iter().any(|gap| matches!(gap.cause, Cause::Stopped { .. }));
    if was_stopped || total > relations.len() {
        call.note("To search more of a table, name it in `tables`, or raise `seconds`.");
    }
    note_columns_left_out(call, &relations, text);
    let matches: Vec<MatchRow> = matches.into_iter().take(limit + 1).map(match_row).collect();
    let gaps: Vec<GapRow> = gaps.into_iter().take(MOST_GAPS).map(gap_row).collect();

    let report = Report::default()
        .markdown(format!("Searched {searched} of {total} tables and views in full."))
        .field("searched", searched)
        .list(
            List::table("matches", &matches)
                .titled("Matches")
                .when_empty("None in what was searched.")
                .limited_to(limit)
                .to_get_more(|_| "Raise `limit`, or narrow `tables`.".into()),
        )
        .list(
            List::table("not_searched", &gaps)
                .titled("Not searched, or only in part")
                .out_of(total.saturating_sub(searched))
                .never_crowded_out()
                .to_get_more(|_| "Narrow the search with `schema` or `tables`.".into()),
        );
    call.answer(report)
}

async fn read_scope(
    call: &Call<'_>,
    reader: &mut Reader<'_>,
    tables: &[&str],
    schema: Option<&str>,
) -> Result<Scope, Failure> {
    let given: Vec<Given> = tables.iter().map(|table| Given { table, schema }).collect();
    let scope = value_search::scope(reader, &given, schema).await?;
    for (argument, given) in given.iter().enumerate() {
        let resolved = resolve(call, reader, given, scope.candidates.meaning(argument)).await?;
        resolved.note.into_iter().for_each(|note| call.note(note));
    }
    match schema {
        Some(schema) if scope.total == 0 => {
            let others = scope.schemas.into_iter().filter(|other| other != schema);
            let missing = format!(
                "There is no schema {} with a table or view that this login can read.",
                serde_json::json!(schema)
            );
            Err(unknown(missing, schema, others))
        }
        _ => Ok(scope),
    }
}

fn match_row(Match { table, column, value, cut_from, grade, rows, path }: Match) -> MatchRow {
    let value = value + &cut_from.map(cut_mark).unwrap_or_default();
    let r#match = match grade {
        Grade::Exact => "exact",
        Grade::Equivalent => "equivalent",
        Grade::Words => "words",
        Grade::Part => "part",
        Grade::OneWord => "one word",
    };
    MatchRow { table, column, value, r#match, rows, path }
}

fn gap_row(Gap { table, cause }: Gap) -> GapRow {
    let Cause::Stopped { obstacle, read } = cause else {
        return GapRow { table, reason: "foreign, so searched only if named in tables".into() };
    };
    let why = why_unread(&obstacle);
    let reason = match read {
        Some(Extent::First { rows }) => format!("{why}, after at most its first {rows} rows"),
        Some(Extent::Pages { per_million }) => {
            format!("{why}, after a sample of about {}% of it", f64::from(per_million) / 1e4)
        }
        Some(Extent::Whole) | None => why,
    };
    GapRow { table, reason }
}

fn note_columns_left_out(call: &Call, relations: &[Relation], text: &str) {
    let names = |is_meant: fn(&Relation, &Column) -> bool| -> Vec<String> {
        let each = relations.iter().flat_map(|relation| {
            let columns = relation.columns.iter().filter(move |column| is_meant(relation, column));
            columns.map(move |column| format!("{}.{}", relation.table(), column.name))
        });
        each.collect()
    };
    let secret = names(Relation::is_secret);
    if !secret.is_empty() {
        call.note(format!(
            "Not searched, since their names mark them as secrets: {}.",
            some_of(&secret)
        ));
    }
    let unnameable = names(|_, column| !column.can_be_named());
    if !unnameable.is_empty() {
        call.note(format!(
            "Not searched, since their names are not valid text: {}.",
            some_of(&unnameable)
        ));
    }
    let hidden: usize = relations.iter().map(|relation| relation.hidden_columns).sum();
    if hidden > 0 {
        call.note(format!("Not searched: {hidden} of the columns, which this login cannot read."));
    }
    let literals = if value_search::is_literal(text) {
        " Numbers, times and UUIDs had to equal the text."
    } else {
        ""
    };
    call.note(format!(
        "The search covers strings, enums, arrays of them and JSON, but no secrets within them.{literals}"
    ));
}
