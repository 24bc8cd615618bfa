//! `search_docs`: the openNTL documentation, without a database or a network.

use serde::{Deserialize, Serialize};

use super::docs_index::{self, Hit};
use crate::{
    identity::TOOL_PREFIX,
    output::{List, Outcome, Report},
    toolbox::{Argument, Call, Handler, Tool},
};

pub const TOOL: Tool = Tool {
    name: "search_docs",
    title: "Search openNTL docs",
    description: "Search the openNTL specification and guides, by keywords or a question.",
    arguments: &[
        Argument::text("query", 2, 200).required(),
        Argument::integer("limit", 1, 12, Some(5)),
    ],
    handler: Handler::Offline(run),
};

#[derive(Deserialize)]
struct Arguments<'a> {
    query: &'a str,
    limit: usize,
}

#[derive(Serialize)]
struct Found {
    title: &'static str,
    url: &'static str,
    summary: &'static str,
    relevance: u32,
    section: &'static str,
    passage: String,
}

fn run(call: &Call) -> Outcome {
    let Arguments { query, limit } = call.arguments()?;
    let hits = docs_index::search(query);
    let results: Vec<Found> = hits.iter().take(limit).map(Found::new).collect();
    let list = List::prose("results", &results, Found::to_markdown)
        .titled("Documentation")
        .when_empty("Nothing matches.")
        .counted_as("count")
        .out_of(hits.len())
        .to_get_more(|_| {
            "The rest match less well; raise limit, or search for their subject.".into()
        });
    let mut report = Report::default().list(list);
    if hits.is_empty() {
        let titles: Vec<&str> = docs_index::pages().iter().map(|page| page.title).collect();
        report = report.note(format!("Available topics: {}.", titles.join(", ")));
    }
    call.answer(report)
}

impl Found {
    fn new(&Hit { page, passage, relevance }: &Hit) -> Self {
        Self {
            title: page.title,
            url: page.url,
            summary: page.summary,
            relevance,
            section: passage.heading,
            passage: passage.text.replace("{prefix}", TOOL_PREFIX),
        }
    }

    /// The pages are our own Markdown, so nothing is escaped.
    fn to_markdown(&self) -> String {
        let Self { title, url, section, passage, .. } = self;
        let heading =
            if section == title { title.to_string() } else { format!("{title}: {section}") };
        format!("### {heading}\n\n{passage}\n\n<{url}>\n")
    }
}
