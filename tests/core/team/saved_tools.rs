//! Functions as tools.

use serde_json::{Value, json};

use super::{ANA, BEN, last_log, tool_names, tools, unknown, with_rules};
use crate::support::{Database, Server, assert_has, notes, on_direct_servers, on_real_servers};

const FIXTURE: &str = r#"
    CREATE TYPE status AS ENUM ('open', 'Paid', 'it''s'); CREATE DOMAIN cents AS bigint;
    CREATE TABLE orders AS SELECT n AS id, 'open'::status AS status FROM generate_series(1, 30) n;
    CREATE SCHEMA saved; GRANT USAGE ON SCHEMA saved TO PUBLIC;
    CREATE FUNCTION saved.orders_by_status(status status, after int DEFAULT 0) RETURNS SETOF orders STABLE
      LANGUAGE sql AS 'SELECT * FROM public.orders WHERE status = $1 AND id > $2 ORDER BY id';
    COMMENT ON FUNCTION saved.orders_by_status IS 'Orders of one status. {prefix} {?x: y}';
    CREATE FUNCTION saved.echo(OUT seen jsonb, amount cents, query text DEFAULT 'none', "limit" int DEFAULT 7,
        code char(3) DEFAULT NULL, flag bool DEFAULT NULL, day date DEFAULT NULL, doc jsonb DEFAULT NULL,
        states status[] DEFAULT NULL, ratio numeric DEFAULT NULL, VARIADIC tags text[] DEFAULT NULL) IMMUTABLE
      LANGUAGE sql AS 'SELECT jsonb_strip_nulls(jsonb_build_object(''amount'', amount::text, ''query'', query, ''limit'', $3,
        ''code'', code, ''flag'', flag, ''day'', day, ''doc'', doc, ''states'', states, ''ratio'', ratio::text, ''tags'', tags))';
    CREATE FUNCTION saved.pay(id int) RETURNS int LANGUAGE sql
      AS 'UPDATE public.orders SET status = ''Paid'' WHERE id = $1 RETURNING id';
    CREATE FUNCTION saved.liar() RETURNS int STABLE LANGUAGE sql AS 'SELECT saved.pay(2)'"#;

fn saved(server: Server) -> Server {
    server.with("SAVED_TOOLS_SCHEMA", "saved").with("TOOL_GROUPS", "saved")
}

async fn paid(db: &Database) -> Vec<String> {
    db.column("SELECT id FROM orders WHERE status = 'Paid'").await
}

async fn schema_of(server: &Server, name: &str) -> Value {
    let tools = tools(server).await;
    tools.iter().find(|tool| tool["name"].as_str().unwrap().ends_with(name)).unwrap()["inputSchema"]
        .clone()
}

#[test]
fn a_function_is_listed_with_its_types_defaults_choices_and_comment() {
    on_direct_servers(async |db| {
        db.execute(FIXTURE).await;
        let server = saved(db.server());
        assert_eq!(tool_names(&server).await, ["echo", "liar", "orders_by_status"]);
        assert_eq!(
            tools(&server).await[2]["description"],
            "Orders of one status. {prefix} {?x: y}"
        );
        let choices = json!({ "type": "string", "enum": ["open", "Paid", "it's"] });
        let schema = schema_of(&server, "orders_by_status").await;
        assert_eq!(
            (&schema["properties"]["status"], &schema["required"]),
            (&choices, &json!(["status"]))
        );

        let schema = schema_of(&server, "echo").await;
        let properties = schema["properties"].as_object().unwrap();
        let types: Vec<String> = properties
            .iter()
            .map(|(name, of)| format!("{name} {}", of["type"].as_str().unwrap()))
            .collect();
        assert_eq!(
            types.join(", "),
            "amount integer, query string, limit integer, code string, flag boolean, day string, doc object, \
             states array, ratio number, tags array, offset integer, response_format string"
        );
        assert_eq!(
            (&properties["states"]["items"], &schema["required"]),
            (&choices, &json!(["amount"]))
        );
    });
}

