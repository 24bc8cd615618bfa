//! Predicts `ALTER TABLE`, and the same actions on views and foreign tables.

use super::{Done, Predictor, SaferSql};
use crate::{
    analysis::forecast::{
        Lock,
        stop::{Required, Stop},
        world::{Class, Id, ObjectKey, Property, event},
    },
    sql::{Kind, Node, Tree},
};

/// Every other option of a table or view is set under a `ShareUpdateExclusiveLock`.
const OPTIONS_THAT_BLOCK: [&str; 4] =
    ["user_catalog_table", "security_barrier", "security_invoker", "check_option"];

/// The table that a statement alters or creates.
#[derive(Clone)]
pub struct Target {
    pub id: Id,
    /// This lists the table and, unless the statement says `ONLY`, its descendants.
    pub family: Vec<Id>,
    /// Every action takes the strongest lock that any of them needs.
    pub lock: Lock,
    /// Each safer statement starts with this text, which is `ALTER TABLE name`.
    pub alter: String,
}

impl Predictor {
    pub(super) fn alter_table(&mut self, node: &Node) -> Done {
        let named = node.child(Kind::TABLE_RELATION_NAME).or_else(|| node.child(Kind::VIEW_REF));
        let named = named.ok_or_else(Stop::unmodelled)?;
        if self.index(&named).is_ok() {
            return self.alter_index(node);
        }
        let Some(id) = self.if_exists(node, self.table(&named))? else { return Ok(()) };
        let mut actions: Vec<Node> = named.later_siblings().collect();
        actions.sort_by_key(execution_order);
        let only = if named.has(Kind::ONLY_KW) { "ONLY " } else { "" };
        let target = Target {
            id,
            family: self.tables_reached(id, &named),
            lock: actions.iter().map(lock_for).max().ok_or_else(Stop::unmodelled)?,
            alter: format!("ALTER TABLE {only}{}", self.world.name_of(id)),
        };
        self.lock(id, target.lock);

        let (mut sequence, mut is_better, mut stays_slow) = (Vec::new(), false, false);
        for action in &actions {
            if self.world.meter.is_exhausted() {
                break;
            }
            let column =
                action.child(Kind::COLUMN_NAME_REF).or_else(|| action.child(Kind::COLUMN_NAME));
            self.watch(id, column.map(|name| name.plain_name()));
            self.replicate_action(id, action);
            if !matches!(
                action.kind(),
                Kind::RENAME_COLUMN
                    | Kind::RENAME_CONSTRAINT
                    | Kind::TABLE_RENAME_TO
                    | Kind::SET_SCHEMA
            ) {
                self.refuse_pending(&target.family);
            }
            let scans = self.scans;
            let outcome = self.action(&target, action);
            match self.record_stop(outcome).flatten() {
                Some(steps) => {
                    sequence.extend(steps);
                    is_better = true;
                }
                None => {
                    sequence.push(format!("{} {}", target.alter, action.sql()));
                    stays_slow |= self.scans > scans && lock_for(action).blocks_writes();
                    // A validation no longer blocks anyone once it runs apart from the other
                    // actions.
                    is_better |= self.scans > scans && target.lock.blocks_writes();
                }
            }
        }
        if is_better
            && !stays_slow
            && !self.world.table(id).is_new()
            && node.kind() == Kind::ALTER_TABLE
        {
            self.step.safer = sequence;
        }
        Ok(())
    }

