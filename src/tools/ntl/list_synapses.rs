//! `list_synapses`: the node's links, ranked as the node would weigh them.

use serde::{Deserialize, Serialize};

use super::{MOST_LISTED, how_to_get_more, read_node};
use crate::{
    db::{Reader, Record},
    output::{List, Outcome, Report},
    toolbox::{Argument, Call, Handler, Tool},
};

pub const TOOL: Tool = Tool {
    name: "list_synapses",
    title: "List synapses",
    description: "List an openNTL node's peer links by weight, stored and decayed. Eligible = active or weakening.",
    arguments: &[
        Argument::choice(
            "state",
            &["eligible", "any", "forming", "active", "weakening", "dormant", "pruned"],
        ),
        Argument::text("signal_type", 1, 1000).described("Rank by affinity for it"),
        Argument::number("min_weight", 0.0, 1.0, None),
        Argument::positive_number("decay_half_life_hours", 168.0),
        Argument::integer("limit", 1, MOST_LISTED as i64, Some(50)),
    ],
    handler: Handler::Read(|call, reader| Box::pin(run(call, reader))),
};

#[derive(Deserialize)]
struct Arguments<'a> {
    state: &'a str,
    signal_type: Option<&'a str>,
    min_weight: Option<f32>,
    decay_half_life_hours: f64,
    limit: usize,
}

#[derive(Deserialize, Serialize, Default)]
struct Totals {
    total_outbound_weight: f64,
    unpruned_count: usize,
    #[serde(skip_serializing)]
    matching: Option<usize>,
}

async fn run(call: &Call<'_>, reader: Reader<'_>) -> Outcome {
    let arguments: Arguments = call.arguments()?;
    let signal_type = arguments.signal_type.map(str::trim);
    let min_weight = arguments.min_weight.unwrap_or(0.0).to_string();
    let (half_life, limit) =
        (arguments.decay_half_life_hours.to_string(), arguments.limit.to_string());
    let params =
        [Some(arguments.state), signal_type, Some(&min_weight), Some(&half_life), Some(&limit)];
    let mut synapses: Vec<Record> =
        read_node(call, reader, include_str!("list_synapses.sql"), &params).await?;

    let totals =
        synapses.first().and_then(|row| Totals::deserialize(&**row).ok()).unwrap_or_default();
    let matching = totals.matching.unwrap_or(0);
    synapses.truncate(matching);
    let has_no_affinity =
        synapses.first().and_then(|best| best.get("affinity_share")?.as_f64()) == Some(0.0);
    for synapse in &mut synapses {
        synapse.retain(|column, _| match column.as_str() {
            "total_outbound_weight" | "unpruned_count" | "matching" => false,
            "affinity_share" => signal_type.is_some(),
            _ => true,
        });
    }

    let list = List::table("synapses", &synapses)
        .titled("Synapses")
        .when_empty("No synapse matches. With state: any and no min_weight, all are listed.")
        .counted_as("count")
        .out_of(matching)
        .to_get_more(|shown| how_to_get_more(call, "synapses", shown, arguments.limit));
    let mut report = Report::default().list(list).fields(&totals).markdown(format!(
        "Unpruned synapses: {}, with a total outbound weight of {}. The node scales its weights down when that passes \
         max_total_outbound_weight. decayed_weight is what idle time has left of a stored weight, at a half-life of \
         {:?} hours.",
        totals.unpruned_count, totals.total_outbound_weight, arguments.decay_half_life_hours
    ));
    if signal_type.is_some() && has_no_affinity {
        report = report.note(
            "None of these has delivered that signal type, so they are in order of weight. \
             Types are case-sensitive; type_affinity shows their spelling.",
        );
    }
    call.answer(report)
}
