//! Predicts the adding, validating and dropping of a table's constraints.

use super::{
    Done, Predictor, SaferSql, alter_table::Target, default_names::default_name,
    deferred::timing_of,
};
use crate::{
    analysis::forecast::{
        Lock,
        conditions::Test,
        stop::{Required, Stop},
        world::{Class, Id, ObjectKey, Reference, Rule},
    },
    sql::{Kind, Node, Tree, quote_if_needed},
};

impl Predictor {
    /// Adds any kind of constraint. `column` is given if the constraint is part of that column's
    /// definition.
    pub(super) fn add_constraint(
        &mut self,
        target: &Target,
        node: &Node,
        column: Option<&str>,
    ) -> Result<SaferSql, Stop> {
        if let Some(name) = given_name(node) {
            let exists = self.world.table(target.id).constraints.contains_key(&name);
            let what = format!(
                "Constraint {} of {}",
                quote_if_needed(&name),
                self.world.name_of(target.id)
            );
            if !self.may_create(node, exists && !self.world.table(target.id).is_new(), &what) {
                return Ok(None);
            }
        }
        if node.has(Kind::NOT_ENFORCED) {
            self.needs_version(18, "NOT ENFORCED");
        }
        // From PostgreSQL 17 on, every descendant is locked in case it is needed.
        if self.world.version >= 17 {
            self.lock_all(&target.family, target.lock);
        }
        match node.kind() {
            Kind::CHECK_CONSTRAINT => self.add_check(target, node),
            Kind::NOT_NULL_CONSTRAINT => self.add_not_null(target, node),
            Kind::FOREIGN_KEY_CONSTRAINT | Kind::REFERENCES_CONSTRAINT => {
                self.add_foreign_key(target, node, column)
            }
            Kind::PRIMARY_KEY_CONSTRAINT | Kind::UNIQUE_CONSTRAINT | Kind::EXCLUDE_CONSTRAINT => {
                self.add_unique(target, node, column)
            }
            _ => Err(Stop::unmodelled()),
        }
    }

    /// Chooses the name that Postgres would give to an unnamed constraint.
    pub(super) fn constraint_name(&self, table: Id, columns: &[String], label: &str) -> String {
        let table = self.world.table(table);
        let is_taken = |name: &str| {
            table.constraints.contains_key(name)
                || self.world.relations.get(&table.schema, name).is_some()
        };
        default_name(&table.name, columns, label, is_taken)
    }

    fn add_check(&mut self, target: &Target, node: &Node) -> Result<SaferSql, Stop> {
        let expression = node.required_expression()?;
        let words = expression.column_names();
        self.check_expression(target.id, &expression);
        let own = self.world.table(target.id);
        let columns =
            Some(own.names_of(&own.positions_of(&words))).filter(|columns| columns.len() == 1);
        let name = given_name(node).unwrap_or_else(|| {
            self.constraint_name(target.id, &columns.unwrap_or_default(), "check")
        });
        let (is_valid, is_inheritable) = (is_validated(node), !node.has(Kind::NO_INHERIT));
        for &table in target.family.iter().take(if is_inheritable { usize::MAX } else { 1 }) {
            self.lock(table, target.lock);
            // If a child already has a constraint of that name, Postgres merges the two.
            if table != target.id && self.world.table(table).constraints.contains_key(&name) {
                continue;
            }
            if is_valid {
                self.scan(table);
            }
            if self.world.table(table).shares_parent_definition
                || !self.world.meter.affords(&expression)
            {
                continue;
            }
            let rule = Rule::Check {
                tests: Some(self.world.tests_in(table, &expression)),
                is_inheritable,
            };
            let key = self.world.add_constraint(
                table,
                &name,
                &self.world.table(table).positions_of(&words),
                is_valid,
                rule,
            );
            self.depend_on_calls(key, &expression);
            self.note_created(key);
        }
        Ok(is_valid.then(|| validated_later(target, &name, &without_name(node))))
    }

    fn add_not_null(&mut self, target: &Target, node: &Node) -> Result<SaferSql, Stop> {
        self.needs_version(18, "NOT NULL as a table constraint");
        let column =
            self.column(target.id, &node.required(Kind::COLUMN_NAME_REF)?.plain_name())?.name;
        let name = given_name(node).unwrap_or_else(|| {
            self.constraint_name(target.id, std::slice::from_ref(&column), "not_null")
        });
        let tables =
            if node.has(Kind::NO_INHERIT) { vec![target.id] } else { target.family.clone() };
        if !is_validated(node) {
            self.mark_not_null(&tables, &column, Some(name), false);
            return Ok(None);
        }
        let safer = self.set_not_null(target, &tables, &column, Some(name.clone()));
        Ok(safer.map(|_| validated_later(target, &name, &without_name(node))))
    }

