//! Predicts the creating and replacing of functions and procedures.

use super::{
    Done, Predictor,
    reads::Purpose,
    routine_options::{keeps_from_inlining, volatility_in},
};
use crate::{
    analysis::forecast::{
        meter::bytes,
        query::{Body, FaultKind},
        stop::{Required, Stop},
        world::{
            Class, DataType, Field, Id, Object, ObjectKey, Routine, RoutineKind, Volatility, Words,
            oid,
        },
    },
    sql::{
        Kind, Name, Node, Token, TokenKind, Tree, parse_statement, qualified, quote_if_needed,
        statements, tokens,
    },
};

impl Predictor {
    /// Finds the routine that a name means, with or without its arguments.
    pub(super) fn routine(&self, signature: &Node) -> Result<Id, Stop> {
        let name = signature.required_path()?;
        let arguments = signature.child(Kind::PARAM_LIST).map(|list| self.argument_types(&list));
        let is_of_kind = |own: &Routine| {
            signature.kind() == Kind::ROUTINE_SIG
                || own.is_procedure() == (signature.kind() == Kind::PROCEDURE_SIG)
        };
        let fits = |own: &&Routine| {
            arguments
                .as_ref()
                .map_or_else(|| is_of_kind(own), |given| are_alike(given, &own.arguments))
        };
        let mut found = self
            .world
            .routines
            .named(&name, &self.world.settings)
            .inspect(|_| self.world.meter.charge_work(1))
            .filter(fits);
        let first =
            found.next().ok_or_else(|| Stop::Missing(format!("function {}", signature.sql())))?;
        if arguments.is_none() && found.any(|other| !are_alike(&other.arguments, &first.arguments))
        {
            Err(Stop::Fails(format!(
                "More than one function is named {}. Give its arguments, as in {}.",
                name, first.signature
            )))
        } else if !is_of_kind(first) {
            Err(Stop::Fails(format!(
                "{} is a {}.",
                first.signature,
                if first.is_procedure() { "procedure" } else { "function" }
            )))
        } else {
            Ok(first.id)
        }
    }

    fn argument_types(&self, list: &Node) -> Vec<DataType> {
        inputs(list).iter().map(|given| self.declared_type(given)).collect()
    }

    /// Finds the type of a parameter or a result. Postgres keeps no modifiers for those.
    fn declared_type(&self, holder: &Node) -> DataType {
        let of_column = |named: Node| {
            let ObjectKey { id: table, position, .. } = self.named_column(&named).ok()?;
            Some(self.world.table(table).columns.get(&position)?.data_type.clone())
        };
        let written = || self.world.types.written(&holder.type_name()?, &self.world.settings);
        holder
            .child(Kind::PERCENT_TYPE)
            .map_or_else(written, of_column)
            .unwrap_or_default()
            .unmodified()
    }

    pub(super) fn create_routine(&mut self, node: &Node) -> Done {
        let mut new = self.read_definition(node)?;
        let own = Name { schema: Some(new.schema.clone()), name: new.name.clone() };
        let namesakes = self
            .world
            .routines
            .named(&own, &self.world.settings)
            .inspect(|_| self.world.meter.charge_work(2));
        let old =
            namesakes.into_iter().find(|old| are_alike(&new.arguments, &old.arguments)).cloned();
        let is_sure =
            old.iter().chain([&new]).flat_map(|own| &own.arguments).all(DataType::is_known);
        new.signature = old.as_ref().map_or(new.signature, |old| old.signature.clone());
        if !self.may_create(
            node,
            old.is_some() && is_sure && !node.has(Kind::OR_REPLACE),
            &format!("Function {}", new.signature),
        ) {
            return Ok(());
        }
        new.id = old.as_ref().map_or_else(|| self.world.new_id(), |old| old.id);
        let (id, key) = (new.id, ObjectKey::of(Class::Routine, new.id));
        let options_before = self.result_options(key);
        match &old {
            Some(old) => {
                if let Some(change) = refused_change(old, &new).filter(|_| is_sure) {
                    self.fail_unless_doubted(format!("CREATE OR REPLACE cannot {change} of {}. In one transaction, drop it and create it again with its grants.", old.signature));
                }
                self.forget_options(key);
            }
            None => self.world.add_initial_properties(key, &new.schema, 'f'),
        }
        self.set_routine_options(
            key,
            &node.required(Kind::FUNC_OPTION_LIST).unwrap_or_else(|_| node.clone()),
        );
        self.define_routine(key, node, &new);
        let gives_the_same = old.as_ref().is_none_or(|old| {
            is_same_code(old, &new) && options_before == self.result_options(key)
        });
        self.world.meter.charge_memory(bytes::TABLE + 8 * new.body.as_ref().map_or(0, String::len));
        self.world.routines.remove(id);
        self.world.routines.put(new);
        self.note_created(key);
        self.check_overloads(id, old.as_ref());
        if !gives_the_same || (old.is_none() && self.is_successor(key)) {
            self.outdate_results(id);
            let triggers = self.world.routines.triggers.get(&id).cloned().unwrap_or_default();
            triggers.into_iter().for_each(|trigger| self.check_trigger_fits(trigger));
        }
        Ok(())
    }

