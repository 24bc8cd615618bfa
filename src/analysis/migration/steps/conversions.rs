//! Writes the step that changes a column's type.

use super::Planner;
use crate::{
    analysis::migration::{
        key::{Key, Piece},
        schema::{Model, Schema},
        step::Stage,
        words::mentions,
    },
    db::catalogue::{Attribute, Column, Relation, Shape, Type, ddl},
    sql::{TokenKind, tokens},
};

const STRINGS: [&str; 3] = ["text", "character varying", "character"];

/// A type as `format_type` prints it, taken apart.
#[derive(PartialEq)]
struct Bare {
    name: String,
    is_array: bool,
}

impl Planner<'_> {
    pub(super) fn is_retyped(&self, key: &Key, old: &Column, new: &Column) -> bool {
        (&old.r#type, &old.collation) != (&new.r#type, &new.collation) || self.loses_its_type(key)
    }

    fn loses_its_type(&self, column: &Key) -> bool {
        let is_type =
            |needed: &&Key| needed.is_type() || matches!(&*needed.kind, "collation" | "extension");
        let is_generated = self
            .from
            .relation(column)
            .and_then(|own| own.column(column.piece_name()))
            .is_some_and(|own| own.generation.is_some());
        !is_generated
            && self.from.needs.of(column).filter(is_type).any(|needed| self.gone.contains(needed))
    }

    pub(super) fn retype(&mut self, key: &Key, table: &Relation, old: &Column, new: &Column) {
        let using = self
            .conversion(key, old, new)
            .filter(|_| &*key.kind == "table" && new.generation.is_none());
        let collation =
            new.collation.as_ref().map(|name| format!(" COLLATE {name}")).unwrap_or_default();
        let clause = using.as_ref().map(|value| format!(" USING {value}")).unwrap_or_default();
        let sql = format!(
            "{} ALTER COLUMN {} TYPE {}{collation}{clause}",
            ddl::alter(table),
            new.name,
            new.r#type
        );
        let family = self.in_family(key);
        let [was, now] = [old, new].map(|own| Bare::of(&own.r#type));
        let is_same_type = was == now && using.is_none();
        // Postgres rebuilds the rest itself, but only while the new type means the same to them.
        let is_forced = |user: &&Key| match user.sort() {
            Some(Piece::Parent) => false,
            Some(Piece::Default) => !is_same_type,
            Some(Piece::Index | Piece::Statistics) => using.is_some() && !self.is_plain_key(user),
            Some(Piece::Constraint) => !is_same_type && !self.is_plain_key(user),
            Some(Piece::Column) => true,
            _ => !(user.is_table() && user.piece.is_none()),
        };
        let users: Vec<&Key> = family.iter().flat_map(|own| self.from.users.of(own)).collect();
        let forces = users.iter().copied().filter(is_forced).cloned().collect();
        let mut behind: Vec<Key> =
            users.into_iter().filter(|user| user.sort() != Some(Piece::Parent)).cloned().collect();
        behind.push(key.with(Piece::Default, key.piece_name()));
        let has_rows = self.from.structure(key).is_some_and(|own| own.contents.may_have_rows);
        let is_in_key = family.iter().any(|own| {
            self.from
                .relation(own)
                .and_then(|own| own.partition_key.as_ref())
                .is_some_and(|text| mentions(text, old.name.as_str()))
        });
        let lost = self.lost_attribute(old);
        let step = self.add(key, Stage::Alterations, vec![sql]);
        (step.forces, step.behind) = (forces, behind);
        (step.makes, step.releases, step.unsettles) = (family.clone(), family.clone(), family);
        if is_in_key {
            step.cannot("It is in a partition key, whose type cannot change.");
        } else if let Some(name) = lost {
            step.loses(format!(
                "The attribute {name} of each value would be lost, or could be rounded."
            ));
        } else if has_rows
            && STRINGS.contains(&now.name.as_str())
            && length(&new.r#type)
                .is_some_and(|new| length(&old.r#type).is_none_or(|old| new < old))
        {
            step.loses("The new type is shorter. Postgres would cut trailing spaces to fit, and any other value that is too long would stop the script.");
        }
    }

    /// Says whether it is an index or a unique key on plain columns, which suits any type.
    fn is_plain_key(&self, key: &Key) -> bool {
        let mut indexes =
            self.from.relation(key).into_iter().flat_map(|table| &table.parts.indexes);
        indexes.any(|index| {
            index.name.as_str() == key.piece_name()
                && tokens(&index.definition).filter(|it| it.kind == TokenKind::OpenParen).count()
                    == 1
        })
    }

    /// Gives what follows `USING`, or `None` if Postgres converts the values unasked. It never casts
    /// to a length, since that would cut a value where an assignment refuses it.
    pub(super) fn conversion(&self, key: &Key, old: &Column, new: &Column) -> Option<String> {
        if let Some((_, given)) = self.choices.using.as_ref().filter(|(own, _)| own == key) {
            return Some(given.clone());
        } else if self.choices.is_by_assignment {
            return None;
        }
        let [was, now] = [old, new]
            .map(|own| Bare::of(own.domain.as_ref().map_or(&own.r#type, |it| &it.base_type)));
        let (name, target) = (&old.name, now.to_cast());
        let is_new_type = [&was.name, &Bare::of(&old.r#type).name]
            .iter()
            .any(|name| self.gone.contains(&Key::of("type", name)));
        let cast = self
            .from
            .surroundings
            .casts
            .iter()
            .find(|(source, target, _)| (source, target) == (&was.name, &now.name));
        let is_string = |own: &Bare| STRINGS.contains(&own.name.as_str());
        let attributes = [(self.from, &was), (self.to, &now)]
            .map(|(schema, own)| attributes_of(schema, &own.name));
        Some(match (cast, attributes) {
            (_, [Some(old), Some(new)])
                if !was.is_array && !now.is_array && (is_new_type || was != now) =>
            {
                let value = |new: &Attribute| match old.iter().any(|old| old.name == new.name) {
                    true => {
                        format!("({name}).{}::text::{}", new.name, Bare::of(&new.r#type).to_cast())
                    }
                    false => "NULL".into(),
                };
                format!(
                    "CASE WHEN num_nulls({name}) = 0 THEN ROW({})::{target} END",
                    new.iter().map(value).collect::<Vec<_>>().join(", ")
                )
            }
            _ if is_string(&now) && (was.is_array == now.is_array || was.is_array) => return None,
            _ if now.is_array && !was.is_array && !is_string(&was) => {
                format!("CASE WHEN {name} IS NOT NULL THEN ARRAY[{name}]::text[]::{target} END")
            }
            _ if is_new_type || was.is_array != now.is_array => format!("{name}::text::{target}"),
            _ if was == now => return None,
            (Some((.., true)), _) => return None,
            (Some(_), _) => format!("{name}::{target}"),
            _ if is_string(&was) => format!("{name}::{target}"),
            _ => format!("{name}::text::{target}"),
        })
    }

    fn lost_attribute(&self, old: &Column) -> Option<String> {
        let name = Bare::of(&old.r#type).name;
        let (was, now) = attributes_of(self.from, &name).zip(attributes_of(self.to, &name))?;
        // Any other type refuses a text that it cannot hold.
        let may_round = |new: &Attribute| {
            new.r#type.contains('(')
                || ["date", "time", "real"].iter().any(|it| new.r#type.starts_with(it))
        };
        was.iter()
            .find(|old| {
                now.iter()
                    .all(|new| new.name != old.name || new.r#type != old.r#type && may_round(new))
            })
            .map(|old| old.name.to_string())
    }
}

fn attributes_of<'a>(schema: &'a Schema, name: &str) -> Option<&'a [Attribute]> {
    match &schema.structure(&Key::of("type", name))?.model {
        Model::Type(Type { shape: Shape::Composite(attributes), .. }) => Some(attributes),
        _ => None,
    }
}

fn length(name: &str) -> Option<u32> {
    tokens(name).skip_while(|token| token.kind != TokenKind::OpenParen).nth(1)?.text.parse().ok()
}

impl Bare {
    fn of(printed: &str) -> Self {
        let element = printed.strip_suffix("[]");
        let whole = element.unwrap_or(printed);
        let edge = |kind| tokens(whole).find(|token| token.kind == kind);
        let name = match edge(TokenKind::OpenParen).zip(edge(TokenKind::CloseParen)) {
            Some((open, close)) => {
                [whole.get(..open.start), whole.get(close.end()..)].into_iter().flatten().collect()
            }
            None if whole == "bpchar" => "character".into(),
            None => whole.to_owned(),
        };
        Self { name, is_array: element.is_some() }
    }

    /// Without a length, these two names would mean a length of one.
    fn to_cast(&self) -> String {
        let name = match self.name.as_str() {
            "character" => "bpchar",
            "bit" => "\"bit\"",
            name => name,
        };
        format!("{name}{}", if self.is_array { "[]" } else { "" })
    }
}
