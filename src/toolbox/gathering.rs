//! Adds to a toolbox the tools that come from its databases, as far as a request needs them.

use std::rc::Rc;

use serde_json::{Map, Value};

use super::{
    call::OtherTools,
    group::{FoundTools, ToolSearch, ToolSource},
    selection::Toolbox,
    usefulness::groups_without_use,
};
use crate::{access::AllowedDatabase, host::Host};

/// The tools that a request asks about.
pub struct Wanted<'a> {
    /// Whether the request lists the tools.
    pub all: bool,
    /// Each call has the name of a tool, and its arguments.
    pub calls: Vec<(&'a str, Option<&'a Map<String, Value>>)>,
}

impl Toolbox<'_> {
    /// A call of a built-in tool asks no database, and a call of a saved tool asks only its own.
    pub async fn gather(&mut self, host: &Rc<dyn Host>, mut wanted: Wanted<'_>) {
        if wanted.all {
            self.unlisted = Box::pin(groups_without_use(host, &self.access, &self.groups)).await;
        }
        if self.sources().next().is_none() {
            return;
        }
        wanted.calls.retain(|(name, _)| self.find(name).is_err());
        if !wanted.all {
            let is_called = |allowed: &&AllowedDatabase| {
                wanted.calls.iter().any(|(_, arguments)| {
                    self.database_meant(*arguments).is_some_and(|meant| meant == allowed.name())
                })
            };
            let called: Vec<_> = self.access.databases.iter().filter(is_called).copied().collect();
            self.found = self.search(host, &called).await;
            if wanted.calls.iter().all(|(name, _)| self.find(name).is_ok()) {
                return;
            }
        }
        // The other databases are asked too, so that a failed call can say where its tool is.
        self.found = self.search(host, &self.access.databases).await;
    }

    /// Says how long the list of tools stays true, if it can change without a deployment.
    pub fn lifetime_ms(&self) -> Option<u64> {
        self.sources().map(|source| source.lifetime_ms).min()
    }

    async fn search(&self, host: &Rc<dyn Host>, databases: &[AllowedDatabase<'_>]) -> FoundTools {
        let mut all = FoundTools::default();
        for source in self.sources() {
            let (access, taken_names) = (&self.access, self.built_in_names());
            let found = (source.find)(ToolSearch { host, access, databases, taken_names }).await;
            all.tools.extend(found.tools);
            all.unread.extend(found.unread);
        }
        all
    }

    fn sources(&self) -> impl Iterator<Item = ToolSource> {
        let sources = self.groups.iter().filter_map(|group| group.source);
        sources.filter(|source| (source.is_on)(self.access.settings))
    }
}
