//! Fills a reply with as many whole definitions as fit, or else with a marked piece of one.

use serde::Serialize;

use crate::output::markdown::{code, code_block};

/// Neither mark is SQL, so a piece cannot be taken for a whole script.
const GOES_ON: &str = "…[cut]";
const WENT_BEFORE: &str = "[continued]…";

#[derive(Clone, Serialize)]
pub struct Definition {
    pub kind: &'static str,
    pub name: String,
    pub sql: String,
    /// Whether `sql` is all of it.
    pub complete: bool,
}

pub struct Page {
    pub definitions: Vec<Definition>,
    /// The offset of what did not fit.
    pub next: Option<usize>,
}

impl Definition {
    pub fn new(kind: &'static str, name: String, sql: String) -> Self {
        Self { kind, name, sql, complete: true }
    }

    pub fn markdown(&self) -> String {
        let state = if self.complete { "" } else { ", incomplete" };
        let sql = code_block("sql", &self.sql);
        format!("## {} ({}{state})\n\n{sql}\n", code(&self.name), self.kind)
    }

    /// Gives its length in JSON or in Markdown, whichever is longer.
    pub fn size(&self) -> usize {
        let json = serde_json::to_string(self).unwrap_or_default();
        json.encode_utf16().count().max(self.markdown().encode_utf16().count()) + 1
    }

    /// Takes `length` characters after the first `skipped`, and marks each end that is cut.
    fn piece(&self, skipped: usize, length: usize) -> Self {
        let mut rest = self.sql.chars().skip(skipped);
        let text: String = rest.by_ref().take(length).collect();
        let before = if skipped > 0 { WENT_BEFORE } else { "" };
        let after = if rest.next().is_some() { GOES_ON } else { "" };
        Self {
            kind: self.kind,
            name: self.name.clone(),
            sql: [before, &text, after].concat(),
            complete: self.complete && before.is_empty() && after.is_empty(),
        }
    }

    /// Gives the length of the longest piece that fits, but never 0.
    fn most_within(&self, skipped: usize, room: usize) -> usize {
        let (mut fits, mut too_long) = (1, room);
        while fits + 1 < too_long {
            let middle = fits.midpoint(too_long);
            *if self.piece(skipped, middle).size() <= room { &mut fits } else { &mut too_long } =
                middle;
        }
        fits
    }
}

/// `offset` counts the characters of each `sql` in turn.
pub fn page(all: &[Definition], offset: usize, mut room: usize) -> Page {
    let (mut definitions, mut end) = (Vec::new(), 0);
    for definition in all {
        let start = end;
        end += definition.sql.chars().count();
        if end <= offset {
            continue;
        }
        let skipped = offset.saturating_sub(start);
        // What is longer than the room cannot fit, and need not be copied to find that out.
        let rest = definition.piece(skipped, room + 1);
        if let Some(left) = room.checked_sub(rest.size()) {
            room = left;
            definitions.push(rest);
        } else if definitions.is_empty() {
            let length = definition.most_within(skipped, room);
            let next = Some(start + skipped + length);
            return Page { definitions: vec![definition.piece(skipped, length)], next };
        } else {
            return Page { definitions, next: Some(start) };
        }
    }
    Page { definitions, next: None }
}
