//! The core, natively, against every back end. One program, since each one costs a link.

#![cfg(not(target_arch = "wasm32"))]

#[path = "../support/mod.rs"]
mod support;

mod activity;
mod advisors;
mod generate_typescript_types;
mod list_extensions;
mod list_tables;
mod registry;
mod suggestions;
