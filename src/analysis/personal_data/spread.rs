//! Follows each finding, and each thing that was not looked at, to all the places that it reaches.

use std::collections::HashSet;

use super::{
    Gap,
    corrections::Corrections,
    flows::{Flows, Way},
    judge::Verdict,
    map::{Map, Place, Table},
    sample::{Cause, Looks},
};

pub struct Spread {
    pub origin: Origin,
    pub reached: Vec<(Place, Way)>,
}

pub enum Origin {
    Found(Place, Vec<Verdict>),
    Unseen(Gap),
}

impl Spread {
    pub fn places(&self) -> impl Iterator<Item = Place> {
        self.reached.iter().map(|(place, _)| *place)
    }
}

pub fn all(map: &Map, flows: &Flows, looks: &Looks, corrections: &Corrections) -> Vec<Spread> {
    // What lies outside the scope matters only where it leads into it.
    let follow = |origins: &[Place], stops: &dyn Fn(Place) -> bool| {
        let mut reached = flows.follow(origins, |place| corrections.keeps(place) || stops(place));
        if !origins.iter().any(|place| map.is_in_scope(*place)) {
            reached.retain(|(place, _)| map.is_in_scope(*place));
        }
        reached
    };

    // A column that an earlier finding reaches is a route of that one, so sources go first.
    let mut tables: Vec<(usize, &Table)> = map.tables().collect();
    tables.sort_by_key(|&(index, table)| {
        let is_derived = table.tree_bytes > 0;
        (is_derived, is_derived.then_some(table.oid), map.parents(index).next().is_some())
    });
    let (mut spreads, mut covered) = (Vec::new(), HashSet::new());
    let columns = tables.iter().flat_map(|(index, _)| map.places(*index));
    for place in columns.chain(map.routines().map(|(index, _)| Place::Routine(index))) {
        if covered.contains(&place) || corrections.keeps(place) {
            continue;
        }
        let verdicts = looks.verdicts(map, place);
        if !verdicts.is_empty() || corrections.hides(place) {
            let reached = follow(&[place], &|_| false);
            let spread = Spread { origin: Origin::Found(place, verdicts), reached };
            covered.extend(spread.places());
            spreads.push(spread);
        }
    }

    let mut add_unseen = |mut places: Vec<Place>, cause: Cause| {
        places.retain(|place| !covered.contains(place) && !corrections.keeps(*place));
        let Some(&first) = places.first() else { return };
        let reached = follow(&places, &|place| looks.has_seen(map, place));
        let origin = Origin::Unseen(Gap { name: map.name_of(first), cause });
        let spread = Spread { origin, reached };
        covered.extend(spread.places());
        spreads.push(spread);
    };
    for &(index, table) in tables.iter().filter(|(_, table)| !table.is_extension_view) {
        if table.tree_bytes > 0 && !flows.is_traced(index) {
            add_unseen(map.places(index).collect(), Cause::Untraced);
        } else if !looks.was_empty(index) {
            // A view needs no look of its own, as far as its sources account for it.
            let needs_look = |place: &Place| !table.is_view() || flows.comes_from_beyond(*place);
            let unseen =
                map.places(index).filter(needs_look).filter(|it| !looks.has_seen(map, *it));
            add_unseen(unseen.collect(), looks.cause(index));
        }
    }
    for (index, _) in map.routines().filter(|(index, _)| flows.is_unbounded(*index)) {
        add_unseen(vec![Place::Routine(index)], Cause::Unbounded);
    }
    spreads
}
