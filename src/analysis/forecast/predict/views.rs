//! Predicts views, and tables that are made by a query.

use std::collections::{BTreeSet, HashMap};

use super::{Done, Predictor, functions::first_unfollowed_call, reads::Purpose};
use crate::{
    analysis::forecast::{
        Lock,
        query::{Analyser, ResultColumns, renamed},
        stop::{Required, Stop},
        world::{Column, Field, Id, ObjectKey, Table, TableKind},
    },
    sql::{Kind, Node, Tree, quote_if_needed},
};

impl Predictor {
    pub(super) fn create_from_query(&mut self, node: &Node) -> Done {
        let holder = node.child(Kind::INTO_CLAUSE).unwrap_or_else(|| node.clone());
        let named = holder
            .child(Kind::TABLE_NAME)
            .or_else(|| node.child(Kind::VIEW))
            .ok_or_else(Stop::unmodelled)?;
        let home = self.unused_creation_name(&holder, &named)?;
        let is_empty = node.has(Kind::WITH_NO_DATA) || home.is_none();
        if node.has(Kind::EXECUTE) {
            self.unknown("It runs a prepared statement, which the review does not follow.");
        } else if !is_empty {
            self.query(node)?;
        } else if home.is_some() {
            self.check_query(node);
        }
        let reads = self.read(node, Purpose::Define);
        let Some((schema, name)) = home else { return Ok(()) };
        let is_view = node.kind() == Kind::CREATE_MATERIALIZED_VIEW;
        let kind = if is_view { TableKind::Materialized } else { TableKind::Table };
        let shape = self.new_columns(node);
        let id = self.world.add_table(Table {
            schema,
            name,
            kind,
            is_empty,
            is_unlogged: holder.has(Kind::UNLOGGED),
            ..Table::default()
        });
        self.put_columns(id, shape);
        self.set_options(ObjectKey::relation(id), node);
        match is_view {
            true => self.define_view(id, node, reads),
            false => self.publish_new_table(id),
        }
        Ok(())
    }

    pub(super) fn create_view(&mut self, node: &Node) -> Done {
        let named = node.required(Kind::VIEW)?;
        let (schema, name) = self.creation_name(node, &named)?;
        let old = self
            .world
            .relations
            .get(&schema, &name)
            .copied()
            .filter(|_| node.has(Kind::OR_REPLACE));
        let shape = self.new_columns(node);
        let id = match old {
            Some(id) if self.world.table(id).kind != TableKind::View => {
                return Err(Stop::Fails(format!("{} is not a view.", self.world.name_of(id))));
            }
            Some(id) => {
                self.watch(id, None);
                self.forget_options(ObjectKey::relation(id));
                self.check_replacement(id, &shape);
                id
            }
            None if self.unused_creation_name(node, &named)?.is_none() => return Ok(()),
            None => self.world.add_table(Table {
                schema,
                name,
                kind: TableKind::View,
                ..Table::default()
            }),
        };
        self.lock(id, Lock::AccessExclusive);
        let reads = self.read(node, Purpose::Define);
        self.check_query(node);
        self.check_functions_exist(node);
        self.put_columns(id, shape);
        self.define_view(id, node, reads);
        self.set_options(ObjectKey::relation(id), node);
        if let Some(clause) = node.child(Kind::WITH_CHECK_OPTION) {
            let level = if clause.has(Kind::LOCAL_CHECK_OPTION) { "local" } else { "cascaded" };
            self.set_option(ObjectKey::relation(id), "check_option", Some(level));
        }
        Ok(())
    }

    /// Works out the columns of the relation that the statement makes.
    fn new_columns(&self, node: &Node) -> ResultColumns {
        let query = if node.kind() == Kind::SELECT_INTO { node.clone() } else { node.query()? };
        let names = node.child(Kind::COLUMN_LIST).or_else(|| node.child(Kind::TABLE_ARG_LIST));
        renamed(Analyser::new(&self.world).result_columns(&query), names)
    }

    /// Adds those of the columns that the relation does not have yet.
    fn put_columns(&mut self, id: Id, shape: ResultColumns) {
        let known = self.world.table(id).columns.len();
        let is_first = known == 0 && self.world.table(id).is_new();
        let table = self.world.table_mut(id);
        table.has_known_columns = shape.is_some() && (table.has_known_columns || is_first);
        for Field { name, data_type } in
            shape.iter().flat_map(|fields| fields.iter().skip(known)).cloned()
        {
            if self.world.table(id).column(&name).is_some() {
                self.fail_unless_doubted(format!(
                    "Two of its columns are named {}.",
                    quote_if_needed(&name)
                ));
            }
            self.world.append_column(
                id,
                Column { name, data_type, is_local: true, is_new: true, ..Column::default() },
            );
        }
    }

