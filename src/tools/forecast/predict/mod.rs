//! Postgres's rules: for each kind of statement, what it locks, reads, rewrites and changes.

mod add_column;
mod alter_column;
mod alter_table;
mod breaks;
mod constraints;
mod create_table;
mod dispatch;
mod drops;
mod foreign_keys;
mod functions;
mod index_tree;
mod indexes;
mod lookup;
mod maintenance;
mod objects;
mod partitions;
mod reads;
mod renames;
mod retype;
mod session;
mod transaction;
mod types;
mod unique;
mod views;
mod writes;

use std::collections::{HashMap, HashSet};

use self::{breaks::Mending, transaction::Savepoints};
use super::{
    Forecast, Lock, Step, Touch,
    facts::Facts,
    summary::some_of,
    syntax::Stop,
    world::{Id, TableKind, World},
};
use crate::{output::shorten, sql::Statement};

const SHOWN_CHARS: usize = 200;
/// Over all statements, which bounds time and memory where each touches thousands of partitions.
const MOST_TOUCHES: usize = 500_000;

type Done = Result<(), Stop>;
/// Statements that do the same with weaker or shorter locks.
type Safer = Option<Vec<String>>;

pub struct Predictor {
    world: World,
    notes: Vec<String>,
    /// Whether the catalogue was too large to be read whole.
    is_cut: bool,
    savepoints: Savepoints,
    mending: Mending,
    /// Enum labels that the script adds to types that exist.
    new_labels: HashSet<String>,
    step: Step,
    /// Where in `step.touches` each table is.
    places: HashMap<Id, usize>,
    /// How often a table that exists has been scanned.
    scans: usize,
}

impl Predictor {
    pub fn new(mut facts: Facts) -> Self {
        let triggers = std::mem::take(&mut facts.event_triggers);
        let notes = (!triggers.is_empty()).then(|| {
            format!(
                "Event triggers run on DDL here, and are not followed: {}.",
                some_of(&triggers, 5, ", ")
            )
        });
        Self {
            notes: notes.into_iter().collect(),
            is_cut: facts.is_cut,
            world: World::new(facts),
            savepoints: Savepoints::default(),
            mending: Mending::default(),
            new_labels: HashSet::new(),
            step: Step::default(),
            places: HashMap::new(),
            scans: 0,
        }
    }

    /// Each statement comes with its line.
    pub fn run<'a>(mut self, script: impl Iterator<Item = (&'a Statement<'a>, usize)>) -> Forecast {
        let mut steps: Vec<Step> = Vec::new();
        let mut touches = 0;
        for (statement, line) in script {
            let start =
                statement.text.split_whitespace().take(SHOWN_CHARS).collect::<Vec<_>>().join(" ");
            let sql = shorten(&start, SHOWN_CHARS).into_owned();
            self.step = Step { number: steps.len() + 1, line, sql, ..Step::default() };
            self.places.clear();
            let done = match touches < MOST_TOUCHES {
                true => self.statement(statement),
                false => Err(Stop::Unknown(
                    "The script touches too many tables. Review it in parts.".into(),
                )),
            };
            self.attempt(done);
            touches += self.places.len();
            steps.push(self.finish_step());
        }
        self.mark_mended(&mut steps);
        self.join_in_transaction(&mut steps);
        Forecast { steps, notes: self.notes, world: self.world }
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
        for texts in [&mut step.unknown, &mut step.fails, &mut step.warnings, &mut step.loses] {
            let mut seen = HashSet::new();
            texts.retain(|text| seen.insert(text.clone()));
        }
        step
    }

    fn touch(&mut self, table: Id, lock: Lock) -> Option<&mut Touch> {
        let is_listed =
            !matches!(self.world.table(table).kind, TableKind::Sequence | TableKind::Composite);
        if !is_listed || !self.world.is_table(table) {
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
        if let Some(touch) = self.stored(table) {
            touch.rewrites = true;
        }
    }

    fn fail(&mut self, reason: impl Into<String>) {
        self.step.fails.push(reason.into());
    }

    fn unknown(&mut self, reason: impl Into<String>) {
        self.step.unknown.push(reason.into());
    }

    fn warn(&mut self, warning: impl Into<String>) {
        self.step.warnings.push(warning.into());
    }

    fn lose(&mut self, what: impl Into<String>) {
        self.step.loses.push(what.into());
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
