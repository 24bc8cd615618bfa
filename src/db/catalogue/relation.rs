//! A table or view, with all that is its own.

use serde::{Deserialize, Serialize, Serializer};

use super::{AnyPart, Column, Index, Part, Parts, Printed, Sequence, Setting};
use crate::sql::{Identifier, QualifiedName};

#[derive(Debug, Clone, Deserialize)]
pub struct Relation {
    pub oid: u32,
    pub name: QualifiedName,
    pub kind: RelationKind,
    pub comment: Option<String>,
    pub is_unlogged: bool,
    /// This is false for a materialized view that has yet to be refreshed.
    pub is_populated: bool,
    pub of_type: Option<String>,
    pub access_method: Option<Identifier>,
    pub tablespace: Option<Identifier>,
    /// The names of its TOAST table's options start with `toast.`.
    pub options: Vec<Setting>,
    pub server: Option<Identifier>,
    pub foreign_options: Vec<Setting>,
    /// What it inherits from or, with `partition_bound`, is a partition of.
    pub parents: Vec<QualifiedName>,
    pub partition_bound: Option<Printed>,
    pub partition_key: Option<Printed>,
    pub query: Option<Printed>,
    pub has_row_security: bool,
    pub forces_row_security: bool,
    pub replica_identity: ReplicaIdentity,
    pub columns: Vec<Column>,
    /// The labels of the enums that its columns use.
    pub enums: Vec<Labels>,
    /// The sequences that its columns own.
    pub sequences: Vec<Sequence>,
    pub parts: Parts,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
pub enum RelationKind {
    #[serde(rename = "r")]
    Table,
    #[serde(rename = "p")]
    PartitionedTable,
    #[serde(rename = "f")]
    ForeignTable,
    #[serde(rename = "v")]
    View,
    #[serde(rename = "m")]
    MaterializedView,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
pub enum ReplicaIdentity {
    #[serde(rename = "d")]
    PrimaryKey,
    #[serde(rename = "n")]
    Nothing,
    #[serde(rename = "f")]
    Full,
    #[serde(rename = "i")]
    Index,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Labels {
    pub oid: u32,
    pub labels: Vec<String>,
}

impl Relation {
    pub fn is_partition(&self) -> bool {
        self.partition_bound.is_some()
    }

    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name.as_str() == name)
    }

    pub fn unreadable_columns(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().filter(|column| !column.is_readable)
    }

    /// Whether the login can read every column that `part` needs.
    pub fn can_read<T>(&self, part: &Part<T>) -> bool {
        // An exclusion constraint's expressions and condition are those of its index.
        let index =
            self.parts.indexes.iter().find(|index| index.details.constraint == Some(part.oid));
        let uses = || part.uses.iter().chain(index.iter().flat_map(|index| &index.uses));
        !self.unreadable_columns().any(|column| uses().any(|&used| used == column.position))
    }

    /// Tells an index from what a failed `CREATE INDEX CONCURRENTLY` left behind. A partitioned
    /// index always counts, since it is invalid only while some partition lacks its own.
    pub fn is_in_use(&self, index: &Part<Index>) -> bool {
        index.details.is_valid || self.kind == RelationKind::PartitionedTable
    }

    pub fn labels_of(&self, column: &Column) -> Option<&[String]> {
        let found = self.enums.iter().find(|labels| Some(labels.oid) == column.enum_oid);
        found.map(|found| found.labels.as_slice())
    }

    pub fn has_locked_text(&self) -> bool {
        let expressions = self.columns.iter().map(|column| &column.expression);
        let own = expressions.chain([&self.partition_key, &self.query]).flatten();
        own.chain(self.parts.all().map(AnyPart::definition)).any(Printed::is_locked)
    }

    pub fn has_secret(&self) -> bool {
        let of_columns = self.columns.iter().flat_map(|column| &column.foreign_options);
        of_columns.chain(&self.foreign_options).any(|option| option.value.is_none())
    }
}

impl RelationKind {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Table => "table",
            Self::PartitionedTable => "partitioned table",
            Self::ForeignTable => "foreign table",
            Self::View => "view",
            Self::MaterializedView => "materialized view",
        }
    }

    /// Gives the words for this kind in `CREATE`, `ALTER` and `COMMENT ON`.
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Table | Self::PartitionedTable => "TABLE",
            Self::ForeignTable => "FOREIGN TABLE",
            Self::View => "VIEW",
            Self::MaterializedView => "MATERIALIZED VIEW",
        }
    }
}

/// A reply gives the noun, where the catalogue has a letter.
impl Serialize for RelationKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.noun())
    }
}
