//! Reads the parts that a statement must have, and says why a statement is followed no further.

use crate::sql::{Kind, Name, Node, Tree};

/// The reason why the forecast cannot follow a statement to its end.
pub enum Stop {
    /// The statement names something that does not exist, such as `relation orders`.
    Missing(String),
    /// Postgres would refuse the statement, for this reason.
    Fails(String),
    /// The statement's effect cannot be predicted, for this reason.
    Unknown(String),
}

impl Stop {
    pub fn unmodelled() -> Self {
        Self::Unknown("The review has no model of this form of statement.".into())
    }
}

/// A part that is not where we expect it means a form of statement that we do not know.
pub trait Required: Tree {
    fn required(&self, kind: Kind) -> Result<Node, Stop> {
        self.child(kind).ok_or_else(Stop::unmodelled)
    }

    fn required_expression(&self) -> Result<Node, Stop> {
        self.expression().ok_or_else(Stop::unmodelled)
    }

    fn required_path(&self) -> Result<Name, Stop> {
        self.path().ok_or_else(Stop::unmodelled)
    }
}

impl Required for Node {}
