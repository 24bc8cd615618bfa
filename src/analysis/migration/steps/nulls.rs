//! Writes the steps for a column's `NOT NULL`, which from PostgreSQL 18 on is a constraint with a name.

use super::{Planner, columns::Above};
use crate::{
    analysis::migration::{
        key::{Key, Piece},
        step::Stage,
    },
    db::catalogue::{Column, NotNull, Relation, ddl},
    sql::quote_literal,
};

const NO_VALUE: &str = "It is new and NOT NULL with no default, and the table has rows. So it is added without NOT NULL: fill it, and compare again.";

impl Planner<'_> {
    pub(super) fn not_null(
        &mut self,
        column: &Key,
        table: &Relation,
        (start, new): (&Column, &Column),
        above: Above,
    ) {
        let (key, alter) = (column.with(Piece::NotNull, column.piece_name()), ddl::alter(table));
        let [had, has] = [above.was, above.now]
            .map(|own| own.and_then(|it| it.not_null.as_ref()).is_some_and(|it| it.is_inheritable));
        let is_own = |own: &NotNull| own.name.is_some() && own.is_local;
        let is_passed_on = has && new.not_null.as_ref().is_some_and(|own| !is_own(own));
        // The parent's DROP NOT NULL takes the child's too, unless that is the child's own.
        let mut was = start.not_null.as_ref().filter(|own| !had || has || is_own(own));
        if was.is_some_and(|old| {
            new.not_null.as_ref().is_none_or(|own| old.is_valid && !own.is_valid)
        }) {
            let (removes, behind) = (self.in_family(&key), self.in_parents(&key));
            let step = self.add(
                &key,
                Stage::Drops,
                vec![format!("{alter} ALTER COLUMN {} DROP NOT NULL", new.name)],
            );
            (step.removes, step.behind) = (removes, behind);
            was = None;
        }
        let Some(now) = &new.not_null else { return };
        let (mut sql, mut stage) = (Vec::new(), Stage::NotNulls);
        match (was, &now.name) {
            _ if is_passed_on => {}
            (None, _) => {
                sql.push(format!("{alter} {}", ddl::column::forbid_nulls(table, new, now)))
            }
            (Some(old), Some(name)) => {
                if let Some(old) = old.name.as_ref().filter(|old| *old != name) {
                    sql.push(format!("{alter} RENAME CONSTRAINT {old} TO {name}"));
                }
                let reach = if now.is_inheritable { "INHERIT" } else { "NO INHERIT" };
                sql.extend(
                    (old.is_inheritable != now.is_inheritable)
                        .then(|| format!("{alter} ALTER CONSTRAINT {name} {reach}")),
                );
                sql.extend(
                    (!old.is_valid && now.is_valid)
                        .then(|| format!("{alter} VALIDATE CONSTRAINT {name}")),
                );
                sql.extend(
                    (!old.is_local && now.is_local && has)
                        .then(|| format!("{alter} ALTER COLUMN {} SET NOT NULL", new.name)),
                );
            }
            (Some(_), None) => {}
        }
        let old_comment = was
            .filter(|_| !self.is_new_column(column) && !self.is_column_removed(column))
            .and_then(|old| old.comment.as_ref());
        if let Some(name) = now.name.as_ref().filter(|_| old_comment != now.comment.as_ref()) {
            let comment = now.comment.as_deref().map_or("NULL".into(), quote_literal);
            sql.push(format!("COMMENT ON CONSTRAINT {name} ON {} IS {comment}", table.name));
        }
        // A child's own comes before its parent's, so that it gets its own name.
        if has && !had && !is_passed_on
            || self.choices.swaps.contains(column) && self.had_not_null(column)
        {
            stage = Stage::Alterations;
        }
        let is_unfilled = was.is_none()
            && now.is_valid
            && self.is_new_column(column)
            && start.expression.is_none()
            && start.identity.is_none();
        let (makes, behind) =
            (self.in_family(&key), if has { Vec::new() } else { self.in_parents(&key) });
        let after = if is_passed_on { self.in_parents(&key) } else { Vec::new() };
        if let Some(step) = self.add_unless_empty(&key, stage, sql) {
            (step.behind, step.after) = (behind, after);
            step.after.push(column.clone());
            step.makes = if is_passed_on { Vec::new() } else { makes };
            if is_unfilled && !is_passed_on {
                step.cannot(NO_VALUE);
            }
        }
    }

    pub(super) fn had_not_null(&self, column: &Key) -> bool {
        let old = self.from.relation(column).and_then(|table| table.column(column.piece_name()));
        old.and_then(|old| old.not_null.as_ref()).is_some_and(|own| own.is_valid)
    }
}
