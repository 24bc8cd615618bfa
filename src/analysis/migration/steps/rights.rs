//! Writes the statements that give an object its owner and its grants.

use std::collections::{BTreeMap, BTreeSet};

use super::Planner;
use crate::{
    analysis::migration::{
        key::{Key, Piece},
        schema::{Grant, Rights, Thing},
        step::Stage,
    },
    sql::split_outside_quotes,
};

const DEFAULTS: &str = "default privileges";

/// How to word a `GRANT` on one object.
struct Wording {
    before: String,
    on: String,
    /// The name of its owner, once the script has run.
    owner: String,
    /// Roles are granted to in the second database's order, in which pg_dump lists them too.
    order: Vec<Option<String>>,
}

impl Planner<'_> {
    /// Adds a step for an object that stays, or that is listed only for its grants.
    pub(super) fn rights_alone(&mut self, key: &Key) {
        let sql = self.rights(key, true);
        let extension = self.to.things.get(key).and_then(|thing| thing.extension.as_ref());
        let is_leaving = !self.to.has(key);
        let stage = match &*key.kind {
            // What it belongs to may be dropped or moved.
            _ if is_leaving => Stage::First,
            "schema" => Stage::Schemas,
            // Until then, new objects get the grants that were allowed for.
            DEFAULTS => Stage::Last,
            _ => Stage::Rights,
        };
        let mut after: Vec<Key> =
            self.to.needs.of(key).filter(|_| &*key.kind == DEFAULTS).cloned().collect();
        after.extend(extension.map(|name| Key::of("extension", name)));
        let columns = self.to.things.get(key).into_iter().flat_map(|thing| &thing.rights.grants);
        let columns: Vec<Key> = columns
            .filter_map(|grant| Some(key.with(Piece::Column, grant.column.as_ref()?)))
            .collect();
        // A sequence changes hands with its table.
        let table = self
            .to
            .sequence(key)
            .and_then(|own| Some(self.to.table_named(&own.owner.as_ref()?.table).rights()));
        if let Some(step) = self.add_unless_empty(&key.rights(), stage, sql) {
            step.makes.push(key.rights());
            step.releases.extend(is_leaving.then(|| key.clone()));
            step.after = after;
            step.preferably_after.extend(columns.into_iter().chain(table));
        }
    }

    /// Gives the role that owns it once the script has run, unless that is whoever runs it.
    fn final_owner(&self, key: &Key) -> Option<String> {
        let link = self.to.sequence(key).and_then(|own| own.owner.as_ref());
        let key = link.map_or_else(|| key.clone(), |link| self.to.table_named(&link.table));
        let [was, wanted] =
            [self.from, self.to].map(|schema| schema.things.get(&key)?.rights.owner.clone());
        wanted.filter(|role| self.from.surroundings.roles.contains(role)).or(was)
    }

    pub(super) fn rights(&mut self, key: &Key, stays: bool) -> Vec<String> {
        let (was, wanted) = (self.from.things.get(key), self.to.things.get(key));
        let Some(either) = wanted.or(was) else { return Vec::new() };
        let has_owner = either.is_own && &*key.kind != DEFAULTS;
        let owner = self.final_owner(key);
        let mut sql = Vec::new();
        let follows_table =
            |schema: &super::Schema| schema.sequence(key).is_some_and(|own| own.owner.is_some());
        let is_bound = match stays {
            true => follows_table(self.from) && follows_table(self.to),
            false => self.to.sequence(key).is_some_and(|own| own.identity_column().is_some()),
        };
        if has_owner && !is_bound {
            let now = was.filter(|_| stays).and_then(|was| was.rights.owner.as_ref());
            let change = owner.as_ref().filter(|owner| Some(*owner) != now);
            sql.extend(
                change
                    .map(|owner| format!("ALTER {} OWNER TO {owner}", self.address(self.to, key))),
            );
            if let Some(role) = wanted
                .and_then(|own| own.rights.owner.as_ref())
                .filter(|role| Some(*role) != owner.as_ref())
            {
                self.lacks_role(key, role);
            }
        }
        for (name, role) in wanted.into_iter().flat_map(|own| &own.rights.statistics_owners) {
            let now = was.and_then(|was| was.rights.statistics_owners.get(name));
            if now.is_some_and(|now| now != role)
                && !self.gone.contains(&key.with(Piece::Statistics, name))
            {
                sql.extend(self.statistics_owner(&key.with(Piece::Statistics, name)));
            }
        }
        let owner = match has_owner {
            true => owner,
            false => either.rights.owner.clone(),
        };
        let Some(wording) = self.wording(key, owner) else { return sql };
        let mut now = self.grants_at_first(key, was.filter(|_| stays), either);
        let mut goal = self.grants_wanted(key, was, wanted);
        for grants in [&mut now, &mut goal] {
            let own = |role: Option<String>| role.filter(|role| *role != wording.owner);
            *grants = std::mem::take(grants)
                .into_iter()
                .map(|one| Grant { grantor: own(one.grantor), grantee: own(one.grantee), ..one })
                .collect();
        }
        let is_left_as_made = was.is_none()
            && self.to.roles_of_file.is_some()
            && !states_grants(&either.rights, &None);
        if !stays && !is_left_as_made {
            sql.extend(self.forget_default_grants(key, &wording, &mut now));
        }
        sql.extend(wording.changes(now, &goal));
        sql
    }

    pub(super) fn statistics_owner(&mut self, key: &Key) -> Option<String> {
        let [was, wanted] = [self.from, self.to].map(|schema| {
            schema.things.get(&key.whole())?.rights.statistics_owners.get(key.piece_name())
        });
        let owner = wanted.filter(|role| !self.lacks_role(&key.whole(), role)).or(was)?;
        Some(format!("ALTER STATISTICS {} OWNER TO {owner}", key.piece_name()))
    }

    /// If the first database has no such role, this lists that once.
    pub(super) fn lacks_role(&mut self, key: &Key, role: &str) -> bool {
        let is_missing = role != "PUBLIC" && !self.from.surroundings.roles.contains(role);
        if is_missing {
            let why = format!(
                "It does not exist here, so whatever names it is left out, as for {key}. Create it, and compare again."
            );
            self.refuse(&Key::of("role", role), "", why);
        }
        is_missing
    }

    fn grants_at_first(&self, key: &Key, was: Option<&Thing>, either: &Thing) -> BTreeSet<Grant> {
        let Some(was) = was else { return either.rights.first_grants.iter().cloned().collect() };
        let stays = |column: &String| !self.is_column_removed(&key.with(Piece::Column, column));
        was.rights
            .grants
            .iter()
            .filter(|grant| grant.column.as_ref().is_none_or(stays))
            .cloned()
            .collect()
    }

    fn grants_wanted(
        &mut self,
        key: &Key,
        was: Option<&Thing>,
        wanted: Option<&Thing>,
    ) -> BTreeSet<Grant> {
        let mut grants = match (wanted, was) {
            (Some(wanted), _) => wanted.rights.grants.clone(),
            (None, was) => was.map(|was| was.rights.first_grants.clone()).unwrap_or_default(),
        };
        if let Some(((roles, was), wanted)) = self.to.roles_of_file.as_ref().zip(was).zip(wanted) {
            let is_stated = |grant: &Grant| {
                states_grants(&wanted.rights, &grant.column)
                    && grant.grantee.as_ref().is_none_or(|role| roles.contains(role))
            };
            grants.retain(is_stated);
            grants.extend(was.rights.grants.iter().filter(|grant| !is_stated(grant)).cloned());
        }
        // A column that is not dropped after all keeps its grants, and one that is not added gets none.
        let column_in = |schema: &super::Schema, name: &str| {
            schema.relation(key).is_none_or(|own| own.column(name).is_some())
        };
        let is_frozen = |name: &str| self.is_frozen(&key.with(Piece::Column, name));
        grants.retain(|grant| {
            grant.column.as_ref().is_none_or(|name| {
                column_in(self.to, name) && (column_in(self.from, name) || !is_frozen(name))
            })
        });
        let old = was.into_iter().flat_map(|was| &was.rights.grants);
        grants.extend(
            old.filter(|grant| {
                grant
                    .column
                    .as_ref()
                    .is_some_and(|name| is_frozen(name) && !column_in(self.to, name))
            })
            .cloned(),
        );
        grants.retain(|grant| {
            !grant.grantee.iter().chain(&grant.grantor).any(|role| self.lacks_role(key, role))
        });
        grants.into_iter().collect()
    }

    /// A new object also gets the default privileges of whoever runs the script, which is not known.
    /// So this takes away whatever anyone's could give.
    fn forget_default_grants(
        &self,
        key: &Key,
        wording: &Wording,
        now: &mut BTreeSet<Grant>,
    ) -> Option<String> {
        let letter = match &*key.kind {
            _ if key.is_table() || key.is_view() => 'r',
            _ if key.is_routine() => 'f',
            _ if key.is_type() => 'T',
            "sequence" => 'S',
            "schema" => 'n',
            _ => return None,
        };
        let mut roles = BTreeSet::new();
        for rule in
            self.from.surroundings.default_grants.iter().filter(|rule| rule.letter == letter)
        {
            if rule.schema.as_ref().is_some_and(|schema| schema != key.schema()) {
                continue;
            } else if rule.takes_away {
                roles.extend(now.iter().map(|grant| wording.role(&grant.grantee).to_owned()));
            }
            roles.extend(rule.grantees.iter().cloned());
        }
        now.retain(|grant| !roles.contains(wording.role(&grant.grantee)));
        (!roles.is_empty()).then(|| {
            format!("REVOKE ALL ON {} FROM {}", wording.on, Vec::from_iter(roles).join(", "))
        })
    }

    fn wording(&mut self, key: &Key, owner: Option<String>) -> Option<Wording> {
        let owner = owner.unwrap_or_else(|| "CURRENT_USER".into());
        let grants = [self.to, self.from]
            .into_iter()
            .filter_map(|schema| schema.things.get(key))
            .flat_map(|own| &own.rights.grants);
        let order = grants.map(|grant| grant.grantee.clone()).collect();
        let keyword = match &*key.kind {
            DEFAULTS => {
                // The name reads `for role NAME [in schema NAME] on KIND`.
                let words = split_outside_quotes(&key.name, " ");
                let (schema, kind) = match words.get(3..)? {
                    ["in", "schema", schema, "on", kind @ ..] => {
                        (format!(" IN SCHEMA {schema}"), kind)
                    }
                    ["on", kind @ ..] => (String::new(), kind),
                    _ => return None,
                };
                let before = format!("ALTER DEFAULT PRIVILEGES FOR ROLE {owner}{schema} ");
                let is_possible = owner == "CURRENT_USER" || !self.lacks_role(key, &owner);
                return is_possible.then(|| Wording {
                    before,
                    on: kind.join(" ").to_uppercase(),
                    owner,
                    order,
                });
            }
            _ if key.is_table() || key.is_view() => "TABLE".into(),
            "aggregate" => "FUNCTION".into(),
            "server" => "FOREIGN SERVER".into(),
            kind => kind.to_uppercase().replace('-', " "),
        };
        Some(Wording { before: String::new(), on: format!("{keyword} {}", key.name), owner, order })
    }
}

