//! Calls that are made apart from the request that asked for them.
//!
//! Work between calls is itself a call of a tool. It is stored with who made it and none of their rights,
//! so it passes today's rules and is logged as any other is. The host's `Clock` keeps it until it is due.

mod at_store;
mod outlasting;
mod stored;

pub(super) use self::{at_store::relay_to_store, outlasting::relay};
pub use self::{at_store::run_at_store, outlasting::run_outlasting, stored::run_due};
