//! A tool's arguments. One declaration gives both the input schema and the checks.
//!
//! Schemas stay flat, with one type for each property, since several clients reject anything
//! else. The checks also take the looser forms that models really send.

mod checking;
mod loose_values;
mod parameter;
mod sql_argument;
mod unknown;

pub(super) use self::{
    checking::{Checked, SQL_ARGUMENTS, check, refuse_safeguards, sql_in},
    parameter::{RESPONSE_FORMAT, schema},
};
pub use self::{
    loose_values::same_name,
    parameter::{Argument, Parameter},
    sql_argument::SqlArgument,
};
