//! Findings that a later statement may put right. Each is made where it arises, with a test that is
//! tried on the schema as the whole script leaves it.

use super::Predictor;
use crate::analysis::forecast::{Break, Evidence, Step, meter::bytes, world::Key};

pub struct Followup {
    number: usize,
    finding: Finding,
    holds: Box<dyn Fn(&Predictor) -> bool>,
}

enum Finding {
    /// Its place among the statement's breaks.
    Break(usize),
    Change(String),
    Unknown(String),
}

impl Predictor {
    /// For an object that stays, and no longer works as it did.
    pub(super) fn break_kept(&mut self, key: Key, found_by: Evidence, reason: String) {
        let (kind, name) = self.world.describe(key);
        self.add_break(Break { kind, name, found_by, reason, mended_later: false, is_kept: true });
    }

    pub(super) fn break_while(
        &mut self,
        key: Key,
        found_by: Evidence,
        reason: String,
        holds: impl Fn(&Self) -> bool + 'static,
    ) {
        self.follow(Finding::Break(self.step.breaks.len()), holds);
        self.break_kept(key, found_by, reason);
    }

    pub(super) fn warn_while(&mut self, change: String, holds: impl Fn(&Self) -> bool + 'static) {
        self.follow(Finding::Change(self.charged(change)), holds);
    }

    pub(super) fn unknown_while(
        &mut self,
        reason: String,
        holds: impl Fn(&Self) -> bool + 'static,
    ) {
        self.follow(Finding::Unknown(self.charged(reason)), holds);
    }

    fn follow(&mut self, finding: Finding, holds: impl Fn(&Self) -> bool + 'static) {
        self.world.meter.keep(2 * bytes::ENTRY);
        self.followups.push(Followup { number: self.step.number, finding, holds: Box::new(holds) });
    }

    pub(super) fn follow_up(&mut self, steps: &mut [Step]) {
        for Followup { number, finding, holds } in std::mem::take(&mut self.followups) {
            let holds = holds(self);
            self.back_at(steps, number, |this| match finding {
                Finding::Break(place) => this
                    .step
                    .breaks
                    .get_mut(place)
                    .into_iter()
                    .for_each(|broken| broken.mended_later = !holds),
                Finding::Change(change) if holds => this.warn_of_change(change),
                Finding::Unknown(reason) if holds => this.unknown(reason),
                _ => {}
            });
        }
    }

    /// Makes an earlier statement the current one again, so that `add` can add findings to it.
    pub(super) fn back_at(
        &mut self,
        steps: &mut [Step],
        number: usize,
        add: impl FnOnce(&mut Self),
    ) {
        if let Some(step) = steps.get_mut(number.wrapping_sub(1)) {
            std::mem::swap(&mut self.step, step);
            add(self);
            std::mem::swap(&mut self.step, step);
        }
    }
}
