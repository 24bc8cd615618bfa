//! Builds the model as it is before the script's first statement.

use std::collections::HashMap;

use super::{
    Class, Column, Constraint, DataType, Id, Index, ObjectKey, Overload, PropertyValue, Rule,
    Settings, Table, World,
};
use crate::{
    analysis::forecast::{
        conditions::{Bound, Test, conditions},
        facts::{ColumnList, Facts, RelationSummary},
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
            role: facts.script_role,
        };
        let mut world = Self {
            version: facts.version,
            initial_settings: settings.clone(),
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
        for (key, which, value) in facts.properties {
            world.put_property(key, which, PropertyValue::of(value));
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
        facts.relations.iter().for_each(|summary| world.put_summary(summary));
        for summary in &facts.relations {
            for parent in &summary.parents {
                world.add_child(*parent, summary.id, summary.bound.as_deref().map(Bound::printed));
            }
            if let Some(model) = models.get(&summary.id) {
                world.put_model(summary, model);
            }
        }
        facts.column_lists.into_iter().for_each(|list| world.put_column_list(list));
        for key in facts.foreign_keys {
            let (id, name, table, columns, is_valid) =
                (key.id, key.name, key.table, key.columns, key.is_valid);
            let rule = Rule::ForeignKey(key.reference);
            world.put_constraint(Constraint { id, name, table, columns, is_valid, rule });
        }
        facts.triggers.into_iter().for_each(|trigger| world.put_trigger(trigger));
        world
    }

    /// Finds what an expression requires of the table's columns, which are given by position.
    pub fn tests_in(&self, table: Id, expression: &Node) -> Vec<(i16, Test)> {
        let table = self.table(table);
        let placed =
            |(column, test): (Name, Test)| Some((*table.positions.get(&column.name)?, test));
        conditions(expression).into_iter().filter_map(placed).collect()
    }

    fn put_summary(&mut self, summary: &RelationSummary) {
        self.relations.insert(&summary.schema, &summary.name, summary.id);
        *self.table_mut(summary.id) = Table {
            schema: summary.schema.clone(),
            name: summary.name.clone(),
            kind: summary.kind,
            original_name: Some(qualified(&summary.schema, &summary.name)),
            owner: summary.owner.clone(),
            rows: summary.rows,
            pages: summary.pages,
            bytes: summary.bytes,
            partition_key: summary.partition_key.clone(),
            reads: summary.reads.clone(),
            volatile_calls: summary.volatile_calls.clone(),
            has_no_pages: summary.has_no_pages,
            is_unlogged: summary.is_unlogged,
            identity: Some(summary.identity),
            has_identity_index: summary.is_identified
                && (summary.has_own_key || summary.identity == ReplicaIdentity::Index),
            is_subscribed: summary.is_subscribed,
            last_value: summary.last_value.as_ref().and_then(|text| text.parse().ok()),
            ..Table::default()
        };
        self.meter.charge_memory(bytes::TABLE);
    }

    fn put_column_list(&mut self, ColumnList { id, schema, name, kind, columns }: ColumnList) {
        self.meter.charge_memory(columns.len() * bytes::COLUMN);
        self.relations.insert(&schema, &name, id);
        let table = self.table_mut(id);
        table.original_name = Some(qualified(&schema, &name));
        (table.schema, table.name, table.kind, table.has_only_column_list) =
            (schema, name, kind, true);
        for (position, name, data_type, printed) in columns {
            let data_type = data_type.modified_as(&printed);
            table.put_column(Column { name, position, data_type, ..Column::default() });
        }
    }

    fn put_model(&mut self, summary: &RelationSummary, model: &Relation) {
        let id = summary.id;
        self.meter.charge_memory(
            model.columns.len() * bytes::COLUMN + model.parts.indexes.len() * bytes::PART,
        );
        let table = self.table_mut(id);
        table.has_known_columns = true;
        let identity = model.parts.indexes.iter().find(|index| index.details.is_replica_identity);
        table.identity_index = identity.map(|index| index.oid.into());
        table.is_empty = !model.is_populated;
        table.access_method = model.access_method.as_ref().map(|name| name.plain());
        table.tablespace = model.tablespace.as_ref().map(|name| name.plain());
        model.columns.iter().for_each(|column| self.put_model_column(summary, column));
        model.parts.constraints.iter().for_each(|part| self.put_model_constraint(summary, part));
        for part in &model.parts.indexes {
            self.put_index(Index {
                id: part.oid.into(),
                name: part.name.plain(),
                table: id,
                shape: summary.indexes.get(&part.oid.to_string()).cloned().unwrap_or_default(),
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

    fn put_model_column(&mut self, summary: &RelationSummary, column: &catalogue::Column) {
        let data_type = summary.column_types.get(&column.position.to_string()).cloned();
        self.table_mut(summary.id).put_column(Column {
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
                summary.id,
                &name.plain(),
                &[column.position],
                not_null.is_valid,
                Rule::NotNull,
            );
        }
    }

    fn put_model_constraint(
        &mut self,
        summary: &RelationSummary,
        part: &Part<catalogue::Constraint>,
    ) {
        let (table, columns) = (summary.id, part.details.key.clone());
        let rule = match part.details.kind {
            ConstraintKind::ForeignKey => return,
            ConstraintKind::PrimaryKey => Rule::PrimaryKey,
            ConstraintKind::Unique | ConstraintKind::Exclusion => Rule::Unique,
            ConstraintKind::Check => {
                let shape = summary.checks.get(&part.oid.to_string());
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

    /// Adds a constraint under a new id, since it has no oid that we know.
    pub fn add_constraint(
        &mut self,
        table: Id,
        name: &str,
        columns: &[i16],
        is_valid: bool,
        rule: Rule,
    ) -> ObjectKey {
        let id = self.new_id();
        let key = ObjectKey::of(Class::Constraint, id);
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
