//! Compares each object that the script replaces, alters, or drops and makes again, with what bears
//! its name at the end. Postgres keeps nothing that the new definition does not repeat.

use std::collections::{HashMap, HashSet};

use super::{Predictor, restoration::Difference};
use crate::{
    analysis::forecast::{
        Evidence, Step,
        meter::bytes,
        summary::some_of,
        world::{
            Address, Class, Held, Id, Key, Portrait, TableKind, Trait, World, grantee, is_new,
        },
    },
    sql::{Kind, Node, Tree, quote_if_needed},
};

const MOST_NAMED: usize = 6;

#[derive(Default)]
pub struct Remakes {
    originals: Vec<Original>,
    /// Where in `originals` each is.
    places: HashMap<Key, usize>,
    /// The last id that each statement gave, which tells which one made an object.
    last_ids: Vec<Id>,
    /// The last statement that renamed each.
    renamed: HashMap<Key, usize>,
}

/// An object as it was before the script first changed it.
struct Original {
    key: Key,
    address: Address,
    portrait: Portrait,
    /// The statement that answers for what it loses.
    number: usize,
    /// Whether it has been dropped or renamed.
    has_left: bool,
}

/// The statements during which an object is missing, or lacks its grants.
pub struct Gap {
    pub first: usize,
    pub last: usize,
    /// Its kind and name.
    pub what: String,
}

impl Remakes {
    pub fn end_statement(&mut self, world: &World) {
        self.last_ids.push(world.last_id());
    }

    pub fn note_renamed(&mut self, key: Key, number: usize) {
        self.renamed.insert(key, number);
    }

    fn arrival(&self, key: Key) -> Option<usize> {
        let made =
            || is_new(key.1).then(|| self.last_ids.partition_point(|last| *last < key.1) + 1);
        self.renamed.get(&key).copied().or_else(made)
    }
}

impl Predictor {
    /// Before `key` is dropped or renamed.
    pub(super) fn vacate(&mut self, key: Key) {
        let number = self.step.number;
        let is_named_again = |own: Address| {
            self.mentions
                .get(own.member.as_ref().unwrap_or(&own.name))
                .is_some_and(|last| *last >= number)
        };
        if !self.world.address(key).is_some_and(is_named_again) {
            return;
        }
        let portrait = self.world.portrait(key);
        if let Some(original) = self.original(key).filter(|original| !original.has_left) {
            // The parts that an earlier statement dropped by name were meant to go.
            original
                .portrait
                .retain(|which, _| portrait.get(which).is_some_and(|held| held.value.is_some()));
            (original.number, original.has_left) = (number, true);
        }
    }

    /// Whether `key` now bears the name of something that the script has dropped or renamed.
    pub(super) fn is_successor(&self, key: Key) -> bool {
        let Some(own) = self.world.address(key) else { return false };
        self.world.meter.work(self.remakes.originals.len() / 4);
        let is_namesake = |old: &Address| {
            (old.class, &old.schema, &old.name) == (own.class, &own.schema, &own.name)
        };
        self.remakes
            .originals
            .iter()
            .any(|old| old.has_left && old.key != key && is_namesake(&old.address))
    }

    /// Before `CREATE OR REPLACE`, which takes away every option.
    pub(super) fn redefine(&mut self, key: Key) {
        let number = self.step.number;
        self.original(key)
            .filter(|original| !original.has_left)
            .into_iter()
            .for_each(|original| original.number = number);
        let traits = self.world.traits.entry(key).or_default();
        traits.retain(|which, _| !matches!(which, Trait::Option(_)));
    }

    /// Gives `key` a trait, or takes one away, in so many words.
    pub(super) fn state(&mut self, key: Key, which: Trait, value: Option<String>) {
        self.original(if key.0 == Class::Relation { Key::relation(key.1) } else { key });
        self.world.put_trait(key, which, Held { value, stated_in: Some(self.step.number) });
    }

    pub(super) fn state_option(&mut self, key: Key, name: &str, value: Option<&str>) {
        self.state(key, Trait::Option(name.into()), value.map(String::from));
    }

