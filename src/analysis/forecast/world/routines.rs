//! Holds functions and procedures, the words in their bodies, and the triggers that call them.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::Deserialize;

use super::{Class, DataType, Id, Namespace, ObjectKey, Overload, Settings, Timing, World};
use crate::sql::{MOST_NAME_BYTES, Name, dotted_names, tokens};

/// These are the bits of `pg_trigger.tgtype`.
pub mod event {
    pub const EACH_ROW: u8 = 1;
    pub const BEFORE: u8 = 2;
    pub const INSERT: u8 = 4;
    pub const DELETE: u8 = 8;
    pub const UPDATE: u8 = 16;
    pub const TRUNCATE: u8 = 32;
}

#[derive(Default, Clone, Deserialize)]
pub struct Routine {
    pub id: Id,
    pub schema: String,
    pub name: String,
    pub signature: String,
    pub arguments: Vec<DataType>,
    /// This many of the last arguments have a default.
    pub defaults: usize,
    pub is_variadic: bool,
    pub volatility: Volatility,
    pub kind: RoutineKind,
    pub language: String,
    /// These are the names of the arguments. An unnamed argument has an empty one.
    pub names: Vec<String>,
    pub result: DataType,
    pub returns_set: bool,
    /// These are the `OUT` parameters, or the columns of `RETURNS TABLE`.
    pub outputs: Vec<Field>,
    /// This is true if the planner may put the body in place of the call, provided that it is
    /// simple.
    pub may_inline: bool,
    pub body: Option<String>,
    #[serde(skip)]
    pub words: Words,
}

#[derive(Default, Clone, Copy, PartialEq, Deserialize)]
pub enum Volatility {
    #[serde(rename = "i")]
    Immutable,
    #[serde(rename = "s")]
    Stable,
    #[default]
    #[serde(rename = "v")]
    Volatile,
}

#[derive(Default, Clone, Copy, PartialEq, Deserialize)]
pub enum RoutineKind {
    #[default]
    #[serde(rename = "f")]
    Function,
    #[serde(rename = "p")]
    Procedure,
    #[serde(rename = "a", alias = "w")]
    Aggregate,
}

/// A column of a result, or a variable.
#[derive(Default, Clone, Deserialize)]
pub struct Field {
    pub name: String,
    pub data_type: DataType,
}

/// A map from each word of a body to the qualifiers that it is written with. `None` stands for no
/// qualifier.
pub type Words = HashMap<String, BTreeSet<Option<String>>>;

#[derive(Clone, Deserialize)]
pub struct Trigger {
    pub id: Id,
    pub name: String,
    pub table: Id,
    pub routine: Id,
    pub events: u8,
    pub is_enabled: bool,
    /// The arguments are joined as in `pg_trigger`, where each ends in `\000`.
    pub arguments: String,
    pub timing: Timing,
}

#[derive(Default, Clone)]
pub struct Routines {
    pub by_id: HashMap<Id, Routine>,
    pub names: Namespace<Vec<Id>>,
    /// These are the names of all the volatile functions in the database, even those that were not
    /// read.
    pub volatile_names: HashSet<String>,
    /// This maps a function to the triggers that call it. Some of those may have been dropped
    /// since.
    pub triggers: HashMap<Id, BTreeSet<Id>>,
    /// This maps a symbol to its binary operators.
    pub operators: HashMap<String, Vec<Overload>>,
    /// This maps a word to the routines that have it in their bodies.
    mentions: HashMap<String, BTreeSet<Id>>,
}

impl Routines {
    pub fn put(&mut self, mut routine: Routine) {
        routine.words = words_in(routine.body.as_deref().unwrap_or_default());
        for word in routine.words.keys() {
            self.mentions.entry(word.clone()).or_default().insert(routine.id);
        }
        let namesakes = self.names.in_schema(&routine.schema).entry(routine.name.clone());
        namesakes.or_default().push(routine.id);
        self.volatile_names.extend(routine.is_volatile().then(|| routine.name.clone()));
        self.by_id.insert(routine.id, routine);
    }

