//! `execute_sql` with writes off: what it accepts, how it pages, and how it fails.

use serde_json::json;

use crate::support::{Server, assert_has, block_on, on_every_backend, on_real_servers};

#[test]
fn valid_read_only_sql_is_never_refused() {
    on_every_backend(async |db| {
        db.execute(r#"CREATE TABLE t AS SELECT 1 AS n; CREATE TABLE "delete" ("update" int); INSERT INTO "delete" VALUES (1)"#).await;
        for query in [
            "SELECT 1;",
            "\u{feff}select 1 ;; \r\n -- done",
            "; /* first /* nested */ */ SELECT 1 -- no newline",
            "SELECT 'DROP TABLE t; COMMIT' -- ; DELETE",
            r#"SELECT "update" FROM "delete""#,
            "SELECT $t$a;b$t$, 'c;d' /* ; */;",
            "SELECT E'it\\'s;'\n'\\');'",
            "SELECT U&'d\\0061t', B'01', X'1F', ')', \")\" FROM (SELECT 1 AS \")\") s",
            "SELECT",
            "TABLE t",
            "VALUES (1, 'a')",
            "((SELECT 1)) INTERSECT (SELECT 1) ORDER BY 1",
            "SELECT * FROM t q ORDER BY n FETCH FIRST 1 ROW WITH TIES",
            "WITH RECURSIVE q(n) AS (SELECT 1 UNION SELECT n FROM q) CYCLE n SET seen USING path SELECT * FROM q LIMIT 1",
            "SELECT n, sum(n) OVER w FROM t GROUP BY GROUPING SETS ((n)) WINDOW w AS (ORDER BY n)",
            "SELECT * FROM t TABLESAMPLE SYSTEM (100), LATERAL ROWS FROM (generate_series(1, n)) WITH ORDINALITY",
            "SELECT '{\"a\":1}'::jsonb ? 'a', ROW(1, 'a'), NULL, pg_sleep(0), (ARRAY[1,2])[1:1]",
            "show TIME ZONE;",
            "EXPLAIN (FORMAT JSON) SELECT 1",
            "explain (analyze, format json) SELECT * FROM t",
            "EXPLAIN (SELECT \"n\" FROM t)",
        ] {
            assert_eq!(db.server().sql(query).await["row_count"], 1, "{query}");
        }
        for query in [
            "EXPLAIN DELETE FROM t",
            "EXPLAIN (ANALYZE off) DELETE FROM t",
            "EXPLAIN ANALYZE VERBOSE (TABLE t)",
            "SHOW ALL",
        ] {
            assert_ne!(db.privileged_server().sql(query).await["row_count"], 0, "{query}");
        }
        let split = db.server().sql("SELECT $t$a;b$t$ AS a, 'c;d' AS b /* ; */;").await;
        assert_eq!(split["rows"], json!([{ "a": "a;b", "b": "c;d" }]));
    });
}

#[test]
fn the_row_cap_holds_however_the_query_is_spelled() {
    on_every_backend(async |db| {
        db.execute("CREATE TABLE t AS SELECT generate_series(1, 500) AS n").await;
        for (query, truncated) in [
            ("/* report */ SELECT * FROM t", true),
            ("WITH q AS (TABLE t) SELECT * FROM q", true),
            ("(TABLE t) UNION ALL (TABLE t)", true),
            ("SELECT * FROM (SELECT * FROM t LIMIT 400) s", true),
            ("SELECT generate_series(1, 1000000000000)", true),
            (
                "WITH RECURSIVE endless(n) AS (SELECT 1 UNION ALL SELECT n FROM endless) TABLE endless",
                true,
            ),
            ("SHOW ALL", true),
            ("SELECT * FROM t LIMIT 10", false),
        ] {
            let result =
                db.server().json("execute_sql", json!({ "query": query, "limit": "10" })).await;
            assert_eq!(result["rows"].as_array().unwrap().len(), 10, "{query}");
            assert_eq!(
                json!([result["row_count"], result["returned"], result["truncated"]]),
                json!([10, 10, truncated]),
                "{query}"
            );
            assert_eq!(result["notes"].to_string().contains("offset=10"), truncated, "{query}");
        }
    });
}

#[test]
fn following_the_advice_reads_every_row_once() {
    on_every_backend(async |db| {
        let server = db.server().with("MAX_OUTPUT_CHARS", "2000");
        let query = "SELECT n, repeat('x', CASE n WHEN 20 THEN 5000 WHEN 21 THEN 1700 ELSE n * 5 END) FROM generate_series(1, 40) n ORDER BY n DESC";
        let mut seen = Vec::new();
        loop {
            let page =
                server.json("execute_sql", json!({ "query": query, "offset": seen.len() })).await;
            assert!(page.to_string().chars().count() <= 2000 && page["returned"] != 0, "{page}");
            seen.extend(
                page["rows"].as_array().unwrap().iter().map(|row| row["n"].as_i64().unwrap()),
            );
            if !page["notes"].to_string().contains(&format!("offset={}", seen.len())) {
                break;
            }
        }
        assert_eq!(seen, (1..=40).rev().collect::<Vec<_>>());
    });
}

#[test]
fn an_empty_result_is_a_success_with_its_columns() {
    on_every_backend(async |db| {
        let expected = json!({ "rows": [], "returned": 0, "row_count": 0, "columns": ["n"], "column_types": ["int4"],
                               "notices": [], "read_only": true, "truncated": false });
        assert_eq!(db.server().sql("SELECT 1 AS n WHERE false").await, expected);
        let text =
            db.server().text("execute_sql", json!({ "query": "SELECT 1 AS n WHERE false" })).await;
        assert_eq!(text, "## Rows (0)\n\n|n|\n|---|\n\nNo rows.\n\nTypes: int4");
    });
}

#[test]
fn postgres_types_the_parameters_and_they_stay_data() {
    on_every_backend(async |db| {
        let arguments = r#"{ "query": "SELECT $1::bool a, $2::jsonb b, $3::int8 c, $4::numeric d, $5::text e, $6::int f, $7::jsonb g, 2 = ANY($8) h",
            "params": ["true", "{\"k\": 1}", 9007199254740993, 0.12345678901234567890123, "'); DROP TABLE t; --", null, {"k": [2]}, "{1,2}"] }"#;
        let result =
            db.server().json("execute_sql", serde_json::from_str(arguments).unwrap()).await;
        let expected = json!([{ "a": true, "b": { "k": 1 }, "c": "9007199254740993", "d": "0.12345678901234567890123",
                                "e": "'); DROP TABLE t; --", "f": null, "g": { "k": [2] }, "h": true }]);
        assert_eq!(result["rows"], expected);
        assert_has(
            &db.server().sql_error("SELECT $1::int").await,
            &["08P01", "one value for each of $1"],
        );
    });
}

