//! Answers "which columns hold personal data or secrets, and by which routes can a role read them?".
//!
//! `map` reads every relation and routine from the catalogue, and `flows` works out where each
//! column's values can turn up again. `sample` reads a few values of each column until a deadline,
//! and `judge` weighs those and the column's name. Each finding is then followed along the flows.
//! So is each column that could not be looked at, since nothing shows it to be harmless. `rights`
//! says which of the places so reached are open to a role, and `closing` writes the grants that shut them.
//!
//! The sampled values end in `judge`. Only counts come out of it.

mod closing;
mod corrections;
mod flows;
mod judge;
mod lineage;
mod map;
mod rights;
mod routines;
mod sample;
mod spread;

use std::{collections::BTreeSet, time::Duration};

pub use self::{
    closing::{Closing, Obstacle, Through},
    corrections::{Corrections, Mismatch},
    flows::Way,
    judge::{Evidence, Kind, Verdict},
    map::Map,
    rights::{Role, role},
    sample::Cause,
};
use self::{
    flows::Flows,
    map::Place,
    rights::Rights,
    spread::{Origin, Spread},
};
use crate::{
    db::{Error, Reader},
    sql::QualifiedName,
};

pub struct Request<'a> {
    pub map: &'a Map,
    pub role: Option<&'a Role>,
    pub corrections: &'a Corrections,
    /// When to stop, by the reader's clock.
    pub deadline: Duration,
}

pub struct Survey {
    pub findings: Vec<Finding>,
    pub gaps: Vec<Gap>,
    /// How many relations were looked at. A partitioned table counts once.
    pub sampled: usize,
    /// How many of those are tables with no rows, so that only names could tell.
    pub empty_tables: usize,
    pub remedy: Remedy,
}

/// One column that holds personal data.
pub struct Finding {
    pub table: QualifiedName,
    pub column: String,
    /// A column of documents has one for each key. There is none if the caller had it hidden.
    pub verdicts: Vec<Verdict>,
    /// With a role, these are only the routes that are open to it.
    pub routes: Vec<Route>,
}

pub struct Route {
    pub way: Way,
    /// The relation or the routine, in SQL's spelling.
    pub name: String,
    pub columns: Vec<String>,
}

/// A relation or routine of which nothing shows that it is harmless.
pub struct Gap {
    pub name: String,
    pub cause: Cause,
}

pub enum Remedy {
    ForRole(Closing),
    /// What any role may be granted, and the routines that it must not be able to call.
    ForAnyone {
        relations: Vec<Clearance>,
        routines: Vec<(u32, String)>,
    },
}

pub struct Clearance {
    pub oid: u32,
    pub table: QualifiedName,
    pub readable: Vec<String>,
    pub withheld: Vec<String>,
}

pub async fn survey(reader: &mut Reader<'_>, request: Request<'_>) -> Result<Survey, Error> {
    let Request { map, role, corrections, deadline } = request;
    let flows = Flows::read(reader, map, deadline).await?;
    let looks = sample::look(reader, map, &flows, deadline).await?;
    let spreads = spread::all(map, &flows, &looks, corrections);
    let withheld: BTreeSet<Place> = spreads.iter().flat_map(Spread::places).collect();
    let rights = match role {
        Some(role) => Some(Rights::read(reader, map, role, &withheld).await?),
        None => None,
    };

    let (mut findings, mut gaps, mut open) = (Vec::new(), Vec::new(), BTreeSet::new());
    for spread in spreads {
        let reached = match &rights {
            Some(rights) => rights.open_among(&spread.reached),
            None => spread.reached.clone(),
        };
        open.extend(reached.iter().map(|(place, _)| *place));
        // What the login cannot read is named only if there is a way to it all the same.
        let is_exposed = match rights {
            Some(_) => !reached.is_empty(),
            None => reached.iter().any(|(place, _)| map.is_in_view(*place)),
        };
        match spread.origin {
            Origin::Found(place, verdicts) if is_exposed || map.is_in_view(place) => {
                let Some((table, column)) = map.column(place) else { continue };
                let routes = routes(map, &reached, rights.as_ref());
                let (table, column) = (table.name.clone(), column.to_owned());
                findings.push(Finding { table, column, verdicts, routes });
            }
            Origin::Unseen(gap)
                if is_exposed || rights.is_none() && gap.cause == Cause::Unreadable =>
            {
                gaps.push(gap);
            }
            _ => {}
        }
    }
    let remedy = match &rights {
        Some(rights) => Remedy::ForRole(closing::close(map, rights, &withheld, &open)),
        None => clearances(map, &withheld),
    };
    Ok(Survey { findings, gaps, sampled: looks.sampled, empty_tables: looks.empty_tables, remedy })
}

/// Joins the columns of one relation into one route, and adds the planner's statistics.
fn routes(map: &Map, reached: &[(Place, Way)], rights: Option<&Rights>) -> Vec<Route> {
    let mut reached = reached.to_vec();
    reached.sort_by_key(|&(place, way)| (way, place));
    let mut routes: Vec<Route> = Vec::new();
    for &(place, way) in &reached {
        if rights.is_some_and(|rights| !rights.can_name(place)) {
            continue;
        }
        let name = map.name_of(place);
        let column = map.column(place).map(|(_, column)| column.to_owned());
        match routes.last_mut() {
            Some(last) if last.way == way && last.name == name => last.columns.extend(column),
            _ => routes.push(Route { way, name, columns: Vec::from_iter(column) }),
        }
    }
    let mut tables = reached.iter().filter_map(|(place, _)| map.column(*place));
    if tables.any(|(table, _)| table.shows_statistics()) {
        routes.push(Route { way: Way::Statistics, name: "pg_stats".into(), columns: Vec::new() });
    }
    routes
}

fn clearances(map: &Map, withheld: &BTreeSet<Place>) -> Remedy {
    let listed = map.tables().filter(|(_, table)| table.is_in_scope && table.is_users_own());
    let relations = listed.filter_map(|(index, table)| {
        let (mut readable, mut hidden) = (Vec::new(), Vec::new());
        for (number, name) in table.columns() {
            let is_withheld = withheld.contains(&Place::Column(index, number));
            if is_withheld { &mut hidden } else { &mut readable }.push(name.to_owned());
        }
        let (oid, name) = (table.oid, table.name.clone());
        (table.is_readable() || !readable.is_empty()).then_some(Clearance {
            oid,
            table: name,
            readable,
            withheld: hidden,
        })
    });
    let routines = withheld.iter().filter_map(|place| map.routine(*place));
    Remedy::ForAnyone {
        relations: relations.collect(),
        routines: routines.map(|routine| (routine.oid, routine.signature.clone())).collect(),
    }
}
