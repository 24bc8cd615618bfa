//! `list_journal`: single routing decisions, newest first.

use serde::Deserialize;

use super::{MOST_LISTED, how_to_get_more, read_node};
use crate::{
    db::{Reader, Record},
    output::{List, Outcome, Report},
    toolbox::{Argument, Call, Handler, Tool},
};

pub const TOOL: Tool = Tool {
    name: "list_journal",
    title: "List routing decisions",
    description: "An openNTL node's routing decisions, newest first.",
    arguments: &[
        Argument::choice(
            "outcome",
            &[
                "any",
                "pending",
                "delivered",
                "rejected",
                "timed_out",
                "transport_failure",
                "signature_failure",
            ],
        ),
        Argument::text("signal_type", 1, 1000).described("Exact: Data, custom:name"),
        Argument::flag("explored_only", false),
        Argument::integer("limit", 1, MOST_LISTED as i64, Some(50)),
    ],
    handler: Handler::Read(|call, reader| Box::pin(run(call, reader))),
};

#[derive(Deserialize)]
struct Arguments<'a> {
    outcome: &'a str,
    signal_type: Option<&'a str>,
    explored_only: bool,
    limit: usize,
}

async fn run(call: &Call<'_>, reader: Reader<'_>) -> Outcome {
    let Arguments { outcome, signal_type, explored_only, limit } = call.arguments()?;
    let (explored, one_more) = (explored_only.to_string(), (limit + 1).to_string());
    let params = [Some(outcome), signal_type.map(str::trim), Some(&explored), Some(&one_more)];
    let decisions: Vec<Record> =
        read_node(call, reader, include_str!("list_journal.sql"), &params).await?;

    let list = List::table("decisions", &decisions)
        .titled("Routing decisions")
        .when_empty(if outcome == "any" && signal_type.is_none() && !explored_only {
            "The journal is empty: the node has routed nothing, or keeps no journal here."
        } else {
            "No decision matches these filters."
        })
        .counted_as("count")
        .limited_to(limit)
        .to_get_more(|shown| how_to_get_more(call, "journal", shown, limit));
    let mut report = Report::default().list(list);
    if decisions.is_empty() && signal_type.is_some() {
        report = report.note("signal_type must match exactly. Types are capitalised, as in Data, or are custom:name.");
    }
    call.answer(report)
}
