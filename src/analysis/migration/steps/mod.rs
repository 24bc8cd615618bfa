//! Writes the steps for each object, in no particular order.
//!
//! Each file has the rules for one kind. A rule compares the two sides, and alters the object if it
//! can. It drops and makes it again if it cannot, or if it `is_forced` to by a step on something that
//! it needs. Forcing can spread, so all the rules run again until it stops.

mod circles;
mod columns;
mod conversions;
mod nulls;
mod others;
mod parents;
mod part_drops;
mod parts;
mod remarks;
mod rights;
mod routines;
mod sequences;
mod swap;
mod tables;
mod types;

use std::collections::{BTreeSet, HashSet};

pub use self::{circles::open_circles, swap::why_no_swap};
use super::{
    key::{Key, Piece},
    renames::{Rename, Renames},
    schema::{Model, Schema, Schemas},
    step::{Stage, Step},
};
use crate::analysis::compare::mean_the_same;

/// What has been decided beyond the two schemas.
#[derive(Default, Clone)]
pub struct Choices {
    /// No step is written for these, since they are held back.
    pub frozen: HashSet<Key>,
    /// A step that reads all of one of these tables would keep others waiting for too long.
    pub large: HashSet<Key>,
    /// Each of these columns changes its type by way of a new column.
    pub swaps: BTreeSet<Key>,
    /// This column has a `USING` expression that the caller wrote.
    pub using: Option<(Key, String)>,
    /// The caller wrote the change of type, so no conversion is added to it.
    pub is_by_assignment: bool,
}

struct Planner<'a> {
    from: &'a Schema,
    to: &'a Schema,
    schemas: &'a Schemas,
    choices: &'a Choices,
    forced: &'a HashSet<Key>,
    /// These are removed or unsettled by some step.
    gone: &'a HashSet<Key>,
    steps: Vec<Step>,
}

/// Gives the steps, and the objects that they force to be made again.
pub fn steps(
    schemas: &Schemas,
    renames: &Renames,
    choices: &Choices,
) -> (Vec<Step>, BTreeSet<Key>) {
    let Schemas { from, to, .. } = schemas;
    let keys: BTreeSet<&Key> = from.things.keys().chain(to.things.keys()).collect();
    let (mut forced, mut gone) = (HashSet::new(), HashSet::new());
    loop {
        let mut planner =
            Planner { from, to, schemas, choices, forced: &forced, gone: &gone, steps: Vec::new() };
        planner.renames(renames);
        keys.iter().for_each(|key| planner.object(key));
        planner.unreadable();
        planner.lock_for_swaps();
        let mut steps = planner.steps;
        steps.retain(|step| !choices.frozen.contains(&step.key));

        let before = forced.len() + gone.len();
        gone.extend(
            steps.iter().flat_map(|step| step.removes.iter().chain(&step.unsettles)).cloned(),
        );
        let mut pending: Vec<&Key> = steps.iter().flat_map(|step| in_the_way(step, from)).collect();
        while let Some(key) = pending.pop() {
            forced.extend(key.filled());
            // These are never spared, so there is no need to ask their rules.
            if forced.insert(key.clone())
                && key.piece.is_none()
                && (key.is_view() || key.is_routine())
            {
                pending.extend(from.users.of_all(key).map(|(_, user)| user));
            }
        }
        if forced.len() + gone.len() == before {
            return (steps, forced.iter().map(Key::whole).collect());
        }
    }
}

/// Lists what must be removed, or must let go, before the step can run.
pub fn in_the_way<'a>(step: &'a Step, from: &'a Schema) -> impl Iterator<Item = &'a Key> {
    let users = step.removes.iter().flat_map(|key| from.users.of_all(key)).map(|(_, user)| user);
    users.chain(&step.forces)
}

