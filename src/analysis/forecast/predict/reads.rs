//! Finds the tables that a query reads. The planner chooses how much of each it reads, so that part
//! is a guess.

use super::Predictor;
use crate::{
    analysis::forecast::{
        Lock,
        conditions::{Bound, Test, conditions},
        world::{Id, TableKind},
    },
    sql::{Ctes, Kind, Node, Tree},
};

/// At the planner's default costs, using an index takes about this much, mostly for two pages read
/// at random. A page read in order costs 1.
const INDEX_COST: f64 = 8.3;
/// This is the planner's default cost for reading a row and testing it.
const ROW_COST: f64 = 0.0125;

/// Why Postgres reads a query, which decides what it locks.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Run,
    /// The query is only parsed, as for a view.
    Define,
    /// The query is in a function's body, where views are expanded too. A name that is missing may
    /// be a variable.
    Check,
    /// This is like `Check`, but Postgres insists that every relation exists.
    Validate,
}

/// What a WHERE says of one table's columns.
pub type Filter = Vec<(String, Test)>;

impl Predictor {
    /// Records the locks and scans of the queries in `node`, and lists the relations that they
    /// name.
    pub(super) fn read(&mut self, node: &Node, purpose: Purpose) -> Vec<Id> {
        let (ctes, mut named) = (Ctes::of(node), Vec::new());
        for item in node.descendants() {
            let owner = item.parent().map(|parent| parent.kind());
            let is_written = matches!(
                item.kind(),
                Kind::RELATION_NAME | Kind::RELATION_NAME_REF | Kind::TABLE_RELATION_NAME
            ) && matches!(
                owner,
                Some(Kind::INSERT | Kind::UPDATE | Kind::DELETE | Kind::MERGE)
            );
            let is_read = item.kind() == Kind::RELATION_FROM_ITEM
                || (item.kind() == Kind::RELATION_NAME && owner == Some(Kind::TABLE));
            let is_cte = || {
                item.descendants()
                    .find_map(squawk_syntax::ast::AstNode::cast)
                    .is_some_and(|path| ctes.include(&path))
            };
            if !(is_written && purpose != Purpose::Run || is_read && !is_cte()) {
                continue;
            }
            let found = self.table(&item);
            let is_catalogue = item
                .path()
                .is_some_and(|name| name.schema.as_deref() == Some("information_schema"));
            let Some(id) = (if purpose == Purpose::Check || is_catalogue {
                found.ok()
            } else {
                self.record_stop(found)
            }) else {
                continue;
            };
            named.push(id);
            match purpose {
                _ if is_written => self.lock(id, Lock::RowExclusive),
                Purpose::Define => self.lock(id, Lock::AccessShare),
                Purpose::Check | Purpose::Validate
                    if self.world.table(id).kind != TableKind::View =>
                {
                    self.lock(id, Lock::AccessShare)
                }
                Purpose::Check | Purpose::Validate => {
                    self.lock_all(&self.through_views(vec![id]), Lock::AccessShare)
                }
                Purpose::Run => self.read_rows(id, &item),
            }
        }
        named
    }

    fn read_rows(&mut self, id: Id, item: &Node) {
        let is_query = |node: &Node| {
            matches!(
                node.kind(),
                Kind::SELECT
                    | Kind::SELECT_INTO
                    | Kind::TABLE
                    | Kind::UPDATE
                    | Kind::DELETE
                    | Kind::MERGE
            )
        };
        let Some(query) = item.ancestors().find(is_query) else { return };
        if !query.child(Kind::SELECT_CLAUSE).is_none_or(|clause| self.world.meter.affords(&clause))
        {
            return;
        }
        let filter = self.filter(&query, item);
        let needs_all =
            [Kind::ORDER_BY_CLAUSE, Kind::GROUP_BY_CLAUSE].into_iter().any(|kind| query.has(kind))
                || query
                    .child(Kind::SELECT_CLAUSE)
                    .is_some_and(|targets| targets.has_descendant(Kind::CALL_EXPR));
        let first_sorted = query
            .child(Kind::ORDER_BY_CLAUSE)
            .and_then(|order| order.column_names().into_iter().next());
        let is_in_order = first_sorted.is_some_and(|column| self.is_indexed(id, &column));
        let is_limited = query.has(Kind::LIMIT_CLAUSE) && (!needs_all || is_in_order);
        let lock = if query.has(Kind::LOCKING_CLAUSE) { Lock::RowShare } else { Lock::AccessShare };
        for table in self.through_views(self.unpruned_tables(id, item, &filter)) {
            self.lock(table, lock);
            if self.world.table(table).kind == TableKind::View {
                self.check_calls_in_view(table);
            }
            self.guess_scan(table, !is_limited && !self.is_narrowed(table, &filter));
        }
    }

