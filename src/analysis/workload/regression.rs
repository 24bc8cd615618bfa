//! Tells a statement that has become slower from noise.

use super::Span;
use crate::analysis::recorded::Tally;

/// With fewer calls on either side, nothing can be said of their spread.
pub(super) const LEAST_CALLS: u64 = 3;
const LEAST_EXTRA_MS: f64 = 25.0;
/// The two means must be this many standard errors apart. A few stalled calls never are, however long they took.
const STANDARD_ERRORS: f64 = 4.0;
/// This many will do where a call uses `FAR_MORE_BLOCKS` times as many blocks, which no stall can cause. With fewer,
/// a run of costly parameters would pass for a regression.
const STANDARD_ERRORS_WITH_MORE_WORK: f64 = 3.0;
const FAR_MORE_BLOCKS: f64 = 5.0;

pub struct Regression {
    pub id: i64,
    pub slow: Tally,
    /// These are the times that `slow` covers.
    pub span: Span,
    pub earlier: Tally,
    /// `earlier` covers the time from then until `span`. Old versions of the extension do not say when that was.
    pub earlier_from_ms: Option<u64>,
    /// Only a history can say this. The first slow call lies within it.
    pub began: Option<Span>,
    /// Whether the statement was quick again after `span`.
    pub has_ended: bool,
}

impl Regression {
    pub fn extra_ms(&self) -> f64 {
        extra_ms(&self.earlier, &self.slow)
    }
}

pub(super) fn is_slower(earlier: &Tally, later: &Tally) -> bool {
    if earlier.calls.min(later.calls) < LEAST_CALLS {
        return false;
    }
    // A few calls can agree by chance, so each side is taken to vary at least as much as all calls do.
    let weighed = |tally: &Tally| tally.variance() * tally.calls as f64;
    let common = (weighed(earlier) + weighed(later)) / (earlier.calls + later.calls) as f64;
    let of_mean = |tally: &Tally| tally.variance().max(common) / tally.calls as f64;
    let error = (of_mean(earlier) + of_mean(later)).sqrt();
    let does_far_more = later.mean_blocks() >= FAR_MORE_BLOCKS * earlier.mean_blocks().max(1.0);
    let errors = if does_far_more { STANDARD_ERRORS_WITH_MORE_WORK } else { STANDARD_ERRORS };
    is_much_longer(earlier, later)
        && extra_ms(earlier, later) >= LEAST_EXTRA_MS
        && later.mean_ms() - earlier.mean_ms() >= errors * error
}

/// A busy machine alone can double the time of a quick statement, so the quicker one is, the more it must have
/// changed. Less is enough where it also does more work.
pub fn is_much_longer(earlier: &Tally, later: &Tally) -> bool {
    let has_grown = |factor: f64, ms: f64| later.mean_ms() >= factor * earlier.mean_ms() + ms;
    let does_more = later.mean_blocks() >= 1.5 * earlier.mean_blocks() + 1.0;
    earlier.calls > 0
        && (has_grown(2.0, 2.0) || has_grown(3.0, 0.5) || does_more && has_grown(1.5, 0.05))
}

/// Gives the time that the later calls took beyond the earlier mean.
pub fn extra_ms(earlier: &Tally, later: &Tally) -> f64 {
    later.ms - later.calls as f64 * earlier.mean_ms()
}
