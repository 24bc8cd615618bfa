//! Holds the findings that a later statement may put right. Each is recorded where it arises, with
//! a test that is tried on the model once the whole script has been applied.

use super::Predictor;
use crate::analysis::forecast::{Break, Evidence, Step, meter::bytes, world::ObjectKey};

pub struct Followup {
    number: usize,
    finding: Finding,
    holds: Box<dyn Fn(&Predictor) -> bool>,
}

enum Finding {
    /// This is an index into the statement's breaks.
    Break(usize),
    Change(String),
    Unknown(String),
}

impl Predictor {
    /// Reports an object that still exists, but no longer works as it did.
    pub(super) fn break_kept(&mut self, key: ObjectKey, found_by: Evidence, reason: String) {
        let (kind, name) = self.world.describe(key);
        self.add_break(Break { kind, name, found_by, reason, mended_later: false, is_kept: true });
    }

    /// Reports a break, which counts as mended unless `holds` is still true at the end of the
    /// script.
    pub(super) fn break_while(
        &mut self,
        key: ObjectKey,
        found_by: Evidence,
        reason: String,
        holds: impl Fn(&Self) -> bool + 'static,
    ) {
        self.follow(Finding::Break(self.step.breaks.len()), holds);
        self.break_kept(key, found_by, reason);
    }

    /// Warns of a change, provided that `holds` is true at the end of the script.
    pub(super) fn warn_while(&mut self, change: String, holds: impl Fn(&Self) -> bool + 'static) {
        self.follow(Finding::Change(self.metered(change)), holds);
    }

    /// Reports an unknown, provided that `holds` is true at the end of the script.
    pub(super) fn unknown_while(
        &mut self,
        reason: String,
        holds: impl Fn(&Self) -> bool + 'static,
    ) {
        self.follow(Finding::Unknown(self.metered(reason)), holds);
    }

    fn follow(&mut self, finding: Finding, holds: impl Fn(&Self) -> bool + 'static) {
        self.world.meter.charge_memory(2 * bytes::ENTRY);
        self.followups.push(Followup { number: self.step.number, finding, holds: Box::new(holds) });
    }

    pub(super) fn follow_up(&mut self, steps: &mut [Step]) {
        for Followup { number, finding, holds } in std::mem::take(&mut self.followups) {
            let holds = holds(self);
            self.with_earlier_step(steps, number, |this| match finding {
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
    pub(super) fn with_earlier_step(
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
