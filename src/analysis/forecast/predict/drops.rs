//! Predicts every `DROP`, with all that is dropped along with it.

use super::{Done, Predictor, breaks::LostName};
use crate::{
    analysis::forecast::{
        Lock,
        stop::{Required, Stop},
        summary::list_some,
        world::{Class, Id, ObjectKey, TableKind, is_new},
    },
    db::catalogue::Generation,
    sql::{Kind, Node, Tree, quote_if_needed},
};

impl Predictor {
    pub(super) fn drop(&mut self, node: &Node) -> Done {
        use Kind::*;
        let mut keys = Vec::new();
        let signatures = [FUNCTION_SIG, PROCEDURE_SIG, ROUTINE_SIG]
            .into_iter()
            .flat_map(|kind| node.descendants_of(kind));
        for name in node.children().chain(signatures) {
            let by_name = |found: Option<&Id>, class, kind: &str, name: String| {
                found
                    .map(|id| ObjectKey::of(class, *id))
                    .ok_or_else(|| Stop::Missing(format!("{kind} {name}")))
            };
            let found = match name.kind() {
                TABLE_NAME_REF | VIEW_REF | SEQUENCE_REF => {
                    self.table(&name).and_then(|id| self.of_kind(id, node))
                }
                TYPE_NAME_REF | DOMAIN_REF => {
                    self.named_type(&name).map(|id| ObjectKey::of(Class::Type, id))
                }
                FUNCTION_SIG | PROCEDURE_SIG | ROUTINE_SIG => {
                    self.routine(&name).map(|id| ObjectKey::of(Class::Routine, id))
                }
                SCHEMA_REF => by_name(
                    self.world.schemas.get(&name.plain_name()),
                    Class::Schema,
                    "schema",
                    name.sql(),
                ),
                EXTENSION_REF => by_name(
                    self.world.extensions.get(&name.plain_name()),
                    Class::Extension,
                    "extension",
                    name.sql(),
                ),
                STATISTICS_REF => {
                    let found =
                        self.world.statistics.all(&name.required_path()?, &self.world.settings);
                    by_name(
                        found.first().copied(),
                        Class::Statistics,
                        "statistics object",
                        name.required_path()?.to_string(),
                    )
                }
                TRIGGER_REF | POLICY_REF | RULE_REF => self.named_part(node).map(|(_, key)| key),
                _ => continue,
            };
            let found = self.if_exists(node, found);
            keys.extend(self.record_stop(found).flatten());
        }
        self.drop_objects(&keys, node);
        Ok(())
    }

    /// Checks that the relation is of the kind that the statement drops.
    fn of_kind(&self, id: Id, statement: &Node) -> Result<ObjectKey, Stop> {
        let kind = self.world.table(id).kind;
        let fits = match kind {
            TableKind::Table | TableKind::Partitioned => Kind::DROP_TABLE,
            TableKind::Foreign => Kind::DROP_FOREIGN_TABLE,
            TableKind::View => Kind::DROP_VIEW,
            TableKind::Materialized => Kind::DROP_MATERIALIZED_VIEW,
            TableKind::Sequence => Kind::DROP_SEQUENCE,
            TableKind::Composite => Kind::DROP_TYPE,
        };
        let other = || Stop::Fails(format!("{} is a {}.", self.world.name_of(id), kind.noun()));
        (statement.kind() == fits).then(|| ObjectKey::relation(id)).ok_or_else(other)
    }

