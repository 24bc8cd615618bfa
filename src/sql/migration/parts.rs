//! Follows a file that runs without a transaction around it. It then runs statement by statement,
//! with its `BEGIN ... COMMIT` groups kept whole and its settings carried along.

use std::ops::Range;

use super::{Migration, Omission, boilerplate::TIMEOUTS};
use crate::sql::{Identifier, Statement, Token, names::dotted_name};

/// This many tokens are enough to recognise any statement that is looked for here.
const MOST_TOKENS: usize = 12;

/// What a statement does to the settings of its session.
#[derive(Debug, PartialEq)]
pub enum SettingChange {
    Set(String),
    Reset(String),
    ResetAll,
}

/// The steps whose settings still hold, in their order, each with the setting's name.
#[derive(Default)]
pub struct SettingsInForce(Vec<(String, usize)>);

impl Migration<'_> {
    /// Lists the ranges of steps that commit together. Each is one group, or else a single step.
    pub fn parts(&self) -> Vec<Range<usize>> {
        let (mut parts, mut next, mut depth) = (Vec::new(), 0, 0_usize);
        for one in &self.left_out {
            match (one.what, depth) {
                (Omission::Begin, 0) => parts.extend((next..one.after_steps).map(|at| at..at + 1)),
                (Omission::Commit, 1) => parts.push(next..one.after_steps),
                (Omission::Begin | Omission::Commit, _) => {}
                _ => continue,
            }
            let outer = if one.what == Omission::Begin { depth } else { depth.saturating_sub(1) };
            depth = outer + usize::from(one.what == Omission::Begin);
            if outer == 0 {
                next = one.after_steps;
            }
        }
        parts.extend((next..self.steps.len()).map(|at| at..at + 1));
        parts
    }
}

impl SettingsInForce {
    pub fn follow(&mut self, step: usize, statement: &Statement) {
        match statement.setting_change() {
            Some(SettingChange::Set(name)) => {
                self.0.retain(|(other, _)| *other != name);
                self.0.push((name, step));
            }
            Some(SettingChange::Reset(name)) => self.0.retain(|(other, _)| *other != name),
            Some(SettingChange::ResetAll) => {
                self.0.retain(|(name, _)| matches!(name.as_str(), "role" | "authorization"));
            }
            None => {}
        }
    }

    pub fn steps(&self) -> impl Iterator<Item = usize> {
        self.0.iter().map(|(_, step)| *step)
    }

    /// Finds the first step that sets something other than a timeout.
    pub fn beyond_timeouts(&self) -> Option<usize> {
        self.0.iter().find(|(name, _)| !TIMEOUTS.contains(&name.as_str())).map(|(_, step)| *step)
    }
}

