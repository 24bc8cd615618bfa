//! Finds what in a plan is likely to be slow, or a mistake: each with its cause, and what to try.

mod causes;
mod estimates;
mod facts;
mod filters;
mod full_scans;
mod hidden;
mod joins;
mod limits;
mod resources;
mod scan;
mod thresholds;
mod warning;

pub use self::warning::{Cause, Discarded, Problem, Spill, Unwrapping, Walked, Warning, Wrapped};
use self::{facts::Facts, scan::Scan};
use super::ranking::Ranking;
use crate::{
    analysis::conditions::ask_postgres,
    db::{Error, Reader},
};

/// The warnings that name a cause come first, and the general ones last.
pub async fn find<'a>(
    reader: &mut Reader<'_>,
    ranking: &Ranking<'a>,
) -> Result<Vec<Warning<'a>>, Error> {
    let plan = ranking.plan;
    let tables = reader.scanned_tables(plan).await?;
    let mut scans = Scan::weightiest(ranking, &tables);
    let facts = Facts::read(reader, &scans.iter().map(Scan::wanted).collect::<Vec<_>>()).await?;
    scans.iter_mut().for_each(|scan| scan.facts = facts.of(scan.table.oid));
    let indexable = ask_postgres(reader, scans.iter().flat_map(Scan::questions)).await?;
    scans.iter_mut().for_each(|scan| scan.indexable = Some(&indexable));

    let mut all = joins::in_plan(plan, &tables);
    for scan in &scans {
        let pruning = hidden::unpruned_partitions(plan, scan);
        let waste = hidden::index(plan, scan)
            .or_else(|| limits::index_walk(plan, scan))
            .or_else(|| filters::in_scan(scan));
        all.extend(pruning.into_iter().chain(waste));
    }
    let walks = all.iter().filter(|warning| matches!(warning.problem, Problem::IndexWalk { .. }));
    let walks: Vec<usize> = walks.map(|warning| warning.node.id()).collect();
    let misestimates = estimates::of_rows(plan, &scans);
    let nodes = || ranking.heaviest_first().iter().copied();
    all.extend(nodes().filter_map(|node| {
        let is_blameless = walks.iter().any(|walk| node.subtree.contains(walk));
        let waste = || filters::above_scans(node).filter(|_| !is_blameless);
        estimates::nested_loop(plan, node, &misestimates).or_else(waste)
    }));
    all.extend(misestimates);
    all.extend(nodes().filter_map(|node| limits::large_offset(plan, node)));
    all.extend(nodes().filter_map(|node| resources::spill(plan, node)));
    all.extend(scans.iter().filter_map(resources::heap_fetches));
    all.extend(resources::compiling(plan));
    let general = full_scans::beside(&all, plan, &tables, &scans);
    all.extend(general);
    Ok(all)
}
