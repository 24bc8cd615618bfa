//! What a tool may do with the database: a `Reader`, `Writer` or `TenantReader`, over a `Session`.

mod caller_sql;
mod connect;
mod envelope;
mod error;
pub mod plan;
mod read;
mod records;
mod rows;
mod seal;
mod session;
mod tenant;
mod transaction;
mod write;
mod write_script;

pub use caller_sql::Query;
pub use error::{Error, Rejection, ScopeFault};
pub use read::Reader;
pub use records::Record;
pub use rows::{Page, Rows};
pub use session::Session;
pub use tenant::{Preview, Tenant, TenantReader};
pub use write::{WriteTransaction, Writer};
pub use write_script::Script;
