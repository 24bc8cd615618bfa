//! Writes the steps for a table or a view as a whole.

use std::collections::BTreeSet;

use super::{Planner, parts::key_of};
use crate::{
    analysis::migration::{
        key::{Key, Piece, spelled},
        step::Stage,
        words::statements,
    },
    db::catalogue::{
        AnyPart, Column, ConstraintKind, Owner, Part, Parts, Relation, RelationKind,
        ReplicaIdentity, ddl,
    },
};

const NEVER_REMADE: &str =
    "A table is never made again. Create the new one beside it, and copy the rows.";

impl<'a> Planner<'a> {
    pub(super) fn relation(&mut self, key: &Key) {
        let (was, now) = (self.from.relation(key), self.to.relation(key));
        if let Some((was, now)) = was.zip(now).filter(|(was, now)| self.can_stay(key, was, now)) {
            self.alter_relation(key, was, now);
            self.columns(key, was, now);
            self.parts(key, Some(was), now, &[]);
            self.keep(key);
            return self.parents(key, Some(was), now);
        }
        if let Some(was) = was {
            self.drop_relation(key, was);
        }
        if let Some(now) = now {
            let inline = self.create_relation(key, now);
            self.parts(key, None, now, &inline);
            self.parents(key, None, now);
        }
    }

