//! Follows the script's transactions: their savepoints, the locks that they pile up, and the
//! statements that need a commit before them.

use std::ops::Range;

use super::{Done, Predictor, remakes::Outage};
use crate::{
    analysis::forecast::{Step, TableEffect, stop::Stop, world::World},
    sql::{Node, Tree},
};

/// Each savepoint is a copy of the whole model, so few are kept.
const MOST_OPEN: usize = 2;
const MOST_COPIES: usize = 50;
const MOST_COPIED_BYTES: usize = 10_000_000;
const BYTES_COPIED_PER_STEP: usize = 100;

#[derive(Default)]
pub struct Savepoints {
    /// The newest savepoint comes last.
    open: Vec<(String, World)>,
    copies: usize,
}

/// A statement that fails, or may fail, if it shares a transaction with the earlier statement
/// `since`.
pub struct NeedsCommit {
    since: usize,
    number: usize,
    reason: String,
    is_sure: bool,
}

impl Predictor {
    pub(super) fn fail_unless_committed(&mut self, since: usize, reason: String, is_sure: bool) {
        let is_sure = is_sure && self.last_unfollowed < since;
        self.needs_commit.push(NeedsCommit {
            since,
            number: self.step.number,
            reason: self.metered(reason),
            is_sure,
        });
    }

    pub(super) fn save(&mut self, node: &Node) -> Done {
        let name = node.first_child().ok_or_else(Stop::unmodelled)?.plain_name();
        let Savepoints { open, copies } = &mut self.savepoints;
        *copies += 1;
        open.retain(|(other, _)| *other != name);
        open.drain(..open.len().saturating_sub(MOST_OPEN - 1));
        let meter = &self.world.meter;
        if *copies <= MOST_COPIES && meter.memory_used() <= MOST_COPIED_BYTES {
            meter.charge_work(meter.memory_used() / BYTES_COPIED_PER_STEP);
            meter.charge_memory(if *copies <= MOST_OPEN { meter.memory_used() } else { 0 });
            open.push((name, self.world.clone()));
        }
        Ok(())
    }

    pub(super) fn roll_back(&mut self, node: &Node) -> Done {
        let name = node.first_child().map(|name| name.plain_name());
        let Savepoints { open, copies } = &mut self.savepoints;
        *copies += 1;
        match open.iter().find(|(own, _)| Some(own) == name.as_ref() && *copies <= MOST_COPIES) {
            Some((_, saved)) => {
                self.world.meter.charge_work(
                    self.world.meter.memory_used().min(MOST_COPIED_BYTES) / BYTES_COPIED_PER_STEP,
                );
                self.world.restore(saved);
            }
            None => {
                self.world.doubted_since.get_or_insert(self.step.number);
                self.unknown("What it undoes still counts in the predictions after it.");
            }
        }
        Ok(())
    }

    /// Adds the findings that depend on which statements commit together. The script is one
    /// transaction, unless a statement refuses that. Then each of its `parts` is one.
    pub(super) fn join_in_transactions(
        &mut self,
        steps: &mut [Step],
        parts: &[Range<usize>],
        asks_for_parts: bool,
        outages: &[Outage],
    ) {
        let whole = 0..steps.len();
        let transactions = match steps.iter().find(|step| step.needs_own_transaction) {
            Some(alone) => {
                let rest = match (steps.len(), parts.len() == steps.len()) {
                    (1, _) => "",
                    (_, true) => " So each statement is taken to commit by itself.",
                    _ => {
                        " So each statement outside a BEGIN and its COMMIT is taken to commit by itself."
                    }
                };
                self.notes.push(format!(
                    "Statement {} cannot run inside a transaction.{rest}",
                    alone.number
                ));
                parts
            }
            None if asks_for_parts => {
                self.notes.push("The script asks to commit in steps, so each statement outside a BEGIN and its COMMIT is taken to commit by itself.".into());
                parts
            }
            None => std::slice::from_ref(&whole),
        };
        let are_together = |first: usize, last: usize| {
            let own = transactions.get(transactions.partition_point(|own| own.end < first));
            first >= last || own.is_some_and(|own| own.start < first && last <= own.end)
        };
        for NeedsCommit { since, number, reason, is_sure } in std::mem::take(&mut self.needs_commit)
        {
            self.with_earlier_step(steps, number, |this| match is_sure {
                _ if !are_together(since, number) => {}
                true => {
                    this.step.safer.clear();
                    this.fail(reason);
                }
                false => this.warn_of_change(reason),
            });
        }
        // For each statement, this holds an object that clients would lack if there were a commit
        // just before it.
        let mut open: Vec<Option<&Outage>> = vec![None; steps.len()];
        for outage @ Outage { first, last, what } in outages {
            self.world.meter.charge_work(last.saturating_sub(*first) / 8);
            open.get_mut(*first..*last).into_iter().flatten().for_each(|own| *own = Some(outage));
            if !are_together(*first, *last) {
                let change = format!(
                    "Clients cannot use the {what} from here until statement {last}. Put these between a BEGIN and a COMMIT."
                );
                self.with_earlier_step(steps, *first, |this| this.warn_of_change(change));
            }
        }
        // A safer sequence commits as it goes, so none is offered while an object is missing.
        steps
            .iter_mut()
            .zip(&open)
            .filter(|(_, outage)| outage.is_some())
            .for_each(|(step, _)| step.safer.clear());
        for transaction in transactions {
            self.pile_up_locks(steps.get_mut(transaction.clone()).unwrap_or_default(), &open);
        }
    }

    /// Warns of scans that run under an earlier statement's lock. A lock is held until the commit,
    /// so it blocks for as long as all that follows takes.
    fn pile_up_locks(&self, steps: &mut [Step], outages: &[Option<&Outage>]) {
        let mut held: Option<(usize, TableEffect)> = None;
        for step in steps {
            let strongest =
                step.effects.iter().rev().max_by_key(|effect| effect.blocks_as).cloned();
            let is_as_strong = |earlier: &TableEffect| {
                strongest.as_ref().is_some_and(|own| {
                    own.table == earlier.table && own.blocks_as >= earlier.blocks_as
                })
            };
            if let Some((number, earlier)) =
                held.as_ref().filter(|(_, earlier)| !is_as_strong(earlier))
                && step.effects.iter().any(|effect| effect.scans)
            {
                step.blocks_otherwise = true;
                let advice = match outages.get(step.number - 1).copied().flatten() {
                    Some(Outage { last, what, .. }) => format!(
                        "Do not commit before statement {last} is done, or clients lose the {what}."
                    ),
                    None => "Commit between the two.".into(),
                };
                step.warnings.push(format!(
                    "While it reads every row, the transaction still holds the {} on {} from statement {number}, \
                     which blocks {}. {advice}",
                    earlier.lock,
                    self.world.table(earlier.table).original_name.as_deref().unwrap_or_default(),
                    earlier.blocks_as.blocks()
                ));
            }
            let is_stronger = |own: &TableEffect| {
                own.blocks_as.blocks_writes()
                    && held.as_ref().is_none_or(|(_, earlier)| own.blocks_as > earlier.blocks_as)
            };
            if let Some(own) = strongest.filter(is_stronger) {
                held = Some((step.number, own));
            }
        }
    }
}
