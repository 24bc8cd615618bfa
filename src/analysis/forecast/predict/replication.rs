//! Predicts the statements on publications and replica identities, and what a change of the schema
//! does to logical replication.

use super::{Done, Predictor};
use crate::{
    analysis::forecast::{
        Evidence, Lock,
        stop::Stop,
        world::{Class, Id, ObjectKey, Publication, PublishedTable, event},
    },
    db::catalogue::ReplicaIdentity,
    sql::{Kind, Node, Statement, Tree, quote_if_needed},
};

const WRITES: u8 = event::UPDATE | event::DELETE;
/// A statement with none of these words cannot change whether a published table can be updated.
const WORDS: [&str; 8] =
    ["drop", "primary", "replica", "publication", "attach", "detach", "logged", "schema"];
const MOST_LISTED: usize = 20;
const REMEDY: &str = "Give it a primary key, or a REPLICA IDENTITY that fits.";

impl Predictor {
    pub(super) fn note_unpublishable(&mut self) {
        let world = &self.world;
        let ids = world.table_ids().filter(|id| world.refusal_to_publish(*id, WRITES).is_some());
        self.world.unpublishable = ids.collect();
    }

    /// Reports each published table that can no longer be updated. Call it after every statement.
    pub(super) fn check_replication(&mut self, statement: &Statement) {
        let has = |words: &[&str]| statement.tokens().any(|token| token.is_any_keyword(words));
        if self.world.publications.is_empty()
            || !statement.starts_with_any(&["create", "alter", "drop"])
            || !has(&WORDS)
        {
            return;
        }
        let mut tables: Vec<Id> = match has(&["publication"]) {
            true => self.world.table_ids().collect(),
            false => self.step.effects.iter().map(|effect| effect.table).collect(),
        };
        tables.sort_unstable();
        self.check_publishable(&tables);
    }

    fn check_publishable(&mut self, tables: &[Id]) {
        let mut listed = 0;
        for &id in tables {
            match self.world.refusal_to_publish(id, WRITES) {
                None => drop(self.world.unpublishable.remove(&id)),
                Some(why) if self.world.unpublishable.insert(id) && listed < MOST_LISTED => {
                    listed += 1;
                    let reason =
                        format!("Postgres refuses every UPDATE or DELETE of it. {why}. {REMEDY}");
                    let holds =
                        move |this: &Self| this.world.refusal_to_publish(id, WRITES).is_some();
                    self.break_while(ObjectKey::relation(id), Evidence::Dependency, reason, holds);
                }
                Some(_) => {}
            }
        }
    }

    /// Reports a write that a publication forbids. Postgres checks that before it looks for any
    /// row.
    pub(super) fn refuse_unpublishable(&mut self, tables: &[Id], events: u8) {
        if let Some(why) = tables.iter().find_map(|id| self.world.refusal_to_publish(*id, events)) {
            self.fail_unless_doubted(format!("{why}. {REMEDY}"));
        }
    }

    pub(super) fn publish_new_table(&mut self, id: Id) {
        self.warn_subscribers(id, "have the table, or they stop at its first row");
        self.check_publishable(&[id]);
    }

    /// Warns of an `ALTER TABLE` action that affects replication. Logical replication carries no
    /// change of the schema, so both ends must make it.
    pub(super) fn replicate_action(&mut self, id: Id, action: &Node) {
        use Kind::*;
        let is_retyped = action.kind() == ALTER_COLUMN && action.has(SET_TYPE);
        let is_renamed = matches!(action.kind(), RENAME_COLUMN | TABLE_RENAME_TO | SET_SCHEMA);
        let lists_columns = |(_, own): (&String, &Publication)| {
            own.tables.get(&id).is_some_and(|member| member.columns.is_some())
        };
        let is_sent = action.kind() == ADD_COLUMN
            && !self.world.publications_of(id).into_iter().all(lists_columns);
        if !self.world.table(id).is_new() && (is_retyped || is_renamed || is_sent) {
            self.warn_subscribers(id, "make the same change, or they may stop at its next row");
        }
        if self.world.table(id).is_subscribed
            && (is_retyped
                || is_renamed
                || matches!(action.kind(), DROP_COLUMN | DROP_CONSTRAINT | ADD_CONSTRAINT))
        {
            let name = self.world.name_of(id);
            self.warn_of_change(format!(
                "A subscription writes to {name}. It stops at the first row that no longer fits."
            ));
        }
        let named = self.world.publications.iter().find(|(_, own)| own.tables.contains_key(&id));
        if let Some((name, _)) = named.filter(|_| action.kind() == SET_UNLOGGED) {
            self.fail(format!(
                "It is in the publication {}, which takes no unlogged table.",
                quote_if_needed(name)
            ));
        }
    }

