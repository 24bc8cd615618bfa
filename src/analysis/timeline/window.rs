//! Chooses the slices of a window, and those that it is compared with.

use super::shelf::Listed;
use crate::analysis::workload::Span;

pub struct Window {
    /// This is what was asked for, out to the nearest samples.
    pub period: Span,
    /// These have as much sampled time as the window is long, if there is that much.
    pub earlier: Vec<Span>,
    pub within: Vec<Span>,
    /// These are times without samples that reach past an end of the window. Their changes may be of the window, and
    /// counting their calls could inflate it.
    pub astride: Vec<Span>,
}

impl Window {
    pub fn of(asked: Span, slices: &[Listed]) -> Self {
        let is_astride =
            |listed: &&Listed| listed.is_unsampled && listed.span.within(asked) != listed.span;
        let (astride, within): (Vec<&Listed>, _) =
            slices.iter().filter(|listed| listed.span.overlaps(asked)).partition(is_astride);
        let [astride, within]: [Vec<Span>; 2] =
            [astride, within].map(|part| part.iter().map(|listed| listed.span).collect());
        let period = Span {
            from: within.first().map_or(asked.from, |first| first.from.min(asked.from)),
            to: within.last().map_or(asked.to, |last| last.to.max(asked.to)),
        };
        let before = slices
            .iter()
            .rev()
            .filter(|listed| listed.span.to <= period.from && !listed.is_unsampled);
        let mut wanted_ms = period.ms();
        let before = before.map(|listed| listed.span).take_while(|span| {
            let is_wanted = wanted_ms > 0;
            wanted_ms = wanted_ms.saturating_sub(span.ms());
            is_wanted
        });
        let mut earlier: Vec<Span> = before.collect();
        earlier.reverse();
        Self { period, earlier, within, astride }
    }

    /// Gives the parts of the period that no slice of `within` covers.
    pub fn holes(&self) -> impl Iterator<Item = Span> {
        let starts = [self.period.from].into_iter().chain(self.within.iter().map(|span| span.to));
        let ends = self.within.iter().map(|span| span.from).chain([self.period.to]);
        starts.zip(ends).map(|(from, to)| Span { from, to }).filter(|hole| hole.ms() > 0)
    }
}

pub fn whole_of(spans: &[Span]) -> Option<Span> {
    Some(Span { from: spans.first()?.from, to: spans.last()?.to })
}
