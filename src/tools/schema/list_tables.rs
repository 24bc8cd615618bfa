//! `list_tables`: what the login can read, with partitions folded into their parent.

use serde::{Deserialize, Serialize};

use crate::{
    db::{Reader, Record},
    identity::TOOL_PREFIX,
    output::{List, Outcome, Report, markdown},
    tools::{Argument, Call, Handler, Tool},
};

pub const TOOL: Tool = Tool {
    name: "list_tables",
    title: "List tables",
    description: "List the readable tables and views with row estimates, sizes, comments and columns. Start here; in a \
                  large database use search. {prefix}describe_table gives keys, indexes and enum labels.",
    arguments: &[
        Argument::text("search", 1, 200)
            .described("Text in a table's or column's name or comment, in any case"),
        Argument::texts("schemas", 100).described("Default: all"),
        Argument::flag("include_columns", true),
    ],
    handler: Handler::Read(|call, reader| Box::pin(run(call, reader))),
};

/// The shortest that a row of each list can be.
const TABLE_CHARS: usize = 32;
const COLUMN_CHARS: usize = 24;

#[derive(Deserialize)]
struct Arguments<'a> {
    search: Option<&'a str>,
    schemas: Vec<&'a str>,
    include_columns: bool,
}

#[derive(Deserialize, Default)]
struct Listing {
    tables: Vec<Table>,
    columns: Vec<Record>,
    table_total: usize,
    unreadable: usize,
    extension_tables: usize,
    extension_schemas: Vec<String>,
    unknown_schemas: Vec<String>,
}

#[derive(Deserialize, Serialize)]
struct Table {
    schema: String,
    name: String,
    kind: String,
    estimated_rows: Option<String>,
    total_size: String,
    comment: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    partitions: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    matched: Option<Vec<String>>,
}

async fn run(call: &Call<'_>, mut reader: Reader<'_>) -> Outcome {
    let arguments: Arguments = call.arguments()?;
    let most_columns =
        if arguments.include_columns { call.output.most_rows(COLUMN_CHARS) } else { 0 };
    let schemas = serde_json::json!(arguments.schemas).to_string();
    let table_limit = call.output.most_rows(TABLE_CHARS).to_string();
    let column_limit = (most_columns + usize::from(arguments.include_columns)).to_string();
    let params =
        [Some(&*schemas), arguments.search.map(str::trim), Some(&table_limit), Some(&column_limit)];
    let listing: Listing =
        reader.records(include_str!("list_tables.sql"), &params).await?.pop().unwrap_or_default();

    let tables = List::table("tables", &listing.tables)
        .titled("Tables")
        .when_empty(nothing_found(call, &arguments))
        .counted_as("table_count")
        .out_of(listing.table_total)
        .to_get_more(|_| "Narrow the listing with search or schemas.".into());
    let columns = List::table("columns", &listing.columns)
        .titled("Columns")
        .limited_to(most_columns)
        .to_get_more(|_| {
            format!(
                "Narrow the listing with search, or call {TOOL_PREFIX}describe_table for one table."
            )
        });
    let report =
        Report::default().list(tables).list(columns).field("table_total", listing.table_total);
    call.answer(left_out(&listing).into_iter().fold(report, Report::note))
}

fn nothing_found(call: &Call, arguments: &Arguments) -> String {
    if arguments.search.is_some() {
        "No table, column or comment contains that text. Try a shorter search, or none.".into()
    } else if call.knows_tool("init_schema") {
        format!(
            "No tables. {TOOL_PREFIX}init_schema creates this server's own, where writes are on."
        )
    } else {
        "No tables.".into()
    }
}

fn left_out(listing: &Listing) -> Vec<String> {
    let names = |names: &[String]| markdown::inline(&names.join(", "));
    let mut notes = Vec::new();
    if !listing.unknown_schemas.is_empty() {
        notes.push(format!(
            "No such schema: {}. Leave out schemas to see all.",
            names(&listing.unknown_schemas)
        ));
    }
    if listing.unreadable > 0 {
        notes.push(format!(
            "Left out: {} that this login cannot read. GRANT SELECT shows them.",
            listing.unreadable
        ));
    }
    if listing.extension_tables > 0 {
        notes.push(format!(
            "Left out: {} that belong to extensions. To list them, pass schemas: {}.",
            listing.extension_tables,
            names(&listing.extension_schemas)
        ));
    }
    notes
}
