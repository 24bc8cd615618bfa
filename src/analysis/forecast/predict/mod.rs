//! Postgres's rules: for each kind of statement, what it locks, reads, rewrites and changes.

mod add_column;
mod alter_column;
mod alter_table;
mod breaks;
mod callers;
mod checks;
mod constraints;
mod create_table;
mod deferred;
mod dispatch;
mod drops;
mod event_triggers;
mod followups;
mod foreign_keys;
mod functions;
mod grants;
mod index_tree;
mod indexes;
mod labels;
mod lookup;
mod maintenance;
mod objects;
mod overwrites;
mod partitions;
mod reads;
mod remakes;
mod renames;
mod replication;
mod restoration;
mod retype;
mod routine_options;
mod routines;
mod sequences;
mod session;
mod stored;
mod transaction;
mod types;
mod unique;
mod views;
mod writes;

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    ops::Range,
};

use rustc_hash::FxHashMap;

use self::{
    breaks::Mending,
    callers::Watch,
    followups::Followup,
    remakes::Remakes,
    transaction::{NeedsCommit, Savepoints},
};
use super::{
    Break, Existing, Forecast, Lock, Step, Touch,
    facts::{EventTrigger, Facts},
    meter::bytes,
    syntax::Stop,
    world::{Id, Key, TableKind, World},
};
use crate::{
    output::{Failure, shorten},
    sql::Statement,
};

const SHOWN_CHARS: usize = 200;

type Done<Why = Stop> = Result<(), Why>;
/// Statements that do the same with weaker or shorter locks.
type Safer = Option<Vec<String>>;

#[derive(Default)]
pub struct Predictor {
    world: World,
    notes: Vec<String>,
    /// Whether the catalogue was too large to be read whole.
    is_cut: bool,
    has_all_relations: bool,
    /// For each word of the script, the number of the last statement that has it.
    mentions: BTreeMap<String, usize>,
    /// Those that may do more than take note.
    event_triggers: Vec<EventTrigger>,
    savepoints: Savepoints,
    needs_commit: Vec<NeedsCommit>,
    mending: Mending,
    followups: Vec<Followup>,
    remakes: Remakes,
    watch: Watch,
    /// The last statement that worked out anew what an index, a column or a whole table stores.
    rebuilt: HashMap<Key, usize>,
    /// The last statement that ran code which may have changed the schema unseen.
    last_unfollowed: usize,
    step: Step,
    /// Where in `step.touches` each table is.
    places: FxHashMap<Id, usize>,
    /// How often a table that exists has been scanned.
    scans: usize,
}

impl Predictor {
    pub fn new(mut facts: Facts) -> Self {
        let (notes, event_triggers) = event_triggers::sort_out(&mut facts);
        let mut predictor = Self {
            notes,
            event_triggers,
            is_cut: facts.is_cut,
            has_all_relations: facts.has_all_relations,
            mentions: std::mem::take(&mut facts.mentions),
            world: World::new(facts),
            ..Self::default()
        };
        predictor.imply_partitions();
        predictor.note_unpublishable();
        predictor
    }

