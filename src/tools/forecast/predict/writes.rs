//! `INSERT`, `UPDATE`, `DELETE`, `MERGE` and `COPY`, alone or within a query.

use super::{
    Done, Predictor,
    foreign_keys::Change,
    reads::{Filter, Purpose},
};
use crate::tools::forecast::{
    Lock,
    conditions::Test,
    syntax::{Kind, Node, Stop, Tree, quoted},
    world::{Class, Id, TableKind, event},
};

impl Predictor {
    pub(super) fn query(&mut self, node: &Node) -> Done {
        for part in node.descendants() {
            match part.kind() {
                Kind::INSERT => {
                    let id = self.table(&part.part(Kind::RELATION_NAME_REF)?)?;
                    self.insert(id, &part, &self.values_of(id, &part))?;
                }
                Kind::UPDATE | Kind::DELETE | Kind::MERGE => self.change_rows(&part)?,
                Kind::COPY => self.copy(&part)?,
                _ => {}
            }
        }
        self.read(node, Purpose::Run);
        self.check_calls(node);
        self.follow_set_config(node);
        Ok(())
    }

    /// Of which `node` has only the first.
    pub(super) fn insert_rows_unseen(&mut self, node: &Node) -> Done {
        self.check_calls(node);
        self.insert(self.table(&node.part(Kind::RELATION_NAME_REF)?)?, node, &Filter::new())
    }

    fn insert(&mut self, id: Id, node: &Node, values: &Filter) -> Done {
        let own = self.world.table(id);
        let tables = if own.is_partitioned() { self.surviving(id, node, values) } else { vec![id] };
        let mut given = listed_columns(node);
        if let Some(given) = &mut given {
            self.columns(id, given)?;
            given.extend(
                own.columns
                    .values()
                    .filter(|column| column.has_default)
                    .map(|column| column.name.clone()),
            );
        }
        self.write(id, &tables, event::INSERT);
        self.lock_all(&self.world.lineage(id), Lock::AccessShare);
        tables.iter().for_each(|table| self.check_references(*table, given.as_deref()));
        self.fill(id);
        if let Some(update) = node.within(Kind::CONFLICT_DO_UPDATE_SET).pop() {
            self.update(id, &tables, &update)?;
        }
        Ok(())
    }

    /// The values that an INSERT gives to each column, where they are all constants.
    fn values_of(&self, id: Id, node: &Node) -> Filter {
        let table = self.world.table(id);
        let rows: Vec<Vec<Node>> = node
            .each(Kind::VALUES)
            .iter()
            .flat_map(|values| values.within(Kind::ROW))
            .map(|row| row.expressions())
            .collect();
        let names = listed_columns(node)
            .unwrap_or_else(|| table.columns.values().map(|column| column.name.clone()).collect());
        let column = |(place, name): (usize, String)| {
            let values =
                rows.iter().map(|row| row.get(place)?.constant()).collect::<Option<Vec<_>>>()?;
            Some((name, Test::OneOf(values)))
        };
        names
            .into_iter()
            .enumerate()
            .filter(|_| table.is_partitioned() && !rows.is_empty())
            .filter_map(column)
            .collect()
    }

