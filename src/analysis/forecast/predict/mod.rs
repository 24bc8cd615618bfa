//! Holds Postgres's rules for each kind of statement: what it locks, scans, rewrites, changes and
//! refuses.
//!
//! A `Predictor` takes the statements in order. `dispatch` picks the rule for each, and that rule
//! changes the `World` and records findings in the current `Step` through the methods in this file.
//! Some findings depend on the rest of the script, such as a dropped view that is created again, so
//! `run` settles those after the last statement. Each file in this folder adds the methods for one
//! subject to `Predictor`.

// These serve the rules for every kind of statement.
mod checks;
mod default_names;
mod dispatch;
mod functions;
mod lookup;
mod properties;

// These have the rules for tables, their columns and their constraints.
mod add_column;
mod alter_column;
mod alter_table;
mod constraints;
mod create_table;
mod foreign_keys;
mod partitions;
mod retype;
mod unique;

// These have the rules for other objects.
mod drops;
mod event_triggers;
mod grants;
mod index_tree;
mod indexes;
mod labels;
mod maintenance;
mod objects;
mod renames;
mod replication;
mod routine_options;
mod routines;
mod sequences;
mod types;
mod views;

// These have the rules for queries and writes.
mod deferred;
mod overwrites;
mod reads;
mod writes;

// These follow what reaches from one statement to later ones.
mod breaks;
mod callers;
mod followups;
mod remakes;
mod restoration;
mod session;
mod stored;
mod transaction;

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    ops::Range,
};

use rustc_hash::FxHashMap;

use self::{
    breaks::Repairs,
    callers::WatchedBodies,
    followups::Followup,
    remakes::Remakes,
    transaction::{NeedsCommit, Savepoints},
};
use super::{
    Break, ExistingTable, Forecast, Lock, Step, TableEffect,
    facts::{EventTrigger, Facts},
    meter::bytes,
    stop::Stop,
    world::{Id, ObjectKey, TableKind, World},
};
use crate::{
    output::{Failure, shorten},
    sql::Statement,
};

const SHOWN_CHARS: usize = 200;

/// The outcome of a rule, which is an error if the statement could not be followed to its end.
type Done<Why = Stop> = Result<(), Why>;
/// Statements that do the same with weaker or shorter locks, if there are any.
type SaferSql = Option<Vec<String>>;

#[derive(Default)]
pub struct Predictor {
    world: World,
    notes: Vec<String>,
    /// This is true if the catalogue was too large to be read in full.
    is_incomplete: bool,
    has_all_relations: bool,
    /// This maps each word of the script to the number of the last statement that has it.
    mentions: BTreeMap<String, usize>,
    /// Only the event triggers that may change something are kept.
    event_triggers: Vec<EventTrigger>,
    savepoints: Savepoints,
    needs_commit: Vec<NeedsCommit>,
    repairs: Repairs,
    followups: Vec<Followup>,
    remakes: Remakes,
    watch: WatchedBodies,
    /// This maps an index, a column or a table to the last statement that computed its contents
    /// anew.
    rebuilt: HashMap<ObjectKey, usize>,
    /// This is the last statement that ran code which may have changed the schema without our
    /// seeing it.
    last_unfollowed: usize,
    /// This maps a column to the statement that copied it to a new one, which a trigger keeps in step.
    copied: HashMap<ObjectKey, usize>,
    /// This collects the findings for the current statement.
    step: Step,
    /// This maps a table to its index in `step.effects`.
    effect_indexes: FxHashMap<Id, usize>,
    /// This counts the scans of existing tables, so that a rule can tell whether an action caused
    /// one.
    scans: usize,
}

impl Predictor {
    pub fn new(mut facts: Facts) -> Self {
        let (notes, event_triggers) = event_triggers::split_off_harmless(&mut facts);
        let mut predictor = Self {
            notes,
            event_triggers,
            is_incomplete: facts.is_incomplete,
            has_all_relations: facts.has_all_relations,
            mentions: std::mem::take(&mut facts.mentions),
            world: World::new(facts),
            ..Self::default()
        };
        predictor.share_parent_definitions();
        predictor.note_unpublishable();
        predictor
    }

