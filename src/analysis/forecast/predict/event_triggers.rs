//! Event triggers. Many only tell another program that the schema has changed, and the rest can do anything.

use super::{Predictor, functions::first_unfollowed_call};
use crate::{
    analysis::forecast::{
        facts::{EventTrigger, Facts},
        summary::some_of,
    },
    sql::{Statement, quote_if_needed, tokens},
};

/// A body with none of these words changes nothing, and refuses nothing.
const DEEDS: [&str; 15] = [
    "insert", "update", "delete", "merge", "truncate", "execute", "call", "create", "alter",
    "drop", "grant", "revoke", "refresh", "lock", "assert",
];
const MILD_LEVELS: [&str; 5] = ["debug", "log", "info", "notice", "warning"];
/// A command's tag is made of words among its first few.
const HEAD_TOKENS: usize = 7;

/// Returns a note on the triggers that only take note, and the others.
pub fn sort_out(facts: &mut Facts) -> (Vec<String>, Vec<EventTrigger>) {
    let only_notes = |body: &String| {
        let mut pairs = tokens(body).zip(tokens(body).skip(1));
        let acts = pairs.any(|(word, next)| {
            word.is_any_keyword(&DEEDS)
                || (word.is_keyword("raise") && !next.is_any_keyword(&MILD_LEVELS))
        });
        !acts && first_unfollowed_call(body, &facts.volatile_names).is_none()
    };
    let all = std::mem::take(&mut facts.event_triggers).into_iter();
    let (mild, rest): (Vec<_>, Vec<_>) =
        all.partition(|trigger| trigger.body.as_ref().is_some_and(only_notes));
    let names: Vec<String> = mild.into_iter().map(|trigger| trigger.name).collect();
    let note = (!names.is_empty()).then(|| {
        format!(
            "These event triggers run on DDL, and seem to change nothing: {}.",
            some_of(&names, 5, ", ")
        )
    });
    (note.into_iter().collect(), rest)
}

impl Predictor {
    pub(super) fn fire_event_triggers(&mut self, statement: &Statement) {
        let has_tag = |tag: &String| {
            let mut head = statement.tokens().take(HEAD_TOKENS);
            tag.split(' ').all(|word| head.any(|token| token.is_keyword(word)))
        };
        let fires = |trigger: &&EventTrigger| {
            self.world.meter.work(10 * trigger.tags.as_ref().map_or(1, Vec::len));
            let is_of_event = match trigger.event.as_str() {
                "sql_drop" => {
                    statement.starts_with_any(&["drop", "alter"])
                        && statement.tokens().any(|word| word.is_keyword("drop"))
                }
                "table_rewrite" => {
                    statement.starts_with_any(&["alter"])
                        && self.step.touches.iter().any(|touch| touch.rewrites)
                }
                _ => statement.starts_with_any(&[
                    "create", "alter", "drop", "comment", "grant", "revoke", "refresh",
                ]),
            };
            is_of_event && trigger.tags.as_ref().is_none_or(|tags| tags.iter().any(has_tag))
        };
        if let Some(trigger) =
            self.event_triggers.iter().filter(|_| self.world.settings.fires_triggers).find(fires)
        {
            self.unknown(format!(
                "It fires the event trigger {}, which can do anything.",
                quote_if_needed(&trigger.name)
            ));
        }
    }
}