    /// Checks `CREATE OR REPLACE VIEW`. The new query must give the old columns first, with the
    /// same names and types.
    fn check_replacement(&mut self, id: Id, shape: &ResultColumns) {
        let (view, types) = (self.world.table(id), &self.world.types);
        let Some(fields) = shape.as_ref().filter(|_| view.has_known_columns) else {
            return self.unknown("The view's columns could not all be worked out. It fails unless the old ones keep their names, types and order.");
        };
        let change = |(place, old): (usize, &Column)| {
            let (name, new) = (quote_if_needed(&old.name), fields.get(place));
            match new {
                None => Some(format!("drop the column {name}")),
                Some(new) if new.name != old.name => Some(format!(
                    "put {} in the place of the column {name}",
                    quote_if_needed(&new.name)
                )),
                Some(new)
                    if new.data_type.is_known()
                        && old.data_type.is_known()
                        && new.data_type != old.data_type =>
                {
                    Some(format!(
                        "change the column {name} from {} to {}",
                        types.spelled(&old.data_type),
                        types.spelled(&new.data_type)
                    ))
                }
                Some(_) => None,
            }
        };
        let is_untyped =
            |(old, new): &(&Column, &Field)| !old.data_type.is_known() || !new.data_type.is_known();
        if let Some(change) = view.columns.values().enumerate().find_map(change) {
            let advice = self
                .advice_to_remake(ObjectKey::relation(id))
                .map(|text| format!(" {text}"))
                .unwrap_or_default();
            self.fail_unless_doubted(format!("CREATE OR REPLACE cannot {change}. Drop the view and create it again, with no commit between.{advice}"));
        } else if let Some((old, _)) = view.columns.values().zip(fields.iter()).find(is_untyped) {
            self.unknown(format!("The type of the column {} could not be worked out. It fails unless that stays the same.", quote_if_needed(&old.name)));
        }
    }

    fn define_view(&mut self, id: Id, node: &Node, mut reads: Vec<Id>) {
        reads.retain(|other| *other != id);
        self.world.dependencies.forget_definition(ObjectKey::relation(id));
        self.depend_on_query(ObjectKey::relation(id), node, &reads);
        let calls = first_unfollowed_call(
            &node.query().map(|query| query.sql()).unwrap_or_default(),
            &self.world.routines.volatile_names,
        );
        let view = self.world.table_mut(id);
        (view.reads, view.volatile_calls) = (reads, calls.into_iter().collect());
        self.note_created(ObjectKey::relation(id));
    }

    /// Records that `key` needs `tables`, and the columns that `node` names. A name without a
    /// qualifier counts for each table that has such a column.
    pub(super) fn depend_on_query(&mut self, key: ObjectKey, node: &Node, tables: &[Id]) {
        let aliased = |item: &Node| Some((item.exposed_name()?, self.table(item).ok()?));
        let mut aliases: HashMap<String, Vec<Id>> = HashMap::new();
        for (alias, table) in
            node.descendants_of(Kind::RELATION_FROM_ITEM).iter().filter_map(aliased)
        {
            aliases.entry(alias).or_default().push(table);
        }
        let mut needed: BTreeSet<ObjectKey> =
            tables.iter().map(|table| ObjectKey::relation(*table)).collect();
        for part in node.descendants() {
            let is_inner = || {
                part.parent().is_some_and(|parent| {
                    matches!(parent.kind(), Kind::FIELD_EXPR | Kind::CALL_EXPR)
                })
            };
            let (qualifier, column) = match part.kind() {
                Kind::TARGET | Kind::FIELD_EXPR if part.has(Kind::STAR) => {
                    (part.plain_names(Kind::NAME_REF).pop(), None)
                }
                Kind::COLUMN_NAME_REF => (None, Some(part.plain_name())),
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
                self.world.meter.charge_work(if column.is_none() { own.columns.len() } else { 0 });
                let positions = column.as_ref().map_or_else(
                    || own.columns.keys().copied().collect(),
                    |name| own.positions_of(std::slice::from_ref(name)),
                );
                needed.extend(
                    positions.into_iter().map(|position| ObjectKey::column(table, position)),
                );
            }
        }
        needed.into_iter().for_each(|needed| self.world.dependencies.needs(key, needed));
        self.depend_on_calls(key, node);
    }
}
