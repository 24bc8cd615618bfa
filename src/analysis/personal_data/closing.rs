//! Writes the statements that take a role's own grants off the open places. Any other grant serves
//! other roles too, so it is reported and left alone.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    map::{Map, Place},
    rights::{Grant, Holding, Rights},
};
use crate::sql::Identifier;

pub struct Closing {
    pub role: Identifier,
    /// How many relations, routines and memberships are open.
    pub open_routes: usize,
    /// Each line deals with one object, and can be run by itself.
    pub lines: Vec<String>,
    pub obstacles: Vec<Obstacle>,
    /// These views read with their reader's rights, and so stop working for it altogether.
    pub invoker_views: Vec<String>,
}

pub struct Obstacle {
    pub through: Through,
    /// The relations and routines that it keeps open. A right to everything lists none.
    pub objects: Vec<String>,
}

/// What stands in the way. Each name is a role's.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Through {
    Superuser(String),
    ReadAllData,
    Owner(String),
    Member(String),
    Public,
    PassedOn(String),
    /// A built-in role that shows other sessions' queries, or the server's files.
    SideDoor(String),
    /// A grant on a catalogue of statistics.
    Catalogue,
}

pub(super) fn close(
    map: &Map,
    rights: &Rights,
    withheld: &BTreeSet<Place>,
    open: &BTreeSet<Place>,
) -> Closing {
    let role = rights.role;
    let mut obstacles: BTreeMap<Through, Vec<String>> = BTreeMap::new();
    let (mut lines, mut invoker_views) = (Vec::new(), Vec::new());
    let open: Vec<Place> = open.iter().copied().collect();
    let objects: Vec<&[Place]> = open
        .chunk_by(|a, b| matches!((a, b), (Place::Column(a, _), Place::Column(b, _)) if a == b))
        .collect();
    for places in &objects {
        let Some(&first) = places.first() else { continue };
        let (name, grants) = (map.name_of(first), rights.grants_on(first));
        let opening = || grants.iter().filter(|it| places.iter().any(|place| it.covers(*place)));
        let in_the_way: BTreeSet<Through> = opening().filter_map(obstacle).collect();
        let is_passed_on = grants.iter().any(|grant| grant.through == Holding::PassedOn);
        if !is_passed_on && opening().any(|grant| grant.through == Holding::Own) {
            lines.push(line(map, rights, first, withheld));
        }
        let passed_on = grants.iter().filter(|grant| grant.through == Holding::PassedOn);
        for through in
            in_the_way.into_iter().chain(passed_on.map(|it| Through::PassedOn(it.holder.clone())))
        {
            obstacles.entry(through).or_default().push(name.clone());
        }
        if map.column(first).is_some_and(|(table, _)| table.is_invoker_view) {
            invoker_views.push(name);
        }
    }
    if !lines.is_empty() {
        // Otherwise the next partition, or the next view, would open everything again.
        let defaults = role.defaults.iter().map(|(owner, schema)| {
            let place = schema.as_ref().map(|it| format!(" IN SCHEMA {it}")).unwrap_or_default();
            format!(
                "ALTER DEFAULT PRIVILEGES FOR ROLE {owner}{place} REVOKE SELECT ON TABLES FROM {};",
                role.name
            )
        });
        lines.splice(0..0, defaults);
    }

    let mut open_routes = objects.len();
    if !withheld.is_empty() {
        open_routes += role.side_doors.len() + role.catalogues.len();
        let blanket = (role.superusers.iter().cloned().map(Through::Superuser))
            .chain(role.reads_all.then_some(Through::ReadAllData))
            .chain(role.side_doors.iter().cloned().map(Through::SideDoor));
        obstacles.extend(blanket.map(|through| (through, Vec::new())));
        if !role.catalogues.is_empty() {
            obstacles.insert(Through::Catalogue, role.catalogues.clone());
        }
    }
    let obstacles = obstacles.into_iter().map(|(through, objects)| Obstacle { through, objects });
    Closing {
        role: role.name.clone(),
        open_routes,
        lines,
        obstacles: obstacles.collect(),
        invoker_views,
    }
}

fn obstacle(grant: &Grant) -> Option<Through> {
    match grant.through {
        Holding::Own | Holding::PassedOn => None,
        Holding::Public => Some(Through::Public),
        Holding::Member => Some(Through::Member(grant.holder.clone())),
        Holding::Owner => Some(Through::Owner(grant.holder.clone())),
    }
}

/// Revokes all the role's own grants on the place's object, and grants again the harmless columns that
/// they covered.
fn line(map: &Map, rights: &Rights, place: Place, withheld: &BTreeSet<Place>) -> String {
    let (name, role) = (map.name_of(place), &rights.role.name);
    let own = || rights.grants_on(place).iter().filter(|grant| grant.through == Holding::Own);
    let (right, columns) = match place {
        Place::Column(index, _) => ("SELECT ON", map.places(index).collect()),
        Place::Routine(_) => ("EXECUTE ON ROUTINE", Vec::new()),
    };
    // Only its grantor can take a grant back.
    let revoke = |grant: &Grant| match &grant.grantor {
        Some(grantor) => {
            format!("SET ROLE {grantor}; REVOKE {right} {name} FROM {role}; RESET ROLE;")
        }
        None => format!("REVOKE {right} {name} FROM {role};"),
    };
    let mut statements: Vec<String> = own().map(revoke).collect();
    let kept: Vec<String> = columns
        .into_iter()
        .filter(|&column| !withheld.contains(&column) && own().any(|grant| grant.covers(column)))
        .filter_map(|column| Some(Identifier::spelling(map.column(column)?.1).to_string()))
        .collect();
    if !kept.is_empty() {
        statements.push(format!("GRANT SELECT ({}) ON {name} TO {role};", kept.join(", ")));
    }
    statements.join(" ")
}
