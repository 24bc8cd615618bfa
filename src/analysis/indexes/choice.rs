//! Chooses the indexes for one query, from its plan.

use super::{
    advice::Advice,
    candidates,
    distinct::distinct,
    index::Index,
    partial,
    reasons::Caveat,
    searches,
    tables::Tables,
    trial::{LEAST_SAVING, Trials},
    usage::{self, Usage},
    valid_keys, walks,
};
use crate::{
    analysis::conditions::{Operand, Test},
    db::{
        Error, Query, Reader,
        plan::{ExplainMode, Extension},
    },
};

pub struct Chooser<'a, 's> {
    pub reader: &'a mut Reader<'s>,
    pub hypopg: Option<&'a Extension>,
    pub deadline_ms: u64,
    /// Its placeholders have been filled, so it is ready to be planned.
    pub query: &'a str,
    pub values: Values,
}

/// Where the values in a query come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Values {
    Given,
    SomeUnknown,
    /// We put rare values in place of some placeholders. They must not get into a predicate.
    Supposed,
}

impl<'s> Chooser<'_, 's> {
    /// `None` means that time ran out.
    pub async fn advice(&mut self, tables: &mut Tables) -> Result<Option<Advice>, Error> {
        let query = Query { text: self.query, params: &[] };
        let plan = self.reader.explain(query, None, ExplainMode::Tree).await?.plan;
        let scanned = self.reader.scanned_tables(&plan).await?;
        tables.add_those_of(self.reader, &plan, &scanned).await?;
        let mut usages = usage::of(&plan, &scanned, tables);

        // A plan does not say which order it takes from an index.
        let walks_index =
            |it: &Usage| it.is_large() && it.walk.is_some_and(|walk| walk.is_by_index);
        if usages.iter().any(walks_index) {
            let sorted = self.reader.explain(query, None, ExplainMode::SortedTree).await?.plan;
            for twin in usage::of(&sorted, &scanned, tables) {
                let is_twin = |it: &&mut Usage| it.aliases.first() == twin.aliases.first();
                if let Some(own) = usages.iter_mut().find(is_twin).filter(|it| walks_index(it)) {
                    own.orders = twin.orders;
                }
            }
        }
        valid_keys::keep(self.reader, &mut usages).await?;

        let (cost_before, query) = (plan.total_cost(), self.query.into());
        let mut advice = Advice { cost_before, query, ..Advice::default() };
        advice
            .caveats
            .extend((plan.is_cut || plan.has_cut_expressions).then_some(Caveat::PlanPartlyRead));
        self.note_what_is_unknown(&usages, &mut advice);
        let (mut for_btrees, mut searched) = (Vec::new(), Vec::new());
        for mut usage in usages {
            if self.is_late() {
                return Ok(None);
            }
            if usage.is_large() && usage.cost >= LEAST_SAVING && self.values != Values::Supposed {
                usage.predicate = partial::of_fixed_tests(self.reader, &usage).await?;
            }
            let found = searches::of(self.reader, &usage).await?;
            advice.obstacles.extend(found.obstacles);
            if found.is_decisive && !found.indexes.is_empty() {
                // Beside that index, the planner might leave a B-tree on this table unused.
                (usage.comparisons, usage.orders, usage.predicate) = Default::default();
            }
            searched.extend(found.indexes);
            for_btrees.push(usage);
        }

        if !self.add_btrees(&for_btrees, &mut advice).await? {
            return Ok(None);
        }
        for usage in &for_btrees {
            if self.is_late() {
                return Ok(None);
            }
            let is_helped = advice.indexes.iter().any(|index| index.table_oid == usage.oid);
            if !is_helped && walks::is_risky(self.reader, usage).await? {
                self.end_walk(usage, &mut advice).await?;
            }
        }
        searched.retain(|own| advice.indexes.iter().all(|btree| btree.table_oid != own.table_oid));
        advice.indexes.extend(distinct(searched.into_iter(), usize::MAX));
        advice.caveats = distinct(advice.caveats.into_iter(), usize::MAX);
        advice.obstacles = distinct(advice.obstacles.into_iter(), usize::MAX);
        Ok(Some(advice))
    }

    /// Adds the B-trees that would lower the cost, and says whether there was time to choose them.
    async fn add_btrees(
        &mut self,
        usages: &[Usage<'_>],
        advice: &mut Advice,
    ) -> Result<bool, Error> {
        let Some(mut trials) = self.trials() else {
            advice.indexes = candidates::to_guess(usages);
            return Ok(true);
        };
        let Some(choice) = trials.choose(candidates::to_try(usages), advice.cost_before).await?
        else {
            return Ok(false);
        };
        (advice.indexes, advice.cost_after) = (choice.indexes, Some(choice.cost));
        Ok(true)
    }

    async fn end_walk(&mut self, usage: &Usage<'_>, advice: &mut Advice) -> Result<(), Error> {
        let mut is_ended = self.add_if_used(walks::cure(usage), usage, advice).await?;
        if !is_ended && self.values != Values::Supposed {
            let partial = walks::cure_for_values(self.reader, usage).await?;
            is_ended = self.add_if_used(partial, usage, advice).await?;
        }
        if !is_ended && self.hypopg.is_none() {
            let guess = walks::cure_by_sorting(usage);
            is_ended = guess.is_some();
            advice.indexes.extend(guess);
        }
        if is_ended {
            advice.hidden_cost += usage.cost;
        } else {
            let has_given_values = self.values == Values::Given;
            advice.caveats.push(Caveat::Walk { risk: walks::risk(usage), has_given_values });
        }
        Ok(())
    }

    async fn add_if_used(
        &mut self,
        cure: Option<Index>,
        usage: &Usage<'_>,
        advice: &mut Advice,
    ) -> Result<bool, Error> {
        let Some(cure) = cure else { return Ok(false) };
        let guessed_cost = walks::guessed_cost(usage, &cure);
        let offered = [advice.indexes.as_slice(), std::slice::from_ref(&cure)].concat();
        let (indexes, cost_after) = match self.trials() {
            Some(mut trials) => {
                let choice = trials.plan_with(&offered).await?;
                // hypopg makes the descent of an index too cheap, which can tip a short walk.
                if !choice.indexes.contains(&cure) || choice.cost_of_last >= usage.cost {
                    return Ok(false);
                }
                (choice.indexes, Some(choice.cost))
            }
            None if guessed_cost < usage.cost => (offered, None),
            None => return Ok(false),
        };
        (advice.indexes, advice.cost_after) = (indexes, cost_after);
        Ok(true)
    }

    fn note_what_is_unknown(&self, usages: &[Usage], advice: &mut Advice) {
        for usage in usages.iter().filter(|usage| usage.is_wasteful()) {
            advice.caveats.extend(usage.has_refused_key.then_some(Caveat::RefusedKey));
            for found in usage.comparisons.iter().filter(|_| self.values != Values::Given) {
                let is_unknown = found.operand == Operand::Placeholder;
                if found.test == Test::HiddenByPlaceholder
                    || (found.test == Test::Range && is_unknown)
                {
                    advice.caveats.push(Caveat::HiddenValue);
                } else if found.test == Test::Equal && is_unknown && found.key.is_column {
                    let columns = usage.table.columns_of(&found.key);
                    let rare =
                        columns.filter_map(|it| Some((it.name.clone(), it.rare_value.clone()?)));
                    advice.rare_values.extend(rare);
                }
            }
        }
    }

    fn trials(&mut self) -> Option<Trials<'_, 's>> {
        let (hypopg, query, deadline_ms) = (self.hypopg?, self.query, self.deadline_ms);
        Some(Trials { reader: self.reader, hypopg, query, deadline_ms })
    }

    fn is_late(&self) -> bool {
        self.reader.now_ms() >= self.deadline_ms
    }
}
