//! Writes the statements that make an object again, without its owner and grants.
//!
//! What only `ALTER` can say is written as a change from an earlier state, which for a new object is
//! its starting state. So a migration and a definition share that code.

pub mod column;
pub mod family;
mod layout;
pub mod parts;
pub mod relation;
mod routine;
mod script;
mod sequence;
mod types;

pub use self::{
    parts::{index_on_all, trigger},
    relation::relation,
    routine::routine,
    script::{alter, foreign_option_changes, option_changes, options, rereadable},
    sequence::{sequence, sequence_changes},
    types::{attribute, domain_constraint, r#type},
};
