//! What a tool may do with the database: a `Reader`, `Writer` or `TenantReader`, over a `Session`.

mod caller_sql;
pub mod catalogue;
mod circumstances;
mod confined;
mod connect;
mod decode;
mod download;
mod effect;
mod envelope;
mod epilogue;
mod error;
mod input_types;
mod login_guard;
pub mod plan;
mod read;
mod records;
mod rows;
mod session;
mod tenant;
mod tenant_proof;
mod transaction;
mod write;
mod write_alone;
mod write_script;

pub use caller_sql::Query;
pub(crate) use circumstances::Circumstances;
pub(crate) use download::Download;
pub(crate) use effect::Effect;
pub use error::{Error, Rejection, ScopeFault};
pub(crate) use input_types::InputTypes;
pub use read::Reader;
pub(crate) use records::Unread;
pub use records::{Record, Row};
pub use rows::{Page, Rows};
pub use session::Session;
pub(crate) use session::Target;
pub use tenant::{Preview, Tenant, TenantReader};
pub use write::{WriteTransaction, Writer};
pub use write_script::Script;

pub use crate::pg::Param;
