//! Views, and tables that are made by a query.

use std::collections::{BTreeSet, HashMap};

use super::{
    Done, Predictor,
    reads::{Purpose, alias_of},
};
use crate::tools::forecast::{
    Lock,
    syntax::{Kind, Node, Stop, Tree},
    world::{Id, Key, Table, TableKind},
};

impl Predictor {
    pub(super) fn create_from_query(&mut self, node: &Node) -> Done {
        let holder = node.child(Kind::INTO_CLAUSE).unwrap_or_else(|| node.clone());
        let named = holder
            .child(Kind::TABLE_NAME)
            .or_else(|| node.child(Kind::VIEW))
            .ok_or_else(Stop::unmodelled)?;
        let home = self.free_home(&holder, &named)?;
        let is_empty = node.has(Kind::WITH_NO_DATA) || home.is_none();
        if node.has(Kind::EXECUTE) {
            self.unknown("It runs a prepared statement, which the review does not follow.");
        } else if !is_empty {
            self.query(node)?;
        }
        let reads = self.read(node, Purpose::Define);
        let Some((schema, name)) = home else { return Ok(()) };
        let is_view = node.kind() == Kind::CREATE_MATERIALIZED_VIEW;
        let kind = if is_view { TableKind::Materialized } else { TableKind::Table };
        let id = self.world.add_table(Table { schema, name, kind, is_empty, ..Table::default() });
        if is_view {
            self.define_view(id, node, reads);
        }
        Ok(())
    }

    pub(super) fn create_view(&mut self, node: &Node) -> Done {
        let named = node.part(Kind::VIEW)?;
        let (schema, name) = self.home(node, &named)?;
        let id = match self
            .world
            .relations
            .get(&schema, &name)
            .copied()
            .filter(|_| node.has(Kind::OR_REPLACE))
        {
            Some(id) => id,
            None if self.free_home(node, &named)?.is_none() => return Ok(()),
            None => self.world.add_table(Table {
                schema,
                name,
                kind: TableKind::View,
                ..Table::default()
            }),
        };
        self.lock(id, Lock::AccessExclusive);
        let reads = self.read(node, Purpose::Define);
        self.define_view(id, node, reads);
        Ok(())
    }

    fn define_view(&mut self, id: Id, node: &Node, mut reads: Vec<Id>) {
        reads.retain(|other| *other != id);
        self.world.dependencies.forget_definition(Key::relation(id));
        self.depend_on_query(Key::relation(id), node, &reads);
        self.world.table_mut(id).reads = reads;
        self.note_created(Key::relation(id));
    }

    /// A bare word counts for each of `tables` that has such a column.
    pub(super) fn depend_on_query(&mut self, key: Key, node: &Node, tables: &[Id]) {
        let aliased = |item: &Node| Some((alias_of(item)?, self.table(item).ok()?));
        let mut aliases: HashMap<String, Vec<Id>> = HashMap::new();
        for (alias, table) in node.within(Kind::RELATION_FROM_ITEM).iter().filter_map(aliased) {
            aliases.entry(alias).or_default().push(table);
        }
        let mut needed: BTreeSet<Key> = tables.iter().map(|table| Key::relation(*table)).collect();
        for part in node.descendants() {
            let is_inner = || {
                part.parent().is_some_and(|parent| {
                    matches!(parent.kind(), Kind::FIELD_EXPR | Kind::CALL_EXPR)
                })
            };
            let (qualifier, column) = match part.kind() {
                Kind::TARGET | Kind::FIELD_EXPR if part.has(Kind::STAR) => {
                    (part.words(Kind::NAME_REF).pop(), None)
                }
                Kind::COLUMN_NAME_REF => (None, Some(part.word())),
                Kind::NAME_REF | Kind::FIELD_EXPR if !is_inner() => match part.reference() {
                    Some(column) => (column.schema, Some(column.name)),
                    None => continue,
                },
                _ => continue,
            };
            for &table in
                qualifier.and_then(|alias| aliases.get(&alias)).map_or(tables, Vec::as_slice)
            {
                let own = self.world.table(table);
                let positions = column.as_ref().map_or_else(
                    || own.columns.keys().copied().collect(),
                    |name| own.positions_of(std::slice::from_ref(name)),
                );
                needed.extend(positions.into_iter().map(|position| Key::column(table, position)));
            }
        }
        needed.into_iter().for_each(|needed| self.world.dependencies.needs(key, needed));
        self.depend_on_calls(key, node);
    }
}
