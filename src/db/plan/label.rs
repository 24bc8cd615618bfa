//! A node's heading, as in Postgres's text form of a plan.

use super::Node;
use crate::sql::{has_only_simple_characters, quote_identifier};

impl Node {
    /// Gives a heading such as `Parallel Index Scan Backward using orders_pkey on orders o`.
    pub fn label(&self) -> String {
        let mut words: Vec<String> = Vec::new();
        words.extend(self.is_parallel.then(|| "Parallel".into()));
        words.extend(self.partial_mode.clone());
        words.push(self.method());
        words.extend(self.is_backward.then(|| "Backward".into()));
        let target = self.relation.as_ref().or(self.source.as_ref());
        if let Some(index) = &self.index {
            words.extend([if target.is_some() { "using" } else { "on" }.into(), name(index)]);
        }
        let alias = self.alias.as_ref().filter(|alias| Some(*alias) != target);
        words.extend(target.or(alias).map(|_| "on".into()));
        words.extend(target.into_iter().chain(alias).map(|plain| name(plain)));
        words.join(" ")
    }

    fn method(&self) -> String {
        let operation = self.operation.as_deref().unwrap_or_default();
        match (self.kind.as_str(), self.strategy.as_deref(), self.join_type.as_deref()) {
            ("ModifyTable", ..) => operation.into(),
            ("Aggregate", Some("Sorted"), _) => "GroupAggregate".into(),
            ("Aggregate", Some("Hashed"), _) => "HashAggregate".into(),
            ("Aggregate", Some("Mixed"), _) => "MixedAggregate".into(),
            ("SetOp", Some("Hashed"), _) => format!("HashSetOp {operation}"),
            ("SetOp", ..) => format!("SetOp {operation}"),
            (kind, _, None | Some("Inner")) => kind.into(),
            (kind, _, Some(side)) => format!("{} {side} Join", kind.trim_end_matches(" Join")),
        }
    }
}

/// The name is for reading and not for SQL, so a keyword stays bare.
fn name(plain: &str) -> String {
    if has_only_simple_characters(plain) { plain.into() } else { quote_identifier(plain) }
}
