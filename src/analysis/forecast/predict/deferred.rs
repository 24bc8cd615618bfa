//! Follows the deferred checks that wait for the commit. Postgres refuses to alter a table that has
//! any.

use super::Predictor;
use crate::{
    analysis::forecast::world::{Id, ReferentialAction, Timing, event},
    sql::{Kind, Node, Tree, quote_if_needed},
};

/// What a statement does to the rows of a table.
pub struct Write<'a> {
    pub events: u8,
    /// An `UPDATE` assigns these columns.
    pub columns: &'a [String],
    /// These are the assigned columns that it sets to NULL.
    pub nulled: &'a [String],
}

impl Predictor {
    /// Records the deferred foreign keys and triggers that a write leaves waiting.
    pub(super) fn queue_deferred_checks(
        &mut self,
        table: Id,
        Write { events, columns, nulled }: &Write,
    ) {
        let (world, own) = (&self.world, self.world.table(table));
        let is_insert = *events == event::INSERT;
        if !own.has_storage() || !world.settings.fires_triggers || (own.is_empty && !is_insert) {
            return;
        }
        let has_any = |table: Id, positions: &[i16], names: &[String]| {
            world.table(table).names_of(positions).iter().any(|name| names.contains(name))
        };
        let mut checks: Vec<(String, Timing)> = Vec::new();
        for (key, reference) in world.foreign_keys_from(table) {
            // The key of a row that this transaction wrote is checked again, even if it stays the same.
            let is_changed = *events == event::UPDATE
                && (own.is_rewritten || has_any(key.table, &key.columns, columns));
            let stays_null = |position| {
                world
                    .table(key.table)
                    .columns
                    .get(position)
                    .is_some_and(|own| own.is_all_null && !columns.contains(&own.name))
            };
            let is_changed = is_changed && !key.columns.iter().any(stays_null);
            checks.extend(
                (is_insert || (is_changed && !has_any(key.table, &key.columns, nulled)))
                    .then_some((key.name, reference.timing)),
            );
        }
        for (key, reference) in world.foreign_keys_to(table) {
            let is_checked = match *events {
                event::DELETE => reference.on_delete == ReferentialAction::NoAction,
                _ => {
                    reference.on_update == ReferentialAction::NoAction
                        && has_any(reference.table, &reference.columns, columns)
                }
            };
            checks.extend(is_checked.then_some((key.name, reference.timing)));
        }
        let triggers = world
            .triggers_on(table)
            .filter(|trigger| trigger.is_enabled && trigger.events & events != 0);
        checks.extend(triggers.map(|trigger| (trigger.name.clone(), trigger.timing)));

        let is_deferred = |(name, timing): &(String, Timing)| {
            let said = world.deferrals.get(&Some(name.clone())).or(world.deferrals.get(&None));
            timing.is_deferrable && said.copied().unwrap_or(timing.is_deferred)
        };
        let left = (self.step.number, is_insert || !own.has_no_pages);
        for (name, _) in checks.into_iter().filter(is_deferred).collect::<Vec<_>>() {
            self.world.pending_checks.entry(table).or_default().insert(name, left);
        }
    }

    pub(super) fn set_constraints(&mut self, node: &Node) {
        let is_deferred = node.has(Kind::DEFERRED);
        let names: Vec<String> = node
            .children_of(Kind::CONSTRAINT_NAME_REF)
            .iter()
            .filter_map(|named| Some(named.path()?.name))
            .collect();
        if names.is_empty() {
            self.world.deferrals = [(None, is_deferred)].into();
        }
        self.world.meter.charge_work(self.world.pending_checks.len());
        for checks in self.world.pending_checks.values_mut().filter(|_| !is_deferred) {
            checks.retain(|name, _| !names.is_empty() && !names.contains(name));
        }
        self.world.deferrals.extend(names.into_iter().map(|name| (Some(name), is_deferred)));
    }

    /// Reports a failure if any of the tables has checks waiting. Call it for a statement that
    /// alters, indexes, empties or drops them.
    pub(super) fn refuse_pending(&mut self, tables: &[Id]) {
        if self.world.pending_checks.is_empty() {
            return;
        }
        let pending =
            tables.iter().filter_map(|table| Some((*table, self.world.pending_checks.get(table)?)));
        let checks = pending.flat_map(|(table, checks)| {
            checks.iter().map(move |(name, left)| (*left, table, name))
        });
        if let Some(((since, is_sure), table, name)) = checks.max() {
            let reason = format!(
                "If statement {since} changes any row, {} has pending trigger events, from the deferred {}. Put SET CONSTRAINTS ALL IMMEDIATE before this.",
                self.world.name_of(table),
                quote_if_needed(name)
            );
            self.fail_unless_committed(since, reason, is_sure);
        }
    }
}

/// Reads `DEFERRABLE` and `INITIALLY DEFERRED` from a constraint or a trigger.
pub fn timing_of(node: &Node) -> Timing {
    let is_deferred = node.has(Kind::INITIALLY_DEFERRED_CONSTRAINT_OPTION);
    Timing {
        is_deferrable: is_deferred || node.has(Kind::DEFERRABLE_CONSTRAINT_OPTION),
        is_deferred,
    }
}
