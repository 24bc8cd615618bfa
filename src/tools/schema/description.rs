//! What the catalogue says of one table, and each part of it as a line of Markdown.

use serde::{Deserialize, Serialize, Serializer};
use squawk_syntax::ast;

use super::resolve::TableName;
use crate::{
    output::markdown::{code, inline},
    sql::{Identifier, Statement},
};

#[derive(Deserialize)]
pub struct Description {
    pub oid: u32,
    #[serde(flatten)]
    pub summary: Summary,
    pub hidden_columns: usize,
    /// How much of each column's comment has room.
    pub comment_chars: usize,
    pub columns: Vec<Column>,
    pub lists: Lists,
    /// The lines of a view's query.
    pub definition: First<String>,
}

#[derive(Deserialize, Serialize)]
pub struct Summary {
    kind: String,
    comment: Option<String>,
    estimated_rows: Option<String>,
    partition_key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    partitions: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    partition_of: Option<String>,
    row_level_security: bool,
    /// Whether row-level security applies to this login.
    rows_are_filtered: bool,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Lists {
    pub foreign_keys: First<ForeignKey>,
    pub referenced_by: First<ForeignKey>,
    pub indexes: First<Index>,
    pub unique_constraints: First<Rule>,
    pub checks: First<Rule>,
    pub policies: First<Rule>,
}

/// The start of a list of `total` items.
#[derive(Deserialize)]
pub struct First<T> {
    pub items: Vec<T>,
    pub total: usize,
}

#[derive(Deserialize, Serialize)]
pub struct Column {
    #[serde(serialize_with = "plain")]
    name: Identifier,
    #[serde(skip_serializing)]
    pub position: usize,
    r#type: String,
    /// Of a domain.
    #[serde(skip_serializing_if = "Option::is_none")]
    base_type: Option<String>,
    nullable: bool,
    default: Option<String>,
    identity: Option<String>,
    generated: Option<String>,
    primary_key: bool,
    comment: Option<String>,
    enum_values: Option<Vec<String>>,
    /// Only if some labels are left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enum_total: Option<usize>,
}

#[derive(Deserialize, Serialize)]
pub struct ForeignKey {
    name: String,
    table: TableName,
    #[serde(serialize_with = "all_plain")]
    columns: Vec<Identifier>,
    referenced_table: TableName,
    #[serde(serialize_with = "all_plain")]
    referenced_columns: Vec<Identifier>,
    on_delete: Option<String>,
    valid: bool,
    on_partitions_only: bool,
}

#[derive(Deserialize, Serialize)]
pub struct Index {
    name: String,
    definition: String,
    unique: bool,
    primary: bool,
    valid: bool,
}

/// A constraint or a policy.
#[derive(Deserialize, Serialize)]
pub struct Rule {
    name: String,
    definition: String,
}

impl Description {
    /// Ends each overlong text with an ellipsis, and says whether there was any.
    pub fn cut_texts(&mut self, most_chars: usize) -> bool {
        let mut is_any_cut = false;
        let mut cut = |text: &mut String, most: usize| {
            if let Some((at, _)) = text.char_indices().nth(most) {
                text.replace_range(at.., "…");
                is_any_cut = true;
            }
        };
        for comment in self.columns.iter_mut().filter_map(|column| column.comment.as_mut()) {
            cut(comment, self.comment_chars);
        }
        self.summary.comment.iter_mut().for_each(|comment| cut(comment, most_chars));
        self.sql_texts().for_each(|text| cut(text, most_chars));
        is_any_cut
    }

