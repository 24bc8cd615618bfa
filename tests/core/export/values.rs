//! What is in a file.

use futures::TryStreamExt;
use serde_json::{Value, json};

use crate::support::{Database, assert_has, on_direct_servers, on_every_backend};

const MIXED: &str = r#"
    SELECT 9007199254740993 AS n, -12345678901234567890.50 AS n, -0.1::float8 AS n_2, -7 AS "é ""q""",
           '-Infinity'::float8 AS low, true AS yes, '\x00ff'::bytea AS bytes, NULL::text AS nothing, '' AS empty,
           E'a,"b"\r\nc\\ 😀' AS text, '{"a": [1e400, "x"]}'::json AS doc, ARRAY[[1, NULL]] AS grid,
           ARRAY['glad']::mood[] AS moods, '2031-07-04 00:30:00.000001+00'::timestamptz AS instant,
           '2031-07-04 00:30'::timestamp AS local, '1 day'::interval AS span"#;

fn lines(file: &str) -> Value {
    assert!(file.is_empty() || file.ends_with('\n'));
    file.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect()
}

async fn copied(db: &Database, query: &str) -> String {
    let client = db.connect().await;
    let copy = format!("COPY ({query}) TO STDOUT (FORMAT csv)");
    let chunks: Vec<_> = client.copy_out(&copy).await.unwrap().try_collect().await.unwrap();
    String::from_utf8(chunks.concat()).unwrap()
}

#[test]
fn values_are_exact_and_formulas_stay_text() {
    on_every_backend(async |db| {
        db.execute("CREATE TYPE mood AS ENUM ('glad', '=sad')").await;
        let server = db.server().exporting().with("TIME_ZONE", "Asia/Tokyo");
        assert_eq!(lines(&server.file(MIXED, "jsonl").await), server.sql(MIXED).await["rows"]);
        assert_eq!(
            server.file(MIXED, "csv").await,
            "\u{feff}n,n_3,n_2,\"é \"\"q\"\"\",low,yes,bytes,nothing,empty,text,doc,grid,moods,instant,local,span\r\n\
             9007199254740993,-12345678901234567890.50,-0.1,-7,-Infinity,t,\\x00ff,,\"\",\"a,\"\"b\"\"\r\nc\\ 😀\",\
             \"{\"\"a\"\": [1e400, \"\"x\"\"]}\",\"{{1,NULL}}\",{glad},2031-07-04 09:30:00.000001+09,\
             2031-07-04 00:30:00,1 day\r\n"
        );
        assert_eq!(server.file("SELECT 1 AS a WHERE false", "csv").await, "\u{feff}a\r\n");
        assert_eq!(server.file("SELECT 1 AS a WHERE false", "jsonl").await, "");

        let cases = [
            ("'=1+1'", "\"'=1+1\""),
            ("'+4712345678'", "\"'+4712345678\""),
            ("'-2+3'", "\"'-2+3\""),
            ("'@SUM(A1)'::varchar", "\"'@SUM(A1)\""),
            ("E'\\tx'", "\"'\tx\""),
            ("E' \\n=1'", "\"' \n=1\""),
            ("'＝1'", "\"'＝1\""),
            ("'''=1'", "\"''=1\""),
            ("'=sad'::mood", "\"'=sad\""),
            ("'-1 day'::interval", "\"'-1 days\""),
            ("'a;=1'", "\"a;=1\""),
            ("'-5.25'", "-5.25"),
            ("'-1e-7'::float4", "-1e-07"),
            ("'''tis a-b'", "'tis a-b"),
        ];
        let columns = cases.iter().zip(1..).map(|((sql, _), n)| format!("{sql} AS \"={n}\""));
        let query = format!("SELECT {}", columns.collect::<Vec<_>>().join(", "));
        let file = server.file(&query, "csv").await;
        let (headings, row) = file.split_once("\r\n").unwrap();
        assert!(headings.starts_with("\u{feff}\"'=1\",\"'=2\","), "{headings}");
        assert_eq!(row, cases.map(|(_, cell)| cell).join(",") + "\r\n");
        assert_eq!(lines(&server.file(&query, "jsonl").await)[0]["=1"], "=1+1");
    });
}

