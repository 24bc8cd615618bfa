//! A Postgres client over any async stream. Knows nothing of MCP, and keeps no clock.

mod connection;
mod error;
mod flight;
mod rows;
mod scram;
mod startup;
pub mod values;
mod wire;

pub use connection::{Connection, Reply, TransactionStatus};
pub use error::{Error, ServerMessage};
pub use flight::{Flight, Param};
pub use rows::{Column, Overflow, RawValue, ResultSet, RowLimits};
pub use startup::{request_tls, start};
pub use wire::Stream;
