//! The slowest statements, and one of them by its id.

use serde_json::{Value, json};

use super::{TOOL, decimals, monitor};
use crate::support::{assert_has, on_direct_servers};

fn row_with<'a>(result: &'a Value, text: &str) -> &'a Value {
    let mut rows = result["slowest_statements"].as_array().unwrap().iter();
    let row = rows.find(|row| row["query"].as_str().unwrap().contains(text));
    row.unwrap_or_else(|| panic!("no {text} in {result}"))
}

fn figure(row: &Value, name: &str) -> f64 {
    row[name].as_str().unwrap().parse().unwrap()
}

/// The first piece of code in a note or an error.
fn sql_in(text: &str) -> &str {
    text.split('`').nth(1).unwrap()
}

#[test]
fn figures_are_postgres_own_in_each_order_and_version() {
    on_direct_servers(async |db| {
        db.execute("CREATE EXTENSION pg_stat_statements VERSION '1.4'").await;
        db.execute("SELECT pg_sleep(0.02) AS here FROM generate_series(1, 3)").await;
        db.execute("SELECT pg_sleep(0.01) AS here FROM generate_series(1, 3)").await;
        db.execute(&"SELECT 1 AS often;".repeat(30)).await;
        db.execute("SET work_mem = 64; SELECT count(DISTINCT g) AS spills FROM generate_series(1, 20000) g").await;
        let elsewhere = "SELECT pg_sleep(0.1) AS elsewhere";
        db.server_at(&db.backend.url).with("ALLOW_PRIVILEGED_LOGIN", "true").sql(elsewhere).await;

        let server = monitor(db).await;
        let mut result = Value::Null;
        for (version, has_start) in
            [("TO '1.4'", false), ("TO '1.8'", false), ("TO '1.9'", true), ("", true)]
        {
            db.execute(&format!("ALTER EXTENSION pg_stat_statements UPDATE {version}")).await;
            result = server.json(TOOL, json!({ "order_by": "calls" })).await;
            let here = row_with(&result, "AS here");
            assert_eq!((&here["calls"], &here["rows"]), (&json!("2"), &json!("6")));
            assert_eq!(here["since"].is_string(), has_start);
            assert_eq!(result["notes"].to_string().contains("since when"), !has_start);
        }
        assert!(!result.to_string().contains("AS elsewhere"));
        assert_eq!(result["slowest_statements"][0]["query"], "SELECT $1 AS often");
        assert!(figure(row_with(&result, "AS spills"), "blocks_spilled") > 0.0);

        let here = row_with(&result, "AS here");
        assert_eq!((decimals(&here["total_ms"]), decimals(&here["mean_ms"])), (1, 2));
        let ours = ["query_id", "min_ms", "max_ms", "blocks_read"]
            .map(|name| here[name].as_str().unwrap());
        let theirs = "SELECT concat_ws(' ', queryid, round(min_exec_time::numeric, 2), round(max_exec_time::numeric, 2),
                      shared_blks_read) FROM pg_stat_statements JOIN pg_database d ON d.oid = dbid
                      WHERE datname = current_database() AND query LIKE 'SELECT pg_sleep%'";
        assert_eq!(ours.join(" "), db.value(theirs).await);

        for (order, name) in [("total", "total_ms"), ("Mean", "mean_ms"), ("calls", "calls")] {
            let result = server.json(TOOL, json!({ "order_by": order })).await;
            let rows = result["slowest_statements"].as_array().unwrap();
            assert!(rows.is_sorted_by(|one, next| figure(one, name) >= figure(next, name)));
            let shares: f64 = rows.iter().map(|row| figure(row, "share_percent")).sum();
            assert!((99.0..101.0).contains(&shares), "{result}");
        }
    });
}

#[test]
fn an_id_gives_the_whole_text_and_each_failure_says_what_to_run() {
    on_direct_servers(async |db| {
        let login = db.role("plain", "").await;
        let server = db.server_as(&login);
        let by_id = |id: &str| json!({ "query_id": id });
        db.execute(sql_in(&server.error(TOOL, by_id("1")).await)).await;
        db.execute(
            r#"CREATE SCHEMA "O{mark}"; ALTER EXTENSION pg_stat_statements SET SCHEMA "O{mark}""#,
        )
        .await;
        assert_has(&server.text(TOOL, json!({})).await, &["may not read", "GRANT USAGE"]);
        db.execute(sql_in(&server.error(TOOL, by_id("1")).await)).await;

        let columns: Vec<String> = (0..300).map(|n| format!("relname AS \"c\\{n}\"")).collect();
        let long = format!(
            "SELECT {}\nFROM pg_class /* password=hunter2 */ WHERE relhasindex",
            columns.join(", ")
        );
        db.execute(&long).await;
        let blind = server.text(TOOL, json!({})).await;
        assert!(!blind.contains("relname") && !blind.contains("insufficient"), "{blind}");
        db.execute(sql_in(&server.error(TOOL, by_id("1")).await)).await;

        let result = server.json(TOOL, json!({})).await;
        assert_has(&result["notes"].to_string(), &["Pass a query_id"]);
        let id = row_with(&result, "relname AS")["query_id"].as_str().unwrap();
        let number: i64 = id.parse().unwrap();
        for given in
            [json!(id), json!(number), json!(format!(" `{id}`\n")), json!(number.cast_unsigned())]
        {
            let one = server.json(TOOL, json!({ "query_id": given })).await;
            assert_eq!(one["query"], long.replace("hunter2", "[withheld]"));
            assert_eq!(one["slowest_statements"][0]["calls"], "1");
        }
        let neighbour =
            [number + 1, number - 1].into_iter().find(|&near| near as f64 == number as f64);
        if let Some(rounded) = neighbour {
            assert_has(&server.error(TOOL, json!({ "query_id": rounded })).await, &["rounded", id]);
        }
        assert_has(&server.error(TOOL, by_id("1")).await, &["No statement", "slowest_statements"]);
        assert_has(&server.error(TOOL, by_id("1; SELECT")).await, &["whole number"]);

        let small = server.with("MAX_OUTPUT_CHARS", "2000");
        let cut = small.json(TOOL, by_id(id)).await;
        let start = cut["query"].as_str().unwrap();
        assert!(start.len() > 500 && long.starts_with(start) && cut["truncated"] == true, "{cut}");
        assert_has(
            &small.text(TOOL, by_id(id)).await,
            &["```sql\nSELECT relname", "The text is cut"],
        );

        db.execute(&format!("ALTER ROLE {login} SET pg_stat_statements.track = 'none'")).await;
        assert_has(
            &db.server_as(&login).text(TOOL, json!({})).await,
            &["not recording", "track = 'top'"],
        );
    });
}
