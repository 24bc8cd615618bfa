//! How an object differs from what it was, and the SQL that would put it back.

use std::collections::{BTreeMap, BTreeSet};

use super::Predictor;
use crate::{
    analysis::forecast::{
        summary::some_of,
        world::{Class, Key, Portrait, TableKind, Trait, grantee},
    },
    sql::quote_if_needed,
};

const MOST_STATEMENTS: usize = 20;
/// The options that decide who sees or may do what, and what follows when each is lost and gained.
const GUARDS: [(&str, &str, &str); 12] = [
    (
        "security_invoker",
        "it reads with its owner's rights, past the reader's policies",
        "its readers need rights on its tables",
    ),
    ("security_barrier", "a reader's function can see the rows that it hides", ""),
    ("check_option", "rows can be written that it does not show", ""),
    ("row level security", "policies hide none of its rows", ""),
    (
        "forced row level security",
        "policies no longer bind its owner",
        "policies bind its owner too",
    ),
    (
        "SECURITY DEFINER",
        "its callers need rights of their own",
        "its callers act with its owner's rights",
    ),
    ("SET", "it runs with its caller's setting", ""),
    ("STRICT", "it runs on NULL arguments too", "it gives NULL for any NULL argument"),
    (
        "AS RESTRICTIVE",
        "it lets rows through, where it held them back",
        "it lets no row through by itself",
    ),
    ("TO", "it applies to every role", "it applies to other roles than before"),
    ("FOR", "it applies to every command", "it applies to other commands than before"),
    ("firing", "it fires in every ordinary session", "it no longer fires when it did"),
];

pub struct Difference {
    pub column: Option<String>,
    pub which: Trait,
    pub old: Option<String>,
    pub new: Option<String>,
    /// The statement that asked for it in so many words.
    pub stated_in: Option<usize>,
}

impl Difference {
    /// `whole` is `after` too or, for a column, the portrait of its table.
    pub fn all(before: &Portrait, after: &Portrait, whole: Portrait) -> Vec<Self> {
        let has = |which: Trait| whole.get(&(None, which)).is_some_and(|held| held.value.is_some());
        let owner = whole.get(&(None, Trait::Owner)).and_then(|held| held.value.clone());
        let old_owner = before.get(&(None, Trait::Owner)).and_then(|held| held.value.clone());
        let difference = |place: &(Option<String>, Trait)| {
            let (column, which) = place.clone();
            let (old, now) = (
                before.get(place).and_then(|held| held.value.clone()),
                after.get(place).cloned().unwrap_or_default(),
            );
            let is_moot = match &which {
                // The role has the right in another way.
                Trait::Grant((role, right)) => {
                    let is_covered = has(Trait::Grant((None, right.clone()))) || has(which.clone());
                    (role.is_some() && [&owner, &old_owner].contains(&role))
                        || (now.value.is_none() && now.stated_in.is_none() && is_covered)
                }
                _ => false,
            };
            let is_gone = column.as_ref().is_some_and(|name| !has(Trait::Column(name.clone())));
            (old != now.value && !is_moot && !is_gone).then_some(Self {
                column,
                which,
                old,
                new: now.value,
                stated_in: now.stated_in,
            })
        };
        before
            .keys()
            .chain(after.keys())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .filter_map(difference)
            .collect()
    }

    pub fn label(&self) -> String {
        let column = self
            .column
            .as_ref()
            .map(|name| format!(" ({})", quote_if_needed(name)))
            .unwrap_or_default();
        match (&self.which, self.new.as_ref().or(self.old.as_ref())) {
            (Trait::Grant((_, right)), _) => format!("{right}{column}"),
            (Trait::Option(name), Some(value)) if value != "true" => format!("{name} {value}"),
            (Trait::Option(text) | Trait::Guard(text) | Trait::Part(text), _) => text.clone(),
            (Trait::Column(name), _) => format!("the column {}", quote_if_needed(name)),
            (Trait::Comment, _) if self.column.is_some() => "the comments on its columns".into(),
            (Trait::Comment, _) => "its comment".into(),
            (Trait::Owner, _) => "its owner".into(),
        }
    }

