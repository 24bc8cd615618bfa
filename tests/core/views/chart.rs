use serde_json::{Value, json};

use super::view_data;
use crate::support::{assert_has, notes, on_direct_servers, on_every_backend};

const SALES: &str = "
    CREATE DOMAIN cents AS int8;
    CREATE TABLE sales AS
    SELECT row_number() OVER () AS id, date '2030-01-01' + n AS day, region, (n * 100)::cents AS total,
           n / 4.0 AS \"Unit Price\", '{}'::jsonb AS extra
    FROM generate_series(1, 4) n, unnest('{north,south}'::text[]) region";

#[test]
fn the_columns_choose_the_chart_unless_the_caller_does() {
    on_direct_servers(async |db| {
        db.execute(SALES).await;
        let server = db.server();
        let one = "FROM sales WHERE region = 'north'";
        for (query, mut arguments, expected) in [
            (format!("day, total {one}"), json!({}), "line day total -"),
            (format!("total, day::timestamptz {one}"), json!({}), "line day total -"),
            (format!("region, day, total {one}"), json!({}), "line day total -"),
            ("* FROM sales".into(), json!({}), "line day total region"),
            ("region, count(*) FROM sales GROUP BY 1".into(), json!({}), "bar region count -"),
            ("id, 'n' || id AS name, day, total FROM sales".into(), json!({}), "bar name total -"),
            ("day::text, region, total FROM sales".into(), json!({}), "line day total region"),
            (format!("id, total, \"Unit Price\" {one}"), json!({}), "bar id total -"),
            (format!("id, total {one}"), json!({}), "bar id total -"),
            (
                "extract(day FROM day) AS d, region, total FROM sales".into(),
                json!({ "kind": "Line" }),
                "line d total region",
            ),
            (
                "* FROM sales".into(),
                json!({ "kind": "scatter" }),
                "scatter total Unit Price region",
            ),
            (
                "* FROM sales".into(),
                json!({ "x": " REGION ", "y": "total, \"unit price\"", "series": "day" }),
                "bar region total+Unit Price day",
            ),
            (
                "day, total, total FROM sales WHERE false".into(),
                json!({}),
                "line day total+total_2 -",
            ),
        ] {
            arguments["query"] = format!("SELECT {query}").into();
            let chart = server.json("chart_query", arguments).await["chart"].take();
            let text = |value: &Value| value.as_str().unwrap_or("-").to_owned();
            let y: Vec<String> = chart["y"].as_array().unwrap().iter().map(text).collect();
            let found =
                [text(&chart["kind"]), text(&chart["x"]), y.join("+"), text(&chart["series"])];
            assert_eq!(found.join(" "), expected, "{query}");
        }

        for (mut arguments, query, problem) in [
            (json!({ "y": ["region"] }), "*", "\"region\" (text) holds no numbers"),
            (json!({ "series": "regio" }), "*", "`series` names \"regio\", which is no column"),
        ] {
            arguments["query"] = format!("SELECT {query} FROM sales").into();
            assert_has(&server.error("chart_query", arguments).await, &[problem, "a number for y"]);
        }

        for (query, kind) in [("count(*)", "number"), ("", "table"), ("region, day", "table")] {
            let query = json!({ "query": format!("SELECT {query} FROM sales") });
            let result = server.json("chart_query", query).await;
            assert_eq!(result["chart"]["kind"], kind);
            assert_eq!(result["notes"].to_string().contains("a number for y"), kind == "table");
        }

        let repeated = json!({ "query": "SELECT day, total FROM sales", "kind": "bar" });
        assert_has(&server.text("chart_query", repeated).await, &["none are added up"]);
        let query = "SELECT current_date AS day, n::text, n AS total FROM generate_series(1, 30) n";
        let crowded = server.json("chart_query", json!({ "query": query, "series": "n" })).await;
        assert_has(&notes(&crowded), &["largest 20 of 30 series"]);
    });
}

#[test]
fn rows_are_exact_and_bounded_and_nothing_is_written() {
    on_every_backend(async |db| {
        db.execute(SALES).await;
        db.execute(
            "CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM sales RETURNING 1'",
        )
        .await;
        let server = db.admin();
        for query in [
            "DELETE FROM sales RETURNING day, total",
            "WITH gone AS (DELETE FROM sales RETURNING *) SELECT day, total FROM gone",
            "SELECT 'a', wipe()",
            "SELECT 'a', 1; COMMIT; DELETE FROM sales",
        ] {
            server.error("chart_query", json!({ "query": query })).await;
        }
        assert_eq!(db.value("SELECT count(*) FROM sales").await, "8");

        let query = "VALUES ('a', $1::numeric), ('b', NULL)";
        let exact = json!({ "query": query, "params": ["9007199254740993.10"] });
        let result = server.call("chart_query", exact).await;
        assert_eq!(view_data(&result)["rows"], json!([["a", "9007199254740993.10"], ["b", null]]));

        for (rows, width, drawn, says) in [
            (3_000, 1, Some(3_000), "showing 1000 of 3000 rows. The chart has all 3000."),
            (9_000, 1, Some(5_000), "The chart has only the first 5000"),
            (4_000, 300, None, "The chart has only the first"),
        ] {
            let query = format!("SELECT repeat('x', {width}), generate_series(1, {rows})");
            let result = server.call("chart_query", json!({ "query": query })).await;
            let (text, data) = (result["content"][0]["text"].as_str().unwrap(), view_data(&result));
            assert_has(text, &[says]);
            assert!(text.len() <= 25_000 && data.to_string().len() <= 120_000);
            let shown = data["rows"].as_array().unwrap().len();
            assert!(drawn.is_none_or(|drawn| drawn == shown), "{shown}");
            assert_eq!(data["total_rows"] == shown, shown == rows);
        }
    });
}
