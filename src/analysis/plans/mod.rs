//! How would Postgres run this statement, and what in that is worrying? [`Request::plan`] gets the
//! best plan that the statement can have: measured, estimated or generic. [`Ranking`] divides the
//! plan's time or cost among its nodes. [`warnings`] then reads the weightiest of them beside the
//! catalogue and the statistics, and gives each problem with its likely cause and the SQL to try.
//! `docs/plans.md` lists the warnings and their thresholds.

mod costs;
mod planning;
mod ranking;
mod shares;
mod times;
mod warnings;

pub use self::{
    planning::{Planned, Request, Stopped},
    ranking::Ranking,
    warnings::{
        Cause, Discarded, Problem, Spill, Unwrapping, Walked, Warning, Wrapped, find as warnings,
    },
};
