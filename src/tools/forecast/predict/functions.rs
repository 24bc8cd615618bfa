//! Functions and procedures: defining them, and what a call of one means for a prediction.

use squawk_syntax::ast::{self, AstNode};

use super::{Done, Predictor, reads::Purpose};
use crate::{
    sql::Name,
    tools::forecast::{
        syntax::{Kind, Node, Stop, Tree, qualified, spelled, statement_of},
        world::{Class, DataType, Id, Key, Object, Routine, Words},
    },
};

/// Volatile, but known to lock no table and to change no row.
const HARMLESS: [&str; 23] = [
    "random",
    "random_normal",
    "setseed",
    "clock_timestamp",
    "timeofday",
    "nextval",
    "currval",
    "lastval",
    "setval",
    "gen_random_uuid",
    "uuidv4",
    "uuidv7",
    "uuid_generate_v1",
    "uuid_generate_v1mc",
    "uuid_generate_v4",
    "gen_salt",
    "gen_random_bytes",
    "pgp_sym_encrypt",
    "pg_notify",
    "set_config",
    "current_query",
    "pg_relation_size",
    "pg_total_relation_size",
];
/// Written like calls, and not in the catalogue.
const SYNTAX: [&str; 9] = [
    "coalesce",
    "nullif",
    "greatest",
    "least",
    "row",
    "grouping",
    "xmlconcat",
    "merge_action",
    "normalize",
];

impl Predictor {
    /// Whether Postgres must work out `value` anew for each row.
    pub(super) fn is_volatile(&self, value: &Node) -> bool {
        value.calls().iter().any(|(name, count)| {
            let candidates = self.world.routines.called(name, *count, &self.world.settings);
            match candidates.is_empty() {
                true => {
                    !self.is_syntax(name)
                        && (self.world.doubted_since.is_some()
                            || self.world.routines.volatile_names.contains(&name.name))
                }
                false => candidates.iter().any(|routine| self.stays_volatile(routine)),
            }
        })
    }

    /// The planner puts a simple SQL body in place of its call, whatever the function claims to be.
    fn stays_volatile(&self, routine: &Routine) -> bool {
        let body = routine.body.as_ref().filter(|_| routine.is_volatile && routine.may_inline);
        let query = body
            .filter(|body| crate::sql::statements(body).count() == 1)
            .and_then(|body| statement_of(body));
        let is_simple = |query: &Node| {
            query.kind() == Kind::SELECT
                && query.children().count() == 1
                && query.within(Kind::SELECT).len() == 1
        };
        match query.filter(is_simple) {
            Some(query) => query
                .calls()
                .iter()
                .any(|(name, _)| self.world.routines.volatile_names.contains(&name.name)),
            None => routine.is_volatile,
        }
    }

    /// A volatile function can do anything.
    pub(super) fn check_calls(&mut self, node: &Node) {
        for (name, count) in node.calls() {
            let candidates = self.world.routines.called(&name, count, &self.world.settings);
            let is_harmless = |routine: &Routine| {
                routine.body.is_none() && HARMLESS.contains(&routine.name.as_str())
            };
            let volatile = candidates
                .iter()
                .find(|routine| self.stays_volatile(routine) && !is_harmless(routine));
            if let Some(body) = volatile.map(|routine| routine.body.clone().unwrap_or_default()) {
                self.doubt_what_is_named(&body);
                self.unknown(format!(
                    "It calls {}(), which is volatile and so can do anything.",
                    spelled(&name)
                ));
            } else if candidates.is_empty()
                && !self.is_syntax(&name)
                && self.world.routines.named(&name, &self.world.settings).next().is_none()
            {
                self.unknown(format!(
                    "It calls {}(), which the review did not find.",
                    spelled(&name)
                ));
            }
        }
    }

    fn is_syntax(&self, name: &Name) -> bool {
        SYNTAX.contains(&name.name.as_str())
            || name.name.starts_with("current_")
            || self.world.types.named(name, &self.world.settings).is_some()
    }

    pub(super) fn depend_on_calls(&mut self, key: Key, node: &Node) {
        for (name, count) in node.calls() {
            if let [only] =
                self.world.routines.called(&name, count, &self.world.settings).as_slice()
            {
                let needed = Key::of(Class::Routine, only.id);
                self.world.dependencies.needs(key, needed);
            }
        }
    }

    /// The routine that a name, with or without its arguments, means.
    pub(super) fn routine(&self, signature: &Node) -> Result<Id, Stop> {
        let name = signature.path()?;
        let arguments = signature.child(Kind::PARAM_LIST).map(|list| self.argument_types(&list));
        let mut namesakes = self.world.routines.named(&name, &self.world.settings);
        let found = namesakes.find(|routine| {
            arguments.as_ref().is_none_or(|given| are_alike(given, &routine.arguments))
        });
        found
            .map(|routine| routine.id)
            .ok_or_else(|| Stop::Missing(format!("function {}", signature.sql())))
    }

    fn argument_types(&self, list: &Node) -> Vec<DataType> {
        let written =
            |given: &Node| self.world.types.written(&given.type_name()?, &self.world.settings);
        inputs(list).iter().map(|given| written(given).unwrap_or_default()).collect()
    }

