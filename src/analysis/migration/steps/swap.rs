//! Changes a column's type without rewriting its table under a lock.
//!
//! A new column is added, kept in step by a trigger, filled in batches and indexed. The main
//! transaction then drops the old column and gives the new one its name. For all other rules, the
//! column is simply one that is made again, so its views, keys, default and grants come back.

use std::collections::BTreeSet;

use super::{
    Planner,
    parts::{Placed, parts_of},
};
use crate::{
    analysis::migration::{
        key::{Key, Piece},
        schema::Schemas,
        step::Stage,
        words::{passing_name, with_column_renamed, with_index_name},
    },
    db::catalogue::{AnyPart, Column, ConstraintKind, Relation, RelationKind, ddl},
    sql::{
        Identifier,
        migration::{IN_BATCHES, lock_in_attempts},
        quote_literal,
    },
};

/// Says why the column's type cannot change in this way, as the end of a sentence.
pub fn why_no_swap(Schemas { from, to, .. }: &Schemas, column: &Key) -> Option<&'static str> {
    let (table, contents) = (from.relation(column)?, &from.structure(column)?.contents);
    let users = || from.users.of(column);
    let is_excluding = |user: &Key| {
        table.parts.constraints.iter().any(|own| {
            own.details.kind == ConstraintKind::Exclusion && own.name.as_str() == user.piece_name()
        })
    };
    let obstacles = [
        (
            table.kind != RelationKind::Table
                || !table.parents.is_empty()
                || from.children.of(&column.whole()).next().is_some(),
            "the table has partitions, children or a parent",
        ),
        (table.of_type.is_some(), "the table's columns are those of a type"),
        (!contents.has_key, "the table has no key to fill it by in batches"),
        (contents.is_published, "the table is published, and its subscribers lack the new column"),
        (!table.parts.rules.is_empty(), "the table has rules"),
        (
            table.column(column.piece_name())?.generation.is_some()
                || users().any(|user| user.sort() == Some(Piece::Column)),
            "a generated column would be computed anew",
        ),
        (users().any(is_excluding), "an exclusion constraint cannot be built without a lock"),
        (
            to.relation(column)?.column(column.piece_name())?.domain.is_some(),
            "adding a column of a domain can rewrite the table too",
        ),
    ];
    obstacles.into_iter().find(|(holds, _)| *holds).map(|(_, why)| why)
}

/// The names of what serves the swap of one column.
struct Helpers {
    column: Identifier,
    trigger: Identifier,
    function: String,
    proof: Identifier,
}

impl Helpers {
    fn of(table: &Relation, column: &Column) -> Self {
        let (own, both) =
            (column.name.plain(), format!("{}_{}", table.name.name.plain(), column.name.plain()));
        let named =
            |plain: &str, purpose| passing_name(&crate::sql::quote_identifier(plain), purpose);
        Self {
            column: named(&own, "new"),
            // Triggers fire in the order of their names, and this one must see what the others leave.
            trigger: named(&format!("~{own}"), "copy"),
            function: format!("{}.{}()", table.name.schema, named(&both, "copy")),
            proof: named(&both, "copied"),
        }
    }
}

impl<'a> Planner<'a> {
    /// Adds the steps that prepare the new column and give it the old one's name. Gives the column as it then is.
    pub(super) fn swap_in(&mut self, key: &Key, table: &'a Relation, new: &Column) -> Column {
        let start = Column {
            expression: None,
            not_null: None,
            identity: None,
            ..ddl::column::as_declared(new)
        };
        let Some(old) = self.from.relation(key).and_then(|was| was.column(key.piece_name())) else {
            return start;
        };
        let (alter, name) = (ddl::alter(table), &table.name);
        let Helpers { column, trigger, function, proof } = Helpers::of(table, new);
        let using = self.conversion(key, old, new);
        let value = using.clone().unwrap_or_else(|| old.name.to_string());
        let copy = match &using {
            Some(value) => format!("(SELECT {value} FROM (SELECT NEW.*) AS {})", name.name),
            None => format!("NEW.{}", old.name),
        };
        let body = quote_literal(&format!("BEGIN NEW.{column} := {copy}; RETURN NEW; END"));
        let forbids_null = self.had_not_null(key) && new.not_null.is_some();
        let [is_copied, is_missing] = match forbids_null {
            true => ["IS NOT NULL", "IS NULL"].map(|test| format!("{column} {test}")),
            false => {
                ["=", "<>"].map(|test| format!("num_nulls({column}) {test} num_nulls({value})"))
            }
        };
        // A conversion can depend on these, and the application's sessions may have others.
        let settings = match self.depends_on_session(old, new) {
            true => {
                " SET TimeZone FROM CURRENT SET DateStyle FROM CURRENT SET search_path FROM CURRENT"
            }
            false => "",
        };
        let added = ddl::column::added(table, &Column { name: column.clone(), ..start.clone() });
        let sql = vec![
            lock_in_attempts(&[&key.name], &[]),
            format!("{alter} ADD COLUMN {added}"),
            format!(
                "CREATE FUNCTION {function} RETURNS trigger LANGUAGE plpgsql{settings} AS {body}"
            ),
            format!(
                "CREATE TRIGGER {trigger} BEFORE INSERT OR UPDATE ON {name} FOR EACH ROW EXECUTE FUNCTION {function}"
            ),
            format!("{alter} ENABLE ALWAYS TRIGGER {trigger}"),
            format!("{alter} ADD CONSTRAINT {proof} CHECK ({is_copied}) NOT VALID"),
        ];
        self.add(key, Stage::Prepare, sql);
        self.add(
            key,
            Stage::Prepare,
            vec![format!("UPDATE {IN_BATCHES} {name} SET {column} = {value} WHERE {is_missing}")],
        );
        self.add(key, Stage::Prepare, vec![format!("{alter} VALIDATE CONSTRAINT {proof}")]);
        self.add(key, Stage::Prepare, vec![format!("ANALYZE {name} ({column})")]);
        self.make(
            key,
            Stage::Alterations,
            vec![format!("{alter} RENAME COLUMN {column} TO {}", new.name)],
        );
        if forbids_null {
            let own = key.with(Piece::NotNull, key.piece_name());
            self.add(key, Stage::Guards, vec![format!("{alter} DROP CONSTRAINT {proof}")])
                .after
                .push(own);
        }
        start
    }

