//! `get_learning_health`: whether the newest decisions show a node that is still learning.

use serde::{Deserialize, Serialize};

use super::read_node;
use crate::{
    db::Reader,
    output::{List, Outcome, Report},
    toolbox::{Argument, Call, Handler, Tool},
};

pub const TOOL: Tool = Tool {
    name: "get_learning_health",
    title: "Check learning health",
    description: "Judge from its newest routing decisions whether an openNTL node is learning.",
    arguments: &[Argument::integer("sample", 1, 100_000, Some(1000))],
    handler: Handler::Read(|call, reader| Box::pin(run(call, reader))),
};

#[derive(Deserialize)]
struct Arguments {
    sample: usize,
}

#[derive(Deserialize, Serialize, Default)]
struct Sample {
    sampled: u32,
    distinct_peers: u32,
    eligible_synapses: u32,
    oldest_at: Option<String>,
    newest_at: Option<String>,
    outcomes: Outcomes,
    #[serde(skip_serializing)]
    explored: u32,
    #[serde(skip_serializing)]
    stores_synapses: bool,
}

#[derive(Deserialize, Serialize, Default)]
struct Outcomes {
    delivered: u32,
    rejected: u32,
    timed_out: u32,
    transport_failure: u32,
    signature_failure: u32,
    pending: u32,
}

async fn run(call: &Call<'_>, reader: Reader<'_>) -> Outcome {
    let Arguments { sample: size } = call.arguments()?;
    let query = include_str!("get_learning_health.sql");
    let sample: Sample =
        read_node(call, reader, query, &[Some(&size.to_string())]).await?.pop().unwrap_or_default();

    let warnings = sample.warnings(call);
    let verdict = if warnings.is_empty() { "healthy" } else { "needs attention" };
    let mut report = Report::default()
        .field("healthy", warnings.is_empty())
        .fields(&sample)
        .field("exploration_ratio", sample.ratio(sample.explored))
        .field("pending_ratio", sample.ratio(sample.outcomes.pending))
        .field("delivery_ratio", sample.ratio(sample.outcomes.delivered))
        .markdown(format!("## Learning health: {verdict}"))
        .markdown(sample.to_markdown())
        .list(List::strings("warnings", &warnings).titled("Warnings"));
    if sample.sampled == 0 {
        report = report.note(call.pointing(
            "Either the node has routed nothing yet, or it keeps no journal and so cannot learn. Check that it \
             stores its state in this schema.",
            "get_node_status",
            "{} shows whether it has an eligible synapse.",
        ));
    }
    call.answer(report)
}

impl Sample {
    fn warnings(&self, call: &Call) -> Vec<String> {
        if self.sampled == 0 {
            // Clients match this text, so its explanation is a note.
            return vec!["no decisions recorded".into()];
        }
        let all = [
            self.exploration_stopped(),
            self.receipts_missing(),
            self.delivery_failing()
                .map(|text| call.pointing(&text, "list_journal", "{} shows which peers.")),
            self.bad_signatures().map(|text| {
                call.pointing(
                    &text,
                    "list_journal",
                    "{} (outcome: signature_failure) shows which peer.",
                )
            }),
        ];
        all.into_iter().flatten().collect()
    }

    fn exploration_stopped(&self) -> Option<String> {
        // Where no synapse is stored, the journal is the only sign that the node had a choice.
        let choices =
            if self.stores_synapses { self.eligible_synapses } else { self.distinct_peers };
        (self.explored == 0 && choices > 1).then(|| {
            format!(
                "No exploration in {} decisions, with {choices} synapses to choose from. Learning has stopped, since \
                 the node cannot find a better route. Compare exploration_temperature with min_temperature. \
                 (Flood and direct sends never count as explored.)",
                self.sampled
            )
        })
    }

    fn receipts_missing(&self) -> Option<String> {
        let pending = self.outcomes.pending;
        (pending * 5 > self.sampled * 4).then(|| {
            format!(
                "{} of decisions are still pending. Receipts are not coming back, so the weights say little. Check \
                 that the peers are reachable and that the timeout sweep runs. On intermittent links this can be normal.",
                self.percent(pending)
            )
        })
    }

    fn delivery_failing(&self) -> Option<String> {
        let Outcomes { delivered, rejected, timed_out, transport_failure, pending, .. } =
            self.outcomes;
        let resolved = self.sampled.saturating_sub(pending);
        (delivered * 2 < resolved).then(|| {
            format!(
                "Delivery is failing: {delivered} of {resolved} resolved decisions were delivered, so weights are \
                 falling. Check the network for transport_failure ({transport_failure}), the peers and \
                 receipt_window_secs for timed_out ({timed_out}), and the peers' queues and signal types for \
                 rejected ({rejected})."
            )
        })
    }

    fn bad_signatures(&self) -> Option<String> {
        let count = self.outcomes.signature_failure;
        (count > 0).then(|| {
            format!(
                "{count} signature failure{}: an attack or a serious bug, never ordinary loss. Check the peer's key \
                 and software version.",
                if count == 1 { "" } else { "s" }
            )
        })
    }

    fn to_markdown(&self) -> String {
        let (Some(oldest), Some(newest)) = (&self.oldest_at, &self.newest_at) else {
            return "The journal is empty.".into();
        };
        let outcomes = &self.outcomes;
        let rows = [
            ("explored", self.explored),
            ("delivered", outcomes.delivered),
            ("pending", outcomes.pending),
            ("rejected", outcomes.rejected),
            ("timed_out", outcomes.timed_out),
            ("transport_failure", outcomes.transport_failure),
            ("signature_failure", outcomes.signature_failure),
        ];
        format!(
            "Decisions sampled: {}, from {oldest} to {newest}. Peers chosen: {}. Eligible synapses: {}.\n\n\
             |decisions|count|share|\n|---|---|---|\n{}",
            self.sampled,
            self.distinct_peers,
            self.eligible_synapses,
            rows.map(|(name, count)| format!("|{name}|{count}|{}|", self.percent(count)))
                .join("\n")
        )
    }

    fn ratio(&self, count: u32) -> f64 {
        f64::from(count) / f64::from(self.sampled.max(1))
    }

    fn percent(&self, count: u32) -> String {
        format!("{:.1}%", 100.0 * self.ratio(count))
    }
}
