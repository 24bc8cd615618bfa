//! Gives the review its safer sequence for a change of type that would rewrite a large table.
//!
//! The sequence is the migration from the database to a copy of it in which the column has the new type.

use std::{collections::HashSet, rc::Rc};

use super::{
    holds::{Rules, plan},
    key::{Key, spelled},
    read::Readings,
    read_the_rest,
    renames::Renames,
    reviewed::has_update_trigger,
    schema::{Model, Schemas},
    script::{Advice, Script},
    step::Hold,
    steps::{Choices, why_no_swap},
};
use crate::{
    analysis::{
        compare::{Database, Source},
        forecast::{Forecast, Retype},
    },
    db::{Reader, catalogue::Sequence},
    output::Failure,
    sql::Identifier,
};

/// Each sequence costs the database several statements.
const MOST_SEQUENCES: usize = 5;
/// This is the oid of `pg_class`.
const RELATIONS: u32 = 1259;

const ALONE: &str =
    "Review this change of type by itself, to get a sequence that avoids the rewrite.";
const UNREAD: &str =
    "No sequence avoids the rewrite, since not all that uses the column could be read.";
const MOVES: &str = "The safer sequence moves the column to the end of its table, which matters to SELECT * and to an INSERT with no list of columns.";
const FIRES: &str = "The safer sequence's UPDATE fires the table's own triggers on every row.";

struct Offer {
    statements: Vec<String>,
    remarks: Vec<String>,
    /// These are the names of the tables and views that it drops something from.
    touched: HashSet<String>,
}

pub async fn offer_swaps(reader: Reader<'_>, forecast: &mut Forecast) {
    let is_large = |retype: &Retype| {
        let effects = forecast.steps.iter().flat_map(|step| &step.effects);
        effects.filter(|effect| effect.rewrites).any(|effect| {
            forecast.table(effect.table).is_large()
                && (effect.table == retype.table || forecast.table(retype.table).bytes == 0)
        })
    };
    let wanted: Vec<usize> = (0..)
        .zip(&forecast.steps)
        .filter(|(_, step)| step.retypes.iter().any(is_large))
        .map(|(at, _)| at)
        .collect();
    if wanted.is_empty() {
        return;
    }
    let mut source = Source::open(Database { name: "", reader }, None).await;
    for (count, &at) in wanted.iter().enumerate() {
        let Some((earlier, [step, ..])) = forecast.steps.split_at_checked(at) else { continue };
        let outcome = match (&step.retypes[..], &mut source) {
            ([retype], Ok(source)) if retype.is_alone && count < MOST_SEQUENCES => offer(source, retype).await.unwrap_or_else(|_| Err(UNREAD.into())),
            (_, Err(_)) => Err("The review gives a sequence that avoids the rewrite only to a login that may read the table's definition.".into()),
            _ => Err(ALONE.into()),
        };
        // The sequence is written from the catalogue, which earlier statements would have changed.
        let is_stale = |offer: &Offer| {
            let effects = earlier
                .iter()
                .filter(|step| step.retypes.is_empty() || step.safer.is_empty())
                .flat_map(|step| &step.effects);
            effects
                .into_iter()
                .any(|effect| offer.touched.contains(&forecast.table(effect.table).name))
        };
        let outcome =
            outcome.and_then(|offer| if is_stale(&offer) { Err(ALONE.into()) } else { Ok(offer) });
        let Some(step) = forecast.steps.get_mut(at) else { continue };
        match outcome {
            Ok(offer) => {
                step.safer = offer.statements;
                step.warnings.extend(offer.remarks);
            }
            Err(why) => step.warnings.push(why),
        }
    }
}

