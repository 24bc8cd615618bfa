//! Predicts `ALTER FUNCTION`, and records the options of functions and procedures.

use super::{Done, Predictor};
use crate::{
    analysis::forecast::{
        stop::Stop,
        world::{Class, ObjectKey, Property, Routine, Volatility, is_new},
    },
    sql::{Kind, Node, Tree, qualified},
};

impl Predictor {
    pub(super) fn alter_routine(&mut self, node: &Node) -> Done {
        use Kind::*;
        let (signature, action) =
            node.first_child().zip(node.last_child()).ok_or_else(Stop::unmodelled)?;
        let id = self.routine(&signature)?;
        let key = ObjectKey::of(Class::Routine, id);
        let Some(own) = self.world.routines.by_id.get_mut(&id) else { return Ok(()) };
        let (was_immutable, schema, name) =
            (own.volatility == Volatility::Immutable, own.schema.clone(), own.name.clone());
        own.volatility = volatility_in(&action).unwrap_or(own.volatility);
        own.may_inline &= !keeps_from_inlining(&action);
        let is_immutable = own.volatility == Volatility::Immutable;
        match action.kind() {
            OWNER_TO => self.set_owner(key, &action),
            FUNC_OPTION_LIST => {
                let before = self.result_options(key);
                self.set_routine_options(key, &action);
                if before != self.result_options(key) {
                    self.outdate_results(id);
                }
                if was_immutable != is_immutable && !is_new(id) {
                    self.warn_of_change(match is_immutable {
                        true => "Plans and indexes may keep its results from here on, which is wrong unless they never vary.",
                        false => "An index or generated column that uses it cannot be restored from a dump once it is not immutable.",
                    });
                }
            }
            SET_SCHEMA | FUNCTION_RENAME_TO | PROCEDURE_RENAME_TO | ROUTINE_RENAME_TO => {
                let (schema, name) = self.destination(&action, &schema, &name)?;
                self.renaming(key, |this| {
                    this.world.put_in_schema(key, &schema);
                    if let Some(routine) = this.world.routines.remove(id) {
                        let arguments = routine
                            .signature
                            .rfind('(')
                            .and_then(|at| routine.signature.get(at..))
                            .unwrap_or("()");
                        let signature = qualified(&schema, &name) + arguments;
                        this.world
                            .meter
                            .charge_work(4 * routine.body.as_ref().map_or(0, String::len));
                        this.name_object(key, &signature);
                        this.world.routines.put(Routine { schema, name, signature, ..routine });
                    }
                });
                self.check_overloads(id, None);
                if self.is_successor(key) {
                    self.outdate_results(id);
                }
            }
            _ => return Err(Stop::unmodelled()),
        }
        Ok(())
    }

    pub(super) fn set_routine_options(&mut self, key: ObjectKey, list: &Node) {
        use Kind::*;
        for option in list.children() {
            let setting = || {
                option
                    .descendants_of(CONFIG_PARAMETER_REF)
                    .pop()
                    .map(|name| format!("SET {}", name.path_parts().join(".").to_lowercase()))
            };
            let last =
                option.last_token().map(|word| word.text().to_lowercase()).unwrap_or_default();
            let (name, value) = match option.kind() {
                SECURITY_DEFINER_FUNC_OPTION => ("SECURITY DEFINER".into(), Some("true")),
                SECURITY_INVOKER_FUNC_OPTION => ("SECURITY DEFINER".into(), None),
                STRICT_FUNC_OPTION | RETURNS_NULL_ON_NULL_INPUT_FUNC_OPTION => {
                    ("STRICT".into(), Some("true"))
                }
                CALLED_ON_NULL_INPUT_FUNC_OPTION => ("STRICT".into(), None),
                LEAKPROOF_FUNC_OPTION => ("LEAKPROOF".into(), Some("true")),
                NOT_LEAKPROOF_FUNC_OPTION => ("LEAKPROOF".into(), None),
                PARALLEL_FUNC_OPTION => ("PARALLEL".into(), Some(last.as_str())),
                COST_FUNC_OPTION => ("COST".into(), Some(last.as_str())),
                ROWS_FUNC_OPTION => ("ROWS".into(), Some(last.as_str())),
                SET_FUNC_OPTION => {
                    (setting().unwrap_or_else(|| "SET timezone".into()), Some("true"))
                }
                RESET_FUNC_OPTION => {
                    let all = || {
                        self.result_options(key)
                            .into_iter()
                            .filter(|name| name.starts_with("SET "))
                            .collect()
                    };
                    setting()
                        .map_or_else(all, |name| vec![name])
                        .iter()
                        .for_each(|name| self.set_option(key, name, None));
                    continue;
                }
                _ if volatility_in(&option).is_some() => ("volatility".into(), Some(last.as_str())),
                _ => continue,
            };
            self.set_option(key, &name, value);
        }
    }

    /// Lists those of the routine's options that can change what it returns.
    pub(super) fn result_options(&self, key: ObjectKey) -> Vec<String> {
        let entry = self
            .world
            .properties
            .get(&key)
            .into_iter()
            .flatten()
            .filter(|(_, entry)| entry.value.is_some());
        let name = |(which, _): (&Property, _)| match which {
            Property::Option(name) if name == "STRICT" || name.starts_with("SET ") => {
                Some(name.clone())
            }
            _ => None,
        };
        entry.filter_map(name).collect()
    }
}

pub fn volatility_in(options: &Node) -> Option<Volatility> {
    let all = [
        (Kind::IMMUTABLE, Volatility::Immutable),
        (Kind::STABLE, Volatility::Stable),
        (Kind::VOLATILE, Volatility::Volatile),
    ];
    all.into_iter()
        .find(|(kind, _)| options.has_descendant(*kind))
        .map(|(_, volatility)| volatility)
}

pub fn keeps_from_inlining(options: &Node) -> bool {
    options.has(Kind::SECURITY_DEFINER_FUNC_OPTION) || options.has(Kind::SET_FUNC_OPTION)
}
