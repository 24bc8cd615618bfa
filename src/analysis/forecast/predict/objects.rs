//! Predicts the statements on triggers, policies, rules, statistics, schemas, extensions and
//! comments.

use super::{Done, Predictor, deferred::timing_of, reads::Purpose};
use crate::{
    analysis::forecast::{
        Lock,
        stop::{Required, Stop},
        world::{Class, Id, ObjectKey, Property, TableKind, Trigger, event, oid},
    },
    sql::{Kind, Node, Tree, quote_if_needed},
};

impl Predictor {
    pub(super) fn create_trigger(&mut self, node: &Node) -> Done {
        let (table, name) = (
            self.table(&node.required(Kind::ON_RELATION)?)?,
            node.required(Kind::TRIGGER)?.plain_name(),
        );
        let call = node.required(Kind::CALL_EXPR)?;
        let called = call.called_function().ok_or_else(Stop::unmodelled)?;
        let routine = self
            .world
            .routines
            .called(&called, 0, &self.world.settings)
            .first()
            .map(|own| (own.id, own.result.id));
        if routine.is_some_and(|(_, result)| ![0, oid::TRIGGER].contains(&result)) {
            self.fail_unless_doubted(format!(
                "{}() does not return trigger.",
                quote_if_needed(&called.name)
            ));
        }
        let routine = routine.map(|(id, _)| id);
        let routine =
            self.record_stop(routine.ok_or_else(|| {
                Stop::Missing(format!("function {}()", quote_if_needed(&called.name)))
            }));
        let bits = [
            (Kind::FOR_EACH_ROW, event::EACH_ROW),
            (Kind::TIMING_BEFORE, event::BEFORE),
            (Kind::TRIGGER_EVENT_INSERT, event::INSERT),
            (Kind::TRIGGER_EVENT_UPDATE, event::UPDATE),
            (Kind::TRIGGER_EVENT_DELETE, event::DELETE),
            (Kind::TRIGGER_EVENT_TRUNCATE, event::TRUNCATE),
        ];
        let events = bits
            .into_iter()
            .filter(|(kind, _)| node.has_descendant(*kind))
            .map(|(_, bit)| bit)
            .sum();
        self.lock(table, Lock::ShareRowExclusive);
        if let Some(other) = node.child(Kind::FROM_TABLE) {
            self.lock(self.table(&other)?, Lock::AccessShare);
        }
        if node.has(Kind::OR_REPLACE) {
            self.needs_version(14, "CREATE OR REPLACE TRIGGER");
        }
        let Some(key) = self.new_part(node, table, Class::Trigger, &name) else { return Ok(()) };
        let argument = |given: &Node| {
            Some(
                given
                    .expression()
                    .map(|value| value.constant().unwrap_or_else(|| value.plain_name()))?
                    + "\\000",
            )
        };
        let arguments = call.descendants_of(Kind::ARG).iter().filter_map(argument).collect();
        let routine = routine.unwrap_or_default();
        self.world.put_trigger(Trigger {
            id: key.id,
            name,
            table,
            routine,
            events,
            is_enabled: true,
            arguments,
            timing: timing_of(node),
        });
        self.lock_for_trigger(table, key.id, Lock::ShareRowExclusive);
        self.check_trigger_fits(key.id);
        self.world.dependencies.needs(key, ObjectKey::of(Class::Routine, routine));
        for clause in [Kind::TRIGGER_EVENT_LIST, Kind::WHEN_CONDITION]
            .into_iter()
            .filter_map(|kind| node.child(kind))
        {
            self.depend_on_query(key, &clause, &[table]);
        }
        Ok(())
    }

    /// Locks the partitions for a row-level trigger, since each has a copy of it.
    pub(super) fn lock_for_trigger(&mut self, table: Id, trigger: Id, lock: Lock) {
        if self.world.triggers.get(&trigger).is_some_and(|own| own.events & event::EACH_ROW != 0) {
            self.lock_partitions(table, lock);
        }
    }

    pub(super) fn create_policy_or_rule(&mut self, node: &Node) -> Done {
        let (class, name, on) = match node.kind() {
            Kind::CREATE_POLICY => (Class::Policy, Kind::POLICY, Kind::ON_TABLE),
            _ => (Class::Rule, Kind::RULE, Kind::RULE_ON),
        };
        let table = self.table(&node.required(on)?)?;
        self.lock(table, Lock::AccessExclusive);
        if class == Class::Policy
            && !matches!(self.world.table(table).kind, TableKind::Table | TableKind::Partitioned)
        {
            return Err(Stop::Fails(format!("{} is not a table.", self.world.name_of(table))));
        }
        if let Some(key) = self.new_part(node, table, class, &node.required(name)?.plain_name()) {
            self.define_part(key, table, node);
        }
        Ok(())
    }

