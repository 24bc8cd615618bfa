//! Sets changes beside the moment at which a statement became slower. Nothing here shows a cause.

use std::collections::BTreeSet;

use super::changes::{Change, Event};
use crate::{
    analysis::workload::{Regression, Span, Workload},
    sql::names_in,
};

/// A change just before a sample shows in the calls after it, and Postgres reports its counters of tables late.
const LEAST_SLACK_MS: u64 = 2_000;
const MOST_SLACK_MS: u64 = 300_000;

pub struct Coincidence {
    pub change: Change,
    /// The change is to an object that the statement does not name, though it may reach it through another.
    pub is_of_other_object: bool,
}

/// When a statement became slower, and which names its text holds.
pub struct Onset {
    began: Span,
    names: BTreeSet<String>,
}

impl Onset {
    pub fn of(regression: &Regression, workload: &Workload) -> Option<Self> {
        let names =
            workload.texts.get(&regression.id).map(|text| names_in(text)).unwrap_or_default();
        Some(Self { began: regression.began?, names })
    }

    pub fn is_near(&self, span: Span) -> bool {
        span.distance_to(self.began) <= (self.began.ms() / 2).clamp(LEAST_SLACK_MS, MOST_SLACK_MS)
    }

    pub fn names(&self, change: &Change) -> bool {
        change.concerns.as_ref().is_some_and(|name| self.names.contains(name))
    }

    fn is_of_other_object(&self, change: &Change) -> bool {
        change.concerns.is_some() && !self.names(change)
    }
}

/// Puts the changes in order of their distance from the worst regression's start, or else from `since_ms`. Gives
/// the one that best goes with that regression.
pub fn order(
    changes: &mut [Change],
    workload: Option<&Workload>,
    since_ms: u64,
) -> Option<Coincidence> {
    let onset = workload.and_then(|workload| Onset::of(workload.regressions.first()?, workload));
    let Some(onset) = onset else {
        let since = Span { from: since_ms, to: since_ms };
        changes.sort_by_key(|change| (change.span.distance_to(since), change.event.rank()));
        return None;
    };
    // Samples cannot tell which of the changes beside the onset came first, so the likeliest leads.
    changes.sort_by_key(|change| {
        let distance =
            if onset.is_near(change.span) { 0 } else { change.span.distance_to(onset.began) };
        let is_effect = !could_be_cause(&change.event);
        (
            distance,
            is_effect,
            onset.is_of_other_object(change),
            change.event.rank(),
            change.span.distance_to(onset.began),
        )
    });
    let change = changes
        .first()
        .filter(|change| onset.is_near(change.span) && could_be_cause(&change.event))?;
    Some(Coincidence {
        is_of_other_object: onset.is_of_other_object(change),
        change: change.clone(),
    })
}

fn could_be_cause(event: &Event) -> bool {
    !matches!(event, Event::Scanned { .. } | Event::FellIdle { .. } | Event::StatisticsReset)
}