    pub fn remove(&mut self, id: Id) -> Option<Routine> {
        let routine = self.by_id.remove(&id)?;
        let namesakes = self.names.in_schema(&routine.schema).entry(routine.name.clone());
        namesakes.or_default().retain(|other| *other != id);
        Some(routine)
    }

    pub fn named(
        &self,
        name: &Name,
        settings: &Settings,
    ) -> impl Iterator<Item = &Routine> + use<'_> {
        self.names.all(name, settings).into_iter().flatten().filter_map(|id| self.by_id.get(id))
    }

    /// Finds the routines that a call could mean, going by the number of its arguments.
    pub fn called(&self, name: &Name, count: usize, settings: &Settings) -> Vec<&Routine> {
        self.named(name, settings).filter(|routine| routine.takes(count)).collect()
    }

    pub fn mentioning(&self, word: &str) -> impl Iterator<Item = &Routine> {
        let ids = self.mentions.get(word).into_iter().flatten();
        ids.filter_map(|id| self.by_id.get(id))
            .filter(move |routine| routine.words.contains_key(word))
    }
}

impl Routine {
    pub fn is_volatile(&self) -> bool {
        self.volatility == Volatility::Volatile
    }

    pub fn is_procedure(&self) -> bool {
        self.kind == RoutineKind::Procedure
    }

    /// Says whether a call can give the routine that many arguments.
    pub fn takes(&self, count: usize) -> bool {
        count + self.defaults >= self.arguments.len()
            && (self.is_variadic || count <= self.arguments.len())
    }

    /// Lists the types that the routine takes in a call with that many arguments.
    pub fn argument_types_for(&self, count: usize) -> Vec<DataType> {
        let last = self.arguments.len().saturating_sub(1);
        let at = |place: usize| {
            let own = self.arguments.get(place.min(last))?;
            let is_array = own.is_array && !(self.is_variadic && place >= last);
            Some(DataType { id: own.id, is_array, ..DataType::default() })
        };
        (0..count).filter_map(at).collect()
    }

    /// Says whether the body has `name` with exactly that qualifier.
    pub fn has(&self, qualifier: Option<&str>, name: &str) -> bool {
        self.words.get(name).into_iter().flatten().any(|given| given.as_deref() == qualifier)
    }
}

impl World {
    pub fn put_trigger(&mut self, trigger: Trigger) {
        self.add_part(
            ObjectKey::of(Class::Trigger, trigger.id),
            "trigger",
            &trigger.name,
            trigger.table,
            &[],
        );
        self.table_mut(trigger.table)
            .parts
            .insert((Class::Trigger, trigger.name.clone()), trigger.id);
        self.routines.triggers.entry(trigger.routine).or_default().insert(trigger.id);
        self.triggers.insert(trigger.id, trigger);
    }

    pub fn triggers_on(&self, table: Id) -> impl Iterator<Item = &Trigger> {
        let parts = self.table(table).parts.iter();
        parts
            .filter(|((class, _), _)| *class == Class::Trigger)
            .filter_map(|(_, id)| self.triggers.get(id))
    }
}

/// Collects the words of a body. Comments are left out, but strings are read, since they hold
/// dynamic SQL and enum labels.
pub fn words_in(body: &str) -> Words {
    let mut words = Words::new();
    let mut add = |text: &str| {
        for (name, _) in dotted_names(text) {
            words.entry(name.name).or_default().insert(name.schema);
        }
    };
    add(body);
    let strings: Vec<_> = tokens(body).filter_map(|token| token.string()).collect();
    strings.iter().for_each(|text| add(text));
    for text in strings.into_iter().filter(|text| text.len() <= MOST_NAME_BYTES) {
        words.entry(text.into_owned()).or_insert_with(|| BTreeSet::from([None]));
    }
    words
}
