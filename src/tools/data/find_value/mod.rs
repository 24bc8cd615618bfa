//! `find_value`: which columns hold a value that a person mentioned, and how it is spelt there.

mod findings;

use std::time::Duration;

use serde::Deserialize;

use self::findings::Gap;
use super::wording::{some_of, unknown};
use crate::{
    analysis::{
        relation::{self, Column, Extent, Relation},
        table_names::{self, Candidates, Given, NAME_CHARS},
        value_search::{
            pattern::{Patterns, Repertoire},
            scan::{self, Target},
            search,
        },
    },
    db::Reader,
    output::{Failure, List, Outcome, Report},
    toolbox::{Argument, Call, Handler, Tool, table_names::resolve},
};

pub const TOOL: Tool = Tool {
    name: "find_value",
    title: "Find a value",
    description: "Find which tables and columns hold a value that someone mentioned, and how it is stored, best first. \
                  Ignores case, accents and punctuation: \"sci fi\" finds \"Sci-Fi\".",
    arguments: &[
        Argument::text("text", 1, 200).required(),
        Argument::texts("tables", 50).described("Default: all"),
        Argument::text("schema", 1, NAME_CHARS),
        Argument::integer("limit", 1, 100, Some(20)),
        Argument::integer("seconds", 1, 30, Some(5)).described("Time budget"),
    ],
    handler: Handler::Read(|call, reader| Box::pin(run(call, reader))),
};

/// Bounds what is read of the catalogue. The time would not stretch much further.
const MOST_COLUMNS: usize = 30_000;
const MOST_GAPS: usize = 20;
const VALUE_CHARS: usize = 300;

#[derive(Deserialize)]
struct Arguments<'a> {
    text: &'a str,
    tables: Vec<&'a str>,
    schema: Option<&'a str>,
    limit: usize,
    seconds: u64,
}

#[derive(Deserialize, Default)]
struct Catalogue {
    candidates: Candidates,
    /// Tables before views, the smallest first.
    relations: Vec<Relation>,
    total: usize,
    /// Only where there is no relation.
    schemas: Vec<String>,
    encoding: String,
    upper_half: Option<String>,
}

async fn run(call: &Call<'_>, mut reader: Reader<'_>) -> Outcome {
    let Arguments { text, tables, schema, limit, seconds } = call.arguments()?;
    let text = text.trim();
    if text.is_empty() {
        return Err(Failure::new("The argument `text` is blank. Give the value to look for."));
    }
    reader.check_login().await?;
    let deadline = reader.now() + Duration::from_secs(seconds).min(reader.statement_timeout());
    let Catalogue { relations, total, encoding, upper_half, .. } =
        read_catalogue(call, &mut reader, &tables, schema).await?;

    // Another server's time is spent only on request.
    let (remote, local): (Vec<_>, Vec<_>) =
        relations.iter().partition(|relation| relation.is_foreign && tables.is_empty());
    let mut targets: Vec<Target> =
        local.iter().map(|relation| Target::new(relation, text)).collect();
    targets.retain(|target| !target.columns.is_empty() && target.relation.pages != Some(0.0));

    let Patterns { any, same, words, part, verbatim } =
        Patterns::new(text, &Repertoire::new(&encoding, upper_half, text));
    let lower = verbatim.as_deref().map(str::to_ascii_lowercase);
    let [most, chars] = [limit + 1, VALUE_CHARS].map(|number| Some(number.to_string()));
    let params = [Some(any), Some(same), Some(words), Some(part), verbatim, lower, most, chars];
    let params = params.each_ref().map(Option::as_deref);
    let progress = search::run(&mut reader, &targets, &params, deadline).await?;

    let matches = findings::matches(&targets, &progress, text);
    let mut gaps = findings::gaps(&targets, &progress);
    let searched = local.len() - gaps.len();
    gaps.extend(remote.iter().map(|relation| Gap {
        table: relation.table(),
        reason: "foreign, so searched only if named in tables".into(),
    }));
    if progress.iter().any(|progress| progress.read != Some(Extent::Whole))
        || total > relations.len()
    {
        call.note("To search more of a table, name it in `tables`, or raise `seconds`.");
    }
    note_columns_left_out(call, &relations, text);

    let report = Report::default()
        .markdown(format!("Searched {searched} of {total} tables and views in full."))
        .field("searched", searched)
        .list(
            List::table("matches", matches.get(..=limit).unwrap_or(&matches))
                .titled("Matches")
                .when_empty("None in what was searched.")
                .limited_to(limit)
                .to_get_more(|_| "Raise `limit`, or narrow `tables`.".into()),
        )
        .list(
            List::table("not_searched", gaps.get(..MOST_GAPS).unwrap_or(&gaps))
                .titled("Not searched, or only in part")
                .out_of(total.saturating_sub(searched))
                .never_crowded_out()
                .to_get_more(|_| "Narrow the search with `schema` or `tables`.".into()),
        );
    call.answer(report)
}

async fn read_catalogue(
    call: &Call<'_>,
    reader: &mut Reader<'_>,
    tables: &[&str],
    schema: Option<&str>,
) -> Result<Catalogue, Failure> {
    let given: Vec<Given> = tables.iter().map(|table| Given { table, schema }).collect();
    let names = table_names::parameter(&Vec::from_iter(&given));
    let sql = relation::statement(
        include_str!("../../../analysis/value_search/chosen.sql"),
        include_str!("../../../analysis/value_search/relations.sql"),
    );
    let most = MOST_COLUMNS.to_string();
    let params = [Some(names.as_str()), schema.map(str::trim), Some(&most)];
    let catalogue: Catalogue =
        reader.records_around_locks(sql, &params).await?.pop().unwrap_or_default();
    for (argument, given) in given.iter().enumerate() {
        let resolved = resolve(call, reader, given, catalogue.candidates.meaning(argument)).await?;
        resolved.note.into_iter().for_each(|note| call.note(note));
    }
    match schema {
        Some(schema) if catalogue.total == 0 => {
            let others = catalogue.schemas.into_iter().filter(|other| other != schema);
            let missing = format!(
                "There is no schema {} with a table or view that this login can read.",
                serde_json::json!(schema)
            );
            Err(unknown(missing, schema, others))
        }
        _ => Ok(catalogue),
    }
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
    let literals = if scan::is_literal(text) {
        " Numbers, times and UUIDs had to equal the text."
    } else {
        ""
    };
    call.note(format!(
        "The search covers strings, enums, arrays of them and JSON, but no secrets within them.{literals}"
    ));
}
