//! Writes the steps for a relation's constraints, indexes, triggers, rules, policies, statistics and
//! places in publications.

use std::collections::BTreeMap;

use super::Planner;
use crate::{
    analysis::migration::{
        key::{Key, Piece},
        schema::Schema,
        step::Stage,
        words::{with_index_name, without_clause},
    },
    db::catalogue::{
        AnyPart, Constraint, ConstraintKind, Firing, Index, Part, Relation, RelationKind, ddl,
    },
    sql::{split_once_outside_quotes, tokens},
};

/// A part with its relation.
#[derive(Clone, Copy)]
pub(super) struct Placed<'a> {
    pub table: &'a Relation,
    pub part: AnyPart<'a>,
}

/// The index of a constraint has the constraint's key.
pub(super) fn key_of(table: &Key, relation: &Relation, part: AnyPart) -> Key {
    let piece = match part {
        AnyPart::Index(index) if relation.parts.constraint_of(index).is_none() => Piece::Index,
        AnyPart::Constraint(_) | AnyPart::Index(_) => Piece::Constraint,
        AnyPart::Trigger(_) => Piece::Trigger,
        AnyPart::Rule(_) => Piece::Rule,
        AnyPart::Policy(_) => Piece::Policy,
        AnyPart::Publication(_) => Piece::Publication,
        AnyPart::Statistics(own) => {
            return table.with(
                Piece::Statistics,
                &format!("{}.{}", own.details.schema.as_str(), own.name.as_str()),
            );
        }
    };
    table.with(piece, part.name().as_str())
}

pub(super) fn parts_of<'a>(key: &Key, table: &'a Relation) -> BTreeMap<Key, Placed<'a>> {
    let parts = table
        .parts
        .all()
        .filter(|part| !matches!(part, AnyPart::Index(own) if own.details.constraint.is_some()));
    parts.map(|part| (key_of(key, table, part), Placed { table, part })).collect()
}

impl<'a> Placed<'a> {
    pub fn index(self) -> Option<&'a Part<Index>> {
        match self.part {
            AnyPart::Index(index) => Some(index),
            AnyPart::Constraint(constraint) => self.table.parts.index_of(constraint),
            _ => None,
        }
    }

    pub fn kind(self) -> Option<ConstraintKind> {
        if let AnyPart::Constraint(own) = self.part { Some(own.details.kind) } else { None }
    }

    /// This is false for a constraint that is `NOT VALID`, and for what a failed build left of an index.
    pub fn is_valid(self) -> bool {
        match self.part {
            AnyPart::Constraint(own) => own.details.is_valid,
            AnyPart::Index(own) => self.table.is_in_use(own),
            _ => true,
        }
    }

    /// Leaves out of a definition whatever can be altered.
    fn shape(self, text: &str) -> String {
        let text = text.strip_suffix(" NOT VALID").unwrap_or(text);
        match self.kind() {
            Some(ConstraintKind::ForeignKey) => {
                text.trim_end_matches(" INITIALLY DEFERRED").trim_end_matches(" DEFERRABLE").into()
            }
            _ if self.index().is_some() => without_clause(&with_index_name(text, "_"), "WITH").0,
            _ => text.into(),
        }
    }
}

