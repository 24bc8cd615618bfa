//! Says which places a role can read, and by whose grant.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::Deserialize;

use super::{
    flows::Way,
    map::{Map, Place},
};
use crate::{
    db::{Error, Reader, catalogue::with_fragments},
    sql::{Identifier, array_of, unquote},
};

#[derive(Deserialize)]
pub struct Role {
    oid: u32,
    pub name: Identifier,
    /// An array of the oids of the roles whose rights it can use.
    holders: String,
    /// Those of them that are superusers.
    pub(super) superusers: Vec<String>,
    pub(super) reads_all: bool,
    /// Its memberships that show values without a query on any table.
    pub(super) side_doors: Vec<String>,
    /// The catalogues of statistics on which it has a grant.
    pub(super) catalogues: Vec<String>,
    /// The schemas that it can use.
    schemas: HashSet<String>,
    /// The owners whose new tables it is granted, each with the schema where that holds.
    pub(super) defaults: Vec<(String, Option<String>)>,
}

#[derive(Deserialize)]
pub(super) struct Grant {
    oid: u32,
    is_routine: bool,
    pub through: Holding,
    pub holder: String,
    /// This is `None` if the owner made the grant.
    pub grantor: Option<String>,
    /// This is `None` if the grant is for the whole object.
    columns: Option<Vec<usize>>,
}

#[derive(Deserialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "snake_case")]
pub(super) enum Holding {
    Own,
    Public,
    Member,
    Owner,
    /// The role made this grant to another, so its own cannot be taken back alone.
    PassedOn,
}

pub(super) struct Rights<'a> {
    map: &'a Map,
    pub role: &'a Role,
    /// These go by the object's oid, and whether it is a routine.
    grants: HashMap<(u32, bool), Vec<Grant>>,
}

/// Gives the role with that name, which may be in quotes. Failing that, it gives the names of all roles.
pub async fn role(reader: &mut Reader<'_>, name: &str) -> Result<Result<Role, Vec<String>>, Error> {
    #[derive(Deserialize, Default)]
    struct Found {
        role: Option<Role>,
        names: Vec<String>,
    }
    let name = unquote(name.trim()).unwrap_or_else(|| name.trim().into());
    let found = reader.records(with_fragments(include_str!("role.sql")), &[Some(&name)]).await?;
    let Found { role, names } = found.into_iter().next().unwrap_or_default();
    Ok(role.ok_or(names))
}

impl<'a> Rights<'a> {
    pub async fn read(
        reader: &mut Reader<'_>,
        map: &'a Map,
        role: &'a Role,
        places: &BTreeSet<Place>,
    ) -> Result<Self, Error> {
        let objects: BTreeSet<_> = places.iter().filter_map(|place| object(map, *place)).collect();
        let [tables, routines] = [false, true].map(|wanted| {
            let oids = objects.iter().filter(|(_, is_routine)| *is_routine == wanted);
            array_of(oids.map(|(oid, _)| oid))
        });
        let params = [&role.oid.to_string(), &role.holders, &tables, &routines];
        let sql = with_fragments(include_str!("grants.sql"));
        let mut grants: HashMap<_, Vec<Grant>> = HashMap::new();
        for grant in reader.records::<Grant>(sql, &params.map(|it| Some(it.as_str()))).await? {
            grants.entry((grant.oid, grant.is_routine)).or_default().push(grant);
        }
        Ok(Self { map, role, grants })
    }

    /// Keeps the places that the role can read, among those that one origin reaches.
    pub fn open_among(&self, reached: &[(Place, Way)]) -> Vec<(Place, Way)> {
        let table = |place| self.map.column(place).map(|(table, _)| table);
        let mut open: Vec<_> = reached.iter().copied().filter(|it| self.is_granted(it.0)).collect();
        // A view with its reader's rights shows only what is granted beneath it, unless it is the origin.
        let origin = reached.first().map(|(place, _)| *place);
        let is_guarded =
            |place| Some(place) != origin && table(place).is_some_and(|it| it.is_invoker_view);
        if open.iter().all(|(place, _)| is_guarded(*place)) {
            return Vec::new();
        }
        // `pg_stats` asks for no right on the schema.
        open.retain(|&(place, _)| {
            self.can_name(place) || table(place).is_some_and(|it| it.shows_statistics())
        });
        open
    }

    /// Says whether the role can use the place's schema.
    pub fn can_name(&self, place: Place) -> bool {
        let of_table = self.map.column(place).map(|(table, _)| table.name.schema.plain());
        let schema = of_table.or_else(|| Some(self.map.routine(place)?.schema.clone()));
        schema.is_some_and(|schema| self.role.schemas.contains(&schema))
    }

    /// Gives the grants on the place's relation or routine, whichever columns they cover.
    pub fn grants_on(&self, place: Place) -> &[Grant] {
        let grants = object(self.map, place).and_then(|object| self.grants.get(&object));
        grants.map_or(&[], Vec::as_slice)
    }

    fn is_granted(&self, place: Place) -> bool {
        !self.role.superusers.is_empty()
            || self.role.reads_all && matches!(place, Place::Column(..))
            || self
                .grants_on(place)
                .iter()
                .any(|it| it.through != Holding::PassedOn && it.covers(place))
    }
}

impl Grant {
    pub fn covers(&self, place: Place) -> bool {
        match (&self.columns, place) {
            (Some(columns), Place::Column(_, number)) => columns.contains(&number),
            _ => true,
        }
    }
}

fn object(map: &Map, place: Place) -> Option<(u32, bool)> {
    let table = map.column(place).map(|(table, _)| (table.oid, false));
    table.or_else(|| Some((map.routine(place)?.oid, true)))
}
