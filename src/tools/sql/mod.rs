//! Tools that run a caller's SQL.

mod apply_migration;
mod chart_query;
mod execute_read;
mod execute_write;
mod explain_query;
mod export_query;
mod jobs;
mod undo_write;

use crate::toolbox::Group;

#[rustfmt::skip]
pub const GROUP: Group = Group::new("sql", &[
    execute_read::TOOL,
    execute_write::TOOL,
    explain_query::TOOL,
    chart_query::TOOL,
    export_query::TOOL,
    apply_migration::TOOL,
    undo_write::TOOL,
    jobs::TOOL,
]).showing_rows();
