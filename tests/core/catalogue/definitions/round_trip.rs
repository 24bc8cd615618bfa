//! An object is dropped and its definition is run. pg_dump says whether anything has changed.

use std::{fs, path::Path, process::Command};

use super::define;
use crate::support::{Database, on_real_servers};

/// pg_dump must be no older than the server, and the server knows where its own is.
async fn dump(db: &Database) -> String {
    let folder = db.value("SELECT setting FROM pg_config WHERE name = 'BINDIR'").await;
    let own = Path::new(&folder).join("pg_dump");
    let mut pg_dump = Command::new(if own.exists() { own } else { "pg_dump".into() });
    let output = pg_dump.args(["-s", "-O", "-x", db.url.as_str()]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let text = String::from_utf8(output.stdout).unwrap();
    // These lines hold a random key.
    let is_stable =
        |line: &&str| !line.starts_with("\\restrict") && !line.starts_with("\\unrestrict");
    text.lines().filter(is_stable).collect::<Vec<_>>().join("\n")
}

fn drop_statement(kind: &str, name: &str) -> String {
    match kind {
        "partitioned table" => format!("DROP TABLE {name}"),
        "aggregate" => format!(
            "DO $$ BEGIN EXECUTE (SELECT 'DROP AGGREGATE ' || proname || '(' || \
             coalesce(nullif(pg_get_function_identity_arguments(oid), ''), '*') || ')' \
             FROM pg_proc WHERE oid = '{name}'::regprocedure); END $$"
        ),
        _ => format!("DROP {kind} {name}"),
    }
}

fn assert_each_comes_back(file: &str) {
    let cases =
        fs::read_to_string(Path::new("tests/core/catalogue/definitions").join(file)).unwrap();
    on_real_servers(async |db| {
        if db.backend.is_pooled() || !db.pipeline {
            return;
        }
        let version: u32 = db.value("SHOW server_version_num").await.parse().unwrap();
        let (server, mut before) = (db.server(), String::new());
        for case in cases.split("\n\n").skip(1) {
            let title = case.lines().next().unwrap().strip_prefix("-- ").unwrap();
            let versioned =
                title.split_once(' ').and_then(|(n, name)| Some((n.parse().ok()?, name)));
            let (since, name) = versioned.unwrap_or((0, title));
            if version / 10_000 < since {
                continue;
            }
            db.execute(case).await;
            if name == "common" {
                continue;
            }
            if case.trim().contains('\n') {
                before = dump(db).await;
            }
            let found = define(&server, name).await;
            let mut script = String::new();
            for definition in found["definitions"].as_array().unwrap() {
                assert_eq!(definition["complete"], true, "{found}");
                let [kind, name, sql] =
                    ["kind", "name", "sql"].map(|key| definition[key].as_str().unwrap());
                db.execute(&drop_statement(kind, name)).await;
                script += sql;
            }
            db.execute(&format!("SET search_path = ''; {script}")).await;
            let after = dump(db).await;
            let changed = before.lines().zip(after.lines()).find(|(before, after)| before != after);
            assert!(before == after, "{name}: {changed:#?}\nafter:\n{script}");
        }
    });
}

#[test]
fn every_kind_of_table_comes_back_the_same() {
    assert_each_comes_back("tables.sql");
}

#[test]
fn every_other_kind_of_object_comes_back_the_same() {
    assert_each_comes_back("others.sql");
}