#[test]
fn many_rows_and_huge_values_arrive_as_postgres_has_them() {
    on_direct_servers(async |db| {
        let server = db.server().exporting();
        let many =
            "SELECT g, nullif(substr(repeat(md5(g::text) || '\"é,', 9), g % 40, g % 90), 'a') AS t
                    FROM generate_series(1, 9000) g";
        let huge = r#"SELECT g, repeat('é"\€', 310000 * g) AS t, NULL AS z, decode(repeat('ab', 1100000 * g), 'hex') AS b,
                             ('[' || repeat(E'"abcdefghijklmnopqrstuvwxyz",\n', 72000 * g) || '1]')::json AS j
                      FROM (VALUES (0), (1), (0)) v (g)"#;
        for query in [many, huge] {
            let file = server.file(query, "csv").await;
            let ours = file.split_once("\r\n").unwrap().1.replace("\r\n", "\n");
            // A value that comes in pieces is always quoted.
            let ours = ours.replace(",\"\\xab", ",\\xab").replace("abab\",\"[", "abab,\"[");
            assert!(ours == copied(db, query).await, "{query}");
        }
        let mut items = vec![json!("abcdefghijklmnopqrstuvwxyz"); 72_000];
        items.push(1.into());
        let small = json!({ "g": 0, "t": "", "z": null, "b": "", "j": [1] });
        let large = json!({ "g": 1, "t": "é\"\\€".repeat(310_000), "z": null, "b": "ab".repeat(1_100_000), "j": items });
        assert!(lines(&server.file(huge, "jsonl").await) == json!([small, large, small]));
        assert_has(&server.file("SELECT repeat('=', 2200000)", "csv").await[..20], &["\n\"'=="]);

        for (encoding, stored) in [("WIN1252", r"caf\xe9\x80"), ("SQL_ASCII", "café€")] {
            crate::catalogue::use_encoding(db, encoding).await;
            let query = format!("SELECT E'{stored}' AS \"é\"");
            assert_eq!(server.file(&query, "csv").await, "\u{feff}é\r\ncafé€\r\n");
        }
        let spoilt = server.get(&server.link(r"SELECT E'caf\xe9'").await).await;
        spoilt.assert_refused(422, "sql_error");
    });
}

#[test]
fn values_that_grow_in_a_file_are_whole_at_every_length_and_come_in_small_chunks() {
    on_direct_servers(async |db| {
        let server = db.server().exporting();
        for length in [32_757, 32_767, 32_768, 32_769, 2_000_000] {
            let query = format!(
                r#"SELECT t, ARRAY[t] AS a, to_json(q) AS j, q
                   FROM repeat(chr(1), {length} - 2) c, concat('é', c) t, repeat('"', {length} / 2) q"#
            );
            let (text, quotes) =
                ("é".to_owned() + &"\u{1}".repeat(length - 2), "\"".repeat(length / 2));
            let file = server.file(&query, "jsonl").await;
            assert!(
                lines(&file) == json!([{ "t": text, "a": [text], "j": quotes, "q": quotes }]),
                "{length}"
            );
            let file = server.file(&query, "csv").await;
            assert!(
                file.split_once("\r\n").unwrap().1.replace("\r\n", "\n")
                    == copied(db, &query).await,
                "{length}"
            );
        }
        let link = server.link("SELECT repeat('\"', 2000000)").await;
        assert!(server.get(&link).await.longest_chunk <= 128 * 1024);
    });
}

#[test]
fn downloads_of_long_values_take_turns() {
    on_direct_servers(async |db| {
        let query = "SELECT ARRAY[repeat('x', 2000000)] AS a FROM generate_series(1, 2)";
        // Only one of them at a time finds room for its value.
        let servers = [(); 3].map(|()| db.server().exporting());
        let files = servers.iter().map(|server| server.file(query, "jsonl"));
        let row = json!({ "a": ["x".repeat(2_000_000)] });
        for file in futures::future::join_all(files).await {
            assert!(lines(&file) == json!([row, row]));
        }
    });
}
