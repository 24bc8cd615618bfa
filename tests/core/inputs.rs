//! What a caller sends reaches Postgres unchanged, and a reading that may surprise is noted.

use serde_json::{Value, json};

use crate::support::{Server, assert_has, block_on, notes, on_direct_servers, on_every_backend};

async fn with_params(server: &Server, query: &str, params: Value) -> Value {
    server.json("execute_sql", json!({ "query": query, "params": params })).await
}

#[test]
fn an_ambiguous_date_is_noted_with_postgress_own_reading() {
    on_direct_servers(async |db| {
        for order in ["ISO, MDY", "German", "SQL, YMD"] {
            db.execute(&format!("ALTER DATABASE {} SET DateStyle = '{order}'", db.name)).await;
            let four_digits = ["04.07.2031", "4/7/2031", "04 07 2031"];
            let texts = ["04-07-09", "1/2/3", "12/11/10 10:00"].iter();
            for text in texts.chain(four_digits.iter().filter(|_| !order.ends_with("YMD"))) {
                let right =
                    db.value(&format!("SELECT to_char('{text}'::date, 'YYYY-MM-DD')")).await;
                let result = with_params(&db.server(), "SELECT $1::date", json!([text])).await;
                assert_eq!(result["rows"][0]["date"], right);
                assert_has(&notes(&result), &[&format!("({right}), since"), "YYYY-MM-DD"]);
            }
        }
    });
}

#[test]
fn the_note_follows_the_type_by_every_route() {
    on_every_backend(async |db| {
        db.execute("CREATE TABLE t (d date, at timestamptz, label text)").await;
        let date = "04.07.2031";
        for (query, param) in [
            ("SELECT * FROM t WHERE d = $1", date),
            ("SELECT * FROM t WHERE at > $1", "04.07.2031 10:00"),
            ("SELECT * FROM t WHERE d = ANY ($1)", "{2031-01-01,04.07.2031}"),
            ("SELECT $1::daterange", "[04.07.2031,)"),
            ("SELECT $1::text::date", date),
            ("SELECT * FROM t WHERE label = $1 AND d = '04.07.2031'", "x"),
            ("SELECT DATE '04.07.2031', $1::text", "x"),
            ("select timestamp(0) with time zone /* ! */ '04.07.2031', $1::text", "x"),
            ("SELECT CAST(($1::text) AS pg_catalog.date)", date),
        ] {
            let note = notes(&with_params(&db.server(), query, json!([param])).await);
            assert_has(&note, &["Postgres read", "7 April 2031 (2031-04-07)", "2031-07-04"]);
        }
        for (query, param) in [
            ("SELECT * FROM t WHERE label = $1", date),
            ("SELECT to_date($1, 'DD.MM.YYYY')", date),
            ("SELECT $1::text, '1.2.10'", "x"),
            ("SELECT $1::date", "2031-07-04"),
            ("SELECT $1::date", "07/07/2031"),
            ("SELECT $1::date", "12/25/2031"),
        ] {
            assert_eq!(
                notes(&with_params(&db.server(), query, json!([param])).await),
                "",
                "{query}"
            );
        }

        let admin = db.admin();
        let written = with_params(&admin, "INSERT INTO t (d) VALUES ($1)", json!([date])).await;
        let sql = "ALTER TABLE t ALTER d SET DEFAULT '04.07.2031'; UPDATE t SET label = '1/2/2031'";
        let migrated = admin.json("apply_migration", json!({ "name": "m", "sql": sql })).await;
        for result in [written, migrated] {
            assert_has(&notes(&result), &["2031-04-07"]);
            assert!(!notes(&result).contains("1/2/2031"));
        }
        assert_has(&admin.sql_error("SELECT '25.12.2031'::date").await, &["YYYY-MM-DD"]);
    });
}

#[test]
fn hex_for_a_bytea_is_noted_and_hex_for_anything_else_is_not() {
    on_every_backend(async |db| {
        db.execute(
            r"CREATE DOMAIN digest AS bytea; CREATE TABLE plain (id int, label text);
              CREATE TABLE t (id int, label text, h bytea, d digest); INSERT INTO t VALUES (42, 'c0ffee', '\xc0ffee')",
        )
        .await;
        for (query, param, form) in [
            ("SELECT * FROM t WHERE h = $1", "c0ffee", r"\xc0ffee"),
            ("SELECT * FROM t WHERE d = $1", "0102", r"\x0102"),
            ("SELECT * FROM t WHERE id = $1 AND h = 'c0ffee'", "42", r"\xc0ffee"),
            ("SELECT * FROM t WHERE h = ANY ($1)", "{c0ffee}", r"\xc0ffee"),
            ("SELECT sha256('') = $1", "c0ffee", r"\xc0ffee"),
            ("INSERT INTO t (h) VALUES ($1)", "c0ffee", r"\xc0ffee"),
            ("INSERT INTO t (d) VALUES ($1)", "c0ffee", r"\xc0ffee"),
        ] {
            assert_has(&notes(&with_params(&db.admin(), query, json!([param])).await), &[form]);
        }
        for (query, param) in [
            ("SELECT * FROM t WHERE h = $1", r"\xc0ffee"),
            ("SELECT * FROM t WHERE h = decode($1, 'hex')", "c0ffee"),
            ("SELECT * FROM t WHERE label = $1", "c0ffee"),
            ("SELECT * FROM t WHERE id = $1", "42"),
        ] {
            let result = with_params(&db.server(), query, json!([param])).await;
            assert_eq!((&result["row_count"], &*notes(&result)), (&json!(1), ""), "{query}");
        }

        let server = db.server();
        server.sql("SELECT 1").await;
        let flights = server.host.flights.take();
        with_params(&server, "SELECT * FROM plain WHERE id = $1 AND label = 'beef'", json!([42]))
            .await;
        assert_eq!(server.host.flights.get(), flights);
    });
}

