//! The world before the script's first statement.

use std::collections::HashMap;

use super::{Class, Column, Constraint, Id, Index, Key, Rule, Settings, Table, World};
use crate::{
    db::catalogue::{self, ConstraintKind, Part, Relation},
    sql::{dotted_name, tokens},
    tools::forecast::{
        conditions::{Bound, Test, conditions},
        facts::{Facts, Outline},
        syntax::{Kind, Node, Tree, qualified, statement_of},
    },
};

impl World {
    pub fn new(facts: Facts) -> Self {
        let Facts { search_path, time_zone, access_method, .. } = facts;
        let settings = Settings {
            search_path,
            time_zone,
            access_method,
            checks_bodies: true,
            fires_triggers: true,
        };
        let mut world = Self {
            version: facts.version,
            first_settings: settings.clone(),
            settings,
            login: facts.login,
            default_tablespace: facts.tablespace,
            schemas: facts.schemas,
            extensions: facts.extensions,
            ..Self::default()
        };
        world.types.casts = facts
            .casts
            .iter()
            .map(|&(from, to, binary, unasked)| ((from, to), (binary, unasked)))
            .collect();
        facts.types.into_iter().for_each(|found| world.types.put(found));
        world.routines.volatile_names = facts.volatile_names;
        facts.routines.into_iter().for_each(|routine| world.routines.put(routine));
        world.dependencies.objects =
            facts.objects.into_iter().map(|object| (object.key, object)).collect();
        for (needed, dependent, is_automatic) in facts.edges {
            world.dependencies.add(dependent, needed, is_automatic);
        }

        let models: HashMap<Id, &Relation> =
            facts.models.iter().map(|model| (Id::from(model.oid), model)).collect();
        facts.relations.iter().for_each(|outline| world.put_outline(outline));
        for outline in &facts.relations {
            for parent in &outline.parents {
                world.adopt(*parent, outline.id, outline.bound.as_deref().map(Bound::printed));
            }
            if let Some(model) = models.get(&outline.id) {
                world.put_model(outline, model);
            }
        }
        for key in facts.foreign_keys {
            let (id, name, table, columns, is_valid) =
                (key.id, key.name, key.table, key.columns, key.is_valid);
            let rule = Rule::ForeignKey(key.reference);
            world.put_constraint(Constraint { id, name, table, columns, is_valid, rule });
        }
        facts.triggers.into_iter().for_each(|trigger| world.put_trigger(trigger));
        world
    }

    /// What an expression says of the table's columns.
    pub fn tests_in(&self, table: Id, expression: &Node) -> Vec<(i16, Test)> {
        let table = self.table(table);
        let placed = |(column, test): (crate::sql::Name, Test)| {
            Some((*table.positions.get(&column.name)?, test))
        };
        conditions(expression).into_iter().filter_map(placed).collect()
    }

    fn put_outline(&mut self, outline: &Outline) {
        self.relations.insert(&outline.schema, &outline.name, outline.id);
        *self.table_mut(outline.id) = Table {
            schema: outline.schema.clone(),
            name: outline.name.clone(),
            kind: outline.kind,
            first_name: Some(qualified(&outline.schema, &outline.name)),
            owner: outline.owner.clone(),
            rows: outline.rows,
            pages: outline.pages,
            bytes: outline.bytes,
            partition_key: outline.partition_key.clone(),
            reads: outline.reads.clone(),

            ..Table::default()
        };
    }