    /// Every expression and definition.
    pub fn sql_texts(&mut self) -> impl Iterator<Item = &mut String> {
        let Summary { partition_key, partition_of, .. } = &mut self.summary;
        let Lists { indexes, unique_constraints, checks, policies, .. } = &mut self.lists;
        let expressions = self.columns.iter_mut().flat_map(|c| [&mut c.default, &mut c.generated]);
        let rules =
            [unique_constraints, checks, policies].into_iter().flat_map(|list| &mut list.items);
        expressions
            .chain([partition_key, partition_of])
            .flatten()
            .chain(rules.map(|rule| &mut rule.definition))
            .chain(indexes.items.iter_mut().map(|index| &mut index.definition))
            .chain(&mut self.definition.items)
    }
}

impl Summary {
    pub fn markdown(&self, table: &TableName) -> String {
        let rows = self.estimated_rows.as_ref().map(|rows| format!(", about {rows} rows"));
        let heading =
            format!("# {} ({}{})", code(&table.to_string()), self.kind, rows.unwrap_or_default());
        let partitioning = self.partition_key.as_ref().zip(self.partitions);
        let reach = if self.rows_are_filtered { "filters" } else { "does not filter" };
        let lines = [
            Some(heading),
            self.comment.as_ref().map(|comment| format!("Comment: {}", inline(comment))),
            partitioning
                .map(|(key, count)| format!("Partitioned by {}. Partitions: {count}.", code(key))),
            self.partition_of.as_ref().map(|parent| format!("Partition of {}.", code(parent))),
            self.row_level_security
                .then(|| format!("Row-level security is on, and {reach} this login's rows.")),
        ];
        lines.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
    }
}

impl Column {
    pub fn markdown(&self) -> String {
        let clauses = [
            Some(format!("{} {}", self.name, self.r#type)),
            (!self.nullable).then(|| "NOT NULL".into()),
            self.default.as_ref().map(|default| format!("DEFAULT {default}")),
            self.identity
                .as_ref()
                .map(|when| format!("GENERATED {} AS IDENTITY", when.to_uppercase())),
            self.generated.as_ref().map(|expression| format!("GENERATED ALWAYS AS ({expression})")),
        ];
        let labels = self.enum_values.as_ref().filter(|labels| !labels.is_empty()).map(|labels| {
            let literals: Vec<String> = labels.iter().map(|label| literal(label)).collect();
            let rest = self
                .enum_total
                .map(|total| format!(" and {} more", total.saturating_sub(labels.len())));
            format!(", one of {}{}", code(&literals.join(", ")), rest.unwrap_or_default())
        });
        let parts = [
            Some(format!(
                "- {}",
                code(&clauses.into_iter().flatten().collect::<Vec<_>>().join(" "))
            )),
            self.primary_key.then(|| ", primary key".into()),
            self.base_type.as_ref().map(|base| format!(", a domain over {}", code(base))),
            labels,
            self.comment.as_ref().map(|comment| format!(": {}", inline(comment))),
        ];
        parts.into_iter().flatten().collect()
    }
}

impl ForeignKey {
    pub fn outgoing_markdown(&self) -> String {
        self.markdown("", &format!("{} ", self.referenced_table))
    }

    pub fn incoming_markdown(&self) -> String {
        self.markdown(&format!("{} ", self.table), "")
    }

    fn markdown(&self, table: &str, referenced_table: &str) -> String {
        let [columns, referenced] = [&self.columns, &self.referenced_columns]
            .map(|names| names.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "));
        let key = format!("{table}({columns}) → {referenced_table}({referenced})");
        let parts = [
            Some(format!("- {}", code(&key))),
            self.on_delete.as_ref().map(|action| format!(", ON DELETE {action}")),
            (!self.valid).then(|| ", not validated".into()),
            self.on_partitions_only.then(|| ", declared on partitions only".into()),
        ];
        parts.into_iter().flatten().collect()
    }
}

impl Index {
    pub fn markdown(&self) -> String {
        // What comes before the method only repeats the names.
        let head = Statement { text: &self.definition, start: 0 }.head::<ast::CreateIndex>();
        let using = head.and_then(|index| index.using_method()?.using_token());
        let shape = using.and_then(|using| self.definition.get(using.text_range().end().into()..));
        let role = match (self.primary, self.unique) {
            (true, _) => ", primary key",
            (_, true) => ", unique",
            _ => "",
        };
        let state = if self.valid { "" } else { ", invalid" };
        format!(
            "- {} {}{role}{state}",
            code(&self.name),
            code(shape.unwrap_or(&self.definition).trim())
        )
    }
}

impl Rule {
    pub fn markdown(&self) -> String {
        format!("- {} {}", code(&self.name), code(&self.definition))
    }
}

impl<T> Default for First<T> {
    fn default() -> Self {
        Self { items: Vec::new(), total: 0 }
    }
}

/// On one line, whatever the label holds.
fn literal(label: &str) -> String {
    let quoted = postgres_protocol::escape::escape_literal(label);
    let quoted = quoted.trim_start();
    if !label.contains(['\n', '\r']) {
        return quoted.to_owned();
    }
    format!("E{}", quoted.trim_start_matches('E').replace('\n', "\\n").replace('\r', "\\r"))
}

fn plain<S: Serializer>(name: &Identifier, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&name.plain())
}

fn all_plain<S: Serializer>(names: &[Identifier], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(names.iter().map(Identifier::plain))
}
