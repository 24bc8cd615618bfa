//! Counts a forecast's work and memory as they are spent. A short script can ask for a great deal
//! of both, as when each new table copies the indexes of the previous one twice.

use std::{cell::Cell, rc::Rc};

use crate::sql::Node;

const MOST_MEGABYTES: usize = 48;
/// One step of work is about the time that it takes to look up a table.
const MOST_STEPS: usize = 20_000_000;

/// These are estimates of what each thing takes in memory, with its share of the maps that lead to
/// it.
pub mod bytes {
    pub const TABLE: usize = 1_200;
    pub const COLUMN: usize = 280;
    /// A part is an index, a constraint, a trigger or a policy.
    pub const PART: usize = 450;
    pub const DEPENDENCY: usize = 160;
    /// An entry of a map takes this much, not counting its text.
    pub const ENTRY: usize = 120;
}

/// The running totals. A clone shares them with the original.
#[derive(Default, Clone)]
pub struct Meter(Rc<Spent>);

#[derive(Default)]
struct Spent {
    steps: Cell<usize>,
    bytes: Cell<usize>,
}

impl Meter {
    pub fn charge_work(&self, steps: usize) {
        self.0.steps.update(|spent| spent.saturating_add(steps));
    }

    /// Charges for one more walk over `node`, and says whether that is within the limit.
    pub fn affords(&self, node: &Node) -> bool {
        self.charge_work(usize::from(node.text_range().len()));
        !self.is_exhausted()
    }

    pub fn charge_memory(&self, bytes: usize) {
        self.0.bytes.update(|spent| spent.saturating_add(bytes));
    }

    pub fn memory_used(&self) -> usize {
        self.0.bytes.get()
    }

    pub fn is_exhausted(&self) -> bool {
        self.0.steps.get() > MOST_STEPS || self.is_full()
    }

    /// Names the limit that has been passed, for an error message.
    pub fn passed_limit(&self) -> Option<String> {
        self.is_exhausted().then(|| match self.is_full() {
            true => format!("{MOST_MEGABYTES} MB of memory"),
            false => format!("{} million steps of work", MOST_STEPS / 1_000_000),
        })
    }

    fn is_full(&self) -> bool {
        self.memory_used() > MOST_MEGABYTES * 1_000_000
    }
}
