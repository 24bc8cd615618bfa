//! Tools that show what the rows hold.

mod find_personal_data;
mod find_value;
mod profile_table;
mod wording;

use crate::toolbox::Group;

#[rustfmt::skip]
pub const GROUP: Group = Group::new("data", &[
    profile_table::TOOL,
    find_value::TOOL,
    find_personal_data::TOOL,
]).showing_rows();
