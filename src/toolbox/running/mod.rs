//! Runs a statement or a script, and answers with its rows. `execute_sql` and the saved tools both
//! do that, so that their replies look the same.

mod changes;
pub(crate) mod jobs;
mod read;
mod reply;
mod request;
mod row_limit;
mod transact;
pub(crate) mod undo;
mod write;

pub(crate) use self::changes::{resolve_types as resolve_changes, with_changes};
pub use self::{
    read::{answer_read, read},
    reply::{DRY_RUN, DRY_RUN_NOTE, LIMIT, OFFSET, QUERY, notice_list, row_list, with_columns},
    request::{COMMITS_BY_ITSELF, WriteRequest},
    write::{SESSION_COMMANDS, write},
};
