//! Predicts a new column, in `ADD COLUMN` or `CREATE TABLE`.

use super::{Predictor, SaferSql, alter_table::Target};
use crate::{
    analysis::forecast::{
        stop::{Required, Stop},
        world::{Class, Column, Id, ObjectKey, TableKind},
    },
    db::catalogue::Generation,
    sql::{
        Kind, Node, Tree, migration::IN_BATCHES, parse_statement, qualified, quote_if_needed,
        quote_literal,
    },
};

const MOST_COLUMNS: i16 = 1_600;
const SERIALS: [&str; 6] = ["smallserial", "serial", "bigserial", "serial2", "serial4", "serial8"];
pub const TABLE_CONSTRAINTS: [Kind; 6] = [
    Kind::CHECK_CONSTRAINT,
    Kind::PRIMARY_KEY_CONSTRAINT,
    Kind::UNIQUE_CONSTRAINT,
    Kind::EXCLUDE_CONSTRAINT,
    Kind::REFERENCES_CONSTRAINT,
    Kind::FOREIGN_KEY_CONSTRAINT,
];

impl Predictor {
    pub(super) fn add_column(&mut self, target: &Target, node: &Node) -> Result<SaferSql, Stop> {
        let name = node.required(Kind::COLUMN_NAME)?.plain_name();
        let exists = self.world.table(target.id).column(&name).is_some();
        if !self.may_create(
            node,
            exists,
            &format!("Column {} of {}", quote_if_needed(&name), self.world.name_of(target.id)),
        ) {
            return Ok(None);
        }
        if target.family.len() == 1 && !self.world.table(target.id).children.is_empty() {
            self.fail("A column must be added to the table's children too. Leave out ONLY.");
        } else if self.world.table(target.id).bound.is_some() {
            self.fail("A partition cannot have a column of its own. Add it to the parent.");
        }
        self.lock_all(&target.family, target.lock);
        let is_gained = |table: &Id| {
            let own = self.world.table(*table);
            own.shares_parent_definition || own.column(&name).is_none()
        };
        let gainers: Vec<Id> = target.family.iter().copied().filter(is_gained).collect();
        let column = self.define_column(&self.with_own_copies(&gainers), node)?;
        self.check_column(target.id, node);

        let default = node.child(Kind::DEFAULT_CONSTRAINT).and_then(|clause| clause.expression());
        default.iter().for_each(|default| self.check_calls(default));
        let of_domain =
            self.world.types.domains(&column.data_type).find_map(|domain| domain.default.clone());
        let value =
            default.clone().or_else(|| parse_statement(&format!("SELECT {}", of_domain.as_ref()?)));
        let is_volatile = value.as_ref().is_some_and(|value| self.is_volatile(value));
        let must_rewrite = takes_sequence(node)
            || column.generation == Some(Generation::Stored)
            || self.world.types.is_constrained(&column.data_type);
        let is_required = is_required(node);
        let forbids_null = is_required
            || self.world.types.domains(&column.data_type).any(|domain| domain.is_not_null);
        for &table in &gainers {
            if must_rewrite || is_volatile {
                self.rewrite(table);
            } else if is_required && (column.is_all_null || column.generation.is_some()) {
                self.scan(table);
            }
        }
        if must_rewrite || is_volatile {
            gainers.iter().for_each(|table| self.world.table_mut(*table).is_rewritten = true);
        }
        if forbids_null && column.is_all_null {
            self.refuse_nulls(&gainers, &name);
        }

        let backfill = match &default {
            Some(default) if is_volatile => {
                Some(self.backfill(target, node, &name, &default.sql()))
            }
            _ => self.serial_in_steps(target, node, &column),
        };
        let is_named = |clause: Node| clause.has(Kind::CONSTRAINT_NAME_CLAUSE);
        let mut is_possible = match &backfill {
            Some(_) => {
                !self.world.types.is_constrained(&column.data_type)
                    && !node.child(Kind::NOT_NULL_CONSTRAINT).is_some_and(is_named)
            }
            None => !(must_rewrite || is_volatile || is_required && column.is_all_null),
        };
        let (is_backfilled, mut later, mut kept) =
            (backfill.is_some(), backfill.unwrap_or_default(), Vec::new());
        for clause in node.children() {
            match clause.kind() {
                kind if TABLE_CONSTRAINTS.contains(&kind) => {
                    let scans = self.scans;
                    let steps = self.add_constraint(target, &clause, Some(&name))?;
                    is_possible &= steps.is_some() || self.scans == scans;
                    kept.extend(steps.is_none().then(|| clause.sql()));
                    later.extend(steps.into_iter().flatten());
                }
                Kind::DEFAULT_CONSTRAINT | Kind::NOT_NULL_CONSTRAINT if is_backfilled => {}
                Kind::PATH_TYPE if takes_sequence(node) => {
                    kept.push(self.world.types.built_in(&column.data_type).into())
                }
                _ => kept.push(clause.sql()),
            }
        }
        let first = format!("{} ADD COLUMN {}", target.alter, kept.join(" "));
        Ok((is_possible && !later.is_empty())
            .then(|| std::iter::once(first).chain(later).collect()))
    }

