//! Which indexes would make these statements quicker? Each statement is turned into a query and
//! planned, never run. The plan shows what each table is filtered, joined and sorted on, and that
//! gives the candidates. With hypopg the planner chooses among them, and without it rules of thumb
//! do. The chosen indexes are then shared between statements, ranked by what they save, and sized
//! from the statistics. `docs/indexes.md` gives the method in full.

mod advice;
mod advisor;
mod candidates;
mod choice;
mod distinct;
mod index;
mod partial;
mod predicate;
mod reasons;
mod rewrite;
mod searches;
mod size;
mod suggestions;
mod tables;
mod trial;
mod usage;
mod valid_keys;
mod walks;

pub use self::{
    advice::Verdict,
    reasons::{Caveat, Obstacle, Reason, Risk, Skip},
    suggestions::{Findings, Limits, Statement, Suggestion, suggest},
};
