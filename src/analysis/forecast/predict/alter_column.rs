//! Predicts `DROP COLUMN`, and each `ALTER COLUMN` except a change of type, which is in `retype`.

use super::{Done, Predictor, SaferSql, alter_table::Target, default_names::default_name};
use crate::{
    analysis::forecast::{
        conditions::Test,
        stop::{Required, Stop},
        world::{Class, Column, Id, ObjectKey, Rule},
    },
    db::catalogue::Generation,
    sql::{Kind, Node, Tree, quote_if_needed},
};

impl Predictor {
    pub(super) fn alter_column(&mut self, target: &Target, node: &Node) -> Result<SaferSql, Stop> {
        use Kind::*;
        let name = node.required(COLUMN_NAME_REF)?.plain_name();
        let change = node.last_child().ok_or_else(Stop::unmodelled)?;
        let column = self.column(target.id, &name)?;
        let is_partitioned = self.world.table(target.id).is_partitioned();
        let reaches_children = match change.kind() {
            SET_OPTIONS | RESET_OPTIONS | SET_OPTIONS_LIST | ALTER_OPTION_LIST
            | SET_COMPRESSION => false,
            ADD_GENERATED
            | DROP_IDENTITY
            | SET_GENERATED
            | SET_GENERATED_OPTIONS
            | SET_SEQUENCE_OPTION
            | RESTART => is_partitioned && self.world.version >= 17,
            SET_NOT_NULL => !(column.is_not_null && is_partitioned && self.world.version < 18),
            _ => true,
        };
        let tables = if reaches_children { target.family.clone() } else { vec![target.id] };
        match change.kind() {
            SET_NOT_NULL if column.is_not_null && self.world.version >= 18 => return Ok(None),
            DROP_NOT_NULL
                if !column.is_not_null
                    && self.world.version >= 18
                    && self.not_null_of(target.id, &column).is_none() =>
            {
                return Ok(None);
            }
            _ => self.lock_all(&tables, target.lock),
        }
        match change.kind() {
            SET_TYPE => self.retype(target, &column, &change)?,
            SET_NOT_NULL => return Ok(self.set_not_null(target, &tables, &name, None)),
            DROP_NOT_NULL => self.drop_not_null(&tables, &column),
            SET_DEFAULT | DROP_DEFAULT => {
                for key in self.column_keys(&tables, &name) {
                    self.world.remove(key.of_default());
                    if let Some(value) = change.expression() {
                        self.define_default(key, &value);
                    }
                }
                if let Some(value) = change.expression() {
                    self.check_default(target.id, &name, &value);
                } else if column.has_default && column.is_not_null && !column.is_new {
                    let (id, position) = (target.id, column.position);
                    let is_required = move |this: &Self| {
                        this.world
                            .table(id)
                            .columns
                            .get(&position)
                            .is_some_and(|own| own.is_not_null && !own.has_default)
                    };
                    let (_, whole) = self.world.describe(ObjectKey::column(id, position));
                    self.warn_while(
                        format!("An INSERT that leaves out {whole} fails from here on."),
                        is_required,
                    );
                }
                self.change_column(&tables, &name, |column| {
                    column.has_default = change.kind() == SET_DEFAULT
                });
            }
            SET_EXPRESSION => {
                self.needs_version(17, "SET EXPRESSION");
                self.check_immutable(
                    target.id,
                    &change.required_expression()?,
                    "A generated column",
                );
                self.rebuilt
                    .insert(ObjectKey::column(target.id, column.position), self.step.number);
                self.recompute(&tables, &column);
            }
            DROP_EXPRESSION => {
                for key in self.column_keys(&tables, &name) {
                    self.world.dependencies.forget(key, |needed, _| needed.class != Class::Type);
                }
                self.change_column(&tables, &name, |column| {
                    (column.generation, column.has_default) = (None, false)
                });
            }
            ADD_GENERATED => {
                self.own_sequence(ObjectKey::column(target.id, column.position), &change)
            }
            SET_COMPRESSION => self.needs_version(14, "SET COMPRESSION"),
            DROP_IDENTITY if column.is_identity => {
                let sequences = self.sequences_of(ObjectKey::column(target.id, column.position));
                self.drop_objects(
                    &sequences.into_iter().map(ObjectKey::relation).collect::<Vec<_>>(),
                    &change,
                );
                self.change_column(&tables, &name, |column| {
                    (column.is_identity, column.has_default) = (false, false)
                });
            }
            RESTART | SET_SEQUENCE_OPTION | SET_GENERATED_OPTIONS => self.warn_of_reuse(&change),
            DROP_IDENTITY | SET_GENERATED | SET_STATISTICS | SET_STORAGE | SET_OPTIONS
            | RESET_OPTIONS | SET_OPTIONS_LIST | ALTER_OPTION_LIST => {}
            _ => return Err(Stop::unmodelled()),
        }
        Ok(None)
    }

