//! Writes the steps for a function, a procedure or an aggregate.

use super::Planner;
use crate::{
    analysis::migration::{
        key::{Key, Piece},
        schema::Model,
        step::Stage,
    },
    db::catalogue::Routine,
    sql::split_once_outside_quotes,
};

impl Planner<'_> {
    pub(super) fn routine(&mut self, key: &Key) {
        let [was, now] = [self.from, self.to].map(|schema| match &schema.structure(key)?.model {
            Model::Routine(routine) => Some(routine),
            _ => None,
        });
        match was.zip(now).filter(|(was, now)| can_replace(was, now) && !self.is_forced(key)) {
            Some((_, now)) => {
                if !self.has_same_definition(key, key) {
                    let sql = match now.definition.strip_prefix("CREATE AGGREGATE") {
                        Some(rest) => format!("CREATE OR REPLACE AGGREGATE{rest}"),
                        None => now.definition.to_string(),
                    };
                    // Replacing it cuts its ties to extensions.
                    let ties =
                        self.remarks(key, None).into_iter().filter(|sql| sql.starts_with("ALTER"));
                    self.make(key, Stage::Objects, [sql].into_iter().chain(ties).collect());
                    self.rebuild_indexes_on(key);
                }
                self.keep(key);
            }
            None => {
                if was.is_some() && !self.goes_with_type(key) {
                    self.drop(key, Stage::Drops);
                }
                if let Some(now) = now {
                    let overloads = self.dropped_overloads(key);
                    self.create(key, Stage::Objects, vec![now.definition.to_string()])
                        .preferably_after = overloads;
                }
            }
        }
    }

    /// While both exist, a call could fit either.
    fn dropped_overloads(&self, key: &Key) -> Vec<Key> {
        let (name, _) = split_once_outside_quotes(&key.name, "(").unwrap_or_default();
        let start = Key::of(&key.kind, &format!("{name}("));
        let alike = self.from.things.range(start.clone()..).map(|(other, _)| other);
        let alike = alike
            .take_while(|other| other.kind == key.kind && other.name.starts_with(&*start.name));
        alike.filter(|other| !self.to.has(other)).cloned().collect()
    }

    /// An index holds what the function used to give.
    fn rebuild_indexes_on(&mut self, routine: &Key) {
        let stale = self
            .from
            .users
            .of(routine)
            .filter(|user| user.sort() == Some(Piece::Index) && !self.gone.contains(user));
        let stale = stale.filter(|user| {
            !self.gone.contains(&user.whole()) && self.from.originals.of(user).next().is_none()
        });
        for index in stale.collect::<Vec<_>>() {
            let sql = format!("REINDEX INDEX {}.{}", index.schema(), index.piece_name());
            let key = index.with(Piece::Aspect, &format!("contents of {}", index.piece_name()));
            match self.steps.iter_mut().find(|step| step.key == key) {
                Some(step) => step.after.push(routine.clone()),
                None => self.add(&key, Stage::Indexes, vec![sql]).after.push(routine.clone()),
            }
        }
    }
}

fn can_replace(was: &Routine, now: &Routine) -> bool {
    // From 14 on, a procedure's arguments all have a mode.
    let arguments = |own: &Routine| own.identity_arguments.replace("IN ", "");
    (&was.result, was.is_window, arguments(was)) == (&now.result, now.is_window, arguments(now))
        && was.default_count <= now.default_count
}
