//! Finds the samples between which a statement was slow.

use std::ops::Range;

use super::regression::{LEAST_CALLS, is_much_longer, is_slower};
use crate::analysis::recorded::Tally;

/// A slow time that has passed counts only if it has raised the mean since its start by this factor.
const LASTING_EFFECT: f64 = 1.5;
/// Ordinary calls vary by about their mean at most. A sample that varies by this many means has a stalled call.
const STALLED_SPREAD: f64 = 2.0;
/// Where stalled calls take more of a statement's time than this, they are themselves what is slow.
const MOST_STALLED_SHARE: f64 = 1.0 / 3.0;

/// The part of a series of tallies in which a statement was slow.
pub struct Stretch {
    pub places: Range<usize>,
    pub slow: Tally,
    /// This is the sum of all before it.
    pub earlier: Tally,
}

impl Stretch {
    /// Finds the slow part of `series`, if it has one that reaches the place `first_asked` or a later one.
    pub fn find(series: &[Tally], first_asked: usize) -> Option<Self> {
        let count = series.len();
        let regression = |places: Range<usize>| {
            Self::if_slower(series, places).filter(|stretch| stretch.places.end > first_asked)
        };
        // Stalls must not move the start or the end, but they count in the figures.
        let calm = without_stalls(series);
        let likeliest = likeliest(&calm, first_asked).map(|places| {
            let (earlier, rest) = (sum(series, 0..places.start), sum(&calm, places.end..count));
            let has_ended = rest.calls >= LEAST_CALLS && !is_much_longer(&earlier, &rest);
            if has_ended { places } else { places.start..count }
        });
        likeliest.and_then(regression).or_else(|| regression(first_asked..count))
    }

    fn if_slower(series: &[Tally], places: Range<usize>) -> Option<Self> {
        let (earlier, slow) = (sum(series, 0..places.start), sum(series, places.clone()));
        let since_start = sum(series, places.start..series.len());
        let lasts = since_start.mean_ms() >= LASTING_EFFECT * earlier.mean_ms();
        // A long stall puts the mean of the slow calls in doubt, but the samples beside it can still tell.
        let is_raised = |tally: &Tally| has_stall(tally) && tally.mean_ms() > slow.mean_ms();
        let others = series.get(places.clone())?.iter().filter(|tally| !is_raised(tally));
        let is_clear = is_slower(&earlier, &slow) || is_slower(&earlier, &others.copied().sum());
        (lasts && is_clear).then_some(Self { places, slow, earlier })
    }
}

fn sum(series: &[Tally], places: Range<usize>) -> Tally {
    series.get(places).into_iter().flatten().copied().sum()
}

fn has_stall(tally: &Tally) -> bool {
    tally.variance().sqrt() > STALLED_SPREAD * tally.mean_ms()
}

/// Gives each sample that has a stalled call the mean of its other calls.
fn without_stalls(series: &[Tally]) -> Vec<Tally> {
    let calm = |tally: &Tally| {
        if !has_stall(tally) {
            return *tally;
        }
        // This is exact if one call causes all the spread.
        let calls = tally.calls as f64;
        let mean_of_others = tally.mean_ms() - (tally.variance() / (calls - 1.0)).sqrt();
        Tally { ms: calls * mean_of_others.max(0.0), ..*tally }
    };
    let calm: Vec<_> = series.iter().map(calm).collect();
    let [calm_ms, all_ms] = [&*calm, series].map(|tallies| sum(tallies, 0..series.len()).ms);
    if all_ms - calm_ms <= MOST_STALLED_SHARE * all_ms { calm } else { series.to_vec() }
}

