//! What did the statements cost in one period, and which of them became slower? A [`Workload`] sets each
//! statement's calls in the period beside its earlier ones. `regression` decides what is slower and what is
//! noise, `stretch` finds when it was so, and `sessions` counts what connections were waiting for. [`watch`] gives
//! the workload of the next few seconds, and the engine `timeline` gives that of a time in the past.

mod regression;
mod sessions;
mod stretch;
mod times;
mod watch;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::{
    regression::{Regression, extra_ms, is_much_longer},
    sessions::Sessions,
    stretch::Stretch,
    times::{Span, Zone},
    watch::watch,
};
use super::recorded::{QueryId, Tally};

const MOST_LISTED: usize = 20;

#[derive(Default)]
pub struct Workload {
    pub period: Span,
    pub slowest: Vec<Statement>,
    /// The one that costs the most time comes first.
    pub regressions: Vec<Regression>,
    /// This counts those that are not listed too.
    pub regression_count: usize,
    /// This is the time of all statements, with nested ones counted once.
    pub total_ms: f64,
    /// Whoever shows one of these must mask it.
    pub texts: BTreeMap<i64, String>,
    pub sessions: Sessions,
    pub gaps: Vec<Gap>,
    /// Some entries were evicted or reset, so calls may be missing.
    pub may_lack_calls: bool,
    /// How many statements of other roles this login may not see.
    pub hidden: usize,
}

pub struct Statement {
    pub id: i64,
    pub tally: Tally,
    pub earlier: Tally,
    pub trend: Option<Trend>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Trend {
    Slower,
    Faster,
    MoreCalls,
    /// It had no call in the earlier period.
    New,
}

/// A part of a period of which less is known.
#[derive(Serialize, Deserialize, Clone, Copy)]
pub struct Gap {
    pub span: Span,
    pub cause: GapCause,
}

#[derive(Serialize, Deserialize, Clone, Copy, PartialEq)]
pub enum GapCause {
    /// No sample was taken, and that time's calls are left out.
    NotSampled,
    /// No sample was taken. That time's calls are counted, but it is not known when they were made.
    CountedWhole,
    Reset,
    /// `pg_stat_statements` could not be read.
    NotRecorded,
    /// Another server answered, or the login's rights or the extension changed.
    NotComparable,
}

/// Which statements to list, and in which order.
pub struct Choice<'a> {
    /// This is `total`, `mean` or `calls`.
    pub order_by: &'a str,
    pub only: Option<QueryId>,
}

impl Workload {
    /// Keeps the first of each list.
    pub fn rank(&mut self, choice: &Choice) {
        let measure = |Statement { tally, .. }: &Statement| match choice.order_by {
            "mean" => tally.mean_ms(),
            "calls" => tally.calls as f64,
            _ => tally.ms,
        };
        self.slowest.retain(|statement| choice.has(statement.id));
        self.slowest.sort_by(|one, other| {
            let by_time = other.tally.ms.total_cmp(&one.tally.ms);
            measure(other).total_cmp(&measure(one)).then(by_time).then(one.id.cmp(&other.id))
        });
        self.slowest.truncate(MOST_LISTED);
        for statement in &mut self.slowest {
            if self.regressions.iter().any(|regression| regression.id == statement.id) {
                statement.trend = Some(Trend::Slower);
            }
        }
        self.regressions.retain(|regression| choice.has(regression.id));
        self.regressions.sort_by(|one, other| other.extra_ms().total_cmp(&one.extra_ms()));
        self.regression_count = self.regressions.len();
        self.regressions.truncate(MOST_LISTED);
    }

    /// Gives the id of each statement that is listed.
    pub fn ids(&self) -> impl Iterator<Item = i64> {
        let slowest = self.slowest.iter().map(|statement| statement.id);
        self.regressions.iter().map(|regression| regression.id).chain(slowest)
    }
}

impl Choice<'_> {
    pub fn has(&self, id: i64) -> bool {
        self.only.is_none_or(|only| only.is(id))
    }
}

impl Statement {
    /// Each tally comes with the milliseconds over which it was counted. The earlier one's may not be known.
    pub fn new(
        id: i64,
        (tally, ms): (Tally, u64),
        (earlier, earlier_ms): (Tally, Option<u64>),
    ) -> Self {
        let expected = earlier_ms.map(|then| earlier.calls as f64 * ms as f64 / then.max(1) as f64);
        // Calls that come at random vary by about the square root of their number.
        let is_busier =
            |expected: f64| tally.calls as f64 >= 2.0 * expected + 4.0 * (expected + 1.0).sqrt();
        let trend = if earlier.calls == 0 {
            (earlier_ms != Some(0)).then_some(Trend::New)
        } else if regression::is_slower(&tally, &earlier) {
            Some(Trend::Faster)
        } else {
            expected.is_some_and(is_busier).then_some(Trend::MoreCalls)
        };
        Self { id, tally, earlier, trend }
    }
}