    pub(super) fn create_routine(&mut self, node: &Node) -> Done {
        let named = node
            .child(Kind::FUNCTION_NAME)
            .or_else(|| node.child(Kind::PROCEDURE_NAME))
            .ok_or_else(Stop::unmodelled)?;
        let ((schema, name), list) = (self.home(node, &named)?, node.part(Kind::PARAM_LIST)?);
        let arguments = self.argument_types(&list);
        let own = Name { schema: Some(schema.clone()), name: name.clone() };
        let old = self
            .world
            .routines
            .named(&own, &self.world.settings)
            .find(|old| are_alike(&arguments, &old.arguments));
        let old = old.map(|old| (old.id, old.signature.clone()));
        let types: Vec<String> =
            inputs(&list).iter().filter_map(|given| Some(given.type_name()?.sql())).collect();
        let signature = old.as_ref().map_or_else(
            || format!("{}({})", qualified(&schema, &name), types.join(",")),
            |old| old.1.clone(),
        );
        if !self.is_free(
            node,
            old.is_some()
                && !node.has(Kind::OR_REPLACE)
                && arguments.iter().all(|given| given.id != 0),
            &format!("Function {signature}"),
        ) {
            return Ok(());
        }
        let id = old.map_or_else(|| self.world.new_id(), |(id, _)| id);
        let key = Key::of(Class::Routine, id);
        let options = node.part(Kind::FUNC_OPTION_LIST).unwrap_or_else(|_| node.clone());
        let text = options
            .within(Kind::AS_DEFINITION)
            .pop()
            .and_then(|body| ast::Literal::cast(body.first_child()?)?.string_value());
        let parsed = node.child(Kind::ATOMIC_BODY).or_else(|| node.child(Kind::RETURN_STMT));
        let language =
            options.child(Kind::LANGUAGE_FUNC_OPTION).and_then(|option| option.first_child());
        let language = language.map(|name| name.constant().unwrap_or_else(|| name.word()));
        let is_sql = language.is_none_or(|language| language.eq_ignore_ascii_case("sql"));

        self.world.dependencies.forget_definition(key);
        if let Some(parsed) = &parsed {
            let reads = self.read(parsed, Purpose::Check);
            self.depend_on_query(key, parsed, &reads);
        } else if is_sql && self.world.settings.checks_bodies {
            for statement in crate::sql::statements(text.as_deref().unwrap_or_default()) {
                statement_of(statement.text).map(|query| self.read(&query, Purpose::Check));
            }
        }
        for argument in &arguments {
            self.world.dependencies.needs(key, Key::of(Class::Type, argument.id));
        }
        self.world.place(key, &schema);
        self.world.dependencies.objects.insert(
            key,
            Object { key, kind: "function".into(), name: signature.clone(), table: None },
        );
        self.world.routines.remove(id);
        self.world.routines.put(Routine {
            id,
            schema,
            name,
            signature,
            arguments,
            defaults: list.within(Kind::PARAM_DEFAULT).len(),
            is_variadic: list.holds(Kind::PARAM_VARIADIC),
            is_volatile: !options.holds(Kind::IMMUTABLE) && !options.holds(Kind::STABLE),
            may_inline: is_sql
                && !options.has(Kind::SECURITY_DEFINER_FUNC_OPTION)
                && !options.has(Kind::SET_FUNC_OPTION),
            body: text.or_else(|| Some(String::new())),
            words: Words::new(),
        });
        self.note_created(key);
        Ok(())
    }

    pub(super) fn alter_routine(&mut self, node: &Node) -> Done {
        let (signature, action) =
            node.first_child().zip(node.last_child()).ok_or_else(Stop::unmodelled)?;
        let id = self.routine(&signature)?;
        let Some(own) = self.world.routines.by_id.get_mut(&id) else { return Ok(()) };
        own.is_volatile = action.holds(Kind::VOLATILE)
            || (own.is_volatile && !action.holds(Kind::IMMUTABLE) && !action.holds(Kind::STABLE));
        own.may_inline &=
            !action.has(Kind::SECURITY_DEFINER_FUNC_OPTION) && !action.has(Kind::SET_FUNC_OPTION);
        let (schema, name) = (own.schema.clone(), own.name.clone());
        if matches!(
            action.kind(),
            Kind::SET_SCHEMA
                | Kind::FUNCTION_RENAME_TO
                | Kind::PROCEDURE_RENAME_TO
                | Kind::ROUTINE_RENAME_TO
        ) {
            let (schema, name) = self.destination(&action, &schema, &name)?;
            self.renaming(Key::of(Class::Routine, id), |this| {
                this.world.place(Key::of(Class::Routine, id), &schema);
                if let Some(routine) = this.world.routines.take(id) {
                    this.world.routines.put(Routine { schema, name, ..routine });
                }
            });
        }
        Ok(())
    }
}

fn inputs(list: &Node) -> Vec<Node> {
    list.each(Kind::PARAM).into_iter().filter(|given| !given.has(Kind::PARAM_OUT)).collect()
}

/// A type that is not known may be any.
fn are_alike(given: &[DataType], own: &[DataType]) -> bool {
    let is_alike = |(given, own): (&DataType, &DataType)| {
        given.id == 0 || own.id == 0 || (given.id, given.is_array) == (own.id, own.is_array)
    };
    given.len() == own.len() && given.iter().zip(own).all(is_alike)
}
