//! Decides whether a function's body uses one table's column, as opposed to another table's column
//! of the same name.

use super::{Analyser, Body, body::Piece, sources::Source};
use crate::{
    analysis::forecast::world::{Words, World},
    sql::{Kind, Node, Tree},
};

/// The table whose column is sought. It goes by name, since it may have been renamed or dropped.
pub struct SoughtTable<'a> {
    pub schema: &'a str,
    pub name: &'a str,
    /// This is true if the search path leads to the table, so that its name needs no schema.
    pub is_visible: bool,
    /// These variables hold one of the table's rows from the start: arguments, or a trigger's `NEW`
    /// and `OLD`.
    pub rows: Vec<&'a str>,
}

impl SoughtTable<'_> {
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
    pub fn uses_column(&self, world: &World, sought: &SoughtTable, column: &str) -> bool {
        let rows = self.row_variables(sought);
        let is_row = |name: &str| rows.contains(&name);
        let is_in_dynamic_sql = self.pieces.iter().any(|piece| sought.is_among(&piece.in_strings));
        self.pieces.iter().any(|piece| {
            let has_whole_row =
                rows.iter().any(|row| piece.words.get(*row).is_some_and(|own| own.contains(&None)));
            let has_table = sought.is_among(&piece.words);
            let qualifiers = || piece.words.get(column).into_iter().flatten();
            if qualifiers().flatten().any(|own| is_row(own)) {
                true
            } else if piece.in_strings.contains_key(column) && (is_in_dynamic_sql || has_whole_row)
            {
                // A string can name the column, as in `to_jsonb(NEW) ->> 'total'`.
                true
            } else if let Some(query) = &piece.query {
                let analyser = Analyser::new(world);
                piece.words.contains_key(column)
                    && query.descendants().any(|node| analyser.means(&node, sought, column, &rows))
            } else {
                let means_another =
                    |own: &Option<String>| matches!(own.as_deref(), Some("new" | "old"));
                (has_table || has_whole_row) && qualifiers().any(|own| !means_another(own))
            }
        })
    }

    /// Lists the variables that may come to hold a whole row of the table.
    fn row_variables<'a>(&'a self, sought: &SoughtTable<'a>) -> Vec<&'a str> {
        let mut rows = sought.rows.clone();
        let names_table = self
            .pieces
            .iter()
            .any(|piece| sought.is_among(&piece.words) || sought.is_among(&piece.in_strings));
        for piece in &self.pieces {
            let has_row =
                rows.iter().any(|row| piece.words.get(*row).is_some_and(|own| own.contains(&None)));
            let takes_all = piece.declared_as.is_some() || piece.text.contains('*');
            if has_row
                || (takes_all && sought.is_among(&piece.words))
                || (names_table && is_opaque(piece))
            {
                rows.extend(piece.targets.iter().map(String::as_str));
            }
        }
        rows
    }
}

/// Says whether the piece may set variables from a cursor, or from SQL that is built at run time.
fn is_opaque(piece: &Piece) -> bool {
    piece.query.is_none() && piece.declared_as.is_none()
}

impl Analyser<'_> {
    fn means(&self, node: &Node, sought: &SoughtTable, column: &str, rows: &[&str]) -> bool {
        self.world.meter.charge_work(2);
        if node.kind() == Kind::COLUMN_NAME_REF && node.plain_name() == column {
            let is_joined = node.ancestors().any(|outer| outer.kind() == Kind::JOIN_USING_CLAUSE);
            let written = node.ancestors().find_map(|outer| outer.written_table());
            return match is_joined {
                true => self
                    .scopes_around(node)
                    .iter()
                    .take(1)
                    .any(|level| level.sources.iter().any(|own| self.passes_on(own, sought))),
                false => written.is_some_and(|table| sought.is_named_by(&table)),
            };
        } else if node.kind() == Kind::FIELD_EXPR
            && node.first_child().is_some_and(|base| base.kind() == Kind::PAREN_EXPR)
        {
            // A field can be taken from a row in parentheses, as in `(NEW).total` or `($1).total`.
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
        for level in self.scopes_around(node) {
            if let Some(alias) = &name.schema {
                let Some(source) = level.source(alias) else { continue };
                return self.passes_on(source, sought);
            }
            let has_column = |source: &Source| {
                source.fields.iter().any(|fields| fields.iter().any(|own| own.name == column))
            };
            if level.sources.iter().any(|source| self.passes_on(source, sought)) {
                return true;
            } else if level.sources.iter().any(has_column) {
                return false;
            }
        }
        false
    }

    /// Says whether the source is the table, or may give the table's columns through a `*`.
    fn passes_on(&self, source: &Source, sought: &SoughtTable) -> bool {
        let inner = match self.with_query(&source.item) {
            _ if source.item.kind() == Kind::PAREN_FROM_ITEM => source.item.clone(),
            Some(cte) => cte,
            // In a trigger, a relation that is not known may be its transition table.
            None => {
                let is_transition = source.fields.is_none()
                    && source.item.kind() == Kind::RELATION_FROM_ITEM
                    && sought.rows.contains(&"new");
                return is_transition || sought.is_named_by(&source.item);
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
                .any(|table| sought.is_named_by(table))
    }
}
