//! Finds the ways from one table to another.

pub mod path;
pub mod statement;
pub mod step;