    /// Records only enough of an aggregate for later statements to call it.
    pub(super) fn create_aggregate(&mut self, node: &Node) -> Done {
        let (schema, name) = self.creation_name(node, &node.required(Kind::AGGREGATE_NAME)?)?;
        let arguments = node
            .child(Kind::PARAM_LIST)
            .map_or_else(|| vec![DataType::default()], |list| self.argument_types(&list));
        let (id, signature) = (self.world.new_id(), qualified(&schema, &name));
        let (kind, volatility) = (RoutineKind::Aggregate, Volatility::Immutable);
        self.world.routines.put(Routine {
            id,
            schema,
            name,
            signature,
            arguments,
            kind,
            volatility,
            ..Routine::default()
        });
        self.check_overloads(id, None);
        Ok(())
    }

    /// Reads a new routine from its statement. The caller gives it an id.
    fn read_definition(&self, node: &Node) -> Result<Routine, Stop> {
        let named = node
            .child(Kind::FUNCTION_NAME)
            .or_else(|| node.child(Kind::PROCEDURE_NAME))
            .ok_or_else(Stop::unmodelled)?;
        let ((schema, name), list) =
            (self.creation_name(node, &named)?, node.required(Kind::PARAM_LIST)?);
        let options = node.required(Kind::FUNC_OPTION_LIST).unwrap_or_else(|_| node.clone());
        let language =
            options.child(Kind::LANGUAGE_FUNC_OPTION).and_then(|option| option.first_child());
        let language = language.map_or_else(
            || "sql".into(),
            |name| name.constant().unwrap_or_else(|| name.plain_name()).to_lowercase(),
        );
        let name_of = |given: &Node| {
            given
                .child(Kind::PARAM_NAME)
                .or_else(|| given.child(Kind::COLUMN_NAME))
                .map(|own| own.plain_name())
                .unwrap_or_default()
        };
        let returned = node.child(Kind::RET_TYPE);
        let outputs = list
            .children_of(Kind::PARAM)
            .into_iter()
            .filter(|given| given.has(Kind::PARAM_OUT) || given.has(Kind::PARAM_IN_OUT));
        let outputs = outputs
            .chain(returned.iter().flat_map(|own| own.descendants_of(Kind::RETURN_TABLE_COLUMN)));
        let outputs: Vec<Field> = outputs
            .map(|given| Field { name: name_of(&given), data_type: self.declared_type(&given) })
            .collect();
        let kind = if node.kind() == Kind::CREATE_PROCEDURE {
            RoutineKind::Procedure
        } else {
            RoutineKind::Function
        };
        let result = match (outputs.as_slice(), &returned) {
            ([], Some(returned)) => self.declared_type(returned),
            ([], None) => DataType::of(oid::VOID),
            ([only], _) if kind == RoutineKind::Function => only.data_type.clone(),
            _ => DataType::of(oid::RECORD),
        };
        let returns_set = returned.is_some_and(|own| {
            own.descendants().any(|part| part.has(Kind::SETOF_KW) || part.has(Kind::TABLE_KW))
        });
        let types: Vec<String> = inputs(&list)
            .iter()
            .filter_map(|given| {
                Some(given.type_name().or_else(|| given.child(Kind::PERCENT_TYPE))?.sql())
            })
            .collect();
        Ok(Routine {
            id: 0,
            signature: format!("{}({})", qualified(&schema, &name), types.join(",")),
            schema,
            name,
            arguments: self.argument_types(&list),
            names: inputs(&list).iter().map(name_of).collect(),
            defaults: list.descendants_of(Kind::PARAM_DEFAULT).len(),
            is_variadic: list.has_descendant(Kind::PARAM_VARIADIC),
            volatility: volatility_in(&options).unwrap_or(Volatility::Volatile),
            may_inline: language == "sql" && !returns_set && !keeps_from_inlining(&options),
            body: Some(
                options
                    .descendants_of(Kind::AS_DEFINITION)
                    .pop()
                    .and_then(|body| body.first_child()?.string())
                    .unwrap_or_default(),
            ),
            words: Words::new(),
            kind,
            language,
            result,
            returns_set,
            outputs,
        })
    }

