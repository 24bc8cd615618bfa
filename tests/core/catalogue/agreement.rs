//! Every tool that states a fact of the catalogue gives the same answer, and it is Postgres's own.

use serde_json::{Value, json};

use super::{named, notes};
use crate::support::{Database, assert_has, on_direct_servers, on_every_backend};

/// Autovacuum analyses the partitions of a table and never the table itself. This does the same.
const PARTITIONED: &str = "
    CREATE TABLE events (id int, kind int) PARTITION BY RANGE (id);
    CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (5000) WITH (autovacuum_enabled = off);
    CREATE TABLE late PARTITION OF events FOR VALUES FROM (5000) TO (99999) WITH (autovacuum_enabled = off);
    INSERT INTO events SELECT g, g % 3 FROM generate_series(1, 12000) g; ANALYZE early, late";

const DOMAINS: &str = "
    CREATE DOMAIN code AS varchar(7) NOT NULL; CREATE DOMAIN sku AS code;
    CREATE TYPE mood AS ENUM ('calm', 'cross'); CREATE DOMAIN temper AS mood; CREATE DOMAIN grid AS temper[][];
    CREATE TABLE things (nested sku, listed sku[], board grid, boards grid[]);
    CREATE VIEW joined AS SELECT things.* FROM (VALUES (1)) one LEFT JOIN things ON false";

/// Gives the estimates of the listing, the description and the diagram.
async fn estimates(db: &Database, table: &str) -> [Value; 3] {
    let server = db.server();
    let listing = server.json("list_tables", json!({})).await;
    let description = server.json("describe_table", json!({ "table": table })).await;
    let diagram = server.json("show_schema", json!({})).await;
    [named(&listing["tables"], table), &description, named(&diagram["tables"], table)]
        .map(|found| found["estimated_rows"].clone())
}

#[test]
fn a_table_has_the_rows_that_a_query_on_it_counts() {
    on_every_backend(async |db| {
        db.execute(PARTITIONED).await;
        db.execute(
            "CREATE TABLE parent AS SELECT 1 AS n; CREATE TABLE heir () INHERITS (parent);
             INSERT INTO heir VALUES (2), (3); CREATE TABLE empty (n int); ANALYZE parent, heir, empty;
             CREATE TABLE uncounted WITH (autovacuum_enabled = off) AS SELECT 1 AS n",
        )
        .await;
        for table in ["events", "parent", "empty"] {
            let rows = db.value(&format!("SELECT count(*) FROM {table}")).await;
            assert_eq!(json!(estimates(db, table).await), json!([rows, rows, rows]), "{table}");
        }
        assert_eq!(json!(estimates(db, "uncounted").await), json!([null, null, null]));
    });
}

#[test]
fn the_advisors_weigh_a_partitioned_table_by_its_partitions() {
    on_every_backend(async |db| {
        db.execute(PARTITIONED).await;
        db.execute("CREATE POLICY own ON events USING (kind = current_setting('app.kind')::int)")
            .await;
        let check = json!({ "check": "policy_calls_function_per_row" });
        let found = db.server().json("get_advisors", check).await;
        assert_eq!(found["findings"][0]["level"], "warning");
    });
}

#[test]
fn changes_after_the_counters_were_reset_make_statistics_stale() {
    on_direct_servers(async |db| {
        db.execute(
            "CREATE TABLE t WITH (autovacuum_enabled = off, fillfactor = 40) AS SELECT g AS n FROM generate_series(1, 10000) g;
             ANALYZE t; SELECT pg_stat_force_next_flush()",
        )
        .await;
        db.eventually("SELECT pg_stat_get_tuples_inserted('t'::regclass) = 10000").await;
        db.execute("SELECT pg_stat_reset_single_table_counters('t'::regclass)").await;
        db.execute("UPDATE t SET n = 0 WHERE n <= 5000; SELECT pg_stat_force_next_flush()").await;
        db.eventually("SELECT pg_stat_get_mod_since_analyze('t'::regclass) = 5000").await;

        let advice = db.server().json("get_advisors", json!({ "check": "stale_statistics" })).await;
        assert_eq!(advice["findings"][0]["object"], "public.t");
        let profile = db.server().json("profile_table", json!({ "table": "t" })).await;
        assert_has(&notes(&profile), &["statistics look out of date"]);
    });
}

