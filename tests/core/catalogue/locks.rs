use serde_json::{Value, json};

use super::{connect_to_cluster, named, notes, pluck};
use crate::support::{
    Database, Server, assert_has, on_direct_servers, on_real_servers, with_hypopg,
};

const SHOP: &str = "
    CREATE TABLE makers (id int PRIMARY KEY); CREATE SEQUENCE numbers;
    CREATE TABLE items (id int PRIMARY KEY DEFAULT nextval('numbers'), maker int REFERENCES makers,
                        code text UNIQUE CHECK (code <> ''), twice int GENERATED ALWAYS AS (id * 2) STORED);
    CREATE INDEX by_code ON items (lower(code));
    CREATE POLICY made ON items USING (maker IN (SELECT id FROM makers));
    CREATE TABLE samples (maker makers DEFAULT '(1)');
    CREATE TABLE events (day int PRIMARY KEY, item int REFERENCES items) PARTITION BY RANGE (day);
    CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (10);
    CREATE TABLE late PARTITION OF events FOR VALUES FROM (10) TO (100000);
    CREATE VIEW codes AS SELECT code FROM items; CREATE MATERIALIZED VIEW ids AS SELECT id FROM items;
    INSERT INTO items (code) SELECT generate_series(1, 500); INSERT INTO events SELECT generate_series(0, 9999); ANALYZE";
const RELATIONS: [&str; 7] = ["makers", "items", "samples", "events", "early", "codes", "ids"];

/// What each schema tool says of the shop.
async fn survey(server: &Server) -> Value {
    let mut all = json!({ "listing": server.json("list_tables", json!({})).await });
    for table in RELATIONS {
        all[table] = server.json("describe_table", json!({ "table": table })).await;
    }
    all["joins"] = server.json("find_joins", json!({ "from": "events", "to": "makers" })).await;
    all["types"] = server.json("generate_typescript_types", json!({ "schemas": "public" })).await;
    all
}

/// `locked` differs from `free` only in sizes, in marks that stand for texts, and in notes.
#[track_caller]
fn assert_only_marked(free: &Value, locked: &Value) {
    match (free, locked) {
        (Value::Object(free), Value::Object(locked)) => {
            for (key, value) in free.iter().filter(|(key, _)| *key != "total_size") {
                assert_only_marked(value, &locked[key]);
            }
        }
        (Value::Array(free), Value::Array(locked)) => {
            assert_eq!(free.len(), locked.len());
            free.iter().zip(locked).for_each(|(free, locked)| assert_only_marked(free, locked));
        }
        (Value::String(_), _) if locked == "[locked]" => {}
        _ => assert_eq!(free, locked),
    }
}

/// The parts of a survey that have a note on locks.
fn noted(survey: &Value) -> Vec<&str> {
    let parts = survey.as_object().unwrap().iter();
    parts.filter(|(_, part)| notes(part).contains("locked")).map(|(key, _)| &**key).collect()
}

#[test]
fn a_lock_on_any_kind_of_relation_costs_only_what_needs_it() {
    on_direct_servers(async |db| {
        db.execute(SHOP).await;
        let toast = "SELECT reltoastrelid::regclass FROM pg_class WHERE relname = 'items'";
        let toast = db.value(toast).await;
        let server = db.server();
        let free = survey(&server).await;
        let flights = server.host.flights.take();
        assert_eq!(noted(&free), [""; 0]);

        let other = db.connect().await;
        for (lock, affected) in [
            ("REINDEX INDEX items_pkey", &["listing"][..]),
            (&format!("REINDEX INDEX {toast}_index"), &["listing"]),
            ("REINDEX INDEX early_pkey", &["listing"]),
            ("LOCK early", &["listing", "early"]),
            ("LOCK ONLY events", &["events"]),
            ("ALTER SEQUENCE numbers OWNER TO pg_monitor", &[]),
            ("REFRESH MATERIALIZED VIEW ids", &["listing", "ids"]),
            ("ALTER VIEW codes OWNER TO pg_monitor", &["codes"]),
            ("LOCK makers", &["listing", "items", "samples", "makers"]),
            ("LOCK items", &["listing", "items", "codes", "ids"]),
        ] {
            other.batch_execute(&format!("BEGIN; {lock}")).await.unwrap();
            let locked = survey(&server).await;
            assert_only_marked(&free, &locked);
            let (mut noted, mut affected) = (noted(&locked), affected.to_vec());
            noted.sort_unstable();
            affected.sort_unstable();
            assert_eq!(noted, affected, "{lock}");
            assert_eq!(server.host.flights.take(), flights, "{lock} was waited for");
            other.batch_execute("ROLLBACK").await.unwrap();
        }
    });
}

#[test]
fn a_lock_that_is_only_awaited_counts() {
    on_real_servers(async |db| {
        db.execute(SHOP).await;
        let (reading, altering) = (db.connect().await, db.connect().await);
        reading.batch_execute("BEGIN; SELECT FROM items").await.unwrap();
        let alter =
            tokio::spawn(async move { altering.batch_execute("TRUNCATE items CASCADE").await });
        until_one_waits(db).await;

        let items = db.server().json("describe_table", json!({ "table": "items" })).await;
        assert_eq!(items["columns"][0]["default"], "nextval('public.numbers'::regclass)");
        assert_eq!(items["columns"][3]["generated"], "[locked]");
        assert_eq!(items["unique_constraints"][0]["definition"], "UNIQUE (code)");
        assert_eq!(named(&items["indexes"], "by_code")["definition"], "[locked]");
        let listing = db.server().json("list_tables", json!({})).await;
        assert_has(&notes(&listing), &["total_size is an estimate for public.items"]);
        assert_ne!(named(&listing["tables"], "items")["total_size"], "0 bytes");
        reading.batch_execute("ROLLBACK").await.unwrap();
        alter.await.unwrap().unwrap();
    });
}

