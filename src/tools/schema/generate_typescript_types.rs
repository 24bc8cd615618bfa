//! `generate_typescript_types`: an interface for each table and view.

use serde::Deserialize;
use serde_json::json;

use super::typescript::{self, Table};
use crate::{
    db::{Reader, catalogue::with_fragments},
    output::{List, Outcome, Report, markdown, shorten},
    toolbox::{Argument, Call, Handler, Tool},
};

pub const TOOL: Tool = Tool {
    name: "generate_typescript_types",
    title: "Generate TypeScript types",
    description: "A TypeScript interface for each table and view.",
    arguments: &[
        Argument::texts("schemas", 100).described("Default: this server's own, not public"),
        Argument::texts("tables", 1000),
        Argument::integer("offset", 0, 1_000_000, Some(0)),
    ],
    handler: Handler::Read(|call, reader| Box::pin(run(call, reader))),
};

/// No interface is shorter than this.
const INTERFACE_CHARS: usize = 34;
/// No property is shorter than this.
const PROPERTY_CHARS: usize = 12;

#[derive(Deserialize)]
struct Arguments<'a> {
    #[serde(borrow)]
    schemas: Vec<&'a str>,
    tables: Vec<&'a str>,
    offset: usize,
}

#[derive(Deserialize, Default)]
struct Listing {
    tables: Vec<Table>,
    total: usize,
    /// The schemas and tables asked for in which nothing readable was found.
    not_found: Vec<String>,
    /// The schema and name of each table that was dropped during the query.
    dropped: Vec<(String, String)>,
}

async fn run(call: &Call<'_>, mut reader: Reader<'_>) -> Outcome {
    let Arguments { mut schemas, tables, offset } = call.arguments()?;
    if schemas.is_empty() {
        schemas.push(&call.settings.schema);
    }
    let params = [
        json!(schemas),
        json!(tables),
        json!(offset),
        json!(call.output.most_rows(INTERFACE_CHARS)),
        json!(call.output.most_rows(PROPERTY_CHARS)),
    ]
    .map(|value| value.to_string());
    let params = params.each_ref().map(|text| Some(text.as_str()));
    let query = with_fragments(include_str!("generate_typescript_types.sql"));
    let mut listing: Listing = reader.records(query, &params).await?.pop().unwrap_or_default();
    for (schema, name) in &listing.dropped {
        listing.tables.retain(|table| (&table.schema, &table.name) != (schema, name));
    }

    let interfaces = typescript::interfaces(&listing.tables);
    let code = List::code("typescript", "typescript", &interfaces)
        .titled("TypeScript types")
        .when_empty("No tables.")
        .counted_as("table_count")
        .out_of(listing.total.saturating_sub(offset + listing.dropped.len()))
        .to_get_more(|shown| {
            format!("Pass offset: {} for the next, or name the tables.", offset + shown)
        });
    let mut report = Report::default().list(code);
    if !listing.not_found.is_empty() {
        let missing = format!(
            "Nothing readable was found for {}. Names are case-sensitive, and a table's schema goes in schemas.",
            markdown::inline(&shorten(&listing.not_found.join(", "), 200))
        );
        report = report.note(call.pointing(&missing, "list_tables", "{} shows what exists."));
    }
    call.answer(report)
}
