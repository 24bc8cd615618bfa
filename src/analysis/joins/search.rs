//! Asks Postgres for the paths between two tables, and keeps those that are worth showing.

use std::collections::HashMap;

use serde::Deserialize;

use super::{
    keys::{self, Statistics},
    path::Path,
    step::Step,
};
use crate::{
    analysis::table_names::{self, Candidates, Given},
    db::{Error, Reader, catalogue::with_fragments},
};

/// No path with more joins than this is looked for.
pub const MOST_JOINS: usize = 100;
/// At most this many of the paths that tie for best are kept.
const MOST_PATHS: usize = 20;
/// The next best make up this number, since the best is not always the one that is meant.
const FEW_PATHS: usize = 5;

/// What the statement found.
#[derive(Deserialize, Default)]
pub struct Search {
    /// What the two names could mean.
    pub candidates: Candidates,
    /// The number of joins in the shortest path, if there is any path.
    pub distance: Option<usize>,
    steps: HashMap<String, Step>,
    /// Each path is a list of keys of `steps`, and the best comes first.
    paths: Vec<Vec<String>>,
}

pub struct Paths {
    pub best: Vec<Path>,
    /// Whether paths were left out that are as good as the first.
    pub has_more_ties: bool,
    /// Whether any path was left out.
    pub has_others: bool,
}

/// Looks for the ways from the first of `ends` to the second.
pub async fn search(
    reader: &mut Reader<'_>,
    ends: [Given<'_>; 2],
    statistics: Statistics,
) -> Result<Search, Error> {
    let statement = |statistics| {
        table_names::statement(&[])
            .push(keys::stages(statistics))
            .push(with_fragments(concat!(include_str!("search.sql"), include_str!("steps.sql"))))
    };
    // One path more than is kept shows whether there are more.
    let params =
        [table_names::parameter(&ends), (MOST_PATHS + 1).to_string(), MOST_JOINS.to_string()];
    let params = params.each_ref().map(|param| Some(param.as_str()));
    let mut found = reader.records(statement(statistics), &params).await;
    // An operator may have revoked pg_stats.
    if statistics == Statistics::Read
        && found.as_ref().is_err_and(|error| error.sqlstate() == Some("42501"))
    {
        found = reader.records(statement(Statistics::Unread), &params).await;
    }
    Ok(found?.pop().unwrap_or_default())
}

impl Search {
    pub fn paths(&self) -> Paths {
        let mut all: Vec<Path> = Vec::new();
        for path in self.routes().iter().map(|steps| Path::new(steps)) {
            // A key may be declared twice.
            if !all.iter().any(|other| other.joins_like(&path)) {
                all.push(path);
            }
        }
        all.sort_by_key(Path::gives_no_rows);
        let total = all.len();
        let ties = all.iter().filter(|path| all.first().is_some_and(|best| best.ties_with(path)));
        let ties = ties.count();
        let best = best_and_shortest(all, ties.clamp(FEW_PATHS, MOST_PATHS));
        Paths { has_more_ties: ties > MOST_PATHS, has_others: total > best.len(), best }
    }

    /// Gives the steps of each path. It leaves out a path that passes a table that has just been
    /// dropped, or that takes a needless step.
    fn routes(&self) -> Vec<Vec<&Step>> {
        let steps_of = |keys: &Vec<String>| keys.iter().map(|key| self.steps.get(key)).collect();
        let routes: Vec<Vec<&Step>> = self.paths.iter().filter_map(steps_of).collect();
        let is_needed = |route: &&Vec<&Step>| !routes.iter().any(|other| is_detour(route, other));
        routes.iter().filter(is_needed).cloned().collect()
    }
}

/// Whether `route` takes the keys of the shorter `direct`, and goes between a view and its table too.
fn is_detour(route: &[&Step], direct: &[&Step]) -> bool {
    fn keys<'a>(steps: &[&'a Step]) -> Vec<&'a str> {
        let mut kept: Vec<&Step> = Vec::new();
        for step in steps.iter().filter(|step| !step.is_same_row()) {
            if kept.pop_if(|last| step.undoes(last)).is_none() {
                kept.push(step);
            }
        }
        kept.iter().map(|step| step.table_key.as_str()).collect()
    }
    direct.len() < route.len() && keys(route) == keys(direct)
}

/// Keeps the first `count`. A shorter path than all of those is kept too, since it may be what was meant.
fn best_and_shortest(mut paths: Vec<Path>, count: usize) -> Vec<Path> {
    let rest = paths.split_off(count.min(paths.len()));
    let fewest_joins = paths.iter().map(Path::length).min();
    let shortest = rest.into_iter().min_by_key(Path::length);
    paths.extend(shortest.filter(|path| Some(path.length()) < fewest_joins));
    paths
}
