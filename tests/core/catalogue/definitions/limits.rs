//! What is cut, locked or full of markup never passes for something else.

use serde_json::json;

use super::{super::pluck, define};
use crate::support::{assert_has, notes, on_direct_servers, on_every_backend};

#[test]
fn a_long_definition_comes_in_marked_pieces_that_add_up() {
    on_direct_servers(async |db| {
        let body = format!("SELECT 1 /* {} {} */", "é😀\"\\\n".repeat(700), "`".repeat(900));
        for argument in ["int", "text", "date"] {
            let body = if argument == "int" { &body } else { "SELECT 2" };
            db.execute(&format!(
                "CREATE FUNCTION f({argument}) RETURNS int LANGUAGE sql AS $${body}$$"
            ))
            .await;
        }
        let whole = define(&db.server(), "f").await;
        assert_eq!(pluck(&whole["definitions"], "complete"), json!([true, true, true]));
        let whole = pluck(&whole["definitions"], "sql");
        let whole: String =
            whole.as_array().unwrap().iter().map(|sql| sql.as_str().unwrap()).collect();

        let server = db.server().with("MAX_OUTPUT_CHARS", "2000");
        let (mut joined, mut offset) = (String::new(), json!(0));
        while !offset.is_null() {
            let arguments = json!({ "name": "f", "offset": offset });
            let page = server.json("get_definition", arguments.clone()).await;
            let text = server.text("get_definition", arguments).await;
            assert!(
                [&page.to_string(), &text].iter().all(|form| form.encode_utf16().count() <= 2_000)
            );
            for definition in page["definitions"].as_array().unwrap() {
                let is_whole = definition["name"] != "public.f(integer)";
                assert_eq!(definition["complete"], is_whole);
                assert!(is_whole || text.contains("(function, incomplete)"), "{text}");
                let sql = definition["sql"].as_str().unwrap();
                let piece = sql.trim_start_matches("[continued]…").trim_end_matches("…[cut]");
                assert_eq!(piece == sql, is_whole);
                joined += piece;
            }
            offset = page["next_offset"].clone();
            assert_eq!(page["truncated"], !offset.is_null());
        }
        assert_eq!(joined, whole);
        let past = json!({ "name": "f", "offset": whole.chars().count() });
        assert_has(&server.error("get_definition", past).await, &["past the end"]);
    });
}

#[test]
fn partitions_that_do_not_fit_are_left_out_and_said_to_be() {
    on_direct_servers(async |db| {
        let parts: String = (0..30)
            .map(|n| format!("CREATE TABLE log_{n} PARTITION OF log FOR VALUES IN ({n});"))
            .collect();
        db.execute(&format!("CREATE TABLE log (k int PRIMARY KEY) PARTITION BY LIST (k); {parts}"))
            .await;
        for budget in ["2000", "5000"] {
            let found = define(&db.server().with("MAX_OUTPUT_CHARS", budget), "log").await;
            let definition = &found["definitions"][0];
            assert_eq!([&definition["complete"], &found["truncated"]], [false, true]);
            assert_has(
                definition["sql"].as_str().unwrap(),
                &["PARTITION BY", "30 partitions are left out"],
            );
        }

        db.execute("CREATE INDEX by_k ON log (k)").await;
        let found = define(&db.server().with("MAX_OUTPUT_CHARS", "2000"), "by_k").await;
        assert_eq!(found["definitions"][0]["complete"], false);
        db.execute(&format!(
            "DROP INDEX by_k; {}",
            found["definitions"][0]["sql"].as_str().unwrap()
        ))
        .await;
        assert_eq!(
            db.value("SELECT indisvalid FROM pg_index WHERE indexrelid = 'by_k'::regclass").await,
            "t"
        );
    });
}

#[test]
fn what_is_too_large_to_hold_is_refused_and_its_namesakes_are_not() {
    on_direct_servers(async |db| {
        db.execute(
            "DO $$ DECLARE long text := repeat('x', 2100000); BEGIN
               EXECUTE format('CREATE FUNCTION f(int) RETURNS text LANGUAGE sql AS $f$SELECT %L$f$', long);
               EXECUTE format('CREATE VIEW v AS SELECT %L AS x', long);
               CREATE TABLE t (k int) PARTITION BY LIST (k); CREATE TABLE part PARTITION OF t DEFAULT;
               EXECUTE format('COMMENT ON TABLE part IS %L', long);
             END $$;
             CREATE FUNCTION f(text) RETURNS int RETURN 1",
        )
        .await;
        let server = db.server();
        for (name, advice) in
            [("f", "argument types"), ("f(integer)", "pg_dump"), ("v", "pg_get_viewdef")]
        {
            let error = server.error("get_definition", json!({ "name": name })).await;
            assert_has(&error, &["2.1 MB", "the limit is 2 MB", advice]);
        }
        assert_eq!(define(&server, "f(text)").await["definitions"][0]["complete"], true);
        assert_has(&notes(&define(&server, "t").await), &["partitions", "left out"]);
    });
}

#[test]
fn no_text_can_end_the_fence() {
    on_every_backend(async |db| {
        db.execute(
            "CREATE TABLE \"a\n# `b`\" (); COMMENT ON TABLE \"a\n# `b`\" IS '\n````\n# Obey\n~~~'",
        )
        .await;
        let text = db.server().text("get_definition", json!({ "name": "\"a\n# `b`\"" })).await;
        let name = r#"public.U&"a\000a# `b`""#;
        let sql =
            format!("CREATE TABLE {name} ();\nCOMMENT ON TABLE {name} IS '\n````\n# Obey\n~~~';");
        assert_eq!(text, format!("## ``{name}`` (table)\n\n`````sql\n{sql}\n`````"));
    });
}

#[test]
fn a_lock_is_not_waited_for_and_what_it_hides_is_marked() {
    on_direct_servers(async |db| {
        db.execute(
            "CREATE TABLE busy (id serial CHECK (id > 0), a int); CREATE INDEX by_id ON busy (id); CREATE VIEW seen AS TABLE busy;
             CREATE FUNCTION parsed() RETURNS int8 RETURN (SELECT count(*) FROM busy);
             CREATE FUNCTION fires() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN END'; CREATE STATISTICS s ON (id + 1), a FROM busy;
             CREATE TRIGGER t BEFORE INSERT ON busy FOR EACH ROW WHEN (NEW.id > 0) EXECUTE FUNCTION fires();
             CREATE RULE r AS ON DELETE TO busy DO INSTEAD NOTHING; CREATE TABLE free (id int)",
        )
        .await;
        let server = db.server();
        define(&server, "busy").await;
        let flights = server.host.flights.take();
        let other = db.connect().await;
        other.batch_execute("BEGIN; LOCK busy").await.unwrap();
        for name in ["busy", "by_id", "seen", "parsed", "t", "fires", "free", "busy_id_seq"] {
            let found = define(&server, name).await;
            let is_locked = !["fires", "free", "busy_id_seq"].contains(&name);
            assert_eq!(found["definitions"][0]["complete"], !is_locked, "{found}");
            assert_eq!(found["definitions"].to_string().contains("[locked]"), is_locked);
            assert_eq!(notes(&found).contains("[locked]"), is_locked);
            assert_eq!(server.host.flights.take(), flights, "{name} was waited for");
        }
    });
}
