//! What is true of the table as a whole.

use std::ops::Not;

use serde::Serialize;

use super::{surroundings::Surroundings, texts::Texts};
use crate::{
    db::catalogue::{Relation, RelationKind, ddl},
    output::markdown::{code, inline},
    sql::QualifiedName,
};

#[derive(Serialize)]
pub struct Summary {
    kind: &'static str,
    owner: String,
    comment: Option<String>,
    estimated_rows: Option<String>,
    partition_key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    partitions: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    partition_triggers: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    partition_of: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    inherits: Vec<QualifiedName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    view_options: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    server: Option<String>,
    #[serde(skip_serializing_if = "Not::not")]
    unlogged: bool,
    #[serde(skip_serializing_if = "Not::not")]
    unpopulated: bool,
    row_level_security: bool,
    #[serde(skip_serializing_if = "Not::not")]
    row_level_security_forced: bool,
    rows_are_filtered: bool,
    #[serde(skip_serializing)]
    has_policies: bool,
    #[serde(skip_serializing)]
    has_children: bool,
}

impl Summary {
    pub fn of(relation: &Relation, around: &Surroundings, texts: &Texts) -> Self {
        let partition_of = around.parents.first().zip(relation.partition_bound.as_ref());
        let has_view_options = relation.kind == RelationKind::View && !relation.options.is_empty();
        Self {
            kind: relation.kind.noun(),
            owner: around.owner.clone(),
            comment: relation.comment.as_ref().map(|comment| texts.cut(comment)),
            estimated_rows: around.estimated_rows.clone(),
            partition_key: relation.partition_key.as_ref().map(|key| texts.sql(key)),
            partitions: relation.partition_key.as_ref().map(|_| around.partitions),
            partition_triggers: Some(around.partition_triggers).filter(|&count| count > 0),
            partition_of: partition_of
                .map(|(parent, bound)| texts.cut(&format!("{parent} {bound}"))),
            inherits: if relation.is_partition() { Vec::new() } else { around.parents.clone() },
            view_options: has_view_options.then(|| ddl::options(&relation.options)),
            server: relation.server.as_ref().map(|server| server.plain()),
            unlogged: relation.is_unlogged,
            unpopulated: !relation.is_populated,
            row_level_security: relation.has_row_security,
            row_level_security_forced: relation.has_row_security && relation.forces_row_security,
            rows_are_filtered: around.rows_are_filtered,
            has_policies: !relation.parts.policies.is_empty(),
            has_children: around.lists.inherited_by.total > 0,
        }
    }

    pub fn markdown(&self, table: &QualifiedName) -> String {
        let rows = self.estimated_rows.as_ref().map(|rows| format!(", about {rows} rows"));
        let heading =
            format!("# {} ({}{})", code(&table.to_string()), self.kind, rows.unwrap_or_default());
        let partitioning = self.partition_key.as_ref().zip(self.partitions);
        let parents: Vec<String> =
            self.inherits.iter().map(|name| code(&name.to_string())).collect();
        let lines = [
            Some(heading),
            Some(format!("Owner: {}.", code(&self.owner))),
            self.comment.as_ref().map(|comment| format!("Comment: {}", inline(comment))),
            partitioning
                .map(|(key, count)| format!("Partitioned by {}. Partitions: {count}.", code(key))),
            self.partition_triggers.map(|count| format!("Triggers on partitions only: {count}.")),
            self.partition_of.as_ref().map(|parent| format!("Partition of {}.", code(parent))),
            (!parents.is_empty()).then(|| format!("Inherits from {}.", parents.join(", "))),
            self.has_children.then(|| {
                "Its rows include those of the tables that inherit from it, unless a query says ONLY.".into()
            }),
            self.view_options.as_ref().map(|options| format!("Options: {}.", code(options))),
            self.server.as_ref().map(|server| format!("Its rows are on the server {}.", code(server))),
            self.unlogged.then(|| "Unlogged: a crash empties it, and replicas cannot read it.".into()),
            self.unpopulated.then(|| "Not populated: it cannot be read until it is refreshed.".into()),
            self.row_security(),
        ];
        lines.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
    }

    fn row_security(&self) -> Option<String> {
        if !self.row_level_security {
            return self
                .has_policies
                .then(|| "Row-level security is off, so no policy applies.".into());
        }
        let owner = if self.row_level_security_forced { " for the owner too" } else { "" };
        let reach = if self.rows_are_filtered { "filters" } else { "does not filter" };
        Some(format!("Row-level security is on{owner}, and {reach} this login's rows."))
    }
}