    pub(super) fn alter_part(&mut self, node: &Node) -> Done {
        let (table, key) = self.named_part(node)?;
        self.lock(table, Lock::AccessExclusive);
        let action = node.last_child().ok_or_else(Stop::unmodelled)?;
        match action.kind() {
            Kind::POLICY_RENAME_TO | Kind::TRIGGER_RENAME_TO | Kind::RULE_RENAME_TO => {
                let name = action.first_child().ok_or_else(Stop::unmodelled)?.plain_name();
                if key.class == Class::Trigger && self.world.version >= 15 {
                    self.lock_partitions(table, Lock::AccessExclusive);
                }
                let parts = &mut self.world.table_mut(table).parts;
                parts.retain(|(class, _), id| ObjectKey::of(*class, *id) != key);
                parts.insert((key.class, name.clone()), key.id);
                self.world
                    .triggers
                    .entry(key.id)
                    .and_modify(|trigger| trigger.name.clone_from(&name));
                self.name_object(key, &name);
            }
            Kind::ALTER_POLICY_TO => {
                if action.has(Kind::USING_EXPR_CLAUSE) {
                    self.world.dependencies.forget_definition(key);
                }
                self.define_part(key, table, &action);
            }
            _ => return Err(Stop::unmodelled()),
        }
        Ok(())
    }

    /// Adds a trigger, policy or rule. Gives `None` if the table has one of that name and `node`
    /// does not replace it.
    fn new_part(&mut self, node: &Node, table: Id, class: Class, name: &str) -> Option<ObjectKey> {
        let (old, kind) = (self.find_part(table, class, name).ok(), format!("{class:?}"));
        let what = format!("{kind} {} on {}", quote_if_needed(name), self.world.name_of(table));
        if !self.may_create(node, old.is_some() && !node.has(Kind::OR_REPLACE), &what) {
            return None;
        }
        if let Some(old) = old {
            self.remember_before_removal(old);
            self.world.remove(old);
        }
        let key = ObjectKey::of(class, self.world.new_id());
        self.world.add_part(key, &kind.to_lowercase(), name, table, &[]);
        self.world.table_mut(table).parts.insert((class, name.into()), key.id);
        self.note_created(key);
        Some(key)
    }

    fn define_part(&mut self, key: ObjectKey, table: Id, node: &Node) {
        let reads = self.read(node, Purpose::Define);
        self.depend_on_query(key, node, &[reads, vec![table]].concat());
        if key.class == Class::Policy {
            self.define_policy(key, table, node);
        } else if !self.world.table(table).is_new() {
            self.warn_of_change(format!(
                "The rule turns later statements on {} into others.",
                self.world.name_of(table)
            ));
        }
    }

    /// Records a policy's clauses. `node` either creates the policy or is the action that alters
    /// it.
    fn define_policy(&mut self, key: ObjectKey, table: Id, node: &Node) {
        let last_word = |kind| Some(node.child(kind)?.last_token()?.text().to_lowercase());
        if let Some(word) = last_word(Kind::AS_POLICY_TYPE) {
            self.set_option(key, "AS RESTRICTIVE", (word == "restrictive").then_some("true"));
        }
        if let Some(word) = last_word(Kind::POLICY_COMMAND) {
            self.set_option(key, "FOR", Some(word.as_str()).filter(|word| *word != "all"));
        }
        if let Some(list) = node.child(Kind::POLICY_ROLES) {
            let mut roles: Option<Vec<String>> = self.roles_in(&list).into_iter().collect();
            roles.iter_mut().for_each(|roles| roles.sort());
            self.set_option(key, "TO", roles.map(|roles| roles.join(", ")).as_deref());
        }
        if node.has(Kind::WITH_CHECK_EXPR_CLAUSE) {
            self.set_option(key, "WITH CHECK", Some("true"));
        }
        let clauses = [Kind::USING_EXPR_CLAUSE, Kind::WITH_CHECK_EXPR_CLAUSE]
            .into_iter()
            .filter_map(|kind| node.child(kind));
        clauses.for_each(|clause| self.check_expression(table, &clause));
        if !self.world.table(table).is_new() {
            let is_on = move |this: &Self| {
                this.world
                    .property(
                        ObjectKey::relation(table),
                        &Property::Option("row level security".into()),
                    )
                    .is_some()
            };
            let name = self.world.name_of(table);
            self.warn_while(format!("Who sees or writes which rows of {name} may change."), is_on);
            self.warn_while(
                format!("The policy does nothing until {name} has row level security enabled."),
                move |this| !is_on(this),
            );
        }
    }

