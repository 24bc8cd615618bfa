//! Has the planner choose among hypothetical indexes, and keeps those that it cannot do without.

use super::index::Index;
use crate::db::{
    Error, Query, Reader,
    plan::{ExplainMode, Extension, Hypothetical},
};

/// An index clearly helps if the query costs at most this share of what it would without it.
const CLEARLY_CHEAPER: f64 = 0.75;
/// An index must save this much, which is the cost of reading about fifty pages in order.
pub const LEAST_SAVING: f64 = 50.0;

pub struct Trials<'a, 's> {
    pub reader: &'a mut Reader<'s>,
    pub hypopg: &'a Extension,
    pub query: &'a str,
    /// No new plan is begun after this time on the reader's clock.
    pub deadline_ms: u64,
}

/// The indexes that a plan uses, and its cost.
pub struct Trial {
    pub indexes: Vec<Index>,
    pub cost: f64,
    /// This is what the scans of the last index offered would cost if each were read to its end.
    pub cost_of_last: f64,
}

impl Trials<'_, '_> {
    /// Offers all candidates at once, since some help only together, as in a join or an OR. Then
    /// withdraws each one that is used, the widest first, to see whether it is missed. That takes
    /// at most one plan for each candidate. `None` means that time ran out.
    pub async fn choose(
        &mut self,
        mut offered: Vec<Index>,
        cost_today: f64,
    ) -> Result<Option<Trial>, Error> {
        let nothing = Trial { indexes: Vec::new(), cost: cost_today, cost_of_last: 0.0 };
        if offered.is_empty() || cost_today < LEAST_SAVING {
            return Ok(Some(nothing));
        }
        let mut choice = self.plan_with(&offered).await?;
        let helps =
            |cost: f64| cost <= cost_today * CLEARLY_CHEAPER && cost_today - cost >= LEAST_SAVING;
        if !helps(choice.cost) {
            return Ok(Some(nothing));
        }
        let best = choice.cost;
        let mut needed: Vec<Index> = Vec::new();
        loop {
            let untested = choice.indexes.iter().filter(|index| !needed.contains(index));
            let Some(widest) = untested.max_by_key(|index| index.width()).cloned() else {
                return Ok(Some(choice));
            };
            if self.is_late() {
                return Ok(None);
            }
            // An index on the same table that is no narrower would only take its place.
            let remains = |index: &&Index| {
                let is_rival =
                    index.table_oid == widest.table_oid && index.width() >= widest.width();
                **index != widest && (!is_rival || choice.indexes.contains(index))
            };
            let fewer: Vec<Index> = offered.iter().filter(remains).cloned().collect();
            let without = if fewer.is_empty() { None } else { Some(self.plan_with(&fewer).await?) };
            match without.filter(|without| helps(without.cost) && is_close(without.cost, best)) {
                Some(without) => (offered, choice) = (fewer, without),
                None => needed.push(widest),
            }
        }
    }

    pub async fn plan_with(&mut self, indexes: &[Index]) -> Result<Trial, Error> {
        let statements: Vec<String> =
            indexes.iter().map(|index| format!("CREATE INDEX {}", index.target)).collect();
        let definitions: Vec<&str> = statements.iter().map(String::as_str).collect();
        let hypothetical = Hypothetical { hypopg: self.hypopg, definitions: &definitions };
        let query = Query { text: self.query, params: &[] };
        let explained = self.reader.explain(query, Some(hypothetical), ExplainMode::Tree).await?;
        let named = indexes.iter().zip(&explained.index_names);
        let used = named.filter(|(_, name)| explained.plan.uses_index(name));
        let last = explained.index_names.last();
        let scans = explained.plan.nodes.iter().filter(|node| node.index.as_ref() == last);
        Ok(Trial {
            cost_of_last: scans.map(|scan| scan.total_cost).sum(),
            indexes: used.map(|(index, _)| index.clone()).collect(),
            cost: explained.plan.total_cost(),
        })
    }

    pub fn is_late(&self) -> bool {
        self.reader.now_ms() >= self.deadline_ms
    }
}

/// Whether `cost` is not clearly above `best`.
pub fn is_close(cost: f64, best: f64) -> bool {
    cost * CLEARLY_CHEAPER < best
}
