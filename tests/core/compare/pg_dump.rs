//! pg_dump says whether two schemas differ.

use std::collections::BTreeSet;

use futures::future::join;
use serde_json::json;

use super::{as_superuser, compare, named, with_two};
use crate::support::{Database, assert_has, notes, stable_dump, with_oldest_and_newest};

pub const CHANGES: &str = include_str!("changes.sql");

pub struct Change {
    pub sql: &'static str,
    since: u32,
    expected: Vec<&'static str>,
}

pub fn changes(lines: &'static str, version: u32) -> impl Iterator<Item = Change> {
    let change = |line: &'static str| {
        let (sql, comment) = line.split_once("; -- ")?;
        let gated = comment.split_once(' ').and_then(|(n, rest)| Some((n.parse().ok()?, rest)));
        let (since, expected) = gated.unwrap_or((0, comment));
        Some(Change {
            sql,
            since,
            expected: expected.split(" | ").filter(|one| *one != "=").collect(),
        })
    };
    lines.lines().filter_map(change).filter(move |change| change.since <= version)
}

pub async fn major(db: &Database) -> u32 {
    db.value("SHOW server_version_num").await.parse::<u32>().unwrap() / 10_000
}

async fn build(db: &Database, version: u32) {
    let client = db.connect().await;
    for change in changes(CHANGES, version) {
        client.batch_execute(change.sql).await.unwrap();
    }
}

#[test]
fn a_change_is_reported_if_and_only_if_it_changes_the_dump() {
    with_two(async |live, staging| {
        let server = as_superuser(live, staging);
        let (behind, ahead) = (live.connect().await, staging.connect().await);
        let (version, mut before) = (major(live).await, stable_dump(live, &["-s"]).await);
        for paragraph in CHANGES.split("\n\n") {
            let mut wanted = BTreeSet::new();
            for Change { sql, expected, .. } in changes(paragraph, version) {
                ahead.batch_execute(sql).await.expect(sql);
                let after = stable_dump(staging, &["-s"]).await;
                assert_eq!(before == after, expected.is_empty(), "{sql}");
                for name in expected {
                    assert!(wanted.insert(name.replace("{user}", live.url.username())), "{name}");
                }
                before = after;
            }
            let found = BTreeSet::from_iter(named(&compare(&server).await));
            assert!(
                found == wanted,
                "missed {:#?}\nextra {:#?}",
                &wanted - &found,
                &found - &wanted
            );
            for change in changes(paragraph, version) {
                behind.batch_execute(change.sql).await.unwrap();
            }
        }
    });
}

#[test]
fn neither_history_nor_settings_are_a_difference() {
    with_two(async |live, staging| {
        build(live, major(live).await).await;
        live.execute(
            r"CREATE TABLE odd (cash money DEFAULT 5, span interval DEFAULT '1 day', x float8 DEFAULT '0.1',
                                bytes bytea DEFAULT '\x00', path text DEFAULT 'a\b');
              GRANT SELECT ON odd TO pg_monitor, PUBLIC",
        )
        .await;
        staging.execute(&stable_dump(live, &["-s"]).await).await;
        staging
            .execute("REVOKE ALL ON odd FROM pg_monitor; GRANT SELECT ON odd TO pg_monitor")
            .await;
        for setting in [
            "search_path = \"Shop\"",
            "TimeZone = 'Asia/Tokyo'",
            "DateStyle = 'German'",
            "IntervalStyle = iso_8601",
            "bytea_output = escape",
            "quote_all_identifiers = on",
            "standard_conforming_strings = off",
        ] {
            staging.execute(&format!("ALTER DATABASE {} SET {setting}", staging.name)).await;
        }
        let busy = staging.connect().await;
        busy.batch_execute("CREATE TEMP TABLE scratch (id serial)").await.unwrap();
        let result = compare(&as_superuser(live, staging)).await;
        assert_eq!(
            (&result["differences"], &result["equal"]),
            (&json!([]), &json!(true)),
            "{result}"
        );
    });
}

#[test]
fn the_same_statements_make_equal_schemas_on_two_versions() {
    with_oldest_and_newest(async |older, newer| {
        let (live, staging) =
            (Database::create(older, true).await, Database::create(newer, true).await);
        let version = major(&live).await;
        join(build(&live, version), build(&staging, version)).await;
        let server = as_superuser(&live, &staging);
        let result = compare(&server).await;
        assert_eq!(result["differences"], json!([]));
        assert_has(&notes(&result), &["live runs PostgreSQL 15 and staging runs 18"]);

        staging
            .execute(
                "CREATE OR REPLACE VIEW v WITH (security_barrier) AS
                     SELECT id, u FROM t WHERE s IN ('a', 'c') ORDER BY u;
                 ALTER TABLE t ALTER u DROP NOT NULL; ALTER DOMAIN d DROP NOT NULL",
            )
            .await;
        let expected = ["column public.t.u", "view public.v", "domain public.d"];
        assert_eq!(named(&compare(&server).await), expected);
        join(live.remove(), staging.remove()).await;
    });
}
