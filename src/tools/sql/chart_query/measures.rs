//! Which measures can share a scale.

use super::field::Field;

/// From this ratio on, the smaller of two measures would lie flat on a shared scale.
const FLAT_RATIO: f64 = 40.0;
const MOST_PANELS: usize = 3;

/// Sorts the measures into panels, each with one scale. The last panel takes any that are left over.
pub fn panels<'c>(measures: &[&'c Field<'c>]) -> Vec<Vec<&'c Field<'c>>> {
    let mut panels: Vec<Vec<&Field>> = Vec::new();
    for &measure in measures {
        let fitting =
            panels.iter().position(|panel| panel.iter().all(|one| share_a_scale(one, measure)));
        match panels.get_mut(fitting.unwrap_or(MOST_PANELS - 1)) {
            Some(panel) => panel.push(measure),
            None => panels.push(vec![measure]),
        }
    }
    panels
}

/// Gives the measure that the query is about: the one that it sorts by, or else the first.
pub fn leading<'c>(measures: &[&'c Field<'c>]) -> Option<&'c Field<'c>> {
    // A count may fall by chance, and then has ties that the sorted measure breaks.
    let sorted =
        measures.iter().rev().filter(|one| one.is_ranking()).max_by_key(|one| one.distinct);
    sorted.or(measures.first()).copied()
}

/// Whether the measure adds up to 1 or to 100 at each x, give or take rounding.
pub fn are_shares(measure: &Field, x: &Field) -> bool {
    let mut sums = vec![0.0; x.distinct];
    for (row, key) in x.keys.iter().enumerate() {
        sums.get_mut(*key).into_iter().for_each(|sum| *sum += measure.amount(row).unwrap_or(0.0));
    }
    let all_near = |whole: f64| sums.iter().all(|sum: &f64| (sum / whole - 1.0).abs() <= 0.025);
    measure.numbers().all(|number| number >= 0.0) && (all_near(1.0) || all_near(100.0))
}

pub fn share_a_scale(one: &Field, other: &Field) -> bool {
    let unit = |field: &Field| (field.of.name == "interval", field.words.is_share());
    let size = |field: &Field| field.numbers().map(f64::abs).fold(0.0, f64::max);
    let (smaller, larger) = (size(one).min(size(other)), size(one).max(size(other)));
    unit(one) == unit(other) && (smaller == 0.0 || larger / smaller < FLAT_RATIO)
}
