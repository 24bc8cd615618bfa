//! `show_schema`: tables and their relations, as Mermaid and for the view that draws them.

mod gaps;
mod mermaid;
mod reply;
mod shrink;

use serde::Deserialize;
use serde_json::json;

use crate::{
    analysis::{
        joins,
        table_names::{Given, NAME_CHARS},
    },
    db::Reader,
    output::{Failure, Outcome},
    toolbox::{Argument, Call, Handler, Tool, table_names::resolve},
};

pub const TOOL: Tool = Tool {
    name: "show_schema",
    title: "Show the schema",
    description: "Show the user a diagram of tables and relations. Gives Mermaid.",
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
    gaps::note_unreadable(call, &found);

    reply::show(call, &found);
    reply::answer(call, &found)
}
