//! Looks for a way to switch read-only mode off from within a query, which PostgreSQL 15 and
//! earlier allow.

use super::{Identifier, Token, tokens};

/// A function whose name starts with one of these runs SQL that it is handed as a value.
const RUN_SQL: [&str; 6] =
    ["query_to_xml", "ts_stat", "ts_rewrite", "crosstab", "connectby", "xpath_table"];

pub fn runs_given_sql(function: &str) -> bool {
    RUN_SQL.iter().any(|start| function.starts_with(start))
}

pub fn may_leave_read_only(text: &str) -> bool {
    // Every read comes through here, and few need their tokens read.
    let lower = text.to_ascii_lowercase();
    if !RUN_SQL.iter().chain(&["set_config", "u&\""]).any(|word| lower.contains(word)) {
        return false;
    }
    tokens(text).any(|token| {
        let after = text.get(token.end()..).unwrap_or_default();
        match Identifier::of(&token).map(|name| name.plain()) {
            Some(name) if name == "set_config" => !sets_something_else(after),
            Some(name) if runs_given_sql(&name) => true,
            _ => lower.get(token.start..).is_some_and(|rest| rest.starts_with("u&\"")),
        }
    })
}

fn sets_something_else(arguments: &str) -> bool {
    let is_plain =
        |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._".contains(&byte));
    match tokens(arguments).take(3).collect::<Vec<Token>>().as_slice() {
        [open, name, comma] if [open.text, comma.text] == ["(", ","] => {
            name.string().is_some_and(|name| {
                is_plain(&name) && !name.eq_ignore_ascii_case("transaction_read_only")
            })
        }
        _ => false,
    }
}
