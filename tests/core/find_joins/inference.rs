//! Joins where no key is declared.

use std::collections::BTreeSet;

use serde_json::json;

use super::{clauses, paths};
use crate::support::{Database, assert_has, on_every_backend, on_newest_server, on_real_servers};

pub async fn drop_foreign_keys(db: &Database) {
    let drops = "SELECT format('ALTER TABLE %s DROP CONSTRAINT %I;', conrelid::regclass, conname) FROM pg_constraint WHERE contype = 'f'";
    db.execute(&db.column(drops).await.concat()).await;
}

/// Two tables, and the pairs of columns that join them, with no order to either.
type Key = (BTreeSet<String>, BTreeSet<BTreeSet<String>>);

fn key(tables: [&str; 2], condition: &str) -> Key {
    let unaliased = |side: &str| match side.split_once("_2.") {
        Some((_, column)) => format!("{}.{column}", tables[0]),
        None => side.to_owned(),
    };
    let pair = |pair: &str| pair.split(" = ").map(unaliased).collect();
    (tables.map(str::to_owned).into(), condition.split(" AND ").map(pair).collect())
}

async fn declared_keys(db: &Database) -> BTreeSet<Key> {
    let keys = "
        SELECT concat_ws('|', conrelid::regclass, confrelid::regclass,
                         string_agg(format('%I.%I = %I.%I', c.relname, ca.attname, p.relname, pa.attname), ' AND '))
        FROM pg_constraint k, unnest(conkey, confkey) AS pair(child, parent), pg_class c, pg_class p, pg_attribute ca, pg_attribute pa
        WHERE contype = 'f' AND (c.oid, p.oid) = (conrelid, confrelid)
          AND (ca.attrelid, ca.attnum, pa.attrelid, pa.attnum) = (c.oid, child, p.oid, parent)
        GROUP BY k.oid, conrelid, confrelid";
    let rows = db.column(keys).await;
    let parts = rows.iter().map(|row| row.split('|').collect::<Vec<_>>());
    parts.map(|parts| key([parts[0], parts[1]], parts[2])).collect()
}

/// From every path of one join between two of the tables.
async fn inferred_keys(db: &Database) -> BTreeSet<Key> {
    let tables = "SELECT oid::regclass::text FROM pg_class WHERE relkind = 'r' AND oid >= 16384";
    let tables = db.column(tables).await;
    let mut keys = BTreeSet::new();
    for (index, from) in tables.iter().enumerate() {
        for to in &tables[index..] {
            let found = db.server().json("find_joins", json!({ "from": from, "to": to })).await;
            for path in found["paths"].as_array().unwrap() {
                let sql = path["sql"].as_str().unwrap();
                db.execute(&format!("SELECT {sql}")).await;
                if path["steps"].as_array().unwrap().len() == 1 {
                    let (join, _) = sql.split_once(" /* inferred: ").unwrap();
                    keys.insert(key([from, to], join.split_once(" ON ").unwrap().1));
                }
            }
        }
    }
    keys
}

/// With its foreign keys dropped, the schema must give the same joins and no others.
fn infers_what_was_declared(schema: &'static str) {
    // Every pair of tables is many calls, so one back end makes them.
    on_newest_server(async |db| {
        db.execute(schema).await;
        let declared = declared_keys(db).await;
        assert!(declared.len() >= 6);
        drop_foreign_keys(db).await;
        assert_eq!(inferred_keys(db).await, declared);
    });
}

#[test]
fn plural_tables_with_an_id() {
    infers_what_was_declared(include_str!("conventions/rails.sql"));
}

#[test]
fn tables_named_after_their_app() {
    infers_what_was_declared(include_str!("conventions/django.sql"));
}

#[test]
fn camel_case_with_text_ids() {
    infers_what_was_declared(include_str!("conventions/prisma.sql"));
}

#[test]
fn columns_with_a_prefix() {
    infers_what_was_declared(include_str!("conventions/prefixed.sql"));
}

#[test]
fn short_and_natural_keys() {
    infers_what_was_declared(include_str!("conventions/terse.sql"));
}

#[test]
fn tenants_in_keys_and_in_schemas() {
    infers_what_was_declared(include_str!("conventions/tenants.sql"));
}

