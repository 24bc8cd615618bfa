//! What pg_dump makes of a database.

use std::{path::Path, process::Command};

use super::Database;

/// pg_dump must be no older than the server, and the server knows where its own is.
pub async fn pg_dump(db: &Database, options: &[&str]) -> String {
    let folder = db.value("SELECT setting FROM pg_config WHERE name = 'BINDIR'").await;
    let own = Path::new(&folder).join("pg_dump");
    let mut pg_dump = Command::new(if own.exists() { own } else { "pg_dump".into() });
    let output = pg_dump.args(options).arg(db.url.as_str()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The dump without the lines that hold a random key.
pub async fn stable_dump(db: &Database, options: &[&str]) -> String {
    let is_stable =
        |line: &&str| !line.starts_with("\\restrict") && !line.starts_with("\\unrestrict");
    pg_dump(db, options).await.lines().filter(is_stable).collect::<Vec<_>>().join("\n")
}
