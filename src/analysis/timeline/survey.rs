//! The first pass of a review. It sums each statement over the slices, and notes those that may have slowed down.

use rustc_hash::FxHashMap;

use super::{
    changes::{Change, Event},
    objects::Objects,
    slice::{Details, Slice},
    usage::Course,
    window::Window,
};
use crate::analysis::{
    recorded::Tally,
    workload::{GapCause, Span, extra_ms, is_much_longer},
};

/// This bounds the memory where statements come and go without end.
const MOST_SUMMED: usize = 100_000;
const MOST_CHANGES_HELD: usize = 5_000;

pub struct Step {
    pub span: Span,
    /// Calls were counted for this much of it.
    pub counted_ms: u64,
    pub total_ms: f64,
    /// Samples were due within it, and none was taken.
    pub is_unsampled: bool,
    connections: u64,
}

#[derive(Default)]
pub struct Sums {
    pub earlier: Tally,
    pub within: Tally,
    pub is_nested: bool,
    /// This is the time that it lost in the slices in which it was far slower than up to then.
    pub suspect_ms: f64,
}

#[derive(Default)]
pub struct Survey {
    pub sums: FxHashMap<i64, Sums>,
    courses: FxHashMap<u32, Course>,
    pub steps: Vec<Step>,
    earlier_ms: u64,
    pub earlier_counted_ms: u64,
    pub earlier_changes: Vec<Change>,
    pub within: Details,
}

impl Survey {
    pub fn add_earlier(&mut self, span: Span, slice: Slice) {
        self.add_runs(span, &slice, |sums| &mut sums.earlier);
        self.earlier_ms += span.ms();
        self.earlier_counted_ms += slice.details.counted_ms;
        slice
            .details
            .uses
            .iter()
            .for_each(|one| self.courses.entry(one.oid).or_default().add_earlier(one));
        self.earlier_changes.extend(slice.details.changes);
    }

    pub fn add(&mut self, span: Span, mut slice: Slice) {
        self.add_runs(span, &slice, |sums| &mut sums.within);
        for one in std::mem::take(&mut slice.details.uses) {
            self.courses.entry(one.oid).or_default().add(&one, span, self.earlier_ms);
        }
        self.within.add(slice.details);
        self.within.keep_changes(MOST_CHANGES_HELD);
    }

    fn add_runs(
        &mut self,
        span: Span,
        Slice { runs, details }: &Slice,
        sum_of: impl Fn(&mut Sums) -> &mut Tally,
    ) {
        let Details { counted_ms, total_ms, .. } = *details;
        self.steps.push(Step {
            span,
            counted_ms,
            total_ms,
            is_unsampled: details
                .gaps
                .iter()
                .any(|gap| gap.cause == GapCause::CountedWhole && gap.span == span),
            connections: details.sessions.most_connections,
        });
        for run in runs {
            let sums = self
                .sums
                .entry(run.id)
                .or_insert_with(|| Sums { is_nested: true, ..Sums::default() });
            let so_far = sums.earlier + sums.within;
            if is_much_longer(&so_far, &run.tally) {
                sums.suspect_ms += extra_ms(&so_far, &run.tally);
            }
            sums.is_nested &= run.is_nested;
            *sum_of(sums) = *sum_of(sums) + run.tally;
        }
        if self.sums.len() > MOST_SUMMED {
            let kept =
                costliest(&self.sums, MOST_SUMMED / 2, |_, sums| sums.earlier.ms + sums.within.ms);
            self.sums = kept.iter().filter_map(|id| self.sums.remove_entry(id)).collect();
            self.within.may_lack_calls = true;
        }
    }

    /// Gives the changes that samples saw in the window, and those that show only over the whole of it.
    pub fn take_changes(&mut self, window: &Window, objects: &Objects) -> Vec<Change> {
        let mut changes = std::mem::take(&mut self.within.changes);
        let (Some(&first), ms) =
            (window.within.first(), window.within.iter().map(|span| span.ms()).sum())
        else {
            return changes;
        };
        for (object, course) in
            objects.all().iter().filter_map(|one| Some((one, self.courses.get(&one.oid)?)))
        {
            let events = course.events(object.kind, first, ms, self.earlier_ms);
            changes.extend(events.map(|(span, event)| objects.change(object, span, event)));
        }
        let (earlier, within) =
            self.steps.split_at_checked(window.earlier.len().max(1)).unwrap_or_default();
        let most =
            |steps: &[Step]| steps.iter().map(|step| step.connections).max().unwrap_or_default();
        let (from, to) = (most(earlier), most(within));
        let rise = within.iter().find(|step| step.connections >= (2 * from).max(from + 10));
        changes.extend(
            rise.map(|step| Change::of_server(step.span, "", Event::Connections { from, to })),
        );
        changes
    }
}

/// Gives the ids with the highest cost, of those that have any.
pub fn costliest(
    sums: &FxHashMap<i64, Sums>,
    most: usize,
    cost: impl Fn(i64, &Sums) -> f64,
) -> Vec<i64> {
    let mut costs: Vec<_> = sums
        .iter()
        .map(|(id, sums)| (cost(*id, sums), *id))
        .filter(|(cost, _)| *cost > 0.0)
        .collect();
    costs.sort_by(|one, other| other.0.total_cmp(&one.0).then(one.1.cmp(&other.1)));
    costs.into_iter().take(most).map(|(_, id)| id).collect()
}
