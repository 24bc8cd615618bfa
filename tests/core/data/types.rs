//! Columns of any type and name.

use serde_json::json;

use super::{column, each, find, profile};
use crate::support::{assert_has, notes, on_direct_servers};

#[test]
fn every_built_in_type_and_its_array_can_be_profiled_and_searched() {
    on_direct_servers(async |db| {
        let types = db
            .column(
                "SELECT format('c%s %s', oid, oid::regtype) FROM pg_type t
                 WHERE typnamespace = 'pg_catalog'::regnamespace AND typtype IN ('b', 'r', 'm')
                   AND NOT EXISTS (SELECT FROM pg_type WHERE oid = t.typelem AND typtype IN ('c', 'p'))
                   AND typcategory <> 'Z'",
            )
            .await;
        for (n, some) in types.chunks(50).enumerate() {
            db.execute(&format!(
                "CREATE TABLE t{n} ({}); INSERT INTO t{n} DEFAULT VALUES",
                some.join(", ")
            ))
            .await;
            for _ in ["sample", "pg_stats"] {
                let found = profile(&db.server(), &format!("t{n}")).await;
                assert!(
                    found["columns"]
                        .as_array()
                        .unwrap()
                        .iter()
                        .all(|column| column["null_share"] == 1.0),
                    "{found}"
                );
                db.execute(&format!("ANALYZE t{n}")).await;
            }
        }
        assert_eq!(find(&db.server(), "1").await["not_searched"], json!([]));
    });
}

#[test]
fn strings_are_found_in_whatever_holds_them() {
    on_direct_servers(async |db| {
        db.execute(
            r#"CREATE EXTENSION citext; CREATE EXTENSION hstore;
               CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false);
               CREATE TYPE genre AS ENUM ('Sci-Fi'); CREATE DOMAIN label AS varchar(9); CREATE DOMAIN labels AS label[];
               CREATE TABLE "a ""{cells}"" | b" AS
               SELECT v::genre AS "{values}", v::label AS "{columns}", v::citext AS t, v::char(9) AS value,
                      v COLLATE loose AS "ORDER", ARRAY[[v]]::labels AS labels, ARRAY[v::genre] AS genres,
                      hstore('k', v) AS pairs, ARRAY[to_jsonb(v)] AS docs,
                      '{"a": [{"b": "Sci\u002dFi"}], "c": "\u0000"}'::json AS doc,
                      point(1, 2), box(point(0, 0), point(1, 1)), '<a/>'::xml, '10.0.0.1'::inet, 'NaN'::float8
               FROM concat('Sci-Fi') AS v, generate_series(1, 3)"#,
        )
        .await;
        let found = find(&db.server(), "sci fi").await;
        assert_eq!(each(&found["matches"], "value"), ["Sci-Fi"; 10], "{found}");
        assert_eq!(found["matches"][9]["path"], "$.a[*].b");
        assert_eq!(each(&find(&db.server(), "10.0.0.1").await["matches"], "column"), ["inet"]);

        let table = found["matches"][0]["table"].as_str().unwrap();
        for _ in ["sample", "pg_stats"] {
            let found = profile(&db.server(), table).await;
            for name in ["{values}", "{columns}", "t", "value", "ORDER", "labels", "genres"] {
                assert_eq!(
                    each(&column(&found, name)["common_values"], "value"),
                    ["Sci-Fi"],
                    "{name}: {}",
                    notes(&found)
                );
            }
            assert_eq!(column(&found, "inet")["max"], "10.0.0.1");
            db.execute(&format!("ANALYZE {table}")).await;
        }
    });
}

#[test]
fn values_stay_text_in_markdown() {
    on_direct_servers(async |db| {
        db.execute(r"CREATE TABLE t AS SELECT unnest(ARRAY['*a', 'b*', E'it''s\n# <b>']) AS v")
            .await;
        let text = db.server().text("profile_table", json!({ "table": "t" })).await;
        assert_has(&text, &[r"'\*a', 'b\*', 'it''s\n# \<b>'"]);
    });
}
