//! Takes the statements one by one, so that a bad one costs only itself.

use super::{
    candidates::{self, Index},
    keys::Test,
    rewrite,
    tables::Tables,
    trial::{Choice, Trials, is_close},
    usage,
};
use crate::{
    db::{
        Error, Query, Reader,
        plan::{Extension, Forms, fill_placeholders},
    },
    output::shorten,
    sql::{self, placeholders},
};

const OUT_OF_TIME: &str = "The time for this call ran out. Send this statement in another.";
const LOCKED: &str = "Another session has locked a table or index that its plan needs (SQLSTATE 55P03). Send it again later.";

pub struct Advisor<'a, 's> {
    pub reader: &'a mut Reader<'s>,
    pub hypopg: Option<&'a Extension>,
    /// Whether any relation is locked. Only then is each statement first tried with a short wait.
    pub has_locks: bool,
    /// On the reader's clock. No new plan is begun after it.
    pub deadline_ms: u64,
    pub tables: Tables,
}

pub enum Verdict {
    Advised(Advice),
    Skipped(String),
}

pub struct Advice {
    pub indexes: Vec<Index>,
    pub cost_before: f64,
    /// With all of `indexes`. Known only with hypopg.
    pub cost_after: Option<f64>,
    /// Why an index that would help may have been missed.
    pub caveat: Option<&'static str>,
    query: String,
}

impl Advisor<'_, '_> {
    /// Fails only for what would fail every statement.
    pub async fn consider(&mut self, text: &str) -> Result<Verdict, Error> {
        if self.reader.now_ms() >= self.deadline_ms {
            return Ok(Verdict::Skipped(OUT_OF_TIME.into()));
        }
        Ok(Verdict::Skipped(match self.advise(text).await {
            Ok(verdict) => return Ok(verdict),
            Err(error) if error.sqlstate() == Some("55P03") => {
                self.has_locks = true;
                LOCKED.into()
            }
            Err(Error::Rejected(rejection)) => {
                let (message, code) = (shorten(rejection.message(), 200), rejection.code());
                let stray =
                    sql::stray_character(text).map(|what| format!(" The SQL contains {what}."));
                format!("{message} (SQLSTATE {code}).{}", stray.unwrap_or_default())
            }
            Err(Error::NotAQuery | Error::NoStatement) => {
                "Only a SELECT, UPDATE or DELETE can be advised on, with no write inside WITH."
                    .into()
            }
            Err(Error::Unexpected(problem)) => {
                format!("It could not be handled: {}.", shorten(&problem, 200))
            }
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
            serving.max_by_key(|other| other.keys.len()).unwrap_or(own).clone()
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
            match trials.plan_with(&shared).await {
                Ok(Choice { indexes, cost }) if !indexes.is_empty() && is_enough(cost) => {
                    (advice.indexes, advice.cost_after) = (indexes, Some(cost));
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
        let unfilled = rewrite::as_query(text);
        // Typing the placeholders opens the tables; planning also opens indexes and partitions.
        if placeholders::has_any(text) && self.would_wait(&placeholders::as_nulls(&unfilled)).await
        {
            return Ok(Verdict::Skipped(LOCKED.into()));
        }
        let query = fill_placeholders(self.reader, &unfilled).await?;
        if self.would_wait(&query).await {
            return Ok(Verdict::Skipped(LOCKED.into()));
        }
        let plan =
            self.reader.explain(Query { text: &query, params: &[] }, None, Forms::Tree).await?.plan;
        let scanned = self.reader.scanned_tables(&plan).await?;
        self.tables.add_those_of(self.reader, &plan, &scanned).await?;
        let mut usages = usage::of(&plan, &scanned, &self.tables);

        let has = |test| candidates::any_scan_has(&usages, test);
        let caveat = if has(Test::Search) {
            Some(
                "It has a search that no B-tree serves. A GIN index may (with pg_trgm for patterns); those are not costed here.",
            )
        } else if placeholders::has_any(text) && (has(Test::Unknowable) || has(Test::Range)) {
            Some(
                "A placeholder hides a range, pattern or key that matters. Send it with typical values.",
            )
        } else {
            None
        };
        let cost_before = plan.total_cost();
        let (indexes, cost_after) = if let Some(hypopg) = self.hypopg {
            let mut trials = Trials {
                reader: self.reader,
                hypopg,
                query: &query,
                deadline_ms: self.deadline_ms,
            };
            let accepted = trials.accepted(candidates::doubtful_keys(&usages)).await?;
            candidates::keep_valid_keys(&mut usages, &accepted);
            let Some(choice) = trials.choose(candidates::to_try(&usages), cost_before).await?
            else {
                return Ok(Verdict::Skipped(OUT_OF_TIME.into()));
            };
            (choice.indexes, Some(choice.cost))
        } else {
            candidates::keep_valid_keys(&mut usages, &[]);
            (candidates::to_guess(&usages), None)
        };
        Ok(Verdict::Advised(Advice { indexes, cost_before, cost_after, caveat, query }))
    }
}

impl Verdict {
    pub fn advice(&self) -> Option<&Advice> {
        match self {
            Self::Advised(advice) => Some(advice),
            Self::Skipped(_) => None,
        }
    }
}
