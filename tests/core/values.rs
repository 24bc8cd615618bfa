//! Values arrive exactly.

use serde_json::{Value, json};

use crate::support::{on_direct_servers, on_every_backend};

/// An expression, and the JSON that it must give.
const CASES: [(&str, &str); 31] = [
    ("9007199254740993::int8", r#""9007199254740993""#),
    ("1::int8", r#""1""#),
    ("12345678901234567890.123456789::numeric", r#""12345678901234567890.123456789""#),
    ("'-2147483648'::int4", "-2147483648"),
    ("4294967295::oid", "4294967295"),
    ("0.1::float4", "0.1"),
    ("1e300::float8", "1e+300"),
    ("'NaN'::float8", r#""NaN""#),
    ("'-Infinity'::float4", r#""-Infinity""#),
    (
        r#"'{"n":9007199254740993,"m":9007199254740992,"d":0.1}'::jsonb"#,
        r#"{"d":0.1,"m":9007199254740992,"n":"9007199254740993"}"#,
    ),
    (
        r#"'[1e999, 1e-999, 0.10000000000000000001, 1e+2, "12345678901234567890 \" x"]'::json"#,
        r#"["1e999","1e-999","0.10000000000000000001",1e+2,"12345678901234567890 \" x"]"#,
    ),
    (r#"'"\ud800"'::json"#, r#""\"\\ud800\"""#),
    ("timestamp '2031-07-04 00:30'", r#""2031-07-04T00:30:00""#),
    ("date '2031-07-04'", r#""2031-07-04""#),
    ("timestamptz '2031-07-04 00:30+02'", r#""2031-07-03T22:30:00.000Z""#),
    ("timestamptz '2031-07-04 00:30:00.5Z'", r#""2031-07-04T00:30:00.500Z""#),
    ("timestamptz '2031-07-04 00:30:00.000001Z'", r#""2031-07-04T00:30:00.000001Z""#),
    ("timestamptz 'infinity'", r#""infinity""#),
    ("timestamp '0044-03-15 12:00 BC'", r#""0044-03-15 12:00:00 BC""#),
    ("'00112233-4455-6677-8899-aabbccddeeff'::uuid", r#""00112233-4455-6677-8899-aabbccddeeff""#),
    (r"'\x00FF'::bytea", r#""00ff""#),
    (r"ARRAY['\x00ff'::bytea, NULL]", r#"["00ff",null]"#),
    ("ARRAY[[1,2],[3,NULL]]", "[[1,2],[3,null]]"),
    (
        r#"ARRAY['NULL', NULL, '', 'a,b', '{"\}', ' é ']"#,
        r#"["NULL",null,"","a,b","{\"\\}"," é "]"#,
    ),
    ("'{}'::int[]", "[]"),
    ("'[0:1]={7,8}'::int[]", r#""[0:1]={7,8}""#),
    (r#"ARRAY['{"n": 9007199254740993}'::jsonb]"#, r#"[{"n":"9007199254740993"}]"#),
    ("ARRAY[box '(1,1),(0,0)', box '(2,2),(0,0)']", r#"["(1,1),(0,0)","(2,2),(0,0)"]"#),
    ("ARRAY['ok'::mood, 'so so']", r#"["ok","so so"]"#),
    ("ARRAY[1::small, 2]::small[]", "[1,2]"),
    ("ROW(1, 'a b')", r#""(1,\"a b\")""#),
];

#[test]
fn each_value_has_its_exact_json() {
    on_every_backend(async |db| {
        db.execute("CREATE TYPE mood AS ENUM ('ok', 'so so'); CREATE DOMAIN whole AS int; CREATE DOMAIN small AS whole").await;
        let columns: Vec<String> = CASES
            .iter()
            .enumerate()
            .map(|(index, (sql, _))| format!("{sql} AS c{index}"))
            .collect();
        let result = db.server().sql(&format!("SELECT {}", columns.join(", "))).await;
        for (index, (sql, expected)) in CASES.iter().enumerate() {
            assert_eq!(
                result["rows"][0][format!("c{index}")],
                serde_json::from_str::<Value>(expected).unwrap(),
                "{sql}"
            );
        }
        let types = db
            .server()
            .sql("SELECT 1::int8, 'ok'::mood, ARRAY['ok'::mood], ARRAY[now()], 1::small")
            .await;
        assert_eq!(
            types["column_types"],
            json!(["int8", "mood", "mood[]", "timestamptz[]", "int4"])
        );
    });
}

#[test]
fn repeated_column_names_lose_nothing() {
    on_every_backend(async |db| {
        let result = db.server().sql("SELECT 1 AS a, 2 AS a, 3 AS a_2, 4 AS a").await;
        assert_eq!(result["rows"], json!([{ "a": 1, "a_3": 2, "a_2": 3, "a_4": 4 }]));
        assert_eq!(result["columns"], json!(["a", "a_3", "a_2", "a_4"]));
    });
}

#[test]
fn json_too_deep_for_a_client_comes_as_text() {
    on_every_backend(async |db| {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        assert!(
            db.server().sql_value(&format!("SELECT '{}'::jsonb", nested(100))).await.is_array()
        );
        assert_eq!(
            db.server().sql_value(&format!("SELECT '{}'::jsonb", nested(500))).await,
            nested(500)
        );
    });
}

#[test]
fn markdown_tells_null_from_its_look_alikes() {
    on_every_backend(async |db| {
        let query = r#"SELECT NULL AS "a|b", '' AS c, 'null' AS d, '_null_' AS e, '""' AS f, E'x|y\n> z ' AS g, '{"k": "`|"}'::jsonb AS h"#;
        let text = db.server().text("execute_sql", json!({ "query": query })).await;
        let lines: Vec<&str> = text.lines().collect();
        assert_eq!(lines[2], r"|a\|b|c|d|e|f|g|h|");
        assert_eq!(lines[4], r#"|_null_|""|null|\_null_|\""|"x\|y\n> z "|``{"k":"`\|"}``|"#);
    });
}

#[test]
fn a_query_that_changes_the_display_settings_still_gets_text() {
    on_direct_servers(async |db| {
        let query = r"SELECT set_config('DateStyle', 'German', true), set_config('bytea_output', 'escape', true),
                             set_config('client_encoding', 'LATIN1', true),
                             timestamp '2031-07-04 00:30' AS at, 'a\000'::bytea AS bytes, chr(233) AS letter";
        let row = &db.server().sql(query).await["rows"][0];
        assert_eq!(
            json!([row["at"], row["bytes"], row["letter"]]),
            json!(["04.07.2031 00:30:00", "a\\000", "\u{fffd}"])
        );
    });
}

#[test]
fn random_text_survives_as_a_value_in_an_array_and_in_json() {
    const PIECES: [&str; 16] = [
        "a", "NULL", " ", ",", "{", "}", "\"", "\\", "'", "\n", "\u{1}", "é", "😀", "1e5", ":",
        "\\u0041",
    ];
    on_every_backend(async |db| {
        let mut random = fastrand::Rng::with_seed(7);
        let texts: Vec<String> = (0..200)
            .map(|_| (0..random.usize(..6)).map(|_| PIECES[random.usize(..PIECES.len())]).collect())
            .collect();
        let query = "SELECT t, ARRAY[[t], [NULL]] AS a, ARRAY[jsonb_build_object(t, t)] AS j FROM json_array_elements_text($1) t";
        let arguments = json!({ "query": query, "params": [json!(texts).to_string()] });
        let result =
            db.server().with("MAX_OUTPUT_CHARS", "100000").json("execute_sql", arguments).await;
        let expected: Value = texts
            .iter()
            .map(|text| json!({ "t": text, "a": [[text], [null]], "j": [{ text: text }] }))
            .collect();
        assert_eq!(result["rows"], expected);
    });
}

#[test]
fn a_json_number_is_a_number_only_if_a_double_keeps_its_value() {
    on_direct_servers(async |db| {
        let mut random = fastrand::Rng::with_seed(11);
        let mut digits =
            |most| (0..random.usize(1..most)).map(|_| random.digit(10)).collect::<String>();
        let numbers: Vec<String> = (0..300)
            .map(|n| format!("1{}.{}e{}", digits(14), digits(8), n % 60 * 12 - 350))
            .collect();
        let result =
            db.server().sql_value(&format!("SELECT '[{}]'::json", numbers.join(","))).await;
        let as_a_client_reads = |value: &Value| {
            value.as_str().map_or_else(|| format!("{:e}", value.as_f64().unwrap()), str::to_owned)
        };
        let read: Vec<String> = result.as_array().unwrap().iter().map(as_a_client_reads).collect();
        let same = format!(
            "SELECT '{{{}}}'::numeric[] = '{{{}}}'::numeric[]",
            numbers.join(","),
            read.join(",")
        );
        assert_eq!(db.value(&same).await, "t");
        assert!(result.as_array().unwrap().iter().filter(|value| value.is_number()).count() > 100);
    });
}