impl<'a> Planner<'a> {
    /// `was` is `None` if the relation is new, and then `inline` has been made with it.
    pub(super) fn parts(
        &mut self,
        table: &Key,
        was: Option<&'a Relation>,
        now: &'a Relation,
        inline: &[Key],
    ) {
        let mut old = was.map(|was| parts_of(table, was)).unwrap_or_default();
        let mut new = parts_of(table, now);
        new.retain(|key, part| !inline.contains(key) && (part.is_valid() || part.kind().is_some()));
        let is_below = was.is_some() && !self.lasting_parents(table).is_empty();
        for (key, &part) in &new {
            if self.is_passed_on(self.to, key, part, is_below) {
                self.follow_parent(key, old.get(key).copied(), part);
                continue;
            }
            let is_own =
                |key: &Key, part: Placed| !self.is_passed_on(self.from, key, part, is_below);
            let is_match = |(other, own): &(&Key, &Placed)| {
                is_own(other, **own) && self.can_keep((other, **own), (key, part))
            };
            let renamed = || {
                old.iter()
                    .filter(|(other, own)| {
                        !new.contains_key(other) && (own.index().is_some() || own.kind().is_some())
                    })
                    .find(is_match)
            };
            let found =
                old.get_key_value(key).map_or_else(renamed, |same| Some(same).filter(is_match));
            match found.map(|(other, _)| other.clone()).and_then(|other| old.remove_entry(&other)) {
                Some((old_key, old_part)) => self.alter_part((&old_key, old_part), (key, part)),
                None => self.create_part(key, part, old.contains_key(key)),
            }
        }
        for (key, part) in old {
            if self.is_passed_on(self.from, &key, part, is_below) {
                // Its parent's step removes it, and has the same reasons to.
                self.add(&key, Stage::Drops, Vec::new()).releases.push(key.clone());
            } else if part.is_valid()
                || part.kind().is_some()
                || self.is_forced(&key)
                || new.contains_key(&key)
            {
                self.drop_part(&key, part, new.get(&key).copied());
            }
        }
    }

    /// Says whether the part comes and goes with a parent's.
    pub(super) fn is_passed_on(
        &self,
        schema: &Schema,
        key: &Key,
        Placed { part, .. }: Placed,
        is_below: bool,
    ) -> bool {
        match part {
            AnyPart::Trigger(own) => own.details.parent_firing.is_some(),
            AnyPart::Constraint(own) if is_below && !own.details.is_local => match own.details.kind
            {
                ConstraintKind::ForeignKey => true,
                ConstraintKind::Check => self
                    .lasting_parents(&key.whole())
                    .iter()
                    .filter_map(|parent| schema.relation(parent))
                    .any(|parent| {
                        parent.parts.constraints.iter().any(|other| other.name == own.name)
                    }),
                _ => false,
            },
            _ => false,
        }
    }

    /// A partition's copy of a trigger can fire at other times than the parent's.
    fn follow_parent(&mut self, key: &Key, was: Option<Placed>, now: Placed) {
        let AnyPart::Trigger(own) = now.part else { return };
        let original = self.to.originals.of(key).next().cloned();
        let is_kept = !self.lasting_parents(&key.whole()).is_empty()
            && original.as_ref().is_none_or(|it| !self.gone.contains(it));
        let is_right = match was.filter(|_| is_kept).map(|was| was.part) {
            Some(AnyPart::Trigger(old)) => old.details.firing == own.details.firing,
            _ => {
                own.details.firing == Firing::Enabled
                    && own.details.parent_firing == Some(Firing::Enabled)
            }
        };
        let mut sql =
            Vec::from_iter((!is_right).then(|| self.firing(key, now.table, own.details.firing)));
        sql.extend(self.remarks(key, was.filter(|_| is_kept).map(|_| key)));
        let links =
            self.to.parents(key).into_iter().map(|parent| key.with(Piece::Parent, &parent.name));
        let after = links.chain(original).collect();
        self.add_unless_empty(key, Stage::Rights, sql)
            .into_iter()
            .for_each(|step| step.after.clone_from(&after));
    }

    fn can_keep(&self, (old_key, was): (&Key, Placed), (key, now): (&Key, Placed)) -> bool {
        let is_alike = |old: &str, new: &str| self.are_alike(&was.shape(old), &now.shape(new));
        let texts = self.from.definition(old_key).zip(self.to.definition(key));
        let is_attached = |own: Placed| own.index().is_some_and(|index| index.details.is_attached);
        let is_below = !self.lasting_parents(&key.whole()).is_empty();
        old_key.sort() == key.sort()
            && !self.is_forced(old_key)
            && if was.kind().is_some() { was.is_valid() <= now.is_valid() } else { was.is_valid() }
            && !(is_below && is_attached(was) && !is_attached(now))
            && (is_alike(was.part.definition(), now.part.definition())
                || texts.is_some_and(|(old, new)| is_alike(old, new)))
    }

