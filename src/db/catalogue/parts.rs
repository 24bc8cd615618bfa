//! What belongs to a relation and has a name of its own.

use serde::Deserialize;

use super::{Printed, Setting};
use crate::sql::{Identifier, QualifiedName};

/// Each list is in the order of its names.
#[derive(Debug, Clone, Default, Deserialize)]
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

#[derive(Debug, Clone, Deserialize)]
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

#[derive(Debug, Clone, Deserialize)]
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

#[derive(Debug, Clone, Deserialize)]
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
#[derive(Debug, Clone, Deserialize)]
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

#[derive(Debug, Clone, Deserialize)]
pub struct Policy {
    pub is_permissive: bool,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Statistics {
    pub schema: Identifier,
    pub target: Option<i32>,
}

/// The relation's place in a publication that names it.
#[derive(Debug, Clone, Deserialize)]
pub struct Publication {}

/// A part of any kind.
#[derive(Clone, Copy)]
pub enum AnyPart<'a> {
    Constraint(&'a Part<Constraint>),
    Index(&'a Part<Index>),
    Trigger(&'a Part<Reaction>),
    Rule(&'a Part<Reaction>),
    Policy(&'a Part<Policy>),
    Statistics(&'a Part<Statistics>),
    Publication(&'a Part<Publication>),
}

impl<'a> AnyPart<'a> {
    pub fn name(self) -> &'a Identifier {
        self.name_and_definition().0
    }

    pub fn definition(self) -> &'a Printed {
        self.name_and_definition().1
    }

    fn name_and_definition(self) -> (&'a Identifier, &'a Printed) {
        match self {
            Self::Constraint(Part { name, definition, .. })
            | Self::Index(Part { name, definition, .. })
            | Self::Trigger(Part { name, definition, .. })
            | Self::Rule(Part { name, definition, .. })
            | Self::Policy(Part { name, definition, .. })
            | Self::Statistics(Part { name, definition, .. })
            | Self::Publication(Part { name, definition, .. }) => (name, definition),
        }
    }
}

impl Parts {
    pub fn all(&self) -> impl Iterator<Item = AnyPart<'_>> {
        (self.constraints.iter().map(AnyPart::Constraint))
            .chain(self.indexes.iter().map(AnyPart::Index))
            .chain(self.statistics.iter().map(AnyPart::Statistics))
            .chain(self.triggers.iter().map(AnyPart::Trigger))
            .chain(self.rules.iter().map(AnyPart::Rule))
            .chain(self.policies.iter().map(AnyPart::Policy))
            .chain(self.publications.iter().map(AnyPart::Publication))
    }

    pub fn definitions_mut(&mut self) -> impl Iterator<Item = &mut Printed> {
        fn of<T>(parts: &mut [Part<T>]) -> impl Iterator<Item = &mut Printed> {
            parts.iter_mut().map(|part| &mut part.definition)
        }
        of(&mut self.constraints)
            .chain(of(&mut self.indexes))
            .chain(of(&mut self.triggers))
            .chain(of(&mut self.rules))
            .chain(of(&mut self.policies))
            .chain(of(&mut self.statistics))
            .chain(of(&mut self.publications))
    }

    pub fn index_of(&self, constraint: &Part<Constraint>) -> Option<&Part<Index>> {
        self.indexes.iter().find(|index| index.details.constraint == Some(constraint.oid))
    }

    pub fn constraint_of(&self, index: &Part<Index>) -> Option<&Part<Constraint>> {
        self.constraints.iter().find(|constraint| index.details.constraint == Some(constraint.oid))
    }
}