    /// Predicts the whole script, in which each statement comes with its line. `parts` are the
    /// ranges of statements that commit together, in case the script asks for that or cannot be one transaction.
    pub fn run<'a>(
        mut self,
        script: impl Iterator<Item = (&'a Statement<'a>, usize)>,
        parts: &[Range<usize>],
        asks_for_parts: bool,
    ) -> Result<Forecast, Failure> {
        let mut steps: Vec<Step> = Vec::new();
        for (statement, line) in script {
            let start =
                statement.text.split_whitespace().take(SHOWN_CHARS).collect::<Vec<_>>().join(" ");
            let sql = shorten(&start, SHOWN_CHARS).into_owned();
            self.step = Step { number: steps.len() + 1, line, sql, ..Step::default() };
            self.effect_indexes.clear();
            let done = self.statement(statement);
            self.record_stop(done);
            self.check_replication(statement);
            self.fire_event_triggers(statement);
            self.remakes.end_statement(&self.world);
            steps.push(self.finish_step());
            self.check_meter(steps.len())?;
        }
        self.mark_mended(&mut steps);
        self.recheck_bodies(&mut steps);
        self.follow_up(&mut steps);
        let outages = self.compare_remade(&mut steps);
        self.join_in_transactions(&mut steps, parts, asks_for_parts, &outages);
        self.check_meter(steps.len())?;
        steps.iter_mut().for_each(drop_repeats);
        Ok(Forecast { tables: self.affected_tables(&steps), steps, notes: self.notes })
    }

    fn check_meter(&self, number: usize) -> Done<Failure> {
        let Some(limit) = self.world.meter.passed_limit() else { return Ok(()) };
        Err(Failure::new(format!(
            "By statement {number}, the review has passed its limit of {limit}. Review the script in parts."
        )))
    }

    fn affected_tables(&self, steps: &[Step]) -> FxHashMap<Id, ExistingTable> {
        let mut tables = FxHashMap::default();
        for effect in steps.iter().flat_map(|step| &step.effects) {
            tables.entry(effect.table).or_insert_with(|| {
                let table = self.world.table_unmetered(effect.table);
                ExistingTable {
                    name: table.original_name.clone().unwrap_or_default(),
                    bytes: table.bytes,
                    rows: table.rows,
                }
            });
        }
        tables
    }

    /// Records why one part of a statement was not followed, so that the rest of it still can be.
    fn record_stop<T>(&mut self, outcome: Result<T, Stop>) -> Option<T> {
        match outcome {
            Ok(value) => return Some(value),
            Err(Stop::Fails(reason)) => self.fail(reason),
            Err(Stop::Unknown(reason)) => self.unknown(reason),
            Err(Stop::Missing(what)) => match self.world.doubted_since {
                Some(number) => {
                    self.unknown(format!("There is no {what}, unless statement {number} makes it."))
                }
                None if self.is_incomplete => {
                    self.unknown(format!("The review did not find the {what}."))
                }
                None => {
                    self.fail(format!("There is no {what}."));
                    self.unknown("What it would do to that cannot be predicted.");
                }
            },
        }
        None
    }

    fn finish_step(&mut self) -> Step {
        let mut step = std::mem::take(&mut self.step);
        let doubted = step.effects.iter().find_map(|effect| {
            let since = self
                .world
                .table(effect.table)
                .doubted_since
                .filter(|since| *since < step.number)?;
            Some(format!(
                "Statement {since} may have changed {}.",
                self.world.name_of(effect.table)
            ))
        });
        step.unknown.extend(doubted);
        step.effects.retain(|effect| !self.world.table(effect.table).is_new());
        if step.effects.is_empty() || !step.fails.is_empty() {
            step.safer.clear();
        }
        if !self.has_all_relations && !step.effects.is_empty() {
            step.unknown.push(
                "The script reaches too many tables and partitions for all to be read.".into(),
            );
        }
        drop_repeats(&mut step);
        step.effects.shrink_to_fit();
        let texts = step.safer.iter().map(|sql| bytes::ENTRY + sql.len()).sum::<usize>();
        self.world.meter.charge_memory(
            size_of::<Step>() + step.sql.len() + texts + size_of_val(step.effects.as_slice()),
        );
        step
    }

    /// Records a lock on the table, and gives the effect so that the caller can add to it.
    /// Sequences and composite types are not reported.
    fn effect_on(&mut self, table: Id, lock: Lock) -> Option<&mut TableEffect> {
        let own = self.world.table(table);
        if matches!(own.kind, TableKind::Sequence | TableKind::Composite) || own.name.is_empty() {
            return None;
        }
        let effects = &mut self.step.effects;
        let place = *self.effect_indexes.entry(table).or_insert_with(|| {
            let (blocks_as, waits_as) = (lock, lock);
            effects.push(TableEffect {
                table,
                lock,
                blocks_as,
                waits_as,
                rewrites: false,
                scans: false,
                is_guess: false,
            });
            effects.len() - 1
        });
        let effect = effects.get_mut(place)?;
        for own in [&mut effect.lock, &mut effect.blocks_as, &mut effect.waits_as] {
            *own = lock.max(*own);
        }
        Some(effect)
    }

    fn lock(&mut self, table: Id, lock: Lock) {
        self.effect_on(table, lock);
    }

    fn lock_all(&mut self, tables: &[Id], lock: Lock) {
        tables.iter().for_each(|table| self.lock(*table, lock));
    }

    fn lock_partitions(&mut self, table: Id, lock: Lock) {
        self.lock_all(&self.world.with_partitions(table), lock);
    }

    /// Gives the effect on a table that holds rows itself, since only such a table can be scanned
    /// or rewritten.
    fn effect_on_storage(&mut self, table: Id) -> Option<&mut TableEffect> {
        let has_storage = self.world.table(table).has_storage();
        self.effect_on(table, Lock::AccessShare).filter(|_| has_storage)
    }

    fn scan(&mut self, table: Id) {
        self.scans += usize::from(!self.world.table(table).is_new());
        if let Some(effect) = self.effect_on_storage(table) {
            (effect.scans, effect.is_guess) = (true, false);
        }
    }

    /// Records our guess at whether the table is scanned, where the planner decides that.
    fn guess_scan(&mut self, table: Id, scans: bool) {
        if let Some(effect) = self.effect_on_storage(table).filter(|effect| !effect.scans) {
            (effect.scans, effect.is_guess) = (scans, true);
        }
    }

    fn rewrite(&mut self, table: Id) {
        self.scan(table);
        self.replace_file(table);
    }

    /// Records that the table gets a new file, as it does in a rewrite or a `TRUNCATE`.
    fn replace_file(&mut self, table: Id) {
        self.rebuilt.insert(ObjectKey::relation(table), self.step.number);
        if let Some(effect) = self.effect_on_storage(table) {
            effect.rewrites = true;
        }
    }

    fn fail(&mut self, reason: impl Into<String>) {
        let reason = self.metered(reason);
        self.step.fails.push(reason);
    }

    fn unknown(&mut self, reason: impl Into<String>) {
        let reason = self.metered(reason);
        self.step.unknown.push(reason);
    }

    fn warn(&mut self, warning: impl Into<String>) {
        let warning = self.metered(warning);
        self.step.warnings.push(warning);
    }

    /// Warns that something comes to mean or do something else.
    fn warn_of_change(&mut self, change: impl Into<String>) {
        let change = self.metered(change);
        self.warn(change.clone());
        self.step.changes.push(change);
    }

    fn lose(&mut self, what: impl Into<String>) {
        let what = self.metered(what);
        self.step.loses.push(what);
    }

    fn add_break(&mut self, broken: Break) {
        self.world.meter.charge_memory(2 * bytes::ENTRY + broken.name.len() + broken.reason.len());
        self.step.breaks.push(broken);
    }

    /// Charges the meter for a text that is kept.
    fn metered(&self, text: impl Into<String>) -> String {
        let text = text.into();
        self.world.meter.charge_memory(bytes::ENTRY + text.len());
        text
    }

    fn needs_version(&mut self, version: u32, what: &str) {
        if self.world.version < version {
            self.fail(format!(
                "{what} needs PostgreSQL {version}, and the server is {}.",
                self.world.version
            ));
        }
    }
}

fn drop_repeats(step: &mut Step) {
    for texts in
        [&mut step.unknown, &mut step.fails, &mut step.warnings, &mut step.changes, &mut step.loses]
    {
        let mut seen = HashSet::new();
        texts.retain(|text| seen.insert(text.clone()));
    }
}
