//! What the search found for one statement.

use super::{
    index::Index,
    reasons::{Caveat, Obstacle, Skip},
};

pub enum Verdict {
    Advised(Advice),
    Skipped(Skip),
}

#[derive(Default)]
pub struct Advice {
    pub caveats: Vec<Caveat>,
    pub obstacles: Vec<Obstacle>,
    pub(super) indexes: Vec<Index>,
    pub(super) cost_before: f64,
    /// This is the cost with all of `indexes` that are B-trees. Only hypopg can tell it.
    pub(super) cost_after: Option<f64>,
    /// The walks that `indexes` end may cost this much more than `cost_before` admits.
    pub(super) hidden_cost: f64,
    /// These columns have few values and are compared with a placeholder. Each comes with its rarest.
    pub(super) rare_values: Vec<(String, String)>,
    /// The statement as it was planned.
    pub(super) query: String,
}

impl Verdict {
    pub fn advice(&self) -> Option<&Advice> {
        match self {
            Self::Advised(advice) => Some(advice),
            Self::Skipped(_) => None,
        }
    }
}

impl Advice {
    pub fn index_count(&self) -> usize {
        self.indexes.len()
    }
}