    /// Makes a column of `tables` `NOT NULL`. That scans each table whose constraints do not
    /// already prove it.
    pub(super) fn set_not_null(
        &mut self,
        target: &Target,
        tables: &[Id],
        name: &str,
        given: Option<String>,
    ) -> SaferSql {
        let is_proved = |table: Id| {
            let known = if self.world.table(table).has_known_columns { table } else { target.id };
            self.world.tests_of(known, name).contains(&Test::NotNull)
        };
        let unproved: Vec<Id> = tables.iter().copied().filter(|table| !is_proved(*table)).collect();
        let has_hidden_check = |table: &Id| {
            let position =
                self.world.table(*table).positions.get(name).copied().unwrap_or_default();
            let mut checks =
                self.world.constraints_of(*table).filter(|check| check.columns.contains(&position));
            checks.any(|check| matches!(check.rule, Rule::Check { tests: None, .. }))
        };
        if unproved.iter().any(has_hidden_check) {
            self.unknown("A CHECK on the column cannot be read now, and may spare the scan.");
        }
        unproved.iter().for_each(|table| self.scan(*table));
        if self.world.table(target.id).column(name).is_some_and(|column| column.is_all_null) {
            self.refuse_nulls(tables, name);
        }
        let is_slow = unproved.iter().any(|table| self.world.table(*table).has_storage());
        let safer = is_slow.then(|| self.not_null_in_steps(target, name));
        self.mark_not_null(tables, name, given, true);
        safer
    }

    pub(super) fn not_null_in_steps(&self, target: &Target, name: &str) -> Vec<String> {
        let (alter, column) = (&target.alter, quote_if_needed(name));
        let last = format!("{alter} ALTER COLUMN {column} SET NOT NULL");
        self.with_proof(target.id, alter, &format!("{column} IS NOT NULL"), last)
    }

    /// Puts `statement` between the steps that add and drop a `CHECK`, which spares it a scan.
    pub(super) fn with_proof(
        &self,
        table: Id,
        alter: &str,
        condition: &str,
        statement: String,
    ) -> Vec<String> {
        let own = self.world.table(table);
        let check = quote_if_needed(&default_name(&own.name, &[], "proof", |name| {
            own.constraints.contains_key(name)
        }));
        let scope = if alter.starts_with("ALTER TABLE ONLY ") && !own.children.is_empty() {
            " NO INHERIT"
        } else {
            ""
        };
        vec![
            format!("{alter} ADD CONSTRAINT {check} CHECK ({condition}){scope} NOT VALID"),
            format!("{alter} VALIDATE CONSTRAINT {check}"),
            statement,
            format!("{alter} DROP CONSTRAINT {check}"),
        ]
    }

    /// Records `NOT NULL` in the model. From PostgreSQL 18 on that is a constraint, which is named
    /// after the first of `tables`.
    pub(super) fn mark_not_null(
        &mut self,
        tables: &[Id],
        name: &str,
        given: Option<String>,
        is_valid: bool,
    ) {
        self.change_column(tables, name, |column| column.is_not_null |= is_valid);
        let Some(&first) = tables.first().filter(|_| self.world.version >= 18) else { return };
        let constraint =
            given.unwrap_or_else(|| self.constraint_name(first, &[name.to_owned()], "not_null"));
        for ObjectKey { id: table, position, .. } in
            self.column_keys(&self.with_own_copies(tables), name)
        {
            let column = Column { position, ..Column::default() };
            match self.not_null_of(table, &column) {
                Some(id) => drop(
                    self.world.constraints.entry(id).and_modify(|own| own.is_valid |= is_valid),
                ),
                None => drop(self.world.add_constraint(
                    table,
                    &constraint,
                    &[position],
                    is_valid,
                    Rule::NotNull,
                )),
            }
        }
    }

