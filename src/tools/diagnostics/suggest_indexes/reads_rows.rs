//! Whether planning a statement could read rows.
//!
//! The planner runs a stable or immutable function whose arguments are constants. What that gives
//! can then show in an error, a cost or a condition. So for a caller who may see no rows, a
//! statement is not planned if it leads to such a function, and that function may read a table.

use std::collections::BTreeSet;

use serde::Deserialize;

use crate::{
    db::{Error, Reader},
    sql::{self, Identifier, TokenKind},
};

#[derive(Deserialize)]
struct Function {
    name: String,
}

/// A sentence for the caller, or `None` if `text` can be planned.
pub async fn why_not_plan(reader: &mut Reader<'_>, text: &str) -> Result<Option<String>, Error> {
    const CAUSE: &str = "This caller has neither the group sql nor data";
    // Every word counts, since `x.f` can call a function too.
    let mut words = BTreeSet::new();
    for token in sql::tokens(text) {
        if matches!(token.kind, TokenKind::QuotedIdent { .. }) && !token.text.starts_with('"') {
            return Ok(Some(format!("{CAUSE}, so names must be spelled without U&.")));
        }
        words.extend(Identifier::of(&token).map(|name| name.plain()));
    }
    let words = serde_json::json!(words).to_string();
    let found: Vec<Function> =
        reader.records(include_str!("reads_rows.sql"), &[Some(&words), Some(text)]).await?;
    Ok(found.first().map(|Function { name }| {
        format!(
            "{CAUSE}, and the planner could run {name}, which may read rows. Send the statement \
             with a constant or $1 in place of that call, and with tables in place of a view that makes it."
        )
    }))
}
