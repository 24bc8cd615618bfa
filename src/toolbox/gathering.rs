//! Adds to a toolbox the tools that come from its databases, as far as a request needs them.

use std::rc::Rc;

use serde_json::{Map, Value};

use super::{Toolbox, selection::DATABASE};
use crate::{access::AllowedDatabase, host::Host, tools::saved};

/// The tools that a request asks about.
pub struct Wanted<'a> {
    pub all: bool,
    /// Each name, with its arguments.
    pub calls: Vec<(&'a str, Option<&'a Map<String, Value>>)>,
}

impl<'a> Toolbox<'a> {
    /// A call of a built-in tool asks no database, and one of a saved tool only its own.
    pub(crate) async fn gather(&mut self, host: &Rc<dyn Host>, mut wanted: Wanted<'_>) {
        let Some(schema) = self.saved_schema() else { return };
        wanted.calls.retain(|(name, _)| self.find(name).is_err());
        if !wanted.all {
            let is_called = |reach: &&AllowedDatabase| {
                wanted.calls.iter().any(|(_, arguments)| {
                    self.database_meant(*arguments) == Some(&reach.database.name)
                })
            };
            let called: Vec<AllowedDatabase> =
                self.access.databases.iter().filter(is_called).copied().collect();
            self.made = saved::find(self, schema, &called, host).await;
            if wanted.calls.iter().all(|(name, _)| self.find_offer(name).is_ok()) {
                return;
            }
        }
        // For a call that fails, these say where the tool is.
        self.made = saved::find(self, schema, &self.access.databases, host).await;
    }

    /// How long its list stays true, if that can change without a deployment.
    pub(crate) fn lifetime_ms(&self) -> Option<u64> {
        self.saved_schema().map(|_| saved::LIFETIME_MS)
    }

    /// Before the arguments are checked.
    pub(crate) fn database_meant(&self, arguments: Option<&Map<String, Value>>) -> Option<&String> {
        let named =
            arguments.and_then(|arguments| arguments.get(DATABASE)?.as_str()).map(str::trim);
        match named.filter(|name| !name.is_empty() && self.access.names_databases()) {
            Some(name) => {
                self.databases.iter().find(|known| known.to_lowercase() == name.to_lowercase())
            }
            None => self.databases.first(),
        }
    }

    fn saved_schema(&self) -> Option<&'a str> {
        self.settings.saved_tools_schema.as_deref().filter(|_| self.has_group(saved::GROUP.name))
    }
}
