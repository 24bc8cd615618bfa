//! Rows that row-level security hides never pass for no rows.

use serde_json::json;

use crate::support::{Database, assert_has, notes, on_real_servers};

/// Returns a login to which the policies apply.
async fn set_up(db: &Database) -> String {
    let (login, other) = (db.role("app", "").await, db.role("other", "").await);
    db.execute(&format!(
        r#"CREATE TABLE t AS SELECT 1 AS n; ALTER TABLE t ENABLE ROW LEVEL SECURITY;
        CREATE TABLE open AS SELECT 1 AS t;
        CREATE SCHEMA "Odd"; CREATE TABLE "Odd".t (n int); CREATE TABLE "Odd"."a ""b\ <é>" (n int);
        ALTER TABLE "Odd"."a ""b\ <é>" ENABLE ROW LEVEL SECURITY;
        CREATE TABLE parted (n int) PARTITION BY LIST (n); CREATE TABLE part PARTITION OF parted DEFAULT;
        ALTER TABLE parted ENABLE ROW LEVEL SECURITY;
        CREATE VIEW as_owner AS TABLE t;
        CREATE VIEW as_caller WITH (security_invoker) AS TABLE t;
        CREATE VIEW nested AS TABLE as_caller;
        CREATE VIEW as_other AS TABLE t; ALTER VIEW as_other OWNER TO {other};
        CREATE FUNCTION inner_count() RETURNS bigint LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT count(*) FROM T); END';
        CREATE FUNCTION outer_count() RETURNS bigint RETURN inner_count();
        CREATE FUNCTION true_count() RETURNS bigint SECURITY DEFINER LANGUAGE sql AS 'SELECT count(*) FROM t';
        CREATE VIEW counted AS SELECT inner_count() AS n;
        GRANT USAGE ON SCHEMA "Odd" TO {login}; GRANT ALL ON ALL TABLES IN SCHEMA public, "Odd" TO {login}, {other}"#
    ))
    .await;
    login
}

#[test]
fn a_note_comes_exactly_where_policies_hide_rows_and_costs_no_round_trip() {
    on_real_servers(async |db| {
        let login = set_up(db).await;
        let server = db.server_as(&login);
        server.sql("SELECT 1").await;
        let flights = server.host.flights.take();
        for query in [
            "SELECT count(*) FROM t",
            "SELECT count(*) FROM open JOIN PUBLIC.\"t\" x ON true",
            "SELECT count(*) FROM open WHERE EXISTS (TABLE t)",
            "WITH t AS (TABLE t) SELECT count(*) FROM t",
            "SELECT count(*) FROM as_caller",
            "SELECT count(*) FROM nested",
            "SELECT count(*) FROM as_other",
            "SELECT outer_count()",
            "TABLE counted",
            "SELECT count(*) FROM as_owner",
            "SELECT true_count()",
            "SELECT count(t) FROM open AS t",
            "WITH t AS (SELECT 1) SELECT count(*) FROM t",
            "SELECT count(*) AS outer_count FROM open WHERE 't' <> '' -- FROM t",
        ] {
            let result = server.sql(query).await;
            // Each counts one row, unless that is hidden.
            let is_hidden = result["rows"].to_string().contains("\"0\"");
            assert_eq!(
                notes(&result).contains("filter `public.t`"),
                is_hidden,
                "{query}: {result}"
            );
            assert_eq!(server.host.flights.take(), flights, "{query}");
        }
        assert_has(&notes(&server.sql("TABLE parted").await), &["public.parted"]);
        assert_has(&notes(&server.sql(r#"TABLE "Odd"."a ""b\ <é>""#).await), &[r#""a ""b\ <é>""#]);
        for query in ["TABLE part", r#"TABLE "Odd".t"#] {
            assert_eq!(notes(&server.sql(query).await), "");
        }
    });
}

#[test]
fn a_name_that_postgres_cuts_short_has_the_note_too() {
    on_real_servers(async |db| {
        let (login, name) = (db.role("app", "").await, "t".repeat(70));
        db.execute(&format!(
            "CREATE TABLE {name} (n int); ALTER TABLE {name} ENABLE ROW LEVEL SECURITY;
            GRANT SELECT ON {name} TO {login}"
        ))
        .await;
        let result = db.server_as(&login).sql(&format!("TABLE {name}")).await;
        assert_has(&notes(&result), &["filter `public.ttt"]);
    });
}

#[test]
fn writes_migrations_and_plans_have_the_note_too() {
    on_real_servers(async |db| {
        let login = set_up(db).await;
        db.execute(&format!("GRANT CREATE ON DATABASE {} TO {login}", db.name)).await;
        let server = db.server_as(&login).with("ALLOW_WRITES", "true");
        for sql in [
            "UPDATE t SET n = 2",
            "SELECT 1; DELETE FROM t",
            "MERGE INTO t USING open ON n = open.t WHEN MATCHED THEN DO NOTHING",
            "DO $$ BEGIN DELETE FROM t; END $$",
        ] {
            assert_has(&notes(&server.sql(sql).await), &["public.t"]);
            let migration = server
                .json("apply_migration", json!({ "name": format!("m{}", sql.len()), "sql": sql }))
                .await;
            assert_has(&notes(&migration), &["public.t"]);
        }
        assert_eq!(db.value("TABLE t").await, "1");
        let plan = server.text("explain_query", json!({ "query": "TABLE t" })).await;
        assert_has(&plan, &["> Row-level security", "public.t"]);
        let refusal = server.sql_error("INSERT INTO t VALUES (1)").await;
        assert_has(&refusal, &["No row-level security policy lets"]);
    });
}

#[test]
fn an_exempt_login_gets_no_note_and_a_batch_keeps_its_notes_apart() {
    on_real_servers(async |db| {
        let login = set_up(db).await;
        let replies = db.server_as(&login).sql_batch(&["TABLE t", "TABLE open"]).await;
        assert_ne!(notes(&replies[0]["structuredContent"]), "");
        assert_eq!(notes(&replies[1]["structuredContent"]), "");

        let exempt = db.role("exempt", "BYPASSRLS IN ROLE pg_read_all_data").await;
        db.execute(&format!("ALTER TABLE t OWNER TO {login}")).await;
        for server in [db.server_as(&exempt), db.server_as(&login), db.admin()] {
            assert_eq!(notes(&server.sql("TABLE t").await), "");
        }
        db.execute("ALTER TABLE t FORCE ROW LEVEL SECURITY").await;
        assert_has(&notes(&db.server_as(&login).sql("TABLE t").await), &["public.t"]);
    });
}

#[test]
fn a_closed_catalogue_costs_the_note_and_not_the_answer() {
    on_real_servers(async |db| {
        let login = set_up(db).await;
        db.execute(
            "REVOKE SELECT ON pg_proc FROM PUBLIC; REVOKE USAGE ON LANGUAGE plpgsql FROM PUBLIC",
        )
        .await;
        for reply in db.server_as(&login).sql_batch(&["TABLE open", "TABLE open"]).await {
            assert_eq!(reply["structuredContent"]["rows"], json!([{ "t": 1 }]));
        }
    });
}