impl<'a> Planner<'a> {
    fn object(&mut self, key: &Key) {
        let things = [self.from, self.to].map(|schema| schema.things.get(key));
        if things.iter().flatten().any(|thing| thing.structure.is_none()) {
            return self.rights_alone(key);
        }
        let models = things.map(|thing| Some(&thing?.structure.as_ref()?.model));
        match models.into_iter().flatten().next() {
            Some(Model::Relation(_)) => self.relation(key),
            _ if key.is_routine() => self.routine(key),
            Some(Model::Sequence(_)) => self.sequence(key),
            _ if models.iter().flatten().all(|model| matches!(model, Model::Type(_))) => {
                self.r#type(key)
            }
            _ => self.other(key),
        }
    }

    fn renames(&mut self, renames: &Renames) {
        for (number, rename) in renames.0.iter().enumerate() {
            let (Rename::Object { new: key, .. }
            | Rename::Member { of: key, .. }
            | Rename::Label { of: key, .. }) = rename;
            let step = self.add(
                &key.with(Piece::Aspect, &format!("rename {number}")),
                Stage::Renames,
                rename.statements(),
            );
            if let Rename::Object { old, new, .. } = rename
                && old.schema() != new.schema()
                && &*old.kind != "schema"
            {
                step.after.push(Key::of("schema", new.schema()));
            }
        }
    }

    /// What a login could not read cannot be made, and nor can what needs it.
    fn unreadable(&mut self) {
        for (key, reason) in &self.schemas.unread {
            let is_missing = self.schemas.never_made.contains(key);
            let step = self.add(key, Stage::Last, Vec::new()).cannot(reason.unwrap_or_default());
            step.makes.extend(is_missing.then(|| key.clone()));
        }
    }

    fn add(&mut self, key: &Key, stage: Stage, sql: Vec<String>) -> &mut Step {
        self.steps.push_mut(Step::new(key, stage, sql))
    }

    fn add_unless_empty(&mut self, key: &Key, stage: Stage, sql: Vec<String>) -> Option<&mut Step> {
        (!sql.is_empty()).then(|| self.add(key, stage, sql))
    }

    fn make(&mut self, key: &Key, stage: Stage, sql: Vec<String>) -> &mut Step {
        let step = self.add(key, stage, sql);
        step.makes.push(key.clone());
        step
    }

    fn remove(&mut self, key: &Key, stage: Stage, sql: Vec<String>) -> &mut Step {
        let step = self.add(key, stage, sql);
        step.removes.push(key.clone());
        step
    }

    /// Lists something that no statement can do.
    fn refuse(&mut self, key: &Key, aspect: &str, why: impl Into<String>) -> &mut Step {
        let key = if key.piece.is_none() { key.with(Piece::Aspect, aspect) } else { key.clone() };
        self.add(&key, Stage::Last, Vec::new()).cannot(why)
    }

    fn is_forced(&self, key: &Key) -> bool {
        self.forced.contains(key)
    }

    fn is_frozen(&self, key: &Key) -> bool {
        self.choices.frozen.contains(key)
    }

    /// Makes a whole object, after the drops if it was there before.
    fn create(&mut self, key: &Key, stage: Stage, mut sql: Vec<String>) -> &mut Step {
        let stage = if self.from.has(key) { stage.max(Stage::Restorations) } else { stage };
        if self.make_shell(key) && key.is_view() {
            sql.iter_mut()
                .take(1)
                .for_each(|first| *first = first.replacen("CREATE", "CREATE OR REPLACE", 1));
        }
        sql.extend(self.remarks(key, None));
        sql.extend(self.rights(key, false));
        let step = self.make(key, stage, sql);
        step.after.push(key.shell());
        step
    }

    /// Brings the comment, the owner and the grants of an object that stays up to date.
    fn keep(&mut self, key: &Key) {
        let remarks = self.remarks(key, Some(key));
        self.add_unless_empty(&key.with(Piece::Aspect, "comment"), Stage::Rights, remarks);
        self.rights_alone(key);
    }

    fn are_alike(&self, was: &str, now: &str) -> bool {
        was == now || mean_the_same([was, now], [self.from.version, self.to.version])
    }

    /// Says whether the comparison would find the two definitions equal.
    fn has_same_definition(&self, was: &Key, now: &Key) -> bool {
        let texts = self.from.definition(was).zip(self.to.definition(now));
        texts.is_some_and(|(was, now)| self.are_alike(was, now))
    }
}
