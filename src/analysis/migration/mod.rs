//! Answers "which script turns this database's schema into that one's?", and runs none of it.
//!
//! The comparison says which objects differ. `read` fetches their models, and which object needs
//! which. `steps` writes what each object takes, and makes again whatever stands in the way of a
//! change. `order` sorts the steps by their needs, and `holds` takes out those that would lose data
//! or cannot run. The review then predicts the script. It finds the changes of type that lose
//! something, and the steps that would block a large table, which `script` lays out more gently.

mod holds;
mod key;
mod omissions;
mod order;
mod read;
mod renames;
mod retype;
mod reviewed;
mod schema;
mod script;
mod step;
mod steps;
mod words;

use std::collections::{BTreeSet, HashMap};

use self::{
    holds::{Plan, Rules, plan},
    key::{Key, Piece},
    read::Readings,
    renames::{Renames, possible_renames},
    reviewed::Reviewer,
    schema::Schemas,
    script::{Advice, Script},
    steps::Choices,
};
pub use self::{omissions::Omissions, retype::offer_swaps};
use super::{
    compare::{self, Source, Survey},
    forecast::Verdict,
};
use crate::output::Failure;

pub struct Request<'a> {
    pub renames: &'a [String],
    pub allows_data_loss: bool,
    /// These tables of the first database belong to a migration runner, and are never touched.
    pub runners_tables: Vec<String>,
}

pub struct Migration {
    /// Each piece is a statement or a comment, and ends in a line break.
    pub pieces: Vec<String>,
    pub statement_count: usize,
    pub is_one_transaction: bool,
    pub verdict: Verdict,
    /// This is the review's summary, with the verdict first.
    pub summary: Vec<String>,
    pub omissions: Omissions,
    pub possible_renames: Vec<String>,
    pub notes: Vec<String>,
}

pub async fn migration(
    survey: &mut Survey<'_>,
    request: Request<'_>,
) -> Result<Migration, Failure> {
    let are_files = survey.servers().map(|server| server.is_file());
    let (Survey { sources: [from, to], objects: [here, there], .. }, spared) =
        (survey, &request.runners_tables);
    let mut readings = {
        let suspects = compare::suspects(&compare::pairs(here, there), are_files);
        Readings::of_differences([from, to], &suspects).await?
    };
    readings.list(to, [here, there]).await?;
    readings.name_users(from).await?;
    readings.read_more((from, Some(to)), readings.schemas(&Renames::default()).relatives()).await?;
    let renames = Renames::settle(request.renames, |some| readings.schemas(some))?;
    let schemas =
        read_the_rest(&mut readings, (from, Some(to)), &renames, &Choices::default()).await?;

    let likely = possible_renames(&schemas);
    let spared = spared
        .iter()
        .map(|name| Key::of("table", name))
        .filter(|key| !schemas.to.has(key))
        .collect();
    let mut rules = Rules {
        allows_data_loss: request.allows_data_loss,
        possible_renames: &likely,
        spared,
        lossy: HashMap::new(),
    };
    let mut reviewer = Reviewer::default();
    let first = plan(&schemas, &renames, &rules, Choices::default());
    let script = Script::of(&first.running, &Advice::default());
    let forecast = reviewer.review(&mut from.database.reader, &script).await;
    rules.lossy = reviewed::lossy_retypes(&first.running, &script, forecast);
    let is_held = |key: &Key| !request.allows_data_loss && rules.lossy.contains_key(key);
    let (choices, notes) = forecast
        .map(|forecast| {
            reviewed::choices((&schemas, &renames), (&first.running, &script), forecast, is_held)
        })
        .unwrap_or_default();

    let schemas = match choices.swaps.is_empty() {
        true => schemas,
        false => read_the_rest(&mut readings, (from, Some(to)), &renames, &choices).await?,
    };
    let mut advice = Advice { large: choices.large.clone(), ..Advice::default() };
    let Plan { running, held } = match choices.large.is_empty() && rules.lossy.is_empty() {
        true => first,
        false => plan(&schemas, &renames, &rules, choices),
    };
    let script = Script::of(&running, &advice);
    if let Some(forecast) = reviewer.review(&mut from.database.reader, &script).await {
        advice.safer = reviewed::safer_sequences(&schemas, &running, &script, forecast);
    }

    let script = Script::of(&running, &advice);
    let (verdict, summary) = match reviewer.review(&mut from.database.reader, &script).await {
        Some(forecast) => (forecast.verdict(), forecast.summary()),
        None if script.statements().next().is_none() => (Verdict::Safe, vec!["Verdict: safe. The script runs nothing.".into()]),
        None => (Verdict::Unknown, vec!["Verdict: unknown. The script is past the review's limits, or could not be reviewed.".into()]),
    };
    let (omissions, comments) = omissions::of(&held, &schemas);
    Ok(Migration {
        pieces: script.written().into_iter().chain(comments).collect(),
        statement_count: script.statements().count(),
        is_one_transaction: script.is_one_transaction(),
        verdict,
        summary,
        omissions,
        possible_renames: likely.into_iter().map(|one| one.text).collect(),
        notes,
    })
}

/// Reads whatever the steps turn out to touch, though it is the same in both databases.
async fn read_the_rest(
    readings: &mut Readings,
    (from, mut to): (&mut Source<'_>, Option<&mut Source<'_>>),
    renames: &Renames,
    choices: &Choices,
) -> Result<Schemas, Failure> {
    let mut has_looked = false;
    loop {
        let schemas = readings.schemas(renames);
        let (steps, mut wanted) = steps::steps(&schemas, renames, choices);
        wanted.extend(schemas.relatives());
        if readings.read_more((from, to.as_deref_mut()), wanted).await? {
            continue;
        }
        let unfilled = steps
            .iter()
            .filter(|step| step.key.sort() == Some(Piece::NotNull) && step.hold.is_some());
        let unfilled: BTreeSet<Key> = unfilled.map(|step| step.key.whole()).collect();
        if unfilled.is_empty() || std::mem::replace(&mut has_looked, true) {
            return Ok(schemas);
        }
        readings.look_for_rows(from, unfilled).await;
    }
}
