//! Counts a review's work and memory as they are spent. A short script can ask for a great deal of
//! both, as when each table copies the indexes of the last one twice.

use std::{cell::Cell, rc::Rc};

use crate::sql::Node;

const MOST_MEGABYTES: usize = 48;
/// A step is about one look at a table.
const MOST_STEPS: usize = 20_000_000;

/// What each thing takes in memory, with its share of the maps that lead to it.
pub mod bytes {
    pub const TABLE: usize = 1_200;
    pub const COLUMN: usize = 280;
    /// An index, a constraint, a trigger or a policy.
    pub const PART: usize = 450;
    pub const DEPENDENCY: usize = 160;
    /// An entry of a map, beside its text.
    pub const ENTRY: usize = 120;
}

/// A copy counts on the same meter.
#[derive(Default, Clone)]
pub struct Meter(Rc<Spent>);

#[derive(Default)]
struct Spent {
    steps: Cell<usize>,
    bytes: Cell<usize>,
}

impl Meter {
    pub fn work(&self, steps: usize) {
        self.0.steps.update(|spent| spent.saturating_add(steps));
    }

    /// Charges for one more walk over `node`, and says whether that is within the limit.
    pub fn affords(&self, node: &Node) -> bool {
        self.work(usize::from(node.text_range().len()));
        !self.is_spent()
    }

    pub fn keep(&self, bytes: usize) {
        self.0.bytes.update(|spent| spent.saturating_add(bytes));
    }

    pub fn kept(&self) -> usize {
        self.0.bytes.get()
    }

    pub fn is_spent(&self) -> bool {
        self.0.steps.get() > MOST_STEPS || self.is_full()
    }

    /// The limit that has been passed, for a message.
    pub fn passed_limit(&self) -> Option<String> {
        self.is_spent().then(|| match self.is_full() {
            true => format!("{MOST_MEGABYTES} MB of memory"),
            false => format!("{} million steps of work", MOST_STEPS / 1_000_000),
        })
    }

    fn is_full(&self) -> bool {
        self.kept() > MOST_MEGABYTES * 1_000_000
    }
}
