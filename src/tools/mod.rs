//! The tools. Each is one file with one `Tool`, and one line in its group's list.

mod approval;
mod arguments;
mod audit;
mod calling;
mod data;
mod definition;
mod diagnostics;
mod failing_row;
pub mod forecast;
mod gathering;
mod links;
mod naming;
mod notes;
mod ntl;
mod offer;
mod pair;
mod recorded;
mod saved;
mod schema;
mod scoped;
mod sql;
mod suggestions;
mod table_names;
mod toolbox;
mod views;

pub(crate) use approval::Consent;
pub use approval::Form;
pub use arguments::Argument;
pub use calling::ToolReply;
pub use definition::{Call, Group, Handler, Hints, Resource, Tool};
pub(crate) use gathering::Wanted;
pub use pair::Side;
pub(crate) use toolbox::{Listing, check_groups};
pub use toolbox::{Toolbox, UnknownGroup};
pub(crate) use views::{View, ViewData};

/// In the order of `tools/list`.
#[rustfmt::skip]
const GROUPS: &[Group] = &[
    sql::GROUP,
    schema::GROUP,
    data::GROUP,
    diagnostics::GROUP,
    ntl::GROUP,
    saved::GROUP,
];
