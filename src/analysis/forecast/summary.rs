//! Condenses a whole forecast into a few lines.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{ExistingTable, Forecast, Lock, Step, TableEffect, Verdict, world::Id};
use crate::output::shorten;

/// The summary names this many findings of each kind.
const MOST_NAMED: usize = 3;
const MOST_CHARS: usize = 160;
const MOST_NUMBERS: usize = 12;

impl Forecast {
    /// Gives lines of plain text, with the verdict first.
    pub fn summary(&self) -> Vec<String> {
        let texts = |of: fn(&Step) -> Vec<String>| {
            let numbered = self.steps.iter().flat_map(|step| {
                let numbered = move |text: String| {
                    format!(
                        "{} (statement {})",
                        shorten(text.trim_end_matches('.'), MOST_CHARS),
                        step.number
                    )
                };
                of(step).into_iter().map(numbered)
            });
            numbered.collect::<Vec<_>>()
        };
        let breaks = |step: &Step| {
            let name = |broken: &super::Break| match broken.found_by {
                super::Evidence::Text => {
                    format!("{} {}, by a text match", broken.kind, broken.name)
                }
                super::Evidence::Dependency if broken.is_kept => {
                    let why = broken
                        .reason
                        .split_once(". ")
                        .map_or(broken.reason.as_str(), |(first, _)| first);
                    format!("{} {}. {why}", broken.kind, broken.name)
                }
                super::Evidence::Dependency => format!("{} {}", broken.kind, broken.name),
            };
            step.lasting_breaks().map(name).collect()
        };
        let findings = [
            ("Fails", texts(|step| step.fails.clone())),
            ("Loses data", texts(|step| step.loses.clone())),
            ("Breaks", texts(breaks)),
            ("Changes", texts(|step| step.changes.clone())),
            ("Strongest locks", self.strongest_locks()),
            ("Rewrites", self.tables_where(|effect| effect.rewrites && effect.scans)),
            ("Reads every row of", self.tables_where(|effect| effect.scans && !effect.rewrites)),
            ("Unknown", texts(|step| step.unknown.iter().take(1).cloned().collect())),
        ];
        let lines = findings.into_iter().filter(|(_, found)| !found.is_empty());
        let lines = lines
            .map(|(title, found)| format!("{title}: {}.", list_some(&found, MOST_NAMED, "; ")));
        let one_line = |line: String| line.replace(char::is_control, " ");
        std::iter::once(self.headline()).chain(lines).map(one_line).collect()
    }

    fn headline(&self) -> String {
        let verdict = self.verdict();
        let numbers = |holds: &dyn Fn(&Step) -> bool| {
            let steps = self.steps.iter().filter(|step| holds(step));
            let numbers: Vec<String> = steps.map(|step| step.number.to_string()).collect();
            let noun = if numbers.len() == 1 { "statement" } else { "statements" };
            (!numbers.is_empty())
                .then(|| format!("{noun} {}", list_some(&numbers, MOST_NUMBERS, ", ")))
        };
        let meaning = match verdict {
            Verdict::Safe => "It keeps no reader or writer of a table waiting, and keeps all data.",
            Verdict::Caution => {
                "Nothing blocks a table for long, but there are brief locks or warnings."
            }
            Verdict::Unknown => "Not all that the script does can be predicted.",
            Verdict::Blocking => "",
            Verdict::Breaking => "Other objects stop working.",
            Verdict::Destructive => "Data is lost.",
            Verdict::Fails => "The script is expected to fail.",
        };
        let blocking = numbers(&Step::is_blocking).map(|numbers| {
            format!(
                "Other sessions are blocked for as long as it takes to read a table, in {numbers}."
            )
        });
        let parts =
            [format!("Verdict: {}.", verdict.word()), meaning.into(), blocking.unwrap_or_default()];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
    }

    fn strongest_locks(&self) -> Vec<String> {
        let mut strongest: FxHashMap<Id, (Lock, Lock)> = FxHashMap::default();
        for effect in self.effects() {
            let locks = (effect.blocks_as, effect.lock);
            strongest
                .entry(effect.table)
                .and_modify(|held| *held = locks.max(*held))
                .or_insert(locks);
        }
        let top = strongest.values().map(|(blocks_as, _)| *blocks_as).max();
        strongest.retain(|_, (blocks_as, _)| blocks_as.blocks_writes() || Some(*blocks_as) == top);
        let mut locks: Vec<_> = strongest.into_iter().collect();
        locks.sort_by_key(|&(id, locks)| (Reverse((locks, self.table(id).bytes)), id));
        let line = |(id, (blocks_as, lock)): (Id, (Lock, Lock))| {
            format!("{lock} on {}, which blocks {}", self.table(id).name, blocks_as.blocks())
        };
        locks.into_iter().map(line).collect()
    }

    /// Names the tables with an effect for which `holds` is true, with the largest first.
    fn tables_where(&self, holds: fn(&TableEffect) -> bool) -> Vec<String> {
        let ids: FxHashSet<Id> =
            self.effects().filter(|effect| holds(effect)).map(|effect| effect.table).collect();
        let mut ids = Vec::from_iter(ids);
        ids.sort_by_key(|&id| (Reverse(self.table(id).bytes), id));
        let tables = ids.into_iter().map(|id| self.table(id));
        tables.map(|table| format!("{} ({})", table.name, table.size())).collect()
    }

    fn effects(&self) -> impl Iterator<Item = &TableEffect> {
        self.steps.iter().flat_map(|step| &step.effects)
    }
}

impl ExistingTable {
    pub fn size(&self) -> String {
        crate::values::pretty_size(self.bytes)
    }
}

/// Joins the first `most` items, and says how many more there are.
pub(super) fn list_some(items: &[String], most: usize, separator: &str) -> String {
    let named = items.get(..most).unwrap_or(items).join(separator);
    match items.len().saturating_sub(most) {
        0 => named,
        more => format!("{named}{separator}and {more} more"),
    }
}
