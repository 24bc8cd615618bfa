//! An object is dropped and its definition is run. pg_dump says whether anything has changed.

use std::{fs, path::Path};

use super::define;
use crate::support::{Database, on_direct_servers, stable_dump};

async fn dump(db: &Database) -> String {
    stable_dump(db, &["-s", "-O", "-x"]).await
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
    on_direct_servers(async |db| {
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