    fn warn_subscribers(&mut self, id: Id, duty: &str) {
        if let Some((publication, _)) = self.world.publications_of(id).first() {
            let change = format!(
                "{} is in the publication {}. Subscribers that are databases must first {duty}.",
                self.world.name_of(id),
                quote_if_needed(publication)
            );
            self.warn_while(change, move |this| this.world.has_table(id));
        }
    }

    pub(super) fn set_replica_identity(&mut self, id: Id, action: &Node) -> Done {
        let index = action
            .child(Kind::USING_INDEX_NAME)
            .map(|named| self.index_on(id, &named))
            .transpose()?;
        let identity = match &index {
            Some(_) => ReplicaIdentity::Index,
            None if action.has(Kind::REPLICA_IDENTITY_FULL) => ReplicaIdentity::Full,
            None if action.has(Kind::REPLICA_IDENTITY_NOTHING) => ReplicaIdentity::Nothing,
            None => ReplicaIdentity::PrimaryKey,
        };
        if let Some(index) = &index {
            let is_not_null = |position| {
                self.world.table(id).columns.get(position).is_some_and(|own| own.is_not_null)
            };
            if !index.is_unique
                || !index.is_plain()
                || index.shape.is_deferrable
                || !index.shape.keys.iter().all(is_not_null)
            {
                self.fail_unless_doubted("A replica identity needs a unique index on plain NOT NULL columns, which is not partial or deferrable.".into());
            }
        }
        let table = self.world.table_mut(id);
        (table.identity, table.identity_index) = (Some(identity), index.map(|index| index.id));
        Ok(())
    }

    pub(super) fn publish(&mut self, node: &Node) -> Done {
        use Kind::*;
        let name = node.first_child().ok_or_else(Stop::unmodelled)?.plain_name();
        let exists = self.world.publications.contains_key(&name);
        if node.kind() == ALTER_PUBLICATION && !exists {
            return Err(Stop::Missing(format!("publication {}", quote_if_needed(&name))));
        } else if node.has(OWNER_TO)
            || !self.may_create(
                node,
                exists && node.kind() == CREATE_PUBLICATION,
                &format!("Publication {}", quote_if_needed(&name)),
            )
        {
            return Ok(());
        }
        self.warn_of_change(format!(
            "It changes what the subscribers of {} get.",
            quote_if_needed(&name)
        ));
        if node.has(SET_PUBLICATION_OBJECTS) {
            self.unknown("The tables that leave the publication are locked too.");
            self.empty_publication(&name);
        }
        let fresh =
            || Publication { has_updates: true, has_deletes: true, ..Publication::default() };
        let own = self.world.publications.entry(name.clone()).or_insert_with(fresh);
        own.has_all_tables |= node.has_descendant(ALL_PUBLICATION_TABLES);
        let is_publish =
            |option: &Node| option.first_child().is_some_and(|name| name.plain_name() == "publish");
        if let Some(events) = node
            .descendants_of(ATTRIBUTE_OPTION)
            .into_iter()
            .find(is_publish)
            .map(|option| option.sql().to_lowercase())
        {
            (own.has_updates, own.has_deletes) =
                (events.contains("update"), events.contains("delete"));
        }
        let is_dropped = node.has(DROP_PUBLICATION_OBJECTS);
        let mut is_among_schemas = false;
        for named in node.children().flat_map(|clause| clause.children()) {
            is_among_schemas = named.kind() == PUBLICATION_OBJECT_TABLES_IN_SCHEMA
                || (is_among_schemas && !named.has(TABLE_KW));
            match named.kind() {
                PUBLICATION_OBJECT_TABLE if !is_among_schemas => {
                    self.publish_table(&name, &named, is_dropped)?
                }
                PUBLICATION_OBJECT_TABLE | PUBLICATION_OBJECT_TABLES_IN_SCHEMA => {
                    let (_, schema) =
                        self.schema_named(&named.first_child().ok_or_else(Stop::unmodelled)?)?;
                    let schemas =
                        &mut self.world.publications.entry(name.clone()).or_default().schemas;
                    if is_dropped {
                        schemas.remove(&schema)
                    } else {
                        schemas.insert(schema)
                    };
                }
                PUBLICATION_OBJECT_CURRENT_SCHEMA => return Err(Stop::unmodelled()),
                _ => {}
            }
        }
        if let Some(new) = node.child(PUBLICATION_RENAME_TO).and_then(|action| action.first_child())
        {
            let moved = self.world.publications.remove(&name);
            self.world.publications.extend(moved.map(|own| (new.plain_name(), own)));
        }
        Ok(())
    }