impl Statement<'_> {
    /// Gives `None` if the statement changes no setting, or changes one only until its transaction
    /// ends.
    pub fn setting_change(&self) -> Option<SettingChange> {
        if self.starts_with_any(&["select"]) {
            return self.configured().map(SettingChange::Set);
        }
        let tokens: Vec<Token> = self.tokens().take(MOST_TOKENS).collect();
        let (verb, rest) =
            tokens.split_first().filter(|(verb, _)| verb.is_any_keyword(&["set", "reset"]))?;
        let rest = match rest {
            [session, rest @ ..] if session.is_keyword("session") => rest,
            rest => rest,
        };
        let (parts, value) = dotted_name(rest);
        let parts: Vec<String> = parts.iter().map(Identifier::plain).collect();
        let name = match parts.join(".").to_ascii_lowercase().as_str() {
            "local" | "transaction" | "constraints" => return None,
            "all" => return Some(SettingChange::ResetAll),
            "time" => "timezone".into(),
            "schema" => "search_path".into(),
            name => name.to_owned(),
        };
        let is_reset = verb.is_keyword("reset")
            || value.last().is_some_and(|last| {
                last.is_keyword("default") || name == "role" && last.is_keyword("none")
            });
        Some(if is_reset { SettingChange::Reset(name) } else { SettingChange::Set(name) })
    }

    /// Gives the name in `SELECT set_config('name', 'value', false)`, as pg_dump writes it.
    fn configured(&self) -> Option<String> {
        let tokens = self.tokens().take(MOST_TOKENS);
        let tokens = tokens.filter(|token| token.text != "." && !token.is_keyword("pg_catalog"));
        match tokens.collect::<Vec<_>>().as_slice() {
            [_, function, _, name, _, _, _, is_local, _]
                if function.is_keyword("set_config") && is_local.is_keyword("false") =>
            {
                Some(name.string()?.to_ascii_lowercase())
            }
            _ => None,
        }
    }

    /// Says whether the statement's words alone show that Postgres will not run it in a
    /// transaction.
    pub fn refuses_transaction(&self) -> bool {
        self.starts_with_any(&["vacuum"])
            || self.starts_with_any(&["create", "drop", "reindex", "alter"]) && self.is_concurrent()
    }

    /// Says whether the statement may keep others from reading or writing a table for as long as it runs.
    pub fn may_block_table(&self) -> bool {
        let words: Vec<_> = self.tokens().take(12).collect();
        let has = |keywords: &[&str]| words.iter().any(|word| word.is_any_keyword(keywords));
        let only_validates = has(&["validate"]) && !self.tokens().any(|token| token.text == ",");
        let fills_new_table =
            words.get(1).is_some_and(|kind| kind.is_any_keyword(&["table", "materialized"]))
                && has(&["as"]);
        match self.command().as_str() {
            "alter" => !only_validates,
            "create" => !fills_new_table,
            "refresh" => !has(&["concurrently"]),
            command => matches!(command, "drop" | "truncate" | "lock" | "cluster" | "reindex"),
        }
    }

    /// Says whether a statement that runs outside a transaction could ask for a lock that stops
    /// others from reading or writing a table.
    pub fn may_ask_for_strong_lock(&self) -> bool {
        if self.starts_with_any(&["vacuum"]) {
            return self
                .tokens()
                .any(|token| token.text.trim_matches('"').eq_ignore_ascii_case("full"));
        }
        let is_about_server = self.tokens().nth(1).is_some_and(|kind| {
            kind.is_any_keyword(&["database", "tablespace", "system", "subscription"])
        });
        match self.starts_with_any(&["create", "drop", "reindex"]) && self.is_concurrent() {
            true => false,
            false => !(is_about_server && self.starts_with_any(&["create", "drop", "alter"])),
        }
    }

    fn is_concurrent(&self) -> bool {
        let mut rest = self.tokens().skip_while(|token| !token.is_keyword("concurrently"));
        let is_off = |value: Token| {
            matches!(&*value.text.trim_matches('\'').to_ascii_lowercase(), "false" | "off" | "0")
        };
        rest.next().is_some() && !rest.next().is_some_and(is_off)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_is_one_part_however_it_is_nested() {
        let text =
            "a; b; BEGIN; c; BEGIN; d; COMMIT; e; COMMIT; SET lock_timeout = 0; f; BEGIN; g; END";
        assert_eq!(Migration::read(text).unwrap().parts(), [0..1, 1..2, 2..5, 5..6, 6..7]);
    }

    #[test]
    fn only_the_last_of_each_lasting_setting_holds() {
        let text = "SET a.b = 1; SET ROLE x; SET LOCAL c = 1; SET TIME ZONE 'UTC'; SET timezone TO DEFAULT;
                    SET SESSION A.B TO 2; SELECT pg_catalog.set_config('search_path', '', false);
                    SELECT set_config('d', '', true); SET CONSTRAINTS ALL DEFERRED; RESET ALL";
        let mut settings = SettingsInForce::default();
        let mut seen = Vec::new();
        for (index, step) in Migration::read(text).unwrap().steps.iter().enumerate() {
            settings.follow(index, &step.statement);
            seen.push(Vec::from_iter(settings.steps()));
        }
        assert_eq!(seen[8..], [vec![1, 5, 6], vec![1]]);
    }
}
