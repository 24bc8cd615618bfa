use std::cell::Cell;

use ntl_postgres_mcp_server::db::Reader;
use serde::Deserialize;
use serde_json::json;

use super::{named, pluck};
use crate::support::{assert_has, on_direct_servers, on_real_servers};

const CREATE: &str = "
    CREATE SCHEMA brief; CREATE TYPE brief.mood AS ENUM ('ok');
    CREATE FUNCTION brief.one() RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT 1';
    CREATE TABLE brief.parts (id int PRIMARY KEY DEFAULT brief.one() CHECK (id > brief.one()),
                              mood brief.mood DEFAULT 'ok', kept int REFERENCES kept) PARTITION BY RANGE (id);
    CREATE TABLE brief.part PARTITION OF brief.parts DEFAULT;
    CREATE INDEX ON brief.parts ((id + brief.one())); CREATE VIEW brief.seen AS TABLE brief.parts";

#[test]
fn every_answer_is_whole_under_a_stream_of_ddl() {
    on_direct_servers(async |db| {
        db.execute("CREATE TABLE kept (id int PRIMARY KEY)").await;
        let (server, other, is_done) = (db.server(), db.connect().await, Cell::new(false));
        let churn = async {
            while !is_done.get() {
                other.batch_execute(CREATE).await.unwrap();
                // It may lose a deadlock to a reader.
                while other.batch_execute("DROP SCHEMA brief CASCADE").await.is_err() {}
            }
        };
        let calls = async {
            for defined in ["parts", "seen", "mood", "one"].iter().cycle().take(15) {
                let listing = server.json("list_tables", json!({})).await;
                named(&listing["tables"], "kept");
                let tables = pluck(&listing["tables"], "name");
                assert_eq!(listing["table_total"], listing["table_count"]);
                for table in ["parts", "seen"].map(|name| json!(name)) {
                    let owners = pluck(&listing["columns"], "table");
                    let columns = owners.as_array().unwrap().iter().filter(|of| **of == table);
                    let is_listed = tables.as_array().unwrap().contains(&table);
                    assert_eq!(columns.count(), if is_listed { 3 } else { 0 }, "{listing}");

                    let arguments = json!({ "table": table, "response_format": "json" });
                    let result = server.call("describe_table", arguments).await;
                    if result["isError"] == true {
                        let text = result["content"].to_string();
                        assert!(text.contains("no table") || text.contains("dropped"), "{text}");
                    } else {
                        let types = pluck(&result["structuredContent"]["columns"], "type");
                        assert_eq!(types, json!(["integer", "brief.mood", "integer"]));
                    }
                }
                let kept = server.json("describe_table", json!({ "table": "kept" })).await;
                for table in pluck(&kept["referenced_by"], "table").as_array().unwrap() {
                    assert_eq!(table, "brief.parts");
                }
                let result = server.call("get_definition", json!({ "name": defined })).await;
                let text = result["content"].to_string();
                let answers = ["CREATE", "There is no", "dropped"];
                assert!(answers.iter().any(|answer| text.contains(answer)), "{text}");
                assert!(!text.contains("???"), "{text}");
                server.json("find_joins", json!({ "from": "kept", "to": "kept" })).await;
                let queries = ["SELECT * FROM brief.parts WHERE kept = 1", "TABLE kept"];
                let advice = server.json("suggest_indexes", json!({ "queries": queries })).await;
                assert!(!advice.to_string().contains("could not be handled"), "{advice}");
                assert_eq!(advice["queries"][1]["status"], "no index found");
                let types = json!({ "schemas": ["public", "brief"] });
                let types = server.json("generate_typescript_types", types).await;
                let code = types["typescript"].as_str().unwrap();
                assert_eq!(code.matches("kept:").count() + 1, code.matches("interface").count());
                assert_eq!(types["truncated"], false);
            }
            is_done.set(true);
        };
        futures::join!(churn, calls);
    });
}

#[test]
fn a_table_is_described_until_its_drop_commits() {
    on_real_servers(async |db| {
        db.execute("CREATE TABLE doomed (id int PRIMARY KEY CHECK (id > 0))").await;
        let (other, doomed) = (db.connect().await, json!({ "table": "doomed" }));
        other.batch_execute("BEGIN; DROP TABLE doomed").await.unwrap();
        assert_has(&db.server().text("describe_table", doomed.clone()).await, &["id integer"]);
        other.batch_execute("COMMIT").await.unwrap();
        assert_has(&db.server().error("describe_table", doomed).await, &["no table"]);
    });
}

#[test]
fn our_own_read_is_repeated_a_few_times_and_only_for_what_ddl_causes() {
    #[derive(Deserialize)]
    struct Answer {
        text: String,
    }
    on_direct_servers(async |db| {
        // The seed of random() outlasts a failed transaction, and so counts the tries.
        db.execute(
            "CREATE FUNCTION flaky(code text, failures int) RETURNS text LANGUAGE plpgsql AS $$
             DECLARE try int := 1; drawn float8 := random();
             BEGIN
                 FOR earlier IN 1..30 LOOP
                     PERFORM setseed(earlier / 100.0);
                     IF random() = drawn THEN try := earlier + 1; END IF;
                 END LOOP;
                 PERFORM setseed(try / 100.0);
                 IF try > failures THEN RETURN try; END IF;
                 IF code = 'null' THEN RETURN NULL; END IF;
                 RAISE 'no' USING ERRCODE = code;
             END $$",
        )
        .await;
        let read = async |code: &str, failures: &str| {
            let server = db.server();
            let mut session = server.session(&server.access(&server.settings()).await).await;
            let (sql, params) =
                ("SELECT public.flaky($1, $2) AS text", [Some(code), Some(failures)]);
            let found = Reader::new(&mut session).records::<Answer>(sql, &params).await;
            found.map(|mut rows| rows.remove(0).text).map_err(|e| e.sqlstate().map(String::from))
        };
        for code in ["XX000", "42P01", "42703", "40P01", "null"] {
            assert_eq!(read(code, "2").await, Ok("3".into()), "{code}");
        }
        assert_eq!(read("XX000", "20").await, Err(Some("XX000".into())));
        assert_eq!(read("22012", "1").await, Err(Some("22012".into())));
    });
}
