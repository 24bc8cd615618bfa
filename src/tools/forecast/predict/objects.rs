//! Triggers, policies, rules, statistics, schemas, extensions, publications and comments.

use super::{Done, Predictor, reads::Purpose};
use crate::tools::forecast::{
    Lock,
    syntax::{Kind, Node, Stop, Tree, quoted},
    world::{Class, Id, Key, Trigger, event},
};

impl Predictor {
    pub(super) fn create_trigger(&mut self, node: &Node) -> Done {
        let (table, name) =
            (self.table(&node.part(Kind::ON_RELATION)?)?, node.part(Kind::TRIGGER)?.word());
        let call = node.part(Kind::CALL_EXPR)?;
        let called =
            call.first_child().and_then(|name| name.reference()).ok_or_else(Stop::unmodelled)?;
        let routine = self
            .world
            .routines
            .named(&called, &self.world.settings)
            .next()
            .map(|routine| routine.id);
        let routine = self.attempt(
            routine.ok_or_else(|| Stop::Missing(format!("function {}()", quoted(&called.name)))),
        );
        let bits = [
            (Kind::FOR_EACH_ROW, event::EACH_ROW),
            (Kind::TRIGGER_EVENT_INSERT, event::INSERT),
            (Kind::TRIGGER_EVENT_UPDATE, event::UPDATE),
            (Kind::TRIGGER_EVENT_DELETE, event::DELETE),
            (Kind::TRIGGER_EVENT_TRUNCATE, event::TRUNCATE),
        ];
        let events =
            bits.into_iter().filter(|(kind, _)| node.holds(*kind)).map(|(_, bit)| bit).sum();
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
                    .ok()
                    .map(|value| value.constant().unwrap_or_else(|| value.word()))?
                    + "\\000",
            )
        };
        let arguments = call.within(Kind::ARG).iter().filter_map(argument).collect();
        let routine = routine.unwrap_or_default();
        self.world.put_trigger(Trigger {
            id: key.1,
            name,
            table,
            routine,
            events,
            is_enabled: true,
            arguments,
        });
        self.lock_for_trigger(table, key.1, Lock::ShareRowExclusive);
        self.world.dependencies.needs(key, Key::of(Class::Routine, routine));
        for clause in [Kind::TRIGGER_EVENT_LIST, Kind::WHEN_CONDITION]
            .into_iter()
            .filter_map(|kind| node.child(kind))
        {
            self.depend_on_query(key, &clause, &[table]);
        }
        Ok(())
    }

    /// Partitions have copies of a trigger on rows.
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
        let table = self.table(&node.part(on)?)?;
        self.lock(table, Lock::AccessExclusive);

        if let Some(key) = self.new_part(node, table, class, &node.part(name)?.word()) {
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
                let name = action.first_child().ok_or_else(Stop::unmodelled)?.word();
                if key.0 == Class::Trigger && self.world.version >= 15 {
                    self.lock_partitions(table, Lock::AccessExclusive);
                }
                let parts = &mut self.world.table_mut(table).parts;
                parts.retain(|(class, _), id| Key::of(*class, *id) != key);
                parts.insert((key.0, name.clone()), key.1);
                self.world
                    .triggers
                    .entry(key.1)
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

    /// `None` if the table has one of that name, and `node` does not replace it.
    fn new_part(&mut self, node: &Node, table: Id, class: Class, name: &str) -> Option<Key> {
        let (old, kind) = (self.part(table, class, name).ok(), format!("{class:?}"));
        let what = format!("{kind} {} on {}", quoted(name), self.world.name_of(table));
        if !self.is_free(node, old.is_some() && !node.has(Kind::OR_REPLACE), &what) {
            return None;
        }
        old.into_iter().for_each(|old| self.world.remove(old));
        let key = Key::of(class, self.world.new_id());
        self.world.add_part(key, &kind.to_lowercase(), name, table, &[]);
        self.world.table_mut(table).parts.insert((class, name.into()), key.1);
        self.note_created(key);
        Some(key)
    }

    fn define_part(&mut self, key: Key, table: Id, node: &Node) {
        let reads = self.read(node, Purpose::Define);
        self.depend_on_query(key, node, &[reads, vec![table]].concat());
    }

    pub(super) fn create_statistics(&mut self, node: &Node) -> Done {
        let table = self.table(&node.part(Kind::FROM_TABLE)?)?;
        self.lock(table, Lock::ShareUpdateExclusive);
        if let Some(named) = node.child(Kind::STATISTICS) {
            let ((schema, name), id) = (self.home(node, &named)?, self.world.new_id());
            self.world.statistics.insert(&schema, &name, id);
            self.world.add_part(Key::of(Class::Statistics, id), "statistics", &name, table, &[]);
        }
        Ok(())
    }

    pub(super) fn create_schema(&mut self, node: &Node) -> Done {
        let name = node
            .words(Kind::SCHEMA)
            .into_iter()
            .chain(node.words(Kind::ROLE))
            .next()
            .ok_or_else(Stop::unmodelled)?;
        if self.is_free(
            node,
            self.world.schemas.contains_key(&name),
            &format!("Schema {}", quoted(&name)),
        ) {
            let id = self.world.new_id();
            self.world.schemas.insert(name.clone(), id);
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
        let name = node.part(Kind::EXTENSION)?.word();
        if !self.is_free(
            node,
            self.world.extensions.contains_key(&name),
            &format!("Extension {}", quoted(&name)),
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

    pub(super) fn publish(&mut self, node: &Node) -> Done {
        for named in node.within(Kind::PUBLICATION_OBJECT_TABLE) {
            let table = self.table(&named)?;
            let tables = if self.world.table(table).is_partitioned() {
                vec![table]
            } else {
                self.reach(table, &named)
            };
            self.lock_all(&tables, Lock::ShareUpdateExclusive);
        }
        if !node.has(Kind::OWNER_TO) {
            self.warn("It changes what subscribers get. A published table without a replica identity refuses UPDATE and DELETE.");
        }
        if node.has(Kind::SET_PUBLICATION_OBJECTS) {
            self.unknown("The tables that leave the publication are locked too.");
        }
        Ok(())
    }

    pub(super) fn grant(&mut self, node: &Node) -> Done {
        if node.kind() == Kind::REVOKE {
            self.warn("Clients that rely on the old rights may fail.");
        }
        for named in node.within(Kind::RELATION_NAME_REF) {
            let table = self.table(&named)?;
            if self.world.version >= 18 {
                self.lock(table, Lock::AccessShare);
            }
        }
        Ok(())
    }

    pub(super) fn comment(&mut self, node: &Node) -> Done {
        use Kind::*;
        let object = node.first_child().ok_or_else(Stop::unmodelled)?;
        let (table, lock) = match object.kind() {
            OBJECT_TABLE | OBJECT_VIEW | OBJECT_MATERIALIZED_VIEW | OBJECT_FOREIGN_TABLE => {
                (self.table(&object)?, Lock::ShareUpdateExclusive)
            }
            OBJECT_COLUMN => (self.named_column(&object)?.1, Lock::ShareUpdateExclusive),
            OBJECT_TRIGGER | OBJECT_POLICY | OBJECT_RULE => {
                (self.named_part(&object)?.0, Lock::AccessShare)
            }
            OBJECT_CONSTRAINT if object.has(TABLE_NAME_REF) => {
                (self.table(&object.part(TABLE_NAME_REF)?)?, Lock::AccessShare)
            }
            _ => return Ok(()),
        };
        self.lock(table, lock);
        Ok(())
    }
}
