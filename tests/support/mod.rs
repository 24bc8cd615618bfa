//! Drives the core as a client would, over TCP to real Postgres.

// Two test programs share this harness, and each uses a part of it.
#![allow(dead_code, unused_imports)]

mod backends;
mod clock;
mod database;
mod host;
mod hypopg;
mod pg_dump;
mod psql;
mod server;
mod wording;

pub use backends::{
    Backend, block_on, major_versions, on_direct_servers, on_every_backend, on_newest_server,
    on_real_servers, on_servers_with, skip, with_oldest_and_newest,
};
pub use clock::TestClock;
pub use database::Database;
pub use host::{TcpStream, TestHost};
pub use hypopg::{on_small_pool, with_hypopg, with_pgvector};
pub use pg_dump::{pg_dump, stable_dump};
pub use psql::{psql, run_file};
pub use server::{Reply, Server, TOKEN};
pub use wording::assert_wording;

/// Asserts that `text` contains each of `parts`.
#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "expected {part:?} in:\n{text}");
    }
}

/// The notes of a structured result, a line each.
pub fn notes(result: &serde_json::Value) -> String {
    let notes = result["notes"].as_array().into_iter().flatten();
    notes.map(|note| note.as_str().unwrap()).collect::<Vec<_>>().join("\n")
}
