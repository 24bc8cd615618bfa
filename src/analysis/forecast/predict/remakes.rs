//! Compares each object that the script replaces, alters, or drops and creates again, with whatever
//! has its name at the end. Postgres keeps no grant or option that the new definition does not
//! repeat.

use std::collections::{HashMap, HashSet};

use super::{Predictor, restoration::Difference};
use crate::{
    analysis::forecast::{
        Evidence, Step,
        meter::bytes,
        summary::list_some,
        world::{
            Address, Class, Id, ObjectKey, Properties, Property, TableKind, World, grantee, is_new,
        },
    },
    sql::quote_if_needed,
};

const MOST_NAMED: usize = 6;

#[derive(Default)]
pub struct Remakes {
    originals: Vec<Original>,
    /// This maps an object to its index in `originals`.
    places: HashMap<ObjectKey, usize>,
    /// This has the last id that each statement handed out, which tells us the statement that made
    /// an object.
    last_ids: Vec<Id>,
    /// This maps an object to the last statement that renamed it.
    renamed: HashMap<ObjectKey, usize>,
}

/// An object as it was before the script first changed it.
pub struct Original {
    key: ObjectKey,
    address: Address,
    properties: Properties,
    /// Whatever the object loses is reported on this statement.
    number: usize,
    /// This is true once the object has been dropped or renamed.
    has_left: bool,
}

/// The statements during which an object is missing or lacks its grants.
pub struct Outage {
    pub first: usize,
    pub last: usize,
    /// This is the object's kind and name.
    pub what: String,
}

impl Remakes {
    pub fn end_statement(&mut self, world: &World) {
        self.last_ids.push(world.last_id());
    }

    pub fn note_renamed(&mut self, key: ObjectKey, number: usize) {
        self.renamed.insert(key, number);
    }

    /// Finds the statement that gave the object its present name.
    fn arrival(&self, key: ObjectKey) -> Option<usize> {
        let made =
            || is_new(key.id).then(|| self.last_ids.partition_point(|last| *last < key.id) + 1);
        self.renamed.get(&key).copied().or_else(made)
    }
}

impl Predictor {
    /// Remembers an object that is about to be dropped or renamed, if another may take its name.
    pub(super) fn remember_before_removal(&mut self, key: ObjectKey) {
        let number = self.step.number;
        let is_named_again = |own: Address| {
            self.mentions
                .get(own.member.as_ref().unwrap_or(&own.name))
                .is_some_and(|last| *last >= number)
        };
        if !self.world.address(key).is_some_and(is_named_again) {
            return;
        }
        let properties = self.world.all_properties(key);
        if let Some(original) = self.original(key).filter(|original| !original.has_left) {
            // The parts that an earlier statement dropped by name were meant to go.
            original.properties.retain(|which, _| {
                properties.get(which).is_some_and(|entry| entry.value.is_some())
            });
            (original.number, original.has_left) = (number, true);
        }
    }

    /// Says whether `key` now has the name of something that the script dropped or renamed.
    pub(super) fn is_successor(&self, key: ObjectKey) -> bool {
        let Some(own) = self.world.address(key) else { return false };
        self.world.meter.charge_work(self.remakes.originals.len() / 4);
        let is_namesake = |old: &Address| {
            (old.class, &old.schema, &old.name) == (own.class, &own.schema, &own.name)
        };
        self.remakes
            .originals
            .iter()
            .any(|old| old.has_left && old.key != key && is_namesake(&old.address))
    }

    /// Takes away every option of the object, as `CREATE OR REPLACE` does.
    pub(super) fn forget_options(&mut self, key: ObjectKey) {
        let number = self.step.number;
        self.original(key)
            .filter(|original| !original.has_left)
            .into_iter()
            .for_each(|original| original.number = number);
        let properties = self.world.properties.entry(key).or_default();
        properties.retain(|which, _| !matches!(which, Property::Option(_)));
    }

    /// Remembers the object as it is now, unless that has been done. Gives `None` for an object
    /// that the script made.
    pub(super) fn original(&mut self, key: ObjectKey) -> Option<&mut Original> {
        let is_new_column =
            self.world.table(key.id).columns.get(&key.position).is_some_and(|own| own.is_new);
        if is_new(key.id) || is_new_column {
            return None;
        } else if !self.remakes.places.contains_key(&key) {
            let (address, properties) = (self.world.address(key)?, self.world.all_properties(key));
            self.world.meter.charge_memory(bytes::PART + 2 * bytes::ENTRY * properties.len());
            self.remakes.places.insert(key, self.remakes.originals.len());
            self.remakes.originals.push(Original {
                key,
                address,
                properties,
                number: self.step.number,
                has_left: false,
            });
        }
        self.remakes.originals.get_mut(*self.remakes.places.get(&key)?)
    }

