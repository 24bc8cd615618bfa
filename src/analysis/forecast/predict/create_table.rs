//! Predicts `CREATE TABLE`, with what it copies from its parents and from `LIKE`.

use super::{Done, Predictor, add_column::TABLE_CONSTRAINTS, alter_table::Target};
use crate::{
    analysis::forecast::{
        Lock,
        conditions::Bound,
        stop::{Required, Stop},
        world::{Column, Constraint, Id, Index, ObjectKey, Rule, Table, TableKind},
    },
    sql::{Kind, Name, Node, Tree, quote_if_needed},
};

impl Predictor {
    pub(super) fn create_table(&mut self, node: &Node) -> Done {
        let Some((schema, name)) =
            self.unused_creation_name(node, &node.required(Kind::TABLE_NAME)?)?
        else {
            return Ok(());
        };
        let kind = match node.kind() {
            Kind::CREATE_FOREIGN_TABLE => TableKind::Foreign,
            _ if node.has(Kind::PARTITION_BY) => TableKind::Partitioned,
            _ => TableKind::Table,
        };
        let (is_unlogged, has_known_columns) = (node.has(Kind::UNLOGGED), !node.has(Kind::OF_TYPE));
        let id = self.world.add_table(Table {
            schema,
            name,
            kind,
            is_unlogged,
            has_known_columns,
            is_empty: true,
            ..Table::default()
        });

        let partition_of =
            node.child(Kind::PARTITION_OF).map(|parent| self.table(&parent)).transpose()?;
        for parent in node
            .children_of(Kind::INHERITS)
            .iter()
            .flat_map(|list| list.children_of(Kind::TABLE_NAME_REF))
        {
            let parent = self.table(&parent)?;
            self.lock(parent, Lock::ShareUpdateExclusive);
            self.copy_columns(parent, id, false);
            self.copy_checks(parent, id);
            self.world.add_child(parent, id, None);
            self.world.dependencies.needs(ObjectKey::relation(id), ObjectKey::relation(parent));
        }
        if let Some(parent) = partition_of {
            self.lock(parent, Lock::AccessExclusive);
            let is_plain = !node.has(Kind::TABLE_ARG_LIST) && !node.has(Kind::PARTITION_BY);
            if is_plain && self.can_share_parent_definition(parent, id) {
                let table = self.world.table_mut(id);
                (table.shares_parent_definition, table.has_known_columns) = (true, false);
            } else {
                self.copy_columns(parent, id, false);
                self.copy_checks(parent, id);
            }
            self.join_parent(parent, id, Bound::of(node));
        }

        let elements: Vec<Node> =
            node.children_of(Kind::TABLE_ARG_LIST).iter().flat_map(Node::children).collect();
        let mut constraints = Vec::new();
        for element in &elements {
            self.world.meter.charge_work(20);
            match element.kind() {
                Kind::LIKE_CLAUSE => self.copy_like(id, element)?,
                Kind::COLUMN => {
                    let name = element.required(Kind::COLUMN_NAME)?.plain_name();
                    if element.type_name().is_some() && self.world.table(id).column(&name).is_none()
                    {
                        self.define_column(&[id], element)?;
                    } else if element.type_name().is_some() {
                        if self.world.table(id).column(&name).is_some_and(|own| own.is_local) {
                            self.fail(format!(
                                "Two of its columns are named {}.",
                                quote_if_needed(&name)
                            ));
                        }
                        self.change_column(&[id], &name, |column| column.is_local = true);
                    }
                    let own = element
                        .children()
                        .filter(|clause| TABLE_CONSTRAINTS.contains(&clause.kind()));
                    constraints.extend(own.map(|clause| (clause, Some(name.clone()))));
                }
                _ => constraints.push((element.clone(), None)),
            }
        }
        // Foreign keys come last, since one may refer to a unique key of this same table.
        constraints.sort_by_key(|(clause, _)| {
            matches!(clause.kind(), Kind::REFERENCES_CONSTRAINT | Kind::FOREIGN_KEY_CONSTRAINT)
        });
        let target =
            Target { id, family: vec![id], lock: Lock::AccessExclusive, alter: String::new() };
        for (clause, column) in &constraints {
            let added = self.add_constraint(&target, clause, column.as_deref());
            self.record_stop(added);
        }
        let items = node
            .children_of(Kind::PARTITION_BY)
            .iter()
            .flat_map(|key| key.descendants_of(Kind::PARTITION_ITEM))
            .collect::<Vec<_>>();
        let position = |item: &Node| {
            Some(self.world.table(id).column(&item.expression()?.reference()?.name)?.position)
        };
        self.world.table_mut(id).partition_key =
            items.iter().map(|item| position(item).unwrap_or(0)).collect();
        for value in items.iter().filter_map(|item| item.expression()) {
            self.check_immutable(id, &value, "A partition key");
            self.depend_on_calls(ObjectKey::relation(id), &value);
        }
        elements
            .iter()
            .filter(|element| element.kind() == Kind::COLUMN)
            .for_each(|column| self.check_column(id, column));
        self.check_partition_key(id);
        self.set_options(ObjectKey::relation(id), node);
        self.publish_new_table(id);
        Ok(())
    }