/// The inner error is a sentence on why there is no sequence.
async fn offer(source: &mut Source<'_>, retype: &Retype) -> Result<Result<Offer, String>, Failure> {
    let refusal = |why: &str| Ok(Err(format!("No sequence avoids the rewrite, since {why}.")));
    let Ok(oid) = u32::try_from(retype.table) else { return Ok(Err(ALONE.into())) };
    let mut readings = Readings::of_table(source, (RELATIONS, oid)).await?;
    let (name, renames) = (Identifier::spelling(&retype.column), Renames::default());
    let Some(table) = readings.from.things.keys().next().cloned() else {
        return refusal("the login cannot read all of the table, or it is locked");
    };
    let column = table.column(&name);
    let mut remarks = vec![MOVES.to_owned()];
    let schemas = readings.schemas(&renames);
    let own = schemas.from.relation(&table).into_iter().flat_map(|table| &table.sequences);
    let own: Vec<Key> = own
        .filter(|it| it.owner.as_ref().is_some_and(|owner| owner.column == name))
        .map(|it| Key::of("sequence", &spelled(&it.name)))
        .collect();
    readings.read_as_different(source, &own).await?;
    for (key, thing) in &mut readings.to.things {
        match thing.structure.as_mut().map(|own| &mut Rc::make_mut(own).model) {
            Some(Model::Relation(relation)) => {
                for own in relation.columns.iter_mut().filter(|own| own.name == name) {
                    (own.r#type, own.collation, own.domain) =
                        (retype.r#type.clone(), retype.collation.clone(), None);
                    (own.storage, own.compression) = (own.type_storage, None);
                }
            }
            Some(Model::Sequence(sequence)) => {
                let is_widened = widen(sequence, &retype.r#type);
                remarks.extend(is_widened.then(|| {
                    format!("The safer sequence also makes the {key} a {}.", retype.r#type)
                }));
            }
            _ => {}
        }
    }
    if let Some(why) = why_no_swap(&schemas, &column).or(schemas
        .from
        .relation(&table)
        .and_then(|it| it.column(name.as_str()))
        .is_none()
        .then_some("the column is new"))
    {
        return refusal(why);
    }
    let using = retype.using.clone().map(|value| (column.clone(), value));
    let mut choices = Choices {
        swaps: [column.clone()].into(),
        using,
        is_by_assignment: true,
        ..Choices::default()
    };
    let schemas = read_the_rest(&mut readings, (source, None), &renames, &choices).await?;
    choices.large = schemas.from.things.keys().cloned().collect();
    remarks.extend(has_update_trigger(&schemas, &table).then(|| FIRES.into()));
    Ok(sequence(&schemas, choices, &table).map(|statements| Offer {
        statements,
        remarks,
        touched: schemas.from.things.keys().map(|key| key.name.to_string()).collect(),
    }))
}

fn sequence(schemas: &Schemas, choices: Choices, table: &Key) -> Result<Vec<String>, String> {
    let rules = Rules {
        allows_data_loss: true,
        possible_renames: &[],
        spared: HashSet::new(),
        lossy: Default::default(),
    };
    let advice = Advice { large: choices.large.clone(), ..Advice::default() };
    let plan = plan(schemas, &Renames::default(), &rules, choices);
    // All that it may leave undone is the order of the columns.
    let obstacle =
        plan.held.iter().filter(|step| !step.sql.is_empty()).find_map(|step| match &step.hold {
            Some(Hold::Cannot(why)) => Some(format!(
                "No sequence avoids the rewrite of {}, because of the {}. {why}",
                table.name, step.key
            )),
            _ => None,
        });
    obstacle.map_or_else(|| Ok(Script::of(&plan.running, &advice).in_full()), Err)
}

/// A wider column is of no use while its sequence stops at the old limit.
fn widen(sequence: &mut Sequence, to: &str) -> bool {
    let largest = |name: &str| match name {
        "smallint" => Some(i16::MAX.into()),
        "integer" => Some(i32::MAX.into()),
        "bigint" => Some(i64::MAX),
        _ => None,
    };
    let Some((old, new)) =
        largest(&sequence.r#type).zip(largest(to)).filter(|(old, new)| old < new)
    else {
        return false;
    };
    sequence.r#type = to.into();
    sequence.max = if sequence.max == old { new } else { sequence.max };
    sequence.min = if sequence.min == -old - 1 { -new - 1 } else { sequence.min };
    true
}