/// Says whether the object, or that column of it, has other grants than it was made with.
fn states_grants(rights: &Rights, column: &Option<String>) -> bool {
    let [now, at_first] = [&rights.grants, &rights.first_grants].map(|grants| {
        grants.iter().filter(|grant| grant.column == *column).collect::<BTreeSet<_>>()
    });
    now != at_first
}

impl Wording {
    fn role<'a>(&'a self, role: &'a Option<String>) -> &'a str {
        role.as_deref().unwrap_or(&self.owner)
    }

    fn changes(&self, mut now: BTreeSet<Grant>, goal: &BTreeSet<Grant>) -> Vec<String> {
        let has = |all: &BTreeSet<Grant>, one: &Grant, is_grantable| {
            all.contains(&Grant { is_grantable, ..one.clone() })
        };
        let extra: Vec<Grant> = now
            .iter()
            .filter(|one| !goal.contains(one) && !has(goal, one, true))
            .cloned()
            .collect();
        // Taking a privilege on a table takes it on each column too.
        for whole in extra.iter().filter(|one| one.column.is_none()) {
            now.retain(|one| {
                (&one.grantee, &one.privilege, &one.grantor)
                    != (&whole.grantee, &whole.privilege, &whole.grantor)
            });
        }
        now.retain(|one| !extra.contains(one));
        let mut sql = self.statements(extra.iter(), false);
        sql.extend(self.statements(goal.difference(&now), true));
        sql
    }

