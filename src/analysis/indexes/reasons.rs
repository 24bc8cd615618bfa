//! What the search has to say beside its indexes. The tool puts each into words.

use crate::db::{Rejection, RowReading};

/// Why a statement got no advice.
pub enum Skip {
    OutOfTime,
    /// Another session has locked something that its plan needs.
    Locked,
    /// It is not a query, an UPDATE or a DELETE, and holds none.
    NotAQuery,
    /// The caller may see no rows, and planning it could read some.
    MayReadRows(RowReading),
    /// Only the code is kept, since the message may hold a value that the caller may not see.
    FunctionFailed {
        sqlstate: String,
    },
    Rejected(Rejection),
    Unexpected(String),
}

/// Why an index that would help may have been missed.
#[derive(PartialEq)]
pub enum Caveat {
    PlanPartlyRead,
    /// The statement tests an expression that no index may hold.
    RefusedKey,
    /// A placeholder hides a range, pattern or key that matters.
    HiddenValue,
    /// A scan under LIMIT may be long, and the planner would take no index that ends it.
    Walk {
        risk: Risk,
        has_given_values: bool,
    },
}

/// What must change before an index can help. Each `creation` is a CREATE INDEX statement.
#[derive(PartialEq)]
pub enum Obstacle {
    /// A pattern needs pg_trgm, which is not installed.
    NoTrigrams { creation: String },
    /// The rows are sorted by more than a bare distance. There is no `creation` if the index exists.
    DistanceNotBare { key: String, operator: String, creation: Option<String> },
    /// The vector has too many dimensions for HNSW, but would fit as a `halfvec`.
    NeedsHalfvec { dimensions: u32, most: u32 },
    /// The vector would fit only as bits.
    NeedsQuantizing { type_name: String, dimensions: u32, most: u32 },
    /// The vector's type does not say how many dimensions it has.
    NoDimensions { type_name: String },
}

/// What the planner's costs do not tell about a suggested index.
#[derive(Clone)]
pub enum Reason {
    /// It helps only if a placeholder is a rare value of one of these columns.
    OnlyForRareValues { columns: Vec<String> },
    /// It is no B-tree, so hypopg could not try it.
    ServesOperator { operator: String, method: String, has_row_security: bool },
    /// It leads straight to the rows that a scan under LIMIT looks for.
    EndsWalk(Risk),
    /// It does so for the statement's own values alone, since the planner would take no other.
    EndsWalkForValues(Risk),
    /// Reading and sorting all of its rows is cheaper than that scan.
    ReplacesWalk(Risk),
}

/// The worst case of a scan that the planner expects LIMIT to end early.
#[derive(Clone, Copy, PartialEq)]
pub struct Risk {
    pub rows: f64,
    pub cost: f64,
}
