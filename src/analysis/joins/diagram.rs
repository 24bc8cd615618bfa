//! Picks the tables that are most worth drawing, with the keys between them.

use std::ops::Not;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::json;

use super::keys::{self, Statistics};
use crate::{
    analysis::table_names::{self, Candidates, Given},
    db::{Error, Reader, catalogue::RelationKind},
};

const MOST_TABLES: usize = 400;
pub const MOST_RELATIONS: usize = 1_500;
/// A table is given with its keys, and with at most this many other columns.
pub const MOST_COLUMNS: usize = 60;

/// A diagram, and what was left out of it.
#[derive(Deserialize, Default)]
pub struct Overview {
    pub candidates: Candidates,
    #[serde(flatten)]
    pub diagram: Diagram,
    pub table_total: usize,
    pub has_more_relations: bool,
    /// How many tables the login cannot read.
    pub unreadable: usize,
    /// How many columns of the diagram's tables it cannot read.
    pub unreadable_columns: usize,
    pub is_unknown_schema: bool,
}

#[derive(Deserialize, Serialize, Clone, Default)]
pub struct Diagram {
    /// The tables that were asked for come first, and then the most connected.
    pub tables: Vec<Table>,
    pub relations: Vec<Relation>,
}

#[derive(Deserialize, Serialize, Clone)]
pub struct Table {
    pub schema: String,
    pub name: String,
    pub kind: RelationKind,
    #[serde(skip_serializing_if = "Not::not")]
    pub named: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimated_rows: Option<String>,
    pub columns: Vec<Column>,
    #[serde(skip_serializing_if = "is_zero")]
    pub more_columns: usize,
    /// How many of the relations in which this table is the child are not in the diagram.
    #[serde(skip_serializing_if = "is_zero")]
    pub more_parents: usize,
    /// How many of those in which it is the parent are not.
    #[serde(skip_serializing_if = "is_zero")]
    pub more_children: usize,
}

#[derive(Deserialize, Clone)]
pub struct Column {
    pub name: String,
    pub r#type: String,
    /// Whether it is in the primary key, or at either end of a relation.
    pub is_key: bool,
    is_primary: bool,
    is_unique: bool,
    /// Whether the key that it refers by is a guess. This is `None` if it refers to nothing.
    is_inferred: Option<bool>,
}

#[derive(Deserialize, Serialize, Clone)]
pub struct Relation {
    /// The child and the parent are given by their positions in the diagram's `tables`.
    pub child: usize,
    pub parent: usize,
    /// Each pair is a column of the child and the parent's column that it matches.
    pub on: Vec<(String, String)>,
    #[serde(skip_serializing)]
    pub is_to_primary_key: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub nullable: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub one_to_one: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub inferred: bool,
    /// Whether the child is a view of the parent's rows.
    #[serde(skip_serializing_if = "Not::not")]
    pub same_row: bool,
}

/// Reads the `named` tables and their neighbours. With no names, it reads all the tables of `schema`,
/// or else of the database.
pub async fn diagram(
    reader: &mut Reader<'_>,
    named: &[Given<'_>],
    schema: Option<&str>,
) -> Result<Overview, Error> {
    let sql = table_names::statement(&[include_str!("diagram.sql")])
        .filled("{keys}", keys::stages(Statistics::Unread));
    let params = [
        table_names::parameter(named),
        json!(schema.as_slice()).to_string(),
        MOST_TABLES.to_string(),
        MOST_RELATIONS.to_string(),
        MOST_COLUMNS.to_string(),
    ];
    let params = params.each_ref().map(|param| Some(param.as_str()));
    Ok(reader.records(sql, &params).await?.pop().unwrap_or_default())
}

impl Diagram {
    /// Gives the schema that all the tables are in, if there is one.
    pub fn only_schema(&self) -> Option<&str> {
        let schema = self.tables.first()?.schema.as_str();
        self.tables.iter().all(|table| table.schema == schema).then_some(schema)
    }
}

impl Table {
    pub fn more_relations(&self) -> usize {
        self.more_parents + self.more_children
    }
}

impl Column {
    /// An inferred join makes no foreign key.
    pub fn marks(&self) -> Vec<&'static str> {
        let marks = [
            ("PK", self.is_primary),
            ("FK", self.is_inferred == Some(false)),
            ("UK", self.is_unique),
        ];
        marks.into_iter().filter_map(|(mark, holds)| holds.then_some(mark)).collect()
    }
}

/// A column is written as `[name, type, marks...]`, since columns make up most of a diagram.
impl Serialize for Column {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut parts = vec![self.name.as_str(), &self.r#type];
        parts.extend(self.marks());
        parts.serialize(serializer)
    }
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}
