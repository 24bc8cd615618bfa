//! Writes the statements that make an object again, without its owner and grants.

mod column;
pub mod family;
mod layout;
mod parts;
mod relation;
mod routine;
mod script;
mod sequence;
mod types;

pub use self::{
    parts::{index_on_all, trigger},
    relation::relation,
    routine::routine,
    script::options,
    sequence::sequence,
    types::r#type,
};
