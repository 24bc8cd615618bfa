//! Advice is true for the case at hand.

use serde_json::json;

use crate::support::{
    Server, assert_has, block_on, notes, on_direct_servers, on_every_backend, on_real_servers,
};

#[track_caller]
fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "did not expect {part:?} in:\n{text}");
}

#[test]
fn an_array_in_brackets_is_shown_its_form() {
    on_every_backend(async |db| {
        for arguments in [
            json!({ "query": "SELECT 2 = ANY($1::int[])", "params": ["[1,2]"] }),
            json!({ "query": "SELECT 2 = ANY($1::int[])", "params": "[1,2]" }),
            json!({ "query": "SELECT 'a' = ANY('[\"a\"]'::text[])" }),
        ] {
            for server in [db.server(), db.admin()] {
                assert_has(&server.error("execute_sql", arguments.clone()).await, &["{1,2}"]);
            }
        }
        assert_lacks(&db.server().sql_error("SELECT 'x'::int").await, "{1,2}");
    });
}

#[test]
fn a_row_that_can_never_fit_asks_for_fewer_columns() {
    on_every_backend(async |db| {
        let columns: Vec<String> =
            (0..700).map(|n| format!("{n} AS a_column_number_{n}")).collect();
        db.execute(&format!("CREATE TABLE wide AS SELECT {}", columns.join(", "))).await;
        for server in [db.server(), db.admin()] {
            let result = server.sql("TABLE wide").await;
            assert_eq!(result["returned"], 0);
            assert_has(&notes(&result), &["fewer columns"]);
            assert_lacks(&notes(&result), "offset");
        }
    });
}

#[test]
fn a_refused_column_is_answered_with_the_granted_ones() {
    on_real_servers(async |db| {
        let login = db.role("clerk", "").await;
        db.execute(&format!(
            r#"CREATE TABLE person (id int, "Full name" text, salary int); CREATE TABLE closed (n int);
               CREATE VIEW staff AS TABLE person;
               GRANT SELECT (id, "Full name"), UPDATE (id), INSERT (id) ON person, staff TO {login}"#
        ))
        .await;
        let server = db.server_as(&login);
        let granted = r#"SELECT only these columns: id, "Full name"."#;
        for query in [
            "SELECT * FROM person",
            "TABLE staff",
            "SELECT p.* FROM person p",
            "SELECT to_json(p) FROM person p",
        ] {
            let error = server.sql_error(query).await;
            assert_has(&error, &["42501", granted, "in place of *"]);
            assert_lacks(&error, "salary");
            assert_lacks(&error, "UPDATE");
        }
        for query in [
            "SELECT salary FROM person",
            "SELECT count(*) FROM person WHERE Salary > 0",
            "SELECT s.id, p.salary FROM staff s JOIN public.person p USING (id)",
        ] {
            let error = server.sql_error(query).await;
            assert_has(&error, &["may not SELECT salary of public.person.", granted]);
            assert_lacks(&error, "in place of *");
            assert_lacks(&error, "public.staff");
        }
        for query in ["TABLE closed", "SELECT * FROM closed, person"] {
            let error = server.sql_error(query).await;
            assert_has(&error, &["only an operator can grant it"]);
        }
        let writer = server.with("ALLOW_WRITES", "true");
        let error = writer.sql_error("UPDATE person SET salary = 0").await;
        assert_has(&error, &["may not UPDATE salary", "UPDATE only these columns: id."]);
        assert_lacks(&error, "SELECT");
        assert_has(
            &writer.sql_error("UPDATE person SET id = salary").await,
            &["may not SELECT salary"],
        );
        let error = writer.sql_error("INSERT INTO person (id, salary) VALUES (1, 1)").await;
        assert_has(&error, &["may not INSERT salary"]);
    });
}

