//! Predicts the adding of a foreign key, and what a change of rows does through one.

use std::collections::HashSet;

use super::{
    Predictor, SaferSql,
    alter_table::Target,
    constraints::{given_name, is_validated, validated_later, without_name},
    deferred::{Write, timing_of},
};
use crate::{
    analysis::forecast::{
        Lock,
        stop::{Required, Stop},
        world::{DataType, Id, ObjectKey, Reference, ReferentialAction, Rule, event},
    },
    sql::{Kind, Node, Tree, quote_if_needed},
};

/// What happens to some rows of a table.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Change {
    Delete,
    /// The columns at these positions are assigned.
    Update(Vec<i16>),
}

impl Predictor {
    pub(super) fn add_foreign_key(
        &mut self,
        target: &Target,
        node: &Node,
        column: Option<&str>,
    ) -> Result<SaferSql, Stop> {
        let id = target.id;
        let mut lists = node
            .children_of(Kind::FOREIGN_KEY_COLUMN_LIST)
            .into_iter()
            .map(|list| list.column_names());
        let (names, referenced_names) = match column {
            Some(column) => (vec![column.to_owned()], node.column_names()),
            None => (lists.next().unwrap_or_default(), lists.next().unwrap_or_default()),
        };
        let columns = self.columns(id, &names)?;
        let referenced = self.table(&node.required(Kind::TABLE_NAME_REF)?)?;
        self.lock_partitions(
            id,
            target.lock.min(if column.is_some() { Lock::ShareRowExclusive } else { target.lock }),
        );
        self.lock_partitions(referenced, Lock::ShareRowExclusive);

        // A new column without a default holds only NULL, which Postgres does not check.
        let has_default = self
            .world
            .table(id)
            .column(column.unwrap_or_default())
            .is_none_or(|own| own.has_default);
        let validates = is_validated(node) && has_default;
        if validates {
            self.validate_key(id, &columns, referenced);
        }
        let may_wait = !self.world.table(id).is_partitioned() || self.world.version >= 18;
        if !may_wait && node.has(Kind::NOT_VALID) {
            self.needs_version(18, "A NOT VALID foreign key on a partitioned table");
        }

        let primary =
            self.world.constraints_of(referenced).find(|key| matches!(key.rule, Rule::PrimaryKey));
        let to = match primary {
            Some(primary) if referenced_names.is_empty() => primary.columns.clone(),
            _ => self.columns(referenced, &referenced_names)?,
        };
        let types = &self.world.types;
        let type_of = |table: Id, position: &i16| {
            Some(self.world.table(table).columns.get(position)?.data_type.clone())
        };
        let pairs = columns
            .iter()
            .zip(&to)
            .filter_map(|(own, to)| type_of(id, own).zip(type_of(referenced, to)));
        let are_apart = |(own, to): &(DataType, DataType)| {
            types.category(own).zip(types.category(to)).is_some_and(|(one, other)| one != other)
                && !types.coerces(own, to)
        };
        if let Some((own, to)) = pairs.into_iter().find(are_apart) {
            self.fail_unless_doubted(format!(
                "A column of type {} cannot refer to one of type {}.",
                types.spelled(&own),
                types.spelled(&to)
            ));
        }
        let is_same_set = |keys: &[i16]| {
            keys.len() == to.len() && to.iter().all(|position| keys.contains(position))
        };
        let index = self
            .world
            .indexes_of(referenced)
            .find(|index| index.is_unique && index.is_plain() && is_same_set(&index.shape.keys));
        let index = index.map(|index| ObjectKey::relation(index.id));
        if index.is_none() && self.world.table(referenced).has_known_columns {
            let missing = Stop::Missing(format!(
                "unique key on those columns of {}",
                self.world.name_of(referenced)
            ));
            self.record_stop::<()>(Err(missing));
        }
        let action = |kind| match node
            .child(kind)
            .and_then(|clause| clause.first_child())
            .map(|how| how.kind())
        {
            Some(Kind::CASCADE) => ReferentialAction::Cascade,
            Some(Kind::SET_NULL_COLUMNS | Kind::SET_DEFAULT_COLUMNS) => {
                ReferentialAction::SetNullOrDefault
            }
            Some(Kind::RESTRICT) => ReferentialAction::Restrict,
            _ => ReferentialAction::NoAction,
        };
        let (on_delete, on_update) =
            (action(Kind::ON_DELETE_ACTION), action(Kind::ON_UPDATE_ACTION));
        let reference = Reference {
            table: referenced,
            columns: to.clone(),
            on_delete,
            on_update,
            timing: timing_of(node),
            is_indexed: false,
        };
        let name = given_name(node).unwrap_or_else(|| self.constraint_name(id, &names, "fkey"));
        let key = self.world.add_constraint(
            id,
            &name,
            &columns,
            is_validated(node),
            Rule::ForeignKey(reference),
        );
        self.note_created(key);
        for needed in
            to.iter().map(|position| ObjectKey::column(referenced, *position)).chain(index)
        {
            self.world.dependencies.needs(key, needed);
        }

        let start = column
            .map(|column| format!("FOREIGN KEY ({}) ", quote_if_needed(column)))
            .unwrap_or_default();
        // Before PostgreSQL 18, validation leaves the copies for the referenced table's partitions
        // not valid.
        let may_wait = may_wait
            && (!self.world.table(referenced).is_partitioned() || self.world.version >= 18);
        Ok((validates && may_wait)
            .then(|| validated_later(target, &name, &(start + &without_name(node)))))
    }

