//! Who besides the owner may do what with the table.

use serde::{Deserialize, Serialize};

use crate::{output::markdown::code, sql::Identifier};

/// Some privileges that one role has on the whole table, or on the same columns.
#[derive(Deserialize, Serialize)]
pub struct Grant {
    /// This is in SQL's spelling, so that PUBLIC differs from a role of that name.
    role: String,
    privileges: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    columns: Option<Vec<String>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    grantable: bool,
}

impl Grant {
    pub fn markdown(&self) -> String {
        let columns = self.columns.as_ref().map(|columns| {
            let names = columns.iter().map(|name| Identifier::spelling(name).to_string());
            format!(" on {}", code(&names.collect::<Vec<_>>().join(", ")))
        });
        let option = if self.grantable { ", with grant option" } else { "" };
        let (role, privileges) = (code(&self.role), self.privileges.join(", "));
        format!("- {role}: {privileges}{}{option}", columns.unwrap_or_default())
    }
}
