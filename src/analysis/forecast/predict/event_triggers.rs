//! Follows event triggers. Many only tell another program that the schema has changed, but the rest
//! can do anything.

use super::{Predictor, functions::first_unfollowed_call};
use crate::{
    analysis::forecast::{
        facts::{EventTrigger, Facts},
        summary::list_some,
    },
    sql::{Statement, quote_if_needed, tokens},
};

/// A body with none of these words neither changes nor refuses anything.
const ACTING_WORDS: [&str; 15] = [
    "insert", "update", "delete", "merge", "truncate", "execute", "call", "create", "alter",
    "drop", "grant", "revoke", "refresh", "lock", "assert",
];
const HARMLESS_LEVELS: [&str; 5] = ["debug", "log", "info", "notice", "warning"];
/// The words of a command's tag, such as `CREATE TABLE`, are among this many of its first tokens.
const HEAD_TOKENS: usize = 7;

/// Takes the event triggers from the facts. It gives a note about those that seem harmless, and
/// then the others.
pub fn split_off_harmless(facts: &mut Facts) -> (Vec<String>, Vec<EventTrigger>) {
    let is_harmless = |body: &String| {
        let mut pairs = tokens(body).zip(tokens(body).skip(1));
        let acts = pairs.any(|(word, next)| {
            word.is_any_keyword(&ACTING_WORDS)
                || (word.is_keyword("raise") && !next.is_any_keyword(&HARMLESS_LEVELS))
        });
        !acts && first_unfollowed_call(body, &facts.volatile_names).is_none()
    };
    let all = std::mem::take(&mut facts.event_triggers).into_iter();
    let (mild, rest): (Vec<_>, Vec<_>) =
        all.partition(|trigger| trigger.body.as_ref().is_some_and(is_harmless));
    let names: Vec<String> = mild.into_iter().map(|trigger| trigger.name).collect();
    let note = (!names.is_empty()).then(|| {
        format!(
            "These event triggers run on DDL, and seem to change nothing: {}.",
            list_some(&names, 5, ", ")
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
            self.world.meter.charge_work(10 * trigger.tags.as_ref().map_or(1, Vec::len));
            let is_of_event = match trigger.event.as_str() {
                "sql_drop" => {
                    statement.starts_with_any(&["drop", "alter"])
                        && statement.tokens().any(|word| word.is_keyword("drop"))
                }
                "table_rewrite" => {
                    statement.starts_with_any(&["alter"])
                        && self.step.effects.iter().any(|effect| effect.rewrites)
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
