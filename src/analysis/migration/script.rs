//! Lays the steps out in transactions, and writes them down.
//!
//! All of it is one transaction if it can be. What would block a large table for long is replaced
//! by the review's safer sequence, and follows that transaction, unless something in it needs that step.

use std::collections::{HashMap, HashSet};

use super::{
    key::Key,
    order::Ordered,
    step::{Stage, Step},
    words::mentions,
};
use crate::sql::{Statement, migration::IN_PARTS, tokens};

/// A statement's place: that of its step, and its own within that step.
pub type Place = (usize, usize);

#[derive(Default)]
pub struct Script {
    /// The statements of each part commit together. One that comes unchanged from a step has its place.
    parts: Vec<Vec<(String, Option<Place>)>>,
    /// This is the part that is written between `BEGIN` and `COMMIT` even if it has only one statement.
    main: usize,
}

/// What the review has found on the large tables.
#[derive(Default)]
pub struct Advice {
    pub large: HashSet<Key>,
    pub safer: HashMap<Place, Vec<String>>,
}

impl Script {
    pub fn of(steps: &[Ordered], advice: &Advice) -> Self {
        let must_stay = staying(steps);
        let (mut early, mut labels, mut main, mut late) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let (mut is_late, commits_labels) = (HashSet::new(), uses_new_label(steps));
        for (at, Ordered { step, needs }) in steps.iter().enumerate() {
            let own = (0..).zip(&step.sql).map(|(number, sql)| (sql.clone(), Some((at, number))));
            let safer = |place: Option<Place>| advice.safer.get(&place?);
            let is_slow = own.clone().any(|(sql, place)| {
                safer(place).is_some()
                    || sql.contains(" VALIDATE CONSTRAINT ")
                        && advice.large.contains(&step.key.whole())
            });
            if step.stage == Stage::Prepare {
                early.push(own.collect());
            } else if step.stage <= Stage::Labels && commits_labels {
                labels.extend(own);
            } else if !must_stay.contains(&at)
                && (is_slow
                    || needs.iter().any(|need| is_late.contains(need))
                    || step.stage == Stage::Leftovers && !is_late.is_empty())
            {
                is_late.insert(at);
                for (sql, place) in own {
                    late.extend(safer(place).map_or(vec![(sql, place)], |all| {
                        all.iter().map(|sql| (sql.clone(), None)).collect()
                    }));
                }
            } else {
                let is_read = || {
                    steps.iter().any(|other| {
                        other.needs.contains(&at) && &*other.step.key.kind == "materialized view"
                    })
                };
                for (sql, place) in own {
                    match safer(place).and_then(|all| at_backfill(all)).filter(|_| !is_read()) {
                        Some((now, later)) => {
                            main.extend(now.iter().map(|sql| (sql.clone(), None)));
                            late.extend(later.iter().map(|sql| (sql.clone(), None)));
                            is_late.insert(at);
                        }
                        None => main.push((sql, place)),
                    }
                }
            }
        }
        let mut parts: Vec<Vec<_>> = early;
        parts.extend((!labels.is_empty()).then_some(labels));
        let place = if main.is_empty() { usize::MAX } else { parts.len() };
        if steps
            .iter()
            .any(|one| one.step.key.is_routine() && one.step.makes.contains(&one.step.key.whole()))
        {
            // A function's body may name what is made after it.
            main.insert(0, ("SET LOCAL check_function_bodies = off".into(), None));
        }
        parts.extend((!main.is_empty()).then_some(main));
        parts.extend(late.into_iter().map(|statement| vec![statement]));
        Self { parts, main: place }
    }

    pub fn is_one_transaction(&self) -> bool {
        self.parts.len() <= 1 && self.main == 0 || self.parts.is_empty()
    }

    /// Lists the statements as the review numbers them.
    pub fn statements(&self) -> impl Iterator<Item = &(String, Option<Place>)> {
        self.parts.iter().flatten()
    }

    /// Gives the statements with those that begin and end their transactions.
    pub fn in_full(&self) -> Vec<String> {
        let mut all = Vec::new();
        for (at, part) in self.parts.iter().enumerate() {
            let is_group = part.len() > 1 || at == self.main;
            all.extend(is_group.then(|| "BEGIN".into()));
            all.extend(part.iter().map(|(sql, _)| sql.clone()));
            all.extend(is_group.then(|| "COMMIT".into()));
        }
        all
    }

    /// Gives each statement as it is written, with its semicolon and its line break.
    pub fn written(&self) -> Vec<String> {
        let warning = (!self.is_one_transaction()).then(|| format!("{IN_PARTS}\n"));
        warning.into_iter().chain(self.in_full().into_iter().map(|sql| sql + ";\n")).collect()
    }
}

/// Finds the steps that belong in the main transaction, however slow they are.
fn staying(steps: &[Ordered]) -> HashSet<usize> {
    let mut staying = HashSet::new();
    for (at, Ordered { step, needs }) in steps.iter().enumerate().rev() {
        if staying.contains(&at) || !(Stage::NotNulls..=Stage::Leftovers).contains(&step.stage) {
            staying.extend(needs.iter().copied().chain([at]));
        }
    }
    staying
}

/// Splits the sequence for a new column into what is quick and what follows from its backfill on.
fn at_backfill(sequence: &[String]) -> Option<(&[String], &[String])> {
    sequence.split_at_checked(
        sequence.iter().position(|sql| Statement { text: sql, start: 0 }.asks_for_batches())?,
    )
}

/// Says whether a later step has one of the labels that the script adds, or converts values to its type.
fn uses_new_label(steps: &[Ordered]) -> bool {
    let (adding, rest): (Vec<&Step>, Vec<&Step>) =
        steps.iter().map(|one| &one.step).partition(|step| step.stage == Stage::Labels);
    let labels = adding
        .iter()
        .flat_map(|step| &step.sql)
        .filter_map(|sql| tokens(sql).find_map(|token| token.string()));
    let labels: Vec<_> = labels.collect();
    let has_label = |sql: &String| {
        tokens(sql)
            .filter_map(|token| token.string())
            .any(|text| labels.iter().any(|label| text.contains(&**label)))
    };
    let converts = |sql: &String| {
        mentions(sql, "USING") && adding.iter().any(|step| sql.contains(&*step.key.name))
    };
    let is_filled = |sql: &String| sql.starts_with("CREATE MATERIALIZED VIEW");
    let mut later =
        rest.iter().flat_map(|step| &step.sql).filter(|sql| !sql.starts_with("COMMENT"));
    !labels.is_empty() && later.any(|sql| has_label(sql) || converts(sql) || is_filled(sql))
}

/// Writes text as a comment. The mark on later lines keeps any of them from being read as a runner's marker.
pub fn commented(text: &str) -> String {
    format!("-- {}\n", text.replace("\r\n", "\n").replace(['\n', '\r'], "\n-- | "))
}
