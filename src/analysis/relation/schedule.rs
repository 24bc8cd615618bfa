//! Shares the time among relations, so that a slow or broken one costs only its own result.

use std::{collections::VecDeque, time::Duration};

use super::{Extent, Relation};
use crate::db::{Error, Reader, Unread};

/// Small tables share a statement, to save round trips.
const TABLES_PER_STATEMENT: usize = 100;
/// A statement that fails is split into this many, until the relation at fault is alone.
const PARTS: usize = 10;
/// The time that is left is split into at most this many shares.
const MOST_SHARES: usize = 16;
/// A try outlasts the wait for a lock, which would otherwise pass for slowness.
const SHORTEST_TRY: Duration = Duration::from_millis(150);

/// How much one statement reads.
pub struct Portions {
    /// Of a larger table, a sample of this many pages is read.
    pub pages: f64,
    pub columns: usize,
    /// This many rows are read of a relation that proved too slow.
    pub first_rows: u32,
    /// How much is read of a relation whose size is not known, such as a view.
    pub if_unmeasured: Extent,
}

/// A try is one statement: the positions of some relations, and how much of each to read.
type Try = (Vec<usize>, Extent);

/// Has `attempt` read a portion of every relation. Each comes with the number of its columns that are
/// read. `attempt` is given a try and the shares to split the time into, and says what stopped it.
pub async fn look_briefly(
    relations: &[(&Relation, usize)],
    portions: &Portions,
    mut attempt: impl AsyncFnMut(&[usize], Extent, usize) -> Result<Option<Unread>, Error>,
) -> Result<(), Error> {
    let mut tries = first_tries(relations, portions);
    while let Some((indexes, extent)) = tries.pop_front() {
        let shares = MOST_SHARES.min(tries.len() + 2);
        match (attempt(&indexes, extent, shares).await?, indexes.as_slice()) {
            (Some(_), [_, _, ..]) => {
                let parts = indexes.chunks(indexes.len().div_ceil(PARTS)).rev();
                parts.for_each(|part| tries.push_front((part.to_vec(), extent)));
            }
            (Some(Unread::TooSlow), _) if !matches!(extent, Extent::First { .. }) => {
                tries.push_back((indexes, Extent::First { rows: portions.first_rows }));
            }
            _ => {}
        }
    }
    Ok(())
}

/// Gives one of `shares` of the time that is left, or `None` if there is none.
pub fn share(reader: &Reader<'_>, deadline: Duration, shares: usize) -> Option<Duration> {
    let left = deadline.saturating_sub(reader.now());
    (!left.is_zero()).then(|| (left / shares.max(1) as u32).max(SHORTEST_TRY))
}

fn first_tries(relations: &[(&Relation, usize)], portions: &Portions) -> VecDeque<Try> {
    let mut tries: VecDeque<Try> = VecDeque::new();
    let (mut pages, mut columns) = (f64::INFINITY, 0);
    for (index, &(relation, own_columns)) in relations.iter().enumerate() {
        let own_pages = relation.pages.unwrap_or(f64::INFINITY);
        (pages, columns) = (pages + own_pages, columns + own_columns);
        let has_room = pages <= portions.pages && columns <= portions.columns;
        match tries.back_mut() {
            Some((indexes, _)) if has_room && indexes.len() < TABLES_PER_STATEMENT => {
                indexes.push(index)
            }
            _ => {
                let all = relation.pages.map_or(portions.if_unmeasured, |_| Extent::Whole);
                tries.push_back((vec![index], relation.sample_of(portions.pages).unwrap_or(all)));
                (pages, columns) = (own_pages, own_columns);
            }
        }
    }
    tries
}