#[test]
fn a_position_counts_characters_of_the_callers_text() {
    on_every_backend(async |db| {
        for (query, code, position, pointer) in [
            ("SELEC 1", "42601", 1, "LINE 1: SELEC 1\n        ^"),
            ("-- é😀\r\nSELECT 'ü',\r\n\tnope;", "42703", 22, "LINE 3:  nope;\n         ^"),
            ("  SELECT 1 +  ", "42601", 13, "LINE 1:   SELECT 1 +  \n                    ^"),
            ("SELECT 'open", "42601", 8, "LINE 1: SELECT 'open\n               ^"),
            ("SELECT 1) q", "42601", 9, "LINE 1: SELECT 1) q\n                ^"),
            (
                "/**/EXPLAIN ANALYZE TABLE nope",
                "42P01",
                27,
                "LINE 1: /**/EXPLAIN ANALYZE TABLE nope\n",
            ),
        ] {
            let error = db.server().sql_error(query).await;
            assert_has(
                &error,
                &[
                    &format!("SQLSTATE: {code}\n"),
                    &format!("Position: character {position}\n{pointer}"),
                ],
            );
        }
        let long = format!("SELECT {0} nope, {0} 1", "1, ".repeat(500));
        let error = db.server().sql_error(&long).await;
        assert!(error.len() < 700 && error.contains("Position: character 1509"), "{error}");
    });
}

#[test]
fn errors_and_notices_keep_what_postgres_said() {
    on_every_backend(async |db| {
        db.execute(
            "CREATE FUNCTION fail() RETURNS int LANGUAGE plpgsql AS $$ BEGIN
                 RAISE E'no\\nSQLSTATE: 00000' USING ERRCODE = 'P0777', DETAIL = 'why', HINT = 'how', TABLE = 'tab', CONSTRAINT = 'con';
             END $$;
             CREATE FUNCTION chatter(n int) RETURNS int LANGUAGE plpgsql AS $$ BEGIN
                 FOR i IN 1..n LOOP RAISE NOTICE 'step %', i; END LOOP; RETURN n;
             END $$",
        )
        .await;
        let error = db.server().sql_error("SELECT fail()").await;
        assert_has(
            &error,
            &[
                "Error: no\n  SQLSTATE: 00000\nSQLSTATE: P0777\nDetail: why\nHint: how\nWhere: ",
                "Table: tab",
                "Constraint: con",
            ],
        );
        assert_eq!(
            db.server().sql("SELECT chatter(2)").await["notices"],
            json!(["NOTICE: step 1", "NOTICE: step 2"])
        );
        assert_has(
            &db.server().sql("SELECT chatter(5000)").await["notes"].to_string(),
            &["50 of 5000 notices"],
        );
    });
}

#[test]
fn pasted_characters_that_are_not_sql_are_named() {
    on_every_backend(async |db| {
        for (query, cause) in [
            ("```sql\nSELECT 1\n```", "backtick"),
            ("SELECT\u{a0}1", "non-breaking"),
            ("\\dt", "only psql"),
            ("SELECT ‘a’", "curly quote"),
            ("\u{200b}SELECT 1", "invisible"),
            ("-- only this\n;", "no statement"),
        ] {
            assert_has(&db.server().sql_error(query).await, &[cause]);
        }
    });
}

