//! Writes the steps for the columns of a relation that stays.
//!
//! Postgres passes a column's addition, type and `NOT NULL` on to the table's children, so a child
//! starts from what its parent's steps leave. Defaults and settings are made on each table alone.

use super::Planner;
use crate::{
    analysis::migration::{
        key::{Key, Piece, spelled},
        step::Stage,
        words::mentions,
    },
    db::catalogue::{Column, Generation, Relation, ddl},
};

/// A column of the table's lasting parents, before and after.
#[derive(Default, Clone, Copy)]
pub(super) struct Above<'a> {
    pub was: Option<&'a Column>,
    pub now: Option<&'a Column>,
}

impl<'a> Planner<'a> {
    pub(super) fn columns(&mut self, table: &Key, was: &'a Relation, now: &'a Relation) {
        let is_given = |old: &Column| {
            table.is_view()
                || was.of_type.is_some() && was.of_type == now.of_type
                || self
                    .lasting_parents(table)
                    .iter()
                    .any(|parent| self.passes_drop_on(&parent.column(&old.name)))
        };
        let leaving = was.columns.iter().filter(|old| {
            now.column(old.name.as_str()).is_none_or(|new| self.is_remade(table, old, new))
        });
        for old in leaving.filter(|old| !is_given(old)).collect::<Vec<_>>() {
            self.drop_column(table, was, old, now.column(old.name.as_str()));
        }
        let mut previous = None;
        for new in &now.columns {
            let (key, above) = (table.column(&new.name), self.above(table, new));
            let old = was.column(new.name.as_str()).filter(|old| !self.is_remade(table, old, new));
            let start = match old {
                Some(old) if table.is_view() => old.clone(),
                Some(old) => self.alter_column(&key, now, old, new),
                None if self.choices.swaps.contains(&key) => self.swap_in(&key, now, new),
                None => self.add_column(&key, now, new, &mut previous),
            };
            self.default(table, now, &start, new);
            if !table.is_view() {
                self.not_null(&key, now, (&start, new), above);
            }
            let alter = self.alter_only(table, now);
            let settings = ddl::column::setting_changes(&start, new)
                .into_iter()
                .filter(|_| &*table.kind != "view");
            let mut sql: Vec<String> = settings
                .map(|change| format!("{alter} ALTER COLUMN {} {change}", new.name))
                .collect();
            sql.extend(self.remarks(&key, old.map(|_| &key)));
            let own = table.with(Piece::Aspect, &format!("settings of {}", new.name));
            self.add_unless_empty(&own, Stage::Guards, sql)
                .into_iter()
                .for_each(|step| step.after = vec![key.clone(), table.clone()]);
        }
        if !table.is_view() {
            self.check_order(table, was, now);
        }
    }