    /// Records what the routine depends on, and what Postgres checks and locks as it reads the
    /// body.
    fn define_routine(&mut self, key: ObjectKey, node: &Node, new: &Routine) {
        self.world.dependencies.forget_definition(key);
        if let Some(parsed) =
            node.child(Kind::ATOMIC_BODY).or_else(|| node.child(Kind::RETURN_STMT))
        {
            let reads = self.read(&parsed, Purpose::Check);
            self.depend_on_query(key, &parsed, &reads);
        } else if new.language == "sql" && self.world.settings.checks_bodies {
            let is_generic = new
                .arguments
                .iter()
                .any(|own| self.world.types.category(own).is_none_or(|category| category == 'P'));
            let is_judged = !is_generic && !node.has_descendant(Kind::SET_FUNC_OPTION);
            for query in statements(new.body.as_deref().unwrap_or_default())
                .filter_map(|statement| parse_statement(statement.text))
            {
                let is_analysed = query.is_query() || query.written_table().is_some();
                self.read(
                    &query,
                    if is_judged && is_analysed { Purpose::Validate } else { Purpose::Check },
                );
            }
            let mut faults = if is_judged {
                Body::of(new, &self.world.meter).faults(&self.world, new)
            } else {
                Vec::new()
            };
            faults.retain(|fault| matches!(fault.kind, FaultKind::Missing | FaultKind::Invalid));
            self.report(faults);
        }
        let declarations = node
            .children()
            .filter(|part| matches!(part.kind(), Kind::PARAM_LIST | Kind::RET_TYPE))
            .flat_map(|part| part.descendants());
        for declaration in declarations.filter(|own| {
            matches!(own.kind(), Kind::PARAM | Kind::RET_TYPE | Kind::RETURN_TABLE_COLUMN)
        }) {
            let Some(written) = declaration.type_name() else { continue };
            let needed = match self.data_type(&declaration) {
                known if known.is_known() => Some(ObjectKey::of(Class::Type, known.id)),
                _ => self.table(&written).ok().map(ObjectKey::relation),
            };
            needed.into_iter().for_each(|needed| self.world.dependencies.needs(key, needed));
        }
        self.world.put_in_schema(key, &new.schema);
        self.world.dependencies.objects.insert(
            key,
            Object { key, kind: "function".into(), name: new.signature.clone(), table: None },
        );
    }
}

/// Names a difference between the two that `CREATE OR REPLACE` does not allow.
fn refused_change(old: &Routine, new: &Routine) -> Option<String> {
    let differ =
        |old: &DataType, new: &DataType| old.is_known() && new.is_known() && !old.is_like(new);
    let is_other_row = old.outputs.len() != new.outputs.len()
        || old
            .outputs
            .iter()
            .zip(&new.outputs)
            .any(|(old, new)| old.name != new.name || differ(&old.data_type, &new.data_type));
    let renamed = old.names.iter().zip(&new.names).find(|(old, new)| !old.is_empty() && old != new);
    if old.kind != new.kind {
        Some("change the kind".into())
    } else if differ(&old.result, &new.result)
        || old.returns_set != new.returns_set
        || (old.result.id == oid::RECORD && is_other_row)
    {
        Some("change the result type".into())
    } else if let Some((name, _)) = renamed {
        Some(format!("rename the parameter {}", quote_if_needed(name)))
    } else {
        (new.defaults < old.defaults).then(|| "remove a default".into())
    }
}

/// Compares two bodies, ignoring spaces, comments and the case of words. A body that Postgres
/// stores parsed has no text to compare, so it counts as changed.
fn is_same_code(old: &Routine, new: &Routine) -> bool {
    let words = |routine: &Routine| {
        let word = |token: Token| {
            if token.kind == TokenKind::Ident {
                token.text.to_lowercase()
            } else {
                token.text.into()
            }
        };
        tokens(routine.body.as_deref().unwrap_or_default()).map(word).collect::<Vec<String>>()
    };
    let is_sql = matches!(new.language.as_str(), "sql" | "plpgsql");
    old.language == new.language
        && !words(new).is_empty()
        && if is_sql { words(old) == words(new) } else { old.body == new.body }
}

fn inputs(list: &Node) -> Vec<Node> {
    list.children_of(Kind::PARAM).into_iter().filter(|given| !given.has(Kind::PARAM_OUT)).collect()
}

/// Compares two lists of argument types. A type that is not known matches any other.
fn are_alike(given: &[DataType], own: &[DataType]) -> bool {
    let is_alike = |(given, own): (&DataType, &DataType)| {
        !given.is_known() || !own.is_known() || given.is_like(own)
    };
    given.len() == own.len() && given.iter().zip(own).all(is_alike)
}