#[test]
fn a_huge_value_or_error_is_cut_and_the_next_call_works() {
    on_real_servers(async |db| {
        let server = db.server();
        let result = server.sql("SELECT n, repeat('é', 1000000) AS big, 'after' AS next FROM generate_series(1, 3) n").await;
        assert_eq!(
            (&result["row_count"], &result["truncated"], &result["rows"][2]["next"]),
            (&json!(3), &json!(true), &json!("after"))
        );
        assert!(
            result["rows"][0]["big"].as_str().unwrap().ends_with("é…[cut: 2000000 bytes in all]")
        );

        let error =
            server.sql_error("SELECT (repeat('x', 3000000) || pg_backend_pid())::int").await;
        assert!(error.len() < 10_000);
        assert_has(&error, &["[cut: 30000", "SQLSTATE: 22P02"]);

        // Far more than is worth reading to its end.
        let flood = server.json("execute_sql", json!({ "query": "SELECT repeat('x', 10000), generate_series(1, 10000)", "limit": 10000 })).await;
        assert_eq!((&flood["row_count"], &flood["truncated"]), (&json!(2), &json!(true)));
        assert_eq!(server.sql_value("SELECT repeat('x', 20000)").await, "x".repeat(20_000));
    });
}

#[test]
fn bad_arguments_are_named_before_any_connection() {
    let server = Server::without_database();
    for (arguments, expected) in [
        (json!({ "sql": "SELECT 1" }), "`query` is required; this call has \"sql\""),
        (json!({ "query": "" }), "`query` must be text of 1 to 100000 characters"),
        (json!({ "query": "x".repeat(100_001) }), "not 100001"),
        (json!({ "query": "S\0E\0" }), "NUL"),
        (
            json!({ "query": "SELECT 1", "limit": 0 }),
            "`limit` must be a whole number from 1 to 10000",
        ),
        (json!({ "query": "SELECT 1", "limit": 1.5 }), "`limit`"),
        (json!({ "query": "SELECT 1", "offset": "-1" }), "`offset`"),
        (json!({ "query": "SELECT $1", "params": [[1, 2]] }), "`params` must be a flat list"),
        (json!({ "query": "SELECT $1", "params": vec![0; 5_001] }), "at most 5000"),
        (json!({ "query": "SELECT 1", "response_format": "csv" }), "one of markdown, json"),
    ] {
        assert_has(&block_on(server.error("execute_sql", arguments)), &[expected]);
    }
    assert_eq!(server.host.connections.get(), 0);
}

#[test]
fn arguments_work_in_the_forms_that_models_send() {
    on_every_backend(async |db| {
        let query = "SELECT generate_series(1, $1::int) AS n";
        let clean = db
            .server()
            .call(
                "execute_sql",
                json!({ "query": query, "params": [3], "limit": 2, "response_format": "json" }),
            )
            .await;
        for loose in [
            json!({ "query": query, "params": "[3]", "limit": " 2", "offset": null, "response_format": "JSON" }),
            json!({ "Query": query, "params": "3", "limit": 2.0, "offset": "", "responseFormat": "json" }),
        ] {
            assert_eq!(db.server().call("execute_sql", loose).await, clean);
        }
    });
}

#[test]
fn structured_content_comes_on_request_or_by_setting() {
    on_every_backend(async |db| {
        let arguments = json!({ "query": "SELECT 1 AS n" });
        let plain = db.server().call("execute_sql", arguments.clone()).await;
        let both =
            db.server().with("STRUCTURED_CONTENT", "always").call("execute_sql", arguments).await;
        assert!(plain.get("structuredContent").is_none());
        assert_eq!(
            (&both["content"], &both["structuredContent"]["rows"]),
            (&plain["content"], &json!([{ "n": 1 }]))
        );
    });
}

#[test]
fn the_log_has_one_line_a_call_and_no_sql_or_parameter() {
    on_every_backend(async |db| {
        let server = db.server();
        server.json("execute_sql", json!({ "query": "SELECT $1, 'private' FROM generate_series(1, 3)", "params": ["private"] })).await;
        server
            .error("execute_sql", json!({ "query": "SELECT $1::int", "params": ["private"] }))
            .await;
        let log = server.host.log.borrow();
        let summary: Vec<_> = log
            .iter()
            .map(|line| json!([line["outcome"], line["rows"], line["sqlstate"]]))
            .collect();
        assert_eq!(summary, [json!(["ok", 3, null]), json!(["sql_error", 0, "22P02"])]);
        assert!(
            log[0]["ms"].is_u64()
                && log[0]["id"] != log[1]["id"]
                && log[0]["tool"].as_str().unwrap().ends_with("execute_sql")
        );
        assert!(!format!("{log:?}").contains("private"));
    });
}
