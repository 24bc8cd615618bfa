//! Reports what Postgres would refuse in a statement's own queries and expressions.

use super::Predictor;
use crate::{
    analysis::forecast::{
        query::{Analyser, Fault, FaultKind, Immutability},
        world::{Id, oid},
    },
    sql::Node,
};

impl Predictor {
    pub(super) fn check_query(&mut self, node: &Node) {
        self.report(Analyser::new(&self.world).faults(node));
    }

    /// Checks an expression that names the table's columns without a `FROM`, as a check or a policy
    /// does.
    pub(super) fn check_expression(&mut self, table: Id, node: &Node) {
        self.report(Analyser::on(&self.world, table).faults(node));
        self.check_functions_exist(node);
    }

    pub(super) fn check_default(&mut self, table: Id, column: &str, value: &Node) {
        let analyser = Analyser::new(&self.world);
        let stored =
            analyser.fault_of_storing(self.world.table(table), column, &analyser.type_of(value));
        let of_labels = Analyser::on(&self.world, table).faults(value);
        self.report(stored.into_iter().chain(of_labels).collect());
        self.check_functions_exist(value);
    }

    /// Checks an expression whose results are stored. `place` says where, such as "An index".
    pub(super) fn check_immutable(&mut self, table: Id, value: &Node, place: &str) {
        self.check_expression(table, value);
        let analyser = Analyser::on(&self.world, table);
        match analyser.immutability(value) {
            Immutability::Immutable => {}
            Immutability::Mutable(part) => {
                let has_zone =
                    value.descendants().any(|own| analyser.type_of(&own).id == oid::TIMESTAMPTZ);
                let hint = if has_zone {
                    " For a timestamptz, name the zone with AT TIME ZONE."
                } else {
                    ""
                };
                self.fail_unless_doubted(format!(
                    "{place} takes only what is immutable, and {part} is not.{hint}"
                ));
            }
            Immutability::Unknown(part) => self
                .unknown(format!("{place} takes only what is immutable, and {part} may not be.")),
        }
    }

    pub(super) fn report(&mut self, faults: Vec<Fault>) {
        for Fault { text, kind, .. } in faults {
            match kind {
                FaultKind::IfAnyRow => {
                    self.warn(format!("{text} It fails if there is any row to insert."))
                }
                _ => self.fail_unless_doubted(text),
            }
        }
    }

    /// Reports a failure, or an unknown if code that we did not follow may have changed the facts
    /// behind it.
    pub(super) fn fail_unless_doubted(&mut self, reason: String) {
        match self.world.doubted_since {
            Some(number) => self
                .unknown(format!("{reason} So it fails, unless statement {number} changes that.")),
            None => self.fail(reason),
        }
    }
}
