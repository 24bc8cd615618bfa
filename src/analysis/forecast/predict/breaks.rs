//! What stops working: by Postgres's own record, or because a body's text names what is gone.

use std::collections::{HashMap, HashSet};

use super::Predictor;
use crate::{
    analysis::forecast::{
        Break, Evidence, Step,
        meter::bytes,
        query::{Body, Owner},
        world::{Class, DataType, Id, Key, Routine, Trigger},
    },
    sql::quote_if_needed,
};

/// A name that no longer leads anywhere.
#[derive(Clone)]
pub struct Gone {
    pub key: Key,
    /// Of a column, its table's.
    pub schema: String,
    pub name: String,
    pub member: Option<Member>,
    /// Of a function: for each number of arguments that it took, their types.
    pub calls: Vec<Vec<DataType>>,
    /// Of a column, the type of its table's rows.
    pub row_type: Option<Id>,
}

#[derive(Clone)]
pub enum Member {
    Column(String),
    Label(String),
}

/// What it takes to see, at the end of the script, which breaks it has put right.
#[derive(Default)]
pub struct Mending {
    /// For each kind and name, the last statement that creates one.
    created: HashMap<(String, String), usize>,
    matches: Vec<Match>,
}

struct Match {
    step: usize,
    place: usize,
    gone: Gone,
    routine: Id,
    trigger: Option<Id>,
}

impl Predictor {
    pub(super) fn break_dependent(&mut self, key: Key, reason: String) {
        let (kind, name) = self.world.describe(key);
        self.add_break(Break {
            kind,
            name,
            found_by: Evidence::Dependency,
            reason,
            mended_later: false,
            is_kept: false,
        });
    }

    pub(super) fn note_created(&mut self, key: Key) {
        self.world.meter.work(10);
        self.world.meter.keep(2 * bytes::ENTRY);
        self.mending.created.insert(self.world.describe(key), self.step.number);
    }

    pub(super) fn is_created_after(&self, key: Key, number: usize) -> bool {
        self.mending.created.get(&self.world.describe(key)).is_some_and(|last| *last > number)
    }

    /// The name of `key`, if a body could use it.
    pub(super) fn gone(&self, key: Key) -> Option<Gone> {
        let address = self
            .world
            .address(key)
            .filter(|_| matches!(key.0, Class::Relation | Class::Type | Class::Routine))?;
        let routine = self.world.routines.by_id.get(&key.1).filter(|_| key.0 == Class::Routine);
        let calls = routine.into_iter().flat_map(|own| {
            (0..=own.arguments.len())
                .filter(|count| own.takes(*count))
                .map(|count| own.taken(count))
        });
        let row_type = self.row_type(key.1).filter(|_| key.2 != 0);
        Some(Gone {
            key,
            schema: address.schema,
            name: address.name,
            member: address.member.map(Member::Column),
            calls: calls.collect(),
            row_type,
        })
    }

    pub(super) fn break_bodies(&mut self, gone: &Gone) {
        let (word, what) = match &gone.member {
            Some(Member::Column(column)) => {
                (column, format!("{}.{}", quote_if_needed(&gone.name), quote_if_needed(column)))
            }
            Some(Member::Label(label)) => (label, format!("the label '{label}'")),
            None => (&gone.name, quote_if_needed(&gone.name)),
        };
        let mut found: Vec<(&Routine, Option<&Trigger>, String)> = Vec::new();
        for routine in self.world.routines.mentioning(word) {
            self.world.meter.work(10);
            let ids = self.world.routines.triggers.get(&routine.id).into_iter().flatten();
            let triggers = ids
                .filter_map(|id| self.world.triggers.get(id))
                .filter(|own| own.routine == routine.id);
            let is_used = self.uses(gone, routine, None);
            let is_used_by = |trigger: &&Trigger| {
                is_used || (trigger.table == gone.key.1 && self.uses(gone, routine, Some(trigger)))
            };
            let triggers: Vec<&Trigger> =
                triggers.inspect(|_| self.world.meter.work(2)).filter(is_used_by).collect();
            if is_used || !triggers.is_empty() {
                found.push((routine, None, format!("Its text names {what}.")));
                let reason = format!("It calls {}, whose text names {what}.", routine.signature);
                found.extend(
                    triggers.into_iter().map(|trigger| (routine, Some(trigger), reason.clone())),
                );
            }
        }
        for trigger in self.world.triggers_on(gone.key.1).filter(|trigger| passes(trigger, gone)) {
            let routine = self.world.routines.by_id.get(&trigger.routine);
            found
                .extend(routine.map(|routine| {
                    (routine, Some(trigger), format!("Its arguments name {what}."))
                }));
        }
        let listed = self.step.breaks.iter().rev().take(100).map(|broken| broken.name.clone());
        let mut listed: HashSet<String> = listed.collect();
        for (routine, trigger, reason) in found {
            let (kind, name) = match trigger {
                Some(trigger) => self.world.describe(Key::of(Class::Trigger, trigger.id)),
                None => ("function".into(), routine.signature.clone()),
            };
            if listed.insert(name.clone()) {
                let (step, place) = (self.step.number - 1, self.step.breaks.len());
                let trigger = trigger.map(|trigger| trigger.id);
                self.mending.matches.push(Match {
                    step,
                    place,
                    gone: gone.clone(),
                    routine: routine.id,
                    trigger,
                });
                self.world.meter.keep(2 * bytes::PART);
                let found_by = Evidence::Text;
                self.step.breaks.push(Break {
                    kind,
                    name,
                    found_by,
                    reason,
                    mended_later: false,
                    is_kept: false,
                });
            }
        }
    }

