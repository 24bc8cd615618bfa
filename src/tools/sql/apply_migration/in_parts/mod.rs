//! `transaction: false`: a file's statements commit in turn, and each at most once.
//!
//! The name is claimed first. A statement that can run in a transaction does, and advances the
//! claim in that same one. Any other is marked as begun before it is sent, and as done after. If
//! the second mark never comes, it is in doubt, and no retry runs anything until a person decides.

mod batches;
mod claim;
mod left_behind;
mod wording;

use std::ops::Range;

pub use self::claim::is_unfinished;
use self::claim::{Claim, Progress, Taken};
use super::{
    Job, advice,
    answer::{self, Done},
};
use crate::{
    db::{self, Effect, Intent, Page, WriteTransaction, Writer},
    output::Failure,
    sql::{self, migration::SettingsInForce},
    toolbox::running::COMMITS_BY_ITSELF,
};

const NO_ROWS: Page = Page { limit: 0, offset: 0 };

const TEMPORARY_NAMES: &str = "
    SELECT relname AS name FROM pg_catalog.pg_class WHERE relnamespace = pg_catalog.pg_my_temp_schema() AND relkind <> 'i'
    UNION SELECT proname FROM pg_catalog.pg_proc WHERE pronamespace = pg_catalog.pg_my_temp_schema()";

/// A migration under way.
struct Run<'a> {
    job: &'a Job<'a>,
    claim: Claim<'a>,
    settings: SettingsInForce,
    effect: Effect,
    /// Whether a statement may have done some of its work, which a retry must not repeat.
    is_in_doubt: bool,
}

pub async fn apply<'a>(job: &'a Job<'a>, writer: &mut Writer<'_>) -> Result<Done, Failure> {
    refuse_unreachable_settings(job)?;
    let claim = match Claim::take(job, writer).await? {
        Taken::Ours(claim) => claim,
        Taken::Recorded(earlier) => return answer::to_repeat(job, earlier),
    };
    let done_before = claim.progress.done;
    let mut run = Run {
        job,
        claim,
        settings: SettingsInForce::default(),
        effect: Effect::default(),
        is_in_doubt: false,
    };
    if let Err(failure) = run.all_parts(writer).await {
        // If this fails, a retry still finds the claim abandoned.
        writer
            .regardless(async |writer| run.claim.give_up(writer, run.is_in_doubt).await)
            .await
            .ok();
        return Err(run.with_progress(failure));
    }
    let finished = writer.regardless(async |writer| run.claim.finish(writer).await).await;
    let (version, entry) = finished.map_err(wording::not_recorded)?;
    match entry {
        Some(entry) if done_before > 0 && run.claim.progress.done == done_before => {
            Ok(Done::Already(entry))
        }
        _ => {
            if done_before > 0 {
                job.call.note(format!("Statements that an earlier call had done, and that were not run again: {done_before}."));
            }
            Ok(Done::Applied { version, effect: run.effect })
        }
    }
}

/// Where the words show it, this comes before any statement has run.
fn refuse_unreachable_settings(job: &Job) -> Result<(), Failure> {
    let mut settings = SettingsInForce::default();
    for (index, statement) in job.script.statements().iter().enumerate() {
        if let Some(setting) =
            settings.beyond_timeouts().filter(|_| statement.refuses_transaction())
        {
            return Err(wording::unreachable_setting(job, setting, index).after("Nothing was run."));
        }
        settings.follow(index, statement);
    }
    Ok(())
}

