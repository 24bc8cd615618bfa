//! A dry run shows a few rows before and after, and is otherwise the statement as it was sent.

use serde_json::{Value, json};

use crate::support::{assert_has, notes, on_direct_servers, on_every_backend};

const FIXTURE: &str = r#"
    CREATE TABLE t (id int PRIMARY KEY, t text); INSERT INTO t SELECT n, 'v' || n FROM generate_series(1, 9) n;
    CREATE TABLE "No key" (id int, t text) PARTITION BY LIST (id); CREATE TABLE rest PARTITION OF "No key" DEFAULT;
    CREATE TABLE moved (t text, id int); ALTER TABLE "No key" ATTACH PARTITION moved FOR VALUES IN (7);
    INSERT INTO "No key" VALUES (1, 'same'), (1, 'same'), (2, 'other'); CREATE VIEW v AS TABLE t;
    CREATE SEQUENCE fired;
    CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql AS
      'BEGIN PERFORM nextval(''fired''); NEW.t = upper(NEW.t); RETURN nullif(NEW, (9, ''SKIP'')::t); END';
    CREATE TRIGGER shout BEFORE INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION shout()"#;

fn dry(query: &str) -> Value {
    json!({ "query": query, "dry_run": true })
}

/// As `1:a 2:b`, or `-` for a side that is absent.
fn brief(side: &Value) -> String {
    let row = |row: &Value| format!("{}:{}", row["id"], row["t"].as_str().unwrap_or(""));
    side.as_array().map_or("-".into(), |rows| rows.iter().map(row).collect::<Vec<_>>().join(" "))
}

#[test]
fn rows_are_paired_and_all_else_is_as_in_a_real_run() {
    on_every_backend(async |db| {
        db.execute(FIXTURE).await;
        let server = db.admin();
        let fired = async || db.value("SELECT nextval('fired')").await.parse::<i32>().unwrap();
        for (query, before, after) in [
            ("UPDATE t SET id = id + 10 WHERE id = 1 OR t = 'none' -- why", "1:v1", "11:V1"),
            (
                "UPDATE t SET t = 'skip' WHERE id IN (8, 9) RETURNING *, id + 1 AS id",
                "8:v8",
                "8:SKIP",
            ),
            (
                "WITH old AS (SELECT 2 AS n), gone AS (DELETE FROM t WHERE id = 3)
                 UPDATE ONLY public.t AS \"X\" SET t = old.n FROM old WHERE id = n RETURNING *",
                "2:v2",
                "2:2",
            ),
            ("UPDATE \"No key\" SET id = 7 WHERE id = 1", "1:same 1:same", "7:same 7:same"),
            ("UPDATE t SET t = '' WHERE false", "", ""),
            ("INSERT INTO t VALUES (20, 'new'), (4, 'no') ON CONFLICT DO NOTHING", "-", "20:NEW"),
            (
                "INSERT INTO t VALUES (4, 'a'), (21, 'b') ON CONFLICT (id) DO UPDATE SET t = excluded.t",
                "4:v4 null:",
                "4:A 21:B",
            ),
            ("DELETE FROM v USING t WHERE v.id = t.id AND t.id = 5 RETURNING v.t", "5:v5", "-"),
            (
                "UPDATE t SET t = 'first' WHERE id = 6; UPDATE t SET t = 'last' WHERE id = 6",
                "6:FIRST",
                "6:LAST",
            ),
        ] {
            let start = fired().await;
            let tried = server.json("execute_sql", dry(query)).await;
            assert_eq!(
                (brief(&tried["before"]), brief(&tried["after"])),
                (before.into(), after.into()),
                "{query}"
            );
            let middle = fired().await;
            let real = server.sql(query).await;
            assert_eq!(middle - start, fired().await - middle, "{query}");
            for field in ["command", "row_count", "affected_rows", "rows", "columns", "truncated"] {
                assert_eq!(tried[field], real[field], "{field} of {query}");
            }
        }

        let paged = json!({ "query": "UPDATE t SET t = $1 RETURNING t", "params": ["x"], "dry_run": true, "offset": 1, "limit": 7 });
        let result = server.json("execute_sql", paged).await;
        let sizes = ["rows", "before", "after"].map(|list| result[list].as_array().unwrap().len());
        assert_eq!((sizes, &result["affected_rows"]), ([7, 5, 5], &json!(9)));
        assert_eq!(db.value("SELECT count(*) FROM t WHERE t = 'X'").await, "0");
        let error = server.error("execute_sql", dry("UPDATE t SET t = nope")).await;
        assert_has(&error, &["42703", "Position: character 18"]);
    });
}

#[test]
fn rows_that_cannot_be_shown_leave_the_count_as_it_is() {
    on_direct_servers(async |db| {
        let role = db.role("writer", "").await;
        db.execute(&format!(
            "CREATE TABLE blind AS SELECT generate_series(1, 3) AS n; CREATE TABLE guarded AS TABLE blind;
             CREATE TABLE ruled AS TABLE blind; CREATE RULE r AS ON UPDATE TO ruled DO ALSO NOTIFY changed;
             ALTER TABLE guarded ENABLE ROW LEVEL SECURITY; CREATE POLICY writes ON guarded FOR UPDATE USING (true);
             CREATE POLICY reads ON guarded FOR SELECT USING (n = 1); CREATE VIEW over WITH (security_invoker) AS TABLE guarded;
             GRANT UPDATE ON blind TO {role}; GRANT ALL ON guarded, ruled, over TO {role}"
        ))
        .await;
        let server = db.server_as(&role).with("ALLOW_WRITES", "true");
        for table in ["blind", "guarded", "ruled", "over"] {
            let result =
                server.json("execute_sql", dry(&format!("UPDATE {table} SET n = 1"))).await;
            assert_eq!(
                json!([result["affected_rows"], result["after"]]),
                json!([3, null]),
                "{table}"
            );
            assert_has(&notes(&result), &["not shown"]);
        }
    });
}
