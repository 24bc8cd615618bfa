//! Predicts `ALTER COLUMN ... TYPE`.

use super::{Done, Predictor, add_column::collation_in, alter_table::Target};
use crate::{
    analysis::forecast::{
        Lock, Retype,
        query::Analyser,
        stop::Required,
        world::{Class, Column, DataType, Id, ObjectKey, Rule, TableKind},
    },
    sql::{Kind, Node, Tree, quote_if_needed},
};

impl Predictor {
    pub(super) fn retype(&mut self, target: &Target, column: &Column, node: &Node) -> Done {
        self.refuse_inherited_or_key_column(target, column);
        let new = Column {
            data_type: self.data_type(node),
            collation: collation_in(node),
            ..column.clone()
        };
        let using =
            node.child(Kind::USING_EXPR).map(|using| using.required_expression()).transpose()?;
        let casts = self.casts_of(column, using.as_ref());
        let is_known = column.data_type.id != 0 && new.data_type.id != 0;
        let whole = format!("{}.{}", self.world.name_of(target.id), quote_if_needed(&column.name));
        let holds_data =
            !column.is_all_null && target.family.iter().any(|table| self.may_have_rows(*table));

        let (types, settings) = (&self.world.types, &self.world.settings);
        let chain: Vec<&DataType> = std::iter::once(&column.data_type)
            .chain(casts.iter().flatten())
            .chain([&new.data_type])
            .collect();
        let changes = || chain.iter().zip(chain.iter().skip(1));
        let rewrites = casts.is_none()
            || !is_known
            || !changes().all(|(from, to)| types.keeps_bytes(from, to, settings));
        let has_length =
            |to: &DataType| matches!(types.built_in(to), "varchar" | "bpchar" | "bit" | "varbit");
        let is_cut_by_cast =
            changes().take(casts.as_ref().map_or(0, Vec::len)).any(|(from, to)| {
                has_length(to) && !to.modifiers.is_empty() && !types.keeps_bytes(from, to, settings)
            });
        let rounds = casts.is_some() && changes().any(|(from, to)| types.rounds(from, to));
        let needs_cast = is_known
            && self.world.doubted_since.is_none()
            && !types.has_assignment_cast(&column.data_type, &new.data_type);
        let sorts_alike = types.sorts_alike(&column.data_type, &new.data_type);

        if needs_cast
            && column.has_default
            && column.generation.is_none()
            && !column.is_new
            && using.is_some()
        {
            self.fail(format!("USING does not apply to the default of {whole}. Drop that first, and set it again afterwards."));
        } else if needs_cast && using.is_none() {
            self.fail(format!(
                "Postgres does not convert {whole} to that type unasked. Add USING."
            ));
        } else if holds_data && (rounds || is_cut_by_cast) && !self.world.table(target.id).is_new()
        {
            self.lose(format!(
                "Whatever the new type of {whole} has no room for: values are rounded or cut."
            ));
        } else if holds_data && casts.is_none() && !self.world.table(target.id).is_new() {
            let reads_itself =
                using.as_ref().is_some_and(|using| using.column_names().contains(&column.name));
            match reads_itself {
                true => self.warn(format!(
                    "USING replaces every value of {whole}, and the old ones are not kept."
                )),
                false => self.lose(format!("Every value of {whole}, which USING replaces.")),
            }
        }
        if let Some(using) = &using {
            self.check_calls(using);
            self.check_expression(target.id, using);
        }
        if holds_data && !self.world.table(target.id).is_new() {
            let last = using
                .as_ref()
                .filter(|_| casts.is_none())
                .map(|using| Analyser::on(&self.world, target.id).type_of(using));
            let chain: Vec<&DataType> =
                last.as_ref().map_or(chain, |last| vec![last, &new.data_type]);
            if let Some(how) = chain
                .iter()
                .zip(chain.iter().skip(1))
                .find_map(|(from, to)| self.change_of_meaning(from, to, &column.name))
            {
                self.warn_of_change(format!("The values of {whole} {how}"));
            }
            if new.collation != column.collation
                && self.world.types.category(&new.data_type) == Some('S')
            {
                self.warn_of_change(format!("{whole} gets another collation, and so another order. A change of type keeps the old one only if it repeats COLLATE."));
            }
        }
        let key = ObjectKey::column(target.id, column.position);
        self.check_room_for_numbers(key, &column.data_type, &new.data_type);
        self.doubt_users_of_column(key, &column.data_type, &new.data_type);

        for &table in &target.family {
            let keeps_order = sorts_alike && new.collation == column.collation;
            let is_read = |known: &Id| {
                let position =
                    self.world.table(*known).column(&column.name).map(|own| own.position);
                position.is_some_and(|own| {
                    self.rechecks(*known, own)
                        || self.rebuilds_index(*known, own, keeps_order, table != target.id)
                })
            };
            let has_own_parts = self.world.table(table).has_known_columns;
            let above = (!has_own_parts || self.world.table(table).shares_parent_definition)
                .then_some(target.id);
            if rewrites {
                self.rewrite(table);
                self.world.table_mut(table).is_rewritten = true;
            } else if has_own_parts.then_some(table).iter().chain(&above).any(is_read) {
                self.scan(table);
            }
        }
        self.renew_foreign_keys(target, &column.name, rewrites || !sorts_alike);
        for key in self.column_keys(&target.family, &column.name) {
            self.refuse_dependents(key);
            self.world.dependencies.forget(key, |needed, _| needed.class == Class::Type);
            self.world.dependencies.needs(key, ObjectKey::of(Class::Type, new.data_type.id));
        }
        self.change_column(&target.family, &column.name, |own| {
            (own.data_type, own.collation) = (new.data_type.clone(), new.collation.clone());
        });
        if rewrites && target.family.iter().any(|table| self.may_have_rows(*table)) {
            let r#type = match self.world.types.built_in(&new.data_type) {
                _ if new.data_type.element() != new.data_type => None,
                "int2" => Some("smallint".into()),
                "int4" => Some("integer".into()),
                "int8" => Some("bigint".into()),
                _ => None,
            };
            let statement = node.ancestors().find(|above| above.kind() == Kind::ALTER_TABLE);
            self.step.retypes.push(Retype {
                table: target.id,
                column: column.name.clone(),
                r#type: r#type.or_else(|| Some(node.type_name()?.sql())).unwrap_or_default(),
                collation: node
                    .child(Kind::COLLATE)
                    .and_then(|it| Some(it.child(Kind::COLLATION_REF)?.sql())),
                using: using.as_ref().map(Tree::sql),
                is_alone: statement
                    .and_then(|it| it.child(Kind::TABLE_RELATION_NAME))
                    .is_some_and(|name| name.later_siblings().count() == 1),
            });
        }
        Ok(())
    }

    /// Says how a cast changes the meaning of values. The text ends a sentence that starts with
    /// "The values of x".
    fn change_of_meaning(&self, from: &DataType, to: &DataType, column: &str) -> Option<String> {
        let (types, settings) = (&self.world.types, &self.world.settings);
        let (old, new, zone) = (types.built_in(from), types.built_in(to), &settings.time_zone);
        let is_zoned = |name: &str| matches!(name, "timestamptz" | "timetz");
        let using = format!("USING {} AT TIME ZONE 'UTC'", quote_if_needed(column));
        match (old, new) {
            ("json", "jsonb") => Some(
                "lose the order of their keys, and all but the last of keys that repeat.".into(),
            ),
            ("bpchar", "text" | "varchar") => Some("lose their trailing spaces.".into()),
            _ if types.is_cast_immutable(&from.element(), &to.element()) != Some(false) => None,
            _ if old == "money" || new == "money" => {
                Some("are converted by the session's lc_monetary.".into())
            }
            _ if is_zoned(old) == is_zoned(new) || settings.is_in_utc() => None,
            ("timestamp", _) => Some(format!(
                "are read as times in {zone}, the session's zone. If they are in another, say which: {using}."
            )),
            (_, "timestamp") => Some(format!(
                "become times in {zone}, the session's zone. For another, say which: {using}."
            )),
            _ => Some(format!("are converted in {zone}, the session's zone.")),
        }
    }

    /// Lists the types that `using` casts the column through, or gives `None` if it does more than
    /// cast it.
    fn casts_of(&mut self, column: &Column, using: Option<&Node>) -> Option<Vec<DataType>> {
        let (mut casts, mut next) = (Vec::new(), using.map(Tree::without_parentheses));
        while let Some(node) = next {
            match node.kind() {
                Kind::CAST_EXPR => casts.push(self.data_type(&node)),
                Kind::COLLATE => {}
                _ if node.reference().is_some_and(|found| found.name == column.name) => break,
                _ => return None,
            }
            next = Some(node.expression()?.without_parentheses());
        }
        casts.reverse();
        Some(casts)
    }

    /// Says whether the column has a valid `CHECK`, which Postgres adds anew and so validates
    /// again.
    fn rechecks(&self, table: Id, position: i16) -> bool {
        let mut checks = self
            .world
            .constraints_of(table)
            .filter(|check| matches!(check.rule, Rule::Check { .. }));
        checks.any(|check| check.is_valid && check.columns.contains(&position))
    }

    fn rebuilds_index(&self, table: Id, position: i16, keeps_order: bool, is_below: bool) -> bool {
        let mut indexes =
            self.world.indexes_of(table).filter(|index| index.uses.contains(&position));
        indexes.any(|index| {
            let is_reordered = !keeps_order && index.shape.keys.contains(&position);
            let is_of_parent =
                is_below && (index.is_attached || self.world.table(table).is_partitioned());
            is_reordered || is_of_parent || !index.is_plain() || !index.is_valid
        })
    }

    /// Postgres drops and adds again each foreign key that has the column at either end.
    fn renew_foreign_keys(&mut self, target: &Target, name: &str, revalidates: bool) {
        for ObjectKey { id: table, position, .. } in self.column_keys(&target.family, name) {
            let from = self
                .world
                .foreign_keys_from(table)
                .into_iter()
                .filter(|(key, _)| key.table == table && key.columns.contains(&position));
            let to = self
                .world
                .foreign_keys_to(table)
                .into_iter()
                .filter(|(_, to)| to.table == table && to.columns.contains(&position));
            for (key, reference) in from.chain(to).collect::<Vec<_>>() {
                self.lock_partitions(key.table, Lock::AccessExclusive);
                self.lock_partitions(reference.table, Lock::AccessExclusive);
                if revalidates && key.is_valid {
                    self.validate_key(key.table, &key.columns, reference.table);
                }
            }
        }
    }

    /// Reports the objects that keep the column's type from changing. Postgres rebuilds indexes,
    /// constraints and statistics, but nothing else.
    fn refuse_dependents(&mut self, column: ObjectKey) {
        let stands_in_way = |key: &ObjectKey| match key.class {
            Class::Relation if key.position != 0 => key.id == column.id,
            Class::Relation => {
                matches!(self.world.table(key.id).kind, TableKind::View | TableKind::Materialized)
            }
            Class::Trigger
            | Class::Policy
            | Class::Rule
            | Class::Routine
            | Class::Membership
            | Class::Other => true,
            _ => false,
        };
        let keys: Vec<ObjectKey> =
            self.world.dependencies.of(column).map(|(key, _)| key).filter(stands_in_way).collect();
        let (_, name) = self.world.describe(column);
        let all = self.world.dependencies.closure(&keys).into_iter();
        let above = all
            .filter(|(key, _)| {
                key.position == 0 && !keys.contains(key) && self.world.is_table(key.id)
            })
            .map(|(key, _)| key);
        for key in keys.iter().copied().chain(above).collect::<Vec<_>>() {
            let advice = self
                .advice_to_remake(key)
                .map(|text| format!(" Its query alone does not bring it back as it is. {text}"));
            let how = if keys.contains(&key) { "uses" } else { "rests on what uses" };
            self.break_dependent(
                key,
                format!(
                    "It {how} {name}, whose type cannot change until it is dropped.{}",
                    advice.unwrap_or_default()
                ),
            );
        }
        if let Some((kind, user)) = keys.first().map(|key| self.world.describe(*key)) {
            self.fail(format!(
                "The {kind} {user} uses the column. In one transaction, drop it, change the type, and create it again with its grants and options."
            ));
        }
    }
}
