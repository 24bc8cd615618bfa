//! Tools for an openNTL node's database. Nothing outside this folder depends on them.

mod docs_index;
mod get_learning_health;
mod get_node_status;
mod init_schema;
mod list_journal;
mod list_synapses;
mod search_docs;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;

use serde::de::DeserializeOwned;

use super::{Call, Group};
use crate::{db::Reader, identity::TOOL_PREFIX, output::Failure, pg::Param, sql::OwnSql};

#[rustfmt::skip]
pub const GROUP: Group = Group::new("ntl", &[
    get_node_status::TOOL,
    get_learning_health::TOOL,
    list_synapses::TOOL,
    list_journal::TOOL,
    search_docs::TOOL,
    init_schema::TOOL,
]).with_resources(&[init_schema::RESOURCE]);

/// Runs a query on the node's tables, and says how to make them if they are missing.
async fn read_node<T: DeserializeOwned>(
    call: &Call<'_>,
    mut reader: Reader<'_>,
    query: &'static str,
    params: &[Param<'_>],
) -> Result<Vec<T>, Failure> {
    let schema = &call.settings.schema;
    let found = reader.records(OwnSql::in_schema(query, schema), params).await;
    found.map_err(|error| match error.sqlstate() {
        Some("42P01" | "3F000") => Failure::from(error).advise(format!(
            "Schema \"{schema}\" lacks the openNTL tables. If the node uses another schema, set NTL_SCHEMA. \
             Otherwise create them with {TOOL_PREFIX}init_schema, which needs a deployment with \
             ALLOW_WRITES=true, or run the resource {} with psql.",
            init_schema::RESOURCE.uri
        )),
        Some("42501") => Failure::from(error).advise(format!(
            "An operator can let this server's login read the node: GRANT USAGE ON SCHEMA \"{schema}\" and \
             GRANT SELECT ON ALL TABLES IN SCHEMA \"{schema}\" to it."
        )),
        _ => error.into(),
    })
}
