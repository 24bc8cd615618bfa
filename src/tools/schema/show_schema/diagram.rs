//! Tables and their relations, and ever smaller versions of them.

use std::ops::Not;

use serde::{Deserialize, Serialize, Serializer};

#[derive(Deserialize, Serialize, Clone, Default)]
pub struct Diagram {
    /// Those that were asked for, and then the most connected first.
    pub tables: Vec<Table>,
    pub relations: Vec<Relation>,
}

#[derive(Deserialize, Serialize, Clone)]
pub struct Table {
    pub schema: String,
    pub name: String,
    pub kind: String,
    #[serde(skip_serializing_if = "Not::not")]
    pub named: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    estimated_rows: Option<String>,
    pub columns: Vec<Column>,
    #[serde(skip_serializing_if = "is_zero")]
    pub more_columns: usize,
}

#[derive(Deserialize, Clone)]
pub struct Column {
    pub name: String,
    pub r#type: String,
    /// In the primary key, or at either end of a relation.
    is_key: bool,
    is_primary: bool,
    is_unique: bool,
    /// `None` if it refers to nothing.
    is_inferred: Option<bool>,
}

#[derive(Deserialize, Serialize, Clone)]
pub struct Relation {
    /// Places in `tables`.
    pub child: usize,
    pub parent: usize,
    /// The child's column and the parent's.
    pub on: Vec<(String, String)>,
    #[serde(skip_serializing_if = "Not::not")]
    pub nullable: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub one_to_one: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub inferred: bool,
    /// The child is a view of the parent's rows.
    #[serde(skip_serializing_if = "Not::not")]
    pub same_row: bool,
}

/// Which columns are kept.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    All,
    /// All of the tables that were asked for, and the keys of the others.
    Named,
    Keys,
    None,
}

const SHORT_TYPES: [(&str, &str); 4] = [
    ("character varying", "varchar"),
    ("character", "char"),
    ("bit varying", "varbit"),
    ("double precision", "float8"),
];

impl Diagram {
    pub fn shorten_types(&mut self) {
        for table in &mut self.tables {
            let own_schema = format!("{}.", table.schema);
            for column in &mut table.columns {
                let name = column.r#type.strip_prefix(&own_schema);
                column.r#type = name.map_or_else(|| short_type(&column.r#type), String::from);
            }
        }
    }

    /// The first `count` tables, and the relations among them.
    pub fn reduced(&self, detail: Detail, count: usize) -> Self {
        let tables = self.tables.iter().take(count).map(|table| {
            let is_kept = |column: &&Column| match detail {
                Detail::All => true,
                Detail::Named => table.named || column.is_key,
                Detail::Keys => column.is_key,
                Detail::None => false,
            };
            let columns: Vec<Column> = table.columns.iter().filter(is_kept).cloned().collect();
            let more_columns = table.more_columns + table.columns.len() - columns.len();
            Table { columns, more_columns, ..table.clone() }
        });
        let relations = self.relations.iter().filter(|key| key.child.max(key.parent) < count);
        Self { tables: tables.collect(), relations: relations.cloned().collect() }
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

/// As `[name, type, marks...]`, since columns are most of a diagram.
impl Serialize for Column {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut parts = vec![self.name.as_str(), &self.r#type];
        parts.extend(self.marks());
        parts.serialize(serializer)
    }
}

/// The one-word name of a built-in type. Any other type has its schema in front.
fn short_type(name: &str) -> String {
    if name.contains('.') {
        return name.into();
    }
    let mut name = name.replace(" without time zone", "");
    if name.contains(" with time zone") {
        let word = if name.starts_with("timestamp") { "timestamp" } else { "time" };
        name = name.replace(" with time zone", "").replacen(word, &format!("{word}tz"), 1);
    }
    SHORT_TYPES.iter().fold(name, |name, (long, short)| name.replacen(long, short, 1))
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}