    /// Writes the steps that fill a new column without a rewrite. A default that is set later
    /// applies only to new rows, so the old ones are updated afterwards.
    fn backfill(&self, target: &Target, node: &Node, name: &str, default: &str) -> Vec<String> {
        let column = quote_if_needed(name);
        let mut steps = vec![
            format!("{} ALTER COLUMN {column} SET DEFAULT {default}", target.alter),
            format!(
                "UPDATE {IN_BATCHES} {} SET {column} = DEFAULT WHERE {column} IS NULL",
                self.world.name_of(target.id)
            ),
        ];
        if is_required(node) || takes_sequence(node) {
            steps.extend(self.not_null_in_steps(target, name));
        }
        steps
    }

    /// Writes the steps that add a serial column without a rewrite.
    fn serial_in_steps(&self, target: &Target, node: &Node, column: &Column) -> SaferSql {
        let table = self.world.table(target.id);
        if node.has_descendant(Kind::GENERATED_IDENTITY)
            || table.is_unlogged
            || table.owner.is_empty()
        {
            return None;
        }
        let mut owned =
            self.world.dependencies.of(*self.column_keys(&[target.id], &column.name).first()?);
        let (sequence, _) = owned.find(|(key, _)| {
            key.class == Class::Relation && self.world.table(key.id).kind == TableKind::Sequence
        })?;
        let (sequence, whole) = (self.world.name_of(sequence.id), self.world.name_of(target.id));
        let first = [
            format!(
                "CREATE SEQUENCE {sequence} AS {}",
                self.world.types.built_in(&column.data_type)
            ),
            format!("ALTER SEQUENCE {sequence} OWNER TO {}", quote_if_needed(&table.owner)),
            format!("ALTER SEQUENCE {sequence} OWNED BY {whole}.{}", quote_if_needed(&column.name)),
        ];
        let default = format!("nextval({})", quote_literal(&sequence));
        Some(first.into_iter().chain(self.backfill(target, node, &column.name, &default)).collect())
    }