    pub(super) fn validate_constraint(&mut self, target: &Target, node: &Node) -> Done {
        let constraint = self.constraint(target.id, node)?;
        if constraint.is_valid {
            return Ok(());
        } else if let Some(reference) = constraint.reference() {
            self.lock_partitions(target.id, target.lock);
            self.lock(reference.table, Lock::RowShare);
            self.validate_key(target.id, &constraint.columns, reference.table);
        }
        for &table in
            target.family.iter().take(if constraint.is_inheritable() { usize::MAX } else { 1 })
        {
            self.lock(table, target.lock);
            let own = self.constraint_named(table, &constraint.name);
            let column =
                self.world.table(target.id).names_of(&constraint.columns).pop().unwrap_or_default();
            let is_not_null = matches!(constraint.rule, Rule::NotNull);
            let is_proved =
                is_not_null && self.world.tests_of(table, &column).contains(&Test::NotNull);
            if !own.as_ref().is_some_and(|own| own.is_valid) && !is_proved {
                self.scan(table);
            }
            if let Some(own) = own {
                self.world.constraints.entry(own.id).and_modify(|own| own.is_valid = true);
            }
            self.change_column(&[table], &column, |column| column.is_not_null |= is_not_null);
        }
        Ok(())
    }

    pub(super) fn alter_constraint(&mut self, target: &Target, node: &Node) -> Done {
        let constraint = self.constraint(target.id, node)?;
        let Some(reference) = constraint.reference() else {
            self.lock_all(&target.family, target.lock);
            return Err(Stop::unmodelled());
        };
        self.lock_partitions(target.id, target.lock);
        if !node.has(Kind::ENFORCED) && !node.has(Kind::NOT_ENFORCED) {
            let rule = Rule::ForeignKey(Reference { timing: timing_of(node), ..reference.clone() });
            self.world.constraints.entry(constraint.id).and_modify(|own| own.rule = rule);
        }
        if node.has(Kind::NOT_ENFORCED) {
            self.lock_partitions(reference.table, Lock::AccessExclusive);
        } else if node.has(Kind::ENFORCED) && !constraint.is_valid {
            self.lock_partitions(reference.table, Lock::ShareRowExclusive);
            self.validate_key(target.id, &constraint.columns, reference.table);
        } else {
            return Ok(());
        }
        self.needs_version(18, "ENFORCED");
        self.world
            .constraints
            .entry(constraint.id)
            .and_modify(|own| own.is_valid = node.has(Kind::ENFORCED));
        Ok(())
    }

    pub(super) fn drop_constraint(&mut self, target: &Target, node: &Node) -> Done {
        if self.world.table(target.id).is_partitioned() {
            self.lock_all(&target.family, target.lock);
        }
        let Some(constraint) = self.if_exists(node, self.constraint(target.id, node))? else {
            return Ok(());
        };
        self.refuse_pending(constraint.reference().map(|reference| reference.table).as_slice());
        let mut keys = vec![ObjectKey::of(Class::Constraint, constraint.id)];
        if constraint.is_inheritable() {
            let children: Vec<Id> = self.world.table(target.id).children.iter().copied().collect();
            self.lock_all(&[children, target.family.clone()].concat(), target.lock);
            let inherited = target
                .family
                .iter()
                .skip(1)
                .filter_map(|table| self.constraint_named(*table, &constraint.name));
            keys.extend(inherited.map(|own| ObjectKey::of(Class::Constraint, own.id)));
        }
        self.drop_objects(&keys, node);
        Ok(())
    }
}

pub fn given_name(constraint: &Node) -> Option<String> {
    constraint.child(Kind::CONSTRAINT_NAME_CLAUSE)?.plain_names(Kind::CONSTRAINT_NAME).pop()
}

pub fn is_validated(constraint: &Node) -> bool {
    !constraint.has(Kind::NOT_VALID) && !constraint.has(Kind::NOT_ENFORCED)
}

/// Gives the constraint's text without its `CONSTRAINT name` clause.
pub fn without_name(constraint: &Node) -> String {
    let name = constraint.child(Kind::CONSTRAINT_NAME_CLAUSE);
    name.map_or_else(|| constraint.sql(), |name| constraint.sql_replacing(&name, ""))
}

/// Writes the steps that add a constraint as `NOT VALID`, and then validate it under a weaker lock.
pub fn validated_later(target: &Target, name: &str, definition: &str) -> Vec<String> {
    let (alter, name) = (&target.alter, quote_if_needed(name));
    vec![
        format!("{alter} ADD CONSTRAINT {name} {definition} NOT VALID"),
        format!("{alter} VALIDATE CONSTRAINT {name}"),
    ]
}
