//! Predicts `TRUNCATE`, `LOCK`, `VACUUM`, `CLUSTER`, `REINDEX` and `REFRESH`.

use std::collections::HashSet;

use squawk_syntax::ast::{self, AstNode};

use super::{Done, Predictor, indexes::with_concurrently};
use crate::{
    analysis::forecast::{
        Lock,
        stop::{Required, Stop},
        world::{Id, ObjectKey, TableKind, event, reachable},
    },
    sql::{Kind, Node, Tree},
};

/// `ANALYZE` samples this many pages at the default statistics target.
const SAMPLED_PAGES: i64 = 30_000;

impl Predictor {
    pub(super) fn truncate(&mut self, node: &Node) -> Done {
        let mut tables = Vec::new();
        for named in node.descendants_of(Kind::TABLE_RELATION_NAME) {
            tables.extend(self.tables_reached(self.table(&named)?, &named));
        }
        let (mut seen, mut done): (HashSet<Id>, _) = (tables.iter().copied().collect(), 0);
        while let Some(&table) = tables.get(done) {
            for (key, _) in self.world.foreign_keys_to(table) {
                if !seen.contains(&key.table) && !node.has(Kind::CASCADE) {
                    self.fail(format!(
                        "{} refers to it. Truncate that too, or add CASCADE.",
                        self.world.name_of(key.table)
                    ));
                }
                tables.extend(
                    self.world
                        .with_partitions(key.table)
                        .into_iter()
                        .filter(|table| seen.insert(*table)),
                );
            }
            self.refuse_pending(&[table]);
            self.lock(table, Lock::AccessExclusive);
            self.replace_file(table);
            self.fire_triggers(table, event::TRUNCATE);
            if self.may_have_rows(table) && !self.world.table(table).is_new() {
                self.lose(format!(
                    "Every row of {}{}.",
                    self.world.name_of(table),
                    self.row_count(table)
                ));
            }
            self.world.table_mut(table).is_empty = true;
            done += 1;
        }
        Ok(())
    }

    pub(super) fn lock_table(&mut self, node: &Node) -> Done {
        let mode = node.child(Kind::LOCK_MODE_CLAUSE).and_then(|clause| clause.first_child());
        let lock = match mode.map(|mode| mode.kind()) {
            Some(Kind::ACCESS_SHARE) => Lock::AccessShare,
            Some(Kind::ROW_SHARE) => Lock::RowShare,
            Some(Kind::ROW_EXCLUSIVE) => Lock::RowExclusive,
            Some(Kind::SHARE_UPDATE_EXCLUSIVE) => Lock::ShareUpdateExclusive,
            Some(Kind::SHARE) => Lock::Share,
            Some(Kind::SHARE_ROW_EXCLUSIVE) => Lock::ShareRowExclusive,
            Some(Kind::EXCLUSIVE) => Lock::Exclusive,
            _ => Lock::AccessExclusive,
        };
        for named in node.descendants_of(Kind::RELATION_NAME) {
            let tables = self.tables_reached(self.table(&named)?, &named);
            self.lock_all(&self.through_views(tables), lock);
        }
        Ok(())
    }

    pub(super) fn vacuum(&mut self, node: &Node) -> Done {
        let vacuum = ast::Vacuum::cast(node.clone());
        self.step.needs_own_transaction = vacuum.is_some();
        let named = node.descendants_of(Kind::TABLE_RELATION_NAME);
        let is_full = vacuum.as_ref().is_some_and(ast::Vacuum::is_full);
        if named.is_empty() {
            self.step.blocks_otherwise = is_full;
            return Err(every_table());
        }
        for named in named {
            let id = self.table(&named)?;
            let is_deep = self.world.table(id).is_partitioned() || self.world.version >= 18;
            if vacuum.is_none() {
                // ANALYZE samples a table's children too, for the statistics of the whole.
                for table in self.world.with_descendants(id) {
                    self.guess_scan(table, self.world.table(table).pages <= SAMPLED_PAGES);
                }
            }
            for table in if is_deep { self.tables_reached(id, &named) } else { vec![id] } {
                self.lock(
                    table,
                    if is_full { Lock::AccessExclusive } else { Lock::ShareUpdateExclusive },
                );
                if is_full {
                    self.rewrite(table);
                } else if vacuum.is_some() {
                    self.guess_scan(table, true);
                }
            }
        }
        Ok(())
    }

