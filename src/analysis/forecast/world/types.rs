//! Holds data types, and knows which changes of type leave the stored bytes as they are.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Deserialize;

use super::{Id, Namespace, Settings};
use crate::sql::{Kind, Name, Node, TokenKind, Tree, tokens};

/// An expression can have one of these built-in types without naming it.
pub mod oid {
    use super::Id;

    pub const BOOL: Id = 16;
    pub const NAME: Id = 19;
    pub const INT8: Id = 20;
    pub const INT4: Id = 23;
    pub const TEXT: Id = 25;
    pub const FLOAT8: Id = 701;
    /// A string or a NULL has this type, which Postgres calls `unknown`, until its place decides.
    pub const LITERAL: Id = 705;
    pub const DATE: Id = 1082;
    pub const TIME: Id = 1083;
    pub const TIMESTAMP: Id = 1114;
    pub const TIMESTAMPTZ: Id = 1184;
    pub const TIMETZ: Id = 1266;
    pub const NUMERIC: Id = 1700;
    pub const RECORD: Id = 2249;
    pub const VOID: Id = 2278;
    pub const TRIGGER: Id = 2279;
}

/// No real domain is nested anywhere near this deep.
const MOST_LAYERS: usize = 32;
const FULL_PRECISION: i64 = 6;
/// The fields go from the finest to the coarsest.
const INTERVAL_FIELDS: [&str; 6] = ["second", "minute", "hour", "day", "month", "year"];
const UTC_NAMES: [&str; 14] = [
    "utc",
    "uct",
    "gmt",
    "gmt0",
    "gmt+0",
    "gmt-0",
    "utc0",
    "utc+0",
    "zulu",
    "universal",
    "greenwich",
    "0",
    "+00:00",
    "<+00>-00",
];

/// A type as a column or a value has it, such as `varchar(20)[]`. The default value stands for a
/// type that is not known.
#[derive(Default, Clone, PartialEq, Deserialize)]
pub struct DataType {
    /// For an array, this is the type of its elements.
    pub id: Id,
    pub is_array: bool,
    /// These are the values in the type's parentheses, such as a length.
    #[serde(default)]
    pub modifiers: Vec<String>,
    /// This is an interval's finest field, as an index into `INTERVAL_FIELDS`.
    #[serde(default)]
    pub field: usize,
}

/// A type's definition, as in `pg_type`.
#[derive(Default, Clone, Deserialize)]
pub struct Type {
    pub id: Id,
    pub schema: String,
    pub name: String,
    /// This is the letter in `pg_type.typcategory`.
    pub category: char,
    pub is_preferred: bool,
    /// This is true if a text is read as the same value in every session.
    pub is_read_alike: bool,
    /// This is true if a value is printed as the same text in every session.
    pub is_printed_alike: bool,
    /// These are an enum's labels. They are not read if there are very many and the script does not
    /// name the enum.
    pub labels: Option<BTreeSet<String>>,
    /// A domain is defined over this type.
    pub base: Option<DataType>,
    pub base_text: Option<String>,
    pub is_not_null: bool,
    pub default: Option<String>,
    pub checks: BTreeMap<String, Id>,
    /// This relation holds a composite type's attributes.
    pub relation: Option<Id>,
}

#[derive(Default, Clone)]
pub struct Types {
    pub by_id: HashMap<Id, Type>,
    pub names: Namespace<Id>,
    pub casts: HashMap<(Id, Id), Cast>,
    pub has_enums: bool,
}

#[derive(Clone, Copy, Deserialize)]
pub struct Cast {
    pub keeps_bytes: bool,
    /// This is true if Postgres applies the cast by itself when it stores a value.
    pub is_assignment: bool,
    /// This is true if Postgres applies the cast by itself within any expression.
    pub is_implicit: bool,
    /// This is `None` for a cast that goes by way of text.
    pub is_immutable: Option<bool>,
}

impl DataType {
    pub fn of(id: Id) -> Self {
        Self { id, ..Self::default() }
    }

    pub fn is_known(&self) -> bool {
        self.id != 0
    }

    /// Says whether the two types are the same apart from their modifiers.
    pub fn is_like(&self, other: &Self) -> bool {
        (self.id, self.is_array) == (other.id, other.is_array)
    }

    pub fn element(&self) -> Self {
        Self::of(self.id)
    }

    pub fn unmodified(&self) -> Self {
        Self { id: self.id, is_array: self.is_array, ..Self::default() }
    }

