//! Tools that find what is wrong with a database.

mod activity;
mod advisors;
mod suggest_indexes;

use super::Group;

#[rustfmt::skip]
pub const GROUP: Group = Group::new("diagnostics", &[
    advisors::TOOL,
    activity::TOOL,
    suggest_indexes::TOOL,
]);