    /// Each statement comes with its line. `parts` are the places of those that commit together,
    /// if the script cannot be one transaction.
    pub fn run<'a>(
        mut self,
        script: impl Iterator<Item = (&'a Statement<'a>, usize)>,
        parts: &[Range<usize>],
    ) -> Result<Forecast, Failure> {
        let mut steps: Vec<Step> = Vec::new();
        for (statement, line) in script {
            let start =
                statement.text.split_whitespace().take(SHOWN_CHARS).collect::<Vec<_>>().join(" ");
            let sql = shorten(&start, SHOWN_CHARS).into_owned();
            self.step = Step { number: steps.len() + 1, line, sql, ..Step::default() };
            self.places.clear();
            let done = self.statement(statement);
            self.attempt(done);
            self.check_replication(statement);
            self.fire_event_triggers(statement);
            self.remakes.end_statement(&self.world);
            steps.push(self.finish_step());
            self.check_meter(steps.len())?;
        }
        self.mark_mended(&mut steps);
        self.recheck_bodies(&mut steps);
        self.follow_up(&mut steps);
        let gaps = self.compare_remade(&mut steps);
        self.join_in_transactions(&mut steps, parts, &gaps);
        self.check_meter(steps.len())?;
        steps.iter_mut().for_each(drop_repeats);
        Ok(Forecast { tables: self.touched_tables(&steps), steps, notes: self.notes })
    }

    fn check_meter(&self, number: usize) -> Done<Failure> {
        let Some(limit) = self.world.meter.passed_limit() else { return Ok(()) };
        Err(Failure::new(format!(
            "By statement {number}, the review has passed its limit of {limit}. Review the script in parts."
        )))
    }

    fn touched_tables(&self, steps: &[Step]) -> FxHashMap<Id, Existing> {
        let mut tables = FxHashMap::default();
        for touch in steps.iter().flat_map(|step| &step.touches) {
            tables.entry(touch.table).or_insert_with(|| {
                let table = self.world.table_unmetered(touch.table);
                Existing {
                    name: table.first_name.clone().unwrap_or_default(),
                    bytes: table.bytes,
                    rows: table.rows,
                }
            });
        }
        tables
    }

    /// Records why something was not followed, so that the rest of the statement can be.
    fn attempt<T>(&mut self, outcome: Result<T, Stop>) -> Option<T> {
        match outcome {
            Ok(value) => return Some(value),
            Err(Stop::Fails(reason)) => self.fail(reason),
            Err(Stop::Unknown(reason)) => self.unknown(reason),
            Err(Stop::Missing(what)) => match self.world.doubted_since {
                Some(number) => {
                    self.unknown(format!("There is no {what}, unless statement {number} makes it."))
                }
                None if self.is_cut => self.unknown(format!("The review did not find the {what}.")),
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
        let doubted = step.touches.iter().find_map(|touch| {
            let since =
                self.world.table(touch.table).doubted_since.filter(|since| *since < step.number)?;
            Some(format!("Statement {since} may have changed {}.", self.world.name_of(touch.table)))
        });
        step.unknown.extend(doubted);
        step.touches.retain(|touch| !self.world.table(touch.table).is_new());
        if step.touches.is_empty() || !step.fails.is_empty() {
            step.safer.clear();
        }
        if !self.has_all_relations && !step.touches.is_empty() {
            step.unknown.push(
                "The script reaches too many tables and partitions for all to be read.".into(),
            );
        }
        drop_repeats(&mut step);
        step.touches.shrink_to_fit();
        let texts = step.safer.iter().map(|sql| bytes::ENTRY + sql.len()).sum::<usize>();
        self.world.meter.keep(
            size_of::<Step>() + step.sql.len() + texts + size_of_val(step.touches.as_slice()),
        );
        step
    }

    fn touch(&mut self, table: Id, lock: Lock) -> Option<&mut Touch> {
        let own = self.world.table(table);
        if matches!(own.kind, TableKind::Sequence | TableKind::Composite) || own.name.is_empty() {
            return None;
        }
        let touches = &mut self.step.touches;
        let place = *self.places.entry(table).or_insert_with(|| {
            let (blocks_as, waits_as) = (lock, lock);
            touches.push(Touch {
                table,
                lock,
                blocks_as,
                waits_as,
                rewrites: false,
                scans: false,
                is_guess: false,
            });
            touches.len() - 1
        });
        let touch = touches.get_mut(place)?;
        for own in [&mut touch.lock, &mut touch.blocks_as, &mut touch.waits_as] {
            *own = lock.max(*own);
        }
        Some(touch)
    }

    fn lock(&mut self, table: Id, lock: Lock) {
        self.touch(table, lock);
    }

    fn lock_all(&mut self, tables: &[Id], lock: Lock) {
        tables.iter().for_each(|table| self.lock(*table, lock));
    }

    fn lock_partitions(&mut self, table: Id, lock: Lock) {
        self.lock_all(&self.world.partitions(table), lock);
    }

    /// Only a table that holds rows itself can be scanned or rewritten.
    fn stored(&mut self, table: Id) -> Option<&mut Touch> {
        let has_storage = self.world.table(table).has_storage();
        self.touch(table, Lock::AccessShare).filter(|_| has_storage)
    }

    fn scan(&mut self, table: Id) {
        self.scans += usize::from(!self.world.table(table).is_new());
        if let Some(touch) = self.stored(table) {
            (touch.scans, touch.is_guess) = (true, false);
        }
    }

    /// Where the planner decides.
    fn guess_scan(&mut self, table: Id, scans: bool) {
        if let Some(touch) = self.stored(table).filter(|touch| !touch.scans) {
            (touch.scans, touch.is_guess) = (scans, true);
        }
    }

    fn rewrite(&mut self, table: Id) {
        self.scan(table);
        self.replace_file(table);
    }

    fn replace_file(&mut self, table: Id) {
        self.rebuilt.insert(Key::relation(table), self.step.number);
        if let Some(touch) = self.stored(table) {
            touch.rewrites = true;
        }
    }

    fn fail(&mut self, reason: impl Into<String>) {
        let reason = self.charged(reason);
        self.step.fails.push(reason);
    }

    fn unknown(&mut self, reason: impl Into<String>) {
        let reason = self.charged(reason);
        self.step.unknown.push(reason);
    }

    fn warn(&mut self, warning: impl Into<String>) {
        let warning = self.charged(warning);
        self.step.warnings.push(warning);
    }

    /// Warns that something comes to mean or do something else.
    fn warn_of_change(&mut self, change: impl Into<String>) {
        let change = self.charged(change);
        self.warn(change.clone());
        self.step.changes.push(change);
    }

    fn lose(&mut self, what: impl Into<String>) {
        let what = self.charged(what);
        self.step.loses.push(what);
    }

    fn add_break(&mut self, broken: Break) {
        self.world.meter.keep(2 * bytes::ENTRY + broken.name.len() + broken.reason.len());
        self.step.breaks.push(broken);
    }

    fn charged(&self, text: impl Into<String>) -> String {
        let text = text.into();
        self.world.meter.keep(bytes::ENTRY + text.len());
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
