//! Tools that describe what is in the database.

mod list_migrations;
mod list_tables;

use super::Group;

#[rustfmt::skip]
pub const GROUP: Group = Group::new("schema", &[
    list_tables::TOOL,
    list_migrations::TOOL,
]);
