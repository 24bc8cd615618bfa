//! Takes the statements one by one, so that a bad one costs only itself.

use super::{
    advice::Verdict,
    choice::{Chooser, Values},
    distinct::distinct,
    index::Index,
    reasons::{Reason, Skip},
    rewrite,
    tables::Tables,
    trial::{Trial, Trials, is_close},
};
use crate::{
    db::{
        Error, Reader,
        plan::{Extension, fill_placeholders},
    },
    sql::placeholders,
};

pub struct Advisor<'a, 's> {
    pub reader: &'a mut Reader<'s>,
    pub hypopg: Option<&'a Extension>,
    /// Whether any relation is locked. Only then is each statement first tried with a short wait.
    pub has_locks: bool,
    /// No new plan is begun after this time on the reader's clock.
    pub deadline_ms: u64,
    /// If this is false, no value of a row gets into a plan, whose costs and conditions could show
    /// it.
    pub shows_rows: bool,
    pub tables: Tables,
}

impl Advisor<'_, '_> {
    /// This fails only for what would fail every statement.
    pub async fn consider(&mut self, text: &str) -> Result<Verdict, Error> {
        if self.reader.now_ms() >= self.deadline_ms {
            return Ok(Verdict::Skipped(Skip::OutOfTime));
        }
        Ok(Verdict::Skipped(match self.advise(text).await {
            Ok(verdict) => return Ok(verdict),
            Err(error) if error.sqlstate() == Some("55P03") => {
                self.has_locks = true;
                Skip::Locked
            }
            // A function may have raised it with the value of a row.
            Err(Error::Rejected(rejection)) if !self.shows_rows && rejection.is_in_function() => {
                Skip::FunctionFailed { sqlstate: rejection.code().into() }
            }
            Err(Error::Rejected(rejection)) => Skip::Rejected(rejection),
            Err(Error::NotAQuery | Error::NoStatement) => Skip::NotAQuery,
            Err(Error::Unexpected(problem)) => Skip::Unexpected(problem),
            Err(error) => return Err(error),
        }))
    }

    /// Where one statement's index is the start of another's, the longer can serve both.
    pub async fn share_indexes(&mut self, verdicts: &mut [Verdict]) -> Result<(), Error> {
        let all: Vec<Index> = verdicts
            .iter()
            .filter_map(Verdict::advice)
            .flat_map(|advice| advice.indexes.clone())
            .collect();
        let longest = |own: &Index| {
            let serving = all.iter().rev().filter(|other| own.is_served_by(other));
            let mut longest = serving.max_by_key(|other| other.keys.len()).unwrap_or(own).clone();
            if !own.reasons.is_empty() {
                longest.reasons.clone_from(&own.reasons);
            }
            longest
        };
        for verdict in verdicts {
            let Verdict::Advised(advice) = verdict else { continue };
            let shared: Vec<Index> = advice.indexes.iter().map(longest).collect();
            if shared == advice.indexes {
                continue;
            }
            let Some((hypopg, own_cost)) = self.hypopg.zip(advice.cost_after) else {
                advice.indexes = shared;
                continue;
            };
            let mut trials = Trials {
                reader: self.reader,
                hypopg,
                query: &advice.query,
                deadline_ms: self.deadline_ms,
            };
            if trials.is_late() {
                break;
            }
            // A second index must earn its upkeep: half of the saving is enough.
            let is_enough = |cost: f64| {
                is_close(cost, own_cost)
                    || advice.cost_before - cost >= (advice.cost_before - own_cost) * 0.5
            };
            let (btrees, others): (Vec<_>, _) =
                shared.into_iter().partition(|it| it.method.is_none());
            match trials.plan_with(&btrees).await {
                Ok(Trial { indexes, cost, .. }) if !indexes.is_empty() && is_enough(cost) => {
                    (advice.indexes, advice.cost_after) = ([indexes, others].concat(), Some(cost));
                }
                Ok(_) | Err(Error::Rejected(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    async fn would_wait(&mut self, query: &str) -> bool {
        self.has_locks && self.reader.would_wait(query).await
    }

    async fn advise(&mut self, text: &str) -> Result<Verdict, Error> {
        let unfilled = rewrite::as_query(&placeholders::respelled(text));
        if !self.shows_rows
            && let Some(reading) = self.reader.row_reading_in_plan(&unfilled).await?
        {
            return Ok(Verdict::Skipped(Skip::MayReadRows(reading)));
        }
        if !placeholders::has_any(&unfilled) {
            return self.verdict(&unfilled, Values::Given).await;
        }
        // Typing the placeholders opens the tables; planning also opens indexes and partitions.
        if self.would_wait(&placeholders::as_nulls(&unfilled)).await {
            return Ok(Verdict::Skipped(Skip::Locked));
        }
        let typical = self.verdict(&unfilled, Values::SomeUnknown).await?;
        let unhelped =
            typical.advice().filter(|advice| self.shows_rows && advice.indexes.is_empty());
        let rare_values = unhelped.map(|advice| advice.rare_values.as_slice()).unwrap_or_default();
        Ok(self.for_rare_values(&unfilled, rare_values).await?.unwrap_or(typical))
    }

    /// `status = $1` is planned for a third of the rows if there are three values, however rare
    /// the one that the application asks for.
    async fn for_rare_values(
        &mut self,
        text: &str,
        values: &[(String, String)],
    ) -> Result<Option<Verdict>, Error> {
        let value = |column: &str| {
            values.iter().find(|(name, _)| name == column).map(|(_, value)| value.as_str())
        };
        let supposed = values.first().and_then(|_| placeholders::with_values(text, value));
        let Some(supposed) = supposed else { return Ok(None) };
        let mut advice = match self.verdict(&supposed, Values::Supposed).await {
            Ok(Verdict::Advised(advice)) if !advice.indexes.is_empty() => advice,
            Ok(_) | Err(Error::Rejected(_)) => return Ok(None),
            Err(error) => return Err(error),
        };
        let columns = distinct(values.iter().map(|(name, _)| name.clone()), 5);
        for index in &mut advice.indexes {
            index.reasons.insert(0, Reason::OnlyForRareValues { columns: columns.clone() });
        }
        Ok(Some(Verdict::Advised(advice)))
    }

    async fn verdict(&mut self, text: &str, values: Values) -> Result<Verdict, Error> {
        let query = fill_placeholders(self.reader, text).await?;
        if self.would_wait(&query).await {
            return Ok(Verdict::Skipped(Skip::Locked));
        }
        let (hypopg, deadline_ms) = (self.hypopg, self.deadline_ms);
        let mut chooser =
            Chooser { reader: self.reader, hypopg, deadline_ms, query: &query, values };
        let advice = chooser.advice(&mut self.tables).await?;
        Ok(advice.map_or(Verdict::Skipped(Skip::OutOfTime), Verdict::Advised))
    }
}