async fn until_one_waits(db: &Database) {
    db.eventually(
        "SELECT count(*) = 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'",
    )
    .await;
}

#[test]
fn a_lock_that_was_not_foreseen_gets_a_second_try_that_takes_none() {
    on_real_servers(async |db| {
        // To print this default, Postgres opens a table that no dependency of the default names.
        db.execute(&format!(
            "{SHOP}; CREATE TYPE crate AS (maker makers); CREATE TABLE loads (top crate DEFAULT '(\"(1)\")')"
        ))
        .await;
        let other = db.connect().await;
        other.batch_execute("BEGIN; LOCK makers").await.unwrap();
        let listing = db.server().json("list_tables", json!({ "search": "loads" })).await;
        assert_eq!(pluck(&listing["tables"], "name"), json!(["loads"]));
        let loads = db.server().json("describe_table", json!({ "table": "loads" })).await;
        // A pooled connection may have the row type in its cache.
        if !db.backend.is_pooled() {
            assert_eq!(pluck(&listing["columns"], "default"), json!(["[locked]"]));
            assert_eq!(pluck(&loads["columns"], "default"), json!(["[locked]"]));
        }
    });
}

#[test]
fn a_login_that_may_not_read_pg_locks_is_served_too() {
    on_direct_servers(async |db| {
        let role = db.role("clerk", "").await;
        db.execute(&format!(
            "{SHOP}; REVOKE SELECT ON pg_locks FROM PUBLIC; GRANT SELECT ON ALL TABLES IN SCHEMA public TO {role}"
        ))
        .await;
        let free = survey(&db.server_as(&role)).await;
        assert_eq!(noted(&free), [""; 0]);
        let other = db.connect().await;
        other.batch_execute(&format!("BEGIN; LOCK {}", RELATIONS[..6].join(","))).await.unwrap();
        assert_only_marked(&free, &survey(&db.server_as(&role)).await);
    });
}

#[test]
fn a_lock_on_the_same_oid_in_another_database_does_not_count() {
    on_direct_servers(async |db| {
        db.execute("CREATE TABLE items (id int PRIMARY KEY); INSERT INTO items VALUES (1)").await;
        let free = db.server().json("list_tables", json!({})).await;
        let copy = Database::create(db.backend, db.pipeline).await;
        let cluster = connect_to_cluster(db).await;
        cluster.batch_execute(&format!("DROP DATABASE {} WITH (FORCE)", copy.name)).await.unwrap();
        let clone = format!("CREATE DATABASE {} TEMPLATE {}", copy.name, db.name);
        cluster.batch_execute(&clone).await.unwrap();
        let other = copy.connect().await;
        other.batch_execute("BEGIN; LOCK items").await.unwrap();
        let listing = db.server().json("list_tables", json!({})).await;
        copy.remove().await;
        assert_eq!(listing, free);
    });
}

#[test]
fn a_locked_partition_or_table_costs_only_the_statements_that_read_it() {
    let test = async |db: &Database| {
        db.execute(&format!("{SHOP}; UPDATE events SET item = day % 500 + 1; ANALYZE")).await;
        let other = db.connect().await;
        other.batch_execute("BEGIN; LOCK early, makers").await.unwrap();
        let mut queries = vec!["SELECT * FROM makers WHERE id = $1", "TABLE events"];
        queries.extend(["SELECT now() - interval $1 FROM makers"; 4]);
        queries.push("SELECT * FROM events WHERE day >= 10 AND item = 7");
        // Waiting for each lock in full would use up the call's time before the last statement.
        let server = db.server().with("STATEMENT_TIMEOUT_MS", "2000");
        let result = server.json("suggest_indexes", json!({ "queries": queries })).await;
        for skipped in &result["queries"].as_array().unwrap()[..6] {
            assert_has(skipped["reason"].as_str().unwrap(), &["locked", "55P03"]);
        }
        assert_eq!(result["queries"][6]["status"], "index suggested", "{result}");
        assert_has(&notes(&result), &["locked"]);
    };
    on_direct_servers(test);
    with_hypopg(test);
}

#[test]
fn a_locked_ledger_or_view_of_statements_is_left_out_with_a_note() {
    on_direct_servers(async |db| {
        db.admin().json("apply_migration", json!({ "name": "one", "sql": "SELECT 1" })).await;
        db.execute("CREATE EXTENSION pg_stat_statements").await;
        let other = db.connect().await;
        let lock = "BEGIN; LOCK ntl.migrations; ALTER VIEW pg_stat_statements OWNER TO pg_monitor";
        other.batch_execute(lock).await.unwrap();
        let ledger = db.server().json("list_migrations", json!({})).await;
        assert_eq!(json!([ledger["ledger_exists"], ledger["truncated"]]), json!([true, true]));
        assert_has(&notes(&ledger), &["locked"]);
        assert!(!db.server().text("list_migrations", json!({})).await.contains("None is recorded"));
        let activity = db.server().json("get_activity", json!({})).await;
        assert_has(&notes(&activity), &["pg_stat_statements is locked"]);
    });
}
