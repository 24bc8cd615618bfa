//! Follows the changes of settings on which later statements depend.

use super::{Done, Predictor};
use crate::{
    analysis::forecast::world::Settings,
    sql::{Identifier, Kind, Node, Tree, tokens},
};

impl Predictor {
    pub(super) fn set(&mut self, node: &Node) -> Done {
        let name = match node.descendants_of(Kind::CONFIG_PARAMETER_REF).pop() {
            Some(name) => name.path_parts().join(".").to_lowercase(),
            None if node.has_descendant(Kind::SET_SCHEMA_VALUE) => "search_path".into(),
            None if node.has_descendant(Kind::SET_TIME_ZONE)
                || node.has_descendant(Kind::RESET_TIME_ZONE) =>
            {
                "timezone".into()
            }
            None if node.has(Kind::ALL) => "all".into(),
            None => return Ok(()),
        };
        let value = |part: Node| match part.kind() {
            Kind::CONFIG_VALUE_NAME => Some(part.plain_name()),
            Kind::LITERAL => part.constant(),
            _ => None,
        };
        let values: Vec<String> = node.descendants().filter_map(value).collect();
        if !node.has_descendant(Kind::FROM_CURRENT) {
            self.apply_setting(&name, Some(values).filter(|values| !values.is_empty()));
        }
        Ok(())
    }

    /// Follows calls of `set_config`, which is how `pg_dump` sets the search path.
    pub(super) fn follow_set_config(&mut self, node: &Node) {
        for call in node.calls_of("set_config") {
            let mut given = call.arguments().into_iter().map(|argument| argument.constant());
            match (given.next().flatten().map(|name| name.to_lowercase()), given.next().flatten()) {
                (Some(name), Some(path)) if name == "search_path" => {
                    let schemas = tokens(&path)
                        .filter_map(|token| Identifier::of(&token))
                        .map(|schema| schema.plain());
                    self.apply_setting(&name, Some(schemas.collect()));
                }
                (Some(name), Some(value)) => self.apply_setting(&name, Some(vec![value])),
                (Some(name), None) if name.contains('.') => {}
                _ => self.unknown("It changes a setting to a value that is not known."),
            }
        }
    }

    /// Changes a setting in the model. `None` puts it back to its default.
    fn apply_setting(&mut self, name: &str, values: Option<Vec<String>>) {
        let world = &mut self.world;
        let (settings, first) = (&mut world.settings, world.initial_settings.clone());
        let value = values.as_ref().and_then(|values| values.first()).cloned();
        match name {
            "all" => *settings = Settings { role: settings.role.clone(), ..first },
            "search_path" => {
                let own =
                    |schema: String| if schema == "$user" { world.login.clone() } else { schema };
                settings.search_path = values
                    .map_or(first.search_path, |schemas| schemas.into_iter().map(own).collect());
            }
            "timezone" => settings.time_zone = value.unwrap_or(first.time_zone),
            "default_table_access_method" => {
                settings.access_method = value.unwrap_or(first.access_method)
            }
            "check_function_bodies" => {
                settings.checks_bodies =
                    !matches!(value.as_deref(), Some("false" | "off" | "no" | "0"))
            }
            "session_replication_role" => {
                settings.fires_triggers = value.as_deref() != Some("replica");
                if !settings.fires_triggers {
                    self.warn(
                        "From here on, triggers do not fire and foreign keys are not checked.",
                    );
                }
            }
            _ => {}
        }
    }

    /// Follows a change of role. A schema with the role's name may lead the search path from then
    /// on.
    pub(super) fn set_role(&mut self, node: &Node) -> Done {
        let role = node
            .plain_names(Kind::ROLE_NAME_REF)
            .pop()
            .or_else(|| node.child(Kind::LITERAL)?.constant());
        self.world.settings.role =
            role.clone().unwrap_or_else(|| self.world.initial_settings.role.clone());
        if role.is_some_and(|role| self.world.schemas.contains_key(&role)) {
            self.unknown(
                "The role has a schema of its name, in which later names may be found first.",
            );
        }
        Ok(())
    }
}
