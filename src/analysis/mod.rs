//! The engines. Each takes a capability and typed input, and gives typed facts.

pub mod activity;
pub mod advisors;
pub mod compare;
pub mod conditions;
pub mod documents;
pub mod forecast;
pub mod history;
pub mod indexes;
pub mod joins;
pub mod meanings;
pub mod migration;
pub mod personal_data;
pub mod plans;
pub mod profile;
pub mod recorded;
pub mod relation;
pub mod suggestions;
pub mod table_names;
pub mod timeline;
pub mod value_search;
pub mod workload;
