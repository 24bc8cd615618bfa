//! Shares the time among the relations, so that a slow or broken one costs only its own result.

use std::{collections::VecDeque, time::Duration};

use super::scan::{self, Hit, Target};
use crate::{
    analysis::relation::{Extent, SAMPLE_PAGES},
    db::{Error, Param, Reader, Unread},
};

/// Small tables share a statement, to save round trips.
const TABLES_PER_STATEMENT: usize = 100;
const COLUMNS_PER_STATEMENT: usize = 1_000;
/// A statement that fails is split into this many, until the relation at fault is alone.
const PARTS: usize = 10;
/// This many rows are read of a relation that proved too slow to read whole.
const FIRST_ROWS: u32 = 1_000;
/// The time that is left is split into at most this many shares for a first try, and for a last
/// try.
const FIRST_TRIES: usize = 16;
const LAST_TRIES: usize = 3;
/// A try outlasts the wait for a lock, which would otherwise pass for slowness.
const SHORTEST_TRY: Duration = Duration::from_millis(150);

/// How far the search of one target came.
#[derive(Default)]
pub struct Progress {
    /// How much of the target was read to find the `hits`.
    pub read: Option<Extent>,
    pub hits: Vec<Hit>,
    pub obstacle: Option<Unread>,
}

struct Search<'a> {
    targets: &'a [Target<'a>],
    params: &'a [Param<'a>],
    deadline: Duration,
    progress: Vec<Progress>,
}

/// A try is one statement: the positions of some targets, and how much of each to read.
type Try = (Vec<usize>, Extent);

/// Looks at every target briefly, then gives the time that is left to those not yet read whole.
pub async fn run(
    reader: &mut Reader<'_>,
    targets: &[Target<'_>],
    params: &[Param<'_>],
    deadline: Duration,
) -> Result<Vec<Progress>, Error> {
    let progress = targets.iter().map(|_| Progress::default()).collect();
    let mut search = Search { targets, params, deadline, progress };

    let mut tries = first_tries(targets);
    while let Some((indexes, extent)) = tries.pop_front() {
        let shares = FIRST_TRIES.min(tries.len() + 2);
        match (search.attempt(reader, &indexes, extent, shares).await?, indexes.as_slice()) {
            (Some(_), [_, _, ..]) => {
                let parts = indexes.chunks(indexes.len().div_ceil(PARTS)).rev();
                parts.for_each(|part| tries.push_front((part.to_vec(), extent)));
            }
            (Some(Unread::TooSlow), _) if !matches!(extent, Extent::First { .. }) => {
                tries.push_back((indexes, Extent::First { rows: FIRST_ROWS }));
            }
            _ => {}
        }
    }

    let unfinished = search.progress.iter().enumerate().filter(|(_, progress)| {
        progress.read != Some(Extent::Whole)
            && progress.obstacle.as_ref().is_none_or(|why| *why == Unread::TooSlow)
    });
    let unfinished: Vec<usize> = unfinished.map(|(index, _)| index).collect();
    for (done, &index) in unfinished.iter().enumerate() {
        search
            .attempt(reader, &[index], Extent::Whole, LAST_TRIES.min(unfinished.len() - done))
            .await?;
    }
    Ok(search.progress)
}

fn first_tries(targets: &[Target]) -> VecDeque<Try> {
    let mut tries: VecDeque<Try> = VecDeque::new();
    let (mut pages, mut columns) = (f64::INFINITY, 0);
    for (index, target) in targets.iter().enumerate() {
        let own_pages = target.relation.pages.unwrap_or(f64::INFINITY);
        (pages, columns) = (pages + own_pages, columns + target.columns.len());
        let has_room = pages <= SAMPLE_PAGES && columns <= COLUMNS_PER_STATEMENT;
        match tries.back_mut() {
            Some((indexes, _)) if has_room && indexes.len() < TABLES_PER_STATEMENT => {
                indexes.push(index)
            }
            _ => {
                tries.push_back((
                    vec![index],
                    target.relation.page_sample().unwrap_or(Extent::Whole),
                ));
                (pages, columns) = (own_pages, target.columns.len());
            }
        }
    }
    tries
}

impl Search<'_> {
    /// Takes one of `shares` of the time that is left, and says what stopped it.
    async fn attempt(
        &mut self,
        reader: &mut Reader<'_>,
        indexes: &[usize],
        extent: Extent,
        shares: usize,
    ) -> Result<Option<Unread>, Error> {
        let left = self.deadline.saturating_sub(reader.now());
        if left.is_zero() {
            return Ok(None);
        }
        let time = (left / shares.max(1) as u32).max(SHORTEST_TRY);
        let targets: Vec<&Target> =
            indexes.iter().filter_map(|&index| self.targets.get(index)).collect();
        let sql = scan::statement(&targets, extent);
        let mut found = reader.rows_within::<Hit>(time, &sql, self.params).await?;
        for (&index, target) in indexes.iter().zip(&targets) {
            let Some(progress) = self.progress.get_mut(index) else { continue };
            match &mut found {
                Ok(hits) => {
                    let hits = hits.extract_if(.., |hit| hit.relation == target.relation.oid);
                    *progress =
                        Progress { read: Some(extent), hits: hits.collect(), obstacle: None };
                }
                Err(unread) if targets.len() == 1 => progress.obstacle = Some(unread.clone()),
                // Any one of them may be the cause.
                Err(_) => {}
            }
        }
        Ok(found.err())
    }
}
