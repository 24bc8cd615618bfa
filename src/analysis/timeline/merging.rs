//! Joins slices as they age, and removes them after 14 days.

use super::{
    Error,
    shelf::{Index, KEPT_MS, Listed, Shelf},
    slice::Slice,
};
use crate::analysis::workload::Span;

const MINUTE: u64 = 60_000;
const HOUR: u64 = 60 * MINUTE;

/// Past each age, the slices that begin in one step of that width become one. The oldest come first.
const WIDTH_BY_AGE: [(u64, u64); 6] = [
    (96 * HOUR, 4 * HOUR),
    (24 * HOUR, HOUR),
    (6 * HOUR, 30 * MINUTE),
    (HOUR, 5 * MINUTE),
    (15 * MINUTE, MINUTE),
    (3 * MINUTE, MINUTE / 6),
];

pub fn tidy(shelf: &Shelf, index: &mut Index, now_ms: u64) -> Result<(), Error> {
    let expired = index.slices.partition_point(|listed| listed.span.to + KEPT_MS <= now_ms);
    index.slices.drain(..expired).try_for_each(|listed| shelf.remove_slice(listed.span))?;
    let mut slices = Vec::new();
    for group in groups(&index.slices, now_ms) {
        let whole = joined(group);
        if group.len() > 1 {
            let mut slice = Slice::default();
            for listed in group {
                slice.add(shelf.slice(listed.span)?);
                slice.trim();
                shelf.remove_slice(listed.span)?;
            }
            shelf.put_slice(whole.span, &slice)?;
        }
        slices.push(whole);
    }
    index.slices = slices;
    Ok(())
}

fn groups(slices: &[Listed], now_ms: u64) -> impl Iterator<Item = &[Listed]> {
    let step_of = move |Listed { span, .. }: &Listed| {
        let is_old_enough =
            |(age, width): &(u64, u64)| (span.from / width + 1) * width + age <= now_ms;
        let (_, width) = WIDTH_BY_AGE.into_iter().find(is_old_enough)?;
        // A longer slice, such as a night without samples, would blur its neighbours.
        (span.ms() <= width + width / 2).then_some((width, span.from / width))
    };
    slices.chunk_by(move |one, next| step_of(one).is_some_and(|step| step_of(next) == Some(step)))
}

fn joined(group: &[Listed]) -> Listed {
    let spans = group.first().zip(group.last());
    let span = spans.map(|(first, last)| Span { from: first.span.from, to: last.span.to });
    Listed {
        span: span.unwrap_or_default(),
        is_unsampled: group.iter().all(|listed| listed.is_unsampled),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fortnight_stays_a_few_hundred_slices_with_no_hole() {
        for (interval, samples, most) in [(5 * MINUTE, 4_032, 255), (1_000, 7_200, 350)] {
            let mut slices = Vec::new();
            for number in 0..samples {
                let span = Span { from: number * interval + 40, to: (number + 1) * interval + 40 };
                slices.push(Listed { span, is_unsampled: false });
                slices = groups(&slices, span.to).map(joined).collect();
                assert!(slices.len() <= most, "{} slices", slices.len());
            }
            assert_eq!(joined(&slices).span.ms(), samples * interval);
            assert!(slices.windows(2).all(|pair| pair[0].span.to == pair[1].span.from));
        }
    }
}
