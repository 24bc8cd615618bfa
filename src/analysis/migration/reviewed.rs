//! Has the review predict a script, and draws from that what the script should do differently.

use std::collections::{HashMap, HashSet};

use super::{
    key::Key,
    order::Ordered,
    renames::Renames,
    schema::Schemas,
    script::{Place, Script},
    steps::{Choices, why_no_swap},
};
use crate::{
    analysis::forecast::{self, Forecast, TableEffect, forecast},
    db::{Reader, catalogue::Firing},
    sql::tokens,
};

const UNREVIEWED: &str = "The script could not be reviewed, so it is not known whether this change of type rounds or cuts values.";

/// Remembers its last review, since most scripts are never changed.
#[derive(Default)]
pub struct Reviewer {
    text: String,
    forecast: Option<Forecast>,
}

impl Reviewer {
    pub async fn review(&mut self, reader: &mut Reader<'_>, script: &Script) -> Option<&Forecast> {
        let text = script.written().concat();
        if text != self.text {
            let outcome = forecast(reader, &text).await;
            reader.release().await;
            self.forecast =
                outcome.ok().filter(|forecast| forecast.steps.len() == script.statements().count());
            self.text = text;
        }
        self.forecast.as_ref()
    }
}

/// Lists the columns whose type the script changes, each with the number of its statement, from 0.
fn retypes<'a>(steps: &'a [Ordered], script: &'a Script) -> impl Iterator<Item = (usize, &'a Key)> {
    let step = |(number, (_, place)): (usize, &(String, Option<Place>))| {
        Some((number, &steps.get(place.as_ref()?.0)?.step))
    };
    let all = script.statements().enumerate().filter_map(step);
    all.filter(|(_, step)| !step.unsettles.is_empty()).map(|(number, step)| (number, &step.key))
}

/// Says what each change of type would lose, for those that may lose something.
pub fn lossy_retypes(
    steps: &[Ordered],
    script: &Script,
    forecast: Option<&Forecast>,
) -> HashMap<Key, String> {
    let loss = |number: usize| match forecast {
        Some(forecast) => forecast.steps.get(number)?.loses.first().cloned(),
        None => Some(UNREVIEWED.into()),
    };
    retypes(steps, script).filter_map(|(number, key)| Some((key.clone(), loss(number)?))).collect()
}

/// Finds the large tables, and the changes of type that go by way of a new column. It gives a note on
/// each one that would rewrite a large table.
pub fn choices(
    (schemas, renames): (&Schemas, &Renames),
    (steps, script): (&[Ordered], &Script),
    forecast: &Forecast,
    is_held: impl Fn(&Key) -> bool,
) -> (Choices, Vec<String>) {
    let is_slow = |effect: &TableEffect| effect.rewrites && forecast.table(effect.table).is_large();
    let slow = retypes(steps, script).filter(|(number, key)| {
        !is_held(key)
            && forecast.steps.get(*number).is_some_and(|own| own.effects.iter().any(is_slow))
    });
    let slow: Vec<_> = slow.map(|(_, key)| (key, why_not_unasked(schemas, renames, key))).collect();
    let rewritten: HashSet<Key> =
        slow.iter().filter(|(_, why)| why.is_some()).map(|(key, _)| key.whole()).collect();

    let tables = forecast
        .steps
        .iter()
        .flat_map(|step| &step.effects)
        .map(|effect| forecast.table(effect.table));
    let large = tables
        .filter(|table| table.is_large())
        .map(|table| renames.key(&Key::of("table", &table.name)));
    let (mut choices, mut notes) =
        (Choices { large: large.collect(), ..Choices::default() }, Vec::new());
    for (key, why) in slow {
        notes.push(match why.or(rewritten.contains(&key.whole()).then_some("another column's change rewrites the table anyway")) {
            Some(why) => format!("The {key} changes its type under a lock, since {why}."),
            None => {
                choices.swaps.insert(key.clone());
                format!("The {key} changes its type by way of a new column, and so moves to the end of its table.")
            }
        });
    }
    (choices, notes)
}

/// Gives the review's sequence for each statement that would keep a large table's users waiting.
pub fn safer_sequences(
    schemas: &Schemas,
    steps: &[Ordered],
    script: &Script,
    forecast: &Forecast,
) -> HashMap<Place, Vec<String>> {
    let sequence = |((sql, place), predicted): (&(String, Option<Place>), &forecast::Step)| {
        let (place, safer) = ((*place)?, &predicted.safer);
        let is_slow = |effect: &TableEffect| {
            forecast.table(effect.table).is_large()
                && (effect.scans || sql.starts_with("DROP INDEX"))
        };
        let would_fire = safer.iter().any(|sql| sql.starts_with("UPDATE"))
            && has_update_trigger(schemas, &steps.get(place.0)?.step.key);
        (predicted.effects.iter().any(is_slow) && !safer.is_empty() && !would_fire)
            .then(|| (place, safer.clone()))
    };
    script.statements().zip(&forecast.steps).filter_map(sequence).collect()
}

/// Says why a script that nobody has read line by line should not swap the column.
fn why_not_unasked(schemas: &Schemas, renames: &Renames, column: &Key) -> Option<&'static str> {
    let needs_something_new =
        schemas.to.needs.of(column).any(|needed| !needed.is_of_same_object(column));
    let obstacles = [
        (
            has_update_trigger(schemas, column),
            "filling a new column would fire the table's triggers on every row. The review of that statement alone gives such a sequence",
        ),
        (needs_something_new, "its new type changes in the same script"),
        (renames.touch(column), "the same script renames its table or a column of it"),
    ];
    why_no_swap(schemas, column)
        .or_else(|| obstacles.into_iter().find(|(holds, _)| *holds).map(|(_, why)| why))
}

/// Says whether a trigger fires on an `UPDATE` of any column of the table.
pub fn has_update_trigger(Schemas { from, to, .. }: &Schemas, key: &Key) -> bool {
    let triggers = [from, to]
        .into_iter()
        .filter_map(|schema| schema.relation(key))
        .flat_map(|table| &table.parts.triggers);
    triggers.filter(|own| matches!(own.details.firing, Firing::Enabled | Firing::Always)).any(
        |own| {
            let words: Vec<&str> = tokens(&own.definition).map(|token| token.text).collect();
            words.windows(2).any(|pair| matches!(pair, ["UPDATE", "ON" | "OR"]))
        },
    )
}