    /// Adds the modifiers from a type's text, as a script or `format_type` writes it.
    pub fn modified_as(mut self, text: &str) -> Self {
        let (mut is_inside, mut is_negative) = (false, false);
        let is_interval = tokens(text).next().is_some_and(|first| first.is_keyword("interval"));
        for token in tokens(text) {
            match token.kind {
                TokenKind::OpenParen | TokenKind::CloseParen => is_inside = !is_inside,
                TokenKind::Comma | TokenKind::Minus => is_negative = token.kind == TokenKind::Minus,
                _ if is_inside => {
                    let sign = if is_negative { "-" } else { "" };
                    self.modifiers.push(format!("{sign}{}", token.text.to_lowercase()));
                }
                _ if is_interval => {
                    let field = INTERVAL_FIELDS.iter().position(|field| token.is_keyword(field));
                    self.field = field.unwrap_or(self.field);
                }
                _ => {}
            }
        }
        self
    }

    /// Reads the modifier at that place as a number.
    pub fn number(&self, place: usize) -> Option<i64> {
        self.modifiers.get(place)?.parse().ok()
    }
}

impl Settings {
    pub fn is_in_utc(&self) -> bool {
        UTC_NAMES.contains(&self.time_zone.to_lowercase().trim_start_matches("etc/"))
    }
}

impl Types {
    /// Writes a type's name for a message.
    pub fn spelled(&self, of: &DataType) -> String {
        let name = match self.by_id.get(&of.id).map_or("?", |found| found.name.as_str()) {
            "int2" => "smallint",
            "int4" => "integer",
            "int8" => "bigint",
            "bpchar" => "char",
            name => name,
        };
        let modifiers = Some(of.modifiers.join(",")).filter(|list| !list.is_empty());
        let modifiers = modifiers.map(|list| format!("({list})")).unwrap_or_default();
        format!("{name}{modifiers}{}", if of.is_array { "[]" } else { "" })
    }

    pub fn put(&mut self, mut added: Type) {
        let text = added.base_text.take().unwrap_or_default();
        added.base = added.base.map(|base| base.modified_as(&text));
        self.has_enums |= added.labels.is_some();
        self.names.insert(&added.schema, &added.name, added.id);
        self.by_id.insert(added.id, added);
    }

    pub fn remove(&mut self, id: Id) {
        if let Some(removed) = self.by_id.remove(&id) {
            self.names.remove(&removed.schema, &removed.name);
        }
    }

    pub fn named(&self, name: &Name, settings: &Settings) -> Option<Id> {
        self.names.all(name, settings).first().map(|id| **id)
    }

    /// Finds the type that a statement names in `node`.
    pub fn written(&self, node: &Node, settings: &Settings) -> Option<DataType> {
        let is_array = node.kind() == Kind::ARRAY_TYPE;
        let node = if is_array { node.type_name()? } else { node.clone() };
        let mut written = DataType { is_array, ..DataType::default() }.modified_as(&node.sql());
        let zoned = |plain, zoned| if node.has(Kind::WITH_TIMEZONE) { zoned } else { plain };
        let path = node.path().filter(|_| node.kind() != Kind::PERCENT_TYPE);
        let keyword =
            path.as_ref().filter(|path| path.schema.is_none() && !node.sql().contains('"'));
        let built_in = match (node.kind(), keyword.map(|path| path.name.as_str())) {
            (Kind::VARCHAR_TYPE, _) => "varchar",
            (Kind::CHARACTER_TYPE, _) => "bpchar",
            (Kind::BIT_TYPE, _) => "bit",
            (Kind::BIT_VARYING_TYPE, _) => "varbit",
            (Kind::TIME_TYPE, _) => zoned("time", "timetz"),
            (Kind::TIMESTAMP_TYPE, _) => zoned("timestamp", "timestamptz"),
            (Kind::INTERVAL_TYPE, _) => "interval",
            (_, Some("float")) if written.number(0).is_some_and(|bits| bits <= 24) => "float4",
            (Kind::DOUBLE_TYPE, _) | (_, Some("float")) => "float8",
            (_, Some("real")) => "float4",
            (_, Some("smallint" | "smallserial" | "serial2")) => "int2",
            (_, Some("int" | "integer" | "serial" | "serial4")) => "int4",
            (_, Some("bigint" | "bigserial" | "serial8")) => "int8",
            (_, Some("decimal" | "dec" | "numeric")) => "numeric",
            (_, Some("boolean")) => "bool",
            _ => return Some(DataType { id: self.named(&path?, settings)?, ..written }),
        };
        match (built_in, written.modifiers.len()) {
            ("bpchar" | "bit", 0) => written.modifiers.push("1".into()),
            ("numeric", 1) => written.modifiers.push("0".into()),
            ("float4" | "float8", _) => written.modifiers.clear(),
            _ => {}
        }
        Some(DataType { id: *self.names.get("pg_catalog", built_in)?, ..written })
    }

    /// Lists the domain and each domain beneath it. Any other type gives nothing.
    pub fn domains(&self, of: &DataType) -> impl Iterator<Item = &Type> {
        let domain = |of: &DataType| {
            self.by_id.get(&of.id).filter(|found| !of.is_array && found.base.is_some())
        };
        std::iter::successors(domain(of), move |above| domain(above.base.as_ref()?))
            .take(MOST_LAYERS)
    }