/// Chooses the part that is best told from the rest, if each has one mean. Its start and end are fitted in turn.
fn likeliest(series: &[Tally], first_asked: usize) -> Option<Range<usize>> {
    let mut totals = vec![(0.0, 0.0)];
    for tally in series {
        let (calls, ms) = totals.last().copied().unwrap_or_default();
        totals.push((calls + tally.calls as f64, ms + tally.ms));
    }
    let (all_calls, all_ms) = *totals.last()?;
    // This is the negative log-likelihood of times that are spread in proportion to their mean.
    let misfit = |places: &Range<usize>| {
        let ((calls_before, ms_before), (calls, ms)) =
            (*totals.get(places.start)?, *totals.get(places.end)?);
        let (calls, ms) = (calls - calls_before, ms - ms_before);
        let (mean, other_mean) = (ms / calls, (all_ms - ms) / (all_calls - calls));
        (mean > ms_before / calls_before && mean > other_mean).then(|| {
            calls * mean.ln() + (all_calls - calls) * other_mean.max(f64::MIN_POSITIVE).ln()
        })
    };
    let best = |choices: &mut dyn Iterator<Item = Range<usize>>| {
        let fitted = choices.filter_map(|places| Some((misfit(&places)?, places)));
        fitted.min_by(|one, other| one.0.total_cmp(&other.0)).map(|(_, places)| places)
    };
    let start = best(&mut (1..series.len()).map(|start| start..series.len()))?.start;
    let end = best(&mut (start.max(first_asked)..series.len()).map(|last| start..last + 1))?.end;
    best(&mut (1..end).map(|start| start..end))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Makes a sample of calls whose times scatter around `mean_ms`, with one in a hundred stalled.
    fn sample(random: &mut fastrand::Rng, calls: u64, mean_ms: f64) -> Tally {
        let load = 0.8 + 0.5 * random.f64();
        let one = |_| {
            let stall = if random.u8(..100) == 0 { 20.0 * random.f64() } else { 0.0 };
            call(load * mean_ms * -(1.0 - random.f64()).ln() + stall, 4)
        };
        (0..calls).map(one).sum()
    }

    #[test]
    fn a_steady_statement_has_no_slow_stretch() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1_000 {
            let (calls, mean_ms) = (random.u64(1..60), 10_f64.powf(5.0 * random.f64() - 2.0));
            let series: Vec<_> =
                (0..random.usize(2..30)).map(|_| sample(&mut random, calls, mean_ms)).collect();
            let found = Stretch::find(&series, series.len() / 2).map(|stretch| stretch.places);
            assert_eq!(found, None, "{calls} calls of {mean_ms} ms");
        }
    }

    fn call(ms: f64, blocks: u64) -> Tally {
        Tally { calls: 1, ms, squares: ms * ms, blocks, ..Tally::default() }
    }

    fn calls(count: u64, ms: f64, blocks: u64) -> Tally {
        (0..count).map(|_| call(ms, blocks)).sum()
    }

    #[test]
    fn a_steady_share_of_costly_parameters_is_seldom_taken_for_a_regression() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut is_found = |costly_share: &f64| {
            let (count, samples) = (random.u64(1..20), random.usize(4..30));
            let mut one = |_| {
                let (ms, blocks) =
                    if random.f64() < *costly_share { (100.0, 9_000) } else { (0.2, 4) };
                call(ms * (0.5 + random.f64()), blocks)
            };
            let series: Vec<_> = (0..samples).map(|_| (0..count).map(&mut one).sum()).collect();
            Stretch::find(&series, samples / 2).is_some()
        };
        let found = [0.01, 0.05, 0.2].repeat(1_000).iter().filter(|share| is_found(share)).count();
        assert!(found < 10, "{found} of 3,000");
    }

    #[test]
    fn one_stall_moves_neither_end_of_a_stretch() {
        for slow in [6..8, 6..9] {
            for (stalled, stall_ms) in
                (0..9).flat_map(|place| [1.0, 15.0, 90.0].map(|ms| (place, ms)))
            {
                let sample = |place| {
                    let (ms, blocks) =
                        if slow.contains(&place) { (8.0, 1_274) } else { (0.008, 7) };
                    calls(24, ms, blocks)
                        + call(if place == stalled { ms + stall_ms } else { ms }, blocks)
                };
                let series: Vec<_> = (0..9).map(sample).collect();
                let found = Stretch::find(&series, 3).map(|stretch| stretch.places);
                assert_eq!(found, Some(slow.clone()), "{stall_ms} ms in sample {stalled}");
            }
        }
    }

    #[test]
    fn a_long_wait_among_the_slow_calls_does_not_hide_them() {
        for stalled in [6, 7] {
            let mut series = [calls(25, 0.008, 7); 8];
            series[6..].fill(calls(25, 8.0, 1_274));
            series[stalled] = series[stalled] + call(5_000.0, 1_274);
            assert_eq!(Stretch::find(&series, 3).map(|stretch| stretch.places), Some(6..8));
        }
    }

    #[test]
    fn slow_calls_that_keep_coming_are_no_stalls() {
        let sample = |slow_calls| calls(40, 0.2, 4) + calls(slow_calls, 100.0, 9_000);
        let series = [0, 0, 0, 0, 0, 0, 1, 2, 1, 3, 2, 1, 4, 2, 1].map(sample);
        assert_eq!(Stretch::find(&series, 5).map(|stretch| stretch.places), Some(6..15));
    }

    #[test]
    fn one_stall_neither_makes_a_regression_nor_hides_a_lost_index() {
        let earlier = calls(400, 0.2, 4);
        assert!(!is_slower(&earlier, &(calls(20, 0.2, 4) + call(500.0, 4))));
        assert!(!is_slower(&earlier, &(calls(20, 0.2, 4) + call(500.0, 9_000))));
        assert!(is_slower(&earlier, &(calls(20, 10.0, 400) + call(90.0, 400))));
    }

    #[test]
    fn a_slow_stretch_is_found_where_it_is() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..300 {
            let count = random.usize(8..40);
            let start = random.usize(2..count - 1);
            let end = random.usize((start + 2).max(count / 2 + 1)..=count);
            let mean_at = |place| if (start..end).contains(&place) { 21.6 } else { 0.2 };
            let series: Vec<_> =
                (0..count).map(|place| sample(&mut random, 100, mean_at(place))).collect();
            let found = Stretch::find(&series, count / 2).map(|stretch| stretch.places);
            assert_eq!(found, Some(start..end), "of {count}");
        }
    }
}
