//! Reads the renames that the caller asks for, and finds those that lose nothing whatever was meant.
//!
//! They are the script's first statements. The rest is planned as if they had already run.

mod apply;
mod likely;

pub use self::likely::{PossibleRename, possible_renames};
use super::{
    key::{Key, spelled, unqualified},
    schema::{Model, Schema, Schemas},
};
use crate::{
    db::catalogue::Shape,
    output::Failure,
    sql::{
        Identifier, plain_name, quote_literal, split_once_outside_quotes, split_outside_quotes,
        unquote,
    },
};

const KINDS: [&str; 7] =
    ["table", "foreign table", "view", "materialized view", "sequence", "type", "domain"];

/// Each names its subject as the earlier ones have left it.
#[derive(Default)]
pub struct Renames(pub Vec<Rename>);

pub enum Rename {
    /// A sequence that moves to another schema with its table takes no statement of its own.
    Object {
        old: Key,
        new: Key,
        is_implied: bool,
    },
    /// This renames a table's column, or an attribute of a composite type.
    Member {
        of: Key,
        old: Identifier,
        new: Identifier,
        is_implied: bool,
    },
    Label {
        of: Key,
        old: String,
        new: String,
    },
}

/// One of the caller's renames, in the parts of its two dotted names.
struct Asked<'a> {
    text: &'a str,
    old: Vec<&'a str>,
    new: Vec<&'a str>,
}

impl Renames {
    /// `schemas` gives the two databases as some renames would leave them.
    pub fn settle(texts: &[String], schemas: impl Fn(&Self) -> Schemas) -> Result<Self, Failure> {
        let mut asked =
            texts.iter().map(|text| Asked::read(text)).collect::<Result<Vec<_>, _>>()?;
        asked.sort_by_key(|one| one.old.len());
        let mut renames = Self::default();
        for level in asked.chunk_by(|one, other| one.old.len() == other.old.len()) {
            let now = schemas(&renames);
            for one in level {
                let more = one.resolve(&now, &renames).map_err(|why| one.refusal(why))?;
                renames.0.extend(more);
            }
        }
        let of_sequences = same_sequences(&schemas(&renames));
        renames.0.extend(of_sequences);
        Ok(renames)
    }
}

impl Rename {
    pub fn statements(&self) -> Vec<String> {
        match self {
            Self::Object { is_implied: true, .. } | Self::Member { is_implied: true, .. } => {
                Vec::new()
            }
            Self::Object { old, new, .. } => {
                let alter = format!("ALTER {}", old.kind.to_uppercase());
                let last = |key: &Key| unqualified(&key.name).to_owned();
                let renamed = (last(old) != last(new))
                    .then(|| format!("{alter} {} RENAME TO {}", old.name, last(new)));
                let moved = (&*old.kind != "schema" && old.schema() != new.schema()).then(|| {
                    format!("{alter} {}.{} SET SCHEMA {}", old.schema(), last(new), new.schema())
                });
                renamed.into_iter().chain(moved).collect()
            }
            Self::Member { of, old, new, .. } if of.is_type() => {
                vec![format!("ALTER TYPE {} RENAME ATTRIBUTE {old} TO {new} CASCADE", of.name)]
            }
            Self::Member { of, old, new, .. } => {
                vec![format!(
                    "ALTER {} {} RENAME COLUMN {old} TO {new}",
                    of.kind.to_uppercase(),
                    of.name
                )]
            }
            Self::Label { of, old, new } => {
                vec![format!(
                    "ALTER TYPE {} RENAME VALUE {} TO {}",
                    of.name,
                    quote_literal(old),
                    quote_literal(new)
                )]
            }
        }
    }
}

impl<'a> Asked<'a> {
    fn read(text: &'a str) -> Result<Self, Failure> {
        let parts =
            |name: &'a str| split_outside_quotes(name, ".").into_iter().map(str::trim).collect();
        let (old, new) = split_once_outside_quotes(text, "=").unwrap_or((text, ""));
        let asked = Self { text, old: parts(old), new: parts(new) };
        let is_whole = asked.old.iter().chain(&asked.new).all(|part| !part.is_empty());
        match is_whole && asked.old.len() <= 3 && asked.new.len() <= asked.old.len() {
            true => Ok(asked),
            false => {
                Err(asked.refusal("write it as schema.table.column=new, or as schema.table=new"))
            }
        }
    }

    fn refusal(&self, why: &str) -> Failure {
        Failure::new(format!("The rename {} cannot be made: {why}.", serde_json::json!(self.text)))
    }