    fn copy(&mut self, node: &Node) -> Done {
        if node.holds(Kind::COPY_PROGRAM) {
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
        let named = node
            .child(Kind::RELATION_NAME)
            .or_else(|| node.child(Kind::TABLE_RELATION_NAME))
            .ok_or_else(Stop::unmodelled)?;
        let id = self.table(&named)?;
        let filter = self.filter(node, &named);
        let tables = self.surviving(id, &named, &filter);
        let is_whole = node.kind() != Kind::MERGE
            && !node.has(Kind::WHERE_CLAUSE)
            && !node.has(Kind::WHERE_CURRENT_OF);
        let is_valued = tables
            .iter()
            .any(|table| !self.world.table(*table).is_new() && !self.world.table(*table).is_empty);
        let (name, count) = (self.world.name_of(id), self.row_count(id));
        self.lock_all(&tables, Lock::RowExclusive);
        for &table in &tables {
            match is_whole {
                true => self.scan(table),
                false => self.guess_scan(table, !self.is_narrowed(table, &filter)),
            }
        }
        if is_whole && is_valued {
            self.step.blocks_otherwise = true;
            self.warn(format!("It locks every row of {name} against other writers until the commit. On a large table, work in batches."));
        }
        if node.kind() == Kind::MERGE {
            self.needs_version(15, "MERGE");
        }
        if node.kind() == Kind::DELETE || node.holds(Kind::MERGE_DELETE) {
            match is_whole {
                _ if !is_valued => {}
                true => self.lose(format!("Every row of {name}{count}.")),
                false => self.lose(format!("The rows of {name} that match.")),
            }
            self.write(id, &tables, event::DELETE);
            tables.iter().for_each(|table| self.spread(*table, Change::Delete));
            tables
                .iter()
                .filter(|_| is_whole)
                .for_each(|table| self.world.table_mut(*table).is_empty = true);
        }
        let updates = if node.kind() == Kind::UPDATE {
            vec![node.clone()]
        } else {
            node.within(Kind::MERGE_UPDATE)
        };
        for update in &updates {
            let is_null_test = |column: &str| {
                node.child(Kind::WHERE_CLAUSE).is_some_and(|clause| only_fills(&clause, column))
            };
            for (column, reads_itself) in assignments(update) {
                let is_filled = self.world.table(id).column(&column).is_some_and(|own| own.is_new)
                    || is_null_test(&column);
                match is_whole && !reads_itself {
                    _ if is_filled || !is_valued => {}
                    true => self.lose(format!(
                        "Every value of {name}.{}, which it overwrites{count}.",
                        quoted(&column)
                    )),
                    false => self.warn(format!(
                        "It overwrites values of {name}.{}, and the old ones are not kept.",
                        quoted(&column)
                    )),
                }
            }
            self.update(id, &tables, update)?;
        }
        node.within(Kind::MERGE_INSERT)
            .iter()
            .try_for_each(|insert| self.insert(id, insert, &Filter::new()))
    }

    fn update(&mut self, id: Id, tables: &[Id], node: &Node) -> Done {
        let names: Vec<String> = assignments(node).into_iter().map(|(name, _)| name).collect();
        self.columns(id, &names)?;
        self.write(id, tables, event::UPDATE);
        for &table in tables {
            self.check_references(table, Some(&names));
            self.spread(table, Change::Update(self.world.table(table).positions_of(&names)));
        }
        names
            .iter()
            .for_each(|name| self.change_column(tables, name, |column| column.is_all_null = false));
        Ok(())
    }

    fn write(&mut self, id: Id, tables: &[Id], events: u8) {
        self.lock_all(&self.through_views(tables.to_vec()), Lock::RowExclusive);
        tables.iter().for_each(|table| self.fire(*table, events));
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

    pub(super) fn fire(&mut self, table: Id, events: u8) {
        let fired = self
            .world
            .triggers_on(table)
            .find(|trigger| trigger.is_enabled && trigger.events & events != 0);
        if let Some(trigger) = fired.filter(|_| self.world.settings.fires_triggers) {
            let reason = format!(
                "It fires the trigger {} on {}, which can do anything.",
                quoted(&trigger.name),
                self.world.name_of(table)
            );
            self.unknown(reason);
        }
    }

    /// After rows may have been added.
    pub(super) fn fill(&mut self, id: Id) {
        for table in self.world.partitions(id) {
            let table = self.world.table_mut(table);
            table.is_empty = false;
            table.columns.values_mut().for_each(|column| column.is_all_null = false);
        }
    }
}

fn listed_columns(node: &Node) -> Option<Vec<String>> {
    let list =
        node.child(Kind::COLUMN_TARGET_LIST).or_else(|| node.child(Kind::COLUMN_REF_LIST))?;
    Some(list.words(Kind::COLUMN_NAME_REF))
}

/// Each column that the SET of `node` assigns, and whether its new value is made from its old one.
fn assignments(node: &Node) -> Vec<(String, bool)> {
    let items = node
        .each(Kind::SET_CLAUSE)
        .into_iter()
        .flat_map(|clause| clause.each(Kind::SET_COLUMN_LIST))
        .flat_map(|list| list.children());
    let assigned = items.flat_map(|item| {
        let (targets, read) = (
            item.first_child(),
            item.last_child().map(|value| value.column_words()).unwrap_or_default(),
        );
        let names = targets.map(|targets| targets.words(Kind::COLUMN_NAME_REF)).unwrap_or_default();
        names.into_iter().map(move |name| (name.clone(), read.contains(&name)))
    });
    assigned.collect()
}

/// Whether the clause has `column IS NULL`, and no OR.
fn only_fills(clause: &Node, column: &str) -> bool {
    let tests = clause.within(Kind::BIN_EXPR);
    let is_null_test = |test: &Node| match test.expressions().as_slice() {
        [left, right] => {
            test.has(Kind::IS_KW)
                && right.is_null()
                && left.reference().is_some_and(|found| found.name == column)
        }
        _ => false,
    };
    tests.iter().any(is_null_test) && !tests.iter().any(|test| test.has(Kind::OR_KW))
}