    /// Reports how each remembered object differs at the end, and lists the times during which one
    /// was missing.
    pub(super) fn compare_remade(&mut self, steps: &mut [Step]) -> Vec<Outage> {
        let mut outages = Vec::new();
        for original in std::mem::take(&mut self.remakes.originals) {
            let Some(key) = self.world.object_at(&original.address) else { continue };
            let after = self.world.all_properties(key);
            let mut differences = Difference::all(
                &original.properties,
                &after,
                self.world.all_properties(key.whole()),
            );
            // A view that stands in for a renamed table leaves the table's own parts at work.
            let stands_in = self.world.table(key.id).reads.contains(&original.key.id);
            if key == original.key || stands_in {
                differences.retain(|one| {
                    !matches!(
                        one.which,
                        Property::Guard(_) | Property::Part(_) | Property::Column(_)
                    )
                });
            }
            if self
                .world
                .routines
                .by_id
                .get(&key.id)
                .is_some_and(|own| key.class == Class::Routine && !own.result.is_known())
            {
                differences.retain(|one| !one.label().starts_with("the result type"));
            }
            if stands_in {
                let is_invoker = self
                    .world
                    .property(key, &Property::Option("security_invoker".into()))
                    .is_some();
                differences.retain(|one| !matches!(&one.which, Property::Option(name) if is_invoker || name != "row level security"));
            }
            let (explicit, side_effects): (Vec<_>, Vec<_>) =
                differences.into_iter().partition(|one| one.set_by_statement.is_some());
            self.report_explicit(steps, key, &explicit);
            self.with_earlier_step(steps, original.number, |this| {
                this.report_side_effects(key, &side_effects)
            });
            if key != original.key {
                self.with_earlier_step(steps, original.number, |this| {
                    this.report_successor(&original, key, stands_in)
                });
                let restored = after
                    .values()
                    .filter_map(|entry| entry.set_by_statement)
                    .chain(self.remakes.arrival(key))
                    .max();
                let (kind, name) = self.world.describe(key);
                outages.extend(restored.map(|last| Outage {
                    first: original.number,
                    last,
                    what: format!("{kind} {name}"),
                }));
            }
        }
        outages
    }

    /// Reports the changes that the script asked for explicitly.
    fn report_explicit(&mut self, steps: &mut [Step], key: ObjectKey, differences: &[Difference]) {
        let (kind, name) = self.world.describe(key);
        let mut seen = HashSet::new();
        for one in differences {
            let change = match (&one.which, &one.old, &one.new) {
                (Property::Owner, Some(old), Some(new)) => format!(
                    "The {kind} {name} passes from {} to {}{}.",
                    quote_if_needed(old),
                    quote_if_needed(new),
                    if self.runs_as_owner(key) {
                        ", whose rights it then runs with"
                    } else {
                        ", and the owner's rights with it"
                    }
                ),
                (Property::Grant((role, _)), old, new)
                    if new.is_none() || (old.is_none() && role.is_none()) =>
                {
                    let is_alike = |other: &&Difference| {
                        matches!(&other.which, Property::Grant((own, _)) if own == role)
                            && (other.new.is_none(), other.set_by_statement)
                                == (new.is_none(), one.set_by_statement)
                    };
                    if !seen.insert((role, new.is_none(), one.set_by_statement)) {
                        continue;
                    }
                    self.world.meter.charge_work(differences.len());
                    let rights: Vec<String> =
                        differences.iter().filter(is_alike).map(Difference::label).collect();
                    let verb = if new.is_none() { "loses" } else { "gains" };
                    let who = if role.is_none() {
                        "PUBLIC, which is every role,".into()
                    } else {
                        grantee(role.as_ref())
                    };
                    format!("{who} {verb} {} on the {kind} {name}.", list_some(&rights, 8, ", "))
                }
                (Property::Option(_), old, new) => {
                    let Some(effect) = one.consequence() else { continue };
                    let verb = if new.is_none() {
                        "loses"
                    } else if old.is_none() {
                        "gains"
                    } else {
                        "changes"
                    };
                    format!("The {kind} {name} {verb} {}{effect}.", one.label())
                }
                _ => continue,
            };
            self.with_earlier_step(steps, one.set_by_statement.unwrap_or_default(), |this| {
                this.warn_of_change(change)
            });
        }
    }

