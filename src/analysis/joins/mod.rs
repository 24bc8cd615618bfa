//! Answers "how do I join this table to that one?", and "how are all these tables related?".
//!
//! Both begin with the keys between tables. Some are declared as foreign keys. Others are inferred,
//! mostly from names, as when `orders.customer_id` is taken to refer to `customers.id`. `keys/`
//! finds them all, and explains how. [`search`] then looks for the best paths along those keys, and
//! [`diagram`] picks the tables that are most worth drawing.
//!
//! All of that happens in one SQL statement, because a catalogue of thousands of tables is too
//! large to fetch for each call. Rust only turns the few paths that come back into joins.

mod diagram;
mod keys;
mod path;
mod search;
mod step;

pub use self::{
    diagram::{Column, Diagram, MOST_COLUMNS, MOST_RELATIONS, Overview, Relation, Table, diagram},
    keys::Statistics,
    path::Path,
    search::{MOST_JOINS, Paths, search},
    step::{Condition, Evidence, Join, Repetition, Turn},
};