    pub(super) fn above(&self, table: &Key, column: &Column) -> Above<'a> {
        let parents = self.lasting_parents(&table.whole());
        let [was, now] = [self.from, self.to].map(|schema| {
            parents.iter().find_map(|parent| schema.relation(parent)?.column(column.name.as_str()))
        });
        Above { was, now }
    }

    /// Gives the keys of that piece in the table and in all that follow it.
    pub(super) fn in_family(&self, piece: &Key) -> Vec<Key> {
        self.family(piece)
            .into_iter()
            .map(|table| Key { piece: piece.piece.clone(), ..table })
            .collect()
    }

    pub(super) fn in_parents(&self, piece: &Key) -> Vec<Key> {
        self.lasting_parents(&piece.whole())
            .into_iter()
            .map(|table| Key { piece: piece.piece.clone(), ..table })
            .collect()
    }

    /// Says whether the column is dropped and added again, which a generated one may have to be.
    fn is_remade(&self, table: &Key, old: &Column, new: &Column) -> bool {
        let key = table.column(&new.name);
        let is_replaceable = self.from.version >= 17
            && old.r#type == new.r#type
            && self.from.children.of(table).next().is_none();
        self.choices.swaps.contains(&key)
            || match (old.generation, new.generation) {
                (None, None) | (Some(Generation::Stored), None) => false,
                (was, now) => {
                    was != now
                        || self.is_forced(&key)
                        || !self.has_same_expression(&key, old, new) && !is_replaceable
                }
            }
    }

    pub(super) fn is_column_removed(&self, key: &Key) -> bool {
        let [old, new] =
            [self.from, self.to].map(|schema| schema.relation(key)?.column(key.piece_name()));
        !self.is_frozen(key)
            && old.is_some_and(|old| new.is_none_or(|new| self.is_remade(&key.whole(), old, new)))
    }

    fn has_same_expression(&self, key: &Key, old: &Column, new: &Column) -> bool {
        match (&old.expression, &new.expression) {
            (Some(was), Some(now)) => {
                self.are_alike(was, now) || self.has_same_definition(key, key)
            }
            (was, now) => was.is_none() == now.is_none(),
        }
    }

    /// Says whether the column goes from the table and from all below it in one statement. If not,
    /// each child decides for itself whether to keep it.
    fn passes_drop_on(&self, key: &Key) -> bool {
        let goes = |own: &Key| {
            let [old, new] =
                [self.from, self.to].map(|schema| schema.relation(own)?.column(key.piece_name()));
            old.is_some_and(|old| {
                (own == key || !old.is_local)
                    && new.is_none_or(|new| self.is_remade(&own.whole(), old, new))
            })
        };
        goes(key)
            && (self.from.relation(key).is_some_and(|table| table.partition_key.is_some())
                || self.in_family(key).iter().all(goes))
    }

    fn drop_column(
        &mut self,
        table: &Key,
        was: &'a Relation,
        old: &'a Column,
        new: Option<&Column>,
    ) {
        let key = table.column(&old.name);
        let (alter, mut removes) = match self.passes_drop_on(&key) {
            true => (ddl::alter(was), self.in_family(&key)),
            false => (self.alter_only(table, was), vec![key.clone()]),
        };
        let its_own = |column: &Key| {
            [Piece::Default, Piece::NotNull].map(|piece| column.with(piece, old.name.as_str()))
        };
        let mut releases: Vec<Key> = removes.iter().flat_map(its_own).collect();
        removes.extend(self.sequences_leaving(was, Some(old)).filter(|_| new.is_none()));
        // What the default needs may have to go before the column does.
        let default = key.with(Piece::Default, old.name.as_str());
        if self.from.needs.of(&default).any(|needed| {
            !needed.is_of_same_object(table)
                && self.gone.contains(needed)
                && !removes.contains(needed)
        }) {
            releases.retain(|own| *own != default);
            let sql =
                format!("{} ALTER COLUMN {} DROP DEFAULT", self.alter_only(table, was), old.name);
            self.remove(&default, Stage::Drops, vec![sql]).tied_to.push(key.clone());
        }
        let mut behind = self.in_parents(&key);
        // A sequence that stays must be set free first.
        behind.extend(
            was.sequences
                .iter()
                .filter(|own| own.owner.as_ref().is_some_and(|it| it.column == old.name))
                .map(|own| Key::of("sequence", &spelled(&own.name))),
        );
        let is_swap = self.choices.swaps.contains(&key);
        let mut sql = if is_swap { self.end_of_copying(was, old) } else { Vec::new() };
        sql.push(format!("{alter} DROP COLUMN {}", old.name));
        let is_in_key =
            was.partition_key.as_ref().is_some_and(|text| mentions(text, old.name.as_str()));
        let step = self.add(&key, Stage::Drops, sql);
        (step.removes, step.releases, step.behind) = (removes, releases, behind);
        if is_in_key {
            step.cannot("It is in the table's partition key, which cannot change.");
        } else if !is_swap && old.generation.is_none() {
            step.loses("Every value of the column would be lost.");
        }
    }

    /// Gives the column as it is once it has been added.
    fn add_column(
        &mut self,
        key: &Key,
        table: &'a Relation,
        new: &Column,
        previous: &mut Option<Key>,
    ) -> Column {
        let above = self.above(key, new);
        if key.is_view()
            || table.of_type.is_some()
                && self.from.relation(key).is_some_and(|was| was.of_type == table.of_type)
        {
            let source = table.of_type.as_ref().map(|name| Key::of("type", name));
            self.make(key, Stage::Columns, Vec::new()).after.extend(source);
            return Column { expression: None, not_null: None, ..ddl::column::as_declared(new) };
        }
        if let Some(parent) = above.now.filter(|_| !new.is_local || table.is_partition()) {
            let after = self.in_parents(key);
            let step = self.make(key, Stage::Columns, Vec::new());
            step.after = after;
            step.makes.extend(
                [Piece::Default, Piece::NotNull].map(|piece| key.with(piece, key.piece_name())),
            );
            return Column { name: new.name.clone(), ..ddl::column::as_declared(parent) };
        }
        let has_value = new.expression.is_some()
            || new.identity.is_some()
            || new.domain.as_ref().is_some_and(|own| own.default.is_some());
        let has_rows = self.from.structure(key).is_some_and(|own| own.contents.may_have_rows)
            && &*key.kind == "table";
        let mut declared = ddl::column::as_declared(new);
        declared.not_null =
            declared.not_null.filter(|own| own.is_valid && (has_value || !has_rows));
        let pieces = [Some(Piece::Default), declared.not_null.as_ref().map(|_| Piece::NotNull)];
        let mut makes: Vec<Key> =
            pieces.into_iter().flatten().map(|piece| key.with(piece, key.piece_name())).collect();
        let sequences = table
            .sequences
            .iter()
            .filter(|own| own.identity_column().is_some_and(|it| it.column == new.name));
        makes.extend(sequences.map(|own| Key::of("sequence", &spelled(&own.name))));
        // A child that declares it too gets it first, and the parent's then merges with that.
        let is_declared = |child: &Key| {
            self.to.relation(child).is_some_and(|own| {
                !own.is_partition() && own.column(key.piece_name()).is_some_and(|it| it.is_local)
            })
        };
        let children = self.in_family(key).into_iter().skip(1).filter(is_declared).collect();
        let leaving =
            self.from.children.of(&key.whole()).filter(|child| !self.to.has(child)).cloned();
        let preferably_after = previous.iter().cloned().chain(leaving).collect();
        let sql =
            format!("{} ADD COLUMN {}", ddl::alter(table), ddl::column::added(table, &declared));
        let is_restored = self.gone.contains(key);
        let step = self.make(
            key,
            if is_restored { Stage::Restorations } else { Stage::Columns },
            vec![sql],
        );
        step.makes.extend(makes);
        (step.after, step.preferably_after) = (children, preferably_after);
        // A generated column may need a later one.
        if self
            .to
            .needs
            .of(key)
            .all(|needed| needed.sort() != Some(Piece::Column) || !self.comes_later(needed, new))
        {
            *previous = Some(key.clone());
        }
        declared
    }

    fn comes_later(&self, other: &Key, column: &Column) -> bool {
        self.is_new_column(other)
            && self
                .to
                .relation(other)
                .and_then(|own| own.column(other.piece_name()))
                .is_some_and(|own| own.position > column.position)
    }

    /// Gives the column as it is once its type and expression have changed.
    fn alter_column(
        &mut self,
        key: &Key,
        table: &'a Relation,
        old: &'a Column,
        new: &'a Column,
    ) -> Column {
        let alter = format!("{} ALTER COLUMN {}", ddl::alter(table), new.name);
        let above = self.above(key, new);
        let mut start = old.clone();
        let is_inherited = above.was.is_some() && above.now.is_some();
        if old.generation.is_some()
            && !(is_inherited && above.was.is_some_and(|own| own.generation.is_some()))
        {
            let own = key.with(Piece::Default, key.piece_name());
            match &new.expression {
                _ if new.generation.is_none() => {
                    let releases = self.in_family(key);
                    self.remove(&own, Stage::Drops, vec![format!("{alter} DROP EXPRESSION")])
                        .releases = releases;
                }
                Some(value) if !self.has_same_expression(key, old, new) => {
                    let step = self.make(
                        key,
                        Stage::Alterations,
                        vec![format!("{alter} SET EXPRESSION AS ({})", ddl::rereadable(value))],
                    );
                    step.releases.push(key.clone());
                }
                _ => {}
            }
        }
        if old.generation.is_some() && new.generation.is_none() {
            (start.generation, start.expression) = (None, None);
        }
        if self.is_retyped(key, old, new) {
            (start.storage, start.compression) = (new.type_storage, None);
            if !is_inherited && table.of_type.is_none() {
                self.retype(key, table, old, new);
            }
        }
        if old.is_local != new.is_local
            && !table.is_partition()
            && !self.to.parents(key).is_empty()
            && (is_inherited || !new.is_local)
        {
            let own = key.with(Piece::Aspect, &format!("origin of {}", new.name));
            self.refuse(&own, "", format!("Only one side declares the inherited column {} itself, and no statement changes that.", new.name));
        }
        start
    }

    fn default(&mut self, table: &Key, relation: &Relation, start: &Column, new: &Column) {
        let (key, column) =
            (table.with(Piece::Default, new.name.as_str()), table.column(&new.name));
        let is_forced =
            self.is_forced(&key) && !self.is_column_removed(&column) && start.default().is_some();
        if new.generation.is_some()
            || !is_forced
                && (start.default().is_some() == new.default().is_some())
                && self.has_same_expression(&column, start, new)
        {
            return;
        }
        if start.default().is_some() && (is_forced || new.default().is_none()) {
            let sql = format!(
                "{} ALTER COLUMN {} DROP DEFAULT",
                self.alter_only(table, relation),
                new.name
            );
            let is_new = self.is_new_column(&column);
            let step = self.remove(&key, Stage::Drops, vec![sql]);
            if is_new {
                (step.removes, step.after) = (Vec::new(), vec![column]);
            }
        }
        self.set_default(table, relation, new);
    }

    pub(super) fn set_default(&mut self, table: &Key, relation: &Relation, column: &Column) {
        let Some(value) = column.default() else { return };
        let sql = format!(
            "{} ALTER COLUMN {} SET DEFAULT {}",
            self.alter_only(table, relation),
            column.name,
            ddl::rereadable(value)
        );
        let sequences = self.from.relation(table).into_iter().flat_map(|was| &was.sequences);
        let identity = sequences
            .filter(|own| own.identity_column().is_some_and(|it| it.column == column.name));
        let behind = identity.map(|own| Key::of("sequence", &spelled(&own.name))).collect();
        let step = self.make(
            &table.with(Piece::Default, column.name.as_str()),
            Stage::Restorations,
            vec![sql],
        );
        (step.after, step.behind) = (vec![table.column(&column.name)], behind);
    }

    fn check_order(&mut self, table: &Key, was: &'a Relation, now: &'a Relation) {
        let counts = |column: &&Column| column.is_local || now.is_partition();
        let stays = |old: &'a Column| {
            now.column(old.name.as_str()).filter(|new| !self.is_remade(table, old, new))
        };
        let mut order: Vec<&Column> = was.columns.iter().filter_map(stays).collect();
        let added: Vec<&Column> =
            now.columns.iter().filter(|new| order.iter().all(|own| own.name != new.name)).collect();
        let is_late = |new: &&Column| {
            self.to
                .needs
                .of(&table.column(&new.name))
                .any(|needed| needed.sort() == Some(Piece::Column) && self.comes_later(needed, new))
        };
        let is_reordered = added.iter().any(is_late);
        order.extend(added);
        let names = |columns: Vec<&Column>| {
            columns.into_iter().filter(counts).map(|own| own.name.to_string()).collect::<Vec<_>>()
        };
        let (result, wanted) = (names(order), names(now.columns.iter().collect()));
        let is_like_parent = now.is_partition()
            && self.lasting_parents(table).iter().any(|parent| {
                [(self.from, was), (self.to, now)].iter().all(|(schema, own)| {
                    schema.relation(parent).is_some_and(|it| {
                        it.columns.iter().map(|c| &c.name).eq(own.columns.iter().map(|c| &c.name))
                    })
                })
            });
        let first = result.iter().zip(&wanted).find(|(got, wanted)| got != wanted);
        if (first.is_some() || is_reordered) && !is_like_parent {
            let example = first
                .map(|(got, wanted)| format!(": {got} will stand where {wanted} should"))
                .unwrap_or_default();
            self.refuse(table, "column order", format!("The order of its columns will differ{example}. Postgres adds a column only at the end."));
        }
    }
}