    /// Those of a `WITH`, a `SET` or a `RESET` among the children of `node`, or of `node` itself.
    pub(super) fn state_options(&mut self, key: Key, node: &Node) {
        let holder = node.child(Kind::WITH_PARAMS).unwrap_or_else(|| node.clone());
        for option in holder.children_of(Kind::ATTRIBUTE_LIST).iter().flat_map(Node::children) {
            let Some(name) = option
                .child(Kind::ATTRIBUTE_NAME)
                .filter(|_| !option.has(Kind::ATTRIBUTE_NAMESPACE))
            else {
                continue;
            };
            let value = option
                .child(Kind::ATTRIBUTE_VALUE)
                .map_or_else(|| "true".into(), |own| own.sql().trim_matches('\'').to_lowercase());
            self.state_option(
                key,
                &name.plain_name(),
                Some(value.as_str()).filter(|_| node.kind() != Kind::RESET_OPTIONS),
            );
        }
    }

    pub(super) fn state_owner(&mut self, key: Key, node: &Node) {
        for role in self.roles_in(node).into_iter().flatten().take(1) {
            self.state(key, Trait::Owner, Some(role));
        }
    }

    /// Remembers the object as it is now, unless that has been done. `None` for what the script made.
    fn original(&mut self, key: Key) -> Option<&mut Original> {
        let is_new_column =
            self.world.table(key.1).columns.get(&key.2).is_some_and(|own| own.is_new);
        if is_new(key.1) || is_new_column {
            return None;
        } else if !self.remakes.places.contains_key(&key) {
            let (address, portrait) = (self.world.address(key)?, self.world.portrait(key));
            self.world.meter.keep(bytes::PART + 2 * bytes::ENTRY * portrait.len());
            self.remakes.places.insert(key, self.remakes.originals.len());
            self.remakes.originals.push(Original {
                key,
                address,
                portrait,
                number: self.step.number,
                has_left: false,
            });
        }
        self.remakes.originals.get_mut(*self.remakes.places.get(&key)?)
    }

    pub(super) fn compare_remade(&mut self, steps: &mut [Step]) -> Vec<Gap> {
        let mut gaps = Vec::new();
        for original in std::mem::take(&mut self.remakes.originals) {
            let Some(key) = self.world.occupant(&original.address) else { continue };
            let after = self.world.portrait(key);
            let mut differences = Difference::all(
                &original.portrait,
                &after,
                self.world.portrait(Key::of(key.0, key.1)),
            );
            // A view that stands in for a renamed table leaves the table's own parts at work.
            let stands_in = self.world.table(key.1).reads.contains(&original.key.1);
            if key == original.key || stands_in {
                differences.retain(|one| {
                    !matches!(one.which, Trait::Guard(_) | Trait::Part(_) | Trait::Column(_))
                });
            }
            if self
                .world
                .routines
                .by_id
                .get(&key.1)
                .is_some_and(|own| key.0 == Class::Routine && !own.result.is_known())
            {
                differences.retain(|one| !one.label().starts_with("the result type"));
            }
            if stands_in {
                let is_invoker =
                    self.world.trait_of(key, &Trait::Option("security_invoker".into())).is_some();
                differences.retain(|one| !matches!(&one.which, Trait::Option(name) if is_invoker || name != "row level security"));
            }
            let (stated, unstated): (Vec<_>, Vec<_>) =
                differences.into_iter().partition(|one| one.stated_in.is_some());
            self.report_stated(steps, key, &stated);
            self.back_at(steps, original.number, |this| this.report_unstated(key, &unstated));
            if key != original.key {
                self.back_at(steps, original.number, |this| {
                    this.report_successor(&original, key, stands_in)
                });
                let restored = after
                    .values()
                    .filter_map(|held| held.stated_in)
                    .chain(self.remakes.arrival(key))
                    .max();
                let (kind, name) = self.world.describe(key);
                gaps.extend(restored.map(|last| Gap {
                    first: original.number,
                    last,
                    what: format!("{kind} {name}"),
                }));
            }
        }
        gaps
    }