#[test]
fn every_value_matches_when_it_is_sent_back_or_the_caller_is_told() {
    const EXACT: &str = r#"bool true; int2 -3; int4 7; int8 9007199254740993; oid 26; float4 0.1; float8 1e-320;
        float8 NaN; float8 -Infinity; numeric 1.500; money 12.34; text a"b\c; char(4) ab; name n; "char" x;
        date 2031-07-04; date 0044-03-15 BC; date infinity; time 23:59:59.999999; timetz 10:00+05:30;
        timestamp 2031-07-04 00:30:00.5; timestamptz 2031-07-04 00:30:00.123456+02; timestamptz 12345-01-01;
        interval -1 mon 2 days -00:00:03.5; uuid a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11; inet 10.0.0.1/8;
        cidr 10.0.0.0/8; macaddr 08:00:2b:01:02:03; macaddr8 08:00:2b:01:02:03:04:05; bit(4) 1010; varbit 01;
        point (1.5,2); line {1,2,3}; lseg [(0,0),(1,1)]; box (1,1),(0,0); path [(0,0),(1,1)];
        polygon ((0,0),(1,1),(1,0)); circle <(0,0),2>; tsvector a:1 b:2; tsquery a & b; pg_lsn 16/B374D848;
        int4range [1,5); tstzrange [2031-01-01,); int4multirange {[1,2)}; regclass pg_class; xid 7; tid (0,1);
        xml <a>b</a>; jsonpath $.a; json {"b":1,"a":null}; jsonb {"a":[1.5,"x"]}; jsonb 7; jsonb true;
        int4[] [0:1]={1,2}; mood calm; pair (1,"a b"); positive 5"#;
    const TOLD: &str = r#"bytea \xc0ffee; bytea \x0102; jsonb "123"; jsonb null; jsonb [1,2]; int4[] {1,2};
        jsonb {"n":12345678901234567890}; bytea[] {"\\x01"}"#;
    on_direct_servers(async |db| {
        db.execute(&format!(
            "CREATE TYPE mood AS ENUM ('calm'); CREATE TYPE pair AS (n int, s text); CREATE DOMAIN positive AS int;
             ALTER DATABASE {0} SET timezone = 'Asia/Tokyo'; ALTER DATABASE {0} SET DateStyle = German",
            db.name
        ))
        .await;
        let server = db.server();
        for (cases, is_exact) in [(EXACT, true), (TOLD, false)] {
            for (of, text) in cases.split(';').map(|case| case.trim().split_once(' ').unwrap()) {
                let stored = format!("$v${text}$v$::{of}");
                let shown = server.sql(&format!("SELECT {stored} AS v")).await;
                let query = format!("SELECT ({stored})::text = ($1::{of})::text AS same");
                let back = json!({ "query": query, "params": [shown["rows"][0]["v"]], "response_format": "json" });
                let back = server.call("execute_sql", back).await;
                let matches = back["structuredContent"]["rows"][0]["same"] == true;
                let is_told = back["isError"] == true
                    || !(notes(&shown) + &notes(&back["structuredContent"])).is_empty();
                assert!(if is_exact { matches } else { is_told }, "{of} {text}: {shown} {back}");
            }
        }
    });
}

#[test]
fn any_json_reaches_postgres_unchanged() {
    on_every_backend(async |db| {
        for key in ["$serde_json::private::Number", "$serde_json::private::RawValue"] {
            let value = json!({ "b": { key: "7" } });
            for params in [json!([value]), json!(json!([value]).to_string())] {
                let result = with_params(&db.server(), "SELECT $1::text AS v", params).await;
                assert_eq!(result["rows"][0]["v"], value.to_string());
            }
        }
    });
}

#[test]
fn params_as_text_have_the_limits_of_params_as_json() {
    let server = Server::without_database().with("ALLOW_WRITES", "true");
    let wide = format!(r#"[{{"a":[{}0]}}]"#, "0,".repeat(7_000));
    let chain = format!("[{}1{}]", r#"{"a":"#.repeat(100), "}".repeat(100));
    for (params, limit) in [(wide, "6000 JSON values"), (chain, "64 levels")] {
        let call = server.error("execute_sql", json!({ "query": "SELECT $1", "params": params }));
        assert_has(&block_on(call), &["`params`", limit]);
    }
    assert_eq!(server.host.connections.get(), 0);

    on_every_backend(async |db| {
        let params = json!([format!("{{{}0}}", "0,".repeat(9_999))]).to_string();
        let result =
            with_params(&db.server(), "SELECT cardinality($1::int[])", params.into()).await;
        assert_eq!(result["rows"][0]["cardinality"], 10_000);
    });
}