    /// What another role passes on is granted after the owner's grants, and revoked before them.
    fn statements<'a>(
        &self,
        grants: impl Iterator<Item = &'a Grant>,
        is_grant: bool,
    ) -> Vec<String> {
        let mut by_role: BTreeMap<_, BTreeMap<(&str, bool), Vec<&str>>> = BTreeMap::new();
        for one in grants {
            let own = by_role
                .entry((&one.grantor, one.is_grantable && is_grant, &one.grantee))
                .or_default();
            own.entry((&one.privilege, one.column.is_some()))
                .or_default()
                .extend(one.column.as_deref());
        }
        let mut lines = Vec::new();
        for ((grantor, with_option, grantee), privileges) in by_role {
            let privilege =
                |((name, _), columns): ((&str, bool), Vec<&str>)| match columns.is_empty() {
                    true => name.to_owned(),
                    false => format!("{name} ({})", columns.join(", ")),
                };
            let privileges = privileges.into_iter().map(privilege).collect::<Vec<_>>().join(", ");
            let place =
                (grantor.is_some() == is_grant, self.order.iter().position(|role| role == grantee));
            lines.push((place, (grantor, with_option, privileges), self.role(grantee)));
        }
        lines.sort();
        let mut sql = Vec::new();
        for alike in lines.chunk_by(|(_, one, _), (_, other, _)| one == other) {
            let Some((_, (grantor, with_option, privileges), _)) = alike.first() else { continue };
            let (Self { before, on, .. }, roles) =
                (self, alike.iter().map(|(.., role)| *role).collect::<Vec<_>>().join(", "));
            sql.extend(grantor.iter().map(|role| format!("SET LOCAL ROLE {role}")));
            sql.push(match (is_grant, with_option) {
                (true, true) => {
                    format!("{before}GRANT {privileges} ON {on} TO {roles} WITH GRANT OPTION")
                }
                (true, false) => format!("{before}GRANT {privileges} ON {on} TO {roles}"),
                (false, _) => format!("{before}REVOKE {privileges} ON {on} FROM {roles}"),
            });
            sql.extend(grantor.iter().map(|_| "SET LOCAL ROLE NONE".into()));
        }
        sql
    }
}
