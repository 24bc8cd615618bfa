//! Works out what a call of a function means for a prediction.

use std::collections::{BTreeSet, HashSet};

use super::Predictor;
use crate::{
    analysis::forecast::world::{Class, Id, ObjectKey, Routine, RoutineKind},
    sql::{Kind, Name, Node, Tree, dotted_names, parse_statement, quote_if_needed},
};

/// These functions are volatile, but are known to lock no table and to change no row.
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
/// These are written like calls, but are part of the grammar and not in the catalogue.
const SYNTAX: [&str; 13] = [
    "rollup",
    "cube",
    "localtime",
    "localtimestamp",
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
    /// Says whether Postgres must compute `value` anew for each row.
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

    /// Says whether a routine is still volatile after inlining. The planner puts a simple SQL body
    /// in place of its call, whatever the function claims to be.
    fn stays_volatile(&self, routine: &Routine) -> bool {
        let body = routine.body.as_ref().filter(|_| routine.is_volatile() && routine.may_inline);
        self.world.meter.charge_work(body.map_or(0, |body| 4 * body.len()));
        let query = body
            .filter(|_| !self.world.meter.is_exhausted())
            .filter(|body| crate::sql::statements(body).count() == 1)
            .and_then(|body| parse_statement(body));
        let is_simple = |query: &Node| {
            query.kind() == Kind::SELECT
                && query.children().count() == 1
                && query.descendants_of(Kind::SELECT).len() == 1
        };
        match query.filter(is_simple) {
            Some(query) => query
                .calls()
                .iter()
                .any(|(name, _)| self.world.routines.volatile_names.contains(&name.name)),
            None => routine.is_volatile(),
        }
    }

    /// Reports each call of a volatile function as unknown, since such a function can do anything.
    pub(super) fn check_calls(&mut self, node: &Node) {
        for (name, count) in node.calls() {
            let candidates = self.world.routines.called(&name, count, &self.world.settings);
            self.world.meter.charge_work(candidates.len());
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
                    name
                ));
            } else if candidates.iter().any(|routine| routine.words.contains_key("setval")) {
                self.warn_of_change(format!(
                    "It calls {}(), which may move a sequence by setval().",
                    name
                ));
            }
        }
        self.check_functions_exist(node);
    }

    /// Does the same as `check_calls` for a view whose query is run.
    pub(super) fn check_calls_in_view(&mut self, id: Id) {
        if let Some(function) =
            self.world.table(id).volatile_calls.iter().find(|name| is_unfollowed(name))
        {
            self.unknown(format!(
                "{} calls {}(), which is volatile and so can do anything.",
                self.world.name_of(id),
                quote_if_needed(function)
            ));
        }
    }

    pub(super) fn check_functions_exist(&mut self, node: &Node) {
        for (name, count) in node.calls() {
            let (routines, settings) = (&self.world.routines, &self.world.settings);
            if self.is_syntax(&name) {
                continue;
            } else if routines.named(&name, settings).next().is_none() {
                self.unknown(format!("It calls {name}(), which the review did not find."));
            } else if routines.named(&name, settings).all(|own| {
                !own.takes(count) && own.kind == RoutineKind::Function && own.schema != "pg_catalog"
            }) {
                self.fail_unless_doubted(format!(
                    "No function {}() takes {count} arguments.",
                    name
                ));
            }
        }
    }

    fn is_syntax(&self, name: &Name) -> bool {
        SYNTAX.contains(&name.name.as_str())
            || name.name.starts_with("current_")
            || self.world.types.named(name, &self.world.settings).is_some()
    }

    /// Records that `key` needs the functions that `node` calls, the types that it casts to and the
    /// sequences that it draws on.
    pub(super) fn depend_on_calls(&mut self, key: ObjectKey, node: &Node) {
        let written =
            |cast: &Node| self.world.types.written(&cast.type_name()?, &self.world.settings);
        let types = node
            .descendants_of(Kind::CAST_EXPR)
            .iter()
            .filter_map(written)
            .map(|own| ObjectKey::of(Class::Type, own.id))
            .collect::<BTreeSet<_>>();
        let sequences = node
            .calls_of("nextval")
            .iter()
            .filter_map(|call| self.sequence_in(call))
            .map(ObjectKey::relation)
            .collect::<Vec<_>>();
        types
            .into_iter()
            .chain(sequences)
            .for_each(|needed| self.world.dependencies.needs(key, needed));
        for (name, count) in node.calls() {
            if let [only] =
                self.world.routines.called(&name, count, &self.world.settings).as_slice()
            {
                let needed = ObjectKey::of(Class::Routine, only.id);
                self.world.dependencies.needs(key, needed);
            }
        }
    }
}

/// Finds the first function that `code` calls which is volatile and not known to be harmless.
pub fn first_unfollowed_call(code: &str, volatile_names: &HashSet<String>) -> Option<String> {
    let mut called =
        dotted_names(code).filter(|(_, is_called)| *is_called).map(|(name, _)| name.name);
    called.find(|name| volatile_names.contains(name) && is_unfollowed(name))
}

/// Judges a volatile function that is called from code outside the script. There even `setval`
/// counts, since we cannot tell which sequence it moves.
fn is_unfollowed(name: &str) -> bool {
    name == "setval" || !HARMLESS.contains(&name)
}
