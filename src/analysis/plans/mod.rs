//! Finds what is worrying in a plan.

pub mod outline;
pub mod planning;
pub mod text;
pub mod warnings;
