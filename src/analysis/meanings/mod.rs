//! Answers "what does this column's code mean?". A column `status integer` is a riddle, but a view, a
//! generated column or a function often holds `CASE status WHEN 1 THEN 'finalized'`. The fragment
//! `code_sources` fetches the SQL of those, and `cases` reads each CASE in it. A CASE counts only if
//! its column can be traced to the table. For a profile, `lookups` also reads a small table that the
//! column refers to.

mod cases;
mod lookups;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use self::cases::{Reading, Subject};
pub use self::lookups::{Lookup, read as look_up};
use crate::{secrets, sql::QualifiedName};

const MOST_CODES: usize = 50;
const LONGEST_MEANING: usize = 80;

/// The SQL that may explain a table's codes.
#[derive(Deserialize, Default)]
pub struct Sources(Vec<Source>);

#[derive(Deserialize)]
struct Source {
    kind: String,
    name: String,
    /// A function has its bare name here.
    function: Option<String>,
    /// This is set for a function of one argument, and is empty if that has no name.
    argument: Option<String>,
    sql: String,
}

/// What the codes of one column mean.
#[derive(Serialize, Clone)]
pub struct Meanings {
    /// This says where they come from, such as `view public.open_invoices`.
    pub source: String,
    pub codes: Vec<Code>,
}

#[derive(Serialize, Clone, PartialEq)]
pub struct Code {
    pub code: String,
    pub meaning: String,
}

impl Sources {
    /// Gives the meanings by column. Where several CASEs explain a column, the fullest is taken.
    pub fn meanings(&self, table: &QualifiedName) -> BTreeMap<String, Meanings> {
        let readings: Vec<_> =
            self.0.iter().map(|one| (one, Reading::of(&one.sql, table))).collect();
        let mut best: BTreeMap<String, Meanings> = BTreeMap::new();
        for (source, reading) in &readings {
            for (subject, codes) in reading.cases() {
                let columns = match reading.column_of(&subject) {
                    _ if source.is_about_argument(&subject) => {
                        source.columns_passed(&readings, table)
                    }
                    column => Vec::from_iter(column),
                };
                let found = Meanings::new(format!("{} {}", source.kind, source.name), codes);
                for column in columns {
                    let known = best.get(&column).map_or(0, |known| known.codes.len());
                    if found.codes.len() > known
                        && !secrets::marks_column(&table.name.plain(), &column)
                    {
                        best.insert(column, found.clone());
                    }
                }
            }
        }
        best
    }
}

impl Source {
    fn is_about_argument(&self, subject: &Subject) -> bool {
        let names = |argument: &String| subject.name == *argument || subject.name == "$1";
        subject.qualifier.is_none() && self.argument.as_ref().is_some_and(names)
    }

    /// Gives the columns that some source passes to this function. Failing that, a function such as
    /// `invoice_status_name(status)` says by its names which column it is for.
    fn columns_passed(
        &self,
        readings: &[(&Source, Reading)],
        table: &QualifiedName,
    ) -> Vec<String> {
        let function = self.function.as_deref().unwrap_or_default();
        let passed: Vec<String> =
            readings.iter().flat_map(|(_, reading)| reading.columns_passed_to(function)).collect();
        let noun = table.name.plain().to_lowercase();
        let named = self
            .argument
            .as_deref()
            .map(|name| name.trim_start_matches("p_").trim_start_matches('_'));
        let named = named.filter(|column| {
            let words =
                [noun.as_str(), noun.trim_end_matches('s')].map(|one| format!("{one}_{column}"));
            !column.is_empty() && words.iter().any(|start| function.starts_with(start))
        });
        if passed.is_empty() { Vec::from_iter(named.map(String::from)) } else { passed }
    }
}

impl Meanings {
    fn new(source: String, all: Vec<Code>) -> Self {
        let mut codes: Vec<Code> = Vec::new();
        for Code { code, meaning } in all {
            // The first arm for a code is the one that counts, and one that repeats it says nothing.
            let is_new = codes.iter().all(|known| known.code != code);
            if is_new && !code.eq_ignore_ascii_case(&meaning) && codes.len() < MOST_CODES {
                let shown = |text: &str| {
                    let masked = secrets::masked_text(text);
                    let start: String = masked.chars().take(LONGEST_MEANING).collect();
                    let mark = if start.len() < masked.len() { "…" } else { "" };
                    start + mark
                };
                codes.push(Code { code: shown(&code), meaning: shown(&meaning) });
            }
        }
        Self { source, codes }
    }
}

/// Writes one sentence of plain text, such as `Codes, from view v: 1 = finalized, 2 = voided`.
impl std::fmt::Display for Meanings {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let each: Vec<String> =
            self.codes.iter().map(|one| format!("{} = {}", one.code, one.meaning)).collect();
        write!(out, "Codes, from {}: {}", self.source, each.join(", "))
    }
}
