//! The world before the script's first statement.

use std::collections::HashMap;

use super::{
    Class, Column, Constraint, DataType, Held, Id, Index, Key, Overload, Rule, Settings, Table,
    World,
};
use crate::{
    analysis::forecast::{
        conditions::{Bound, Test, conditions},
        facts::{Facts, Heading, Outline},
        meter::bytes,
    },
    db::catalogue::{self, ConstraintKind, Part, Relation, ReplicaIdentity},
    sql::{Kind, Name, Node, Tree, parse_statement, qualified},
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
            role: facts.maker,
        };
        let mut world = Self {
            version: facts.version,
            first_settings: settings.clone(),
            settings,
            login: facts.login,
            default_tablespace: facts.tablespace,
            schemas: facts.schemas,
            extensions: facts.extensions,
            roles: facts.roles,
            publications: facts.publications,
            default_grants: facts.default_grants.into_iter().collect(),
            ..Self::default()
        };
        world.dependencies.meter = world.meter.clone();
        world.types.casts =
            facts.casts.iter().map(|&(from, to, cast)| ((from, to), cast)).collect();
        for (symbol, left, right, result, is_immutable) in facts.operators {
            let typed = |id: i64| DataType { is_array: id < 0, ..DataType::of(id.unsigned_abs()) };
            let (arguments, result) = (vec![typed(left), typed(right)], typed(result));
            let overload = Overload { arguments, result, is_immutable: Some(is_immutable) };
            world.routines.operators.entry(symbol).or_default().push(overload);
        }
        for (key, which, value) in facts.traits {
            world.put_trait(key, which, Held::of(value));
        }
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
        facts.headings.into_iter().for_each(|heading| world.put_heading(heading));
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
        let placed =
            |(column, test): (Name, Test)| Some((*table.positions.get(&column.name)?, test));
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
            volatile_calls: outline.volatile_calls.clone(),
            has_no_pages: outline.has_no_pages,
            is_unlogged: outline.is_unlogged,
            identity: Some(outline.identity),
            has_own_identity: outline.is_identified
                && (outline.has_own_key || outline.identity == ReplicaIdentity::Index),
            is_subscribed: outline.is_subscribed,
            last_value: outline.last_value.as_ref().and_then(|text| text.parse().ok()),
            ..Table::default()
        };
        self.meter.keep(bytes::TABLE);
    }

    fn put_heading(&mut self, Heading { id, schema, name, kind, columns }: Heading) {
        self.meter.keep(columns.len() * bytes::COLUMN);
        self.relations.insert(&schema, &name, id);
        let table = self.table_mut(id);
        table.first_name = Some(qualified(&schema, &name));
        (table.schema, table.name, table.kind, table.has_heading) = (schema, name, kind, true);
        for (position, name, data_type, printed) in columns {
            let data_type = data_type.modified_as(&printed);
            table.put_column(Column { name, position, data_type, ..Column::default() });
        }
    }

    fn put_model(&mut self, outline: &Outline, model: &Relation) {
        let id = outline.id;
        self.meter
            .keep(model.columns.len() * bytes::COLUMN + model.parts.indexes.len() * bytes::PART);
        let table = self.table_mut(id);
        table.has_known_columns = true;
        let identity = model.parts.indexes.iter().find(|index| index.details.is_replica_identity);
        table.identity_index = identity.map(|index| index.oid.into());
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
        self.table_mut(outline.id).put_column(Column {
            name: column.name.plain(),
            position: column.position,
            data_type: data_type.unwrap_or_default().modified_as(&column.r#type),
            collation: column
                .collation
                .as_ref()
                .and_then(|text| Some(Name::at_start_of(text)?.name)),
            is_not_null: column.not_null.as_ref().is_some_and(|not_null| not_null.is_valid),
            has_default: column.expression.is_some() || column.identity.is_some(),
            default_with_calls: column
                .default()
                .filter(|text| text.contains('('))
                .map(|text| (**text).into()),
            generation: column.generation,
            is_identity: column.identity.is_some(),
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
                    let statement =
                        parse_statement(&format!("ALTER TABLE t ADD {}", part.definition));
                    let check = statement
                        .and_then(|root| root.descendants_of(Kind::CHECK_CONSTRAINT).pop());
                    check.and_then(|check| Some(self.tests_in(table, &check.expression()?)))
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
