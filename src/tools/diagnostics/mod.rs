//! Tools that find what is wrong with a database.

mod activity;
mod advisors;

use super::Group;

#[rustfmt::skip]
pub const GROUP: Group = Group::new("diagnostics", &[
    advisors::TOOL,
    activity::TOOL,
]);