    pub(super) fn create_statistics(&mut self, node: &Node) -> Done {
        let table = self.table(&node.required(Kind::FROM_TABLE)?)?;
        self.lock(table, Lock::ShareUpdateExclusive);
        if let Some(named) = node.child(Kind::STATISTICS) {
            let ((schema, name), id) = (self.creation_name(node, &named)?, self.world.new_id());
            self.world.statistics.insert(&schema, &name, id);
            self.world.add_part(
                ObjectKey::of(Class::Statistics, id),
                "statistics",
                &name,
                table,
                &[],
            );
        }
        Ok(())
    }

    pub(super) fn create_schema(&mut self, node: &Node) -> Done {
        let name = node
            .plain_names(Kind::SCHEMA)
            .into_iter()
            .chain(node.plain_names(Kind::ROLE))
            .next()
            .ok_or_else(Stop::unmodelled)?;
        if self.may_create(
            node,
            self.world.schemas.contains_key(&name),
            &format!("Schema {}", quote_if_needed(&name)),
        ) {
            let id = self.world.new_id();
            self.world.schemas.insert(name.clone(), id);
            self.world.add_initial_properties(ObjectKey::of(Class::Schema, id), "", 'n');
            let authorized =
                node.child(Kind::NAMED_SCHEMA).and_then(|named| named.child(Kind::ROLE_REF));
            authorized
                .iter()
                .for_each(|role| self.set_owner(ObjectKey::of(Class::Schema, id), role));
        }
        let path = self.world.settings.search_path.clone();
        self.world.settings.search_path.insert(0, name);
        let is_element = |part: &Node| {
            !matches!(
                part.kind(),
                Kind::IF_NOT_EXISTS | Kind::NAMED_SCHEMA | Kind::AUTHORIZATION_SCHEMA
            )
        };
        let done =
            node.children().filter(is_element).try_for_each(|element| self.dispatch(&element));
        self.world.settings.search_path = path;
        done
    }

    pub(super) fn create_extension(&mut self, node: &Node) -> Done {
        let name = node.required(Kind::EXTENSION)?.plain_name();
        if !self.may_create(
            node,
            self.world.extensions.contains_key(&name),
            &format!("Extension {}", quote_if_needed(&name)),
        ) {
            return Ok(());
        }
        let id = self.world.new_id();
        self.world.extensions.insert(name, id);
        self.world.doubted_since.get_or_insert(self.step.number);
        Err(Stop::Unknown(
            "It runs the extension's own script, which the review cannot read.".into(),
        ))
    }

    pub(super) fn comment(&mut self, node: &Node) -> Done {
        use Kind::*;
        let object = node.first_child().ok_or_else(Stop::unmodelled)?;
        let relation = |id| (ObjectKey::relation(id), Some((id, Lock::ShareUpdateExclusive)));
        let (key, lock) = match object.kind() {
            OBJECT_TABLE
            | OBJECT_VIEW
            | OBJECT_MATERIALIZED_VIEW
            | OBJECT_FOREIGN_TABLE
            | OBJECT_SEQUENCE => relation(self.table(&object)?),
            OBJECT_COLUMN => self
                .named_column(&object)
                .map(|key| (key, Some((key.id, Lock::ShareUpdateExclusive))))?,
            OBJECT_TRIGGER | OBJECT_POLICY | OBJECT_RULE => self
                .named_part(&object)
                .map(|(table, key)| (key, Some((table, Lock::AccessShare))))?,
            OBJECT_CONSTRAINT if object.has(TABLE_NAME_REF) => {
                let table = self.table(&object.required(TABLE_NAME_REF)?)?;
                (
                    ObjectKey::of(Class::Constraint, self.constraint(table, &object)?.id),
                    Some((table, Lock::AccessShare)),
                )
            }
            OBJECT_FUNCTION | OBJECT_PROCEDURE | OBJECT_ROUTINE => (
                ObjectKey::of(
                    Class::Routine,
                    self.routine(&object.first_child().ok_or_else(Stop::unmodelled)?)?,
                ),
                None,
            ),
            OBJECT_TYPE | OBJECT_DOMAIN => {
                (ObjectKey::of(Class::Type, self.named_type(&object)?), None)
            }
            OBJECT_SCHEMA => (
                ObjectKey::of(Class::Schema, self.schema_named(&object.required(SCHEMA_REF)?)?.1),
                None,
            ),
            OBJECT_INDEX => (ObjectKey::relation(self.index(&object)?.id), None),
            _ => return Ok(()),
        };
        lock.into_iter().for_each(|(table, lock)| self.lock(table, lock));
        self.set_property(key, Property::Comment, Some(String::new()));
        Ok(())
    }
}
