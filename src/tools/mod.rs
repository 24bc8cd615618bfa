//! The groups of tools. A tool takes arguments and gives a `Report`; the harder work behind it is
//! in `analysis/`. No group imports another, so each can be deleted whole.

mod data;
mod diagnostics;
mod ntl;
mod saved;
mod schema;
mod scoped;
mod sql;

// A group's file finds these under `super::`.
pub use crate::toolbox::{Argument, Call, Group, Handler, Resource, Side, Tool};

/// `tools/list` gives the tools in this order.
#[rustfmt::skip]
pub const GROUPS: &[Group] = &[
    sql::GROUP,
    schema::GROUP,
    data::GROUP,
    diagnostics::GROUP,
    ntl::GROUP,
    saved::GROUP,
    scoped::GROUP,
];
