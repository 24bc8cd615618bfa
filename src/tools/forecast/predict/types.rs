//! Enums, domains and composite types.

use super::{
    Done, Predictor,
    breaks::{Gone, Member},
    constraints::{given_name, is_validated},
};
use crate::{
    sql::Statement,
    tools::forecast::{
        Lock,
        syntax::{Kind, Node, Stop, Tree, default_name, qualified},
        world::{Class, Id, Key, Object, Type},
    },
};

impl Predictor {
    pub(super) fn create_type(&mut self, node: &Node) -> Done {
        let named = node
            .child(Kind::TYPE_NAME)
            .or_else(|| node.child(Kind::DOMAIN))
            .ok_or_else(Stop::unmodelled)?;
        let (schema, name) = self.home(node, &named)?;
        let exists =
            self.world.types.names.get(&schema, &name).is_some() && !node.has(Kind::BASE_TYPE);
        if !self.is_free(node, exists, &format!("Type {}", qualified(&schema, &name))) {
            return Ok(());
        }
        let id = self.world.new_id();
        let key = Key::of(Class::Type, id);
        let base = (node.kind() == Kind::CREATE_DOMAIN).then(|| self.data_type(node));
        if let Some(base) = &base {
            self.world.dependencies.needs(key, Key::of(Class::Type, base.id));
        }
        let object =
            Object { key, kind: "type".into(), name: qualified(&schema, &name), table: None };
        self.world.dependencies.objects.insert(key, object);
        self.world.place(key, &schema);
        let mut created = Type { id, schema, name, base, ..Type::default() };
        node.children().for_each(|clause| constrain(&mut created, &clause));
        self.world.types.put(created);
        self.note_created(key);
        Ok(())
    }

    pub(super) fn alter_domain(&mut self, node: &Node) -> Done {
        let id = self.named_type(&node.part(Kind::DOMAIN_REF)?)?;
        let action = node.last_child().ok_or_else(Stop::unmodelled)?;
        let clause = action
            .first_child()
            .filter(|_| action.kind() == Kind::ADD_CONSTRAINT)
            .unwrap_or_else(|| action.clone());
        let Some(domain) = self.world.types.by_id.get_mut(&id) else { return Ok(()) };
        let validates = match clause.kind() {
            Kind::CHECK_CONSTRAINT => is_validated(&clause),
            Kind::SET_NOT_NULL | Kind::NOT_NULL_CONSTRAINT => !domain.is_not_null,
            kind => kind == Kind::VALIDATE_CONSTRAINT,
        };
        constrain(domain, &clause);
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
        let id = self.named_type(&node.part(Kind::TYPE_NAME_REF)?)?;
        let action = node.last_child().ok_or_else(Stop::unmodelled)?;
        let label =
            action.child(Kind::LITERAL).and_then(|label| label.constant()).unwrap_or_default();
        let key = Key::of(Class::Type, id);
        match action.kind() {
            Kind::OWNER_TO => {}
            Kind::TYPE_RENAME_TO | Kind::SET_SCHEMA => self.move_type(id, &action)?,
            Kind::ADD_VALUE if id > Id::from(u32::MAX) || action.has(Kind::IF_NOT_EXISTS) => {}
            Kind::ADD_VALUE => drop(self.new_labels.insert(label)),
            Kind::RENAME_VALUE => {
                self.warn(format!("Clients that still use the label '{label}' will fail."));
                if let Some(gone) = self.gone(key) {
                    self.break_bodies(&Gone { member: Some(Member::Label(label)), ..gone });
                }
            }
            // CASCADE alters the tables that are made OF the type.
            Kind::ALTER_TYPE_ATTRIBUTE_ACTION_LIST if !action.holds(Kind::CASCADE) => {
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
            _ => return Err(Stop::unmodelled()),
        }
        Ok(())
    }

    /// Postgres refuses a new label until the transaction that added it has committed.
    pub(super) fn check_new_labels(&mut self, statement: &Statement) {
        if self.new_labels.is_empty() || statement.starts_with_any(&["comment"]) {
            return;
        }
        let is_on_type = statement.tokens().nth(1).is_some_and(|kind| kind.is_keyword("type"));
        let mut strings = statement.tokens().filter_map(|token| token.string());
        if let Some(label) =
            strings.find(|text| !is_on_type && self.new_labels.contains(text.as_ref()))
        {
            self.warn(format!("If '{label}' is the enum label that the script adds, it fails until that has been committed."));
        }
    }

    fn move_type(&mut self, id: Id, action: &Node) -> Done {
        let Some(own) = self.world.types.by_id.get(&id) else { return Ok(()) };
        let (schema, name) = self.destination(action, &own.schema, &own.name)?;
        let key = Key::of(Class::Type, id);
        self.renaming(key, |this| {
            let Some(own) = this.world.types.by_id.get_mut(&id) else { return };
            this.world.types.names.remove(&own.schema, &own.name);
            this.world.types.names.insert(&schema, &name, id);
            (own.schema, own.name) = (schema.clone(), name.clone());
            this.name_object(key, &qualified(&schema, &name));
            this.world.place(key, &schema);
        });
        Ok(())
    }

    /// Those that store a column of the type, or of a domain over it.
    fn tables_with(&self, id: Id) -> Vec<Id> {
        let (mut types, mut tables) = (vec![id], Vec::new());
        while let Some(id) = types.pop() {
            for (Key(class, dependent, position), _) in
                self.world.dependencies.of(Key::of(Class::Type, id))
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
}

/// Applies a clause of `CREATE DOMAIN` or an action of `ALTER DOMAIN`.
fn constrain(domain: &mut Type, clause: &Node) {
    let named = clause
        .child(Kind::CONSTRAINT_NAME_REF)
        .and_then(|name| name.path().ok())
        .map(|name| name.name);
    match clause.kind() {
        Kind::CHECK_CONSTRAINT => {
            let chosen =
                || default_name(&domain.name, &[], "check", |name| domain.checks.contains(name));
            domain.checks.insert(given_name(clause).unwrap_or_else(chosen));
        }
        Kind::DROP_CONSTRAINT | Kind::RENAME_CONSTRAINT => {
            let was_check = domain.checks.remove(&named.unwrap_or_default());
            domain.checks.extend(clause.words(Kind::CONSTRAINT_NAME).pop().filter(|_| was_check));
        }
        Kind::NOT_NULL_CONSTRAINT | Kind::SET_NOT_NULL => domain.is_not_null = true,
        Kind::DROP_NOT_NULL => domain.is_not_null = false,
        Kind::DEFAULT_CONSTRAINT | Kind::SET_DEFAULT | Kind::DROP_DEFAULT => {
            domain.default = clause.expression().ok().map(|value| value.sql());
        }
        _ => {}
    }
}
