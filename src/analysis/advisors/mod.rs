//! Finds what is wrong with a database.

pub mod registry;
pub mod shared;
pub mod survey;