    fn can_stay(&self, key: &Key, was: &Relation, now: &Relation) -> bool {
        let is_same_column = |(old, new): (&Column, &Column)| {
            (&old.name, &old.r#type, &old.collation) == (&new.name, &new.r#type, &new.collation)
        };
        match now.kind {
            RelationKind::Table | RelationKind::PartitionedTable => true,
            _ if self.is_forced(key) => false,
            RelationKind::ForeignTable => was.server == now.server,
            _ if !was.columns.iter().zip(&now.columns).all(is_same_column) => false,
            RelationKind::View => was.columns.len() <= now.columns.len(),
            RelationKind::MaterializedView => {
                let queries = was.query.as_ref().zip(now.query.as_ref());
                self.has_same_definition(key, key)
                    || queries.is_some_and(|(was, now)| self.are_alike(was, now))
            }
        }
    }

    fn drop_relation(&mut self, key: &Key, was: &'a Relation) {
        self.drop_parts_early(key, was);
        let owned: Vec<Key> = self.sequences_leaving(was, None).collect();
        let step = self.drop(key, Stage::Drops);
        step.removes.extend(owned);
        // Their names are free once the table is gone.
        step.frees.extend(was.parts.all().map(|part| key_of(key, was, part)));
        if &*key.kind == "table" {
            step.loses("Every row of the table would be lost.");
        }
    }

    /// Lists the sequences that go with the table, or with that column of it.
    pub(super) fn sequences_leaving(
        &self,
        was: &'a Relation,
        column: Option<&'a Column>,
    ) -> impl Iterator<Item = Key> {
        let is_own = move |owner: &Owner| column.is_none_or(|column| owner.column == column.name);
        let own = was
            .sequences
            .iter()
            .filter(move |sequence| sequence.owner.as_ref().is_some_and(is_own));
        own.map(|sequence| Key::of("sequence", &spelled(&sequence.name)))
            .filter(|key| !self.to.has(key))
    }

    /// Gives the keys of the constraints that are made within the statement.
    fn create_relation(&mut self, key: &Key, now: &'a Relation) -> Vec<Key> {
        let is_child = !now.parents.is_empty() && !now.is_partition();
        // What needs code comes later, since that code may need the table.
        let stands_alone = |piece: &Key| {
            self.to.needs.of(piece).all(|needed| {
                needed.is_of_same_object(key)
                    || needed.is_type()
                    || matches!(&*needed.kind, "sequence" | "extension" | "schema")
            })
        };
        let mut plain = Relation {
            comment: None,
            parts: Parts::default(),
            is_populated: now.is_populated
                || self.from.relation(key).is_some_and(|was| was.is_populated),
            ..now.clone()
        };
        plain.sequences.retain(|own| own.identity_column().is_some());
        plain
            .sequences
            .iter_mut()
            .for_each(|own| (own.comment, own.persistence_differs) = (None, false));
        if now.is_partition() {
            (plain.parents, plain.partition_bound) = (Vec::new(), None);
        }
        let mut made: Vec<Key> =
            plain.sequences.iter().map(|own| Key::of("sequence", &spelled(&own.name))).collect();
        let mut later = Vec::new();
        for (column, whole) in plain.columns.iter_mut().zip(&now.columns) {
            let default = key.with(Piece::Default, column.name.as_str());
            made.extend([key.column(&column.name), key.with(Piece::NotNull, column.name.as_str())]);
            column.comment = None;
            if column.default().is_some() && !stands_alone(&default) {
                column.expression = None;
                later.push(whole);
            } else {
                made.push(default);
            }
        }
        let mut inline = Vec::new();
        for constraint in &now.parts.constraints {
            let own = key_of(key, now, AnyPart::Constraint(constraint));
            let fits = match constraint.details.kind {
                ConstraintKind::Check => is_child || stands_alone(&own),
                ConstraintKind::ForeignKey => false,
                _ => now.kind == RelationKind::Table && stands_alone(&own),
            };
            if fits {
                plain.parts.constraints.push(Part { comment: None, ..constraint.clone() });
                let index = now.parts.index_of(constraint).cloned();
                plain.parts.indexes.extend(index.map(|index| Part { comment: None, ..index }));
                inline.push(own);
            }
        }
        let mut sql = statements(&ddl::relation(&plain));
        let columns = now.columns.iter().map(|column| key.column(&column.name));
        sql.extend(
            columns.chain(inline.iter().cloned()).flat_map(|piece| self.remarks(&piece, None)),
        );
        let after = if is_child { self.shape_of_parents(key) } else { Vec::new() };
        let sources = if now.kind == RelationKind::MaterializedView {
            self.readiness_of_sources(key)
        } else {
            Vec::new()
        };
        let step =
            self.create(key, if key.is_view() { Stage::Restorations } else { Stage::Tables }, sql);
        step.makes.extend(made.into_iter().chain(inline.iter().cloned()));
        step.after.extend(after);
        step.preferably_after = sources;
        later.into_iter().for_each(|column| self.set_default(key, now, column));
        inline
    }

    /// A materialized view is filled as it is made, so its tables need their grants and partitions by then.
    fn readiness_of_sources(&self, view: &Key) -> Vec<Key> {
        let (mut pending, mut sources) = (vec![view.clone()], BTreeSet::new());
        while let Some(key) = pending.pop() {
            let needed =
                self.to.needs.of(&key).map(Key::whole).chain(self.to.children.of(&key).cloned());
            pending.extend(needed.filter(|needed| sources.insert(needed.clone())));
        }
        let links = |own: &Key| {
            self.to
                .parents(own)
                .iter()
                .map(|parent| own.with(Piece::Parent, &parent.name))
                .collect::<Vec<_>>()
        };
        sources.iter().flat_map(|own| links(own).into_iter().chain([own.rights()])).collect()
    }

    fn alter_relation(&mut self, key: &Key, was: &Relation, now: &Relation) {
        let alter = ddl::alter(now);
        if now.kind == RelationKind::View {
            if let Some(query) = now.query.as_ref().filter(|_| !self.has_same_definition(key, key))
            {
                let sql = ddl::relation::create_view(now, query).replacen(
                    "CREATE",
                    "CREATE OR REPLACE",
                    1,
                );
                self.make(key, Stage::Restorations, vec![sql]);
            }
            return;
        }
        let partition_keys = was.partition_key.as_ref().zip(now.partition_key.as_ref());
        if was.kind != now.kind
            || partition_keys.is_some_and(|(was, now)| !self.are_alike(was, now))
        {
            let own = key.with(Piece::Aspect, "partitioning");
            self.refuse(&own, "", format!("Its partitioning differs. {NEVER_REMADE}"))
                .makes
                .push(own);
        }
        let name =
            |name: &Option<_>, usual: &str| name.as_ref().map_or(usual.into(), ToString::to_string);
        let usual_method =
            if now.kind == RelationKind::PartitionedTable { "DEFAULT" } else { "heap" };
        let is_alike = was.kind == now.kind;
        let changes = [
            (was.access_method != now.access_method && is_alike)
                .then(|| format!("SET ACCESS METHOD {}", name(&now.access_method, usual_method))),
            (was.tablespace != now.tablespace)
                .then(|| format!("SET TABLESPACE {}", name(&now.tablespace, "pg_default"))),
            (was.of_type != now.of_type && was.of_type.is_some()).then(|| "NOT OF".into()),
            ddl::foreign_option_changes(&was.foreign_options, &now.foreign_options),
        ];
        let options =
            ddl::option_changes(&was.options, &now.options).into_iter().filter(|_| is_alike);
        let sql = changes
            .into_iter()
            .flatten()
            .chain(options)
            .map(|change| format!("{alter} {change}"))
            .collect();
        let needs: Vec<Key> = self
            .to
            .needs
            .of(key)
            .filter(|needed| &*needed.kind == "access method")
            .cloned()
            .collect();
        if let Some(step) =
            self.add_unless_empty(&key.with(Piece::Aspect, "storage"), Stage::Tables, sql)
        {
            (step.after, step.releases) = (needs, vec![key.clone()]);
        }
        if let Some(name) = now.of_type.as_ref().filter(|_| was.of_type != now.of_type) {
            let own = key.with(Piece::Aspect, "type");
            self.add(&own, Stage::Attachments, vec![format!("{alter} OF {name}")])
                .after
                .push(Key::of("type", name));
        }
        if was.is_unlogged != now.is_unlogged {
            self.set_persistence(key, now);
        }
        let mut switches = ddl::relation::switches(Some(was), now);
        let is_clustered =
            |table: &Relation| table.parts.indexes.iter().any(|index| index.details.is_clustered);
        switches.extend(
            (is_clustered(was) && !is_clustered(now))
                .then(|| format!("{alter} SET WITHOUT CLUSTER")),
        );
        let stage = if was.replica_identity == ReplicaIdentity::Index {
            Stage::Tables
        } else {
            Stage::Guards
        };
        let policies =
            now.parts.policies.iter().map(|own| key.with(Piece::Policy, own.name.as_str()));
        let policies: Vec<Key> =
            policies.filter(|_| now.has_row_security && !was.has_row_security).collect();
        // Without its policies, a table would show no rows.
        self.add_unless_empty(&key.with(Piece::Aspect, "switches"), stage, switches)
            .into_iter()
            .for_each(|step| step.after.clone_from(&policies));
    }

    /// A logged table may refer only to logged ones.
    fn set_persistence(&mut self, key: &Key, now: &Relation) {
        let own = |table: &Key| table.with(Piece::Aspect, "persistence");
        let (word, links) = if now.is_unlogged {
            ("UNLOGGED", &self.from.users)
        } else {
            ("LOGGED", &self.from.needs)
        };
        let others = links
            .of_all(key)
            .map(|(_, other)| other)
            .filter(|other| other.is_table() && !other.is_of_same_object(key));
        let first: Vec<Key> = others.map(own).collect();
        self.make(&own(key), Stage::Alterations, vec![format!("{} SET {word}", ddl::alter(now))])
            .preferably_after = first;
    }
}
