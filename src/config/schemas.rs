//! The schemas that a database's URL chooses.

use std::{cell::Cell, rc::Rc};

use crate::sql::{quote_identifier, split_outside_quotes, unquote};

#[derive(Debug, Clone)]
pub struct Schemas {
    /// The name of the URL's parameter that chose them, for use in messages.
    pub parameter: &'static str,
    /// The schemas in order, without repeats.
    pub names: Vec<String>,
    /// This is set once a pooler has refused the start-up option, so that later connections do not
    /// send it.
    pub is_refused: Rc<Cell<bool>>,
}

impl Schemas {
    /// Takes one name exactly as it is written, as Prisma does.
    pub(super) fn named(parameter: &'static str, name: &str) -> Self {
        Self { parameter, names: vec![name.into()], is_refused: Rc::default() }
    }

    /// Reads a list as `search_path` does, where a name keeps its case only in quotes.
    pub(super) fn listed(parameter: &'static str, list: &str) -> Option<Self> {
        let mut names: Vec<String> = Vec::new();
        for item in split_outside_quotes(list, ",").into_iter().map(str::trim) {
            let name =
                if item.starts_with('"') { unquote(item)? } else { item.to_ascii_lowercase() };
            if name.is_empty() {
                return None;
            } else if !names.contains(&name) {
                names.push(name);
            }
        }
        Some(Self { parameter, names, is_refused: Rc::default() })
    }

    /// Writes the search path as a part of the `options` with which a connection starts.
    pub fn option(&self) -> String {
        let path = Vec::from_iter(self.names.iter().map(|name| quote_identifier(name))).join(",");
        // Postgres splits the options at white space that has no backslash before it.
        let escaped =
            |c: char| (c == '\\' || c.is_whitespace()).then_some('\\').into_iter().chain([c]);
        format!("-c search_path={}", path.chars().flat_map(escaped).collect::<String>())
    }
}
