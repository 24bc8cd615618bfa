//! Builds the SQL that this server writes itself.

use std::{borrow::Cow, collections::BTreeSet};

use super::{array_of, quote_identifier, quote_literal};

/// This comment ends each statement of ours, to tell it from a caller's or the application's in
/// Postgres's records. At the start it would be lost, since PostgreSQL 18 records from the first
/// token.
pub(crate) const OWN_MARK: &str = "/*mcp:internal*/";

/// SQL that is made only from our source code, numbers and quoted names, so that no caller can add
/// a statement to it.
#[derive(Debug, Clone, Default)]
pub struct OwnSql(Cow<'static, str>);

impl OwnSql {
    /// Puts the quoted `schema` in place of each `{schema}` in `template`.
    pub fn in_schema(template: &'static str, schema: &str) -> Self {
        Self(template.replace("{schema}", &quote_identifier(schema)).into())
    }

    /// Writes a value of type `text`. It is written as hex, so that it cannot be read as anything
    /// else, whatever the connection's encoding.
    pub(crate) fn text(value: &str) -> Self {
        let bytes = format!("pg_catalog.decode('{}', 'hex')", hex::encode(value));
        Self(format!("pg_catalog.convert_from({bytes}, 'UTF8')").into())
    }

    /// Writes a value of type `name[]`.
    pub(crate) fn names(names: &BTreeSet<String>) -> Self {
        Self::text(&array_of(names)).push("::pg_catalog.name[]")
    }

    /// Puts `part` in place of each `placeholder`.
    pub(crate) fn filled(self, placeholder: &'static str, part: impl Into<Self>) -> Self {
        Self(self.0.replace(placeholder, part.into().as_str()).into())
    }

    /// Puts each part in place of its placeholder, in one pass. So a part may hold a user's names, whatever
    /// they look like, as long as nothing is filled in afterwards.
    pub(crate) fn with(self, parts: &[(&'static str, &Self)]) -> Self {
        let mut pieces = self.0.split('{');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let filled = parts.iter().find_map(|(name, part)| {
                Some([part.as_str(), piece.strip_prefix(name.get(1..)?)?])
            });
            text.extend(filled.unwrap_or(["{", piece]));
        }
        Self(text.into())
    }

    /// Writes a constant whose type Postgres takes from its use.
    pub(crate) fn literal(value: &str) -> Self {
        Self(quote_literal(value).into())
    }

    pub fn push(mut self, more: impl Into<Self>) -> Self {
        self.0.to_mut().push_str(&more.into().0);
        self
    }

    pub fn number(mut self, number: u128) -> Self {
        self.0.to_mut().push_str(&number.to_string());
        self
    }

    pub fn identifier(mut self, name: &str) -> Self {
        self.0.to_mut().push_str(&quote_identifier(name));
        self
    }

    pub fn join(parts: &[Self], separator: &'static str) -> Self {
        Self(parts.iter().map(Self::as_str).collect::<Vec<_>>().join(separator).into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Puts the mark on each statement of the text, since Postgres records them one by one.
    pub(crate) fn marked_script(&self) -> String {
        marked(super::statements(&self.0).map(|statement| statement.text))
    }
}

impl From<&'static str> for OwnSql {
    fn from(text: &'static str) -> Self {
        Self(text.into())
    }
}

/// Joins single statements into one text, with the mark on each. It does not read them, so each
/// must be one statement.
pub(crate) fn marked<'a>(statements: impl IntoIterator<Item = &'a str>) -> String {
    let mut text = String::new();
    for statement in statements {
        let separator = if text.is_empty() { "" } else { "; " };
        text.extend([separator, statement.trim_end().trim_end_matches(';'), " ", OWN_MARK]);
    }
    text
}
