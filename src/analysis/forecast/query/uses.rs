//! Whether a body uses one table's column, and not another's of the same name.

use super::{Analyser, Body, body::Piece, sources::Source};
use crate::{
    analysis::forecast::world::{Words, World},
    sql::{Kind, Node, Tree},
};

/// The table whose column is sought. It goes by name, since it may have been renamed or dropped.
pub struct Owner<'a> {
    pub schema: &'a str,
    pub name: &'a str,
    /// Whether its name means it without the schema.
    pub is_visible: bool,
    /// The variables that hold one of its rows from the start: arguments, or a trigger's NEW and OLD.
    pub rows: Vec<&'a str>,
}

impl Owner<'_> {
    fn is_among(&self, words: &Words) -> bool {
        let mut qualifiers = words.get(self.name).into_iter().flatten();
        let is_qualifier = || words.values().flatten().any(|own| own.as_deref() == Some(self.name));
        qualifiers.any(|schema| schema.as_ref().map_or(self.is_visible, |own| own == self.schema))
            || (self.is_visible && is_qualifier())
    }

    fn is_named_by(&self, item: &Node) -> bool {
        item.path().is_some_and(|name| name.means(self.schema, self.name, self.is_visible))
    }
}

impl Body {
    pub fn uses_column(&self, world: &World, owner: &Owner, column: &str) -> bool {
        let rows = self.row_variables(owner);
        let is_row = |name: &str| rows.contains(&name);
        let is_in_dynamic_sql = self.pieces.iter().any(|piece| owner.is_among(&piece.in_strings));
        self.pieces.iter().any(|piece| {
            let has_whole_row =
                rows.iter().any(|row| piece.words.get(*row).is_some_and(|own| own.contains(&None)));
            let has_table = owner.is_among(&piece.words);
            let qualifiers = || piece.words.get(column).into_iter().flatten();
            if qualifiers().flatten().any(|own| is_row(own)) {
                true
            } else if piece.in_strings.contains_key(column) && (is_in_dynamic_sql || has_whole_row)
            {
                // As in `to_jsonb(NEW) ->> 'total'`.
                true
            } else if let Some(query) = &piece.query {
                let analyser = Analyser::new(world);
                piece.words.contains_key(column)
                    && query.descendants().any(|node| analyser.means(&node, owner, column, &rows))
            } else {
                let is_anothers =
                    |own: &Option<String>| matches!(own.as_deref(), Some("new" | "old"));
                (has_table || has_whole_row) && qualifiers().any(|own| !is_anothers(own))
            }
        })
    }

    /// The variables that may come to hold a whole row of the table.
    fn row_variables<'a>(&'a self, owner: &Owner<'a>) -> Vec<&'a str> {
        let mut rows = owner.rows.clone();
        let names_table = self
            .pieces
            .iter()
            .any(|piece| owner.is_among(&piece.words) || owner.is_among(&piece.in_strings));
        for piece in &self.pieces {
            let has_row =
                rows.iter().any(|row| piece.words.get(*row).is_some_and(|own| own.contains(&None)));
            let takes_all = piece.declared_as.is_some() || piece.text.contains('*');
            if has_row
                || (takes_all && owner.is_among(&piece.words))
                || (names_table && is_opaque(piece))
            {
                rows.extend(piece.targets.iter().map(String::as_str));
            }
        }
        rows
    }
}

/// Whether it sets variables from a cursor or from SQL that is built at run time.
fn is_opaque(piece: &Piece) -> bool {
    piece.query.is_none() && piece.declared_as.is_none()
}

impl Analyser<'_> {
    fn means(&self, node: &Node, owner: &Owner, column: &str, rows: &[&str]) -> bool {
        self.world.meter.work(2);
        if node.kind() == Kind::COLUMN_NAME_REF && node.plain_name() == column {
            let is_joined = node.ancestors().any(|outer| outer.kind() == Kind::JOIN_USING_CLAUSE);
            let written = node.ancestors().find_map(|outer| outer.written_table());
            return match is_joined {
                true => self
                    .levels_around(node)
                    .iter()
                    .take(1)
                    .any(|level| level.sources.iter().any(|own| self.passes_on(own, owner))),
                false => written.is_some_and(|table| owner.is_named_by(&table)),
            };
        } else if node.kind() == Kind::FIELD_EXPR
            && node.first_child().is_some_and(|base| base.kind() == Kind::PAREN_EXPR)
        {
            // As in `(NEW).total` or `($1).total`.
            let is_of_row = |base: Node| {
                base.without_parentheses()
                    .reference()
                    .is_none_or(|own| rows.contains(&own.name.as_str()))
            };
            return !rows.is_empty()
                && node.last_child().is_some_and(|last| last.plain_name() == column)
                && node.first_child().is_some_and(is_of_row);
        }
        let Some(name) = node.column_reference().filter(|name| name.name == column) else {
            return false;
        };
        for level in self.levels_around(node) {
            if let Some(alias) = &name.schema {
                let Some(source) = level.source(alias) else { continue };
                return self.passes_on(source, owner);
            }
            let has_column = |source: &Source| {
                source.fields.iter().any(|fields| fields.iter().any(|own| own.name == column))
            };
            if level.sources.iter().any(|source| self.passes_on(source, owner)) {
                return true;
            } else if level.sources.iter().any(has_column) {
                return false;
            }
        }
        false
    }

    /// Whether the source is the table, or may give the table's columns by a `*`.
    fn passes_on(&self, source: &Source, owner: &Owner) -> bool {
        let inner = match self.with_query(&source.item) {
            _ if source.item.kind() == Kind::PAREN_FROM_ITEM => source.item.clone(),
            Some(cte) => cte,
            // In a trigger, a relation that is not known may be its transition table.
            None => {
                let is_transition = source.fields.is_none()
                    && source.item.kind() == Kind::RELATION_FROM_ITEM
                    && owner.rows.contains(&"new");
                return is_transition || owner.is_named_by(&source.item);
            }
        };
        if !self.world.meter.affords(&inner) {
            return false;
        }
        let has_star = inner.descendants().any(|part| {
            matches!(part.kind(), Kind::TARGET | Kind::FIELD_EXPR) && part.has(Kind::STAR)
        });
        has_star
            && inner
                .descendants_of(Kind::RELATION_NAME_REF)
                .iter()
                .any(|table| owner.is_named_by(table))
    }
}