    /// Reports the changes that came about as a side effect.
    fn report_side_effects(&mut self, key: ObjectKey, differences: &[Difference]) {
        let (kind, name) = self.world.describe(key);
        let is_grant = |one: &Difference| matches!(one.which, Property::Grant(_));
        // Whoever writes a policy or a trigger anew writes all of it, so nothing is lost by
        // oversight.
        let is_whole = matches!(key.class, Class::Policy | Class::Trigger);
        let is_guard = |one: &Difference| {
            !is_whole && (matches!(one.which, Property::Guard(_)) || one.consequence().is_some())
        };
        let chosen = |holds: &dyn Fn(&Difference) -> bool| {
            differences.iter().filter(|one| holds(one)).collect::<Vec<_>>()
        };
        let findings = [
            (
                "It comes back without its grants, so those roles are refused",
                chosen(&|one| is_grant(one) && one.new.is_none()),
            ),
            (
                "It comes back with default privileges that it did not have",
                chosen(&|one| is_grant(one) && one.old.is_none()),
            ),
            ("It comes back without", chosen(&|one| one.new.is_none() && is_guard(one))),
        ];
        for (lead, some) in findings.into_iter().filter(|(_, some)| !some.is_empty()) {
            let phrases: Vec<String> =
                some.iter().filter(|one| !is_grant(one)).map(|one| one.phrase()).collect();
            let lost = Some(list_some(&phrases, MOST_NAMED, "; "))
                .filter(|text| !text.is_empty())
                .map(|text| format!(" {text}"));
            let reason = format!(
                "{lead}{}. {}",
                lost.unwrap_or_default(),
                self.advice_to_restore(key, &some)
            );
            match self.last_unfollowed {
                later if later > self.step.number => self.warn_of_change(format!(
                    "Unless statement {later} sees to it, the {kind} {name} changes. {reason}"
                )),
                _ => self.break_kept(key, Evidence::Dependency, reason),
            }
        }
        let rest = chosen(&|one| {
            one.new.is_none() && !is_grant(one) && !is_guard(one) && one.which != Property::Owner
        });
        let mut phrases: Vec<String> = rest.iter().map(|one| one.phrase()).collect();
        phrases.dedup();
        if !phrases.is_empty() {
            self.warn_of_change(format!(
                "The {kind} {name} comes back without {}.",
                list_some(&phrases, MOST_NAMED, "; ")
            ));
        }
        let owner =
            chosen(&|one| one.which == Property::Owner && one.old.is_some() && one.new.is_some());
        if let Some(new) = owner.first().and_then(|one| one.new.as_ref()) {
            let advice = self.advice_to_restore(key, &owner);
            self.warn_of_change(format!(
                "The {kind} {name} gets another owner, if {} runs the script. {advice}",
                quote_if_needed(new)
            ));
        }
    }

    /// Reports what follows from another object having taken the original's name.
    fn report_successor(&mut self, original: &Original, key: ObjectKey, stands_in: bool) {
        let (kind, name) = self.world.describe(key);
        let is_alike = self.world.address(key).is_some_and(|own| own == original.address);
        // The name works again, so the warning that clients will fail is taken back.
        self.step.warnings.retain(|text| {
            !(is_alike
                && text.starts_with("Clients that still name")
                && text.ends_with(&format!(" {name} will fail.")))
        });
        if key.class == Class::Relation
            && self.world.table(key.id).kind == TableKind::Sequence
            && is_new(key.id)
            && !self.rebuilt.contains_key(&key)
        {
            self.warn_of_change(format!(
                "The sequence {name} starts over, and may give numbers that are already in use."
            ));
        }
        let users =
            self.world.dependencies.of(original.key).filter(|(_, is_part)| !is_part && !stands_in);
        let mut users: Vec<String> = users
            .map(|(user, _)| self.world.describe(user))
            .map(|(kind, name)| format!("{kind} {name}"))
            .collect();
        users.sort();
        users.dedup();
        if !users.is_empty() {
            let (_, old) = self.world.describe(original.key);
            self.warn_of_change(format!(
                "These keep to the old {kind}, now {old}, and not to the new {name}: {}.",
                list_some(&users, MOST_NAMED, ", ")
            ));
        }
    }

    fn runs_as_owner(&self, key: ObjectKey) -> bool {
        let has =
            |option: &str| self.world.property(key, &Property::Option(option.into())).is_some();
        let is_view =
            key.class == Class::Relation && self.world.table(key.id).kind == TableKind::View;
        has("SECURITY DEFINER") || (is_view && !has("security_invoker"))
    }
}
