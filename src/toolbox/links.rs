//! What the toolbox knows of links: where they lead, and who may still use one.

use serde_json::{Map, Value};

use super::{Toolbox, any_tool::AnyTool};
use crate::access::AllowedDatabase;

impl Toolbox<'_> {
    /// `origin` is the server's, as the client addressed it.
    pub(crate) fn at(mut self, origin: Option<String>) -> Self {
        self.origin = origin;
        self
    }

    pub(crate) fn gives_links(&self) -> bool {
        self.tools().any(AnyTool::gives_link)
    }

    /// What a download adds to its log line.
    pub(crate) fn audit_download(&self, reach: AllowedDatabase, sql: &str) -> Map<String, Value> {
        self.audit(self.name_of(Some(reach)), Some(sql))
    }
}
