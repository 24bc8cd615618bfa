//! `get_node_status`: the node at a glance.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{init_schema::SCHEMA_VERSION, read_node};
use crate::{
    db::Reader,
    identity::TOOL_PREFIX,
    output::{List, Outcome, Report},
    tools::{Call, Handler, Tool},
};

pub const TOOL: Tool = Tool {
    name: "get_node_status",
    title: "Get node status",
    description: "Summarise an openNTL node: identity, schema version, synapses, peers, activation and dedup cache, \
                  with warnings. Start here for a node.",
    arguments: &[],
    handler: Handler::Read(|call, reader| Box::pin(run(call, reader))),
};

#[derive(Deserialize, Default)]
struct Status {
    node_id: Option<String>,
    schema_version: Option<i32>,
    has_newer_columns: bool,
    total: u32,
    eligible: u32,
    total_outbound_weight: f64,
    peers_by_source: Vec<Peers>,
    /// A number, or text for NaN and the infinities. So is `threshold`.
    potential: Value,
    threshold: Value,
    signals_fired: Option<String>,
    taken_at: Option<String>,
    live_dedup_entries: u32,
}

#[derive(Deserialize, Serialize)]
struct Peers {
    source: String,
    n: u64,
}

async fn run(call: &Call<'_>, reader: Reader<'_>) -> Outcome {
    let status: Status = read_node(call, reader, include_str!("get_node_status.sql"), &[])
        .await?
        .pop()
        .unwrap_or_default();
    let schema = &call.settings.schema;
    let Status {
        total, eligible, total_outbound_weight, potential, threshold, signals_fired, ..
    } = &status;
    let activation = status.taken_at.as_ref().map(|taken_at| {
        json!({ "potential": potential, "threshold": threshold, "signals_fired": signals_fired, "taken_at": taken_at })
    });
    let warnings: Vec<String> =
        [status.schema_warning(), status.routing_warning(), status.eclipse_warning()]
            .into_iter()
            .flatten()
            .collect();
    let report = Report::default()
        .field("node_id", &status.node_id)
        .field("schema", schema)
        .field("schema_version", status.schema_version)
        .field("synapses", json!({ "total": total, "eligible": eligible, "total_outbound_weight": total_outbound_weight }))
        .field("activation", activation)
        .field("live_dedup_entries", status.live_dedup_entries)
        .markdown(status.to_markdown(schema))
        .list(List::table("peers_by_source", &status.peers_by_source).titled("Peer sources").when_empty("No peer is known."))
        .list(List::strings("warnings", &warnings).titled("Warnings"));
    call.answer(report)
}

impl Status {
    fn schema_warning(&self) -> Option<String> {
        match self.schema_version {
            Some(version) if version > SCHEMA_VERSION => Some(format!(
                "The schema is at version {version} and this server knows version {SCHEMA_VERSION}, so these tools \
                 may misread it. Check for a newer release of this server."
            )),
            Some(SCHEMA_VERSION) if self.has_newer_columns => None,
            Some(SCHEMA_VERSION) => Some(format!(
                "This early version-1 schema has nowhere to store a synapse's signature failures. \
                 {TOOL_PREFIX}init_schema adds the two columns and keeps all data."
            )),
            _ => Some(format!(
                "The schema is not marked as version {SCHEMA_VERSION}, so it may be incomplete. \
                 {TOOL_PREFIX}init_schema adds what is missing and keeps all data."
            )),
        }
    }

    fn routing_warning(&self) -> Option<String> {
        (self.eligible == 0).then(|| match self.total {
            0 => "There are no synapses, so the node can route nothing. Check that it has started, stores its state in \
                  this schema, and can reach a configured or bootstrap peer."
                .into(),
            _ => format!(
                "No synapse is active or weakening, so the node can route nothing. {TOOL_PREFIX}list_synapses with \
                 state: any shows them; a dormant one needs a new handshake, so check that its peer is reachable."
            ),
        })
    }

    fn eclipse_warning(&self) -> Option<String> {
        let is_trusted =
            |peers: &Peers| matches!(peers.source.as_str(), "configured" | "bootstrap");
        (!self.peers_by_source.is_empty() && !self.peers_by_source.iter().any(is_trusted)).then(|| {
            "No peer is configured or bootstrap, so strangers could displace them all (an eclipse attack). \
             Check the node's peer settings, and add peers of several operators."
                .into()
        })
    }

    fn to_markdown(&self, schema: &str) -> String {
        let node = self.node_id.as_deref().unwrap_or("no identity is stored yet");
        let version = self.schema_version.map_or("unknown".into(), |version| version.to_string());
        let activation = match (&self.taken_at, &self.signals_fired) {
            (Some(taken_at), Some(fired)) => {
                format!(
                    "potential {} against a threshold of {}, {fired} signals fired, as of {taken_at}",
                    self.potential, self.threshold
                )
            }
            _ => "no snapshot, so a restart would clear the node's backpressure".into(),
        };
        format!(
            "## Node status\n\n\
             - Node: {node}\n\
             - Schema: `{schema}`, version {version}\n\
             - Synapses: {} of {} eligible to carry signals; total outbound weight {}\n\
             - Activation: {activation}\n\
             - Live dedup entries: {}",
            self.eligible, self.total, self.total_outbound_weight, self.live_dedup_entries
        )
    }
}
