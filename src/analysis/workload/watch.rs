//! Watches the database for a few seconds, with no transaction open between looks.

use std::time::Duration;

use super::{
    Choice, Gap, GapCause, Regression, Sessions, Span, Statement, Workload, regression::is_slower,
};
use crate::{
    analysis::recorded::{Counters, Progress, Source, Unavailable},
    db::{Error, Reader},
};

/// Looks come at least 50 ms apart, and a long watch has about this many.
const MOST_LOOKS: u32 = 120;
const LEAST_PAUSE: Duration = Duration::from_millis(50);

/// Compares the calls that end within `time` with all that were counted before. If statements cannot be read,
/// the workload has only the waits, and comes with the reason.
pub async fn watch(
    (source, reader): (&Source, &mut Reader<'_>),
    time: Duration,
    choice: &Choice<'_>,
    text_chars: usize,
) -> Result<(Workload, Option<Unavailable>), Error> {
    let earlier = Counters::read(source, reader).await;
    let from = reader.now_ms();
    let mut workload = Workload { period: Span { from, to: from }, ..Workload::default() };
    let pause = (time / MOST_LOOKS).max(LEAST_PAUSE);
    while let Some(left) = time.checked_sub(Duration::from_millis(workload.period.ms())) {
        // Evenly spaced looks could keep missing a workload that has a rhythm of its own.
        let unevenly = pause.mul_f64(0.5 + (workload.sessions.looks as f64 * 0.618).fract());
        reader.pause(unevenly.min(left + Duration::from_millis(1))).await?;
        workload.sessions.add(Sessions::look(reader).await?);
        workload.period.to = reader.now_ms();
    }
    let added =
        async { workload.add_statements(source, reader, &earlier?, text_chars).await }.await;
    workload.rank(choice);
    Ok((workload, added.err()))
}

impl Workload {
    async fn add_statements(
        &mut self,
        source: &Source,
        reader: &mut Reader<'_>,
        earlier: &Counters,
        text_chars: usize,
    ) -> Result<(), Unavailable> {
        let mut later = Counters::read(source, reader).await?;
        self.period.to = reader.now_ms();
        self.hidden = later.hidden;
        let progress =
            Progress::between((source, reader), earlier, &mut later, text_chars, |_| false).await?;
        let Some(progress) = progress else {
            self.gaps.push(Gap { span: self.period, cause: GapCause::NotComparable });
            return Ok(());
        };
        let (gap, counted) = self.period.split_at_reset(&progress);
        for run in progress.runs {
            let (before, earlier_ms) = earlier.lifetime_of(run.id);
            let earlier_from_ms = earlier_ms.map(|ms| self.period.from.saturating_sub(ms));
            self.slowest.push(Statement::new(
                run.id,
                (run.tally, counted.ms()),
                (before, earlier_ms),
            ));
            self.regressions.extend(is_slower(&before, &run.tally).then_some(Regression {
                id: run.id,
                slow: run.tally,
                span: counted,
                earlier: before,
                earlier_from_ms,
                began: None,
                has_ended: false,
            }));
        }
        self.gaps.extend(gap);
        (self.total_ms, self.texts, self.may_lack_calls) =
            (progress.total_ms, progress.texts, progress.may_lack_calls);
        Ok(())
    }
}

impl Span {
    /// Gives the part whose calls a reset has wiped out, if there was one, and the part that `progress` covers.
    pub fn split_at_reset(self, progress: &Progress) -> (Option<Gap>, Self) {
        let Some(ago_ms) = progress.reset_ago_ms else { return (None, self) };
        let reset_ms = self.to.saturating_sub(ago_ms).max(self.from);
        let gap = Gap { span: Self { to: reset_ms, ..self }, cause: GapCause::Reset };
        (Some(gap), Self { from: reset_ms, ..self })
    }
}
