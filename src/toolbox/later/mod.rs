//! Calls that are made apart from the request that asked for them.
//!
//! Work between calls is itself a call of a tool. It is stored with who made it and none of their rights,
//! so it passes today's rules and is logged as any other is. The host's `Clock` keeps it until it is due.

mod outlasting;
mod stored;

pub(super) use self::outlasting::relay;
pub use self::{outlasting::run_outlasting, stored::run_due};
