//! What a tool is, and how it is called.

pub(crate) mod any_tool;
pub(crate) mod approval;
pub(crate) mod arguments;
pub(crate) mod audit;
pub(crate) mod calling;
pub(crate) mod definition;
pub(crate) mod failing_row;
pub(crate) mod gathering;
pub(crate) mod links;
pub(crate) mod naming;
pub(crate) mod notes;
pub(crate) mod pair;
pub(crate) mod recorded;
pub(crate) mod selection;
pub(crate) mod table_names;
pub(crate) mod views;

pub use approval::ApprovalForm;
pub(crate) use approval::Consent;
pub use arguments::Argument;
pub use calling::ToolReply;
pub use definition::{Call, Group, Handler, Hints, Resource, Tool};
pub(crate) use gathering::Wanted;
pub use pair::Side;
pub(crate) use selection::{Listing, check_groups};
pub use selection::{Toolbox, UnknownGroup};
pub(crate) use views::{View, ViewData};
