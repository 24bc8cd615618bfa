//! The `Store`, in the SQLite database of the Durable Object.

use std::io;

use worker::{SqlStorage, SqlStorageValue};

use crate::host::Store;

/// A row holds at most 2 MB, so a longer value takes several.
const PART_BYTES: usize = 1_000_000;

const CREATE: &str = "
    CREATE TABLE IF NOT EXISTS shelves_1 (shelf TEXT PRIMARY KEY, expires_ms REAL NOT NULL);
    CREATE TABLE IF NOT EXISTS shelved_1 (
        shelf TEXT NOT NULL, key TEXT NOT NULL, part INTEGER NOT NULL, bytes BLOB NOT NULL, PRIMARY KEY (shelf, key, part))";
const GET: &str = "SELECT bytes FROM shelved_1 WHERE shelf = ? AND key = ? ORDER BY part";
const PUT: &str = "INSERT INTO shelved_1 VALUES (?, ?, ?, ?)";
const REMOVE: &str = "DELETE FROM shelved_1 WHERE shelf = ? AND key = ?";
const KEEP: &str = "REPLACE INTO shelves_1 VALUES (?, ?)";
const EXPIRE: [&str; 2] = [
    "DELETE FROM shelved_1 WHERE shelf IN (SELECT shelf FROM shelves_1 WHERE expires_ms <= ?)",
    "DELETE FROM shelves_1 WHERE expires_ms <= ?",
];
const NEXT_EXPIRY: &str = "SELECT expires_ms FROM shelves_1 ORDER BY 1 LIMIT 1";

pub struct Shelves(SqlStorage);

impl Shelves {
    pub fn open(storage: SqlStorage) -> Self {
        // If this fails, so does each later use, and its caller is told.
        drop(storage.exec(CREATE, None));
        Self(storage)
    }

    pub fn remove_expired(&self, now_ms: f64) -> worker::Result<()> {
        EXPIRE.iter().try_for_each(|sql| self.0.exec(sql, vec![now_ms.into()]).map(drop))
    }

    pub fn next_expiry_ms(&self) -> worker::Result<Option<f64>> {
        #[derive(serde::Deserialize)]
        struct Next {
            expires_ms: f64,
        }
        Ok(self.0.exec(NEXT_EXPIRY, None)?.to_array::<Next>()?.pop().map(|next| next.expires_ms))
    }

    fn run(
        &self,
        sql: &str,
        values: Vec<SqlStorageValue>,
    ) -> io::Result<Vec<Vec<SqlStorageValue>>> {
        let rows = self.0.exec(sql, values).and_then(|cursor| cursor.raw().collect());
        rows.map_err(|error| io::Error::other(error.to_string()))
    }
}

impl Store for Shelves {
    fn get(&self, shelf: &str, key: &str) -> io::Result<Option<Vec<u8>>> {
        let rows = self.run(GET, vec![shelf.into(), key.into()])?;
        let parts = rows.into_iter().flatten().filter_map(|value| match value {
            SqlStorageValue::Blob(bytes) => Some(bytes),
            _ => None,
        });
        Ok(parts.reduce(|mut whole, part| {
            whole.extend(part);
            whole
        }))
    }

    fn put(&self, shelf: &str, key: &str, value: &[u8]) -> io::Result<()> {
        self.remove(shelf, key)?;
        value.chunks(PART_BYTES).zip(0_i32..).try_for_each(|(bytes, part)| {
            self.run(PUT, vec![shelf.into(), key.into(), part.into(), bytes.to_vec().into()])
                .map(drop)
        })
    }

    fn remove(&self, shelf: &str, key: &str) -> io::Result<()> {
        self.run(REMOVE, vec![shelf.into(), key.into()]).map(drop)
    }

    fn keep_until(&self, shelf: &str, time_ms: u64) -> io::Result<()> {
        self.run(KEEP, vec![shelf.into(), (time_ms as f64).into()]).map(drop)
    }
}
