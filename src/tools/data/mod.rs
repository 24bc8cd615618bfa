//! Tools that show what the rows hold.

mod documents;
mod find_value;
mod profile_table;
mod relation;
mod wording;

use super::Group;

#[rustfmt::skip]
pub const GROUP: Group = Group::new("data", &[
    profile_table::TOOL,
    find_value::TOOL,
]);
