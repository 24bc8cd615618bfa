//! Looks at every relation briefly, and then gives the time that is left to those not yet read whole.

use std::time::Duration;

use super::scan::{self, Hit, Target};
use crate::{
    analysis::relation::{
        Extent, SAMPLE_PAGES,
        schedule::{self, Portions},
    },
    db::{Error, Param, Reader, Unread},
};

const PORTIONS: Portions = Portions {
    pages: SAMPLE_PAGES,
    columns: 1_000,
    first_rows: 1_000,
    if_unmeasured: Extent::Whole,
};
/// For a last try, the time that is left is split into at most this many shares.
const LAST_TRIES: usize = 3;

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

pub async fn run(
    reader: &mut Reader<'_>,
    targets: &[Target<'_>],
    params: &[Param<'_>],
    deadline: Duration,
) -> Result<Vec<Progress>, Error> {
    let progress = targets.iter().map(|_| Progress::default()).collect();
    let mut search = Search { targets, params, deadline, progress };

    let relations: Vec<_> = targets.iter().map(|it| (it.relation, it.columns.len())).collect();
    let attempt = async |indexes: &[usize], extent, shares| {
        search.attempt(reader, indexes, extent, shares).await
    };
    schedule::look_briefly(&relations, &PORTIONS, attempt).await?;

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

impl Search<'_> {
    /// Takes one of `shares` of the time that is left, and says what stopped it.
    async fn attempt(
        &mut self,
        reader: &mut Reader<'_>,
        indexes: &[usize],
        extent: Extent,
        shares: usize,
    ) -> Result<Option<Unread>, Error> {
        let Some(time) = schedule::share(reader, self.deadline, shares) else { return Ok(None) };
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
