//! A type that SQL alone can make.

use serde::Deserialize;

use super::Printed;
use crate::sql::{Identifier, QualifiedName};

#[derive(Debug, Clone, Deserialize)]
pub struct Type {
    pub name: QualifiedName,
    pub shape: Shape,
    pub comment: Option<String>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shape {
    Enum(Vec<String>),
    Composite(Vec<Attribute>),
    Domain(DomainShape),
    Range(Range),
}

#[derive(Debug, Clone, Deserialize)]
pub struct Attribute {
    pub name: Identifier,
    pub r#type: String,
    pub collation: Option<String>,
    pub comment: Option<String>,
}

#[derive(Debug, Clone, Deserialize)]
pub struct DomainShape {
    pub base_type: String,
    pub collation: Option<String>,
    pub default: Option<Printed>,
    /// This is false if `NOT NULL` is among the constraints, as it is from PostgreSQL 17 on.
    pub is_not_null: bool,
    pub constraints: Vec<DomainConstraint>,
}

#[derive(Debug, Clone, Deserialize)]
pub struct DomainConstraint {
    pub name: Identifier,
    pub definition: Printed,
    pub is_valid: bool,
    pub comment: Option<String>,
}

/// An option is `None` where it has its default.
#[derive(Debug, Clone, Deserialize)]
pub struct Range {
    pub subtype: String,
    pub operator_class: Option<String>,
    pub collation: Option<String>,
    pub canonical: Option<String>,
    pub difference: Option<String>,
    /// A range has a multirange only from PostgreSQL 14 on.
    pub multirange: Option<String>,
}

impl Type {
    pub fn has_locked_text(&self) -> bool {
        let Shape::Domain(domain) = &self.shape else { return false };
        let constraints = domain.constraints.iter().map(|constraint| &constraint.definition);
        constraints.chain(&domain.default).any(Printed::is_locked)
    }
}
