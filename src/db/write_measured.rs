//! Runs a script under a limit on its locks, or with a look at the clock and the locks after each
//! statement. The looks travel with the statements, so that they cost no round trips.

use std::{collections::HashMap, ops::Range};

use super::{
    Effect, Error, LockLimit, Script, Stopped, WriteTransaction, decode,
    write_script::{Part, time_for_script},
};
use crate::{
    pg::{RawValue, Reply, ResultSet, RowLimits},
    sql::{self, OwnSql},
};

/// Each look lists every lock so far, so these bound the memory and the time.
const LOOKS_PER_BATCH: usize = 25;
const MOST_MEASURED: usize = 1_000;

const MICROSECONDS: &str =
    "SELECT (extract(epoch FROM pg_catalog.clock_timestamp()) * 1000000)::pg_catalog.int8";
const NEWEST_RELATION: &str = "SELECT pg_catalog.max(oid) FROM pg_catalog.pg_class";

/// A lock of ours on a relation, and the file that the relation had then.
pub(crate) struct Hold {
    pub relation: u32,
    pub mode: String,
    /// 0 if it has none, or has been dropped.
    pub file: u32,
    /// Otherwise only the file is.
    pub is_new_lock: bool,
}

pub(crate) struct Measure {
    pub command: String,
    pub microseconds: u64,
    /// Those that differ from before the statement.
    pub holds: Vec<Hold>,
}

pub(crate) struct Measured {
    pub effect: Effect,
    /// Of the first statements, up to a limit.
    pub statements: Vec<Measure>,
    pub at_end: Vec<Hold>,
}

impl<'s> WriteTransaction<'s> {
    /// Under a limit, what the script put off until COMMIT runs here too.
    pub(crate) async fn run_limited(
        &mut self,
        script: &Script<'_>,
        limit: &mut Option<LockLimit>,
    ) -> Result<Effect, Stopped> {
        let all = self.run_from(script, 0, limit, self.inner.session.now_ms()).await?;
        if limit.is_some() {
            self.guarded(limit, async |it| it.run_deferred().await).await?;
        }
        Ok(Effect::of_script(&all))
    }

    pub(crate) async fn run_measured(
        &mut self,
        script: &Script<'_>,
        limit: &mut Option<LockLimit>,
    ) -> Result<Measured, Stopped> {
        let newest = self.own_text(NEWEST_RELATION.into()).await?.parse().unwrap_or(u32::MAX);
        let look = OwnSql::from(include_str!("locks_held.sql"))
            .filled("{newest}", OwnSql::default().number(newest.into()));
        let (clock, count) = (OwnSql::from(MICROSECONDS), script.statements().len());
        // An unfinished last statement would swallow what follows it, and quote that in its error.
        let is_finished = sql::statements(&format!("{};a", script.last.statement.text)).count() > 1;
        let measured = MOST_MEASURED.min(count.saturating_sub(usize::from(!is_finished)));

        let mut held = self.own_text(look.clone()).await?;
        let (mut all, mut statements) = (Reply::default(), Vec::new());
        let started_ms = self.inner.session.now_ms();
        for steps in batches(0..measured, LOOKS_PER_BATCH, limit) {
            self.check_deadline(started_ms)?;
            let around =
                |step| [Part::Own(&clock), Part::Step(step), Part::Own(&clock), Part::Own(&look)];
            let parts: Vec<Part> = steps.flat_map(around).collect();
            let limits = |place| match parts.get(place) {
                Some(Part::Own(_)) => decode::LIMITS,
                _ => RowLimits::NONE,
            };
            let run = async |it: &mut Self| it.run_batch(script, &parts, limits).await;
            let mut reply = self.guarded(limit, run).await?;
            let mut results = std::mem::take(&mut reply.results).into_iter();
            while let [Some(start), Some(own), Some(end), Some(locks)] =
                std::array::from_fn(|_| results.next())
            {
                let time = |set| text_of(set).parse::<u64>().unwrap_or(0);
                statements.push(Measure {
                    command: Effect::of(std::slice::from_ref(&own), &[], 0).command,
                    microseconds: time(&end).saturating_sub(time(&start)),
                    holds: holds(text_of(&locks), &held),
                });
                text_of(&locks).clone_into(&mut held);
                reply.results.push(own);
            }
            all.extend(reply);
        }
        all.extend(self.run_from(script, measured, limit, started_ms).await?);
        self.guarded(limit, async |it| it.run_deferred().await).await?;
        let at_end = holds(&self.own_text(look).await?, "");
        Ok(Measured { effect: Effect::of_script(&all), statements, at_end })
    }

    async fn run_from(
        &mut self,
        script: &Script<'_>,
        first: usize,
        limit: &mut Option<LockLimit>,
        started_ms: u64,
    ) -> Result<Reply, Stopped> {
        let mut all = Reply::default();
        for steps in batches(first..script.statements().len(), usize::MAX, limit) {
            self.check_deadline(started_ms)?;
            all.extend(self.guarded(limit, async |it| it.run_steps(script, steps).await).await?);
        }
        Ok(all)
    }

    async fn guarded<T>(
        &mut self,
        limit: &mut Option<LockLimit>,
        work: impl AsyncFnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Stopped> {
        match limit {
            Some(limit) => limit.guard(self, work).await,
            None => Ok(work(self).await?),
        }
    }

    /// A script gets no more time for being sent in batches.
    fn check_deadline(&mut self, started_ms: u64) -> Result<(), Error> {
        let session = &mut self.inner.session;
        let allowed = time_for_script(session.target.statement_timeout);
        if u128::from(session.now_ms().saturating_sub(started_ms)) <= allowed.as_millis() {
            return Ok(());
        }
        session.disconnect();
        Err(Error::Deadline(allowed))
    }

    async fn own_text(&mut self, sql: OwnSql) -> Result<String, Error> {
        let reply = self.inner.session.own_script(&sql, decode::LIMITS).await?;
        Ok(text_of(&decode::last_set(reply)?).to_owned())
    }
}

fn batches(
    steps: Range<usize>,
    size: usize,
    limit: &Option<LockLimit>,
) -> impl Iterator<Item = Range<usize>> + use<> {
    let size = if limit.as_ref().is_none_or(LockLimit::is_watching) { size } else { 1 };
    let end = steps.end;
    steps.step_by(size).map(move |start| start..start.saturating_add(size).min(end))
}

fn text_of(set: &ResultSet) -> &str {
    match set.row(0).next() {
        Some(RawValue::Whole(bytes)) => str::from_utf8(bytes).unwrap_or_default(),
        _ => "",
    }
}

/// The entries of `now` that `before` lacks. Both are what `locks_held.sql` gave.
fn holds(now: &str, before: &str) -> Vec<Hold> {
    let entries = |list| str::split(list, ',').filter_map(|entry| entry.rsplit_once(' '));
    let before: HashMap<&str, &str> = entries(before).collect();
    let changed = entries(now).filter(|(lock, file)| before.get(lock) != Some(file));
    let hold = |(lock, file): (&str, &str)| {
        let (relation, mode) = lock.split_once(' ')?;
        let (relation, file) = (relation.parse().ok()?, file.parse().ok()?);
        Some(Hold { relation, mode: mode.into(), file, is_new_lock: !before.contains_key(lock) })
    };
    changed.filter_map(hold).collect()
}
