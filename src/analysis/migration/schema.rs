//! Holds what has been read of the two databases.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    rc::Rc,
};

use serde::Deserialize;

use super::key::{Key, Links, Piece, spelled};
use crate::{
    db::catalogue::{
        Relation, Routine, Sequence, Type,
        inventory::{DEFINITION, Entry},
    },
    sql::QualifiedName,
};

/// One object of one database.
#[derive(Clone)]
pub struct Thing {
    /// This is false for what belongs to Postgres or to an extension, of which only the grants can differ.
    pub is_own: bool,
    pub extension: Option<String>,
    pub rights: Rights,
    /// This is `None` if nothing but its rights was read.
    pub structure: Option<Rc<Structure>>,
}

#[derive(Clone, Default)]
pub struct Structure {
    pub model: Model,
    /// The comparison's texts, by the kind and name of their part and by their aspect.
    pub texts: BTreeMap<[String; 3], String>,
    pub contents: Contents,
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Model {
    Relation(Box<Relation>),
    Routine(Routine),
    Type(Type),
    Sequence(Sequence),
    /// The text of its definition is all that there is.
    #[default]
    None,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Contents {
    pub may_have_rows: bool,
    pub has_key: bool,
    pub is_published: bool,
    /// The last number that a sequence gave, if it has given one and the login may know.
    pub last_value: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
pub struct Rights {
    /// A schema file need not state an owner.
    pub owner: Option<String>,
    pub grants: Vec<Grant>,
    pub first_grants: Vec<Grant>,
    pub statistics_owners: BTreeMap<String, String>,
}

/// For a role, `None` stands for the object's owner, whoever that is.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct Grant {
    pub grantor: Option<String>,
    pub grantee: Option<String>,
    pub is_grantable: bool,
    pub column: Option<String>,
    pub privilege: String,
}

#[derive(Clone, Default, Deserialize)]
pub struct Surroundings {
    pub roles: BTreeSet<String>,
    pub tablespaces: BTreeSet<String>,
    pub schemas: BTreeSet<String>,
    pub extensions_with_tables: BTreeSet<String>,
    /// Each extension that could be installed has the comment that it comes with.
    pub available_extensions: HashMap<String, Option<String>>,
    /// Each cast has its two types, and says whether Postgres applies it unasked to a column.
    pub casts: Vec<(String, String, bool)>,
    pub default_grants: Vec<DefaultGrants>,
}

/// The roles that some role's new objects of one kind are granted to.
#[derive(Clone, Deserialize)]
pub struct DefaultGrants {
    pub schema: Option<String>,
    pub letter: char,
    /// A rule for all schemas can also take away what an object would start with.
    pub takes_away: bool,
    pub grantees: Vec<String>,
}

/// The part of one database that a migration can touch.
#[derive(Clone, Default)]
pub struct Schema {
    pub things: BTreeMap<Key, Thing>,
    pub needs: Links,
    pub users: Links,
    /// This leads from a partition's copy of an index, key or trigger to its parent's.
    pub originals: Links,
    pub copies: Links,
    pub children: Links,
    pub surroundings: Surroundings,
    pub version: u32,
    /// The roles that it names, if it is a schema file.
    pub roles_of_file: Option<BTreeSet<String>>,
}

pub struct Schemas {
    pub from: Schema,
    pub to: Schema,
    /// These objects could not be read, each for its reason. One without a reason must not even be named.
    pub unread: BTreeMap<Key, Option<&'static str>>,
    /// These are those of them that only the second database has.
    pub never_made: BTreeSet<Key>,
    /// These were read although the comparison found no difference in their structure.
    pub unchanged: BTreeSet<Key>,
}

impl Structure {
    pub fn new(model: Model, entries: Vec<Entry>, contents: Contents) -> Self {
        let text = |entry: Entry| {
            let [kind, part] = [entry.part_kind, entry.part].map(Option::unwrap_or_default);
            ([kind, part, entry.aspect], entry.definition)
        };
        let entries = entries.into_iter().filter(|entry| !entry.is_about_rights());
        Self { model, texts: entries.map(text).collect(), contents }
    }
}

impl Schema {
    pub fn link(&mut self, user: Key, needed: Key) {
        self.users.add(needed.clone(), user.clone());
        self.needs.add(user, needed);
    }

    pub fn unlink(&mut self, user: &Key, needed: &Key) {
        self.users.remove(needed, user);
        self.needs.remove(user, needed);
    }

    pub fn has(&self, key: &Key) -> bool {
        self.things.contains_key(&key.whole())
    }

    pub fn structure(&self, key: &Key) -> Option<&Structure> {
        self.things.get(&key.whole())?.structure.as_deref()
    }

    pub fn relation(&self, key: &Key) -> Option<&Relation> {
        match &self.structure(key)?.model {
            Model::Relation(relation) => Some(relation),
            _ => None,
        }
    }

    pub fn sequence(&self, key: &Key) -> Option<&Sequence> {
        match &self.structure(key)?.model {
            Model::Sequence(sequence) => Some(sequence),
            _ => None,
        }
    }

    /// Gives the key of a table, which may be a foreign one.
    pub fn table_named(&self, name: &QualifiedName) -> Key {
        let foreign = Key::of("foreign table", &spelled(name));
        if self.has(&foreign) { foreign } else { Key::of("table", &foreign.name) }
    }

    pub fn parents(&self, table: &Key) -> Vec<Key> {
        let names = self.relation(table).into_iter().flat_map(|own| &own.parents);
        names.map(|name| self.table_named(name)).collect()
    }

    /// Lists the aspects of an object or of one of its pieces, each with its text.
    pub fn aspects(&self, key: &Key) -> impl Iterator<Item = (&str, &str)> + use<'_> {
        let start = [key.sort().map_or("", Piece::noun), key.piece_name(), ""].map(String::from);
        let all =
            self.structure(key).map(|own| own.texts.range(start.clone()..)).into_iter().flatten();
        let own = all.take_while(move |(place, _)| place.iter().take(2).eq(start.iter().take(2)));
        own.map(|([.., aspect], text)| (aspect.as_str(), text.as_str()))
    }

    pub fn aspect(&self, key: &Key, wanted: &str) -> Option<&str> {
        self.aspects(key).find(|(aspect, _)| *aspect == wanted).map(|(_, text)| text)
    }

    pub fn definition(&self, key: &Key) -> Option<&str> {
        self.aspect(key, DEFINITION)
    }
}
