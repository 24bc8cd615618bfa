//! What psql prints, as the judge of values.

use std::{
    io::Write,
    process::{Command, Stdio},
};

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

/// Runs a file as `psql -f` does, and gives what it printed if a statement failed.
pub fn run_file(db: &Database, script: &str) -> Result<(), String> {
    let mut psql = Command::new("psql");
    psql.args([
        "-Xq",
        "-v",
        "ON_ERROR_STOP=1",
        "-v",
        "VERBOSITY=verbose",
        "-f",
        "-",
        db.url.as_str(),
    ]);
    let mut running = psql
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .expect("psql is on the PATH");
    // After an error, psql stops reading.
    running.stdin.take().unwrap().write_all(script.as_bytes()).ok();
    let output = running.wait_with_output().unwrap();
    if output.status.success() {
        Ok(())
    } else {
        Err(String::from_utf8_lossy(&output.stderr).into())
    }
}