#[test]
fn the_reader_that_a_privileged_login_is_told_to_make_reads_the_next_table_too() {
    on_direct_servers(async |db| {
        let (app, reader) = (db.role("app", "").await, db.role("new", "").await);
        db.execute(&format!(
            r#"CREATE SCHEMA "Shop" AUTHORIZATION {app}; SET ROLE {app}; CREATE TABLE "Shop".first ();
               RESET ROLE; CREATE SCHEMA agent_guard CREATE TABLE signing_keys ()"#
        ))
        .await;
        let refusal =
            db.server_at(&db.url).with("MAX_OUTPUT_CHARS", "2000").sql_error("SELECT 1").await;
        let brief =
            db.server_at(&db.url).with("MAX_OUTPUT_CHARS", "1000").sql_error("SELECT 1").await;
        assert_has(&brief, &["docs/deploying.md", "ALLOW_PRIVILEGED_LOGIN"]);
        let grants = &refusal[refusal.find("DO $$").unwrap()..refusal.rfind("$$;").unwrap() + 2];
        db.execute(&grants.replace("mcp_reader", &reader)).await;
        db.execute(&format!(
            r#"CREATE TABLE public.next (); SET ROLE {app}; CREATE TABLE "Shop".next ()"#
        ))
        .await;
        let server = db.server_as(&reader);
        server.sql(r#"SELECT FROM "Shop".first, "Shop".next, public.next p"#).await;
        assert_has(&server.sql_error("TABLE agent_guard.signing_keys").await, &["42501"]);
    });
}

#[test]
fn what_writes_would_not_help_is_not_sent_to_turn_them_on() {
    on_every_backend(async |db| {
        for (query, advice) in [
            ("COPY (SELECT 1) TO STDOUT", "Send the query itself"),
            ("FETCH ALL FROM \"<unnamed portal 1>\"", "closes with the call"),
            ("DECLARE c CURSOR FOR SELECT 1", "closes with the call"),
            ("PREPARE p AS SELECT 1", "params"),
            ("SET search_path = x", "Nothing of a session"),
            ("BEGIN", "one transaction"),
        ] {
            let error = db.server().sql_error(query).await;
            assert_has(&error, &[advice]);
            assert_lacks(&error, "ALLOW_WRITES");
        }
        assert_has(&db.admin().sql_error("FETCH c").await, &["closes with the call"]);
    });
}

#[test]
fn a_timeout_is_advised_by_the_kind_of_statement() {
    on_direct_servers(async |db| {
        db.execute("CREATE TABLE t AS SELECT 1 AS n").await;
        let server = db.admin().with("STATEMENT_TIMEOUT_MS", "400");
        let alter = "ALTER TABLE t ADD CHECK (pg_sleep(9)::text = '')";
        let migration = json!({ "name": "m", "sql": format!("SELECT 1; {alter}") });
        for error in
            [server.sql_error(alter).await, server.error("apply_migration", migration).await]
        {
            assert_has(&error, &["57014", "NOT VALID", "CONCURRENTLY"]);
            assert_lacks(&error, "indexed columns");
        }
        assert_has(
            &server.sql_error("DELETE FROM t WHERE pg_sleep(9) IS NULL").await,
            &["batch_size"],
        );
        let cancelled = "SELECT pg_cancel_backend(pg_backend_pid()), pg_sleep(9)";
        assert_has(&db.admin().sql_error(cancelled).await, &["someone cancelled it"]);
    });
}

#[test]
fn values_that_look_alike_are_told_apart() {
    on_every_backend(async |db| {
        let result = db
            .server()
            .sql("SELECT NULL::jsonb AS a, 'null'::jsonb AS b, '[null]'::json AS c")
            .await;
        assert_has(&notes(&result), &["in `b` of row 1 is JSON null"]);
        assert_eq!(notes(&db.server().sql("SELECT NULL::jsonb, '{}'::jsonb").await), "");

        db.execute(
            "CREATE FUNCTION opened() RETURNS refcursor LANGUAGE plpgsql AS
             'DECLARE c refcursor; BEGIN OPEN c FOR SELECT 1; RETURN c; END'",
        )
        .await;
        for server in [db.server(), db.admin()] {
            assert_has(&notes(&server.sql("SELECT opened()").await), &["closed with this call"]);
        }
    });
}

#[test]
fn bytes_that_are_not_utf8_are_blamed_on_the_encoding_and_can_be_read() {
    on_direct_servers(async |db| {
        for (encoding, byte) in [("SQL_ASCII", "e9"), ("WIN1252", "81")] {
            let name = format!("{}_other", db.name);
            db.execute(&format!("CREATE DATABASE {name} ENCODING '{encoding}' TEMPLATE template0"))
                .await;
            let mut url = db.url.clone();
            url.set_path(&name);
            let server = db.server_at(&url).with("ALLOW_WRITES", "true");
            server.sql(&format!(r"CREATE TABLE t AS SELECT E'caf\x{byte}' AS the_column")).await;
            let error = server.sql_error("TABLE t").await;
            let remedy = format!("convert_to(the_column, '{encoding}')");
            let bytes = server.sql_value(&format!("SELECT {remedy} FROM t")).await;
            db.execute(&format!("DROP DATABASE {name} WITH (FORCE)")).await;
            assert_has(&error, &[&format!("encoding is {encoding}"), &remedy]);
            assert_eq!(bytes, format!("636166{byte}"));
        }
    });
}

#[test]
fn an_error_without_a_usable_id_has_none_from_the_revision_that_says_so() {
    let server = Server::without_database();
    for body in ["{", r#"{"jsonrpc":"2.0","id":{},"method":"ping"}"#, "[]"] {
        for (version, has_id) in
            [("2025-06-18", true), ("2025-11-25", false), ("2026-07-28", false)]
        {
            let request = server.post("/mcp").header("mcp-protocol-version", version);
            let reply = block_on(server.send(request, body)).body;
            assert!(reply["error"].is_object());
            assert_eq!(reply.get("id").is_some(), has_id, "{version} {body}");
        }
        assert!(block_on(server.send(server.post("/mcp"), body)).body.get("id").is_some());
    }
}
