//! Predicts `INSERT`, `UPDATE`, `DELETE`, `MERGE` and `COPY`, alone or within a query.

use super::{
    Done, Predictor,
    deferred::Write,
    foreign_keys::Change,
    functions::first_unfollowed_call,
    overwrites::{Extent, extent_of},
    reads::{Filter, Purpose},
};
use crate::{
    analysis::forecast::{
        Lock,
        conditions::Test,
        stop::{Required, Stop},
        world::{Class, Column, Id, ObjectKey, TableKind, event},
    },
    sql::{Kind, Node, Tree, quote_if_needed},
};

impl Predictor {
    pub(super) fn query(&mut self, node: &Node) -> Done {
        for part in node.descendants() {
            match part.kind() {
                Kind::INSERT => {
                    let id = self.table(&part.required(Kind::RELATION_NAME_REF)?)?;
                    self.insert(id, &part, &self.values_of(id, &part))?;
                }
                Kind::UPDATE | Kind::DELETE | Kind::MERGE => self.change_rows(&part)?,
                Kind::COPY => self.copy(&part)?,
                _ => {}
            }
        }
        self.read(node, Purpose::Run);
        self.check_query(node);
        self.check_calls(node);
        self.check_sequence_moves(node);
        self.follow_set_config(node);
        Ok(())
    }

    /// Predicts an `INSERT` that was too long to parse. `node` has only its first row.
    pub(super) fn insert_rows_unseen(&mut self, node: &Node) -> Done {
        self.check_calls(node);
        self.insert(self.table(&node.required(Kind::RELATION_NAME_REF)?)?, node, &Filter::new())
    }

    fn insert(&mut self, id: Id, node: &Node, values: &Filter) -> Done {
        let own = self.world.table(id);
        let tables =
            if own.is_partitioned() { self.unpruned_tables(id, node, values) } else { vec![id] };
        let mut given = listed_columns(node);
        let is_left_out = |column: &&Column| {
            column.has_default && given.as_ref().is_none_or(|given| !given.contains(&column.name))
        };
        let defaults = own
            .columns
            .values()
            .filter(is_left_out)
            .filter_map(|column| column.default_with_calls.as_ref());
        let mut defaults = defaults.inspect(|text| self.world.meter.charge_work(text.len() / 2));
        let unfollowed = defaults
            .find_map(|text| first_unfollowed_call(text, &self.world.routines.volatile_names));
        if let Some(given) = &mut given {
            self.columns(id, given)?;
            given.extend(
                own.columns
                    .values()
                    .filter(|column| column.has_default)
                    .map(|column| column.name.clone()),
            );
        }
        if let Some(function) = unfollowed {
            self.unknown(format!(
                "A default calls {}(), which is volatile and so can do anything.",
                quote_if_needed(&function)
            ));
        }
        let had_rows = self.holds_old_rows(&tables);
        self.write(id, &tables, &Write { events: event::INSERT, columns: &[], nulled: &[] });
        self.lock_all(&self.world.with_ancestors(id), Lock::AccessShare);
        tables.iter().for_each(|table| self.check_references(*table, given.as_deref()));
        self.mark_may_have_rows(id);
        if let Some(update) = node
            .child(Kind::ON_CONFLICT_CLAUSE)
            .and_then(|clause| clause.child(Kind::CONFLICT_DO_UPDATE_SET))
        {
            if had_rows {
                self.overwrite(id, &tables, &update);
            }
            self.update(id, &tables, &update)?;
        }
        Ok(())
    }

    /// Lists the values that an `INSERT` gives to each column, where they are all constants. They
    /// decide which partitions it reaches.
    fn values_of(&self, id: Id, node: &Node) -> Filter {
        let table = self.world.table(id);
        let rows = node
            .child(Kind::VALUES)
            .filter(|_| table.is_partitioned())
            .map(|values| values.rows())
            .unwrap_or_default();
        let names = listed_columns(node)
            .unwrap_or_else(|| table.columns.values().map(|column| column.name.clone()).collect());
        let column = |(place, name): (usize, String)| {
            let values =
                rows.iter().map(|row| row.get(place)?.constant()).collect::<Option<Vec<_>>>()?;
            Some((name, Test::OneOf(values)))
        };
        names.into_iter().enumerate().filter(|_| !rows.is_empty()).filter_map(column).collect()
    }

    fn copy(&mut self, node: &Node) -> Done {
        if node.has_descendant(Kind::COPY_PROGRAM) {
            self.unknown("It uses a file or a program on the server.");
        }
        let Some(named) = node.child(Kind::COPY_TABLE) else { return Ok(()) };
        let id = self.table(&named)?;
        if node.has(Kind::COPY_FROM) {
            return self.insert(id, &named, &Filter::new());
        }
        self.scan(id);
        Ok(())
    }

