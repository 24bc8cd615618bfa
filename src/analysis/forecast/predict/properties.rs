//! Records the owners, grants and options that a statement gives or takes away explicitly.

use super::Predictor;
use crate::{
    analysis::forecast::world::{Class, ObjectKey, Property, PropertyValue},
    sql::{Kind, Node, Tree},
};

impl Predictor {
    /// Records that the current statement explicitly gives a property, or takes it away if `value`
    /// is `None`.
    pub(super) fn set_property(&mut self, key: ObjectKey, which: Property, value: Option<String>) {
        self.original(if key.class == Class::Relation { ObjectKey::relation(key.id) } else { key });
        self.world.put_property(
            key,
            which,
            PropertyValue { value, set_by_statement: Some(self.step.number) },
        );
    }

    pub(super) fn set_option(&mut self, key: ObjectKey, name: &str, value: Option<&str>) {
        self.set_property(key, Property::Option(name.into()), value.map(String::from));
    }

    /// Records the options in a `WITH`, a `SET` or a `RESET`, which is `node` or one of its
    /// children.
    pub(super) fn set_options(&mut self, key: ObjectKey, node: &Node) {
        let holder = node.child(Kind::WITH_PARAMS).unwrap_or_else(|| node.clone());
        for option in holder.children_of(Kind::ATTRIBUTE_LIST).iter().flat_map(Node::children) {
            let Some(name) = option
                .child(Kind::ATTRIBUTE_NAME)
                .filter(|_| !option.has(Kind::ATTRIBUTE_NAMESPACE))
            else {
                continue;
            };
            let value = option
                .child(Kind::ATTRIBUTE_VALUE)
                .map_or_else(|| "true".into(), |own| own.sql().trim_matches('\'').to_lowercase());
            self.set_option(
                key,
                &name.plain_name(),
                Some(value.as_str()).filter(|_| node.kind() != Kind::RESET_OPTIONS),
            );
        }
    }

    pub(super) fn set_owner(&mut self, key: ObjectKey, node: &Node) {
        for role in self.roles_in(node).into_iter().flatten().take(1) {
            self.set_property(key, Property::Owner, Some(role));
        }
    }
}
