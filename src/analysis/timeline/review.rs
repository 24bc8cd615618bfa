//! Adds up the slices of a window, and compares them with those before it.
//!
//! Only one slice is in memory at a time. After the first pass, which is the `Survey`, a second follows
//! the statements that may have slowed down through time.

use std::collections::BTreeMap;

use super::{
    Error, History,
    changes::Change,
    coincidence::{self, Coincidence, Onset},
    load::Load,
    objects::Objects,
    survey::{Step, Sums, Survey, costliest},
    texts::text_of,
    usage,
    window::{Window, whole_of},
};
use crate::analysis::{
    recorded::Tally,
    workload::{Choice, Gap, GapCause, Regression, Span, Statement, Stretch, Workload},
};

const MOST_SUSPECTS: usize = 1_000;
const MOST_DRAWN: usize = 8;
/// A statement with less of the time than this would only be a line along the axis.
const LEAST_DRAWN_SHARE: f64 = 0.01;
/// A window that ends now is that much longer than its last sample.
const LEAST_HOLE_MS: u64 = 2_000;

#[derive(Default)]
pub struct Review {
    /// This is `None` if the window has no samples.
    pub workload: Option<Workload>,
    /// This is the time of the first sample that is kept, and of the last.
    pub kept: Option<Span>,
    pub earlier: Option<Span>,
    /// The nearest in time to the worst regression, or else to the window's start, comes first.
    pub changes: Vec<Change>,
    pub change_count: usize,
    /// This is what happened as the worst regression began.
    pub coincidence: Option<Coincidence>,
    pub has_too_many_objects: bool,
    /// The latest sample could not read `pg_stat_statements`.
    pub lacks_statements: bool,
    pub load: Load,
}

