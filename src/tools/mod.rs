//! The tools. Each is one file with one `Tool`, and one line in its group's list.

mod advice;
mod arguments;
mod definition;
mod diagnostics;
mod notes;
mod ntl;
mod schema;
mod scoped;
mod sql;
mod suggestions;
mod toolbox;

pub use arguments::Argument;
pub use definition::{Call, Group, Handler, Hints, Resource, Tool};
pub use toolbox::{ToolReply, Toolbox, UnknownGroup};

/// In the order of `tools/list`.
#[rustfmt::skip]
const GROUPS: &[Group] = &[
    sql::GROUP,
    schema::GROUP,
    diagnostics::GROUP,
    ntl::GROUP,
];