    /// Whether the routine, if `trigger` calls it, seems to use what is gone.
    pub(super) fn uses(&self, gone: &Gone, routine: &Routine, trigger: Option<&Trigger>) -> bool {
        // A bare name is another's, where the search path leads to that and not to what is gone.
        let path = &self.world.first_settings.search_path;
        let is_anothers = routine.schema != gone.schema
            && !path.contains(&gone.schema)
            && path.iter().any(|schema| self.world.relations.get(schema, &gone.name).is_some());
        let names_whole = routine.has(Some(&gone.schema), &gone.name)
            || (routine.has(None, &gone.name) && !is_anothers);
        match &gone.member {
            None => names_whole && Key::of(Class::Routine, routine.id) != gone.key,
            Some(Member::Label(label)) => {
                routine.body.as_ref().is_some_and(|body| body.contains(&format!("'{label}'")))
            }
            Some(Member::Column(column)) => {
                let is_on_table = trigger.is_some_and(|trigger| trigger.table == gone.key.1);
                let taken = routine
                    .names
                    .iter()
                    .zip(&routine.arguments)
                    .filter(|(_, own)| Some(own.id) == gone.row_type);
                let of_trigger = ["new", "old"].into_iter().filter(|_| is_on_table);
                let rows: Vec<&str> =
                    taken.map(|(name, _)| name.as_str()).chain(of_trigger).collect();
                let may_use =
                    routine.words.contains_key(column) && (names_whole || !rows.is_empty());
                let owner = Owner {
                    schema: &gone.schema,
                    name: &gone.name,
                    is_visible: !is_anothers,
                    rows,
                };
                may_use
                    && Body::of(routine, &self.world.meter).uses_column(&self.world, &owner, column)
            }
        }
    }

    pub(super) fn mark_mended(&self, steps: &mut [Step]) {
        for step in steps.iter_mut().filter(|step| step.fails.is_empty()) {
            for broken in step
                .breaks
                .iter_mut()
                .filter(|broken| broken.found_by == Evidence::Dependency && !broken.is_kept)
            {
                let created = self.mending.created.get(&(broken.kind.clone(), broken.name.clone()));
                broken.mended_later = created.is_some_and(|number| *number > step.number);
            }
        }
        for found in &self.mending.matches {
            if let Some(broken) =
                steps.get_mut(found.step).and_then(|step| step.breaks.get_mut(found.place))
            {
                broken.mended_later = self.is_back(found) || !self.still_uses(found);
            }
        }
    }

    fn still_uses(&self, Match { gone, routine, trigger, .. }: &Match) -> bool {
        let Some(routine) = self.world.routines.by_id.get(routine) else { return false };
        let is_broken = |trigger: &Trigger| {
            trigger.routine == routine.id
                && (self.uses(gone, routine, Some(trigger)) || passes(trigger, gone))
        };
        match trigger {
            Some(id) => self.world.triggers.get(id).is_some_and(is_broken),
            None => {
                self.uses(gone, routine, None) || self.world.triggers_on(gone.key.1).any(is_broken)
            }
        }
    }

    fn is_back(&self, found: &Match) -> bool {
        let Gone { key, schema, name, member, .. } = &found.gone;
        let relation = self.world.relations.get(schema, name);
        match (member, key.0) {
            (Some(Member::Label(_)), _) => false,
            (Some(Member::Column(column)), _) => {
                relation.is_some_and(|id| self.world.table(*id).column(column).is_some())
            }
            (None, Class::Type) => self.world.types.names.get(schema, name).is_some(),
            (None, Class::Routine) => self.are_calls_taken(found),
            (None, _) => relation.is_some(),
        }
    }

    /// Whether a function of the old name takes each call that the old one took from that body.
    fn are_calls_taken(&self, Match { gone, routine, step, .. }: &Match) -> bool {
        let (routines, types) = (&self.world.routines, &self.world.types);
        let namesakes = || {
            routines
                .names
                .get(&gone.schema, &gone.name)
                .into_iter()
                .flatten()
                .filter_map(|id| routines.by_id.get(id))
        };
        let Some(caller) = routines.by_id.get(routine).filter(|_| namesakes().next().is_some())
        else {
            return false;
        };
        // A body that was written later gives whatever the new function takes.
        let is_rewritten = self.is_created_after(Key::of(Class::Routine, caller.id), *step);
        let counts = Body::of(caller, &self.world.meter).calls_of(&gone.name);
        let is_taken = |old: &Vec<DataType>| {
            let fits = |own: &Routine| {
                is_rewritten
                    || old
                        .iter()
                        .zip(own.taken(old.len()))
                        .all(|(old, new)| types.coerces(old, &new))
            };
            namesakes().any(|own| own.takes(old.len()) && fits(own))
        };
        match counts.is_empty() {
            true => is_rewritten || gone.calls.iter().any(is_taken),
            false => gone.calls.iter().filter(|old| counts.contains(&old.len())).all(is_taken),
        }
    }
}

/// As `tsvector_update_trigger` is given the names of columns.
fn passes(trigger: &Trigger, gone: &Gone) -> bool {
    matches!(&gone.member, Some(Member::Column(column)) if trigger.arguments.split("\\000").any(|given| given == column))
}
