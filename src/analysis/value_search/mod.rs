//! Finds the columns that hold a value.

pub mod pattern;
pub mod scan;
pub mod search;