    fn copy_like(&mut self, id: Id, clause: &Node) -> Done {
        let source = self.table(clause)?;
        self.lock(source, Lock::AccessShare);
        let first = self.world.table(id).last_position.saturating_add(1);
        let own = self.world.table(id);
        if let Some(twice) = self
            .world
            .table(source)
            .positions
            .keys()
            .filter(|name| own.column(name).is_some_and(|own| own.is_local))
            .min()
        {
            self.fail(format!("Two of its columns are named {}.", quote_if_needed(twice)));
        }
        self.copy_columns(source, id, true);
        let includes = |kind| {
            let last = clause
                .children()
                .filter(|option| option.has(kind) || option.has(Kind::PROPERTY_ALL))
                .last();
            last.is_some_and(|option| option.kind() == Kind::INCLUDING_PROPERTY)
        };
        for column in self.world.table_mut(id).columns.range_mut(first..).map(|(_, column)| column)
        {
            column.is_identity &= includes(Kind::PROPERTY_IDENTITY);
            column.generation = column.generation.filter(|_| includes(Kind::PROPERTY_GENERATED));
            column.has_default &= includes(Kind::PROPERTY_DEFAULTS);
            column.has_default |= column.is_identity || column.generation.is_some();
        }
        if includes(Kind::PROPERTY_CONSTRAINTS) {
            self.copy_checks(source, id);
        }
        let indexes: Vec<Index> = self
            .world
            .indexes_of(source)
            .filter(|_| includes(Kind::PROPERTY_INDEXES))
            .cloned()
            .collect();
        for index in indexes {
            if self.world.meter.is_exhausted() {
                break;
            }
            let labels = self.world.table(source).names_of(&index.shape.keys);
            let copy = self.copy_of(&index, id, &labels);
            self.build_index(copy, false, &labels);
        }
        Ok(())
    }

    fn copy_columns(&mut self, source: Id, id: Id, is_local: bool) {
        self.world.table_mut(id).has_known_columns &= self.world.table(source).has_known_columns;
        for column in self.world.table(source).columns.clone().into_values() {
            if self.world.table(id).column(&column.name).is_none() {
                self.world.append_column(
                    id,
                    Column { is_local, is_inherited: !is_local, is_new: true, ..column },
                );
            }
        }
    }

    fn copy_checks(&mut self, source: Id, id: Id) {
        let checks: Vec<Constraint> =
            self.world.constraints_of(source).filter(|own| own.is_inheritable()).cloned().collect();
        for mut check in checks {
            let moved = |position: i16| {
                let names = self.world.table(source).names_of(&[position]);
                self.world.table(id).positions_of(&names).pop().unwrap_or_default()
            };
            if let Rule::Check { tests: Some(tests), .. } = &mut check.rule {
                tests.iter_mut().for_each(|(position, _)| *position = moved(*position));
            }
            let columns: Vec<i16> = check.columns.iter().copied().map(moved).collect();
            self.world.add_constraint(id, &check.name, &columns, true, check.rule);
        }
    }

    /// Finds the column that `node` names as `table.column`.
    pub(super) fn named_column(&self, node: &Node) -> Result<ObjectKey, Stop> {
        let mut parts = node.path_parts();
        let column = parts.pop().unwrap_or_default();
        let name = Name::from_parts(parts).ok_or_else(Stop::unmodelled)?;
        let composite = || {
            self.world
                .types
                .by_id
                .get(&self.world.types.named(&name, &self.world.settings)?)
                .map(|_| 0)
        };
        match self
            .world
            .relation(&name)
            .filter(|id| self.world.table(*id).kind != TableKind::Composite)
        {
            Some(table) => Ok(ObjectKey::column(table, self.column(table, &column)?.position)),
            None => composite()
                .map(ObjectKey::relation)
                .ok_or_else(|| Stop::Missing(format!("relation {}", name.name))),
        }
    }
}
