//! What does a plan test, and could an index hold it? A verbose plan prints each condition with
//! views and names already resolved. This engine parses that text into comparisons, each of a key (a
//! column, or an expression over one table) with something else. Whether an expression may go into an
//! index is never guessed: Postgres is asked, in [`ask_postgres`]. The warnings about a plan and the
//! search for indexes both read conditions here.

mod comparisons;
mod indexable;
mod keys;

pub use self::{
    comparisons::{Comparison, Operand, Test, all_in, distances, required_in},
    indexable::{Purpose, Question, ask_postgres},
    keys::{ColumnTypes, Key, bare, direction, is_same_key},
};
