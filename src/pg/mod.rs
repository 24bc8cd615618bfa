//! A Postgres client that works over any async stream. It knows nothing of MCP, and leaves timeouts
//! to its user.

mod connection;
mod error;
mod flight;
mod peer;
mod prepared;
mod row_stream;
mod rows;
mod scram;
mod startup;
mod wire;

pub use connection::{Connection, Reply, TransactionStatus};
pub use error::{Error, ServerMessage};
pub use flight::{Flight, Param};
pub use peer::{Peer, Unproven};
pub(crate) use row_stream::{Appetite, Arrival, Cell, Cells, RowStream};
pub use rows::{Column, Overflow, ResultSet, RowLimits};
pub use startup::{request_tls, start, start_with};
pub use wire::Stream;

pub use crate::values::RawValue;

/// Decodes the values in a row.
pub mod values {
    pub use crate::values::{Scalar, Shape, Type, Value, cut_mark, decode, write_string};
}
pub(crate) use connection::MAX_NOTICES;
