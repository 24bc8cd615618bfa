//! Names an object in a statement, and writes its comments, labels and ties to extensions.

use std::collections::BTreeSet;

use super::Planner;
use crate::{
    analysis::migration::{
        key::{Key, Piece},
        schema::{Model, Schema},
    },
    sql::{quote_identifier, quote_literal, split_once_outside_quotes, split_outside_quotes},
};

impl Planner<'_> {
    /// Gives the words after `COMMENT ON` or `DROP`.
    pub(super) fn address(&self, schema: &Schema, key: &Key) -> String {
        let Key { kind, name, piece } = key;
        match (piece, schema.structure(key).map(|own| &own.model)) {
            (Some((Piece::Column, own)), _) => format!("COLUMN {name}.{own}"),
            (Some((Piece::Index, own)), _) => format!("INDEX {}.{own}", key.schema()),
            (Some((Piece::Statistics, own)), _) => format!("STATISTICS {own}"),
            (Some((piece, own)), _) => format!("{} {own} ON {name}", piece.noun().to_uppercase()),
            (None, Some(Model::Routine(own))) if &**kind == "aggregate" => {
                let arguments =
                    if own.identity_arguments.is_empty() { "*" } else { &own.identity_arguments };
                format!("AGGREGATE {}({arguments})", own.name)
            }
            // An aggregate's arguments are written as a function's only after this word.
            (None, _) if &**kind == "aggregate" => format!("ROUTINE {name}"),
            (None, _) if &**kind == "user mapping" => {
                let (role, server) =
                    split_once_outside_quotes(name, " on server ").unwrap_or_default();
                format!("USER MAPPING FOR {role} SERVER {server}")
            }
            (None, _) => format!("{} {name}", kind.to_uppercase().replace('-', " ")),
        }
    }

    /// `was` is the key under which it already exists, if it does.
    pub(super) fn remarks(&self, key: &Key, was: Option<&Key>) -> Vec<String> {
        let address = || self.address(self.to, key);
        let old = was.into_iter().flat_map(|was| self.from.aspects(was));
        let aspects: BTreeSet<&str> =
            old.chain(self.to.aspects(key)).map(|(aspect, _)| aspect).collect();
        let mut statements = Vec::new();
        for aspect in aspects {
            let (old, new) =
                (was.and_then(|was| self.from.aspect(was, aspect)), self.to.aspect(key, aspect));
            let value = || new.map_or("NULL".into(), quote_literal);
            let subject = match aspect {
                _ if old == new => continue,
                "comment" if was.is_none() && self.comes_with_comment(key, new) => continue,
                "comment" => format!("COMMENT ON {}", address()),
                "comment on its index" => {
                    format!("COMMENT ON INDEX {}.{}", key.schema(), key.piece_name())
                }
                "settings" => {
                    let address = match key.sort() {
                        Some(Piece::Constraint) => {
                            format!("INDEX {}.{}", key.schema(), key.piece_name())
                        }
                        _ => address(),
                    };
                    let [old, new] = [old, new].map(extensions);
                    let ties = (old.difference(&new).map(|name| ("NO ", name)))
                        .chain(new.difference(&old).map(|name| ("", name)));
                    statements.extend(ties.map(|(no, name)| {
                        format!("ALTER {address} {no}DEPENDS ON EXTENSION {name}")
                    }));
                    continue;
                }
                _ => match aspect.strip_prefix("label of ") {
                    Some(provider) => format!(
                        "SECURITY LABEL FOR {} ON {}",
                        quote_identifier(provider),
                        address()
                    ),
                    None => continue,
                },
            };
            statements.push(format!("{subject} IS {}", value()));
        }
        statements
    }

    /// Only its owner may comment on an extension, and whoever installs one need not own it.
    fn comes_with_comment(&self, key: &Key, comment: Option<&str>) -> bool {
        let usual = self.from.surroundings.available_extensions.get(&*key.name);
        &*key.kind == "extension" && usual.is_some_and(|usual| usual.as_deref() == comment)
    }
}

/// Reads the extensions from the end of an object's settings.
fn extensions(settings: Option<&str>) -> BTreeSet<&str> {
    let list = settings.and_then(|text| split_once_outside_quotes(text, "DEPENDS ON EXTENSION "));
    list.into_iter().flat_map(|(_, list)| split_outside_quotes(list, ", ")).collect()
}
