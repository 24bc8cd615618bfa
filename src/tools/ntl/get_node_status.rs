//! `get_node_status`: the node at a glance.

use serde_json::json;

use super::{
    how_to_set_up,
    init_schema::SCHEMA_VERSION,
    node_status::{Peers, Status},
    with_advice,
};
use crate::{
    db::Reader,
    output::{List, Outcome, Report},
    toolbox::{Call, Handler, Tool},
};

pub const TOOL: Tool = Tool {
    name: "get_node_status",
    title: "Get node status",
    description: "Start here for an openNTL node: its state and warnings.",
    arguments: &[],
    handler: Handler::Read(|call, reader| Box::pin(run(call, reader))),
};

async fn run(call: &Call<'_>, mut reader: Reader<'_>) -> Outcome {
    let schema = &call.settings.schema;
    let status =
        Status::read(&mut reader, schema).await.map_err(|error| with_advice(call, error))?;
    let Status {
        total, eligible, total_outbound_weight, potential, threshold, signals_fired, ..
    } = &status;
    let activation = status.taken_at.as_ref().map(|taken_at| {
        json!({ "potential": potential, "threshold": threshold, "signals_fired": signals_fired, "taken_at": taken_at })
    });
    let warnings: Vec<String> =
        [status.schema_warning(call), status.routing_warning(call), status.eclipse_warning()]
            .into_iter()
            .flatten()
            .collect();
    let synapses = json!({ "total": total, "eligible": eligible, "total_outbound_weight": total_outbound_weight });
    let fields = [
        ("node_id", json!(status.node_id), status.has_read("meta")),
        ("schema", json!(schema), true),
        ("schema_version", json!(status.schema_version), status.has_read("schema_version")),
        ("synapses", synapses, status.has_read("synapses")),
        ("activation", activation.unwrap_or_default(), status.has_read("activation")),
        ("live_dedup_entries", json!(status.live_dedup_entries), status.has_read("seen_signals")),
    ];
    let known = fields.into_iter().filter(|(.., is_known)| *is_known);
    let mut report = known
        .fold(Report::default(), |report, (key, value, _)| report.field(key, value))
        .markdown(status.to_markdown(schema));
    if status.has_read("peers") {
        report = report.list(
            List::table("peers_by_source", &status.peers_by_source)
                .titled("Peer sources")
                .when_empty("No peer is known."),
        );
    }
    if !status.locked_tables.is_empty() {
        report = report.cut_short(format!(
            "Left out, with any warnings, is what comes from tables that another session has locked: {}. Repeat the \
             call later.",
            status.locked_tables.join(", ")
        ));
    }
    call.answer(report.list(List::strings("warnings", &warnings).titled("Warnings")))
}

impl Status {
    fn schema_warning(&self, call: &Call) -> Option<String> {
        match self.schema_version {
            _ if !self.has_read("schema_version") => None,
            Some(version) if version > SCHEMA_VERSION => Some(format!(
                "The schema is at version {version} and this server knows version {SCHEMA_VERSION}, so these tools \
                 may misread it. Check for a newer release of this server."
            )),
            Some(SCHEMA_VERSION) if self.has_newer_columns => None,
            Some(SCHEMA_VERSION) => Some(format!(
                "This early version-1 schema has nowhere to store a synapse's signature failures, and needs \
                 two columns more. {}",
                how_to_set_up(call)
            )),
            _ => Some(format!(
                "The schema is not marked as version {SCHEMA_VERSION}, so it may be incomplete. {}",
                how_to_set_up(call)
            )),
        }
    }

    fn routing_warning(&self, call: &Call) -> Option<String> {
        (self.eligible == 0 && self.has_read("synapses")).then(|| match self.total {
            0 => "There are no synapses, so the node can route nothing. Check that it has started, stores its state in \
                  this schema, and can reach a configured or bootstrap peer."
                .into(),
            _ => call.pointing(
                "No synapse is active or weakening, so the node can route nothing. A dormant one needs a new \
                 handshake, so check that its peer is reachable.",
                "list_synapses",
                "{} with state: any shows them.",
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
        let synapses = format!(
            "{} of {} eligible to carry signals; total outbound weight {}",
            self.eligible, self.total, self.total_outbound_weight
        );
        let from =
            |table, text: &str| if self.has_read(table) { text } else { "not read" }.to_owned();
        format!(
            "## Node status\n\n\
             - Node: {}\n\
             - Schema: `{schema}`, version {}\n\
             - Synapses: {}\n\
             - Activation: {}\n\
             - Live dedup entries: {}",
            from("meta", node),
            from("schema_version", &version),
            from("synapses", &synapses),
            from("activation", &activation),
            from("seen_signals", &self.live_dedup_entries.to_string())
        )
    }
}
