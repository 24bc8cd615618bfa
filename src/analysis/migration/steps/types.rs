//! Writes the steps for an enum, a composite type, a domain or a range.

use std::collections::HashSet;

use super::Planner;
use crate::{
    analysis::migration::{
        key::{Key, Piece, unqualified},
        schema::Model,
        step::{Stage, Step},
        words::{passing_name, statements},
    },
    db::catalogue::{Attribute, DomainConstraint, DomainShape, Shape, Type, ddl},
    sql::quote_literal,
};

impl Planner<'_> {
    pub(super) fn r#type(&mut self, key: &Key) {
        let [was, now] = [self.from, self.to].map(|schema| match &schema.structure(key)?.model {
            Model::Type(own) => Some(own),
            _ => None,
        });
        if let Some((was, now)) = was.zip(now)
            && self.alter_type(key, was, now)
        {
            return self.keep(key);
        }
        if let Some(was) = was {
            let is_used = self.has_column_users(key);
            let is_name_needed = ["type", "domain", "table", "view"]
                .iter()
                .any(|kind| self.to.has(&Key::of(kind, &key.name)));
            let step = if is_used && is_name_needed {
                self.set_aside(key)
            } else {
                self.drop(key, Stage::Drops)
            };
            if let Shape::Domain(domain) = &was.shape {
                step.removes.extend(
                    domain
                        .constraints
                        .iter()
                        .map(|own| key.with(Piece::Constraint, own.name.as_str())),
                );
            }
            if let (Shape::Enum(old), Some(Type { shape: Shape::Enum(new), .. })) =
                (&was.shape, now)
                && let Some(label) = old.iter().find(|label| is_used && !new.contains(label))
            {
                step.loses(format!(
                    "The label {} would be lost, and a row that has it would stop the script.",
                    quote_literal(label)
                ));
            }
        }
        if let Some(now) = now {
            let step = self.create(key, Stage::Objects, statements(&ddl::r#type(now)));
            // The two can share a name, but only in this order.
            step.preferably_after.push(Key::of("sequence", &key.name));
            if let Shape::Domain(domain) = &now.shape {
                step.makes.extend(
                    domain
                        .constraints
                        .iter()
                        .map(|own| key.with(Piece::Constraint, own.name.as_str())),
                );
            }
        }
    }

    /// Says whether a table's column has the type or collation, directly or within another type.
    pub(super) fn has_column_users(&self, key: &Key) -> bool {
        let (mut pending, mut seen) = (vec![key], HashSet::new());
        while let Some(key) = pending.pop() {
            for user in self.from.users.of(key) {
                if user.sort() == Some(Piece::Column) {
                    return true;
                }
                pending.extend((user.is_type() && seen.insert(user)).then_some(user));
            }
        }
        false
    }

    /// Gives it another name until its columns have moved to its successor, and then drops it.
    pub(super) fn set_aside(&mut self, key: &Key) -> &mut Step {
        let (keyword, own) = (key.kind.to_uppercase(), unqualified(&key.name));
        let passing = passing_name(own, "old");
        let mut sql = vec![format!("ALTER {keyword} {} RENAME TO {passing}", key.name)];
        if let Some(Model::Type(Type { shape: Shape::Range(range), .. })) =
            self.from.structure(key).map(|own| &own.model)
        {
            // A range's constructors and its multirange keep their names, which the new range needs.
            let subtype = &range.subtype;
            let constructors =
                ["", ", text"].map(|bounds| format!("{}({subtype}, {subtype}{bounds})", key.name));
            sql.extend(
                constructors.map(|name| format!("ALTER FUNCTION {name} RENAME TO {passing}")),
            );
            let multirange = range.multirange.iter().map(|name| (name, unqualified(name)));
            for (name, own) in multirange {
                sql.push(format!("ALTER FUNCTION {name}() RENAME TO {}", passing_name(own, "old")));
                sql.push(format!("ALTER TYPE {name} RENAME TO {}", passing_name(own, "old")));
            }
        }
        // These are dropped by a name that can include this one.
        let users = self
            .from
            .users
            .of(key)
            .filter(|user| user.piece.is_none() && !user.is_type() && !user.is_table());
        let behind = users.cloned().collect();
        let step = self.add(key, Stage::Alterations, sql);
        (step.frees, step.behind) = (vec![key.clone()], behind);
        let step = self.remove(
            key,
            Stage::Guards,
            vec![format!("DROP {keyword} {}.{passing}", key.schema())],
        );
        step.is_under_other_name = true;
        step.preferably_after.push(key.clone());
        step
    }

    /// Says whether it could be altered.
    fn alter_type(&mut self, key: &Key, was: &Type, now: &Type) -> bool {
        // It can let go of anything but a type or a collation that it still needs.
        let is_held = |needed: &Key| {
            self.gone.contains(needed) && !needed.is_routine() && &*needed.kind != "sequence"
        };
        if self.is_forced(key) && self.to.needs.of(key).any(is_held) {
            return false;
        }
        match (&was.shape, &now.shape) {
            (Shape::Enum(was), Shape::Enum(now)) => self.add_labels(key, was, now),
            (Shape::Composite(was), Shape::Composite(now)) => self.alter_attributes(key, was, now),
            (Shape::Domain(was), Shape::Domain(now)) => self.alter_domain(key, was, now),
            _ => self.has_same_definition(key, key) && !self.is_forced(key),
        }
    }

    fn add_labels(&mut self, key: &Key, was: &[String], now: &[String]) -> bool {
        let old: HashSet<&String> = was.iter().collect();
        if !now.iter().filter(|label| old.contains(label)).eq(was) {
            return false;
        }
        let mut sql = Vec::new();
        for (label, previous) in now.iter().zip([None].into_iter().chain(now.iter().map(Some))) {
            let place = match (previous, was.first()) {
                _ if old.contains(label) => continue,
                (Some(previous), _) => format!(" AFTER {}", quote_literal(previous)),
                (None, Some(first)) => format!(" BEFORE {}", quote_literal(first)),
                (None, None) => String::new(),
            };
            sql.push(format!("ALTER TYPE {} ADD VALUE {}{place}", key.name, quote_literal(label)));
        }
        self.add_unless_empty(key, Stage::Labels, sql)
            .into_iter()
            .for_each(|step| step.makes.push(key.clone()));
        true
    }

    fn alter_attributes(&mut self, key: &Key, was: &[Attribute], now: &[Attribute]) -> bool {
        fn among<'a>(all: &'a [Attribute], one: &Attribute) -> Option<&'a Attribute> {
            all.iter().find(|other| other.name == one.name)
        }
        let kept = || was.iter().filter(|old| among(now, old).is_some());
        let is_retyped = |new: &Attribute| {
            among(was, new).is_some_and(|old| ddl::attribute(old) != ddl::attribute(new))
        };
        let is_in_order = kept().zip(now).all(|(old, new)| old.name == new.name);
        let (is_stored, has_typed_tables) = (
            self.has_column_users(key),
            self.from.users.of(key).any(|user| user.is_table() && user.piece.is_none()),
        );
        // Postgres changes no attribute's type while a column holds it.
        if !has_typed_tables && (!is_in_order || is_stored && now.iter().any(is_retyped)) {
            return false;
        }
        let dropped: Vec<&Attribute> = was.iter().filter(|old| among(now, old).is_none()).collect();
        let mut actions: Vec<String> =
            dropped.iter().map(|old| format!("DROP ATTRIBUTE {}", old.name)).collect();
        for new in now {
            if among(was, new).is_none() {
                actions.push(format!("ADD ATTRIBUTE {}", ddl::attribute(new)));
            } else if is_retyped(new) {
                actions.push(format!(
                    "ALTER ATTRIBUTE {}",
                    ddl::attribute(new).replacen(
                        &format!("{} ", new.name),
                        &format!("{} TYPE ", new.name),
                        1
                    )
                ));
            }
        }
        let cascade = if has_typed_tables { " CASCADE" } else { "" };
        let mut sql: Vec<String> = actions
            .iter()
            .map(|action| format!("ALTER TYPE {} {action}{cascade}", key.name))
            .collect();
        for new in now.iter().filter(|new| {
            among(was, new).and_then(|old| old.comment.as_ref()) != new.comment.as_ref()
        }) {
            let comment = new.comment.as_deref().map_or("NULL".into(), quote_literal);
            sql.push(format!("COMMENT ON COLUMN {}.{} IS {comment}", key.name, new.name));
        }
        let takes_away = !dropped.is_empty() || now.iter().any(is_retyped);
        let users = self.from.users.of(key).filter(|user| {
            takes_away
                && !user.is_type()
                && user.sort() != Some(Piece::Column)
                && !(user.is_table() && user.piece.is_none())
        });
        let forces: Vec<Key> = users.cloned().collect();
        if let Some(step) = self.add_unless_empty(
            key,
            if takes_away { Stage::Alterations } else { Stage::Objects },
            sql,
        ) {
            (step.makes, step.releases, step.forces) =
                (vec![key.clone()], vec![key.clone()], forces);
            if let Some(old) = dropped.first().filter(|_| is_stored || has_typed_tables) {
                step.loses(format!(
                    "Every stored value of the attribute {} would be lost.",
                    old.name
                ));
            }
        }
        true
    }

    fn alter_domain(&mut self, key: &Key, was: &DomainShape, now: &DomainShape) -> bool {
        if (&was.base_type, &was.collation) != (&now.base_type, &now.collation) {
            return false;
        }
        let alter = |action: &str| format!("ALTER DOMAIN {} {action}", key.name);
        let is_same = self.has_same_definition(key, key);
        let (default, is_forced) = (key.with(Piece::Default, ""), self.is_forced(key));
        if is_forced || !is_same && was.default != now.default {
            if was.default.is_some() && (is_forced || now.default.is_none()) {
                self.add(&default, Stage::Drops, vec![alter("DROP DEFAULT")])
                    .releases
                    .push(key.clone());
            }
            if let Some(value) = &now.default {
                let needs = self.to.needs.of(key).cloned().collect();
                let step = self.add(
                    &default,
                    Stage::Alterations,
                    vec![alter(&format!("SET DEFAULT {}", ddl::rereadable(value)))],
                );
                (step.after, step.behind) = (needs, vec![key.clone()]);
            }
        }
        if was.is_not_null != now.is_not_null {
            let verb = if now.is_not_null { "SET" } else { "DROP" };
            self.add(
                &key.with(Piece::NotNull, ""),
                Stage::Alterations,
                vec![alter(&format!("{verb} NOT NULL"))],
            );
        }
        let own_key = |own: &DomainConstraint| key.with(Piece::Constraint, own.name.as_str());
        let stays = |this: &Self, old: &DomainConstraint, new: &DomainConstraint| {
            let [was, now] = [old, new].map(|own| own.definition.trim_end_matches(" NOT VALID"));
            old.name == new.name
                && !this.is_forced(&own_key(old))
                && (is_same || this.are_alike(was, now))
                && old.is_valid <= new.is_valid
        };
        for old in &was.constraints {
            if !now.constraints.iter().any(|new| stays(self, old, new)) {
                self.remove(
                    &own_key(old),
                    Stage::Drops,
                    vec![alter(&format!("DROP CONSTRAINT {}", old.name))],
                );
            }
        }
        for new in &now.constraints {
            let old = was.constraints.iter().find(|old| stays(self, old, new));
            let mut sql = Vec::from_iter(match old {
                None => Some(alter(&format!("ADD {}", ddl::domain_constraint(new)))),
                Some(old) => (!old.is_valid && new.is_valid)
                    .then(|| alter(&format!("VALIDATE CONSTRAINT {}", new.name))),
            });
            if old.and_then(|old| old.comment.as_ref()) != new.comment.as_ref() {
                let comment = new.comment.as_deref().map_or("NULL".into(), quote_literal);
                sql.push(format!(
                    "COMMENT ON CONSTRAINT {} ON DOMAIN {} IS {comment}",
                    new.name, key.name
                ));
            }
            self.add_unless_empty(&own_key(new), Stage::Guards, sql)
                .into_iter()
                .for_each(|step| step.makes.push(own_key(new)));
        }
        true
    }
}
