//! The script's transactions: their savepoints, the locks that they pile up, and what needs a commit.

use std::ops::Range;

use super::{Done, Predictor, remakes::Gap};
use crate::{
    analysis::forecast::{Step, Touch, syntax::Stop, world::World},
    sql::{Node, Tree},
};

/// Each is a copy of the world, which bounds these.
const MOST_OPEN: usize = 2;
const MOST_COPIES: usize = 50;
const MOST_COPIED_BYTES: usize = 10_000_000;
const BYTES_COPIED_PER_STEP: usize = 100;

#[derive(Default)]
pub struct Savepoints {
    /// The newest last.
    open: Vec<(String, World)>,
    copies: usize,
}

/// A statement that fails, or may, in the transaction of an earlier one.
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
            reason: self.charged(reason),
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
        if *copies <= MOST_COPIES && meter.kept() <= MOST_COPIED_BYTES {
            meter.work(meter.kept() / BYTES_COPIED_PER_STEP);
            meter.keep(if *copies <= MOST_OPEN { meter.kept() } else { 0 });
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
                self.world
                    .meter
                    .work(self.world.meter.kept().min(MOST_COPIED_BYTES) / BYTES_COPIED_PER_STEP);
                self.world.restore(saved);
            }
            None => {
                self.world.doubted_since.get_or_insert(self.step.number);
                self.unknown("What it undoes still counts in the predictions after it.");
            }
        }
        Ok(())
    }

    /// The script is one transaction, unless a statement refuses that. Then each of its `parts` is one.
    pub(super) fn join_in_transactions(
        &mut self,
        steps: &mut [Step],
        parts: &[Range<usize>],
        gaps: &[Gap],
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
            None => std::slice::from_ref(&whole),
        };
        let are_together = |first: usize, last: usize| {
            let own = transactions.get(transactions.partition_point(|own| own.end < first));
            first >= last || own.is_some_and(|own| own.start < first && last <= own.end)
        };
        for NeedsCommit { since, number, reason, is_sure } in std::mem::take(&mut self.needs_commit)
        {
            self.back_at(steps, number, |this| match is_sure {
                _ if !are_together(since, number) => {}
                true => {
                    this.step.safer.clear();
                    this.fail(reason);
                }
                false => this.warn_of_change(reason),
            });
        }
        // For each statement, a gap that a commit before it would leave open.
        let mut open: Vec<Option<&Gap>> = vec![None; steps.len()];
        for gap @ Gap { first, last, what } in gaps {
            self.world.meter.work(last.saturating_sub(*first) / 8);
            open.get_mut(*first..*last).into_iter().flatten().for_each(|own| *own = Some(gap));
            if !are_together(*first, *last) {
                let change = format!(
                    "Clients cannot use the {what} from here until statement {last}. Put these between a BEGIN and a COMMIT."
                );
                self.back_at(steps, *first, |this| this.warn_of_change(change));
            }
        }
        // A safer sequence commits as it goes.
        steps
            .iter_mut()
            .zip(&open)
            .filter(|(_, gap)| gap.is_some())
            .for_each(|(step, _)| step.safer.clear());
        for transaction in transactions {
            self.pile_up_locks(steps.get_mut(transaction.clone()).unwrap_or_default(), &open);
        }
    }

    /// A lock is held until the commit, so it blocks for as long as all that follows takes.
    fn pile_up_locks(&self, steps: &mut [Step], gaps: &[Option<&Gap>]) {
        let mut held: Option<(usize, Touch)> = None;
        for step in steps {
            let strongest = step.touches.iter().rev().max_by_key(|touch| touch.blocks_as).cloned();
            let is_as_strong = |earlier: &Touch| {
                strongest.as_ref().is_some_and(|own| {
                    own.table == earlier.table && own.blocks_as >= earlier.blocks_as
                })
            };
            if let Some((number, earlier)) =
                held.as_ref().filter(|(_, earlier)| !is_as_strong(earlier))
                && step.touches.iter().any(|touch| touch.scans)
            {
                step.blocks_otherwise = true;
                let advice = match gaps.get(step.number - 1).copied().flatten() {
                    Some(Gap { last, what, .. }) => format!(
                        "Do not commit before statement {last} is done, or clients lose the {what}."
                    ),
                    None => "Commit between the two.".into(),
                };
                step.warnings.push(format!(
                    "While it reads every row, the transaction still holds the {} on {} from statement {number}, \
                     which blocks {}. {advice}",
                    earlier.lock,
                    self.world.table(earlier.table).first_name.as_deref().unwrap_or_default(),
                    earlier.blocks_as.blocks()
                ));
            }
            let is_stronger = |own: &Touch| {
                own.blocks_as.blocks_writes()
                    && held.as_ref().is_none_or(|(_, earlier)| own.blocks_as > earlier.blocks_as)
            };
            if let Some(own) = strongest.filter(is_stronger) {
                held = Some((step.number, own));
            }
        }
    }
}