impl Run<'_> {
    async fn all_parts(&mut self, writer: &mut Writer<'_>) -> Result<(), Failure> {
        let script = &self.job.script;
        let first = self.first_undone()?;
        for part in script.file.parts() {
            let (done, rest) = (part.start..part.end.min(first), part.start.max(first)..part.end);
            self.follow_settings(done);
            if rest.clone().any(|index| is_work(self.job, index)) {
                self.run_part(writer, rest.clone()).await?;
            }
            self.follow_settings(rest);
        }
        Ok(())
    }

    fn follow_settings(&mut self, steps: Range<usize>) {
        steps.for_each(|index| self.settings.follow(index, &self.job.script.step(index).statement));
    }

    /// The step after those that earlier calls did. They must be this file's first.
    fn first_undone(&self) -> Result<usize, Failure> {
        let work = (0..self.job.entry.statement_count).filter(|index| is_work(self.job, *index));
        let done: Vec<usize> = work.take(self.claim.progress.done).collect();
        if self.progress_after(Progress::default(), done.iter().copied()) != self.claim.progress {
            return Err(wording::other_statements(self.job));
        }
        Ok(done.last().map_or(0, |last| last + 1))
    }

    fn progress_after(&self, from: Progress, steps: impl Iterator<Item = usize>) -> Progress {
        steps.filter(|index| is_work(self.job, *index)).fold(from, |progress, index| Progress {
            done: progress.done + 1,
            checksum: self.job.script.step(index).checksum_after(&progress.checksum),
        })
    }

    async fn run_part(
        &mut self,
        writer: &mut Writer<'_>,
        steps: Range<usize>,
    ) -> Result<(), Failure> {
        let next = self.progress_after(self.claim.progress.clone(), steps.clone());
        if steps.len() == 1
            && self.settings.beyond_timeouts().is_none()
            && batches::run(self.job, writer, steps.start).await?
        {
            let mut transaction = writer.begin_read_committed().await?;
            self.claim.advance(&mut transaction, &next).await?;
            transaction.commit().await?;
            self.claim.progress = next;
            return Ok(());
        }
        let effect = match self.in_transaction(writer, steps.clone(), &next).await? {
            Some(effect) => effect,
            None => self.alone(writer, steps.start, &next).await?,
        };
        self.claim.progress = next;
        self.effect.add_notices(effect);
        Ok(())
    }

    /// Only a transaction keeps a pooled connection clean, so whatever can run in one does. `None`
    /// if it cannot, and nothing of it has run then.
    async fn in_transaction(
        &self,
        writer: &mut Writer<'_>,
        steps: Range<usize>,
        next: &Progress,
    ) -> Result<Option<Effect>, Failure> {
        let script = &self.job.script;
        let failed = |error| advice::in_script(self.job, error);
        let lone = (steps.len() == 1).then(|| &script.step(steps.start).statement);
        let mut transaction = writer.begin_read_committed().await?;
        // Before the statements, which may change the role.
        self.claim.advance(&mut transaction, next).await?;
        if let Some(statement) = lone
            && transaction.commits_by_itself(statement).await?
        {
            self.job.call.note(COMMITS_BY_ITSELF);
            return Ok(None);
        }
        let chosen: Vec<usize> = self.settings.steps().chain(steps.clone()).collect();
        transaction.wait_out(steps.clone().map(|index| &script.step(index).statement)).await?;
        transaction.protect_sequences(script, &chosen, Intent::Commit).await?;
        let effect = match transaction.run_chosen(script, &chosen).await {
            Err(error) if lone.is_some_and(|lone| error.asks_for_no_transaction(lone)) => {
                return Ok(None);
            }
            ran => ran.map_err(failed)?,
        };
        self.refuse_lost_temporaries(&mut transaction, steps).await?;
        transaction.commit().await.map_err(failed)?;
        Ok(Some(effect))
    }

    /// A later statement would miss such a table or, worse, find a lasting one of the same name.
    async fn refuse_lost_temporaries(
        &self,
        transaction: &mut WriteTransaction<'_>,
        steps: Range<usize>,
    ) -> Result<(), Failure> {
        #[derive(serde::Deserialize)]
        struct Temporary {
            name: String,
        }
        let (these, later) =
            self.job.script.statements().split_at_checked(steps.end).unwrap_or_default();
        let may_make_one = |one: &sql::Statement| one.text.to_ascii_lowercase().contains("temp");
        if later.is_empty() || !these.iter().skip(steps.start).any(may_make_one) {
            return Ok(());
        }
        let made: Vec<Temporary> = transaction.records(TEMPORARY_NAMES, &[]).await?;
        for (statement, index) in later.iter().zip(steps.end..).take_while(|_| !made.is_empty()) {
            let names = sql::names_in(statement.text);
            if let Some(Temporary { name }) = made.iter().find(|one| names.contains(&one.name)) {
                return Err(wording::lost_temporary(self.job, name, steps.start, index));
            }
        }
        Ok(())
    }

    async fn alone(
        &mut self,
        writer: &mut Writer<'_>,
        index: usize,
        next: &Progress,
    ) -> Result<Effect, Failure> {
        let (job, statement) = (self.job, &self.job.script.step(index).statement);
        if let Some(setting) = self.settings.beyond_timeouts() {
            return Err(wording::unreachable_setting(job, setting, index));
        }
        self.settings
            .steps()
            .for_each(|setting| job.call.note(wording::ignored_timeout(job, setting)));
        let before = left_behind::look(writer).await?;
        self.claim.begin_alone(writer, next).await?;
        let ran = writer.run_alone((&job.script, index), &[], NO_ROWS, self.claim.marker).await;
        // What has been sent must be accounted for, whatever the client does.
        let settle = async |writer: &mut Writer<'_>| match ran {
            Ok(rows) => {
                self.is_in_doubt = true;
                let effect = rows.effect();
                if let Some(failure) =
                    left_behind::skipped_invalid_index(job, writer, statement, &before).await?
                {
                    self.is_in_doubt = false;
                    return Err(failure);
                }
                self.claim.end_alone(writer, next).await?;
                self.is_in_doubt = false;
                Ok(effect)
            }
            // A block may have committed some of its work. An error with a position came before any.
            Err(db::Error::Rejected(rejection)) if statement.starts_with_any(&["do", "call"]) => {
                self.is_in_doubt = rejection.at.is_none();
                Err(advice::in_script(job, db::Error::Rejected(rejection)))
            }
            Err(error @ (db::Error::Rejected(_) | db::Error::Interrupted(_))) => {
                Err(left_behind::after_failure(job, writer, statement, error, &before).await)
            }
            Err(error) => {
                self.is_in_doubt = matches!(error, db::Error::OutcomeUnknown { .. });
                Err(error.into())
            }
        };
        writer.regardless(settle).await
    }

    fn with_progress(&self, failure: Failure) -> Failure {
        wording::with_progress(self.job, failure, self.claim.progress.done, self.is_in_doubt)
    }
}

/// A setting is no work to be done once, so a corrected file may have other ones.
fn is_work(job: &Job, step: usize) -> bool {
    job.script.step(step).statement.setting_change().is_none()
}