    pub fn base<'a>(&'a self, of: &'a DataType) -> &'a DataType {
        self.domains(of).last().and_then(|domain| domain.base.as_ref()).unwrap_or(of)
    }

    pub fn is_constrained(&self, of: &DataType) -> bool {
        self.domains(of).any(|domain| domain.is_not_null || !domain.checks.is_empty())
    }

    /// Gives the name of the built-in type beneath any domains, or an empty string if that type is
    /// not built in.
    pub fn built_in(&self, of: &DataType) -> &str {
        let found = self.by_id.get(&self.base(of).id);
        found.filter(|found| found.schema == "pg_catalog").map_or("", |found| &found.name)
    }

    /// Says whether a column can change from one type to the other without a rewrite.
    pub fn keeps_bytes(&self, from: &DataType, to: &DataType, settings: &Settings) -> bool {
        if from == to {
            return true;
        } else if self.is_constrained(to) {
            return false;
        }
        let (old, new) = (self.base(from), self.base(to));
        if old.is_array || new.is_array {
            let is_same = (old.id, old.is_array) == (new.id, new.is_array);
            return is_same && (new.modifiers.is_empty() || from == new);
        }
        let is_relabelled = match (self.built_in(old), self.built_in(new)) {
            _ if old.id == new.id => true,
            ("timestamp", "timestamptz") | ("timestamptz", "timestamp") => settings.is_in_utc(),
            _ => self.casts.get(&(old.id, new.id)).is_some_and(|cast| cast.keeps_bytes),
        };
        // A value that comes from another type, even from a domain, has no known length.
        let unlimited = DataType::default();
        is_relabelled && self.has_room(if from.id == new.id { from } else { &unlimited }, new)
    }

    /// Says whether an index on a column still fits after such a change of type.
    pub fn sorts_alike(&self, from: &DataType, to: &DataType) -> bool {
        let are_among =
            |names: [&str; 2]| [from, to].iter().all(|one| names.contains(&self.built_in(one)));
        self.base(from).id == self.base(to).id
            || are_among(["text", "varchar"])
            || are_among(["cidr", "inet"])
    }

    /// Says whether Postgres stores a value of one type in a column of the other without a written
    /// cast.
    pub fn has_assignment_cast(&self, from: &DataType, to: &DataType) -> bool {
        let (old, new) = (self.base(from), self.base(to));
        let is_string = self.by_id.get(&new.id).is_some_and(|found| found.category == 'S');
        (is_string && (old.is_array || !new.is_array))
            || self.has_cast(old, new, |cast| cast.is_assignment)
    }

    /// Says whether a cast that `is_allowed` leads from one type to the other. Arrays are cast
    /// element by element.
    pub(super) fn has_cast(
        &self,
        from: &DataType,
        to: &DataType,
        is_allowed: fn(&Cast) -> bool,
    ) -> bool {
        let [old, new] = [from, to].map(|of| self.base(&of.element()).id);
        from.is_array == to.is_array
            && (old == new || self.casts.get(&(old, new)).is_some_and(is_allowed))
    }

    /// Says whether the change of type silently rounds or cuts values.
    pub fn rounds(&self, from: &DataType, to: &DataType) -> bool {
        let (old, new) = (self.base(from), self.base(to));
        let shrinks = |place, unlimited| {
            new.number(place).is_some_and(|new| new < old.number(place).unwrap_or(unlimited))
        };
        match (self.built_in(old), self.built_in(new)) {
            ("numeric", "int2" | "int4" | "int8") => old.number(1) != Some(0),
            ("float4" | "float8", "int2" | "int4" | "int8")
            | ("float8" | "numeric" | "int8" | "int4", "float4")
            | ("numeric" | "int8", "float8")
            | ("timestamp" | "timestamptz", "date" | "time" | "timetz")
            | ("timetz", "time") => true,
            ("numeric" | "float4" | "float8", "numeric") => shrinks(1, i64::MAX),
            ("timestamp" | "timestamptz" | "time" | "timetz" | "interval", name)
                if name.contains("time") || name == "interval" =>
            {
                shrinks(0, FULL_PRECISION) || new.field > old.field
            }
            _ => false,
        }
    }

    /// Says whether the new modifiers allow every value that the old ones did.
    fn has_room(&self, old: &DataType, new: &DataType) -> bool {
        let grows = old.number(0).is_some_and(|old| Some(old) <= new.number(0));
        let is_as_precise = grows || new.number(0).is_none_or(|new| new >= FULL_PRECISION);
        match self.built_in(new) {
            "interval" => new.field <= old.field && (old.field > 0 || is_as_precise),
            _ if new.modifiers.is_empty() || old.modifiers == new.modifiers => true,
            "varchar" | "varbit" => grows,
            "numeric" => grows && old.number(1) == new.number(1),
            "time" | "timetz" | "timestamp" | "timestamptz" => is_as_precise,
            _ => false,
        }
    }
}
