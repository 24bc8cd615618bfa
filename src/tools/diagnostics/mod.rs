//! Tools that find what is wrong with a database.

use super::Group;

#[rustfmt::skip]
pub const GROUP: Group = Group::new("diagnostics", &[
]);