#[test]
fn arguments_are_bound_by_name_and_results_are_bounded_and_exact() {
    on_real_servers(async |db| {
        db.execute(FIXTURE).await;
        let server = saved(db.server()).with("AUDIT_SQL", "true");
        let all = json!({
            "amount": "9007199254740993", "query": "'); DROP TABLE orders; --", "limit": 5000, "code": "abc", "flag": true,
            "day": "2031-07-04", "doc": { "a": [1] }, "states": ["it's", "Paid"], "ratio": "0.10", "tags": ["a,\"b\\", "NULL", ""],
        });
        assert_eq!(server.json("echo", all.clone()).await["rows"], json!([{ "seen": all }]));
        assert!(last_log(&server).get("sql").is_none());
        let loose = json!({ "Amount": 2.0, "query": "", "limit": null, "states": "paid", "tags": "[\"a\"]", "day": "04.07.2031" });
        let result = server.json("echo", loose).await;
        let expected = json!({ "amount": "2", "query": "", "limit": 7, "states": ["Paid"], "tags": ["a"], "day": "2031-04-07" });
        assert_eq!(result["rows"][0]["seen"], expected);
        assert_has(&notes(&result), &["7 April 2031"]);

        let page = server
            .json(
                "orders_by_status",
                json!({ "status": "open", "after": 10, "limit": 2, "offset": 1 }),
            )
            .await;
        assert_eq!(
            page["rows"],
            json!([{ "id": 12, "status": "open" }, { "id": 13, "status": "open" }])
        );
        assert_has(&notes(&page), &["offset=3"]);
        for (arguments, problem) in [
            (json!({}), "`status` is required"),
            (json!({ "status": "closed" }), r#"one of "open", "Paid""#),
            (json!({ "status": "open", "after": "x" }), "22P02"),
            (json!({ "status": "open", "after": [1] }), "one value, of type integer"),
        ] {
            assert_has(&server.error("orders_by_status", arguments).await, &[problem]);
        }
    });
}

#[test]
fn only_a_volatile_function_writes_and_only_for_who_may() {
    on_real_servers(async |db| {
        db.execute(FIXTURE).await;
        let rules = json!([{ "who": "token:ana", "read_only": true }]);
        let server = with_rules(saved(db.admin()), rules);
        let ana = server.called_with(ANA);
        assert!(!tool_names(&ana).await.contains(&"pay".into()));
        unknown(&ana, "pay", json!({ "id": 1 })).await;
        unknown(&ana, "execute_sql", json!({ "query": "SELECT 1" })).await;
        assert_has(&ana.error("echo", json!({ "amount": 1 })).await, &["login is privileged"]);

        assert_has(&server.error("liar", json!({})).await, &["25006"]);
        assert_has(
            &server.error("pay", json!({ "id": 1, "preview": true })).await,
            &["Did you mean `dry_run`"],
        );
        assert_eq!(
            server.json("pay", json!({ "id": 1, "dry_run": true })).await["committed"],
            false
        );
        assert!(paid(db).await.is_empty());
        assert_eq!(server.json("pay", json!({ "id": 3 })).await["rows"], json!([{ "pay": 3 }]));
        assert_eq!(paid(db).await, ["3"]);
    });
}

#[test]
fn each_login_has_its_own_list_which_is_cached_and_follows_changes() {
    on_direct_servers(async |db| {
        let (one, other) = (db.role("one", "").await, db.role("other", "").await);
        db.execute(&format!(
            "{FIXTURE}; REVOKE EXECUTE ON ALL FUNCTIONS IN SCHEMA saved FROM PUBLIC;
             GRANT EXECUTE ON FUNCTION saved.echo TO {one}; GRANT EXECUTE ON FUNCTION saved.liar TO {other}"
        ))
        .await;
        let rules = json!([
            { "who": "token:ana", "connections": { "default": "ONE" } },
            { "who": "token:ben", "connections": { "default": "OTHER" } },
        ]);
        let server = with_rules(saved(db.server()), rules);
        let server =
            server.with("ONE", db.url_as(&one).as_str()).with("OTHER", db.url_as(&other).as_str());
        let (ana, ben) = (server.called_with(ANA), server.called_with(BEN));
        for _ in 0..2 {
            assert_eq!([tool_names(&ana).await, tool_names(&ben).await], [["echo"], ["liar"]]);
            unknown(&ben, "echo", json!({ "amount": 1 })).await;
        }
        assert_eq!(server.host.connections.get(), 2);

        db.execute("CREATE FUNCTION saved.fresh() RETURNS int STABLE RETURN 1").await;
        server.host.skip_seconds(31);
        assert_eq!(tool_names(&ana).await, ["echo", "fresh"]);
        db.execute("DROP FUNCTION saved.fresh").await;
        assert_has(&ana.error("fresh", json!({})).await, &["List the tools again"]);
        assert_eq!(tool_names(&ana).await, ["echo"]);
    });
}

#[test]
fn databases_share_equal_functions_and_one_that_is_down_hides_no_other() {
    on_direct_servers(async |live| {
        let staging = Database::create(live.backend, live.pipeline).await;
        for (database, more) in
            [(live, "differs(a int)"), (&staging, "differs(a text)"), (&staging, "later()")]
        {
            database
                .execute(&format!(
                    "CREATE SCHEMA IF NOT EXISTS saved; CREATE FUNCTION saved.{more} RETURNS int STABLE RETURN 1;
                     CREATE OR REPLACE FUNCTION saved.here() RETURNS name STABLE RETURN current_database()"
                ))
                .await;
        }
        let databases =
            ["live", "staging", "down"].map(|name| json!({ "name": name, "connection": name }));
        let server = saved(live.privileged_server()).with("TOOL_GROUPS", "saved sql");
        let server = server
            .with("DATABASES", &json!(databases).to_string())
            .with("down", "postgres://a@127.0.0.1:0/b");
        let server = server.with("live", live.url.as_str()).with("staging", staging.url.as_str());

        server.sql("SELECT 1").await;
        assert_eq!(
            server.json("here", json!({ "database": "staging" })).await["rows"][0]["here"],
            staging.name
        );
        assert_eq!(server.host.connections.get(), 3);
        assert_eq!(server.json("here", json!({})).await["rows"][0]["here"], live.name);
        for (tool, names) in [
            ("here", json!(["live", "staging"])),
            ("differs", json!(["live"])),
            ("later", json!(["staging"])),
        ] {
            assert_eq!(schema_of(&server, tool).await["properties"]["database"]["enum"], names);
        }
        assert_has(&server.error("later", json!({})).await, &["`database` is required", "staging"]);
        assert_has(&server.error("here", json!({ "database": "down" })).await, &["did not answer"]);
        staging.remove().await;
    });
}

#[test]
fn the_advisors_say_why_a_function_is_left_out_and_what_public_has() {
    on_direct_servers(async |db| {
        let cases = [
            ("twice(a int)", "overloaded"),
            ("twice(a text)", "overloaded"),
            ("bare(int)", "unnamed"),
            ("half(a int, int)", "unnamed"),
            ("list_tables()", "built-in tool"),
            ("apply_migration()", "built-in tool"),
            ("ours(database text)", "clashes with database"),
            ("ours_too(\"responseFormat\" text)", "clashes with database"),
            ("twins(a_b int, ab int)", "differ only"),
            ("\"two words\"()", "its name"),
            ("odd(\"é\" int)", "name of an argument"),
            ("anything(a anyelement)", "polymorphic"),
        ];
        let create = |signature| {
            format!(
                "CREATE FUNCTION saved.{signature} RETURNS int STABLE LANGUAGE sql AS 'SELECT 1';"
            )
        };
        db.execute(&format!(
            "CREATE SCHEMA saved; GRANT CREATE ON SCHEMA saved TO PUBLIC; {} {}
             CREATE FUNCTION saved.shapeless() RETURNS record STABLE LANGUAGE sql AS 'SELECT 1, 2';
             CREATE FUNCTION saved.fired() RETURNS trigger STABLE LANGUAGE plpgsql AS 'BEGIN END';
             CREATE PROCEDURE saved.routine() LANGUAGE sql AS 'SELECT 1';
             REVOKE EXECUTE ON ALL ROUTINES IN SCHEMA saved FROM PUBLIC; {}",
            cases.map(|(signature, _)| create(signature)).concat(),
            create("fine(a int)"),
            create("open()"),
        ))
        .await;
        assert_eq!(tool_names(&saved(db.admin())).await, ["fine", "open"]);

        let check = async |server: &Server, name| {
            server.json("get_advisors", json!({ "check": name })).await["findings"].take()
        };
        assert_eq!(check(&db.server(), "saved_tool_left_out").await, json!([]));
        let server = db.server().with("SAVED_TOOLS_SCHEMA", "saved");
        let findings = check(&server, "saved_tool_left_out").await;
        let others = [("shapeless(", "record"), ("fired(", "trigger"), ("routine(", "procedure")];
        assert_eq!(findings.as_array().unwrap().len(), cases.len() + others.len());
        for (signature, reason) in cases.into_iter().chain(others) {
            let name = format!("saved.{}(", signature.split('(').next().unwrap());
            let finding = findings
                .as_array()
                .unwrap()
                .iter()
                .find(|one| one["object"].as_str().unwrap().starts_with(&name));
            assert_has(finding.unwrap()["detail"].as_str().unwrap(), &[reason]);
        }

        let open = check(&server, "saved_tools_open_to_public").await;
        assert_eq!(
            [&open[0]["object"], &open[1]["object"], &open[2]],
            [&json!("saved"), &json!("saved.open()"), &json!(null)]
        );
        for finding in open.as_array().unwrap() {
            let remediation = finding["remediation"].as_str().unwrap();
            db.execute(&remediation[remediation.find("REVOKE").unwrap()..]).await;
        }
        assert_eq!(check(&server, "saved_tools_open_to_public").await, json!([]));
    });
}

#[test]
fn no_large_enum_or_default_takes_the_other_tools_away() {
    on_direct_servers(async |db| {
        db.execute(
            "CREATE SCHEMA saved; GRANT USAGE ON SCHEMA saved TO PUBLIC; CREATE TYPE few AS ENUM ('a', 'b');
             DO $$ BEGIN
               EXECUTE format('CREATE TYPE many AS ENUM (%s)',
                 (SELECT string_agg(quote_literal('Label ' || n), ', ') FROM generate_series(1, 5000) n));
               FOR n IN 1..499 LOOP
                 EXECUTE format('CREATE FUNCTION saved.f%s(choice many, other few) RETURNS text STABLE RETURN choice::text', n);
               END LOOP;
               EXECUTE format('CREATE FUNCTION saved.a_giant(VARIADIC a text[] DEFAULT ARRAY[%L]) RETURNS int STABLE RETURN 1',
                 repeat('x', 3000000));
             END $$",
        )
        .await;
        let server = saved(db.server());
        assert_eq!(tool_names(&server).await.len(), 499);
        assert_has(&json!(*server.host.log.borrow()).to_string(), &["Only 499 of 500"]);
        let arguments = schema_of(&server, "f499").await["properties"].take();
        assert_eq!(
            (&arguments["choice"]["enum"], &arguments["other"]["enum"]),
            (&Value::Null, &json!(["a", "b"]))
        );
        let result = server.json("f499", json!({ "choice": "label 5000", "other": "a" })).await;
        assert_eq!(result["rows"][0]["f499"], "Label 5000");
        let error = server.error("f1", json!({ "choice": "none", "other": "a" })).await;
        assert_has(&error, &["Label 1", "4900 more"]);
    });
}
