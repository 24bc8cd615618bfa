//! Tools that describe what is in the database.

mod compare_schemas;
mod describe_table;
mod find_joins;
mod generate_typescript_types;
mod get_definition;
mod list_extensions;
mod list_migrations;
mod list_tables;
mod locked;
mod prompts;
mod review_migration;
mod show_schema;
mod typescript;
mod verdict;

use crate::toolbox::Group;

#[rustfmt::skip]
pub const GROUP: Group = Group::new("schema", &[
    list_tables::TOOL,
    describe_table::TOOL,
    get_definition::TOOL,
    find_joins::TOOL,
    show_schema::TOOL,
    compare_schemas::TOOL,
    review_migration::TOOL,
    list_migrations::TOOL,
    list_extensions::TOOL,
    generate_typescript_types::TOOL,
]).with_prompts(&[prompts::GET_TO_KNOW, prompts::CHANGE_SCHEMA]);
