//! Finds the objects that stop working when something is dropped or renamed. Postgres records most
//! dependencies, but not those of a function's body, so bodies are searched for the lost name.

use std::collections::{HashMap, HashSet};

use super::Predictor;
use crate::{
    analysis::forecast::{
        Break, Evidence, Step,
        meter::bytes,
        query::{Body, SoughtTable},
        world::{Class, DataType, Id, ObjectKey, Routine, Trigger},
    },
    sql::quote_if_needed,
};

/// A name that no longer leads anywhere.
#[derive(Clone)]
pub struct LostName {
    pub key: ObjectKey,
    /// For a column, `schema` and `name` are those of its table.
    pub schema: String,
    pub name: String,
    pub member: Option<Member>,
    /// For a function, this has the argument types for each number of arguments that it took.
    pub calls: Vec<Vec<DataType>>,
    /// For a column, this is the type of its table's rows.
    pub row_type: Option<Id>,
}

#[derive(Clone)]
pub enum Member {
    Column(String),
    Label(String),
}

/// The notes from which we can tell, at the end of the script, which breaks it has put right.
#[derive(Default)]
pub struct Repairs {
    /// This maps a kind and a name to the last statement that creates such an object.
    created: HashMap<(String, String), usize>,
    matches: Vec<TextMatch>,
}

/// A body or a trigger that names something lost. `step` and `place` are the indexes of the break
/// that reports it.
struct TextMatch {
    step: usize,
    place: usize,
    lost: LostName,
    routine: Id,
    trigger: Option<Id>,
}

