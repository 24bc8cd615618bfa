//! Predicts the creating, altering and moving of sequences, and checks that they still fit their
//! columns.

use super::{Done, Predictor, default_names::default_name};
use crate::{
    analysis::forecast::{
        Lock,
        stop::Required,
        world::{Class, DataType, Id, ObjectKey, Table, TableKind},
    },
    sql::{Kind, Name, Node, Tree},
};

impl Predictor {
    pub(super) fn create_sequence(&mut self, node: &Node) -> Done {
        let Some((schema, name)) =
            self.unused_creation_name(node, &node.required(Kind::SEQUENCE)?)?
        else {
            return Ok(());
        };
        let id = self.world.add_table(Table {
            schema,
            name,
            kind: TableKind::Sequence,
            last_value: Some(i64::MAX),
            ..Table::default()
        });
        self.apply_sequence_options(id, node)
    }

    pub(super) fn alter_sequence(&mut self, node: &Node) -> Done {
        let Some(id) = self.if_exists(node, self.table(&node.required(Kind::SEQUENCE_REF)?))?
        else {
            return Ok(());
        };
        if !self.world.table(id).is_new() {
            self.warn(format!(
                "nextval() on {} waits until the commit, and so do inserts that use it.",
                self.world.name_of(id)
            ));
            self.warn_of_reuse(node);
        }
        match node.child(Kind::SEQUENCE_RENAME_TO).or_else(|| node.child(Kind::SET_SCHEMA)) {
            Some(action) => self.move_relation(id, &action),
            None => self.apply_sequence_options(id, node),
        }
    }

    /// Warns if the options in `node` may make an existing sequence give a number twice.
    pub(super) fn warn_of_reuse(&mut self, node: &Node) {
        let turns_back = node
            .descendants_of(Kind::OPTION_INCREMENT)
            .iter()
            .any(|option| option.has_descendant(Kind::PREFIX_EXPR));
        if [Kind::RESTART, Kind::OPTION_RESTART, Kind::OPTION_CYCLE]
            .into_iter()
            .any(|kind| node.has_descendant(kind))
            || turns_back
        {
            self.warn_of_change(
                "A sequence that restarts or turns back may give numbers that are already in use.",
            );
        }
    }

    fn apply_sequence_options(&mut self, id: Id, node: &Node) -> Done {
        let key = ObjectKey::relation(id);
        if let Some(option) = node.child(Kind::OPTION_AS_TYPE) {
            // A maximum that was only the old type's limit becomes the new type's limit.
            let new = self.data_type(&option);
            let end = self.highest_value_of(&new);
            let own = &mut self.world.table_mut(id).last_value;
            let is_of_type = |old: i64| [i16::MAX.into(), i32::MAX.into(), i64::MAX].contains(&old);
            *own = end
                .filter(|_| own.is_some_and(is_of_type) || node.has(Kind::OPTION_NO_MAX_VALUE))
                .or(*own);
        }
        if let Some(option) = node.child(Kind::OPTION_MAX_VALUE) {
            self.world.table_mut(id).last_value =
                option.required_expression()?.constant().and_then(|text| text.parse().ok());
        }
        if node.has(Kind::OPTION_RESTART) || node.has(Kind::OPTION_START) {
            self.rebuilt.insert(key, self.step.number);
        }
        if let Some(action) = node.child(Kind::OWNER_TO) {
            self.set_owner(key, &action);
        }
        let Some(option) = node.child(Kind::OPTION_OWNED_BY) else { return Ok(()) };
        self.world.dependencies.forget(key, |_, is_automatic| is_automatic);
        if !option.has(Kind::OWNED_BY_NONE) {
            let column = self.named_column(&option)?;
            self.lock(column.id, Lock::AccessShare);
            self.world.dependencies.belongs_to(key, column);
        }
        Ok(())
    }

    /// Makes the sequence of a serial or identity column.
    pub(super) fn own_sequence(&mut self, column: ObjectKey, node: &Node) {
        let table = self.world.table(column.id);
        let is_taken = |name: &str| self.world.relations.get(&table.schema, name).is_some();
        let given =
            node.descendants_of(Kind::OPTION_SEQUENCE_NAME).pop().and_then(|option| option.path());
        let name = given.map_or_else(
            || default_name(&table.name, &table.names_of(&[column.position]), "seq", is_taken),
            |given| given.name,
        );
        let last_value = table
            .columns
            .get(&column.position)
            .and_then(|own| self.highest_value_of(&own.data_type));
        let sequence = Table {
            schema: table.schema.clone(),
            name,
            kind: TableKind::Sequence,
            last_value,
            ..Table::default()
        };
        let id = self.world.add_table(sequence);
        self.world.dependencies.belongs_to(ObjectKey::relation(id), column);
        let is_identity =
            node.kind() == Kind::ADD_GENERATED || node.has_descendant(Kind::GENERATED_IDENTITY);
        self.world
            .table_mut(column.id)
            .columns
            .entry(column.position)
            .and_modify(|own| (own.is_identity, own.has_default) = (is_identity, true));
    }

