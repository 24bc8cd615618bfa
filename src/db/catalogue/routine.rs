//! A function, procedure or aggregate.

use serde::Deserialize;

use super::Printed;
use crate::sql::QualifiedName;

#[derive(Debug, Deserialize)]
pub struct Routine {
    pub name: QualifiedName,
    pub kind: RoutineKind,
    /// As in `integer, text`, which tells it from its overloads.
    pub argument_types: String,
    /// As `ALTER` and `COMMENT ON` need them.
    pub identity_arguments: String,
    /// The statement that creates it.
    pub definition: Printed,
    pub comment: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
pub enum RoutineKind {
    #[serde(rename = "f", alias = "w")]
    Function,
    #[serde(rename = "p")]
    Procedure,
    #[serde(rename = "a")]
    Aggregate,
}

impl RoutineKind {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Function => "function",
            Self::Procedure => "procedure",
            Self::Aggregate => "aggregate",
        }
    }
}
