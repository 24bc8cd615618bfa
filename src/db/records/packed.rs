//! Many small records that a query gives as one text of JSON.

use serde::{Deserialize, Deserializer, de::DeserializeOwned, de::Error};

/// A record can be an array with its fields in order, which is far less for Postgres to write than rows
/// or objects. As text, it also keeps whole numbers of any size.
pub struct Packed<T>(pub Vec<T>);

/// The only row of a query that gives nothing but such records.
#[derive(Deserialize)]
#[serde(bound = "T: DeserializeOwned")]
pub struct PackedRow<T> {
    packed: Packed<T>,
}

impl<T> Packed<T> {
    pub fn only(rows: impl IntoIterator<Item = PackedRow<T>>) -> Vec<T> {
        rows.into_iter().next().map_or_else(Vec::new, |row| row.packed.0)
    }
}

impl<T> Default for Packed<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Packed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        serde_json::from_str(&String::deserialize(deserializer)?)
            .map(Self)
            .map_err(D::Error::custom)
    }
}
