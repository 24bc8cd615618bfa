//! The rows of our own queries, as Rust values.

use serde::de::DeserializeOwned;

use super::Error;
use crate::pg::{
    RawValue, Reply, ResultSet, RowLimits,
    values::{self, Type},
};

/// A row that is passed on as it is.
pub type Record = serde_json::Map<String, serde_json::Value>;

/// A backstop: each of our queries has a LIMIT of its own.
pub(super) const LIMITS: RowLimits = RowLimits::whole_values(16 * 1024 * 1024);

/// The rows of the reply's last statement. Values are as `execute_sql` gives them in JSON, so an
/// int8 arrives as a string.
pub(super) fn of_last<T: DeserializeOwned>(mut reply: Reply) -> Result<Vec<T>, Error> {
    if let Some(error) = reply.error {
        return Err(Error::rejected(error));
    }
    let set = reply.results.pop().unwrap_or_default();
    let is_cut = |index| set.row(index).any(|value| matches!(value, RawValue::Cut { .. }));
    if set.rows_kept() < set.rows_seen || (0..set.rows_kept()).any(is_cut) {
        return Err(Error::Unexpected(
            "the catalogue's answer is too large; narrow the call".into(),
        ));
    }
    let types: Vec<Type> =
        set.columns.iter().map(|column| Type::built_in_or_text(column.type_oid)).collect();
    (0..set.rows_kept())
        .map(|index| serde_json::from_str(&as_json(&set, &types, index)))
        .collect::<Result<_, _>>()
        .map_err(|error| Error::Unexpected(error.to_string()))
}

fn as_json(set: &ResultSet, types: &[Type], index: usize) -> String {
    let mut json = String::from("{");
    for ((column, column_type), raw) in set.columns.iter().zip(types).zip(set.row(index)) {
        if json.len() > 1 {
            json.push(',');
        }
        values::write_string(&column.name, &mut json);
        json.push(':');
        values::decode(raw, column_type.shape).write_json(&mut json);
    }
    json + "}"
}
