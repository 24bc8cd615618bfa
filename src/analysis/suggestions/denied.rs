//! Postgres refuses a whole table even when only one column is not granted. This says which column
//! that is.

use serde::Deserialize;

use super::{
    MOST_COLUMNS_LISTED, listed,
    mentions::{ColumnUse, Mention},
};
use crate::sql::Identifier;

/// A privilege that the login has on some columns of a table.
#[derive(Deserialize)]
pub struct Grant {
    schema: Identifier,
    table: Identifier,
    privilege: String,
    /// These are the table's indexes in the list of the statement's mentions.
    mentions: Vec<usize>,
    granted: Vec<Identifier>,
    denied: Vec<Identifier>,
}

/// Lists the columns that the login may use. A denied column is named only if the statement names
/// it.
pub fn advice(
    message: &str,
    grants: &[Grant],
    mentions: &[Mention],
    uses: &[ColumnUse],
) -> Option<String> {
    let mut lines = Vec::new();
    let mut takes_all = false;
    for grant in grants.iter().filter(|grant| has_name(message, &grant.table.plain())) {
        let Grant { schema, table, privilege, granted, denied, .. } = grant;
        let labels = grant.mentions.iter().filter_map(|&place| mentions.get(place));
        let labels: Vec<String> = labels.map(|mention| mention.label.plain()).collect();
        let is_own = |used: &&ColumnUse| {
            used.privilege == privilege
                && used.qualifier.as_ref().is_none_or(|label| labels.contains(label))
        };
        let own: Vec<&ColumnUse> = uses.iter().filter(is_own).collect();
        let is_used = |name: &str| own.iter().any(|used| used.name.as_deref() == Some(name));
        let named: Vec<&Identifier> =
            denied.iter().filter(|column| is_used(&column.plain())).collect();
        let is_whole =
            own.iter().any(|used| used.name.is_none()) || labels.iter().any(|label| is_used(label));
        if named.is_empty() && !is_whole {
            continue;
        }
        takes_all |= is_whole;
        let refusal = match named.as_slice() {
            [] => format!("Of {schema}.{table}, this login"),
            named => {
                format!("This login may not {privilege} {} of {schema}.{table}. It", some(named))
            }
        };
        lines.push(format!("{refusal} may {privilege} only these columns: {}.", some(granted)));
    }
    let step = match takes_all {
        true => "Name the columns, in place of * or a whole row.",
        false => "Leave the others out, also from conditions.",
    };
    (!lines.is_empty())
        .then(|| format!("{}\n{step} Only an operator can grant more.", lines.join("\n")))
}

/// Looks for a table's name in an error message, which names the refused table in every language.
fn has_name(message: &str, name: &str) -> bool {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    message.match_indices(name).any(|(at, _)| {
        !message.get(..at).is_some_and(|before| before.ends_with(is_in_word))
            && !message.get(at + name.len()..).is_some_and(|after| after.starts_with(is_in_word))
    })
}

fn some(columns: &[impl ToString]) -> String {
    let more = if columns.len() > MOST_COLUMNS_LISTED { ", and more" } else { "" };
    listed(columns.iter().take(MOST_COLUMNS_LISTED).map(ToString::to_string)) + more
}