    /// Records the scans that validate a foreign key. One query joins the two tables, and it reads
    /// the referenced one only if there is a value to find.
    pub(super) fn validate_key(&mut self, table: Id, columns: &[i16], referenced: Id) {
        let own = self.world.table(table);
        let is_all_null = columns
            .iter()
            .any(|position| own.columns.get(position).is_some_and(|own| own.is_all_null));
        let partitions = self.world.with_partitions(table);
        let has_values = !is_all_null && partitions.iter().any(|table| self.may_have_rows(*table));
        partitions.into_iter().for_each(|table| self.scan(table));
        self.world
            .with_partitions(referenced)
            .into_iter()
            .for_each(|table| self.guess_scan(table, has_values));
    }

    /// Records the locks for looking up the values that are written to `columns`. `None` stands for
    /// every column.
    pub(super) fn check_references(&mut self, table: Id, columns: Option<&[String]>) {
        for (key, reference) in self.world.foreign_keys_from(table) {
            let own = self.world.table(key.table).names_of(&key.columns);
            if columns.is_none_or(|written| own.iter().any(|name| written.contains(name))) {
                self.lock_partitions(reference.table, Lock::RowShare);
            }
        }
    }

    /// Follows a change to the tables that refer to `table`, and on from those.
    pub(super) fn cascade_change(&mut self, table: Id, change: Change) {
        let mut pending = vec![(table, change)];
        let mut seen: HashSet<(Id, Change)> = pending.iter().cloned().collect();
        while let Some((table, change)) = pending.pop() {
            for (key, reference) in self.world.foreign_keys_to(table) {
                let action = match &change {
                    Change::Delete => reference.on_delete,
                    Change::Update(columns)
                        if columns.iter().any(|own| reference.columns.contains(own)) =>
                    {
                        reference.on_update
                    }
                    Change::Update(_) => continue,
                };
                let leads =
                    |keys: &[i16]| keys.first().is_some_and(|first| key.columns.contains(first));
                let is_indexed = match self.world.table(key.table).has_known_columns {
                    true => self.world.indexes_of(key.table).any(|index| leads(&index.shape.keys)),
                    false => reference.is_indexed,
                };
                for partition in self.world.with_partitions(key.table) {
                    self.lock(
                        partition,
                        if matches!(
                            action,
                            ReferentialAction::NoAction | ReferentialAction::Restrict
                        ) {
                            Lock::RowShare
                        } else {
                            Lock::RowExclusive
                        },
                    );
                    self.guess_scan(partition, !is_indexed || self.is_tiny(partition));
                }
                let (name, through) = (self.world.name_of(key.table), quote_if_needed(&key.name));
                let holds_data = !self.world.table(key.table).is_new();
                let next = match (action, &change) {
                    (ReferentialAction::NoAction | ReferentialAction::Restrict, _) => continue,
                    (ReferentialAction::Cascade, Change::Delete) => Change::Delete,
                    _ => Change::Update(key.columns.clone()),
                };
                if holds_data && next == Change::Delete {
                    self.lose(format!(
                        "The rows of {name} that refer to deleted ones, through {through}."
                    ));
                } else if holds_data && action == ReferentialAction::SetNullOrDefault {
                    self.lose(format!(
                        "The references from {name} to those rows, which {through} resets."
                    ));
                }
                if seen.insert((key.table, next.clone())) {
                    let events = if next == Change::Delete { event::DELETE } else { event::UPDATE };
                    self.fire_triggers(key.table, events);
                    self.queue_deferred_checks(
                        key.table,
                        &Write { events, columns: &[], nulled: &[] },
                    );
                    let mut partitions = self.world.with_partitions(key.table).into_iter();
                    if let Some(why) =
                        partitions.find_map(|own| self.world.refusal_to_publish(own, events))
                    {
                        self.fail_unless_doubted(format!(
                            "If it changes any row, {through} changes {name} too. {why}."
                        ));
                    }
                    pending.push((key.table, next));
                }
            }
        }
    }
}
