//! Predicts the statements on enums, domains and composite types.

use std::collections::BTreeSet;

use super::{
    Done, Predictor,
    constraints::{given_name, is_validated},
    default_names::default_name,
};
use crate::{
    analysis::forecast::{
        Lock,
        meter::bytes,
        stop::{Required, Stop},
        summary::list_some,
        world::{Class, Column, Id, Object, ObjectKey, Type},
    },
    sql::{Kind, Node, Tree, qualified},
};

impl Predictor {
    pub(super) fn create_type(&mut self, node: &Node) -> Done {
        let named = node
            .child(Kind::TYPE_NAME)
            .or_else(|| node.child(Kind::DOMAIN))
            .ok_or_else(Stop::unmodelled)?;
        let (schema, name) = self.creation_name(node, &named)?;
        let exists =
            self.world.types.names.get(&schema, &name).is_some() && !node.has(Kind::BASE_TYPE);
        if !self.may_create(node, exists, &format!("Type {}", qualified(&schema, &name))) {
            return Ok(());
        }
        let id = self.world.new_id();
        let key = ObjectKey::of(Class::Type, id);
        let base = (node.kind() == Kind::CREATE_DOMAIN).then(|| self.data_type(node));
        if let Some(base) = &base {
            self.world.dependencies.needs(key, ObjectKey::of(Class::Type, base.id));
        }
        let object =
            Object { key, kind: "type".into(), name: qualified(&schema, &name), table: None };
        self.world.dependencies.objects.insert(key, object);
        self.world.put_in_schema(key, &schema);
        self.world.add_initial_properties(key, &schema, 'T');
        let labels = node.child(Kind::ENUM_TYPE).map(|list| {
            list.descendants_of(Kind::LITERAL).iter().filter_map(Tree::string).collect()
        });
        let kinds = [(Kind::ENUM_TYPE, 'E'), (Kind::COMPOSITE_TYPE, 'C'), (Kind::RANGE_TYPE, 'R')];
        let own = kinds.into_iter().find(|(kind, _)| node.has(*kind)).map(|(_, category)| category);
        let category = own.or_else(|| self.world.types.category(base.as_ref()?)).unwrap_or('U');
        self.world.meter.charge_memory(bytes::PART + 8 * usize::from(node.text_range().len()));
        self.world.types.put(Type { id, schema, name, base, labels, category, ..Type::default() });
        node.children().for_each(|clause| self.constrain(id, &clause));
        for field in node.descendants_of(Kind::COMPOSITE_FIELD_DEF) {
            let needed = ObjectKey::of(Class::Type, self.data_type(&field).id);
            self.world.dependencies.needs(key, needed);
        }
        self.note_created(key);
        Ok(())
    }

    pub(super) fn alter_domain(&mut self, node: &Node) -> Done {
        let id = self.named_type(&node.required(Kind::DOMAIN_REF)?)?;
        let action = node.last_child().ok_or_else(Stop::unmodelled)?;
        let clause = action
            .first_child()
            .filter(|_| action.kind() == Kind::ADD_CONSTRAINT)
            .unwrap_or_else(|| action.clone());
        let Some(domain) = self.world.types.by_id.get(&id) else { return Ok(()) };
        let validates = match clause.kind() {
            Kind::CHECK_CONSTRAINT => is_validated(&clause),
            Kind::SET_NOT_NULL | Kind::NOT_NULL_CONSTRAINT => !domain.is_not_null,
            kind => kind == Kind::VALIDATE_CONSTRAINT,
        };
        self.constrain(id, &clause);
        if clause.kind() == Kind::OWNER_TO {
            self.set_owner(ObjectKey::of(Class::Type, id), &clause);
        }
        if matches!(clause.kind(), Kind::DOMAIN_RENAME_TO | Kind::SET_SCHEMA) {
            return self.move_type(id, &action);
        }
        for table in self.tables_with(id).into_iter().filter(|_| validates) {
            self.lock(table, Lock::Share);
            self.scan(table);
        }
        Ok(())
    }

    pub(super) fn alter_type(&mut self, node: &Node) -> Done {
        let id = self.named_type(&node.required(Kind::TYPE_NAME_REF)?)?;
        let action = node.last_child().ok_or_else(Stop::unmodelled)?;
        let key = ObjectKey::of(Class::Type, id);
        match action.kind() {
            Kind::OWNER_TO => self.set_owner(key, &action),
            Kind::TYPE_RENAME_TO | Kind::SET_SCHEMA => self.move_type(id, &action)?,
            Kind::ADD_VALUE | Kind::RENAME_VALUE => self.change_labels(id, &action),
            // CASCADE alters the tables that are made OF the type.
            Kind::ALTER_TYPE_ATTRIBUTE_ACTION_LIST if !action.has_descendant(Kind::CASCADE) => {
                self.change_attributes(id, &action);
                let Some(table) =
                    self.tables_with(id).first().map(|table| self.world.name_of(*table))
                else {
                    return Ok(());
                };
                if action.has(Kind::ALTER_ATTRIBUTE) {
                    self.fail(format!(
                        "An attribute's type cannot change while a column of {table} has the type."
                    ));
                } else if action.has(Kind::DROP_ATTRIBUTE) {
                    self.lose(format!(
                        "The attribute's values in every column of the type, as in {table}."
                    ));
                    self.unknown("What depends on the attribute is not followed.");
                }
            }
            _ => {
                self.world.doubted_since.get_or_insert(self.step.number);
                return Err(Stop::unmodelled());
            }
        }
        Ok(())
    }

