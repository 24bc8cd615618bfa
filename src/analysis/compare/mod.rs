//! Finds how the schemas of two databases differ.

pub mod difference;
pub mod pairing;
pub mod source;
pub mod spelling;
pub mod walk;