    fn depends_on_session(&self, old: &Column, new: &Column) -> bool {
        self.choices.using.is_some()
            || [old, new].iter().any(|own| own.r#type.starts_with("time") || own.r#type == "date")
    }

    /// The first statement takes no time, and stops the swap if an earlier failure left rows uncopied.
    pub(super) fn end_of_copying(&self, table: &Relation, old: &Column) -> Vec<String> {
        let Helpers { trigger, function, proof, .. } = Helpers::of(table, old);
        vec![
            format!("{} VALIDATE CONSTRAINT {proof}", ddl::alter(table)),
            format!("DROP TRIGGER {trigger} ON {}", table.name),
            format!("DROP FUNCTION {function}"),
        ]
    }

    /// If the part is an index on a swapped column, this builds it on the new column beforehand, and
    /// gives the statements that put it in its place.
    pub(super) fn made_beforehand(&mut self, key: &Key, now: Placed) -> Option<Vec<String>> {
        let (table, index, was) = (now.table, now.index()?, self.from.relation(key)?);
        let used: Vec<&Column> =
            table.columns.iter().filter(|own| index.uses.contains(&own.position)).collect();
        let is_swapped = |own: &&Column| self.choices.swaps.contains(&key.column(&own.name));
        let is_ready = |own: &&Column| {
            is_swapped(own)
                || was.column(own.name.as_str()).is_some()
                    && !self.gone.contains(&key.column(&own.name))
        };
        let needs_only_columns = self.to.needs.of(key).all(|needed| needed.is_of_same_object(key));
        if !used.iter().any(is_swapped)
            || !used.iter().all(is_ready)
            || !needs_only_columns
            || !parts_of(&key.whole(), was).contains_key(key)
        {
            return None;
        }
        let passing = passing_name(key.piece_name(), "new");
        let rename = |text: String, own: &&Column| {
            with_column_renamed(&text, &own.name, &Helpers::of(table, own).column)
        };
        let sql = used
            .iter()
            .filter(|own| is_swapped(own))
            .fold(ddl::rereadable(&index.definition), rename);
        let sql =
            with_index_name(&sql, passing.as_str()).replacen(" INDEX ", " INDEX CONCURRENTLY ", 1);
        self.add(key, Stage::Prepare, vec![sql]);
        Some(vec![match now.part {
            AnyPart::Constraint(own) => {
                let kind = if now.kind() == Some(ConstraintKind::PrimaryKey) {
                    "PRIMARY KEY"
                } else {
                    "UNIQUE"
                };
                let deferrable = if own.details.is_deferrable { " DEFERRABLE" } else { "" };
                let deferred = if own.details.is_deferred { " INITIALLY DEFERRED" } else { "" };
                format!(
                    "{} ADD CONSTRAINT {} {kind} USING INDEX {passing}{deferrable}{deferred}",
                    ddl::alter(table),
                    own.name
                )
            }
            _ => format!("ALTER INDEX {}.{passing} RENAME TO {}", table.name.schema, index.name),
        }])
    }

    /// Locks all that a swap touches at once, since taking the locks one by one could deadlock with a writer.
    pub(super) fn lock_for_swaps(&mut self) {
        let Some(first) = self.choices.swaps.iter().find(|own| !self.is_frozen(own)) else {
            return;
        };
        let removed = self
            .steps
            .iter()
            .filter(|step| !self.is_frozen(&step.key))
            .flat_map(|step| &step.removes);
        let keys = removed.flat_map(|key| {
            [key]
                .into_iter()
                .chain(self.from.needs.of(key).filter(|_| key.sort() == Some(Piece::Constraint)))
        });
        let keys: BTreeSet<Key> = keys.map(Key::whole).collect();
        let names = |holds: fn(&Key) -> bool| {
            keys.iter().filter(|key| holds(key)).map(|key| &*key.name).collect::<Vec<_>>()
        };
        let sql = lock_in_attempts(&names(|key| &*key.kind == "table"), &names(Key::is_view));
        self.add(&first.with(Piece::Aspect, "locks"), Stage::Locks, vec![sql]);
    }
}
