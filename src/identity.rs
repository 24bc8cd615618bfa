//! What this server calls itself. A copy for another schema changes these.

pub const SERVER_NAME: &str = "ntl-postgres-mcp-server";

/// Starts the name of every tool.
pub const TOOL_PREFIX: &str = "ntl_";

pub const SERVER_VERSION: &str = env!("CARGO_PKG_VERSION");
