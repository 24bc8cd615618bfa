//! Predicts `RENAME` and `SET SCHEMA`. Postgres follows a new name everywhere but in the text of a
//! function's body.

use super::{Done, Predictor, alter_table::Target};
use crate::{
    analysis::forecast::{
        stop::{Required, Stop},
        world::{Class, Id, ObjectKey, TableKind, is_new},
    },
    sql::{Kind, Node, Tree, qualified, quote_if_needed},
};

impl Predictor {
    /// Gives the schema and name that `schema.name` has after `action`.
    pub(super) fn destination(
        &self,
        action: &Node,
        schema: &str,
        name: &str,
    ) -> Result<(String, String), Stop> {
        Ok(match action.kind() {
            Kind::SET_SCHEMA => (self.schema(action)?, name.to_owned()),
            _ => (schema.to_owned(), action.required_path()?.name),
        })
    }

    /// Runs `change`, and reports whatever used the name that `key` had before.
    pub(super) fn renaming(&mut self, key: ObjectKey, change: impl FnOnce(&mut Self)) {
        let lost = self.lost_name(key);
        let is_new = is_new(key.id)
            || (key.class == Class::Relation
                && self
                    .world
                    .table(key.id)
                    .columns
                    .get(&key.position)
                    .is_some_and(|column| column.is_new));
        if !is_new {
            self.warn_clients(key);
        }
        self.remember_before_removal(key);
        self.remakes.note_renamed(key, self.step.number);
        change(self);
        lost.iter().for_each(|lost| self.break_bodies(lost));
    }

    pub(super) fn move_relation(&mut self, id: Id, action: &Node) -> Done {
        let table = self.world.table(id);
        let (schema, name) = self.destination(action, &table.schema, &table.name)?;
        if self.may_create(
            action,
            self.world.relations.get(&schema, &name).is_some(),
            &qualified(&schema, &name),
        ) {
            self.renaming(ObjectKey::relation(id), |this| this.put_relation(id, &schema, &name));
        }
        Ok(())
    }

    /// Gives a relation a new schema and name. Its indexes and its own sequences follow it to the
    /// schema.
    fn put_relation(&mut self, id: Id, schema: &str, name: &str) {
        let world = &mut self.world;
        let owned = world
            .dependencies
            .of(ObjectKey::relation(id))
            .filter(|(key, is_automatic)| *is_automatic && key.class == Class::Relation);
        let sequences = owned
            .map(|(key, _)| (key.id, world.table(key.id)))
            .filter(|(_, own)| own.kind == TableKind::Sequence);
        let mut moved: Vec<(Id, String)> =
            sequences.map(|(id, own)| (id, own.name.clone())).collect();
        moved.extend(world.indexes_of(id).map(|index| (index.id, index.name.clone())));
        moved.push((id, world.table(id).name.clone()));
        let from = world.table(id).schema.clone();
        if let Some(row) = world.types.names.remove(&from, &world.table(id).name.clone()) {
            world.types.names.insert(schema, name, row);
            world
                .types
                .by_id
                .entry(row)
                .and_modify(|own| (own.schema, own.name) = (schema.into(), name.into()));
        }
        for (own, old) in moved {
            let new = if own == id { name } else { &old };
            world.relations.remove(&from, &old);
            world.relations.insert(schema, new, own);
            if world.is_table(own) {
                let table = world.table_mut(own);
                (table.schema, table.name) = (schema.to_owned(), new.to_owned());
                world.put_in_schema(ObjectKey::relation(own), schema);
            }
        }
    }

    pub(super) fn rename_column(&mut self, target: &Target, action: &Node) -> Done {
        let (old, new) = (
            action.required(Kind::COLUMN_NAME_REF)?.plain_name(),
            action.required(Kind::COLUMN_NAME)?.plain_name(),
        );
        self.lock_all(&target.family, target.lock);
        if self.column(target.id, &old)?.is_inherited {
            self.fail(format!(
                "Column {} is inherited. Rename it in the parent.",
                quote_if_needed(&old)
            ));
        }
        let exists = self.world.table(target.id).column(&new).is_some();
        if !self.may_create(
            action,
            exists,
            &format!("Column {} of {}", quote_if_needed(&new), self.world.name_of(target.id)),
        ) {
            return Ok(());
        }
        for key in self.column_keys(&target.family, &old) {
            let warnings = self.step.warnings.len();
            self.renaming(key, |this| {
                let table = this.world.table_mut(key.id);
                table.positions.remove(&old);
                table.positions.insert(new.clone(), key.position);
                table.columns.entry(key.position).and_modify(|column| column.name.clone_from(&new));
            });
            self.step.warnings.truncate(warnings + usize::from(key.id == target.id));
        }
        Ok(())
    }

