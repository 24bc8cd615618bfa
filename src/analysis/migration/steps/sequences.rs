//! Writes the steps for a sequence, which may be a column's own or its identity.

use super::Planner;
use crate::{
    analysis::migration::{
        key::{Key, Piece},
        schema::Schema,
        step::Stage,
        words::statements,
    },
    db::catalogue::{Sequence, ddl},
    sql::quote_literal,
};

impl Planner<'_> {
    pub(super) fn sequence(&mut self, key: &Key) {
        let (was, now) = (self.from.sequence(key), self.to.sequence(key));
        let (old_column, new_column) = (column_of(self.from, key), column_of(self.to, key));
        let is_identity = |own: &Sequence| own.identity_column().is_some();
        let link = key.with(Piece::Parent, "");
        let is_moved = old_column != new_column
            || self.is_forced(&link)
            || old_column.as_ref().is_some_and(|own| self.gone.contains(&own.whole()));
        let stays = was.zip(now).filter(|(was, now)| match (is_identity(was), is_identity(now)) {
            (true, true) => !is_moved && !self.is_forced(key),
            (was, now) => was == now,
        });
        if let Some((was, now)) = stays {
            self.alter_sequence(key, was, now);
            if is_moved && old_column.is_some() {
                self.remove(
                    &link,
                    Stage::Drops,
                    vec![format!("ALTER SEQUENCE {} OWNED BY NONE", key.name)],
                );
            }
            self.keep(key);
        } else {
            if let Some(was) = was {
                self.drop_sequence(key, was, old_column.as_ref());
            }
            if let Some(now) = now {
                self.create_sequence(key, now, new_column.as_ref());
            }
        }
        if let Some((now, column)) =
            now.filter(|now| !is_identity(now) && (is_moved || stays.is_none())).zip(new_column)
        {
            let mut sql = vec![format!(
                "ALTER SEQUENCE {} OWNED BY {}.{}",
                key.name,
                column.name,
                column.piece_name()
            )];
            let is_drawn_on = self
                .to
                .needs
                .of(&column.with(Piece::Default, column.piece_name()))
                .any(|needed| needed == key);
            sql.extend(
                self.catch_up(key, now, &column)
                    .filter(|_| is_drawn_on && stays.is_none() && !self.carries_count(key)),
            );
            let step = self.make(&link, Stage::Rights, sql);
            // Postgres demands that the two have one owner.
            step.preferably_after = vec![column.rights(), key.rights()];
            step.after.push(column);
        }
    }

    fn drop_sequence(&mut self, key: &Key, was: &Sequence, column: Option<&Key>) {
        let is_carried = self.carries_count(key);
        let column_leaves = column.is_some_and(|own| {
            self.to.relation(own).is_none_or(|table| table.column(own.piece_name()).is_none())
        });
        if column_leaves && !self.to.has(key) {
            // The step that drops the column removes it.
            return;
        }
        let mut sql = Vec::new();
        if is_carried {
            // The first statement changes nothing, but stops others from drawing numbers.
            sql.push(format!("ALTER SEQUENCE {} INCREMENT BY {}", key.name, was.increment));
            sql.push(format!(
                "SELECT set_config({}, last_value || ' ' || is_called, true) FROM {}",
                self.pocket(key),
                key.name
            ));
        }
        sql.push(match was.identity_column() {
            Some(owner) => {
                format!("ALTER TABLE {} ALTER COLUMN {} DROP IDENTITY", owner.table, owner.column)
            }
            None => format!("DROP SEQUENCE {}", key.name),
        });
        let step = self.remove(key, Stage::Drops, sql);
        if !is_carried {
            step.loses("The sequence's count would be lost.");
        }
    }

    fn create_sequence(&mut self, key: &Key, now: &Sequence, column: Option<&Key>) {
        let identity = column.filter(|_| now.identity_column().is_some());
        if let Some(column) = identity.filter(|column| self.is_new_column(column)) {
            let mut sql = self.remarks(key, None);
            sql.extend(self.rights(key, false));
            sql.extend(now.persistence_differs.then(|| persistence(key, now)));
            let step = self.add(key, Stage::Rights, sql);
            (step.after, step.preferably_after) = (vec![column.clone()], vec![column.rights()]);
            return;
        }
        let alone = Sequence {
            owner: now.owner.clone().filter(|_| identity.is_some()),
            comment: None,
            ..now.clone()
        };
        let mut sql = statements(&ddl::sequence(&alone));
        sql.extend(self.restored_count(key).or_else(|| self.catch_up(key, now, identity?)));
        let step = self.create(
            key,
            if identity.is_some() { Stage::Restorations } else { Stage::Objects },
            sql,
        );
        if let Some(column) = identity {
            step.after.push(column.clone());
            step.behind.push(column.with(Piece::Default, column.piece_name()));
            step.preferably_after.push(column.rights());
        }
    }

    /// A new column gets its identity from the statement that makes it.
    pub(super) fn is_new_column(&self, column: &Key) -> bool {
        self.from.relation(column).is_none_or(|table| table.column(column.piece_name()).is_none())
    }

    fn alter_sequence(&mut self, key: &Key, was: &Sequence, now: &Sequence) {
        let mut clauses = ddl::sequence_changes(was, now);
        let last = self
            .from
            .structure(key)
            .and_then(|own| own.contents.last_value.as_ref()?.parse::<i64>().ok());
        let is_outside = !(now.min..=now.max).contains(&last.unwrap_or(was.start));
        let is_spent = last
            .is_some_and(|last| if now.increment > 0 { last > now.max } else { last < now.min });
        clauses.extend(is_outside.then(|| "RESTART".into()));
        let mut sql = Vec::from_iter(
            (!clauses.is_empty())
                .then(|| format!("ALTER SEQUENCE {} {}", key.name, clauses.join(" "))),
        );
        sql.extend((was.is_unlogged != now.is_unlogged).then(|| persistence(key, now)));
        if let Some(owner) = now
            .identity_column()
            .filter(|owner| Some(owner.identity) != was.owner.as_ref().map(|old| old.identity))
        {
            let when = owner.identity.map(|identity| identity.keyword()).unwrap_or_default();
            sql.push(format!(
                "ALTER TABLE {} ALTER COLUMN {} SET GENERATED {when}",
                owner.table, owner.column
            ));
        }
        let column = column_of(self.to, key);
        if let Some(step) =
            self.add_unless_empty(&key.with(Piece::Aspect, "parameters"), Stage::Restorations, sql)
        {
            step.after.extend(column.filter(|_| now.identity_column().is_some()));
            if is_spent {
                step.loses("It has passed its new limit, and would start over with numbers that it has already given.");
            }
        }
    }

    /// A setting carries the count of a sequence that is made again, within the transaction.
    fn pocket(&self, key: &Key) -> String {
        let earlier = self.from.things.range(Key::of("sequence", "")..key.clone()).count();
        quote_literal(&format!("migration.count_{}", earlier + 1))
    }

    /// A count means nothing to another column.
    fn carries_count(&self, key: &Key) -> bool {
        let [was, now] = [self.from, self.to].map(|schema| column_of(schema, key));
        self.from.has(key)
            && self.to.has(key)
            && now
                .as_ref()
                .is_none_or(|column| was == now || was.is_none() && !self.is_new_column(column))
    }

    fn restored_count(&self, key: &Key) -> Option<String> {
        self.carries_count(key).then(|| {
            let part = |number| {
                format!("split_part(current_setting({}), ' ', {number})", self.pocket(key))
            };
            format!(
                "SELECT setval({}, {}::bigint, {}::boolean)",
                quote_literal(&key.name),
                part(1),
                part(2)
            )
        })
    }

    /// A new sequence for a column that has values must start beyond them.
    fn catch_up(&self, key: &Key, now: &Sequence, column: &Key) -> Option<String> {
        let (name, has_rows) =
            (column.piece_name(), self.from.structure(column)?.contents.may_have_rows);
        let is_whole = matches!(
            self.to.relation(column)?.column(name)?.r#type.as_str(),
            "smallint" | "integer" | "bigint"
        );
        let (last, beyond) = if now.increment > 0 { ("max", ">=") } else { ("min", "<=") };
        (has_rows && is_whole && !self.is_new_column(column)).then(|| {
            let (sequence, start) = (quote_literal(&key.name), now.start);
            format!("SELECT setval({sequence}, {last}({name})) FROM {} HAVING {last}({name}) {beyond} {start}", column.name)
        })
    }
}

fn column_of(schema: &Schema, sequence: &Key) -> Option<Key> {
    let owner = schema.sequence(sequence)?.owner.as_ref()?;
    Some(schema.table_named(&owner.table).column(&owner.column))
}

fn persistence(key: &Key, now: &Sequence) -> String {
    format!(
        "ALTER SEQUENCE {} SET {}",
        key.name,
        if now.is_unlogged { "UNLOGGED" } else { "LOGGED" }
    )
}
