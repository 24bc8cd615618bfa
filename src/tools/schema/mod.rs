//! Tools that describe what is in the database.

mod generate_typescript_types;
mod list_extensions;
mod list_migrations;
mod list_tables;
mod typescript;

use super::Group;

#[rustfmt::skip]
pub const GROUP: Group = Group::new("schema", &[
    list_tables::TOOL,
    list_migrations::TOOL,
    list_extensions::TOOL,
    generate_typescript_types::TOOL,
]);
