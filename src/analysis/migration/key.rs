//! Names an object, or a piece of one, in the same way in both databases.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    rc::Rc,
};

use serde::Deserialize;

use crate::sql::{Identifier, QualifiedName, split_outside_quotes};

/// The kind and name are those of the comparison. An object sorts just before its pieces.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub kind: Rc<str>,
    pub name: Rc<str>,
    pub piece: Option<(Piece, Rc<str>)>,
}

/// What can be made or removed apart from its object.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Piece {
    Column,
    Default,
    NotNull,
    Constraint,
    Index,
    Trigger,
    Rule,
    Policy,
    Statistics,
    Publication,
    /// A table's place under a parent, or a sequence's under a column.
    Parent,
    /// Anything else that can be held back by itself, such as the object's grants.
    Aspect,
}

/// Says which keys each key leads to.
#[derive(Default, Clone)]
pub struct Links(BTreeMap<Key, BTreeSet<Key>>);

impl Key {
    pub fn of(kind: &str, name: &str) -> Self {
        Self { kind: kind.into(), name: name.into(), piece: None }
    }

    pub fn whole(&self) -> Self {
        Self { piece: None, ..self.clone() }
    }

    pub fn with(&self, piece: Piece, name: &str) -> Self {
        Self { piece: Some((piece, name.into())), ..self.clone() }
    }

    pub fn column(&self, name: &Identifier) -> Self {
        self.with(Piece::Column, name.as_str())
    }

    pub fn rights(&self) -> Self {
        self.with(Piece::Aspect, "owner and grants")
    }

    pub fn sort(&self) -> Option<Piece> {
        self.piece.as_ref().map(|(piece, _)| *piece)
    }

    pub fn piece_name(&self) -> &str {
        self.piece.as_ref().map_or("", |(_, name)| name)
    }

    pub fn is_of_same_object(&self, other: &Self) -> bool {
        self.kind == other.kind && self.name == other.name
    }

    pub fn is_table(&self) -> bool {
        matches!(&*self.kind, "table" | "foreign table")
    }

    pub fn is_view(&self) -> bool {
        matches!(&*self.kind, "view" | "materialized view")
    }

    pub fn is_routine(&self) -> bool {
        matches!(&*self.kind, "function" | "procedure" | "aggregate")
    }

    pub fn is_type(&self) -> bool {
        matches!(&*self.kind, "type" | "domain")
    }

    pub fn schema(&self) -> &str {
        split_outside_quotes(&self.name, ".").first().copied().unwrap_or_default()
    }

    /// Gives the name that it takes up, which nothing else can have at the same time.
    pub fn claim(&self) -> Self {
        match &self.piece {
            Some((Piece::Index | Piece::Constraint, name)) => {
                Self::of("relation", &format!("{}.{name}", self.schema()))
            }
            Some((Piece::Statistics, name)) => Self::of("statistics", name),
            Some(_) => self.clone(),
            None if self.is_routine() => Self::of("routine", &self.name),
            None if self.is_table()
                || self.is_view()
                || self.is_type()
                || &*self.kind == "sequence" =>
            {
                Self::of("relation", &self.name)
            }
            None => self.clone(),
        }
    }

    /// Gives a kind and a name, as the comparison lists them.
    pub fn described(&self) -> (&str, String) {
        let Some((piece, own)) = &self.piece else { return (&self.kind, self.name.to_string()) };
        match piece {
            Piece::Parent | Piece::Aspect => (&self.kind, self.name.to_string()),
            Piece::Column | Piece::Default | Piece::NotNull => {
                ("column", format!("{}.{own}", self.name))
            }
            _ => (piece.noun(), format!("{own} on {}", self.name)),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (kind, name) = self.described();
        write!(out, "{kind} {name}")
    }
}

impl Piece {
    /// Gives the word for it in the comparison's entries.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Column | Self::Default | Self::NotNull => "column",
            Self::Constraint => "constraint",
            Self::Index => "index",
            Self::Trigger => "trigger",
            Self::Rule => "rule",
            Self::Policy => "policy",
            Self::Statistics => "statistics",
            Self::Publication => "publication",
            Self::Parent | Self::Aspect => "",
        }
    }
}

impl Links {
    pub fn add(&mut self, from: Key, to: Key) {
        self.0.entry(from).or_default().insert(to);
    }

    pub fn remove(&mut self, from: &Key, to: &Key) {
        self.0.get_mut(from).map(|all| all.remove(to));
    }

    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.0.keys()
    }

    pub fn of(&self, key: &Key) -> impl Iterator<Item = &Key> + use<'_> {
        self.0.get(key).into_iter().flatten()
    }

    /// For a whole object, this includes the links of its pieces.
    pub fn of_all(&self, key: &Key) -> impl Iterator<Item = (&Key, &Key)> + use<'_> {
        let own = key.clone();
        let is_within = move |other: &Key| match own.piece {
            Some(_) => *other == own,
            None => other.is_of_same_object(&own),
        };
        let lists = self.0.range(key.clone()..).take_while(move |(other, _)| is_within(other));
        lists.flat_map(|(from, all)| all.iter().map(move |to| (from, to)))
    }
}

/// Spells a name as the comparison does.
pub fn spelled(name: &QualifiedName) -> String {
    format!("{}.{}", name.schema.as_str(), name.name.as_str())
}

/// Gives a name without its schema.
pub fn unqualified(name: &str) -> &str {
    split_outside_quotes(name, ".").pop().unwrap_or_default()
}
