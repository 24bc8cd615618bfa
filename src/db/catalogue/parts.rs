//! What belongs to a relation and has a name of its own.

use serde::Deserialize;

use super::{Printed, Setting};
use crate::sql::{Identifier, QualifiedName};

/// Each list is in the order of its names.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Parts {
    pub constraints: Vec<Part<Constraint>>,
    /// These include the indexes of constraints, which have their constraints' names.
    pub indexes: Vec<Part<Index>>,
    pub triggers: Vec<Part<Reaction>>,
    pub rules: Vec<Part<Reaction>>,
    pub policies: Vec<Part<Policy>>,
    pub statistics: Vec<Part<Statistics>>,
    pub publications: Vec<Part<Publication>>,
}

#[derive(Debug, Deserialize)]
pub struct Part<Details> {
    pub oid: u32,
    pub name: Identifier,
    /// This is a whole statement, except that for a constraint, policy or publication it is what
    /// follows the names.
    pub definition: Printed,
    /// The positions of the relation's columns that it needs.
    pub uses: Vec<i16>,
    pub comment: Option<String>,
    pub details: Details,
}

#[derive(Debug, Deserialize)]
pub struct Constraint {
    pub kind: ConstraintKind,
    /// The positions of its columns, in order.
    pub key: Vec<i16>,
    pub referenced_table: Option<QualifiedName>,
    pub is_valid: bool,
    pub is_enforced: bool,
    /// Whether the table itself declares it. It may be inherited as well.
    pub is_local: bool,
    pub is_deferrable: bool,
    pub is_deferred: bool,
    /// Whether it has `WITHOUT OVERLAPS` or, in a foreign key, `PERIOD`.
    pub has_period: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
pub enum ConstraintKind {
    #[serde(rename = "p")]
    PrimaryKey,
    #[serde(rename = "u")]
    Unique,
    #[serde(rename = "x")]
    Exclusion,
    #[serde(rename = "c")]
    Check,
    #[serde(rename = "f")]
    ForeignKey,
}

#[derive(Debug, Deserialize)]
pub struct Index {
    pub is_unique: bool,
    pub is_primary: bool,
    pub is_valid: bool,
    /// Whether it is declared `NULLS NOT DISTINCT`.
    pub has_equal_nulls: bool,
    pub is_clustered: bool,
    pub is_replica_identity: bool,
    /// Whether it is attached to an index of the partition's parent.
    pub is_attached: bool,
    /// The oid of the index that it is attached to.
    pub parent: Option<u32>,
    /// The oid of the constraint that it enforces.
    pub constraint: Option<u32>,
    pub options: Vec<Setting>,
    pub tablespace: Option<Identifier>,
    /// Each pair is a column's number in the index and its statistics target.
    pub statistics_targets: Vec<(i16, i32)>,
}

/// A trigger or a rule.
#[derive(Debug, Deserialize)]
pub struct Reaction {
    pub firing: Firing,
    /// When the parent's trigger fires, if this is a partition's copy of it.
    pub parent_firing: Option<Firing>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
pub enum Firing {
    #[serde(rename = "O")]
    Enabled,
    #[serde(rename = "D")]
    Disabled,
    #[serde(rename = "R")]
    OnReplica,
    #[serde(rename = "A")]
    Always,
}

#[derive(Debug, Deserialize)]
pub struct Policy {
    pub is_permissive: bool,
}

#[derive(Debug, Deserialize)]
pub struct Statistics {
    pub schema: Identifier,
    pub target: Option<i32>,
}

/// The relation's place in a publication that names it.
#[derive(Debug, Deserialize)]
pub struct Publication {}

impl Parts {
    pub(super) fn definitions(&self) -> impl Iterator<Item = &Printed> {
        fn of<T>(parts: &[Part<T>]) -> impl Iterator<Item = &Printed> {
            parts.iter().map(|part| &part.definition)
        }
        of(&self.constraints)
            .chain(of(&self.indexes))
            .chain(of(&self.triggers))
            .chain(of(&self.rules))
            .chain(of(&self.policies))
            .chain(of(&self.statistics))
            .chain(of(&self.publications))
    }

    pub fn index_of(&self, constraint: &Part<Constraint>) -> Option<&Part<Index>> {
        self.indexes.iter().find(|index| index.details.constraint == Some(constraint.oid))
    }

    pub fn constraint_of(&self, index: &Part<Index>) -> Option<&Part<Constraint>> {
        self.constraints.iter().find(|constraint| index.details.constraint == Some(constraint.oid))
    }
}
