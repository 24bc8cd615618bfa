//! `show_schema`: tables and their relations, as Mermaid and for the view that draws them.

mod mermaid;
mod shrink;

use serde::Deserialize;
use serde_json::json;

use self::shrink::Detail;
use crate::{
    analysis::{
        joins::{self, Diagram, MOST_COLUMNS, MOST_RELATIONS, Overview},
        table_names::{Given, NAME_CHARS},
    },
    db::Reader,
    output::{Failure, Outcome, Report, markdown},
    toolbox::{Argument, Call, Handler, Tool, table_names::resolve},
};

pub const TOOL: Tool = Tool {
    name: "show_schema",
    title: "Show the schema",
    description: "Show the user a diagram of tables and their relations, declared or inferred. Gives Mermaid.",
    arguments: &[
        Argument::text("schema", 1, NAME_CHARS),
        Argument::texts("tables", 50).described("Only these and their neighbours"),
    ],
    handler: Handler::Read(|call, reader| Box::pin(run(call, reader))),
};

#[derive(Deserialize)]
struct Arguments<'a> {
    schema: Option<&'a str>,
    tables: Vec<&'a str>,
}

async fn run(call: &Call<'_>, mut reader: Reader<'_>) -> Outcome {
    let Arguments { schema, tables } = call.arguments()?;
    if tables.iter().any(|name| name.chars().count() > NAME_CHARS) {
        return Err(Failure::new(format!(
            "The argument `tables` must hold names of at most {NAME_CHARS} characters."
        )));
    }
    let names: Vec<Given> = tables.iter().map(|table| Given { table, schema }).collect();
    // Neighbours may be in any schema.
    let only_schema = schema.filter(|_| names.is_empty());
    let mut found = joins::diagram(&mut reader, &names, only_schema).await?;
    if found.is_unknown_schema {
        let missing = format!("There is no schema {}.", json!(schema));
        return Err(Failure::new(call.pointing(
            &missing,
            "list_tables",
            "{} shows the names that exist.",
        )));
    }
    for (argument, name) in names.iter().enumerate() {
        let resolved = resolve(call, &mut reader, name, found.candidates.meaning(argument)).await?;
        resolved.note.into_iter().for_each(|note| call.note(note));
    }
    shrink::shorten_types(&mut found.diagram);
    if found.unreadable > 0 && names.is_empty() {
        call.note(format!("Left out: {} that this login cannot read.", found.unreadable));
    }
    let is_whole = found.diagram.tables.len() == found.table_total;
    if only_schema.is_some() && is_whole && found.outward_relations > 0 {
        call.note(format!("Relations with other schemas, not drawn: {}.", found.outward_relations));
    }

    // A view needs the keys, which its lines start from.
    let _ = most_that_fits(&found, &[Detail::All, Detail::Named, Detail::Keys], |detail, count| {
        call.show(|| report(&found, detail, count).0).ok_or(())
    });
    let details = [Detail::All, Detail::Named, Detail::Keys, Detail::None];
    most_that_fits(&found, &details, |detail, count| {
        let (report, diagram) = report(&found, detail, count);
        call.answer(with_text(report, &diagram))
    })
}

/// Gives up columns first, and then tables. The last attempt that succeeds is the one returned.
fn most_that_fits<T, E>(
    found: &Overview,
    details: &[Detail],
    attempt: impl Fn(Detail, usize) -> Result<T, E>,
) -> Result<T, E> {
    let all = found.diagram.tables.len();
    if let Some(whole) = details.iter().find_map(|&detail| attempt(detail, all).ok()) {
        return Ok(whole);
    }
    let least = details.last().copied().unwrap_or(Detail::None);
    let counts: Vec<usize> = (1..all).collect();
    attempt(least, counts.partition_point(|&count| attempt(least, count).is_ok()).max(1))
}

fn report(found: &Overview, detail: Detail, count: usize) -> (Report<'static>, Diagram) {
    let diagram = shrink::reduced(&found.diagram, detail, count);
    let (shown, total) = (diagram.tables.len(), found.table_total);
    let mut report = Report::default().fields(&diagram).field("table_total", total);
    if shown < total {
        report = report.cut_short(format!(
                "Truncated to the {shown} most connected of {total} tables. Ask for a schema, or for some tables."
            ));
    } else if found.has_more_relations {
        report = report.cut_short(format!("Truncated to {MOST_RELATIONS} relations."));
    }
    if diagram.tables.iter().any(|table| table.more_columns > 0) {
        report = report.cut_short(match detail {
            Detail::All => {
                format!("Truncated to {MOST_COLUMNS} columns a table, besides keys.")
            }
            Detail::Named if diagram.tables.iter().any(|table| table.named) => {
                "The neighbours' columns are truncated to their keys.".into()
            }
            Detail::Named | Detail::Keys => {
                "Columns are truncated to the keys. Ask for a few tables to see all of theirs."
                    .into()
            }
            Detail::None => "Columns are truncated. Ask for some tables to see theirs.".into(),
        });
    }
    (report, diagram)
}

fn with_text<'a>(report: Report<'a>, diagram: &Diagram) -> Report<'a> {
    let source = mermaid::er_diagram(diagram);
    let Some(first) = diagram.tables.first() else {
        return report.field("mermaid", source).markdown("No tables.");
    };
    let place = match diagram.tables.iter().all(|table| table.schema == first.schema) {
        true => format!(" in schema {}", markdown::code(&first.schema)),
        false => String::new(),
    };
    let (tables, relations) = (diagram.tables.len(), diagram.relations.len());
    let report = report
        .markdown(format!("Tables{place}: {tables}. Relations: {relations}."))
        .markdown(markdown::code_block("mermaid", &source))
        .field("mermaid", source);
    match diagram.relations.iter().any(|relation| relation.inferred) {
        true => {
            report.note("A dashed line (..) is a guess from names: no foreign key declares it.")
        }
        false => report,
    }
}
