//! Predicts the constraints that an index enforces: primary keys, unique constraints and
//! exclusions.

use super::{
    Predictor, SaferSql, alter_table::Target, constraints::given_name, deferred::timing_of,
    indexes::check_width,
};
use crate::{
    analysis::forecast::{
        facts::IndexShape,
        stop::Stop,
        world::{Index, ObjectKey, Rule},
    },
    sql::{Kind, Node, Tree, quote_if_needed},
};

const TIMINGS: [Kind; 4] = [
    Kind::DEFERRABLE_CONSTRAINT_OPTION,
    Kind::NOT_DEFERRABLE_CONSTRAINT_OPTION,
    Kind::INITIALLY_DEFERRED_CONSTRAINT_OPTION,
    Kind::INITIALLY_IMMEDIATE_CONSTRAINT_OPTION,
];

impl Predictor {
    pub(super) fn add_unique(
        &mut self,
        target: &Target,
        node: &Node,
        column: Option<&str>,
    ) -> Result<SaferSql, Stop> {
        let id = target.id;
        let is_primary = node.kind() == Kind::PRIMARY_KEY_CONSTRAINT;
        if is_primary
            && self.world.constraints_of(id).any(|key| matches!(key.rule, Rule::PrimaryKey))
        {
            return Err(Stop::Fails(format!(
                "{} already has a primary key.",
                self.world.name_of(id)
            )));
        }
        let existing = node
            .child(Kind::USING_INDEX_NAME)
            .map(|using| self.index_on(id, &using))
            .transpose()?;
        let listed = node
            .descendants_of(Kind::CONSTRAINT_COLUMN_REF_LIST)
            .pop()
            .or_else(|| node.child(Kind::CONSTRAINT_EXCLUSION_LIST));
        let columns: Vec<String> = match (&existing, &listed) {
            (Some(index), _) => self.world.table(id).names_of(&index.shape.keys),
            (None, Some(listed)) => listed.column_names(),
            (None, None) => column.map(String::from).into_iter().collect(),
        };
        let keys = self.columns(id, &columns)?;
        check_width(node.descendants_of(Kind::COLUMN_NAME_REF).len())?;
        let included = node
            .descendants_of(Kind::CONSTRAINT_INCLUDE_CLAUSE)
            .iter()
            .flat_map(Tree::column_names)
            .collect();
        let all = [columns.clone(), included].concat();
        let name = given_name(node)
            .or_else(|| Some(existing.as_ref()?.name.clone()))
            .unwrap_or_else(|| match node.kind() {
                Kind::PRIMARY_KEY_CONSTRAINT => self.constraint_name(id, &[], "pkey"),
                Kind::UNIQUE_CONSTRAINT => self.constraint_name(id, &all, "key"),
                _ => self.constraint_name(id, &all, "excl"),
            });

        let mut steps = Vec::new();
        for column in columns.iter().filter(|_| is_primary) {
            let is_nullable =
                self.world.table(id).column(column).is_some_and(|own| !own.is_not_null);
            let is_partitioned = self.world.table(id).is_partitioned();
            if is_nullable || (!is_partitioned && self.world.version < 18) {
                self.lock_all(&target.family, target.lock);
                steps.extend(
                    self.set_not_null(target, &target.family, column, None).into_iter().flatten(),
                );
            }
        }
        let rule = if is_primary { Rule::PrimaryKey } else { Rule::Unique };
        let constraint = self.world.add_constraint(id, &name, &keys, true, rule);
        if let Some(index) = existing {
            self.rename_index(index.id, &name);
            self.world.indexes.entry(index.id).and_modify(|index| {
                (index.constraint, index.shape.is_deferrable) =
                    (Some(constraint.id), timing_of(node).is_deferrable)
            });
            self.world.dependencies.belongs_to(ObjectKey::relation(index.id), constraint);
            let last = format!("{} ADD {}", target.alter, node.sql());
            return Ok((!steps.is_empty()).then(|| [steps, vec![last]].concat()));
        }

        for value in node
            .descendants_of(Kind::CONSTRAINT_EXCLUSION)
            .iter()
            .filter_map(|item| item.expression())
        {
            self.check_immutable(id, &value, "An index");
        }
        let is_exclusion = node.kind() == Kind::EXCLUDE_CONSTRAINT;
        let shape = IndexShape {
            keys,
            method: "btree".into(),
            is_partial: node.has(Kind::WHERE_CONDITION_CLAUSE),
            has_expressions: false,
            is_deferrable: timing_of(node).is_deferrable,
        };
        let uses = self.world.table(id).positions_of(&[all, node.column_names()].concat());
        let index = Index {
            name: name.clone(),
            table: id,
            shape,
            uses,
            is_unique: !is_exclusion,
            constraint: Some(constraint.id),
            ..Index::default()
        };
        self.build_index(index, target.family.len() > 1, &columns);
        self.check_partition_key(id);
        if is_exclusion
            || node.has_descendant(Kind::WITHOUT_OVERLAPS)
            || self.world.table(id).is_partitioned()
        {
            return Ok(None);
        }
        let clause = |kind| {
            node.descendants_of(kind)
                .pop()
                .map(|clause| format!(" {}", clause.sql()))
                .unwrap_or_default()
        };
        let tablespace = node
            .descendants_of(Kind::TABLESPACE_REF)
            .pop()
            .map(|name| format!(" TABLESPACE {}", name.sql()));
        let (name, list) = (
            quote_if_needed(&name),
            columns.iter().map(|name| quote_if_needed(name)).collect::<Vec<_>>().join(", "),
        );
        let options =
            [Kind::CONSTRAINT_INCLUDE_CLAUSE, Kind::NULLS_NOT_DISTINCT, Kind::WITH_PARAMS]
                .map(clause)
                .concat();
        let (table, tablespace) = (self.world.name_of(id), tablespace.unwrap_or_default());
        steps.push(format!(
            "CREATE UNIQUE INDEX CONCURRENTLY {name} ON {table} ({list}){options}{tablespace}"
        ));
        let (kind, timing) =
            (if is_primary { "PRIMARY KEY" } else { "UNIQUE" }, TIMINGS.map(clause).concat());
        steps.push(format!(
            "{} ADD CONSTRAINT {name} {kind} USING INDEX {name}{timing}",
            target.alter
        ));
        Ok(Some(steps))
    }
}
