//! What a call adds to its log line: who, where and, if the operator asks, what.

use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::{Toolbox, offer::Offer, pair::SIDES};
use crate::{db::Tenant, output::shorten};

/// The arguments that hold a caller's SQL.
const SQL_ARGUMENTS: [&str; 3] = ["query", "sql", "queries"];
/// A request may log 256 KB, and a batch has up to 20 calls.
const MOST_SQL_CHARS: usize = 10_000;

impl Toolbox<'_> {
    pub(super) fn audit(&self, database: Option<&str>, sql: Option<&str>) -> Map<String, Value> {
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
        fields.extend(
            sql.map(|sql| ("sql".into(), shorten(&without_password(sql), MOST_SQL_CHARS).into())),
        );
        fields
    }
}

/// The two databases of a tool that reads a pair.
pub(super) fn pair_in(tool: &dyn Offer, arguments: &Value) -> Vec<(String, Value)> {
    let fields = ["database", "other_database"].into_iter().zip(SIDES);
    let named =
        fields.filter_map(|(field, side)| Some((field.into(), arguments.get(side)?.clone())));
    named.filter(|_| tool.reads_pair()).collect()
}

pub(super) fn sql_in(arguments: &Value) -> Option<String> {
    match SQL_ARGUMENTS.iter().find_map(|name| arguments.get(name))? {
        Value::Array(texts) => {
            texts.iter().filter_map(Value::as_str).map(String::from).reduce(|a, b| a + ";\n" + &b)
        }
        text => text.as_str().map(String::from),
    }
}

/// Cuts the text where a password seems to start, by the rule of the activity report: after the
/// word, or in a URL.
fn without_password(sql: &str) -> String {
    let lower = sql.to_ascii_lowercase();
    let after = |end: usize| lower.get(end..).unwrap_or_default();
    let mut words = lower.match_indices("password").map(|(at, word)| at + word.len());
    let after_word = words.find(|&end| starts_with_secret(after(end).trim_start()));
    let in_url = lower
        .split_inclusive(|c: char| c.is_whitespace() || c == '@')
        .scan(0, |start, piece| Some((std::mem::replace(start, *start + piece.len()), piece)));
    let in_url = in_url.filter(|(_, piece)| piece.ends_with('@')).find_map(|(start, piece)| {
        let mut users = piece.match_indices("://").map(|(at, mark)| at + mark.len());
        users.find_map(|user| {
            let length = piece.get(user..)?.find([':', '/', '@'])?;
            piece.get(user + length..)?.starts_with(':').then_some(start + user + length + 1)
        })
    });
    match after_word.into_iter().chain(in_url).min().and_then(|end| sql.get(..end)) {
        Some(head) => format!("{head} [withheld]"),
        None => sql.to_owned(),
    }
}

fn starts_with_secret(text: &str) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    if let Some(value) = text.strip_prefix('=') {
        let parameter = value.trim_start().strip_prefix('$');
        return !parameter.is_some_and(|number| number.starts_with(|c: char| c.is_ascii_digit()));
    }
    let is_dollar_quoted =
        text.strip_prefix('$').is_some_and(|tag| tag.trim_start_matches(is_word).starts_with('$'));
    // A comment may stand between the word and its value.
    is_dollar_quoted
        || ["'", "e'", "u&'", "/*", "--"].iter().any(|opening| text.starts_with(opening))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_ends_where_a_password_starts() {
        for (sql, kept) in [
            ("ALTER ROLE é PASSWORD 'x'; SELECT 1", "ALTER ROLE é PASSWORD"),
            ("alter role a password\n$p$x$p$", "alter role a password"),
            ("ALTER ROLE a PASSWORD /* new */ E'x'", "ALTER ROLE a PASSWORD"),
            ("SELECT dblink('host=a password=x')", "SELECT dblink('host=a password"),
            ("SELECT 'http://a/b', 'postgres://me:x@db/a'", "SELECT 'http://a/b', 'postgres://me:"),
        ] {
            assert_eq!(without_password(sql), format!("{kept} [withheld]"));
        }
        for sql in ["SELECT password FROM t WHERE password = $1", "SELECT 'http://a:80/b', 'c@d'"] {
            assert_eq!(without_password(sql), sql);
        }
    }
}