    fn alter_part(&mut self, (old_key, was): (&Key, Placed), (key, now): (&Key, Placed)) {
        let (alter, name) = (ddl::alter(now.table), now.part.name());
        if old_key != key {
            let sql = match key.sort() {
                Some(Piece::Index) => {
                    format!("ALTER {} RENAME TO {name}", self.address(self.from, old_key))
                }
                _ => format!("{alter} RENAME CONSTRAINT {} TO {name}", was.part.name()),
            };
            self.make(key, Stage::Objects, vec![sql]).frees.push(old_key.clone());
        }
        let mut sql = Vec::new();
        if let (AnyPart::Constraint(old), AnyPart::Constraint(new)) = (was.part, now.part) {
            let timing = |own: &Constraint| match (own.is_deferrable, own.is_deferred) {
                (false, _) => "NOT DEFERRABLE",
                (true, false) => "DEFERRABLE INITIALLY IMMEDIATE",
                (true, true) => "DEFERRABLE INITIALLY DEFERRED",
            };
            let (old, new) = (timing(&old.details), timing(&new.details));
            sql.extend((old != new).then(|| format!("{alter} ALTER CONSTRAINT {name} {new}")));
        }
        sql.extend(self.settings(key, Some(was), now));
        sql.extend(self.remarks(key, Some(old_key)));
        let aspect = |what: &str| key.with(Piece::Aspect, &format!("{what} of {name}"));
        self.add_unless_empty(&aspect("settings"), Stage::Guards, sql)
            .into_iter()
            .for_each(|step| step.after.push(key.clone()));
        if !was.is_valid() && now.is_valid() {
            self.validate(key, now.table);
        }
        if was.index().is_some_and(|index| !index.details.is_attached) {
            self.attach_index(key);
        }
    }

    fn validate(&mut self, key: &Key, table: &Relation) {
        let (name, alter) = (key.piece_name(), ddl::alter(table));
        let own = key.with(Piece::Aspect, &format!("validity of {name}"));
        self.add(&own, Stage::Constraints, vec![format!("{alter} VALIDATE CONSTRAINT {name}")])
            .after
            .push(key.clone());
    }