    fn put_model(&mut self, outline: &Outline, model: &Relation) {
        let id = outline.id;
        let table = self.table_mut(id);
        table.has_known_columns = true;
        table.is_unlogged = model.is_unlogged;
        table.is_empty = !model.is_populated;
        table.access_method = model.access_method.as_ref().map(|name| name.plain());
        table.tablespace = model.tablespace.as_ref().map(|name| name.plain());
        model.columns.iter().for_each(|column| self.put_model_column(outline, column));
        model.parts.constraints.iter().for_each(|part| self.put_model_constraint(outline, part));
        for part in &model.parts.indexes {
            self.put_index(Index {
                id: part.oid.into(),
                name: part.name.plain(),
                table: id,
                shape: outline.indexes.get(&part.oid.to_string()).cloned().unwrap_or_default(),
                uses: part.uses.iter().copied().filter(|position| *position > 0).collect(),
                printed: part.definition.split_once(" USING ").map(|(_, rest)| rest.to_owned()),
                is_unique: part.details.is_unique,
                is_valid: part.details.is_valid,
                is_attached: part.details.is_attached,
                constraint: part.details.constraint.map(Id::from),
            });
        }
        let policies =
            model.parts.policies.iter().map(|part| (Class::Policy, part.name.plain(), part.oid));
        let rules = model.parts.rules.iter().map(|part| (Class::Rule, part.name.plain(), part.oid));
        let parts = policies.chain(rules).map(|(class, name, oid)| ((class, name), Id::from(oid)));
        self.table_mut(id).parts.extend(parts);
        for part in &model.parts.statistics {
            self.statistics.insert(
                &part.details.schema.plain(),
                &part.name.plain(),
                part.oid.into(),
            );
        }
    }

    fn put_model_column(&mut self, outline: &Outline, column: &catalogue::Column) {
        let data_type = outline.column_types.get(&column.position.to_string()).cloned();
        let last_part =
            |name: &String| Some(dotted_name(&tokens(name).collect::<Vec<_>>()).0.last()?.plain());
        self.table_mut(outline.id).put_column(Column {
            name: column.name.plain(),
            position: column.position,
            data_type: data_type.unwrap_or_default().modified_as(&column.r#type),
            collation: column.collation.as_ref().and_then(last_part),
            is_not_null: column.not_null.as_ref().is_some_and(|not_null| not_null.is_valid),
            has_default: column.expression.is_some() || column.identity.is_some(),
            generation: column.generation,
            is_inherited: column.inherited.is_some(),
            is_local: column.is_local,
            ..Column::default()
        });
        if let Some(not_null) = &column.not_null
            && let Some(name) = &not_null.name
        {
            self.add_constraint(
                outline.id,
                &name.plain(),
                &[column.position],
                not_null.is_valid,
                Rule::NotNull,
            );
        }
    }

    fn put_model_constraint(&mut self, outline: &Outline, part: &Part<catalogue::Constraint>) {
        let (table, columns) = (outline.id, part.details.key.clone());
        let rule = match part.details.kind {
            ConstraintKind::ForeignKey => return,
            ConstraintKind::PrimaryKey => Rule::PrimaryKey,
            ConstraintKind::Unique | ConstraintKind::Exclusion => Rule::Unique,
            ConstraintKind::Check => {
                let shape = outline.checks.get(&part.oid.to_string());
                let tests = if shape.is_some_and(|shape| shape.is_not_null_test) {
                    Some(columns.iter().map(|position| (*position, Test::NotNull)).collect())
                } else {
                    let statement = statement_of(&format!("ALTER TABLE t ADD {}", part.definition));
                    let check =
                        statement.and_then(|root| root.within(Kind::CHECK_CONSTRAINT).pop());
                    check.and_then(|check| Some(self.tests_in(table, &check.expression().ok()?)))
                };
                Rule::Check {
                    tests,
                    is_inheritable: shape.is_none_or(|shape| shape.is_inheritable),
                }
            }
        };
        let (id, name, is_valid) = (part.oid.into(), part.name.plain(), part.details.is_valid);
        self.put_constraint(Constraint { id, name, table, columns, is_valid, rule });
    }

    /// One that has no oid that we know.
    pub fn add_constraint(
        &mut self,
        table: Id,
        name: &str,
        columns: &[i16],
        is_valid: bool,
        rule: Rule,
    ) -> Key {
        let id = self.new_id();
        let key = Key::of(Class::Constraint, id);
        self.add_part(key, "constraint", name, table, columns);
        self.put_constraint(Constraint {
            id,
            name: name.into(),
            table,
            columns: columns.to_vec(),
            is_valid,
            rule,
        });
        key
    }
}