    fn not_null_of(&self, table: Id, column: &Column) -> Option<Id> {
        let dependents = self.world.dependencies.of(ObjectKey::column(table, column.position));
        let constraints = dependents.filter(|(key, _)| key.class == Class::Constraint);
        let mut constraints =
            constraints.filter_map(|(key, _)| self.world.constraints.get(&key.id));
        constraints.find(|found| matches!(found.rule, Rule::NotNull)).map(|found| found.id)
    }

    fn drop_not_null(&mut self, tables: &[Id], column: &Column) {
        let is_in_key = |table: &Id| {
            let mut keys = self
                .world
                .constraints_of(*table)
                .filter(|key| matches!(key.rule, Rule::PrimaryKey));
            keys.any(|key| key.columns.contains(&column.position))
        };
        if tables.first().is_some_and(is_in_key) {
            self.fail(format!("Column {} is in the primary key.", quote_if_needed(&column.name)));
        }
        for ObjectKey { id: table, position, .. } in self.column_keys(tables, &column.name) {
            if let Some(id) = self.not_null_of(table, &Column { position, ..Column::default() }) {
                self.world.remove(ObjectKey::of(Class::Constraint, id));
            }
        }
        self.change_column(tables, &column.name, |column| column.is_not_null = false);
    }

    fn recompute(&mut self, tables: &[Id], column: &Column) {
        for &table in tables {
            let is_checked = |table| {
                let position = self.world.table(table).positions.get(&column.name);
                self.world
                    .constraints_of(table)
                    .any(|check| position.is_some_and(|own| check.columns.contains(own)))
            };
            match column.generation {
                Some(Generation::Stored) => self.rewrite(table),
                Some(Generation::Virtual) if is_checked(table) => self.scan(table),
                Some(Generation::Virtual) => {}
                None => {
                    self.fail(format!("Column {} is not generated.", quote_if_needed(&column.name)))
                }
            }
        }
    }

    pub(super) fn drop_column(&mut self, target: &Target, node: &Node) -> Done {
        let name = node.required(Kind::COLUMN_NAME_REF)?.plain_name();
        let Some(column) = self.if_exists(node, self.column(target.id, &name))? else {
            return Ok(());
        };
        self.refuse_inherited_or_key_column(target, &column);
        // A child keeps a column that it declares too, and its own children are then left alone.
        let (mut losers, mut done) = (vec![target.id], 0);
        while let Some(&parent) = losers.get(done) {
            for child in self.world.table(parent).children.clone() {
                self.lock(child, target.lock);
                let is_kept = self.world.table(child).column(&name).is_some_and(|own| own.is_local);
                losers.extend((!is_kept && target.family.len() > 1).then_some(child));
            }
            done += 1;
        }
        let keys = self.column_keys(&losers, &name);
        self.drop_objects(&keys, node);
        // A child that keeps the column now has it as its own.
        for child in losers
            .iter()
            .flat_map(|table| self.world.table(*table).children.clone())
            .collect::<Vec<_>>()
        {
            if self.world.table(child).column(&name).is_some() {
                self.mark_inherited(child);
            }
        }
        Ok(())
    }

    /// Postgres does not drop or retype a column that is inherited or is part of a partition key.
    pub(super) fn refuse_inherited_or_key_column(&mut self, target: &Target, column: &Column) {
        let is_key =
            |key: &ObjectKey| self.world.table(key.id).partition_key.contains(&key.position);
        if self.column_keys(&target.family, &column.name).iter().any(is_key) {
            self.fail(format!(
                "Column {} is part of a partition key.",
                quote_if_needed(&column.name)
            ));
        } else if column.is_inherited {
            self.fail(format!(
                "Column {} is inherited. Change it in the parent.",
                quote_if_needed(&column.name)
            ));
        }
    }

    /// Finds the column of that name in each of `tables`.
    pub(super) fn column_keys(&self, tables: &[Id], name: &str) -> Vec<ObjectKey> {
        let key = |table: &Id| {
            Some(ObjectKey::column(*table, self.world.table(*table).column(name)?.position))
        };
        tables.iter().filter_map(key).collect()
    }

    pub(super) fn change_column(
        &mut self,
        tables: &[Id],
        name: &str,
        change: impl Fn(&mut Column),
    ) {
        for table in tables {
            self.world.table_mut(*table).column_mut(name).map(&change);
        }
    }
}
