//! `list_extensions`: what is installed, and what could be.

use serde::{Deserialize, Serialize};

use crate::{
    db::Reader,
    output::{List, Outcome, Report},
    toolbox::{Call, Handler, Tool},
};

pub const TOOL: Tool = Tool {
    name: "list_extensions",
    title: "List extensions",
    description: "The installed and available extensions.",
    arguments: &[],
    handler: Handler::Read(|call, reader| Box::pin(run(call, reader))),
};

const MOST_AVAILABLE: usize = 100;

#[derive(Deserialize, Default)]
struct Extensions {
    installed: Vec<Installed>,
    available: Vec<Available>,
    available_total: usize,
}

#[derive(Deserialize, Serialize)]
struct Installed {
    name: String,
    version: String,
    schema: String,
}

#[derive(Deserialize, Serialize)]
struct Available {
    name: String,
    available_version: Option<String>,
    comment: Option<String>,
}

async fn run(call: &Call<'_>, mut reader: Reader<'_>) -> Outcome {
    let most = MOST_AVAILABLE.to_string();
    let found: Extensions = reader
        .records(include_str!("list_extensions.sql"), &[Some(&most)])
        .await?
        .pop()
        .unwrap_or_default();
    let read_the_rest = |catalogue: &'static str| {
        move |_| match call.tool("execute_sql") {
            Some(tool) => format!("Read {catalogue} with {tool} for the rest."),
            None => format!("{catalogue} has the rest."),
        }
    };
    let installed = List::table("installed", &found.installed)
        .titled("Installed extensions")
        .when_empty("None.");
    let available = List::table("available", &found.available)
        .titled("Available extensions")
        .when_empty("None.");
    let report = Report::default().list(installed.to_get_more(read_the_rest("pg_extension"))).list(
        available
            .out_of(found.available_total)
            .to_get_more(read_the_rest("pg_available_extensions")),
    );
    call.answer(report)
}