    /// Adds the column to `tables`. The first declares it and the others inherit it. The caller
    /// adds its constraints.
    pub(super) fn define_column(&mut self, tables: &[Id], node: &Node) -> Result<Column, Stop> {
        let default = node.child(Kind::DEFAULT_CONSTRAINT).and_then(|clause| clause.expression());
        let generated = node.descendants_of(Kind::GENERATED_STORED).pop();
        let generation = generated.as_ref().map(|how| match how.has(Kind::STORED) {
            true => Generation::Stored,
            false => Generation::Virtual,
        });
        if generation == Some(Generation::Virtual) {
            self.needs_version(18, "A generated column without STORED");
        }
        let data_type = self.data_type(node);
        let has_value = match &default {
            Some(default) => !default.is_null(),
            None => self.world.types.domains(&data_type).any(|domain| domain.default.is_some()),
        };
        let column = Column {
            name: node.required(Kind::COLUMN_NAME)?.plain_name(),
            data_type,
            collation: collation_in(node),
            has_default: default.is_some() || takes_sequence(node) || generation.is_some(),
            generation,
            is_new: true,
            is_all_null: !has_value && !takes_sequence(node) && generation.is_none(),
            ..Column::default()
        };
        for (place, &table) in tables.iter().enumerate() {
            let own = Column { is_local: place == 0, is_inherited: place > 0, ..column.clone() };
            let key = self.world.append_column(table, own);
            if let Some(default) = &default {
                self.define_default(key, default);
            }
            for position in generated
                .iter()
                .flat_map(|how| self.world.table(table).positions_of(&how.column_names()))
                .collect::<Vec<_>>()
            {
                self.world.dependencies.needs(key, ObjectKey::column(table, position));
            }
            generated.iter().for_each(|how| self.depend_on_calls(key, how));
            if place == 0 && takes_sequence(node) {
                self.own_sequence(key, node);
            }
        }
        if is_required(node) || takes_sequence(node) {
            let named = node
                .child(Kind::NOT_NULL_CONSTRAINT)
                .and_then(|clause| clause.plain_names(Kind::CONSTRAINT_NAME).pop());
            self.mark_not_null(tables, &column.name, named, true);
        }
        Ok(column)
    }

    pub(super) fn define_default(&mut self, column: ObjectKey, value: &Node) {
        let key = column.of_default();
        self.world.dependencies.forget_definition(key);
        self.world.dependencies.belongs_to(key, column);
        self.depend_on_calls(key, value);
        self.note_created(key);
        let text = value.has_descendant(Kind::CALL_EXPR).then(|| self.metered(value.sql()).into());
        self.world
            .table_mut(column.id)
            .columns
            .entry(column.position)
            .and_modify(|own| own.default_with_calls = text);
    }

    /// Checks the expressions in a column's definition. Call it once the table has all its columns.
    pub(super) fn check_column(&mut self, table: Id, node: &Node) {
        let value = |kind| node.descendants_of(kind).pop().and_then(|clause| clause.expression());
        if let Some((default, name)) =
            value(Kind::DEFAULT_CONSTRAINT).zip(node.child(Kind::COLUMN_NAME))
        {
            self.check_default(table, &name.plain_name(), &default);
        }
        if let Some(generated) = value(Kind::GENERATED_STORED) {
            self.check_immutable(table, &generated, "A generated column");
        }
        if self.world.table(table).last_position > MOST_COLUMNS {
            self.fail(format!("A table can have {MOST_COLUMNS} columns, and dropped ones count."));
        }
    }

    /// Reports that every row of `tables` would have NULL in a column that forbids it.
    pub(super) fn refuse_nulls(&mut self, tables: &[Id], column: &str) {
        let find = |holds: fn(&Self, Id) -> bool| {
            let table = self.world.table(tables.iter().copied().find(|table| holds(self, *table))?);
            Some(qualified(&table.schema, &table.name))
        };
        let column = quote_if_needed(column);
        if let Some(table) = find(Self::has_rows) {
            self.fail(format!("{table} has rows, by its statistics, and {column} would be NULL in each. Give it a default."));
        } else if let Some(table) = find(Self::may_have_rows) {
            self.warn(format!(
                "It fails if {table} has any row, since {column} would be NULL in each."
            ));
        }
    }
}

fn is_required(column: &Node) -> bool {
    column.has(Kind::NOT_NULL_CONSTRAINT) || column.has(Kind::PRIMARY_KEY_CONSTRAINT)
}

fn takes_sequence(column: &Node) -> bool {
    let is_serial =
        |name: Node| SERIALS.contains(&name.sql().to_ascii_lowercase().trim_matches('"'));
    column.has_descendant(Kind::GENERATED_IDENTITY) || column.type_name().is_some_and(is_serial)
}

/// Finds the collation that a child of `node` names, unless that is the default one.
pub fn collation_in(node: &Node) -> Option<String> {
    let name = node.child(Kind::COLLATE)?.child(Kind::COLLATION_REF)?.path()?.name;
    (name != "default").then_some(name)
}