    fn action(&mut self, target: &Target, action: &Node) -> Result<SaferSql, Stop> {
        use Kind::*;
        let id = target.id;
        match action.kind() {
            ADD_COLUMN => return self.add_column(target, action),
            ALTER_COLUMN | ALTER_VIEW_COLUMN => return self.alter_column(target, action),
            ADD_CONSTRAINT => {
                let constraint = action.first_child().ok_or_else(Stop::unmodelled)?;
                return self.add_constraint(target, &constraint, None);
            }
            ATTACH_PARTITION => return self.attach(target, action),
            DETACH_PARTITION => return self.detach(target, action),
            DROP_COLUMN => self.drop_column(target, action)?,
            DROP_CONSTRAINT => self.drop_constraint(target, action)?,
            VALIDATE_CONSTRAINT => self.validate_constraint(target, action)?,
            ALTER_CONSTRAINT => self.alter_constraint(target, action)?,
            RENAME_COLUMN => self.rename_column(target, action)?,
            RENAME_CONSTRAINT => self.rename_constraint(target, action)?,
            TABLE_RENAME_TO | VIEW_RENAME_TO | SET_SCHEMA => self.move_relation(id, action)?,
            INHERIT_TABLE | NO_INHERIT_TABLE => self.inherit(id, action)?,
            SET_LOGGED | SET_UNLOGGED | SET_TABLESPACE | SET_ACCESS_METHOD => {
                self.change_storage(id, action)
            }
            ENABLE_TRIGGER | ENABLE_ALWAYS_TRIGGER | ENABLE_REPLICA_TRIGGER | DISABLE_TRIGGER => {
                self.switch_triggers(target, action)?;
            }
            CLUSTER_ON => drop(self.index_on(id, &action.required(INDEX_REF)?)?),
            ENABLE_RLS | DISABLE_RLS => self.switch_row_security(id, action.kind() == ENABLE_RLS),
            FORCE_RLS | NO_FORCE_RLS => {
                self.set_option(
                    ObjectKey::relation(id),
                    "forced row level security",
                    (action.kind() == FORCE_RLS).then_some("true"),
                );
            }
            OWNER_TO => {
                self.set_owner(ObjectKey::relation(id), action);
                self.world.table_mut(id).owner =
                    action.plain_names(ROLE_NAME_REF).pop().unwrap_or_default();
            }
            SET_OPTIONS | RESET_OPTIONS => self.set_options(ObjectKey::relation(id), action),
            REPLICA_IDENTITY => self.set_replica_identity(id, action)?,
            ENABLE_RULE | ENABLE_ALWAYS_RULE | ENABLE_REPLICA_RULE | DISABLE_RULE | OF_TYPE
            | NOT_OF | SET_WITHOUT_CLUSTER | SET_WITHOUT_OIDS | ALTER_OPTION_LIST => {}
            _ => {
                self.doubt_what_is_named(&format!("{} {}", target.alter, action.sql()));
                return Err(Stop::unmodelled());
            }
        }
        Ok(None)
    }

    fn switch_row_security(&mut self, id: Id, is_on: bool) {
        let (key, option) = (ObjectKey::relation(id), "row level security");
        if is_on
            && !self.world.table(id).is_new()
            && self.world.property(key, &Property::Option(option.into())).is_none()
        {
            let change = format!(
                "{} has no policy. Until it has, only its owner sees any row.",
                self.world.name_of(id)
            );
            self.warn_while(change, move |this| !this.world.table(id).has_any(Class::Policy));
        }
        self.set_option(key, option, is_on.then_some("true"));
    }

    fn change_storage(&mut self, id: Id, action: &Node) {
        let given = action.first_child().map(|name| name.plain_name());
        let (tablespace, method) =
            (self.world.default_tablespace.clone(), self.world.settings.access_method.clone());
        let table = self.world.table_mut(id);
        let changes = match action.kind() {
            Kind::SET_TABLESPACE => {
                let new = given.filter(|name| *name != tablespace);
                std::mem::replace(&mut table.tablespace, new.clone()) != new
            }
            Kind::SET_ACCESS_METHOD => {
                let new = given
                    .filter(|_| !action.has(Kind::DEFAULT_KW))
                    .unwrap_or_else(|| method.clone());
                table.access_method.replace(new.clone()).unwrap_or(method) != new
            }
            kind => {
                std::mem::replace(&mut table.is_unlogged, kind == Kind::SET_UNLOGGED)
                    != table.is_unlogged
            }
        };
        if changes {
            self.rewrite(id);
        }
        if action.kind() == Kind::SET_ACCESS_METHOD {
            self.needs_version(15, "SET ACCESS METHOD");
        } else if changes && action.kind() == Kind::SET_UNLOGGED {
            self.warn("A crash empties an unlogged table, and replicas do not have its rows.");
            let is_logged = |table: Id| table != id && !self.world.table(table).is_unlogged;
            if let Some((key, _)) =
                self.world.foreign_keys_to(id).into_iter().find(|(key, _)| is_logged(key.table))
            {
                self.fail(format!(
                    "The logged table {} refers to it.",
                    self.world.name_of(key.table)
                ));
            }
        }
    }