    fn resolve(
        &self,
        Schemas { from, to, .. }: &Schemas,
        earlier: &Renames,
    ) -> Result<Vec<Rename>, &'static str> {
        const NO_OLD: &str = "only what `from` has and `to` lacks can be renamed. Check the old name, and give its schema";
        const NO_NEW: &str =
            "the new name must be one that `to` has and `from` lacks, for the same kind of object";
        let only_in = |here: &Schema, there: &Schema, key: &Key| here.has(key) && !there.has(key);
        let new_name = self.new.last().copied().unwrap_or_default();
        match *self.old.as_slice() {
            [old] => {
                let keys = |name| spellings(name).map(|name| Key::of("schema", name.as_str()));
                let old = keys(old).find(|key| only_in(from, to, key)).ok_or(NO_OLD)?;
                let new = keys(new_name).find(|key| only_in(to, from, key)).ok_or(NO_NEW)?;
                Ok(vec![Rename::Object { old, new, is_implied: false }])
            }
            [schema, old] => {
                let old = objects(schema, old)
                    .map(|key| earlier.key(&key))
                    .find(|key| only_in(from, to, key))
                    .ok_or(NO_OLD)?;
                let schema =
                    if let [schema, _] = *self.new.as_slice() { schema } else { old.schema() };
                let new = objects(schema, new_name)
                    .find(|key| key.kind == old.kind && only_in(to, from, key))
                    .ok_or(NO_NEW)?;
                let owned = from.relation(&old).into_iter().flat_map(|table| &table.sequences);
                let moved =
                    owned.filter(|_| old.schema() != new.schema()).map(|own| Rename::Object {
                        old: Key::of("sequence", &spelled(&own.name)),
                        new: Key::of(
                            "sequence",
                            &format!("{}.{}", new.schema(), own.name.name.as_str()),
                        ),
                        is_implied: true,
                    });
                let moved: Vec<Rename> = moved.collect();
                Ok([Rename::Object { old, new, is_implied: false }]
                    .into_iter()
                    .chain(moved)
                    .collect())
            }
            [schema, object, old] => {
                let of = objects(schema, object)
                    .map(|key| earlier.key(&key))
                    .find(|key| from.structure(key).is_some() && to.has(key))
                    .ok_or(NO_OLD)?;
                let [here, there] = [from, to].map(|schema| members(schema, &of));
                let pick = |name: &str, own: &[String], other: &[String]| {
                    let literal = name
                        .strip_prefix('\'')
                        .and_then(|it| it.strip_suffix('\''))
                        .map(|it| it.replace("''", "'"));
                    let mut meant = spellings(name).map(|name| name.plain()).chain(literal);
                    meant.find(|name| own.contains(name) && !other.contains(name))
                };
                let (old, new) = (
                    pick(old, &here, &there).ok_or(NO_OLD)?,
                    pick(new_name, &there, &here).ok_or(NO_NEW)?,
                );
                if matches!(from.structure(&of).map(|own| &own.model), Some(Model::Type(own)) if matches!(own.shape, Shape::Enum(_)))
                {
                    return Ok(vec![Rename::Label { of, old, new }]);
                }
                let (old, new) = (Identifier::spelling(&old), Identifier::spelling(&new));
                let (mut all, mut below) = (Vec::new(), vec![of.clone()]);
                while let Some(table) = below.pop() {
                    below.extend(from.children.of(&table).cloned());
                    all.push(Rename::Member {
                        is_implied: table != of,
                        of: table,
                        old: old.clone(),
                        new: new.clone(),
                    });
                }
                Ok(all)
            }
            _ => Err(NO_OLD),
        }
    }
}

/// Gives a name as SQL would read it, and then just as it was written.
fn spellings(name: &str) -> impl Iterator<Item = Identifier> + use<> {
    let written = unquote(name).unwrap_or_else(|| name.into());
    plain_name(name).into_iter().chain([written]).map(|plain| Identifier::spelling(&plain))
}

fn objects(schema: &str, name: &str) -> impl Iterator<Item = Key> + use<> {
    let whole = |schema: Identifier| {
        spellings(name).map(move |name| format!("{}.{}", schema.as_str(), name.as_str()))
    };
    let names: Vec<String> = spellings(schema).flat_map(whole).collect();
    names.into_iter().flat_map(|name| KINDS.map(|kind| Key::of(kind, &name)))
}

/// Lists the plain names of a table's columns, a composite type's attributes or an enum's labels.
fn members(schema: &Schema, key: &Key) -> Vec<String> {
    match schema.structure(key).map(|own| &own.model) {
        Some(Model::Relation(table)) if key.is_table() => {
            table.columns.iter().map(|own| own.name.plain()).collect()
        }
        Some(Model::Type(own)) => match &own.shape {
            Shape::Enum(labels) => labels.clone(),
            Shape::Composite(attributes) => attributes.iter().map(|own| own.name.plain()).collect(),
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

/// A column's sequence that only has another name is the same sequence, and keeps its count.
fn same_sequences(Schemas { from, to, .. }: &Schemas) -> Vec<Rename> {
    let lone = |here: &Schema, there: &Schema| {
        let keys = here.things.keys().filter(|key| !there.has(key));
        let place = |key: &Key| {
            let owner = here.sequence(key)?.owner.as_ref()?;
            Some(((spelled(&owner.table), owner.column.plain()), key.clone()))
        };
        keys.filter_map(place).collect::<std::collections::BTreeMap<_, _>>()
    };
    let (gone, mut come) = (lone(from, to), lone(to, from));
    let rename =
        |(place, old)| Some(Rename::Object { old, new: come.remove(&place)?, is_implied: false });
    gone.into_iter().filter_map(rename).collect()
}
