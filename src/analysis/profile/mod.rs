//! Finds what each column of a table holds.

pub mod figures;
pub mod sample;
pub mod statistics;