    /// Finds what the `WHERE` of `query` requires of the table that `item` names.
    pub(super) fn filter(&self, query: &Node, item: &Node) -> Filter {
        let own = item.exposed_name();
        let clause =
            query.child(Kind::WHERE_CLAUSE).filter(|clause| self.world.meter.affords(clause));
        let condition = clause.and_then(|clause| clause.expression());
        let tests = condition
            .iter()
            .flat_map(conditions)
            .filter(|(column, _)| column.schema.is_none() || column.schema == own);
        tests.map(|(column, test)| (column.name, test)).collect()
    }

    /// Lists the table, and those below it that may hold a row which passes `filter`.
    pub(super) fn unpruned_tables(&self, id: Id, item: &Node, filter: &Filter) -> Vec<Id> {
        if item.has(Kind::ONLY_KW) || !self.world.table(id).is_partitioned() {
            return self.tables_reached(id, item);
        }
        let (mut found, mut done) = (vec![id], 0);
        while let Some(&parent) = found.get(done) {
            let key = self.key_column(parent);
            let on_key = filter.iter().filter(|(column, _)| Some(column) == key.as_ref());
            let tests: Vec<Test> =
                on_key.map(|(_, test)| test.clone()).chain([Test::NotNull]).collect();
            let children = self.world.table(parent).children.iter().copied();
            let values: usize = tests.iter().map(Test::size).sum();
            let bound =
                |child: &Id| self.world.table(*child).bound.as_ref().unwrap_or(&Bound::Other);
            self.world.meter.charge_work(
                values * children.clone().map(|child| bound(&child).size()).sum::<usize>() / 4,
            );
            let has_home =
                |tests: &[Test]| children.clone().any(|child| bound(&child).includes(tests));
            let are_placed = |test: &Test| matches!(test, Test::OneOf(values) if values.iter().all(|value| has_home(&[Test::OneOf(vec![value.clone()]), Test::NotNull])));
            found.extend(children.clone().filter(|child| match bound(child) {
                Bound::Default => !has_home(&tests) && !tests.iter().any(are_placed),
                bound => !bound.excludes(&tests),
            }));
            done += 1;
        }
        found
    }

    /// Says whether an index is likely to be used to find the rows.
    pub(super) fn is_narrowed(&self, table: Id, filter: &Filter) -> bool {
        let is_selective = |test: &Test| !matches!(test, Test::NotNull | Test::NoneOf(_));
        !self.is_tiny(table)
            && filter
                .iter()
                .any(|(column, test)| is_selective(test) && self.is_indexed(table, column))
    }

    /// Says whether reading the whole table costs less than using an index.
    pub(super) fn is_tiny(&self, table: Id) -> bool {
        let table = self.world.table(table);
        table.rows.is_some_and(|rows| table.pages as f64 + rows as f64 * ROW_COST < INDEX_COST)
    }

    fn is_indexed(&self, table: Id, column: &str) -> bool {
        self.world.with_defining_parents(table).into_iter().any(|table| {
            let position = self.world.table(table).positions.get(column);
            let mut indexes = self
                .world
                .indexes_of(table)
                .filter(|index| index.is_valid && !index.shape.is_partial);
            position.is_some() && indexes.any(|index| index.shape.keys.first() == position)
        })
    }
}