    /// Gives the statements that bring a part's settings from those that it had, or starts with, to its own.
    pub(super) fn settings(&mut self, key: &Key, was: Option<Placed>, now: Placed) -> Vec<String> {
        if let Some(index) = now.index() {
            return ddl::parts::index_changes(
                now.table,
                index,
                was.and_then(Placed::index).map(|old| &old.details),
            );
        }
        match (was.map(|was| was.part), now.part) {
            (old, AnyPart::Trigger(new) | AnyPart::Rule(new)) => {
                let old = if let Some(AnyPart::Trigger(old) | AnyPart::Rule(old)) = old {
                    old.details.firing
                } else {
                    Firing::Enabled
                };
                Vec::from_iter(
                    (old != new.details.firing)
                        .then(|| self.firing(key, now.table, new.details.firing)),
                )
            }
            (old, AnyPart::Statistics(new)) => {
                let target = if let Some(AnyPart::Statistics(old)) = old {
                    old.details.target
                } else {
                    None
                };
                let change = (target != new.details.target).then(|| {
                    format!(
                        "ALTER STATISTICS {} SET STATISTICS {}",
                        key.piece_name(),
                        new.details.target.unwrap_or(-1)
                    )
                });
                change
                    .into_iter()
                    .chain(old.is_none().then(|| self.statistics_owner(key)).flatten())
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    fn firing(&self, key: &Key, table: &Relation, firing: Firing) -> String {
        let keyword = key.sort().map_or("", Piece::noun).to_uppercase();
        format!(
            "{} {} {keyword} {}",
            self.alter_only(key, table),
            ddl::parts::switch(firing),
            key.piece_name()
        )
    }

    fn create_part(&mut self, key: &Key, now: Placed, existed: bool) {
        let Placed { table, part } = now;
        let mut sql = ddl::parts::create(table, part);
        // The partitions' indexes are made first, under their own names, and the parent's then takes them over.
        if let Some(index) = now.index().filter(|_| table.kind == RelationKind::PartitionedTable) {
            let (whole, only) = (format!(" {} ", table.name), format!(" ONLY {} ", table.name));
            sql = sql.replacen(&only, &whole, 1);
            if !index.details.is_valid {
                sql = sql.replacen(&whole, &only, 1);
            }
        }
        let is_restored = existed && !self.is_set_aside(key) || self.gone.contains(&key.whole());
        // It is never missing, and its rows are checked once the locks are gone.
        if is_restored
            && now.index().is_none()
            && now.kind().is_some()
            && now.is_valid()
            && table.kind == RelationKind::Table
            && self.choices.large.contains(&key.whole())
        {
            sql.push_str(" NOT VALID");
            self.validate(key, table);
        }
        let mut sql = self.made_beforehand(key, now).unwrap_or_else(|| vec![sql]);
        sql.extend(self.settings(key, None, now));
        sql.extend(self.remarks(key, None));
        let stage = match part {
            _ if is_restored => Stage::Guards,
            _ if now.index().is_some() => Stage::Indexes,
            AnyPart::Constraint(_) => Stage::Constraints,
            _ => Stage::Guards,
        };
        let mut after: Vec<Key> =
            self.to.copies.of(key).filter(|_| now.index().is_some()).cloned().collect();
        // A new column that could not be given its NOT NULL is empty, and may well fail a check.
        let unfilled =
            self.to.needs.of(key).filter(|needed| {
                needed.sort() == Some(Piece::Column) && self.is_new_column(needed)
            });
        after.extend(
            unfilled
                .filter(|_| now.kind() == Some(ConstraintKind::Check))
                .map(|own| own.with(Piece::NotNull, own.piece_name())),
        );
        let primary =
            self.from.relation(key).filter(|_| now.kind() == Some(ConstraintKind::PrimaryKey));
        let primary = primary
            .into_iter()
            .flat_map(|was| &was.parts.constraints)
            .filter(|own| own.details.kind == ConstraintKind::PrimaryKey);
        let behind = primary.map(|own| key.with(Piece::Constraint, own.name.as_str())).collect();
        let is_role_missing = matches!(part, AnyPart::Policy(_))
            && roles_of(part.definition()).iter().any(|role| self.lacks_role(key, role));
        let step = self.make(key, stage, sql);
        (step.after, step.behind) = (after, behind);
        if is_role_missing {
            step.cannot("It names a role that does not exist here.");
        }
        self.attach_index(key);
    }

    /// Attaches a partition's index, unless making the parent's index or attaching the partition does.
    fn attach_index(&mut self, key: &Key) {
        let Some(original) =
            self.to.originals.of(key).next().filter(|_| key.sort() != Some(Piece::Trigger))
        else {
            return;
        };
        let valid_in = |schema: &Schema| {
            let index = schema
                .relation(original)?
                .parts
                .indexes
                .iter()
                .find(|own| own.name.as_str() == original.piece_name())?;
            Some(index.details.is_valid)
        };
        let is_made = valid_in(self.from).is_none() || self.gone.contains(original);
        if valid_in(self.to).is_none_or(|is_valid| {
            is_valid && (is_made || self.lasting_parents(&key.whole()).is_empty())
        }) {
            return;
        }
        let sql = format!(
            "ALTER INDEX {}.{} ATTACH PARTITION {}.{}",
            original.schema(),
            original.piece_name(),
            key.schema(),
            key.piece_name()
        );
        let own = key.with(Piece::Aspect, &format!("attachment of {}", key.piece_name()));
        self.add(&own, Stage::Indexes, vec![sql]).after =
            vec![key.clone(), original.clone(), key.with(Piece::Parent, &original.name)];
    }
}

/// Reads the roles from a policy's definition.
fn roles_of(definition: &str) -> Vec<&str> {
    let head = split_once_outside_quotes(definition, " (").map_or(definition, |(head, _)| head);
    let words = tokens(head).map(|token| token.text).skip_while(|word| *word != "TO").skip(1);
    words
        .take_while(|word| !matches!(*word, "USING" | "WITH"))
        .filter(|word| *word != ",")
        .collect()
}
