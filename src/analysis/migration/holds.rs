//! Decides which steps may not run, and plans again without them until all that is left can.

use std::collections::{HashMap, HashSet};

use super::{
    key::Key,
    order::{Ordered, frozen_by, order},
    renames::{PossibleRename, Renames},
    schema::Schemas,
    step::{Hold, Step},
    steps::{Choices, steps},
};
use crate::{
    secrets,
    sql::{Token, tokens},
};

const SECRET: &str = "It holds a secret, which is never shown. Write this statement by hand.";
const HISTORY: &str = "It holds a migration runner's history, which this server never changes.";

pub struct Rules<'a> {
    pub allows_data_loss: bool,
    pub possible_renames: &'a [PossibleRename],
    /// These tables hold a migration runner's history.
    pub spared: HashSet<Key>,
    /// The review has found that these changes of type lose something, and says what.
    pub lossy: HashMap<Key, String>,
}

pub struct Plan {
    pub running: Vec<Ordered>,
    pub held: Vec<Step>,
}

pub fn plan(schemas: &Schemas, renames: &Renames, rules: &Rules, mut choices: Choices) -> Plan {
    let mut held = Vec::new();
    loop {
        let (mut all, _) = steps(schemas, renames, &choices);
        all.iter_mut().for_each(|step| rules.apply(step, schemas));
        let running = order(all, schemas);
        if running.iter().all(|one| one.step.hold.is_none()) {
            return Plan { running, held };
        }
        for Ordered { step, .. } in running.into_iter().filter(|one| one.step.hold.is_some()) {
            choices.frozen.extend(frozen_by(&step).cloned());
            held.push(step);
        }
    }
}

impl Rules<'_> {
    fn apply(&self, step: &mut Step, Schemas { from, to, .. }: &Schemas) {
        if let Some(what) = self.lossy.get(&step.key).filter(|_| !step.unsettles.is_empty()) {
            step.loses(what);
        }
        if self.allows_data_loss {
            step.hold.take_if(|hold| matches!(hold, Hold::LosesData(_)));
        } else if self.possible_renames.iter().any(|one| [&one.old, &one.new].contains(&&step.key))
        {
            step.hold.get_or_insert(Hold::PossibleRename);
        }
        let mut obstacle = self.spared.contains(&step.key).then(|| HISTORY.to_owned());
        for sql in &mut step.sql {
            let masked = secrets::masked_strings(sql);
            if masked != *sql || has_words(sql, &["[", "hidden", "]"]) {
                (*sql, obstacle) = (masked, Some(SECRET.to_owned()));
            }
            let mut missing =
                to.surroundings.tablespaces.difference(&from.surroundings.tablespaces);
            if let Some(name) = missing.find(|name| has_words(sql, &["TABLESPACE", name])) {
                obstacle = Some(format!(
                    "The tablespace {name} does not exist here. Create it, and compare again."
                ));
            }
        }
        obstacle.map(|why| step.cannot(why));
    }
}

fn has_words(sql: &str, words: &[&str]) -> bool {
    let is_match = |some: &[Token]| some.iter().map(|token| token.text).eq(words.iter().copied());
    words.iter().all(|word| sql.contains(word))
        && tokens(sql).collect::<Vec<_>>().windows(words.len()).any(is_match)
}
