//! An MCP server for PostgreSQL. `docs/architecture.md` is the map of this crate.

// A panic aborts every request that shares the isolate.
#![cfg_attr(
    not(test),
    deny(
        clippy::expect_used,
        clippy::indexing_slicing,
        clippy::panic,
        clippy::string_slice,
        clippy::unreachable,
        clippy::unwrap_used
    )
)]

// What is public is what the tests, the fuzz targets and a tool's author use.
pub mod access;
pub mod advice;
mod analysis;
pub mod config;
pub mod db;
#[cfg(target_arch = "wasm32")]
mod edge;
pub mod host;
pub mod http;
pub mod identity;
mod json;
mod mcp;
mod memory;
pub mod output;
mod pasted;
pub mod pg;
pub mod pool;
mod secrets;
pub mod sql;
mod toolbox;
pub mod tools;
mod values;

pub use toolbox::{run_at_store, run_due, run_outlasting};

// A tool group can keep its tests in its own folder, and use the same harness as `tests/core`.
#[cfg(test)]
extern crate self as ntl_postgres_mcp_server;
#[cfg(all(test, not(target_arch = "wasm32")))]
#[path = "../tests/support/mod.rs"]
mod support;
