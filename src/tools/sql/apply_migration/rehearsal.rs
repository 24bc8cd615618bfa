//! A dry run: each statement's time, locks and rewrites.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use crate::db::{Effect, Hold, LockLimit, Measure, Measured, Script, Stopped, WriteTransaction};

/// From the weakest, with what each blocks.
const MODES: [(&str, &str); 6] = [
    ("RowExclusiveLock", "some schema changes"),
    ("ShareUpdateExclusiveLock", "schema changes and vacuum"),
    ("ShareLock", "writes"),
    ("ShareRowExclusiveLock", "writes"),
    ("ExclusiveLock", "writes"),
    ("AccessExclusiveLock", "reads and writes"),
];
const FIRST_STRONG: usize = 2;
/// For one statement, which may reach every partition of a table.
const MOST_LISTED: usize = 10;

pub struct Rehearsal {
    pub effect: Effect,
    /// The strong ones, as the script ends.
    pub locks: Vec<Lock>,
    pub statements: Vec<Timed>,
}

#[derive(Serialize)]
pub struct Lock {
    pub relation: String,
    pub mode: &'static str,
    blocks: &'static str,
}

#[derive(Serialize)]
pub struct Timed {
    pub number: usize,
    pub line: usize,
    pub command: String,
    pub ms: f64,
    /// Those that no earlier statement had taken.
    pub locks: Vec<Lock>,
    pub rewrites: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unlisted: Option<usize>,
}

#[derive(Deserialize)]
struct Relation {
    oid: u32,
    name: String,
    file: u32,
    is_table: bool,
}

pub async fn rehearse(
    mut transaction: WriteTransaction<'_>,
    script: &Script<'_>,
    limit: &mut Option<LockLimit>,
) -> Result<Rehearsal, Stopped> {
    let measured = transaction.run_measured(script, limit).await;
    // Named after the rollback, when dropped tables are back and new ones, which block nobody, are gone.
    let mut reader = transaction.roll_back().await;
    let Measured { effect, statements, at_end } = measured?;
    let holds = statements.iter().flat_map(|statement| &statement.holds).chain(&at_end);
    let oids: BTreeSet<String> = holds.map(|hold| hold.relation.to_string()).collect();
    let oids = format!("{{{}}}", Vec::from_iter(oids).join(","));
    let found: Vec<Relation> =
        reader.records(include_str!("name_relations.sql"), &[Some(&oids)]).await?;
    let mut relations: HashMap<_, _> = found.into_iter().map(|one| (one.oid, one)).collect();

    let mut locks = strongest(&at_end, &relations);
    locks.retain(|&(rank, _)| rank >= FIRST_STRONG);
    let steps = statements.into_iter().zip(&script.file.steps).enumerate();
    let statements =
        steps.map(|(index, (measure, step))| timed(measure, index + 1, step.line, &mut relations));
    Ok(Rehearsal {
        effect,
        statements: statements.collect(),
        locks: locks.into_iter().map(|(_, lock)| lock).collect(),
    })
}

/// Leaves each relation with the file that it has after the statement.
fn timed(
    measure: Measure,
    number: usize,
    line: usize,
    relations: &mut HashMap<u32, Relation>,
) -> Timed {
    let mut locks = strongest(&measure.holds, relations);
    locks.sort_by_key(|&(rank, _)| std::cmp::Reverse(rank));
    let mut rewrites = Vec::new();
    for hold in measure.holds.iter().filter(|hold| hold.file != 0) {
        if let Some(table) = relations.get_mut(&hold.relation).filter(|one| one.is_table)
            && std::mem::replace(&mut table.file, hold.file) != hold.file
        {
            rewrites.push(table.name.clone());
        }
    }
    rewrites.sort();
    let unlisted =
        locks.len().saturating_sub(MOST_LISTED) + rewrites.len().saturating_sub(MOST_LISTED);
    rewrites.truncate(MOST_LISTED);
    Timed {
        number,
        line,
        command: measure.command,
        ms: (measure.microseconds as f64 / 100.0).round() / 10.0,
        locks: locks.into_iter().take(MOST_LISTED).map(|(_, lock)| lock).collect(),
        rewrites,
        unlisted: (unlisted > 0).then_some(unlisted),
    }
}

/// One for each relation, by name and with its rank. A weak lock counts only on a table.
fn strongest(holds: &[Hold], relations: &HashMap<u32, Relation>) -> Vec<(usize, Lock)> {
    let mut ranks: BTreeMap<&str, usize> = BTreeMap::new();
    for hold in holds.iter().filter(|hold| hold.is_new_lock) {
        let rank = MODES.iter().position(|(mode, _)| *mode == hold.mode);
        if let Some((rank, relation)) = rank.zip(relations.get(&hold.relation))
            && (relation.is_table || rank >= FIRST_STRONG)
        {
            let most = ranks.entry(&relation.name).or_default();
            *most = rank.max(*most);
        }
    }
    let lock = |(relation, rank): (&str, usize)| {
        let &(mode, blocks) = MODES.get(rank)?;
        Some((rank, Lock { relation: relation.into(), mode, blocks }))
    };
    ranks.into_iter().filter_map(lock).collect()
}
