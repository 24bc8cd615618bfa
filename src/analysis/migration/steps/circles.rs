//! Makes and drops a view or a type that needs a function which needs it in turn.
//!
//! Such an object is first made as a shell, which is enough for the function: a view with no query
//! to speak of, or a type with only its name. A view also becomes a shell again before it is dropped.

use std::collections::HashSet;

use super::Planner;
use crate::{
    analysis::migration::{
        key::Key,
        schema::Schema,
        step::{Stage, Step},
    },
    db::catalogue::Column,
};

const SHELL: &str = "shell";

impl Key {
    pub(super) fn shell(&self) -> Self {
        Self::of(SHELL, &self.name)
    }

    /// Gives the view that this is the shell of.
    pub(super) fn filled(&self) -> Option<Self> {
        (&*self.kind == SHELL).then(|| Self::of("view", &self.name))
    }
}

/// Leads the links of each circle through a shell, so that the steps can be ordered.
pub fn open_circles(from: &mut Schema, to: &mut Schema) {
    for (key, routine) in circles(to) {
        to.unlink(&routine, &key);
        to.link(routine, key.shell());
    }
    for (key, _) in circles(from).into_iter().filter(|(key, _)| key.is_view()) {
        for needed in from
            .needs
            .of(&key)
            .filter(|needed| needed.is_routine() || needed.is_view())
            .cloned()
            .collect::<Vec<_>>()
        {
            from.unlink(&key, &needed);
            from.link(key.shell(), needed);
        }
    }
}

/// Lists each view or type with each routine that needs it and is needed by it.
fn circles(schema: &Schema) -> Vec<(Key, Key)> {
    let mut found = Vec::new();
    for key in schema
        .users
        .keys()
        .filter(|key| key.piece.is_none() && matches!(&*key.kind, "view" | "type"))
    {
        let routines: Vec<&Key> = schema.users.of(key).filter(|user| user.is_routine()).collect();
        let (mut pending, mut reached) =
            (Vec::from_iter((!routines.is_empty()).then_some(key)), HashSet::new());
        while let Some(one) = pending.pop() {
            pending.extend(schema.needs.of(one).filter(|needed| reached.insert(*needed)));
        }
        found.extend(
            routines
                .into_iter()
                .filter(|own| reached.contains(own))
                .map(|own| (key.clone(), own.clone())),
        );
    }
    found
}

impl Planner<'_> {
    /// Adds the step for the shell, if the object needs one, and says whether it did.
    pub(super) fn make_shell(&mut self, key: &Key) -> bool {
        if self.to.users.of(&key.shell()).next().is_none() {
            return false;
        }
        let sql = match self.to.relation(key) {
            Some(view) => format!("CREATE VIEW {} AS {}", key.name, empty_query(&view.columns)),
            None => format!("CREATE TYPE {}", key.name),
        };
        let is_first = |needed: &&Key| !needed.is_routine() && !needed.is_view();
        let after = self.to.needs.of(key).filter(is_first).cloned().collect();
        let step = self.add(key, Stage::Restorations, vec![sql]);
        (step.makes, step.after, step.behind) = (vec![key.shell()], after, vec![key.clone()]);
        true
    }

    /// Adds the step that drops the object, and before it whatever its circle takes.
    pub(super) fn drop(&mut self, key: &Key, stage: Stage) -> &mut Step {
        if let Some(view) =
            self.from.relation(key).filter(|_| self.from.needs.of(&key.shell()).next().is_some())
        {
            let sql =
                format!("CREATE OR REPLACE VIEW {} AS {}", key.name, empty_query(&view.columns));
            self.add(key, stage, vec![sql]).removes.push(key.shell());
        }
        let own: Vec<Key> = self
            .from
            .users
            .of(key)
            .filter(|user| self.goes_with_type(user))
            .filter(|_| key.is_type())
            .cloned()
            .collect();
        // All else that needs the type is gone by then, so the cascade takes only these.
        let cascade = if own.is_empty() { "" } else { " CASCADE" };
        let sql = format!("DROP {}{cascade}", self.address(self.from, key));
        let step = self.remove(key, stage, vec![sql]);
        step.removes.extend(own);
        step
    }

    /// Says whether it is one of the functions that a type is made of, and that type goes.
    pub(super) fn goes_with_type(&self, routine: &Key) -> bool {
        let is_made_of =
            |own: &Key| own.is_type() && self.from.needs.of(own).any(|needed| needed == routine);
        routine.is_routine()
            && self.from.needs.of(routine).any(|own| is_made_of(own) && !self.to.has(own))
    }
}

fn empty_query(columns: &[Column]) -> String {
    let column = |own: &Column| {
        let collation =
            own.collation.as_ref().map(|name| format!(" COLLATE {name}")).unwrap_or_default();
        format!("NULL::{}{collation} AS {}", own.r#type, own.name)
    };
    format!("SELECT {}", columns.iter().map(column).collect::<Vec<_>>().join(", "))
}
