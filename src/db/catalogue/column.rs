//! A column of a table or view.

use serde::Deserialize;

use super::{Printed, Setting};
use crate::sql::Identifier;

#[derive(Debug, Deserialize)]
pub struct Column {
    pub name: Identifier,
    /// Its `attnum`. Dropped columns leave gaps.
    pub position: i16,
    pub r#type: String,
    /// By this login.
    pub is_readable: bool,
    /// Whether a query can find NULL in it, whatever the column and its domains declare.
    pub is_nullable: bool,
    /// Only if it is not the type's.
    pub collation: Option<String>,
    /// Whether its collation lets different texts be equal.
    pub is_nondeterministic: bool,
    pub not_null: Option<NotNull>,
    /// The default or, with `generation`, what computes the value.
    pub expression: Option<Printed>,
    pub generation: Option<Generation>,
    pub identity: Option<Identity>,
    pub storage: Storage,
    pub type_storage: Storage,
    pub compression: Option<Compression>,
    pub statistics_target: Option<i32>,
    pub options: Vec<Setting>,
    pub foreign_options: Vec<Setting>,
    /// Whether the table declares it, be it inherited too.
    pub is_local: bool,
    pub inherited: Option<Inherited>,
    /// Also through arrays and domains. The relation has the labels.
    pub enum_oid: Option<u32>,
    pub domain: Option<Domain>,
    pub comment: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct NotNull {
    /// From PostgreSQL 18 on.
    pub name: Option<Identifier>,
    pub is_local: bool,
    pub is_valid: bool,
    pub is_inheritable: bool,
    pub comment: Option<String>,
}

/// What the parents' column would pass on to a new child.
#[derive(Debug, Deserialize)]
pub struct Inherited {
    pub is_not_null: bool,
    pub has_expression: bool,
    /// Of a generated column.
    pub has_same_expression: bool,
    pub storage: Storage,
}

/// What a column's domain, and any beneath that, add to it.
#[derive(Debug, Deserialize)]
pub struct Domain {
    pub base_type: String,
    pub default: Option<Printed>,
    pub checks: Vec<Printed>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
pub enum Generation {
    #[serde(rename = "s")]
    Stored,
    #[serde(rename = "v")]
    Virtual,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
pub enum Identity {
    #[serde(rename = "a")]
    Always,
    #[serde(rename = "d")]
    ByDefault,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
pub enum Storage {
    #[serde(rename = "p")]
    Plain,
    #[serde(rename = "e")]
    External,
    #[serde(rename = "m")]
    Main,
    #[serde(rename = "x")]
    Extended,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
pub enum Compression {
    #[serde(rename = "p")]
    Pglz,
    #[serde(rename = "l")]
    Lz4,
}

impl Column {
    pub fn default(&self) -> Option<&Printed> {
        self.expression.as_ref().filter(|_| self.generation.is_none())
    }
}

impl Generation {
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Stored => "STORED",
            Self::Virtual => "VIRTUAL",
        }
    }
}

impl Identity {
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Always => "ALWAYS",
            Self::ByDefault => "BY DEFAULT",
        }
    }
}

impl Storage {
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Plain => "PLAIN",
            Self::External => "EXTERNAL",
            Self::Main => "MAIN",
            Self::Extended => "EXTENDED",
        }
    }
}

impl Compression {
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Pglz => "pglz",
            Self::Lz4 => "lz4",
        }
    }
}
