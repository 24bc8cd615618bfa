//! The core, natively, against every back end. One program, since each one costs a link.

#![cfg(not(target_arch = "wasm32"))]

#[path = "../support/mod.rs"]
mod support;

mod activity;
mod advice;
mod advisors;
mod approval;
mod budget;
mod capabilities;
mod catalogue;
mod compare;
mod connecting;
mod context;
mod data;
mod databases;
mod describe_table;
mod explain_query;
mod export;
mod find_joins;
mod framing;
mod generate_typescript_types;
mod hang_ups;
mod hidden_rows;
mod http;
mod inputs;
mod jobs;
mod kept_connections;
mod layers;
mod list_extensions;
mod list_tables;
mod logins;
mod meanings;
mod migrations;
mod named_tools;
mod names;
mod pooled_state;
mod previews;
mod prompts;
mod protocol;
mod psql_values;
mod queries;
mod read_only;
mod registry;
mod review;
mod safeguards;
mod scoped;
mod secrets;
mod shared_memory;
mod suggest_indexes;
mod suggestions;
mod team;
mod time_zones;
mod undo;
mod values;
mod views;
mod wording;
mod writes;
