//! What a tool may do with the database: a `Reader` or a `Writer`, over one request's `Session`.

mod caller_sql;
mod connect;
mod envelope;
mod error;
mod read;
mod records;
mod rows;
mod session;
mod transaction;
mod write;
mod write_script;

pub use caller_sql::Query;
pub use error::{Error, Rejection};
pub use read::Reader;
pub use records::Record;
pub use rows::{Page, Rows};
pub use session::Session;
pub use write::{WriteTransaction, Writer};
pub use write_script::Script;
