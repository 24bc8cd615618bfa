//! What stops working: by Postgres's own record, or because a body's text names what is gone.

use std::collections::{HashMap, HashSet};

use super::Predictor;
use crate::tools::forecast::{
    Break, Evidence, Step,
    syntax::quoted,
    world::{Class, Id, Key, Routine, Trigger},
};

/// A name that no longer leads anywhere.
#[derive(Clone)]
pub struct Gone {
    pub key: Key,
    /// Of a column, its table's.
    pub schema: String,
    pub name: String,
    pub member: Option<Member>,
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
        self.step.breaks.push(Break {
            kind,
            name,
            found_by: Evidence::Dependency,
            reason,
            mended_later: false,
        });
    }

    pub(super) fn note_created(&mut self, key: Key) {
        self.mending.created.insert(self.world.describe(key), self.step.number);
    }

    /// The name of `key`, if a body could use it.
    pub(super) fn gone(&self, key: Key) -> Option<Gone> {
        let Key(class, id, position) = key;
        let (schema, name) = match class {
            Class::Relation if self.world.is_table(id) => {
                (&self.world.table(id).schema, &self.world.table(id).name)
            }
            Class::Type => self
                .world
                .types
                .by_id
                .get(&id)
                .filter(|own| own.relation.is_none_or(|id| !self.world.table(id).has_storage()))
                .map(|own| (&own.schema, &own.name))?,
            Class::Routine => {
                self.world.routines.by_id.get(&id).map(|own| (&own.schema, &own.name))?
            }
            _ => return None,
        };
        let member = match position {
            0 => None,
            _ => Some(Member::Column(self.world.table(id).columns.get(&position)?.name.clone())),
        };
        Some(Gone { key, schema: schema.clone(), name: name.clone(), member })
    }

    pub(super) fn break_bodies(&mut self, gone: &Gone) {
        let (word, what) = match &gone.member {
            Some(Member::Column(column)) => {
                (column, format!("{}.{}", quoted(&gone.name), quoted(column)))
            }
            Some(Member::Label(label)) => (label, format!("the label '{label}'")),
            None => (&gone.name, quoted(&gone.name)),
        };
        let mut found: Vec<(&Routine, Option<&Trigger>, String)> = Vec::new();
        for routine in self.world.routines.mentioning(word) {
            let ids = self.world.routines.triggers.get(&routine.id).into_iter().flatten();
            let triggers = ids
                .filter_map(|id| self.world.triggers.get(id))
                .filter(|own| own.routine == routine.id);
            let triggers: Vec<&Trigger> =
                triggers.filter(|trigger| self.uses(gone, routine, Some(trigger))).collect();
            if !triggers.is_empty() || self.uses(gone, routine, None) {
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
                self.step.breaks.push(Break {
                    kind,
                    name,
                    found_by: Evidence::Text,
                    reason,
                    mended_later: false,
                });
            }
        }
    }

    /// Whether the routine, if `trigger` calls it, seems to use what is gone.
    fn uses(&self, gone: &Gone, routine: &Routine, trigger: Option<&Trigger>) -> bool {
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
                let is_of_row =
                    [None, Some("new"), Some("old")].iter().any(|row| routine.has(*row, column));
                routine.words.contains_key(column) && (names_whole || (is_on_table && is_of_row))
            }
        }
    }

    pub(super) fn mark_mended(&self, steps: &mut [Step]) {
        for step in steps.iter_mut().filter(|step| step.fails.is_empty()) {
            for broken in
                step.breaks.iter_mut().filter(|broken| broken.found_by == Evidence::Dependency)
            {
                let created = self.mending.created.get(&(broken.kind.clone(), broken.name.clone()));
                broken.mended_later = created.is_some_and(|number| *number > step.number);
            }
        }
        for found in &self.mending.matches {
            if let Some(broken) =
                steps.get_mut(found.step).and_then(|step| step.breaks.get_mut(found.place))
            {
                broken.mended_later = self.is_back(&found.gone) || !self.still_uses(found);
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

    fn is_back(&self, Gone { key, schema, name, member }: &Gone) -> bool {
        let relation = self.world.relations.get(schema, name);
        match (member, key.0) {
            (Some(Member::Label(_)), _) => false,
            (Some(Member::Column(column)), _) => {
                relation.is_some_and(|id| self.world.table(*id).column(column).is_some())
            }
            (None, Class::Type) => self.world.types.names.get(schema, name).is_some(),
            (None, Class::Routine) => {
                self.world.routines.names.get(schema, name).is_some_and(|ids| !ids.is_empty())
            }
            (None, _) => relation.is_some(),
        }
    }
}

/// As `tsvector_update_trigger` is given the names of columns.
fn passes(trigger: &Trigger, gone: &Gone) -> bool {
    matches!(&gone.member, Some(Member::Column(column)) if trigger.arguments.split("\\000").any(|given| given == column))
}