    /// Drops `roots` and what depends on them. If `node` needs a `CASCADE` and lacks it, that is
    /// reported, and the forecast goes on as if it had one.
    pub(super) fn drop_objects(&mut self, roots: &[ObjectKey], node: &Node) {
        if self.is_incomplete {
            self.unknown("Too much depends on what the script names for all of it to be read. Review it in parts.");
        }
        let all = self.world.dependencies.closure(roots);
        let cascades = node.has(Kind::CASCADE);
        let reason = match cascades {
            true => "CASCADE drops it.",
            false => "It depends on what is dropped, so the statement fails without CASCADE.",
        };
        let (mut in_the_way, mut lost, mut wider) = (Vec::new(), Vec::new(), Vec::new());
        for &(key, needs_cascade) in &all {
            if self.world.meter.is_exhausted() {
                return;
            }
            self.world.meter.charge_work(30);
            self.before_drop(key);
            self.lock_for_drop(key);
            self.lose_with(key);
            lost.extend(self.lost_name(key));
            let (kind, name) = self.world.describe(key);
            if needs_cascade {
                self.break_dependent(key, reason.into());
                in_the_way.push(format!("{kind} {name}"));
            } else if roots.iter().any(|root| root.position != 0) && self.spans_columns(key) {
                wider.push(format!("{kind} {name}"));
            }
        }
        // The review does not follow the statements that drop an aggregate, a cast and their like.
        let may_be_gone = self.world.doubted_since.is_some()
            && all.iter().all(|(key, needs_cascade)| {
                !needs_cascade || matches!(key.class, Class::Other | Class::Routine)
            });
        if !cascades && !in_the_way.is_empty() && may_be_gone {
            self.unknown(format!(
                "It is refused unless these are gone by now: {}.",
                list_some(&in_the_way, 3, ", ")
            ));
        } else if !cascades && !in_the_way.is_empty() {
            self.fail(format!(
                "Without CASCADE, it is refused for the sake of {}.",
                list_some(&in_the_way, 3, ", ")
            ));
        }
        if !wider.is_empty() {
            self.warn(format!(
                "These cover other columns too, and go with it: {}.",
                list_some(&wider, 5, ", ")
            ));
        }
        let named =
            roots.first().filter(|key| lost.iter().any(|lost: &LostName| lost.key == **key));
        if let Some(key) = named.filter(|key| !is_new(key.id) && self.step.loses.is_empty()) {
            self.warn_clients(*key);
        }
        all.iter().for_each(|(key, _)| self.world.remove(*key));
        lost.iter().for_each(|lost| self.break_bodies(lost));
    }

    /// Remembers the object for later comparisons, and warns of a lost policy, trigger or rule.
    fn before_drop(&mut self, key: ObjectKey) {
        self.remember_before_removal(key);
        let object = self
            .world
            .dependencies
            .objects
            .get(&key)
            .and_then(|own| Some((own.table?, own.name.clone())));
        match (key.class, object) {
            (Class::Relation, None) if key.position == 0 && self.world.is_table(key.id) => {
                self.watch(key.id, None);
                self.refuse_pending(&[key.id]);
            }
            (Class::Routine, _) => self.watch_callers(key.id),
            (Class::Relation, Some((table, _))) => {
                self.watch(table, None);
                self.refuse_pending(&[table]);
            }
            (class @ (Class::Policy | Class::Trigger | Class::Rule), Some((table, own)))
                if !is_new(key.id) && self.find_part(table, class, &own).is_ok() =>
            {
                let (kind, name) = self.world.describe(key);
                let what = if class == Class::Policy {
                    "who sees or writes which rows"
                } else {
                    "what a write does"
                };
                let is_missing = move |this: &Self| {
                    this.world.has_table(table) && this.find_part(table, class, &own).is_err()
                };
                self.warn_while(
                    format!("Without the {kind} {name}, {what} may change."),
                    is_missing,
                );
            }
            _ => {}
        }
    }

    fn spans_columns(&self, ObjectKey { class, id, .. }: ObjectKey) -> bool {
        match class {
            Class::Relation => self
                .world
                .indexes
                .get(&id)
                .is_some_and(|index| index.uses.len() > 1 && index.constraint.is_none()),
            Class::Constraint => {
                self.world.constraints.get(&id).is_some_and(|own| own.columns.len() > 1)
            }
            _ => false,
        }
    }