    fn change_rows(&mut self, node: &Node) -> Done {
        let named = node.written_table().ok_or_else(Stop::unmodelled)?;
        let id = self.table(&named)?;
        let filter = self.filter(node, &named);
        let tables = self.unpruned_tables(id, &named, &filter);
        let (is_whole, holds_data) =
            (extent_of(node) == Extent::Every, self.holds_old_rows(&tables));
        let (name, count) = (self.world.name_of(id), self.row_count(id));
        self.lock_all(&tables, Lock::RowExclusive);
        for &table in &tables {
            match is_whole {
                true => self.scan(table),
                false => self.guess_scan(table, !self.is_narrowed(table, &filter)),
            }
        }
        if is_whole && holds_data {
            self.step.blocks_otherwise = true;
            self.warn(format!("It locks every row of {name} against other writers until the commit. On a large table, work in batches."));
        }
        if node.kind() == Kind::MERGE {
            self.needs_version(15, "MERGE");
        }
        if node.kind() == Kind::DELETE || node.has_descendant(Kind::MERGE_DELETE) {
            match is_whole {
                _ if !holds_data => {}
                true => self.lose(format!("Every row of {name}{count}.")),
                false => self.lose(format!("The rows of {name} that match.")),
            }
            self.write(id, &tables, &Write { events: event::DELETE, columns: &[], nulled: &[] });
            tables.iter().for_each(|table| self.cascade_change(*table, Change::Delete));
            tables
                .iter()
                .filter(|_| is_whole)
                .for_each(|table| self.world.table_mut(*table).is_empty = true);
        }
        let updates = if node.kind() == Kind::UPDATE {
            vec![node.clone()]
        } else {
            node.descendants_of(Kind::MERGE_UPDATE)
        };
        for update in &updates {
            self.overwrite(id, &tables, update);
            self.update(id, &tables, update)?;
        }
        node.descendants_of(Kind::MERGE_INSERT)
            .iter()
            .try_for_each(|insert| self.insert(id, insert, &Filter::new()))
    }

    fn update(&mut self, id: Id, tables: &[Id], node: &Node) -> Done {
        let assignments = self.assignments(id, node);
        let nulled: Vec<String> =
            assignments.iter().filter(|one| one.is_null).map(|one| one.column.clone()).collect();
        let names: Vec<String> = assignments.into_iter().map(|one| one.column).collect();
        let positions = self.columns(id, &names)?;
        self.write(id, tables, &Write { events: event::UPDATE, columns: &names, nulled: &nulled });
        if extent_of(node) == Extent::Every {
            let assigned = positions.iter().map(|position| ObjectKey::column(id, *position));
            let generated = assigned
                .flat_map(|column| self.world.dependencies.of(column))
                .map(|(key, _)| key)
                .filter(|key| key.id == id);
            self.rebuilt.extend(generated.map(|key| (key, self.step.number)));
            tables.iter().for_each(|table| self.world.table_mut(*table).is_rewritten = true);
        }
        for &table in tables {
            self.check_references(table, Some(&names));
            self.cascade_change(
                table,
                Change::Update(self.world.table(table).positions_of(&names)),
            );
        }
        names
            .iter()
            .for_each(|name| self.change_column(tables, name, |column| column.is_all_null = false));
        Ok(())
    }

    /// Records what every kind of write brings about: locks, triggers, deferred checks and rules.
    fn write(&mut self, id: Id, tables: &[Id], write: &Write) {
        self.lock_all(&self.through_views(tables.to_vec()), Lock::RowExclusive);
        self.refuse_unpublishable(tables, write.events);
        for &table in tables {
            self.fire_triggers(table, write.events);
            self.queue_deferred_checks(table, write);
        }
        let (table, name) = (self.world.table(id), self.world.name_of(id));
        if table.schema == "pg_catalog" {
            self.unknown("It writes to the catalogue itself, which can change anything.");
        } else if table.has_any(Class::Rule) {
            self.unknown(format!("{name} has rules, which can turn it into other statements."));
        } else if matches!(table.kind, TableKind::View | TableKind::Foreign) {
            self.unknown(format!(
                "{name} is a {}, and the write is not followed through it.",
                table.kind.noun()
            ));
        }
    }

    pub(super) fn fire_triggers(&mut self, table: Id, events: u8) {
        let fired = self
            .world
            .triggers_on(table)
            .find(|trigger| trigger.is_enabled && trigger.events & events != 0);
        if let Some(trigger) = fired.filter(|_| self.world.settings.fires_triggers) {
            let reason = format!(
                "It fires the trigger {} on {}, which can do anything.",
                quote_if_needed(&trigger.name),
                self.world.name_of(table)
            );
            self.unknown(reason);
        }
    }

    /// Forgets that the table or any of its columns is empty, since rows may have been added.
    pub(super) fn mark_may_have_rows(&mut self, id: Id) {
        for table in self.world.with_partitions(id) {
            self.world.meter.charge_work(self.world.table(table).columns.len() / 8);
            let table = self.world.table_mut(table);
            table.is_rewritten |= table.is_empty;
            (table.is_empty, table.has_no_pages) = (false, false);
            table.columns.values_mut().for_each(|column| column.is_all_null = false);
        }
    }
}

fn listed_columns(node: &Node) -> Option<Vec<String>> {
    let list =
        node.child(Kind::COLUMN_TARGET_LIST).or_else(|| node.child(Kind::COLUMN_REF_LIST))?;
    Some(list.plain_names(Kind::COLUMN_NAME_REF))
}