impl History<'_> {
    pub fn review(&self, asked: Span, choice: &Choice) -> Result<Review, Error> {
        let (index, last) = (self.shelf.index()?, self.last()?);
        let window = Window::of(asked, &index.slices);
        let first_ms = index.slices.first().map(|first| first.span.from).or(index.last_ms);
        let mut review = Review {
            kept: first_ms.zip(index.last_ms).map(|(from, to)| Span { from, to }),
            earlier: whole_of(&window.earlier),
            has_too_many_objects: index.last_ms.is_some() && last.objects.is_none(),
            lacks_statements: index.last_ms.is_some() && last.counters.is_none(),
            ..Review::default()
        };
        let objects = last.objects.unwrap_or_default();
        let mut survey = Survey::default();
        for &span in &window.earlier {
            survey.add_earlier(span, self.shelf.slice(span)?);
        }
        for &span in &window.within {
            survey.add(span, self.shelf.slice(span)?);
        }
        let mut changes = survey.take_changes(&window, &objects);
        for &span in &window.astride {
            let of_slice = self.shelf.details(span)?.changes;
            changes.extend(
                of_slice.into_iter().filter(|change| change.span.distance_to(window.period) == 0),
            );
        }
        review.change_count = survey.within.changes_left_out;
        if !window.within.is_empty() {
            let earlier_changes = std::mem::take(&mut survey.earlier_changes);
            let (mut workload, load) = self.workload(survey, &window, choice)?;
            workload.hidden = last.counters.map_or(0, |counters| counters.hidden);
            changes.extend(self.changes_beside(&workload, &window, earlier_changes, &objects)?);
            (review.workload, review.load) = (Some(workload), load);
        }
        review.coincidence = coincidence::order(&mut changes, review.workload.as_ref(), asked.from);
        review.change_count += changes.len();
        review.changes = changes;
        Ok(review)
    }

    fn workload(
        &self,
        survey: Survey,
        window: &Window,
        choice: &Choice,
    ) -> Result<(Workload, Load), Error> {
        let Survey { sums, steps, within, earlier_counted_ms, .. } = survey;
        let suspects =
            costliest(
                &sums,
                MOST_SUSPECTS,
                |id, sums| if choice.has(id) { sums.suspect_ms } else { 0.0 },
            );
        let is_drawn =
            |sums: &Sums| !sums.is_nested && sums.within.ms >= LEAST_DRAWN_SHARE * within.total_ms;
        let busiest =
            costliest(
                &sums,
                MOST_DRAWN,
                |_, sums| if is_drawn(sums) { sums.within.ms } else { 0.0 },
            );
        let series = self.series_of(suspects.iter().chain(&busiest), &steps)?;
        let regression =
            |id: &i64| regression_in(*id, series.get(id)?, &steps, window.earlier.len());
        let statement = |(id, sums): (&i64, &Sums)| {
            Statement::new(
                *id,
                (sums.within, within.counted_ms),
                (sums.earlier, Some(earlier_counted_ms)),
            )
        };
        let holes = window.holes().filter(|hole| hole.ms() >= LEAST_HOLE_MS);
        let mut workload = Workload {
            period: window.period,
            slowest: sums.iter().filter(|(_, sums)| sums.within.calls > 0).map(statement).collect(),
            regressions: suspects.iter().filter_map(regression).collect(),
            total_ms: within.total_ms,
            sessions: within.sessions,
            gaps: holes
                .map(|span| Gap { span, cause: GapCause::NotSampled })
                .chain(within.gaps)
                .collect(),
            may_lack_calls: within.may_lack_calls,
            ..Workload::default()
        };
        workload.gaps.sort_by_key(|gap| gap.span.from);
        workload.rank(choice);

        let worst = workload.regressions.iter().map(|regression| regression.id);
        let mut drawn: Vec<i64> =
            worst.filter(|id| sums.get(id).is_some_and(|sums| !sums.is_nested)).collect();
        drawn.truncate(MOST_DRAWN / 2);
        drawn.extend(busiest.into_iter().filter(|id| !drawn.contains(id)).collect::<Vec<_>>());
        drawn.truncate(MOST_DRAWN);
        let load = Load::of(&steps, drawn, &series, self.interval.as_millis() as u64);
        for id in workload.ids().chain(load.ids.iter().copied()).collect::<Vec<_>>() {
            workload.texts.extend(text_of(&self.shelf, id)?.map(|text| (id, text)));
        }
        Ok((workload, load))
    }

    /// Gives each statement's tally in each step.
    fn series_of<'i>(
        &self,
        ids: impl Iterator<Item = &'i i64>,
        steps: &[Step],
    ) -> Result<BTreeMap<i64, Vec<Tally>>, Error> {
        let mut series: BTreeMap<_, _> =
            ids.map(|id| (*id, Vec::with_capacity(steps.len()))).collect();
        for step in steps {
            let runs = self.shelf.runs(step.span)?;
            for (id, tallies) in &mut series {
                let run = runs
                    .binary_search_by_key(id, |run| run.id)
                    .ok()
                    .and_then(|place| runs.get(place));
                tallies.push(run.map(|run| run.tally).unwrap_or_default());
            }
        }
        Ok(series)
    }

    /// Gives what matters only because a regression began beside it: a change before the window, or an `ANALYZE`.
    fn changes_beside(
        &self,
        workload: &Workload,
        window: &Window,
        mut changes: Vec<Change>,
        objects: &Objects,
    ) -> Result<Vec<Change>, Error> {
        let onsets: Vec<_> =
            workload.regressions.iter().filter_map(|one| Onset::of(one, workload)).collect();
        let is_near = |span: Span| onsets.iter().any(|onset| onset.is_near(span));
        for &span in window.earlier.iter().chain(&window.within).filter(|span| is_near(**span)) {
            let uses = self.shelf.details(span)?.uses;
            let analyses = usage::analyses(&uses, objects, span);
            changes.extend(analyses.filter(|change| {
                onsets.iter().any(|onset| onset.is_near(span) && onset.names(change))
            }));
        }
        changes.retain(|change| is_near(change.span));
        Ok(changes)
    }
}

/// `tallies` has one for each step, and the window begins at the step `first_asked`.
fn regression_in(
    id: i64,
    tallies: &[Tally],
    steps: &[Step],
    first_asked: usize,
) -> Option<Regression> {
    let called = || tallies.iter().zip(steps).enumerate().filter(|(_, (tally, _))| tally.calls > 0);
    let (series, spans): (Vec<Tally>, Vec<Span>) =
        called().map(|(_, (tally, step))| (*tally, step.span)).unzip();
    let Stretch { places, slow, earlier } =
        Stretch::find(&series, called().take_while(|(place, _)| *place < first_asked).count())?;
    let (last_quick, first_slow) =
        (spans.get(places.start.checked_sub(1)?)?, spans.get(places.start)?);
    Some(Regression {
        id,
        slow,
        earlier,
        span: whole_of(spans.get(places.clone())?)?,
        earlier_from_ms: steps.first().map(|step| step.span.from),
        began: Some(Span { from: last_quick.to, to: first_slow.to }),
        has_ended: places.end < series.len(),
    })
}
