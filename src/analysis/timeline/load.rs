//! The time that statements took as the clock went on, for drawing.

use std::collections::BTreeMap;

use super::survey::Step;
use crate::analysis::{recorded::Tally, workload::Span};

/// This covers the earlier period and the window.
#[derive(Default)]
pub struct Load {
    pub ids: Vec<i64>,
    /// Times of which too little is known have none.
    pub points: Vec<Point>,
}

pub struct Point {
    pub span: Span,
    counted_ms: u64,
    /// This has the time of each of `ids`, and then that of all others.
    times: Vec<f64>,
}

impl Load {
    /// `series` has each statement's tally in each step.
    pub(super) fn of(
        steps: &[Step],
        ids: Vec<i64>,
        series: &BTreeMap<i64, Vec<Tally>>,
        interval_ms: u64,
    ) -> Self {
        let mut points = Vec::new();
        for (place, step) in
            steps.iter().enumerate().filter(|(_, step)| step.counted_ms > 0 && !step.is_unsampled)
        {
            let time_of = |id| {
                series.get(id).and_then(|tallies| tallies.get(place)).map_or(0.0, |tally| tally.ms)
            };
            let mut times: Vec<f64> = ids.iter().map(time_of).collect();
            times.push((step.total_ms - times.iter().sum::<f64>()).max(0.0));
            points.push(Point { span: step.span, counted_ms: step.counted_ms, times });
        }
        // A call takes a sample of its own, and those few seconds would look like a spike or a sudden calm.
        points.dedup_by(|next, kept| {
            let is_sliver = kept.span.to == next.span.from
                && next.span.ms() < (interval_ms / 2).min(kept.span.ms() / 2);
            if is_sliver {
                kept.span.to = next.span.to;
                kept.counted_ms += next.counted_ms;
                kept.times.iter_mut().zip(&next.times).for_each(|(time, more)| *time += more);
            }
            is_sliver
        });
        Self { ids, points }
    }
}

impl Point {
    pub fn ms_for_each_second(&self) -> impl Iterator<Item = f64> {
        self.times.iter().map(|ms| 1000.0 * ms / self.counted_ms as f64)
    }
}
