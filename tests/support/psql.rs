//! What psql prints, as the judge of values.

use std::process::Command;

use super::Database;

/// A line for each row, with a zero byte between its values.
pub fn psql(db: &Database, time_zone: &str, query: &str) -> String {
    let mut psql = Command::new("psql");
    psql.args(["-XAt", "--field-separator-zero", "-c", query, db.url.as_str()])
        .env("PGTZ", time_zone)
        .env("PGCLIENTENCODING", "UTF8");
    let output = psql.output().expect("psql is on the PATH");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim_end().into()
}
