//! Tools for an openNTL node's database. Nothing outside this folder depends on them.

mod docs_index;
mod get_learning_health;
mod get_node_status;
mod init_schema;
mod list_journal;
mod list_synapses;
mod node_status;
mod search_docs;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;

use serde::de::DeserializeOwned;

use crate::{
    db::{Error, Param, Reader},
    output::Failure,
    sql::OwnSql,
    toolbox::{Call, Group},
};

#[rustfmt::skip]
pub const GROUP: Group = Group::new("ntl", &[
    get_node_status::TOOL,
    get_learning_health::TOOL,
    list_synapses::TOOL,
    list_journal::TOOL,
    search_docs::TOOL,
    init_schema::TOOL,
]).with_resources(&[init_schema::RESOURCE]).needing_table("synapses");

const MOST_LISTED: usize = 500;

/// Runs a query on the node's tables.
async fn read_node<T: DeserializeOwned>(
    call: &Call<'_>,
    mut reader: Reader<'_>,
    query: &'static str,
    params: &[Param<'_>],
) -> Result<Vec<T>, Failure> {
    let schema = &call.settings.schema;
    let found = reader.records(OwnSql::in_schema(query, schema), params).await;
    found.map_err(|error| with_advice(call, error))
}

/// Says how to make the node's tables if they are missing, or how to get at them.
fn with_advice(call: &Call, error: Error) -> Failure {
    let schema = &call.settings.schema;
    match error.sqlstate() {
        Some("42P01" | "3F000") => Failure::from(error).advise(format!(
            "Schema \"{schema}\" lacks the openNTL tables. If the node uses another schema, set NTL_SCHEMA. \
             Otherwise they need creating. {}",
            how_to_set_up(call)
        )),
        Some("42501") => Failure::from(error).advise(format!(
            "An operator can let this server's login read the node: GRANT USAGE ON SCHEMA \"{schema}\" and \
             GRANT SELECT ON ALL TABLES IN SCHEMA \"{schema}\" to it."
        )),
        _ => error.into(),
    }
}

/// A sentence on how to run `schema.sql`, for this caller.
fn how_to_set_up(call: &Call) -> String {
    match call.tool("init_schema") {
        Some(tool) => format!("Call {tool}, which keeps all data."),
        None if call.is_held_to_reading() => format!(
            "You may only read here. An operator can run the resource {} with psql, which keeps all data.",
            init_schema::RESOURCE.uri
        ),
        None => format!(
            "Run the resource {} with psql, or use a deployment with ALLOW_WRITES=true; either keeps all data.",
            init_schema::RESOURCE.uri
        ),
    }
}

/// A higher limit helps only if it, and not the budget, ended the list.
fn how_to_get_more(call: &Call, table: &str, shown: usize, limit: usize) -> String {
    let schema = &call.settings.schema;
    let narrow =
        if shown == limit && limit < MOST_LISTED { "Filter or raise limit" } else { "Filter" };
    match call.tool("execute_sql") {
        Some(tool) => format!("{narrow}, or read \"{schema}\".{table} with {tool}."),
        None => format!("{narrow} to see others."),
    }
}
