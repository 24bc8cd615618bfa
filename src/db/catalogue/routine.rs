//! A function, procedure or aggregate.

use serde::Deserialize;

use super::Printed;
use crate::sql::QualifiedName;

#[derive(Debug, Clone, Deserialize)]
pub struct Routine {
    pub name: QualifiedName,
    pub kind: RoutineKind,
    /// A list such as `integer, text`, which tells it from its overloads.
    pub argument_types: String,
    /// The arguments in the form that `ALTER` and `COMMENT ON` need.
    pub identity_arguments: String,
    /// What follows `RETURNS`. A procedure has none.
    pub result: Option<String>,
    pub is_window: bool,
    pub default_count: u16,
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