    fn publish_table(&mut self, publication: &str, named: &Node, is_dropped: bool) -> Done {
        let id = self.table(named)?;
        let tables = if self.world.table(id).is_partitioned() {
            vec![id]
        } else {
            self.tables_reached(id, named)
        };
        self.lock_all(&tables, Lock::ShareUpdateExclusive);
        for table in tables {
            let old = self
                .world
                .publications
                .get(publication)
                .and_then(|own| Some(own.tables.get(&table)?.id));
            let (name, whole) = (self.world.name_of(table), quote_if_needed(publication));
            match old {
                Some(old) if is_dropped => self.world.remove(ObjectKey::of(Class::Membership, old)),
                Some(_) => self
                    .fail_unless_doubted(format!("{name} is already in the publication {whole}.")),
                None if is_dropped => {
                    self.fail_unless_doubted(format!("{name} is not in the publication {whole}."))
                }
                None => {
                    let columns = named
                        .child(Kind::COLUMN_REF_LIST)
                        .map(|list| self.columns(table, &list.column_names()))
                        .transpose()?;
                    let filter = named
                        .child(Kind::WHERE_CONDITION_CLAUSE)
                        .map(|clause| clause.column_names())
                        .unwrap_or_default();
                    let member = PublishedTable {
                        id: self.world.new_id(),
                        columns,
                        filter: self.world.table(table).positions_of(&filter),
                    };
                    let key = ObjectKey::of(Class::Membership, member.id);
                    self.world.add_part(key, "publication", publication, table, &[]);
                    for position in member.columns.iter().flatten().chain(&member.filter) {
                        self.world.dependencies.needs(key, ObjectKey::column(table, *position));
                    }
                    self.world
                        .publications
                        .entry(publication.into())
                        .or_default()
                        .tables
                        .insert(table, member);
                }
            }
        }
        Ok(())
    }

    pub(super) fn drop_publication(&mut self, node: &Node) -> Done {
        for name in node.plain_names(Kind::PUBLICATION_REF) {
            let missing = Stop::Missing(format!("publication {}", quote_if_needed(&name)));
            if self
                .if_exists(
                    node,
                    self.world.publications.contains_key(&name).then_some(()).ok_or(missing),
                )?
                .is_some()
            {
                self.warn_of_change(format!(
                    "The subscribers of {} stop getting changes.",
                    quote_if_needed(&name)
                ));
                self.empty_publication(&name);
                self.world.publications.remove(&name);
            }
        }
        Ok(())
    }

    fn empty_publication(&mut self, name: &str) {
        let own = self.world.publications.entry(name.into()).or_default();
        own.schemas.clear();
        for member in std::mem::take(&mut own.tables).into_values() {
            self.world.remove(ObjectKey::of(Class::Membership, member.id));
        }
    }
}
