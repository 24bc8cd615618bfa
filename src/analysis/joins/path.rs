//! One way from a table to another, as a list of joins.

use super::step::{Join, Step, Turn};

pub struct Path {
    pub joins: Vec<Join>,
}

impl Path {
    pub(super) fn new(steps: &[&Step]) -> Self {
        let mut joins = Vec::new();
        let mut previous = None;
        for &step in steps {
            match previous.and_then(|climb| step.join_past(climb)) {
                Some(shortcut) => {
                    joins.pop();
                    joins.push(shortcut);
                }
                None => joins.push(step.join_after(previous)),
            }
            previous = Some(step);
        }
        Self { joins }
    }

    /// Whether any of its joins is a guess.
    pub fn is_inferred(&self) -> bool {
        self.joins.iter().any(|join| join.evidence.is_some())
    }

    pub fn worst_turn(&self) -> Option<Turn> {
        self.joins.iter().filter_map(|join| join.turn).max()
    }

    pub(super) fn gives_no_rows(&self) -> bool {
        self.joins.iter().any(|join| join.is_always_null)
    }

    pub(super) fn length(&self) -> usize {
        self.joins.len()
    }

    pub(super) fn ties_with(&self, other: &Self) -> bool {
        let rank = |path: &Self| {
            (path.gives_no_rows(), path.worst_turn(), path.is_inferred(), path.length())
        };
        rank(self) == rank(other)
    }

    /// Whether the two differ in nothing but the names of their constraints.
    pub(super) fn joins_like(&self, other: &Self) -> bool {
        let unnamed = |join: &Join| Join { constraint: String::new(), ..join.clone() };
        self.joins.iter().map(unnamed).eq(other.joins.iter().map(unnamed))
    }
}
