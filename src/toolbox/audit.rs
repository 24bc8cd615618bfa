//! What a call adds to its log line: who called, on which database and, if the operator asks, with what SQL.

use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::{
    any_tool::AnyTool,
    arguments::{SQL_ARGUMENTS, sql_in},
    caller_session::Capability,
    selection::Toolbox,
    tool::SIDES,
};
use crate::{access::AllowedDatabase, db::Tenant, secrets::masked_start};

/// A request may log 256 KB, and a batch has up to 20 calls.
const MOST_SQL_CHARS: usize = 10_000;

impl Toolbox<'_> {
    /// Gives the fields for a line about a write that is still running. Other calls need no such
    /// line, since they end when their client goes.
    pub fn audit_ahead(
        &self,
        tool: &dyn AnyTool,
        given: &Map<String, Value>,
    ) -> Option<Map<String, Value>> {
        (tool.needs() == Capability::Write).then(|| {
            let database = self.database_meant(Some(given));
            let database = database.filter(|_| self.access.names_databases());
            let sql = SQL_ARGUMENTS.iter().find_map(|name| given.get(*name)?.as_str());
            self.audit_fields(database.map(String::as_str), sql)
        })
    }

    pub fn audit_download(&self, database: AllowedDatabase, sql: &str) -> Map<String, Value> {
        self.audit_fields(self.shown_name(Some(database)), Some(sql))
    }

    /// `arguments` is `None` if they did not pass their checks.
    pub(super) fn audit_call(
        &self,
        tool: &dyn AnyTool,
        database: Option<AllowedDatabase>,
        arguments: Option<&Value>,
    ) -> Map<String, Value> {
        let logs_sql = self.access.settings.audits_sql || self.access.tenant().is_some();
        let sql = arguments.filter(|_| tool.takes_sql() && logs_sql).and_then(sql_in);
        let mut fields = self.audit_fields(self.shown_name(database), sql.as_deref());
        if let Some(arguments) = arguments.filter(|_| tool.reads_pair()) {
            for (field, side) in ["database", "other_database"].into_iter().zip(SIDES) {
                fields.extend(arguments.get(side).map(|name| (field.into(), name.clone())));
            }
        }
        fields
    }

    fn audit_fields(&self, database: Option<&str>, sql: Option<&str>) -> Map<String, Value> {
        let mut fields = Map::from_iter([("caller".into(), self.access.caller.as_str().into())]);
        fields.extend(database.map(|name| ("database".into(), name.into())));
        if let Some(Tenant { id, subject }) = self.access.tenant() {
            // A query may hold a tenant's data, so by default only its hash is logged.
            fields.extend([
                ("subject".into(), subject.as_str().into()),
                ("tenant".into(), id.as_str().into()),
                ("query_hash".into(), sql.map(|sql| hex::encode(Sha256::digest(sql))).into()),
            ]);
        }
        let sql = sql.filter(|_| self.access.settings.audits_sql);
        fields.extend(sql.map(|sql| ("sql".into(), masked_start(sql, MOST_SQL_CHARS).into())));
        fields
    }
}