    fn lock_for_drop(&mut self, key: ObjectKey) {
        let ObjectKey { class, id, position } = key;
        let of_object = self.world.dependencies.objects.get(&key).and_then(|object| object.table);
        let lock = match class {
            Class::Statistics | Class::Membership | Class::Other => Lock::ShareUpdateExclusive,
            _ => Lock::AccessExclusive,
        };
        self.lock_all(of_object.as_slice(), lock);
        match class {
            Class::Relation | Class::Default => self.lock(id, lock),
            Class::Trigger => {
                of_object.into_iter().for_each(|table| self.lock_for_trigger(table, id, lock))
            }
            Class::Constraint => {
                let ends = self
                    .world
                    .constraints
                    .get(&id)
                    .and_then(|key| Some([key.table, key.reference()?.table]));
                ends.into_iter().flatten().for_each(|table| self.lock_partitions(table, lock));
            }
            _ => {}
        }
        if class == Class::Relation
            && position == 0
            && let Some(parent) = self.world.table(id).partition_of()
        {
            self.lock(parent, lock);
            self.lock_all(self.world.default_partition(parent).as_slice(), lock);
        }
    }

    /// Reports the data that is lost with a table or a column.
    fn lose_with(&mut self, key: ObjectKey) {
        let ObjectKey { class, id, position } = key;
        let table = self.world.table(id);
        if class != Class::Relation || !self.world.is_table(id) {
            return;
        }
        let (_, name) = self.world.describe(key);
        match table.columns.get(&position) {
            _ if table.kind != TableKind::Table && table.kind != TableKind::Partitioned => {}
            None if position == 0 && table.has_storage() && !table.is_empty && !table.is_new() => {
                self.lose(format!("Every row of {name}{}.", self.row_count(id)));
            }
            _ if position == 0
                || table.is_new()
                || table.is_empty
                || table
                    .partition_of()
                    .is_some_and(|parent| self.effect_indexes.contains_key(&parent)) => {}
            Some(column)
                if column.is_all_null || column.generation == Some(Generation::Virtual) => {}
            _ => match self.copied.get(&key) {
                Some(number) => self.warn(format!(
                    "The values of {name} live on only as statement {number} copied them."
                )),
                None => self.lose(format!("Every value of {name}{}.", self.row_count(id))),
            },
        }
    }

    pub(super) fn warn_clients(&mut self, key: ObjectKey) {
        let (kind, name) = self.world.describe(key);
        self.warn(format!("Clients that still name the {kind} {name} will fail."));
    }

    /// Finds the table and the trigger, policy or rule that `node` names.
    pub(super) fn named_part(&self, node: &Node) -> Result<(Id, ObjectKey), Stop> {
        let kinds = [
            (Kind::TRIGGER_REF, Class::Trigger),
            (Kind::POLICY_REF, Class::Policy),
            (Kind::RULE_REF, Class::Rule),
        ];
        let (name, class) = kinds
            .into_iter()
            .find_map(|(kind, class)| Some((node.child(kind)?, class)))
            .ok_or_else(Stop::unmodelled)?;
        let table = self.table(&name.next_sibling().ok_or_else(Stop::unmodelled)?)?;
        Ok((table, self.find_part(table, class, &name.plain_name())?))
    }

    pub(super) fn find_part(&self, table: Id, class: Class, name: &str) -> Result<ObjectKey, Stop> {
        let found = self.world.table(table).parts.get(&(class, name.to_owned()));
        found
            .map(|id| ObjectKey::of(class, *id))
            .ok_or_else(|| self.missing_part(table, &format!("{class:?}").to_lowercase(), name))
    }

    pub(super) fn named_type(&self, node: &Node) -> Result<Id, Stop> {
        let name = node.required_path()?;
        let found = self.world.types.named(&name, &self.world.settings);
        found.ok_or_else(|| Stop::Missing(format!("type {name}")))
    }

    pub(super) fn schema(&self, node: &Node) -> Result<String, Stop> {
        Ok(self.schema_named(&node.required(Kind::SCHEMA_REF)?)?.0)
    }

    pub(super) fn schema_named(&self, named: &Node) -> Result<(String, Id), Stop> {
        let name = named.plain_name();
        let id = self
            .world
            .schemas
            .get(&name)
            .ok_or_else(|| Stop::Missing(format!("schema {}", quote_if_needed(&name))))?;
        Ok((name, *id))
    }
}
