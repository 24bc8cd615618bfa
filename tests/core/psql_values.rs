//! Every built-in type, and arrays of it, against what psql prints.

use serde_json::{Value, json};

use crate::support::{on_direct_servers, psql};

/// A literal for each type whose input is not satisfied by `7`.
const LITERALS: &[(&str, &str)] = &[
    ("aclitem", "=r/postgres"),
    ("bit", "1"),
    ("bool", "t"),
    ("box", "(1,1),(0,0)"),
    ("bytea", "\\x00ff"),
    ("cidr", "10.0.0.0/8"),
    ("circle", "<(0,0),1.5>"),
    ("date", "2031-07-04"),
    ("datemultirange", "{[2031-07-04,2031-07-06)}"),
    ("daterange", "[2031-07-04,2031-07-06)"),
    ("float4", "1.1e-20"),
    ("float8", "0.30000000000000004"),
    ("inet", "::1"),
    ("int2vector", "1 2"),
    ("int4multirange", "{[1,2),[4,5)}"),
    ("int4range", "[1,5)"),
    ("int8", "9007199254740993"),
    ("int8multirange", "{[1,2)}"),
    ("int8range", "empty"),
    ("interval", "1 year 2 days 00:00:03.000004"),
    ("json", "{\"a\":[1,\"b\"]}"),
    ("jsonb", "\"a, \\\"b\\\"\""),
    ("jsonpath", "$.a[*] ? (@ > 1)"),
    ("line", "{1,-1,0}"),
    ("lseg", "[(0,0),(1,1)]"),
    ("macaddr", "08:00:2b:01:02:03"),
    ("macaddr8", "08:00:2b:01:02:03:04:05"),
    ("money", "1234.56"),
    ("numeric", "12345678901234567890.1234567890"),
    ("nummultirange", "{[1.5,2.5]}"),
    ("numrange", "(,2.5]"),
    ("oidvector", "1 2"),
    ("path", "[(0,0),(1,1)]"),
    ("pg_lsn", "16/B374D848"),
    ("pg_snapshot", "10:20:10,14"),
    ("point", "(1.5,2)"),
    ("polygon", "((0,0),(1,1),(1,0))"),
    ("regclass", "pg_class"),
    ("regprocedure", "left(text,int)"),
    ("text", "a \"b\", {c} \\ é"),
    ("tid", "(1,2)"),
    ("time", "00:30:00.000001"),
    ("timestamp", "2031-07-04 00:30:00.000001"),
    ("timestamptz", "2031-07-04 00:30:00.123456+02"),
    ("timetz", "00:30+02"),
    ("tsmultirange", "{[2031-07-04,2031-07-05)}"),
    ("tsquery", "a & !b"),
    ("tsrange", "[2031-07-04,)"),
    ("tstzmultirange", "{[2031-07-04,2031-07-05)}"),
    ("tstzrange", "[2031-07-04 00:30+02,)"),
    ("tsvector", "a:1 b:2"),
    ("txid_snapshot", "10:20:10,14"),
    ("uuid", "00112233-4455-6677-8899-aabbccddeeff"),
    ("varbit", "101"),
    ("xml", "<a b=\"c\">d</a>"),
];

/// Base and range types that have an array type. gtsvector is the one of them that takes no input.
const TYPES: &str = "SELECT typname FROM pg_type
                     WHERE typnamespace = 'pg_catalog'::regnamespace AND typtype IN ('b', 'r', 'm')
                       AND typarray <> 0 AND typname <> 'gtsvector' ORDER BY 1";

/// psql's text, with the changes that docs/tools.md lists.
fn expected(type_name: &str, text: &str) -> Value {
    match type_name {
        "bool" => (text == "t").into(),
        "int2" | "int4" | "oid" | "float4" | "float8" | "json" | "jsonb" => {
            serde_json::from_str(text).unwrap()
        }
        "bytea" => text[2..].into(),
        "timestamp" | "timestamptz" => text.replace(' ', "T").replace("+00", "Z").into(),
        _ => text.into(),
    }
}

#[test]
fn every_built_in_type_and_its_array_agree_with_psql() {
    on_direct_servers(async |db| {
        let types = db.column(TYPES).await;
        assert!(types.len() > 70);
        let literal =
            |name: &str| LITERALS.iter().find(|(of, _)| *of == name).map_or("7", |(_, text)| text);
        let values: Vec<String> = types
            .iter()
            .map(|name| format!("'{}'::pg_catalog.\"{name}\"", literal(name)))
            .collect();
        let printed = psql(db, "UTC", &format!("SELECT {}", values.join(", ")));
        let printed: Vec<&str> = printed.split('\0').collect();
        assert_eq!(printed.len(), types.len());

        let columns = types.iter().zip(&values).map(|(name, value)| {
            format!("{value} AS \"{name}\", ARRAY[{value}, {value}]::pg_catalog._{name} AS _{name}")
        });
        let result =
            db.server().sql(&format!("SELECT {}", columns.collect::<Vec<_>>().join(", "))).await;
        for (index, (name, text)) in types.iter().zip(&printed).enumerate() {
            let (row, expected) = (&result["rows"][0], expected(name, text));
            assert_eq!(row[name], expected, "{name}");
            assert_eq!(row[format!("_{name}")], json!([expected, expected]), "{name}[]");
            assert_eq!(result["column_types"][index * 2], **name);
        }
    });
}