    pub(super) fn cluster(&mut self, node: &Node) -> Done {
        let Some(named) = node.descendants_of(Kind::TABLE_NAME_REF).pop() else {
            (self.step.needs_own_transaction, self.step.blocks_otherwise) = (true, true);
            return Err(every_table());
        };
        let id = self.table(&named)?;
        self.refuse_pending(&[id]);
        self.step.needs_own_transaction = self.world.table(id).is_partitioned();
        for table in self.world.with_partitions(id) {
            self.lock(table, Lock::AccessExclusive);
            self.rewrite(table);
        }
        Ok(())
    }

    pub(super) fn reindex(&mut self, node: &Node) -> Done {
        let is_concurrent =
            ast::Reindex::cast(node.clone()).is_some_and(|reindex| reindex.is_concurrently());
        let index =
            node.descendants_of(Kind::INDEX_REF).pop().map(|name| self.index(&name)).transpose()?;
        let id = match (&index, node.descendants_of(Kind::TABLE_NAME_REF).pop()) {
            (Some(index), _) => index.table,
            (None, Some(named)) => self.table(&named)?,
            (None, None) => {
                (self.step.needs_own_transaction, self.step.blocks_otherwise) =
                    (true, !is_concurrent);
                return Err(every_table());
            }
        };
        self.step.needs_own_transaction = self.world.table(id).is_partitioned();
        for table in self.world.with_partitions(id) {
            let rebuilt = index.as_ref().map_or(table, |index| index.id);
            self.rebuilt.insert(ObjectKey::relation(rebuilt), self.step.number);
            let has_index = self
                .world
                .with_defining_parents(table)
                .iter()
                .any(|own| !self.world.table(*own).indexes.is_empty())
                || !self.world.table(table).has_known_columns;
            match (is_concurrent, has_index) {
                (true, _) => self.lock_concurrently(table, Lock::AccessExclusive),
                (false, true) => self.lock_index(table, Lock::Share),
                (false, false) => self.lock(table, Lock::Share),
            }
            if has_index {
                self.scan(table);
            }
        }
        let mut chosen = self
            .world
            .indexes_of(id)
            .filter(|own| index.as_ref().is_none_or(|index| index.id == own.id));
        let has_exclusion = chosen.any(|own| own.constraint.is_some() && !own.is_unique);
        if !is_concurrent
            && !has_exclusion
            && !node.has_descendant(Kind::REINDEX_OPTION_CONCURRENTLY)
        {
            self.step.safer =
                with_concurrently(node, &[Kind::INDEX_KW, Kind::TABLE_KW]).into_iter().collect();
        }
        Ok(())
    }

    pub(super) fn refresh(&mut self, node: &Node) -> Done {
        let id = self.table(&node.required(Kind::VIEW_REF)?)?;
        let has_key = self
            .world
            .indexes_of(id)
            .any(|index| index.is_unique && index.is_valid && index.is_plain());
        let (is_emptied, was_unfilled) =
            (node.has(Kind::WITH_NO_DATA), self.world.table(id).is_empty);
        if node.has(Kind::CONCURRENTLY_KW) {
            self.lock(id, Lock::Exclusive);
            self.scan(id);
            if !has_key || was_unfilled {
                self.fail("CONCURRENTLY needs a view that is filled, and a unique index on plain columns of it.");
            }
        } else {
            self.lock(id, Lock::AccessExclusive);
            self.replace_file(id);
        }
        self.world.table_mut(id).is_empty = is_emptied;
        self.rebuilt.insert(ObjectKey::relation(id), self.step.number);
        if is_emptied {
            self.warn("The view cannot be read until it is refreshed again.");
            return Ok(());
        } else if !node.has(Kind::CONCURRENTLY_KW) {
            self.scan(id);
            self.step.safer = with_concurrently(node, &[Kind::VIEW_KW])
                .filter(|_| has_key && !was_unfilled)
                .into_iter()
                .collect();
        }
        let reads = self
            .world
            .table(id)
            .reads
            .iter()
            .flat_map(|table| self.world.with_descendants(*table))
            .collect();
        self.check_calls_in_view(id);
        for table in self.through_views(reads) {
            if self.world.table(table).kind == TableKind::View {
                self.check_calls_in_view(table);
            }
            self.guess_scan(table, true);
        }
        Ok(())
    }

    /// Lists `tables`, and then all that the views among them read.
    pub(super) fn through_views(&self, tables: Vec<Id>) -> Vec<Id> {
        reachable(tables, |id| {
            let table = self.world.table(id);
            let reads = if table.kind == TableKind::View { table.reads.as_slice() } else { &[] };
            reads.iter().flat_map(|id| self.world.with_descendants(*id))
        })
    }
}

fn every_table() -> Stop {
    Stop::Unknown("It works on many tables in turn, which the review does not list.".into())
}