#[test]
fn a_column_is_nullable_exactly_where_postgres_lets_null_in() {
    on_every_backend(async |db| {
        db.execute(DOMAINS).await;
        let refusal = db.admin().sql_error("INSERT INTO things (nested) VALUES (NULL)").await;
        assert_has(&refusal, &["does not allow null values"]);
        assert_eq!(db.value("SELECT count(*) FROM joined WHERE nested IS NULL").await, "1");

        let server = db.server();
        for (table, column, is_nullable) in
            [("things", "nested", false), ("things", "listed", true), ("joined", "nested", true)]
        {
            let listing = server.json("list_tables", json!({ "search": table })).await;
            assert_eq!(named(&listing["columns"], column)["nullable"], is_nullable);
            let description = server.json("describe_table", json!({ "table": table })).await;
            assert_eq!(named(&description["columns"], column)["nullable"], is_nullable);
            let wanted = json!({ "schemas": ["public"], "tables": [table] });
            let types = server.text("generate_typescript_types", wanted).await;
            let line = types.lines().find(|line| line.trim().starts_with(column)).unwrap();
            assert_eq!(line.ends_with("| null;"), is_nullable, "{line}");
        }
    });
}

#[test]
fn domains_and_arrays_are_taken_off_to_any_depth() {
    on_every_backend(async |db| {
        db.execute(DOMAINS).await;
        let (server, things) = (db.server(), json!({ "table": "things" }));
        let description = server.json("describe_table", things).await;
        assert_eq!(named(&description["columns"], "nested")["base_type"], "character varying(7)");
        assert_eq!(
            named(&description["columns"], "boards")["enum_values"],
            json!(["calm", "cross"])
        );
        assert_has(
            &server.text("generate_typescript_types", json!({ "schemas": ["public"] })).await,
            &[
                "listed: string[] | null;",
                r#"board: ("calm" | "cross")[][] | null;"#,
                r#"boards: ("calm" | "cross")[][][] | null;"#,
            ],
        );
        let listing = server.json("list_tables", json!({ "search": "things" })).await;
        let standard = "SELECT data_type FROM information_schema.columns WHERE table_name = 'things' ORDER BY ordinal_position";
        assert_eq!(super::pluck(&listing["columns"], "type"), json!(db.column(standard).await));
    });
}

#[test]
fn a_domain_over_a_domain_is_planned_for_as_its_base_type() {
    on_direct_servers(async |db| {
        db.execute(
            "CREATE DOMAIN whole AS int; CREATE DOMAIN amount AS whole;
             CREATE TABLE t AS SELECT g AS plain, g::amount AS nested FROM generate_series(1, 60000) g;
             CREATE INDEX ON t (plain); CREATE INDEX ON t (nested); ANALYZE t",
        )
        .await;
        for column in ["plain", "nested"] {
            let query = json!({ "query": format!("SELECT * FROM t WHERE {column} = 7.0") });
            let result = db.server().json("explain_query", query).await;
            assert_has(&result["warnings"].to_string(), &["the type integer"]);
        }
    });
}

#[test]
fn hex_is_noted_for_bytes_under_any_domains_and_arrays() {
    on_every_backend(async |db| {
        db.execute(
            "CREATE DOMAIN raw AS bytea; CREATE DOMAIN digest AS raw;
             CREATE TABLE nested (d digest); CREATE TABLE listed (d digest[])",
        )
        .await;
        for query in ["SELECT FROM nested WHERE d = $1", "SELECT FROM listed WHERE d[1] = $1"] {
            let arguments = json!({ "query": query, "params": ["c0ffee"] });
            let result = db.server().json("execute_sql", arguments).await;
            assert_has(&notes(&result), &["xc0ffee"]);
        }
    });
}
