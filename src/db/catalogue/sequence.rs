//! A sequence's parameters. Its current value is data, and is not here.

use serde::{Deserialize, Deserializer, de::Error};

use super::Identity;
use crate::sql::{Identifier, QualifiedName};

#[derive(Debug, Clone, Deserialize)]
pub struct Sequence {
    pub name: QualifiedName,
    pub r#type: String,
    #[serde(deserialize_with = "from_text")]
    pub start: i64,
    #[serde(deserialize_with = "from_text")]
    pub increment: i64,
    #[serde(deserialize_with = "from_text")]
    pub min: i64,
    #[serde(deserialize_with = "from_text")]
    pub max: i64,
    #[serde(deserialize_with = "from_text")]
    pub cache: i64,
    pub cycles: bool,
    pub is_unlogged: bool,
    /// Whether it was made logged or unlogged apart from its owner's table.
    pub persistence_differs: bool,
    pub owner: Option<Owner>,
    pub comment: Option<String>,
}

/// The column with which a sequence is dropped.
#[derive(Debug, Clone, Deserialize)]
pub struct Owner {
    pub table: QualifiedName,
    pub column: Identifier,
    pub identity: Option<Identity>,
}

impl Sequence {
    pub fn identity_column(&self) -> Option<&Owner> {
        self.owner.as_ref().filter(|owner| owner.identity.is_some())
    }
}

/// An int8 travels as text, since a double would change it.
fn from_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i64, D::Error> {
    String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
}
