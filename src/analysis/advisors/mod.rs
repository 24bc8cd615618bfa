//! Answers "what is wrong with this database, and what SQL would put it right?".
//!
//! Each check is one query in `checks/`, which reads only the catalogue and the statistics. What
//! several checks need is in `shared/`. The chosen checks run as one statement, and `report.sql`
//! folds, ranks and pages their findings there, so a database with thousands of faults sends back
//! only one page. If that statement fails, each check is tried alone, and those that fail are left
//! out and reported. docs/advisors.md says how to add a check.

mod registry;
mod shared;
mod survey;

pub use self::{
    registry::{CHECKS, Check, PERFORMANCE, SECURITY},
    survey::{Deployment, FailedCheck, Finding, Request, Skipped, Survey, TIMEOUT, survey},
};
