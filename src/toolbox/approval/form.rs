//! The text that a person reads before they approve.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    output::{markdown, shorten},
    sql::migration::Migration,
    toolbox::{
        any_tool::{AnyTool, Proposal},
        call::{Call, DATABASE},
    },
};

const DRY_RUN: &str = "This is a dry run, which is rolled back. Until then it holds its locks.";
const JOB: &str = "It runs as a job, which commits batch by batch and keeps no undo.";

/// These arguments are shown elsewhere in the form, or change only the reply.
const NOT_LISTED: [&str; 7] =
    [DATABASE, "query", "sql", "params", "limit", "offset", "response_format"];

/// Where the write would go, in Postgres's own words.
#[derive(Deserialize, Default)]
pub struct Place {
    database: String,
    login: String,
}

impl Place {
    pub const QUERY: &str = "SELECT current_database() AS database, session_user AS login";
}

/// What a person is shown, in plain text and in full.
#[derive(Serialize, Deserialize)]
pub struct Details {
    pub caller: String,
    pub database: String,
    pub login: String,
    pub tool: String,
    pub effect: Vec<String>,
    /// Each argument or parameter comes with its value as JSON.
    pub values: Vec<(String, String)>,
    sql: Option<String>,
}

impl Details {
    pub(super) fn of(
        call: &Call,
        tool: &dyn AnyTool,
        place: Place,
        proposal: Proposal,
        effect: Vec<String>,
    ) -> Self {
        // A saved tool's arguments are its statement's parameters.
        let named = call.arguments.as_object().into_iter().flatten().filter(|(name, value)| {
            tool.takes_sql() && !value.is_null() && !NOT_LISTED.contains(&name.as_str())
        });
        let named = named.map(|(name, value)| (name.clone(), value.to_string()));
        let params = proposal
            .params
            .iter()
            .zip(1..)
            .map(|(value, n)| (format!("${n}"), json!(value).to_string()));
        let is_job =
            call.argument("batch_size").is_some_and(|size| !size.is_null()) && tool.takes_sql();
        let terms = [(proposal.is_dry_run, DRY_RUN), (is_job && !proposal.is_dry_run, JOB)];
        Self {
            caller: call.caller().into(),
            database: match call.database {
                Some(name) => format!("{name} (in Postgres: {})", place.database),
                None => place.database,
            },
            login: place.login,
            tool: tool.full_name(),
            effect: terms
                .into_iter()
                .filter(|(applies, _)| *applies)
                .map(|(_, line)| line.into())
                .chain(effect)
                .collect(),
            values: named.chain(params).collect(),
            sql: proposal.sql,
        }
    }

    /// Writes the form's Markdown. What we say comes first, so that nothing of the caller's can push it out of
    /// sight or pass for it.
    pub(super) fn message(&self, room: usize) -> String {
        let [database, login] = [&self.database, &self.login].map(|name| markdown::inline(name));
        let values = self.values.iter().map(|(name, value)| {
            format!("{name} = {}", markdown::code(&markdown::visible(&shorten(value, room / 25))))
        });
        let mut parts = vec![
            format!("Approve this write?\n\nDatabase: {database}, as {login}\nTool: {}", self.tool),
            listed(
                "Expected effect",
                self.effect.iter().map(|line| markdown::inline(line)),
                room / 4,
            ),
            listed("Arguments", values, room / 5),
        ];
        parts.retain(|part| !part.is_empty());
        let used = parts.iter().map(|part| part.len() + 2).sum::<usize>();
        parts.extend(self.shown_sql().map(|(heading, sql)| {
            sql_part(&format!("{heading}:"), &sql, room.saturating_sub(used))
        }));
        parts.join("\n\n")
    }

    /// Gives a heading, and the SQL with nothing invisible in it. Runs of empty lines become one, since they
    /// could push a statement out of sight.
    pub fn shown_sql(&self) -> Option<(String, String)> {
        let sql = self.sql.as_deref()?;
        let text = markdown::visible(sql);
        let lines: Vec<&str> = text.lines().map(str::trim_end).collect();
        let lines =
            lines.chunk_by(|a, b| a.is_empty() && b.is_empty()).filter_map(|run| run.first());
        Some((format!("SQL{}", tally(sql)), lines.copied().collect::<Vec<_>>().join("\n")))
    }
}

/// Lists as many lines as fit, and counts the rest.
fn listed(title: &str, lines: impl Iterator<Item = String>, room: usize) -> String {
    let (mut text, mut left_out) = (String::new(), 0);
    for line in lines {
        match left_out == 0 && text.len() + line.len() + 3 <= room {
            true => text.extend(["\n- ", &line]),
            false => left_out += 1,
        }
    }
    if left_out > 0 {
        text += &format!("\n- NOT SHOWN: {left_out} more");
    }
    if text.is_empty() { text } else { format!("{title}:{text}") }
}

fn sql_part(heading: &str, shown: &str, room: usize) -> String {
    let mut half = shown.len();
    loop {
        let head = shown.get(..shown.floor_char_boundary(half)).unwrap_or_default();
        let part = if head.len() == shown.len() {
            format!("{heading}\n{}", markdown::code_block("sql", shown.trim_matches('\n')))
        } else {
            let tail =
                shown.get(shown.ceil_char_boundary(shown.len() - half)..).unwrap_or_default();
            format!(
                "{heading}\nTOO LONG TO SHOW WHOLE: {} of {} bytes are left out between these two parts. \
                 Approve only if you know the script.\n{}\n{}",
                shown.len() - head.len() - tail.len(),
                shown.len(),
                markdown::code_block("sql", head),
                markdown::code_block("sql", tail)
            )
        };
        if part.len() <= room || half == 0 {
            return part;
        }
        half = (half / 2).min(room.saturating_sub(heading.len() + 200) / 2);
    }
}

/// Counts a script's statements by kind, so that one in a part that is not shown is still mentioned.
fn tally(text: &str) -> String {
    const MOST_KINDS: usize = 15;
    let mut kinds = BTreeMap::<String, usize>::new();
    for step in Migration::read(text).map(|migration| migration.steps).unwrap_or_default() {
        let kind = step.statement.command().to_uppercase();
        let is_word =
            kind.len() <= 12 && kind.bytes().all(|c| c.is_ascii_alphabetic() || c == b' ');
        let has_place = is_word && (kinds.len() < MOST_KINDS || kinds.contains_key(&kind));
        *kinds.entry(if has_place { kind } else { "other".into() }).or_default() += 1;
    }
    if kinds.values().sum::<usize>() < 2 {
        return String::new();
    }
    let kinds: Vec<String> = kinds.iter().map(|(kind, count)| format!("{count} {kind}")).collect();
    format!(" ({})", kinds.join(", "))
}