impl Predictor {
    pub(super) fn break_dependent(&mut self, key: ObjectKey, reason: String) {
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

    pub(super) fn note_created(&mut self, key: ObjectKey) {
        self.world.meter.charge_work(10);
        self.world.meter.charge_memory(2 * bytes::ENTRY);
        self.repairs.created.insert(self.world.describe(key), self.step.number);
    }

    pub(super) fn is_created_after(&self, key: ObjectKey, number: usize) -> bool {
        self.repairs.created.get(&self.world.describe(key)).is_some_and(|last| *last > number)
    }

    /// Gives the name that would be lost with `key`, if a function's body could use that name.
    pub(super) fn lost_name(&self, key: ObjectKey) -> Option<LostName> {
        let address = self
            .world
            .address(key)
            .filter(|_| matches!(key.class, Class::Relation | Class::Type | Class::Routine))?;
        let routine =
            self.world.routines.by_id.get(&key.id).filter(|_| key.class == Class::Routine);
        let calls = routine.into_iter().flat_map(|own| {
            (0..=own.arguments.len())
                .filter(|count| own.takes(*count))
                .map(|count| own.argument_types_for(count))
        });
        let row_type = self.row_type(key.id).filter(|_| key.position != 0);
        Some(LostName {
            key,
            schema: address.schema,
            name: address.name,
            member: address.member.map(Member::Column),
            calls: calls.collect(),
            row_type,
        })
    }

    pub(super) fn break_bodies(&mut self, lost: &LostName) {
        let (word, what) = match &lost.member {
            Some(Member::Column(column)) => {
                (column, format!("{}.{}", quote_if_needed(&lost.name), quote_if_needed(column)))
            }
            Some(Member::Label(label)) => (label, format!("the label '{label}'")),
            None => (&lost.name, quote_if_needed(&lost.name)),
        };
        let mut found: Vec<(&Routine, Option<&Trigger>, String)> = Vec::new();
        for routine in self.world.routines.mentioning(word) {
            self.world.meter.charge_work(10);
            let ids = self.world.routines.triggers.get(&routine.id).into_iter().flatten();
            let triggers = ids
                .filter_map(|id| self.world.triggers.get(id))
                .filter(|own| own.routine == routine.id);
            let is_used = self.uses(lost, routine, None);
            let is_used_by = |trigger: &&Trigger| {
                is_used || (trigger.table == lost.key.id && self.uses(lost, routine, Some(trigger)))
            };
            let triggers: Vec<&Trigger> =
                triggers.inspect(|_| self.world.meter.charge_work(2)).filter(is_used_by).collect();
            if is_used || !triggers.is_empty() {
                found.push((routine, None, format!("Its text names {what}.")));
                let reason = format!("It calls {}, whose text names {what}.", routine.signature);
                found.extend(
                    triggers.into_iter().map(|trigger| (routine, Some(trigger), reason.clone())),
                );
            }
        }
        for trigger in self.world.triggers_on(lost.key.id).filter(|trigger| passes(trigger, lost)) {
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
                Some(trigger) => self.world.describe(ObjectKey::of(Class::Trigger, trigger.id)),
                None => ("function".into(), routine.signature.clone()),
            };
            if listed.insert(name.clone()) {
                let (step, place) = (self.step.number - 1, self.step.breaks.len());
                let trigger = trigger.map(|trigger| trigger.id);
                self.repairs.matches.push(TextMatch {
                    step,
                    place,
                    lost: lost.clone(),
                    routine: routine.id,
                    trigger,
                });
                self.world.meter.charge_memory(2 * bytes::PART);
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

    /// Says whether the routine seems to use the lost name. With a `trigger`, `NEW` and `OLD` are
    /// rows of that trigger's table.
    pub(super) fn uses(
        &self,
        lost: &LostName,
        routine: &Routine,
        trigger: Option<&Trigger>,
    ) -> bool {
        // A bare name means another relation if the search path leads to that one and not to the
        // lost one.
        let path = &self.world.initial_settings.search_path;
        let means_another = routine.schema != lost.schema
            && !path.contains(&lost.schema)
            && path.iter().any(|schema| self.world.relations.get(schema, &lost.name).is_some());
        let names_whole = routine.has(Some(&lost.schema), &lost.name)
            || (routine.has(None, &lost.name) && !means_another);
        match &lost.member {
            None => names_whole && ObjectKey::of(Class::Routine, routine.id) != lost.key,
            Some(Member::Label(label)) => {
                routine.body.as_ref().is_some_and(|body| body.contains(&format!("'{label}'")))
            }
            Some(Member::Column(column)) => {
                let is_on_table = trigger.is_some_and(|trigger| trigger.table == lost.key.id);
                let taken = routine
                    .names
                    .iter()
                    .zip(&routine.arguments)
                    .filter(|(_, own)| Some(own.id) == lost.row_type);
                let of_trigger = ["new", "old"].into_iter().filter(|_| is_on_table);
                let rows: Vec<&str> =
                    taken.map(|(name, _)| name.as_str()).chain(of_trigger).collect();
                let may_use =
                    routine.words.contains_key(column) && (names_whole || !rows.is_empty());
                let sought = SoughtTable {
                    schema: &lost.schema,
                    name: &lost.name,
                    is_visible: !means_another,
                    rows,
                };
                may_use
                    && Body::of(routine, &self.world.meter).uses_column(
                        &self.world,
                        &sought,
                        column,
                    )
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
                let created = self.repairs.created.get(&(broken.kind.clone(), broken.name.clone()));
                broken.mended_later = created.is_some_and(|number| *number > step.number);
            }
        }
        for found in &self.repairs.matches {
            if let Some(broken) =
                steps.get_mut(found.step).and_then(|step| step.breaks.get_mut(found.place))
            {
                broken.mended_later = self.is_back(found) || !self.still_uses(found);
            }
        }
    }

    fn still_uses(&self, TextMatch { lost, routine, trigger, .. }: &TextMatch) -> bool {
        let Some(routine) = self.world.routines.by_id.get(routine) else { return false };
        let is_broken = |trigger: &Trigger| {
            trigger.routine == routine.id
                && (self.uses(lost, routine, Some(trigger)) || passes(trigger, lost))
        };
        match trigger {
            Some(id) => self.world.triggers.get(id).is_some_and(is_broken),
            None => {
                self.uses(lost, routine, None) || self.world.triggers_on(lost.key.id).any(is_broken)
            }
        }
    }

    fn is_back(&self, found: &TextMatch) -> bool {
        let LostName { key, schema, name, member, .. } = &found.lost;
        let relation = self.world.relations.get(schema, name);
        match (member, key.class) {
            (Some(Member::Label(_)), _) => false,
            (Some(Member::Column(column)), _) => {
                relation.is_some_and(|id| self.world.table(*id).column(column).is_some())
            }
            (None, Class::Type) => self.world.types.names.get(schema, name).is_some(),
            (None, Class::Routine) => self.are_calls_taken(found),
            (None, _) => relation.is_some(),
        }
    }

    /// Says whether a function of the old name accepts each call that the body made to the old
    /// function.
    fn are_calls_taken(&self, TextMatch { lost, routine, step, .. }: &TextMatch) -> bool {
        let (routines, types) = (&self.world.routines, &self.world.types);
        let namesakes = || {
            routines
                .names
                .get(&lost.schema, &lost.name)
                .into_iter()
                .flatten()
                .filter_map(|id| routines.by_id.get(id))
        };
        let Some(caller) = routines.by_id.get(routine).filter(|_| namesakes().next().is_some())
        else {
            return false;
        };
        // A body that the script wrote later is assumed to suit the new function.
        let is_rewritten = self.is_created_after(ObjectKey::of(Class::Routine, caller.id), *step);
        let counts = Body::of(caller, &self.world.meter).calls_of(&lost.name);
        let is_taken = |old: &Vec<DataType>| {
            let fits = |own: &Routine| {
                is_rewritten
                    || old
                        .iter()
                        .zip(own.argument_types_for(old.len()))
                        .all(|(old, new)| types.coerces(old, &new))
            };
            namesakes().any(|own| own.takes(old.len()) && fits(own))
        };
        match counts.is_empty() {
            true => is_rewritten || lost.calls.iter().any(is_taken),
            false => lost.calls.iter().filter(|old| counts.contains(&old.len())).all(is_taken),
        }
    }
}

/// Says whether the trigger's arguments name the lost column, as those of `tsvector_update_trigger`
/// do.
fn passes(trigger: &Trigger, lost: &LostName) -> bool {
    matches!(&lost.member, Some(Member::Column(column)) if trigger.arguments.split("\\000").any(|given| given == column))
}