    /// Lists the sequences that the column owns or takes its default from.
    pub(super) fn sequences_of(&self, column: ObjectKey) -> Vec<Id> {
        let owned = self.world.dependencies.of(column).map(|(key, _)| key);
        let used = self.world.dependencies.needed_by(column.of_default());
        let mut ids: Vec<Id> = owned
            .chain(used)
            .filter(|key| {
                key.class == Class::Relation && self.world.table(key.id).kind == TableKind::Sequence
            })
            .map(|key| key.id)
            .collect();
        ids.dedup();
        ids
    }

    /// Finds the sequence that a call of `nextval` or `setval` names.
    pub(super) fn sequence_in(&self, call: &Node) -> Option<Id> {
        let relation = |text: &Node| self.world.relation(&Name::at_start_of(&text.constant()?)?);
        let first = call.arguments().into_iter().next()?;
        match first
            .calls_of("pg_get_serial_sequence")
            .pop()
            .map(|inner| inner.arguments())
            .as_deref()
        {
            Some([table, column]) => {
                let table = relation(table)?;
                self.sequences_of(ObjectKey::column(
                    table,
                    *self.world.table(table).positions.get(&column.constant()?)?,
                ))
                .pop()
            }
            _ => relation(&first),
        }
    }

    /// Warns of each call that moves an existing sequence. A `nextval` within a write does not
    /// count, since it only numbers new rows, as a default would.
    pub(super) fn check_sequence_moves(&mut self, node: &Node) {
        let is_for_rows = |call: &Node| {
            !node.is_query() || call.ancestors().any(|outer| outer.written_table().is_some())
        };
        let drawn = node
            .calls_of("nextval")
            .into_iter()
            .filter(|call| !is_for_rows(call))
            .map(|call| (call, false));
        for (call, is_set) in
            node.calls_of("setval").into_iter().map(|call| (call, true)).chain(drawn)
        {
            let id = self.sequence_in(&call);
            self.rebuilt.extend(id.map(|id| (ObjectKey::relation(id), self.step.number)));
            let name = match id {
                Some(id) if self.world.table(id).is_new() => continue,
                Some(id) => format!("the sequence {}", self.world.name_of(id)),
                None => "a sequence".into(),
            };
            self.warn_of_change(match is_set {
                true => format!("setval() moves {name} at once for every session, outside the transaction. Set too low, it gives numbers that are already in use."),
                false => format!("nextval() moves {name} on, and no rollback undoes that."),
            });
        }
    }

    /// After an integer column is widened, warns of the sequences and referring columns that keep
    /// the old limit.
    pub(super) fn check_room_for_numbers(
        &mut self,
        column: ObjectKey,
        old: &DataType,
        new: &DataType,
    ) {
        let Some((old_end, end)) = self
            .highest_value_of(old)
            .zip(self.highest_value_of(new))
            .filter(|(old, new)| old < new)
        else {
            return;
        };
        let (_, name) = self.world.describe(column);
        let is_identity = self
            .world
            .table(column.id)
            .columns
            .get(&column.position)
            .is_some_and(|own| own.is_identity);
        for id in self.sequences_of(column) {
            match self.world.table(id).last_value.filter(|last| *last <= old_end) {
                Some(last) if is_identity && last == old_end => {
                    self.world.table_mut(id).last_value = Some(end)
                }
                Some(last) => {
                    let (sequence, wider) = (
                        self.world.name_of(id),
                        self.world.types.spelled(self.world.types.base(new)),
                    );
                    let limit = if last == old_end { "" } else { " NO MAXVALUE" };
                    let change = format!(
                        "The sequence {sequence} still ends at {last}, and {name} with it. Add: ALTER SEQUENCE {sequence} AS {wider}{limit};"
                    );
                    self.warn_while(change, move |this| {
                        this.world.has_table(id) && this.world.table(id).last_value == Some(last)
                    });
                }
                None => {}
            }
        }
        for (key, reference) in self.world.foreign_keys_to(column.id) {
            let Some((_, &position)) =
                reference.columns.iter().zip(&key.columns).find(|(to, _)| **to == column.position)
            else {
                continue;
            };
            let (_, other) = self.world.describe(ObjectKey::column(key.table, position));
            let is_narrow = move |this: &Self| {
                let own = this
                    .world
                    .table(key.table)
                    .columns
                    .get(&position)
                    .filter(|_| this.world.has_table(key.table));
                own.and_then(|own| this.highest_value_of(&own.data_type))
                    .is_some_and(|own| own < end)
            };
            self.warn_while(
                format!("{other} refers to {name}, and has no room for its larger values."),
                is_narrow,
            );
        }
    }

    /// Gives the highest value of an integer type.
    fn highest_value_of(&self, of: &DataType) -> Option<i64> {
        match self.world.types.built_in(of) {
            _ if of.is_array => None,
            "int2" => Some(i16::MAX.into()),
            "int4" => Some(i32::MAX.into()),
            "int8" => Some(i64::MAX),
            _ => None,
        }
    }
}