    pub(super) fn rename_constraint(&mut self, target: &Target, action: &Node) -> Done {
        let (constraint, new) = (
            self.constraint(target.id, action)?,
            action.required(Kind::CONSTRAINT_NAME)?.plain_name(),
        );
        for &table in
            target.family.iter().take(if constraint.is_inheritable() { usize::MAX } else { 1 })
        {
            self.lock(table, target.lock);
            let Some(own) = self.constraint_named(table, &constraint.name) else { continue };
            let index = self.world.indexes_of(table).find(|index| index.constraint == Some(own.id));
            match index.map(|index| index.id) {
                Some(index) => self.rename_index(index, &new),
                None => self.name_constraint(own.id, &new),
            }
        }
        Ok(())
    }

    /// Renames an index, and its constraint if it has one.
    pub(super) fn rename_index(&mut self, id: Id, name: &str) {
        let Some(mut index) = self.world.indexes.get(&id).cloned() else { return };
        let schema = self.world.table(index.table).schema.clone();
        self.world.relations.remove(&schema, &index.name);
        index.name = name.into();
        index.constraint.into_iter().for_each(|constraint| self.name_constraint(constraint, name));
        self.name_object(ObjectKey::relation(id), name);
        self.world.put_index(index);
    }

    fn name_constraint(&mut self, id: Id, name: &str) {
        let Some(mut constraint) = self.world.constraints.get(&id).cloned() else { return };
        self.world.table_mut(constraint.table).constraints.remove(&constraint.name);
        constraint.name = name.into();
        self.name_object(ObjectKey::of(Class::Constraint, id), name);
        self.world.put_constraint(constraint);
    }

    pub(super) fn name_object(&mut self, key: ObjectKey, name: &str) {
        self.world.dependencies.objects.entry(key).and_modify(|object| object.name = name.into());
    }

    pub(super) fn alter_schema(&mut self, node: &Node) -> Done {
        let (old, id) = self.schema_named(&node.required(Kind::SCHEMA_REF)?)?;
        if let Some(action) = node.child(Kind::OWNER_TO) {
            self.set_owner(ObjectKey::of(Class::Schema, id), &action);
        }
        let Some(new) = node
            .child(Kind::SCHEMA_RENAME_TO)
            .and_then(|action| action.plain_names(Kind::SCHEMA).pop())
        else {
            return Ok(());
        };
        self.warn(format!(
            "Clients and search paths that still name the schema {} will fail.",
            quote_if_needed(&old)
        ));
        self.remember_before_removal(ObjectKey::of(Class::Schema, id));
        let world = &mut self.world;
        world.schemas.remove(&old).map(|id| world.schemas.insert(new.clone(), id));
        let relations =
            world.relations.rename_schema(&old, &new).map(|id| ObjectKey::relation(*id));
        let types =
            world.types.names.rename_schema(&old, &new).map(|id| ObjectKey::of(Class::Type, *id));
        let routines = world
            .routines
            .names
            .rename_schema(&old, &new)
            .flatten()
            .map(|id| ObjectKey::of(Class::Routine, *id));
        let mut keys: Vec<ObjectKey> = relations.chain(types).chain(routines).collect();
        keys.sort();
        for key @ ObjectKey { class, id, .. } in keys {
            let lost = self.lost_name(key);
            match class {
                Class::Type => drop(
                    self.world.types.by_id.entry(id).and_modify(|own| own.schema.clone_from(&new)),
                ),
                Class::Routine => drop(
                    self.world
                        .routines
                        .by_id
                        .entry(id)
                        .and_modify(|own| own.schema.clone_from(&new)),
                ),
                _ if self.world.is_table(id) => self.world.table_mut(id).schema.clone_from(&new),
                _ => {}
            }
            lost.iter().for_each(|lost| self.break_bodies(lost));
        }
        Ok(())
    }
}
