//! New tables and sequences.

use super::{Done, Predictor, add_column::TABLE_CONSTRAINTS, alter_table::Target};
use crate::tools::forecast::{
    Lock,
    conditions::Bound,
    syntax::{Kind, Node, Stop, Tree, name_of},
    world::{Column, Constraint, Id, Index, Key, Rule, Table, TableKind},
};

impl Predictor {
    pub(super) fn create_table(&mut self, node: &Node) -> Done {
        let Some((schema, name)) = self.free_home(node, &node.part(Kind::TABLE_NAME)?)? else {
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
        for parent in
            node.each(Kind::INHERITS).iter().flat_map(|list| list.each(Kind::TABLE_NAME_REF))
        {
            let parent = self.table(&parent)?;
            self.lock(parent, Lock::ShareUpdateExclusive);
            self.copy_columns(parent, id, false);
            self.copy_checks(parent, id);
            self.world.adopt(parent, id, None);
            self.world.dependencies.needs(Key::relation(id), Key::relation(parent));
        }
        if let Some(parent) = partition_of {
            self.lock(parent, Lock::AccessExclusive);
            self.copy_columns(parent, id, false);
            self.copy_checks(parent, id);
            self.join_parent(parent, id, Bound::of(node));
        }

        let elements: Vec<Node> =
            node.each(Kind::TABLE_ARG_LIST).iter().flat_map(Node::children).collect();
        let mut constraints = Vec::new();
        for element in &elements {
            match element.kind() {
                Kind::LIKE_CLAUSE => self.copy_like(id, element)?,
                Kind::COLUMN => {
                    let name = element.part(Kind::COLUMN_NAME)?.word();
                    if element.type_name().is_some() && self.world.table(id).column(&name).is_none()
                    {
                        self.define_column(&[id], element)?;
                    } else if element.type_name().is_some() {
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
        // A key may refer to the table's own.
        constraints.sort_by_key(|(clause, _)| {
            matches!(clause.kind(), Kind::REFERENCES_CONSTRAINT | Kind::FOREIGN_KEY_CONSTRAINT)
        });
        let target =
            Target { id, family: vec![id], lock: Lock::AccessExclusive, alter: String::new() };
        for (clause, column) in &constraints {
            let added = self.add_constraint(&target, clause, column.as_deref());
            self.attempt(added);
        }
        let items = node
            .each(Kind::PARTITION_BY)
            .iter()
            .flat_map(|key| key.within(Kind::PARTITION_ITEM))
            .collect::<Vec<_>>();
        let position = |item: &Node| {
            Some(self.world.table(id).column(&item.expression().ok()?.reference()?.name)?.position)
        };
        self.world.table_mut(id).partition_key =
            items.iter().map(|item| position(item).unwrap_or(0)).collect();
        Ok(())
    }

    fn copy_like(&mut self, id: Id, clause: &Node) -> Done {
        let source = self.table(clause)?;
        self.lock(source, Lock::AccessShare);
        self.copy_columns(source, id, true);
        let includes = |kind| {
            let last = clause
                .children()
                .filter(|option| option.has(kind) || option.has(Kind::PROPERTY_ALL))
                .last();
            last.is_some_and(|option| option.kind() == Kind::INCLUDING_PROPERTY)
        };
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

    pub(super) fn create_sequence(&mut self, node: &Node) -> Done {
        let Some((schema, name)) = self.free_home(node, &node.part(Kind::SEQUENCE)?)? else {
            return Ok(());
        };
        let id = self.world.add_table(Table {
            schema,
            name,
            kind: TableKind::Sequence,
            ..Table::default()
        });
        self.set_owner(id, node)
    }

    pub(super) fn alter_sequence(&mut self, node: &Node) -> Done {
        let Some(id) = self.if_exists(node, self.table(&node.part(Kind::SEQUENCE_REF)?))? else {
            return Ok(());
        };
        if !self.world.table(id).is_new() {
            self.warn(format!(
                "nextval() on {} waits until the commit, and so do inserts that use it.",
                self.world.name_of(id)
            ));
            if node.has(Kind::OPTION_RESTART) {
                self.warn_of_restart();
            }
        }
        match node.child(Kind::SEQUENCE_RENAME_TO).or_else(|| node.child(Kind::SET_SCHEMA)) {
            Some(action) => self.move_relation(id, &action),
            None => self.set_owner(id, node),
        }
    }

    pub(super) fn warn_of_restart(&mut self) {
        self.warn("A sequence that restarts may give numbers that are already in use.");
    }

    fn set_owner(&mut self, sequence: Id, node: &Node) -> Done {
        let Some(option) = node.child(Kind::OPTION_OWNED_BY) else { return Ok(()) };
        self.world.dependencies.forget(Key::relation(sequence), |_, is_automatic| is_automatic);
        if !option.has(Kind::OWNED_BY_NONE) {
            let column = self.named_column(&option)?;
            self.lock(column.1, Lock::AccessShare);
            self.world.dependencies.belongs(Key::relation(sequence), column);
        }
        Ok(())
    }

    /// Of `table.column`.
    pub(super) fn named_column(&self, node: &Node) -> Result<Key, Stop> {
        let mut parts = node.segments();
        let column = parts.pop().unwrap_or_default();
        let name = name_of(parts).ok_or_else(Stop::unmodelled)?;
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
            Some(table) => Ok(Key::column(table, self.column(table, &column)?.position)),
            None => composite()
                .map(Key::relation)
                .ok_or_else(|| Stop::Missing(format!("relation {}", name.name))),
        }
    }
}
