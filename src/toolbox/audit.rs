//! What a call adds to its log line: who, where and, if the operator asks, what.

use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::{
    Toolbox,
    any_tool::{AnyTool, Capability},
    pair::SIDES,
};
use crate::{db::Tenant, secrets::masked_sql, values::cut_mark};

/// The arguments that hold a caller's SQL.
const SQL_ARGUMENTS: [&str; 3] = ["query", "sql", "queries"];
/// A request may log 256 KB, and a batch has up to 20 calls.
const MOST_SQL_CHARS: usize = 10_000;

impl Toolbox<'_> {
    /// For a line about a write that is still running. `None` for other calls, which end when
    /// their client goes.
    pub(crate) fn audit_ahead(
        &self,
        tool: &dyn AnyTool,
        given: &Map<String, Value>,
    ) -> Option<Map<String, Value>> {
        (tool.needs() == Capability::Write).then(|| {
            let database = self.database_meant(Some(given));
            let database = database.filter(|_| self.access.names_databases());
            let sql = SQL_ARGUMENTS.iter().find_map(|name| given.get(*name)?.as_str());
            self.audit(database.map(String::as_str), sql)
        })
    }

    pub(crate) fn audit(&self, database: Option<&str>, sql: Option<&str>) -> Map<String, Value> {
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
        let sql = sql.filter(|_| self.settings.audits_sql);
        fields.extend(sql.map(|sql| ("sql".into(), for_log(sql).into())));
        fields
    }
}

/// Only what is logged is masked, so a long script costs no more than a short one.
fn for_log(sql: &str) -> String {
    let start = |text: &str| text.chars().take(MOST_SQL_CHARS).collect::<String>();
    let masked = masked_sql(&start(sql));
    let is_cut = [sql, &masked].iter().any(|text| text.chars().nth(MOST_SQL_CHARS).is_some());
    start(&masked) + &if is_cut { cut_mark(sql.len()) } else { String::new() }
}

/// The two databases of a tool that reads a pair.
pub(crate) fn pair_in(tool: &dyn AnyTool, arguments: &Value) -> Vec<(String, Value)> {
    let fields = ["database", "other_database"].into_iter().zip(SIDES);
    let named =
        fields.filter_map(|(field, side)| Some((field.into(), arguments.get(side)?.clone())));
    named.filter(|_| tool.reads_pair()).collect()
}

pub(crate) fn sql_in(arguments: &Value) -> Option<String> {
    match SQL_ARGUMENTS.iter().find_map(|name| arguments.get(name))? {
        Value::Array(texts) => {
            texts.iter().filter_map(Value::as_str).map(String::from).reduce(|a, b| a + ";\n" + &b)
        }
        text => text.as_str().map(String::from),
    }
}