    /// Such as `, so policies hide none of its rows`. `None` for what is no guard, or has no effect to tell.
    pub fn effect(&self) -> Option<String> {
        let Trait::Option(name) = &self.which else { return None };
        let name = if name.starts_with("SET ") { "SET" } else { name };
        let (_, lost, gained) = GUARDS.iter().find(|(own, ..)| *own == name)?;
        Some(if self.new.is_none() { lost } else { gained })
            .filter(|text| !text.is_empty())
            .map(|text| format!(", so {text}"))
    }

    pub fn phrase(&self) -> String {
        self.label() + &self.effect().unwrap_or_default()
    }
}

impl Predictor {
    /// What `key` would lack if it were dropped and created from its query alone.
    pub(super) fn advice_to_remake(&self, key: Key) -> Option<String> {
        let schema = self.world.address(key).filter(|own| own.member.is_none())?.schema;
        let endowment =
            self.world.endowment(&schema, if key.0 == Class::Routine { 'f' } else { 'r' });
        let mut fresh: Portrait =
            endowment.into_iter().map(|(which, held)| ((None, which), held)).collect();
        let now = self.world.portrait(key);
        fresh.extend(
            now.iter()
                .filter(|((_, which), _)| matches!(which, Trait::Column(_)))
                .map(|(place, held)| (place.clone(), held.clone())),
        );
        let differences = Difference::all(&now, &fresh, fresh.clone());
        let is_of_definition = |one: &&Difference| {
            key.0 == Class::Routine && matches!(one.which, Trait::Option(_) | Trait::Part(_))
        };
        let lost: Vec<&Difference> =
            differences.iter().filter(|one| !is_of_definition(one)).collect();
        (!lost.is_empty()).then(|| self.advice_to_restore(key, &lost))
    }

    /// One or two sentences.
    pub(super) fn advice_to_restore(&self, key: Key, differences: &[&Difference]) -> String {
        let (kind, name) = self.world.describe(Key::of(key.0, key.1));
        let is_procedure =
            self.world.routines.by_id.get(&key.1).is_some_and(|own| own.is_procedure());
        let keyword = if key.0 == Class::Routine && is_procedure {
            "PROCEDURE".into()
        } else {
            kind.to_uppercase()
        };
        let is_plain =
            key.0 == Class::Relation && self.world.table(key.1).kind != TableKind::Sequence;
        let on = if is_plain { name.clone() } else { format!("{keyword} {name}") };
        let (mut statements, mut others) = (Vec::new(), Vec::new());
        let mut rights: BTreeMap<_, Vec<String>> = BTreeMap::new();
        for one in differences {
            match (&one.which, &one.old) {
                (Trait::Grant((role, _)), old) => {
                    rights.entry((old, role)).or_default().push(one.label())
                }
                (Trait::Owner, Some(old)) => statements
                    .push(format!("ALTER {keyword} {name} OWNER TO {}", quote_if_needed(old))),
                (Trait::Option(option), Some(_))
                    if option.ends_with("row level security") && keyword == "TABLE" =>
                {
                    let verb = if option.starts_with("forced") { "FORCE" } else { "ENABLE" };
                    statements.push(format!("ALTER TABLE {name} {verb} ROW LEVEL SECURITY"));
                }
                (Trait::Option(option), _) if option == "row level security" => {
                    statements.push(format!("ALTER {keyword} {name} SET (security_invoker = true)"))
                }
                (Trait::Option(option), Some(old)) if is_plain => {
                    statements.push(format!("ALTER {keyword} {name} SET ({option} = {old})"))
                }
                _ => others.push(one.label()),
            }
        }
        statements.extend(rights.into_iter().map(|((old, role), rights)| match old {
            Some(option) => {
                format!("GRANT {} ON {on} TO {}{option}", rights.join(", "), grantee(role.as_ref()))
            }
            None => format!("REVOKE {} ON {on} FROM {}", rights.join(", "), grantee(role.as_ref())),
        }));
        others.dedup();
        let list = |items: &[String], separator| some_of(items, MOST_STATEMENTS, separator);
        let repeat = (!others.is_empty()).then(|| format!("Repeat {}.", list(&others, ", ")));
        let add = (!statements.is_empty())
            .then(|| format!("In the same transaction, add: {};", list(&statements, "; ")));
        repeat.into_iter().chain(add).collect::<Vec<_>>().join(" ")
    }
}
