//! The script as one transaction: its savepoints, and the locks that it piles up.

use super::{Done, Predictor};
use crate::tools::forecast::{
    Step, Touch,
    syntax::{Node, Stop, Tree},
    world::World,
};

/// Each is a copy of the world, which bounds these.
const MOST_OPEN: usize = 2;
const MOST_COPIES: usize = 50;

#[derive(Default)]
pub struct Savepoints {
    /// The newest last.
    open: Vec<(String, World)>,
    copies: usize,
}

impl Predictor {
    pub(super) fn save(&mut self, node: &Node) -> Done {
        let name = node.first_child().ok_or_else(Stop::unmodelled)?.word();
        let Savepoints { open, copies } = &mut self.savepoints;
        *copies += 1;
        open.retain(|(other, _)| *other != name);
        open.drain(..open.len().saturating_sub(MOST_OPEN - 1));
        open.extend((*copies <= MOST_COPIES).then(|| (name, self.world.clone())));
        Ok(())
    }

    pub(super) fn roll_back(&mut self, node: &Node) -> Done {
        let name = node.first_child().map(|name| name.word());
        let Savepoints { open, copies } = &mut self.savepoints;
        *copies += 1;
        match open.iter().find(|(own, _)| Some(own) == name.as_ref() && *copies <= MOST_COPIES) {
            Some((_, saved)) => self.world = saved.clone(),
            None => {
                self.world.doubted_since.get_or_insert(self.step.number);
                self.unknown("What it undoes still counts in the predictions after it.");
            }
        }
        Ok(())
    }

    /// A lock is held until the script commits, so it blocks for as long as all that follows takes.
    pub(super) fn join_in_transaction(&mut self, steps: &mut [Step]) {
        if let Some(alone) = steps.iter().find(|step| step.needs_own_transaction) {
            let rest = if steps.len() > 1 {
                " So each statement is taken to commit by itself."
            } else {
                ""
            };
            self.notes
                .push(format!("Statement {} cannot run inside a transaction.{rest}", alone.number));
            return;
        }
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
                step.warnings.push(format!(
                    "While it reads every row, the transaction still holds the {} on {} from statement {number}, \
                     which blocks {}. Commit between the two.",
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