    /// Changes a composite type's attributes. The bodies that use the type are reported as unknown,
    /// since we do not check how they build or take apart its values.
    fn change_attributes(&mut self, id: Id, action: &Node) {
        let Some(own) = self.world.types.by_id.get(&id) else { return };
        let typed = self
            .world
            .dependencies
            .of(ObjectKey::of(Class::Type, id))
            .filter(|(key, _)| key.class == Class::Routine);
        let typed = typed.filter_map(|(key, _)| self.world.routines.by_id.get(&key.id));
        let users: BTreeSet<(String, Id)> = self
            .world
            .routines
            .mentioning(&own.name)
            .chain(typed)
            .map(|user| (user.signature.clone(), user.id))
            .collect();
        let (names, ids): (Vec<String>, Vec<Id>) = users.into_iter().unzip();
        let (relation, number) = (own.relation, self.step.number);
        let is_unchanged = move |this: &Self| {
            ids.iter().any(|id| {
                this.world.routines.by_id.contains_key(id)
                    && !this.is_created_after(ObjectKey::of(Class::Routine, *id), number)
            })
        };
        self.unknown_while(
            format!(
                "These use the type, and may not work with its new attributes: {}.",
                list_some(&names, 5, ", ")
            ),
            is_unchanged,
        );
        let Some(relation) = relation else { return };
        self.watch(relation, None);
        for change in action.children() {
            let name = change
                .children()
                .find(|own| matches!(own.kind(), Kind::COMPOSITE_FIELD | Kind::COMPOSITE_FIELD_REF))
                .map(|own| own.plain_name())
                .unwrap_or_default();
            let old = self
                .world
                .table(relation)
                .column(&name)
                .map(|own| ObjectKey::column(relation, own.position));
            let data_type = change.type_name().map(|_| self.data_type(&change));
            match (old, data_type) {
                (Some(old), None) => self.world.remove(old),
                (None, Some(data_type)) => drop(
                    self.world
                        .append_column(relation, Column { name, data_type, ..Column::default() }),
                ),
                (Some(_), Some(new)) => {
                    self.change_column(&[relation], &name, |own| own.data_type = new.clone())
                }
                (None, None) => {}
            }
        }
    }

    fn move_type(&mut self, id: Id, action: &Node) -> Done {
        let Some(own) = self.world.types.by_id.get(&id) else { return Ok(()) };
        let (schema, name) = self.destination(action, &own.schema, &own.name)?;
        let key = ObjectKey::of(Class::Type, id);
        self.renaming(key, |this| {
            let Some(own) = this.world.types.by_id.get_mut(&id) else { return };
            this.world.types.names.remove(&own.schema, &own.name);
            this.world.types.names.insert(&schema, &name, id);
            (own.schema, own.name) = (schema.clone(), name.clone());
            this.name_object(key, &qualified(&schema, &name));
            this.world.put_in_schema(key, &schema);
        });
        Ok(())
    }

    /// Finds the tables that store a column of the type, or of a domain over it.
    fn tables_with(&self, id: Id) -> Vec<Id> {
        let (mut types, mut tables) = (vec![id], Vec::new());
        while let Some(id) = types.pop().filter(|_| !self.world.meter.is_exhausted()) {
            for (ObjectKey { class, id: dependent, position }, _) in
                self.world.dependencies.of(ObjectKey::of(Class::Type, id))
            {
                match class {
                    Class::Type => types.push(dependent),
                    Class::Relation
                        if position != 0 && self.world.table(dependent).has_storage() =>
                    {
                        tables.push(dependent)
                    }
                    _ => {}
                }
            }
        }
        tables
    }

    /// Applies a clause of `CREATE DOMAIN` or an action of `ALTER DOMAIN`.
    fn constrain(&mut self, id: Id, clause: &Node) {
        let named = clause
            .child(Kind::CONSTRAINT_NAME_REF)
            .and_then(|name| name.path())
            .map(|name| name.name);
        let (key, check) =
            (ObjectKey::of(Class::Type, id), ObjectKey::of(Class::Constraint, self.world.new_id()));
        let Some(domain) = self.world.types.by_id.get_mut(&id) else { return };
        match clause.kind() {
            Kind::CHECK_CONSTRAINT => {
                let chosen = || {
                    default_name(&domain.name, &[], "check", |name| {
                        domain.checks.contains_key(name)
                    })
                };
                let name = given_name(clause).unwrap_or_else(chosen);
                domain.checks.insert(name.clone(), check.id);
                self.world.dependencies.objects.insert(
                    check,
                    Object { key: check, kind: "constraint".into(), name, table: None },
                );
                self.world.dependencies.belongs_to(check, key);
                self.depend_on_calls(check, clause);
            }
            Kind::DROP_CONSTRAINT | Kind::RENAME_CONSTRAINT => {
                match (
                    domain.checks.remove(&named.unwrap_or_default()),
                    clause.plain_names(Kind::CONSTRAINT_NAME).pop(),
                ) {
                    (Some(old), Some(name)) => drop(domain.checks.insert(name, old)),
                    (Some(old), None) => self.world.remove(ObjectKey::of(Class::Constraint, old)),
                    (None, _) if clause.has(Kind::IF_EXISTS) || domain.is_not_null => {}
                    (None, _) => self
                        .fail_unless_doubted("The domain has no constraint of that name.".into()),
                }
            }
            Kind::NOT_NULL_CONSTRAINT | Kind::SET_NOT_NULL => domain.is_not_null = true,
            Kind::DROP_NOT_NULL => domain.is_not_null = false,
            Kind::DEFAULT_CONSTRAINT | Kind::SET_DEFAULT | Kind::DROP_DEFAULT => {
                domain.default = clause.expression().map(|value| value.sql());
                self.world.dependencies.forget(key, |needed, _| {
                    matches!(needed.class, Class::Routine | Class::Relation)
                });
                self.depend_on_calls(key, clause);
            }
            _ => {}
        }
    }
}