    fn report_stated(&mut self, steps: &mut [Step], key: Key, differences: &[Difference]) {
        let (kind, name) = self.world.describe(key);
        let mut seen = HashSet::new();
        for one in differences {
            let change = match (&one.which, &one.old, &one.new) {
                (Trait::Owner, Some(old), Some(new)) => format!(
                    "The {kind} {name} passes from {} to {}{}.",
                    quote_if_needed(old),
                    quote_if_needed(new),
                    if self.runs_as_owner(key) {
                        ", whose rights it then runs with"
                    } else {
                        ", and the owner's rights with it"
                    }
                ),
                (Trait::Grant((role, _)), old, new)
                    if new.is_none() || (old.is_none() && role.is_none()) =>
                {
                    let is_alike = |other: &&Difference| {
                        matches!(&other.which, Trait::Grant((own, _)) if own == role)
                            && (other.new.is_none(), other.stated_in)
                                == (new.is_none(), one.stated_in)
                    };
                    if !seen.insert((role, new.is_none(), one.stated_in)) {
                        continue;
                    }
                    self.world.meter.work(differences.len());
                    let rights: Vec<String> =
                        differences.iter().filter(is_alike).map(Difference::label).collect();
                    let verb = if new.is_none() { "loses" } else { "gains" };
                    let who = if role.is_none() {
                        "PUBLIC, which is every role,".into()
                    } else {
                        grantee(role.as_ref())
                    };
                    format!("{who} {verb} {} on the {kind} {name}.", some_of(&rights, 8, ", "))
                }
                (Trait::Option(_), old, new) => {
                    let Some(effect) = one.effect() else { continue };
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
            self.back_at(steps, one.stated_in.unwrap_or_default(), |this| {
                this.warn_of_change(change)
            });
        }
    }

    fn report_unstated(&mut self, key: Key, differences: &[Difference]) {
        let (kind, name) = self.world.describe(key);
        let is_grant = |one: &Difference| matches!(one.which, Trait::Grant(_));
        // Whoever writes a policy or a trigger anew has all of it before their eyes.
        let is_whole = matches!(key.0, Class::Policy | Class::Trigger);
        let is_guard = |one: &Difference| {
            !is_whole && (matches!(one.which, Trait::Guard(_)) || one.effect().is_some())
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
            let lost = Some(some_of(&phrases, MOST_NAMED, "; "))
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
            one.new.is_none() && !is_grant(one) && !is_guard(one) && one.which != Trait::Owner
        });
        let mut phrases: Vec<String> = rest.iter().map(|one| one.phrase()).collect();
        phrases.dedup();
        if !phrases.is_empty() {
            self.warn_of_change(format!(
                "The {kind} {name} comes back without {}.",
                some_of(&phrases, MOST_NAMED, "; ")
            ));
        }
        let owner =
            chosen(&|one| one.which == Trait::Owner && one.old.is_some() && one.new.is_some());
        if let Some(new) = owner.first().and_then(|one| one.new.as_ref()) {
            let advice = self.advice_to_restore(key, &owner);
            self.warn_of_change(format!(
                "The {kind} {name} gets another owner, if {} runs the script. {advice}",
                quote_if_needed(new)
            ));
        }
    }

    /// Another object has taken the original's name.
    fn report_successor(&mut self, original: &Original, key: Key, stands_in: bool) {
        let (kind, name) = self.world.describe(key);
        let is_alike = self.world.address(key).is_some_and(|own| own == original.address);
        // The warning is written with the name that both have.
        self.step.warnings.retain(|text| {
            !(is_alike
                && text.starts_with("Clients that still name")
                && text.ends_with(&format!(" {name} will fail.")))
        });
        if key.0 == Class::Relation
            && self.world.table(key.1).kind == TableKind::Sequence
            && is_new(key.1)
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
                some_of(&users, MOST_NAMED, ", ")
            ));
        }
    }

    fn runs_as_owner(&self, key: Key) -> bool {
        let has = |option: &str| self.world.trait_of(key, &Trait::Option(option.into())).is_some();
        let is_view = key.0 == Class::Relation && self.world.table(key.1).kind == TableKind::View;
        has("SECURITY DEFINER") || (is_view && !has("security_invoker"))
    }
}
