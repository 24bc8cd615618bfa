//! What other relations have to do with the one that is described.

use std::ops::Not;

use serde::{Deserialize, Serialize, Serializer};

use super::grant::Grant;
use crate::{
    db::catalogue::RelationKind,
    output::markdown::code,
    sql::{Identifier, QualifiedName},
};

#[derive(Deserialize)]
pub struct Surroundings {
    pub owner: String,
    /// This includes the rows of its partitions, and of the tables that inherit from it.
    pub estimated_rows: Option<String>,
    pub partitions: u32,
    /// How many triggers its partitions have that it does not have itself.
    pub partition_triggers: u32,
    /// These are only the parents that the login can read.
    pub parents: Vec<QualifiedName>,
    /// Whether row-level security applies to this login.
    pub rows_are_filtered: bool,
    pub lists: Lists,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Lists {
    pub foreign_keys: First<ForeignKey>,
    pub referenced_by: First<ForeignKey>,
    pub inherited_by: First<Relative>,
    pub dependent_views: First<Relative>,
    pub grants: First<Grant>,
}

/// The start of a list of `total` items.
#[derive(Deserialize)]
pub struct First<T> {
    pub items: Vec<T>,
    pub total: usize,
}

#[derive(Deserialize, Serialize)]
pub struct ForeignKey {
    name: String,
    table: QualifiedName,
    #[serde(serialize_with = "all_plain")]
    columns: Vec<Identifier>,
    referenced_table: QualifiedName,
    #[serde(serialize_with = "all_plain")]
    referenced_columns: Vec<Identifier>,
    on_delete: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    on_update: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    options: Vec<String>,
    /// Whether any of the triggers that enforce the key is disabled.
    #[serde(skip_serializing_if = "Not::not")]
    triggers_disabled: bool,
    valid: bool,
    on_partitions_only: bool,
}

/// A child, or a view that reads the table.
#[derive(Deserialize, Serialize)]
pub struct Relative {
    name: QualifiedName,
    kind: RelationKind,
    direct: bool,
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
        // An action may end in the names of columns.
        let action =
            |action: &String| if action.contains('(') { code(action) } else { action.clone() };
        let parts = [
            Some(format!("- {}", code(&key))),
            self.on_delete.as_ref().map(|on_delete| format!("ON DELETE {}", action(on_delete))),
            self.on_update.as_ref().map(|on_update| format!("ON UPDATE {on_update}")),
            (!self.options.is_empty()).then(|| self.options.join(", ")),
            self.triggers_disabled.then(|| "its triggers are disabled".into()),
            (!self.valid).then(|| "not validated".into()),
            self.on_partitions_only.then(|| "declared on partitions only".into()),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

impl Relative {
    pub fn markdown(&self) -> String {
        let reach = if self.direct { "" } else { ", through another" };
        format!("- {} ({}{reach})", code(&self.name.to_string()), self.kind.noun())
    }
}

impl<T> Default for First<T> {
    fn default() -> Self {
        Self { items: Vec::new(), total: 0 }
    }
}

fn all_plain<S: Serializer>(names: &[Identifier], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(names.iter().map(Identifier::plain))
}
