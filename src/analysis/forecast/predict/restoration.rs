//! Works out how an object differs from what it was, and writes the SQL that would put it back.

use std::collections::{BTreeMap, BTreeSet};

use super::Predictor;
use crate::{
    analysis::forecast::{
        summary::list_some,
        world::{Class, ObjectKey, Properties, Property, TableKind, grantee},
    },
    sql::quote_if_needed,
};

const MOST_STATEMENTS: usize = 20;
/// These options decide who may see or do what. Each entry has the option, what follows if it is
/// lost, and what follows if it is gained.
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
    pub which: Property,
    pub old: Option<String>,
    pub new: Option<String>,
    /// This statement asked for the change explicitly.
    pub set_by_statement: Option<usize>,
}

impl Difference {
    /// Lists the properties that differ. For a column, `whole` has the properties of its table, and
    /// otherwise it is the same as `after`.
    pub fn all(before: &Properties, after: &Properties, whole: Properties) -> Vec<Self> {
        let has =
            |which: Property| whole.get(&(None, which)).is_some_and(|entry| entry.value.is_some());
        let owner = whole.get(&(None, Property::Owner)).and_then(|entry| entry.value.clone());
        let old_owner = before.get(&(None, Property::Owner)).and_then(|entry| entry.value.clone());
        let difference = |place: &(Option<String>, Property)| {
            let (column, which) = place.clone();
            let (old, now) = (
                before.get(place).and_then(|entry| entry.value.clone()),
                after.get(place).cloned().unwrap_or_default(),
            );
            let is_moot = match &which {
                // The role has the right in another way.
                Property::Grant((role, right)) => {
                    let is_covered =
                        has(Property::Grant((None, right.clone()))) || has(which.clone());
                    (role.is_some() && [&owner, &old_owner].contains(&role))
                        || (now.value.is_none() && now.set_by_statement.is_none() && is_covered)
                }
                _ => false,
            };
            let is_gone = column.as_ref().is_some_and(|name| !has(Property::Column(name.clone())));
            (old != now.value && !is_moot && !is_gone).then_some(Self {
                column,
                which,
                old,
                new: now.value,
                set_by_statement: now.set_by_statement,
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
            (Property::Grant((_, right)), _) => format!("{right}{column}"),
            (Property::Option(name), Some(value)) if value != "true" => format!("{name} {value}"),
            (Property::Option(text) | Property::Guard(text) | Property::Part(text), _) => {
                text.clone()
            }
            (Property::Column(name), _) => format!("the column {}", quote_if_needed(name)),
            (Property::Comment, _) if self.column.is_some() => "the comments on its columns".into(),
            (Property::Comment, _) => "its comment".into(),
            (Property::Owner, _) => "its owner".into(),
        }
    }

    /// Gives a clause such as `, so policies hide none of its rows`, or `None` if the change has no
    /// consequence worth telling.
    pub fn consequence(&self) -> Option<String> {
        let Property::Option(name) = &self.which else { return None };
        let name = if name.starts_with("SET ") { "SET" } else { name };
        let (_, lost, gained) = GUARDS.iter().find(|(own, ..)| *own == name)?;
        Some(if self.new.is_none() { lost } else { gained })
            .filter(|text| !text.is_empty())
            .map(|text| format!(", so {text}"))
    }

    pub fn phrase(&self) -> String {
        self.label() + &self.consequence().unwrap_or_default()
    }
}

impl Predictor {
    /// Says how to restore what `key` would lack if it were dropped and created from its query
    /// alone.
    pub(super) fn advice_to_remake(&self, key: ObjectKey) -> Option<String> {
        let schema = self.world.address(key).filter(|own| own.member.is_none())?.schema;
        let initial_properties = self
            .world
            .initial_properties(&schema, if key.class == Class::Routine { 'f' } else { 'r' });
        let mut fresh: Properties =
            initial_properties.into_iter().map(|(which, entry)| ((None, which), entry)).collect();
        let now = self.world.all_properties(key);
        fresh.extend(
            now.iter()
                .filter(|((_, which), _)| matches!(which, Property::Column(_)))
                .map(|(place, entry)| (place.clone(), entry.clone())),
        );
        let differences = Difference::all(&now, &fresh, fresh.clone());
        let is_of_definition = |one: &&Difference| {
            key.class == Class::Routine
                && matches!(one.which, Property::Option(_) | Property::Part(_))
        };
        let lost: Vec<&Difference> =
            differences.iter().filter(|one| !is_of_definition(one)).collect();
        (!lost.is_empty()).then(|| self.advice_to_restore(key, &lost))
    }

    /// Says how to undo the differences, in one or two sentences.
    pub(super) fn advice_to_restore(&self, key: ObjectKey, differences: &[&Difference]) -> String {
        let (kind, name) = self.world.describe(key.whole());
        let is_procedure =
            self.world.routines.by_id.get(&key.id).is_some_and(|own| own.is_procedure());
        let keyword = if key.class == Class::Routine && is_procedure {
            "PROCEDURE".into()
        } else {
            kind.to_uppercase()
        };
        let is_plain =
            key.class == Class::Relation && self.world.table(key.id).kind != TableKind::Sequence;
        let on = if is_plain { name.clone() } else { format!("{keyword} {name}") };
        let (mut statements, mut others) = (Vec::new(), Vec::new());
        let mut rights: BTreeMap<_, Vec<String>> = BTreeMap::new();
        for one in differences {
            match (&one.which, &one.old) {
                (Property::Grant((role, _)), old) => {
                    rights.entry((old, role)).or_default().push(one.label())
                }
                (Property::Owner, Some(old)) => statements
                    .push(format!("ALTER {keyword} {name} OWNER TO {}", quote_if_needed(old))),
                (Property::Option(option), Some(_))
                    if option.ends_with("row level security") && keyword == "TABLE" =>
                {
                    let verb = if option.starts_with("forced") { "FORCE" } else { "ENABLE" };
                    statements.push(format!("ALTER TABLE {name} {verb} ROW LEVEL SECURITY"));
                }
                (Property::Option(option), _) if option == "row level security" => {
                    statements.push(format!("ALTER {keyword} {name} SET (security_invoker = true)"))
                }
                (Property::Option(option), Some(old)) if is_plain => {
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
        let list = |items: &[String], separator| list_some(items, MOST_STATEMENTS, separator);
        let repeat = (!others.is_empty()).then(|| format!("Repeat {}.", list(&others, ", ")));
        let add = (!statements.is_empty())
            .then(|| format!("In the same transaction, add: {};", list(&statements, "; ")));
        repeat.into_iter().chain(add).collect::<Vec<_>>().join(" ")
    }
}