    fn switch_triggers(&mut self, target: &Target, action: &Node) -> Done {
        let name = action.child(Kind::TRIGGER_REF).map(|name| name.plain_name());
        let is_enabled =
            matches!(action.kind(), Kind::ENABLE_TRIGGER | Kind::ENABLE_ALWAYS_TRIGGER);
        let firing = match action.kind() {
            Kind::DISABLE_TRIGGER => Some("disabled"),
            Kind::ENABLE_ALWAYS_TRIGGER => Some("always"),
            Kind::ENABLE_REPLICA_TRIGGER => Some("replica"),
            _ => None,
        };
        if let Some(name) = &name {
            self.find_part(target.id, Class::Trigger, name)?;
        }
        let is_partitioned = self.world.table(target.id).is_partitioned();
        for &table in target.family.iter().take(if is_partitioned { usize::MAX } else { 1 }) {
            let chosen = self
                .world
                .triggers_on(table)
                .filter(|own| name.as_ref().is_none_or(|name| own.name == *name));
            let chosen: Vec<(Id, u8)> =
                chosen.map(|trigger| (trigger.id, trigger.events)).collect();
            let has_keys = action.has(Kind::ALL) && !self.world.foreign_keys_from(table).is_empty();
            if has_keys || chosen.iter().any(|(_, events)| events & event::EACH_ROW != 0) {
                self.lock(table, target.lock);
            }
            for (id, _) in chosen {
                self.world.triggers.entry(id).and_modify(|trigger| trigger.is_enabled = is_enabled);
                if table == target.id {
                    self.set_option(ObjectKey::of(Class::Trigger, id), "firing", firing);
                }
            }
        }
        if action.has(Kind::ALL) && !is_enabled {
            self.warn("Foreign keys are not checked either while all triggers are off.");
        }
        Ok(())
    }

    fn inherit(&mut self, child: Id, action: &Node) -> Done {
        let parent = self.table(&action.required(Kind::TABLE_NAME_REF)?)?;
        if action.kind() == Kind::INHERIT_TABLE {
            self.lock(parent, Lock::ShareUpdateExclusive);
            self.lock_all(&self.world.with_descendants(child), Lock::AccessShare);
            self.world.add_child(parent, child, None);
            self.world.dependencies.needs(ObjectKey::relation(child), ObjectKey::relation(parent));
        } else {
            self.lock(parent, Lock::AccessShare);
            self.world.remove_child(parent, child);
        }
        self.mark_inherited(child);
        Ok(())
    }

    /// Works out again which columns are inherited, after the table has gained or lost a parent.
    pub(super) fn mark_inherited(&mut self, child: Id) {
        let parents =
            self.world.table(child).parents.iter().map(|parent| self.world.table(*parent));
        let names: std::collections::HashSet<String> =
            parents.flat_map(|parent| parent.positions.keys().cloned()).collect();
        let table = self.world.table_mut(child);
        let is_partition = table.bound.is_some();
        for column in table.columns.values_mut() {
            column.is_inherited = names.contains(&column.name);
            column.is_local = !is_partition && (column.is_local || !column.is_inherited);
        }
    }
}

/// Postgres takes the actions in this order, however they are written.
fn execution_order(action: &Node) -> u8 {
    use Kind::*;
    match (action.kind(), action.last_child().map(|last| last.kind())) {
        (DROP_COLUMN | DROP_CONSTRAINT, _)
        | (ALTER_COLUMN, Some(DROP_DEFAULT | DROP_NOT_NULL | DROP_IDENTITY | DROP_EXPRESSION)) => 0,
        (ALTER_COLUMN, Some(SET_TYPE)) => 1,
        (ADD_COLUMN, _) => 2,
        (ALTER_COLUMN, Some(SET_NOT_NULL | SET_EXPRESSION)) => 3,
        (ADD_CONSTRAINT, Some(PRIMARY_KEY_CONSTRAINT | UNIQUE_CONSTRAINT | EXCLUDE_CONSTRAINT)) => {
            4
        }
        (ADD_CONSTRAINT | ALTER_COLUMN, _) => 5,
        _ => 6,
    }
}

fn lock_for(action: &Node) -> Lock {
    use Kind::*;
    let blocks = || {
        action
            .plain_names(ATTRIBUTE_NAME)
            .iter()
            .any(|name| OPTIONS_THAT_BLOCK.contains(&name.as_str()))
    };
    match (action.kind(), action.last_child().map(|last| last.kind())) {
        (ADD_CONSTRAINT, Some(FOREIGN_KEY_CONSTRAINT))
        | (ENABLE_TRIGGER | ENABLE_ALWAYS_TRIGGER | ENABLE_REPLICA_TRIGGER | DISABLE_TRIGGER, _) => {
            Lock::ShareRowExclusive
        }
        (SET_OPTIONS | RESET_OPTIONS, _) if !blocks() => Lock::ShareUpdateExclusive,
        (VALIDATE_CONSTRAINT | CLUSTER_ON | SET_WITHOUT_CLUSTER | ATTACH_PARTITION, _)
        | (ALTER_COLUMN, Some(SET_STATISTICS | SET_OPTIONS | RESET_OPTIONS))
        | (DETACH_PARTITION, Some(DETACH_CONCURRENTLY | DETACH_FINALIZE)) => {
            Lock::ShareUpdateExclusive
        }
        _ => Lock::AccessExclusive,
    }
}