#[test]
fn without_any_constraint_a_guess_is_labelled_and_siblings_join_directly() {
    on_every_backend(async |db| {
        db.execute(
            "CREATE TABLE singer (sid int, name text, last_update date); CREATE TABLE hall (id int, name text, last_update date);
             CREATE TABLE song (id int, name text, sid bigint); CREATE TABLE award (sid int, name text);
             INSERT INTO song VALUES (1, 'a', 7); INSERT INTO award VALUES (7, 'b')",
        )
        .await;
        let server = db.server();
        let found = paths(&server, "song", "singer").await;
        assert_eq!(
            found[0]["steps"],
            json!([{
                "table": "public.singer", "constraint": "", "multiplies_rows": true, "nullable": true, "on_partitions_only": false,
                "inferred": true, "reason": "the column is named like the other table's identifier, and the types match",
            }])
        );
        let text = server.text("find_joins", json!({ "from": "song", "to": "singer" })).await;
        assert_has(
            &text,
            &["singer.sid = song.sid /* inferred: the column", "may multiply rows", "is a guess"],
        );

        // The singer is missing, and the two rows still meet.
        let found = paths(&server, "song", "award").await;
        assert_eq!(found[0]["through_shared_parent"], true);
        assert_eq!(
            db.value(&format!("SELECT count(*) {}", found[0]["sql"].as_str().unwrap())).await,
            "1"
        );
        for other in ["singer", "song", "award"] {
            assert_eq!(clauses(&server, "hall", other).await, [""; 0]);
        }
    });
}

#[test]
fn a_guess_neither_uses_what_is_hidden_nor_takes_a_lookalike_for_it() {
    on_real_servers(async |db| {
        let role = db.role("clerk", "").await;
        db.execute(&format!(
            "CREATE TABLE users (id int PRIMARY KEY); CREATE TABLE portal_users (id int PRIMARY KEY); CREATE TABLE teams (id int PRIMARY KEY);
             CREATE TABLE notes (id int, user_id int, team_id int);
             GRANT SELECT ON portal_users, teams TO {role}; GRANT SELECT (id, user_id) ON notes TO {role}"
        ))
        .await;
        assert_eq!(paths(&db.server(), "notes", "teams").await.len(), 1);
        for to in ["portal_users", "teams"] {
            assert_eq!(clauses(&db.server_as(&role), "notes", to).await, [""; 0]);
        }
    });
}

#[test]
fn a_partitioned_table_is_guessed_at_once() {
    on_every_backend(async |db| {
        db.execute(
            "CREATE TABLE sites (id int PRIMARY KEY); CREATE TABLE visits (site_id int, day date) PARTITION BY RANGE (day);
             CREATE TABLE visits_rest PARTITION OF visits DEFAULT",
        )
        .await;
        for from in ["visits", "visits_rest"] {
            let found = clauses(&db.server(), from, "sites").await;
            assert_eq!(found.len(), 1);
            assert_has(&found[0], &[&format!("sites.id = {from}.site_id /* inferred")]);
        }
    });
}

#[test]
fn statistics_count_only_with_the_data_group_and_show_no_value() {
    on_real_servers(async |db| {
        let role = db.role("clerk", "").await;
        db.execute(&format!(
            "CREATE TABLE provinces (province_code text, name text, id int); CREATE TABLE rivers (crosses text, name text, width int);
             INSERT INTO provinces SELECT 'zq' || n, 'same' || n, n FROM generate_series(1, 20) n;
             INSERT INTO rivers SELECT 'zq' || 1 + n % 8, 'same' || 1 + n % 8, 1 + n % 8 FROM generate_series(1, 40) n;
             ANALYZE provinces, rivers; GRANT SELECT ON provinces, rivers TO {role}"
        ))
        .await;
        let found = clauses(&db.server_as(&role), "rivers", "provinces").await;
        assert_eq!(found.len(), 1);
        assert_has(
            &found[0],
            &["provinces.province_code = rivers.crosses /* inferred: statistics", "to be unique"],
        );
        let ends = json!({ "from": "rivers", "to": "provinces" });
        assert!(!db.server().json("find_joins", ends).await.to_string().contains("zq"));

        let without_data = db.server_as(&role).with("TOOL_GROUPS", "schema,sql");
        assert_eq!(clauses(&without_data, "rivers", "provinces").await, [""; 0]);
        db.execute("REVOKE SELECT ON pg_stats FROM PUBLIC").await;
        assert_eq!(clauses(&db.server_as(&role), "rivers", "provinces").await, [""; 0]);
    });
}

#[test]
fn numbered_names_and_those_of_unique_columns() {
    infers_what_was_declared(include_str!("conventions/unique.sql"));
}
