//! The rows of a caller's statement, with their types.

use std::collections::HashSet;

use serde::Deserialize;

use super::{Effect, Reader, catalogue::with_fragments};
use crate::{
    db::Target,
    pg::{
        Overflow, RawValue, Reply, ResultSet, RowLimits, ServerMessage,
        values::{self, Scalar, Shape, Type, Value},
    },
};

#[derive(Debug, Clone, Copy)]
pub struct Page {
    pub limit: usize,
    pub offset: usize,
}

#[derive(Debug)]
pub struct Rows {
    pub set: ResultSet,
    pub types: Vec<Type>,
    /// Whether the statement had rows beyond those kept.
    pub more: bool,
    pub notices: Vec<ServerMessage>,
    pub notices_dropped: usize,
}

impl Page {
    /// Keeps a little more than the output budget could ever show.
    pub(super) fn limits(self, target: &Target, overflow: Overflow) -> RowLimits {
        let budget = target.max_output_chars;
        RowLimits {
            skip: self.offset,
            rows: self.limit,
            bytes: budget * 6,
            // A character is up to three bytes, and JSON shrinks when it is made compact.
            value_bytes: budget * 4,
            cut_value_bytes: budget / 2,
            overflow,
        }
    }
}

impl Rows {
    pub(super) fn new(mut reply: Reply, limits: &RowLimits) -> Self {
        let set = reply.results.pop().unwrap_or_default();
        Self {
            types: set
                .columns
                .iter()
                .map(|column| Type::built_in_or_text(column.type_oid))
                .collect(),
            more: set.rows_seen > limits.skip.saturating_add(set.rows_kept()),
            set,
            notices: reply.notices,
            notices_dropped: reply.notices_dropped,
        }
    }

    pub fn values(&self, index: usize) -> Vec<Value<'_>> {
        self.set
            .row(index)
            .zip(&self.types)
            .map(|(raw, of)| values::decode(raw, of.shape))
            .collect()
    }

    /// How many are kept.
    pub(crate) fn count(&self) -> usize {
        self.set.rows_kept()
    }

    /// How many the statement gave, kept or not.
    pub(crate) fn total(&self) -> usize {
        self.set.rows_seen
    }

    /// As Postgres printed them. `None` is NULL, or a value that is cut or is not UTF-8.
    pub(crate) fn texts(&self, index: usize) -> impl Iterator<Item = Option<&str>> {
        self.set.row(index).map(|value| match value {
            RawValue::Whole(bytes) => str::from_utf8(bytes).ok(),
            RawValue::Null | RawValue::Cut { .. } => None,
        })
    }

    pub(crate) fn effect(&self) -> Effect {
        Effect::of(std::slice::from_ref(&self.set), &self.notices, self.notices_dropped)
    }

    /// For a column of ours after the caller's.
    pub(super) fn hide_last_column(&mut self) {
        self.types.pop();
    }

    /// A repeated name gets `_2`, `_3` and so on, passing over names that are taken.
    pub fn distinct_names(&self) -> Vec<String> {
        let columns = || self.set.columns.iter().take(self.types.len());
        let given: HashSet<&str> = columns().map(|column| column.name.as_str()).collect();
        let mut last_suffix = std::collections::HashMap::new();
        let names = columns().map(|column| {
            let suffix = last_suffix.entry(&column.name).or_insert(0_usize);
            loop {
                *suffix += 1;
                if *suffix == 1 {
                    return column.name.clone();
                }
                let name = format!("{}_{suffix}", column.name);
                if !given.contains(name.as_str()) {
                    return name;
                }
            }
        });
        names.collect()
    }
}

#[derive(Deserialize)]
struct CustomType {
    oid: u32,
    name: String,
    element: Option<u32>,
    delimiter: Option<char>,
}

impl Reader<'_> {
    /// Names the enums, composites and extension types among the columns. Only results that have
    /// some pay for the look-up, and if it fails their values are still right, as text.
    pub async fn resolve_types(&mut self, rows: &mut Rows) {
        let oids = rows.set.columns.iter().map(|column| column.type_oid);
        let unknown: Vec<String> =
            oids.filter(|&oid| Type::built_in(oid).is_none()).map(|oid| oid.to_string()).collect();
        if unknown.is_empty() {
            return;
        }
        let list = format!("{{{}}}", unknown.join(","));
        let found = self
            .records_as_login::<CustomType>(
                with_fragments(include_str!("custom_types.sql")),
                &[Some(&list)],
            )
            .await;
        let found = found.unwrap_or_default();
        for (column, slot) in rows.set.columns.iter().zip(&mut rows.types) {
            if let Some(custom) = found.iter().find(|custom| custom.oid == column.type_oid) {
                slot.name.clone_from(&custom.name);
                if let (Some(element), Some(delimiter)) = (custom.element, custom.delimiter) {
                    slot.shape = Shape::Array { element: Scalar::of(element), delimiter };
                }
            }
        }
    }
}
