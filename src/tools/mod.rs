//! The groups of tools.

pub(crate) mod data;
pub(crate) mod diagnostics;
pub(crate) mod ntl;
pub(crate) mod saved;
pub(crate) mod schema;
pub(crate) mod scoped;
pub(crate) mod sql;

pub use crate::toolbox::{Argument, Call, Group, Handler, Resource, Side, Tool};

/// In the order of `tools/list`.
#[rustfmt::skip]
pub(crate) const GROUPS: &[Group] = &[
    sql::GROUP,
    schema::GROUP,
    data::GROUP,
    diagnostics::GROUP,
    ntl::GROUP,
    saved::GROUP,
];
