//! What a script holds back or cannot do, and how a long one is shown.

use serde_json::json;

use super::{
    super::{as_superuser, compare, serving, sides, with_two},
    listed, migration, script,
};
use crate::support::{Database, assert_has, notes, run_file, stable_dump, with_oldest_and_newest};

#[test]
fn a_step_that_loses_data_waits_with_what_needs_it_and_the_rest_runs() {
    with_two(async |live, staging| {
        live.execute(
            "CREATE TYPE gone AS ENUM ('a'); CREATE SEQUENCE counter;
             CREATE TABLE old (g gone); INSERT INTO old VALUES ('a');
             CREATE TABLE t (id int, price numeric(8, 2), code varchar(9), extra date UNIQUE);
             INSERT INTO t VALUES (1, 1.25, 'ab  ', '2031-01-01');
             CREATE VIEW prices AS SELECT price FROM t; CREATE VIEW v AS SELECT id, extra FROM t;
             CREATE FUNCTION f() RETURNS int LANGUAGE sql AS 'SELECT 1'",
        )
        .await;
        staging
            .execute(
                "CREATE TABLE t (id bigint, price int, code varchar(2), fresh bool);
                 CREATE VIEW prices AS SELECT price FROM t; CREATE VIEW v AS SELECT id FROM t;
                 CREATE VIEW old AS SELECT '\n-- migrate:down\n' AS text",
            )
            .await;
        let result = migration(live, staging, json!({})).await;
        assert_has(
            &listed(&result, "held_back").join("\n"),
            &[
                "table public.old: Every row",
                "column public.t.extra: Every value",
                "column public.t.price: Whatever the new type",
                "column public.t.code: The new type is shorter",
                "sequence public.counter",
                "type public.gone: It waits for the table public.old",
                "view public.old: It waits for the table public.old",
                "constraint t_extra_key on public.t: It waits",
            ],
        );
        assert_has(
            script(&result),
            &["\n-- DROP TABLE public.old;\n", "\nDROP FUNCTION public.f();\n"],
        );
        assert!(!script(&result).contains("\nDROP VIEW public.prices"), "{}", script(&result));
        let applied = live
            .admin()
            .json("apply_migration", json!({ "name": "one", "sql": script(&result) }))
            .await;
        assert!(!notes(&applied).contains("down"), "{applied}");
        assert_eq!(
            live.value("SELECT concat(t, old, pg_typeof(id)) FROM t, old").await,
            r#"(1,1.25,"ab  ",2031-01-01,)(a)bigint"#
        );

        run_file(live, script(&migration(live, staging, json!({ "allow_data_loss": true })).await))
            .unwrap();
        // Only one of them has a ledger, which the comparison leaves out.
        assert_eq!(compare(&as_superuser(live, staging)).await["equal"], true);
        let again = migration(live, staging, json!({})).await;
        assert_eq!((script(&again), &again["equal"]), ("", &json!(true)));
    });
}

#[test]
fn what_cannot_be_done_is_listed_and_the_rest_runs() {
    with_oldest_and_newest(async |older, newer| {
        let (live, staging) =
            (Database::create(older, true).await, Database::create(newer, true).await);
        let stranger = staging.role("stranger", "").await;
        live.execute(
            "CREATE TABLE t (a int, b int); INSERT INTO t VALUES (1, 2); CREATE TABLE p (k int);
             CREATE TABLE emptied (a int); INSERT INTO emptied VALUES (1); DELETE FROM emptied",
        )
        .await;
        staging
            .execute(&format!(
                "CREATE TABLE t (b int, a int, must text NOT NULL UNIQUE); CREATE TABLE emptied (a int, must int NOT NULL);
                 CREATE TABLE p (k int) PARTITION BY LIST (k); CREATE TABLE p1 PARTITION OF p DEFAULT;
                 CREATE TABLE fresh (id int PRIMARY KEY); ALTER TABLE fresh OWNER TO {stranger}; GRANT SELECT ON t TO {stranger}, PUBLIC;
                 CREATE POLICY own ON t TO {stranger} USING (true);
                 CREATE FUNCTION call() RETURNS text LANGUAGE sql AS $$SELECT 'postgres://ana:hunter2hunter2@db/x'$$"
            ))
            .await;
        let result = migration(&live, &staging, json!({ "allow_data_loss": true })).await;
        let cannot = listed(&result, "cannot").join("\n");
        assert_has(
            &cannot,
            &[
                "table public.t: The order of its columns",
                "column public.t.must: It is new and NOT NULL",
                "table public.p: Its partitioning differs",
                &format!("role {stranger}: It does not exist"),
                "policy own on public.t",
                "function public.call(): It holds a secret",
            ],
        );
        assert!(!cannot.contains("emptied") && !result.to_string().contains("hunter2"), "{result}");
        run_file(&live, script(&result)).unwrap();
        let state = "SELECT concat(t, to_regclass('fresh'), has_table_privilege('public', 't', 'SELECT')) FROM t";
        assert_eq!(live.value(state).await, "(1,2,)fresht");
        futures::join!(live.remove(), staging.remove());
    });
}

#[test]
fn nothing_is_dropped_or_named_that_a_login_could_not_read() {
    with_two(async |live, staging| {
        let shared = "CREATE TABLE t (a int, b int); CREATE VIEW private_view AS SELECT a FROM t;";
        live.execute(&format!("{shared} CREATE TABLE private_old (x int)")).await;
        staging
            .execute(
                "CREATE TABLE t (a bigint, b bigint); CREATE VIEW private_view AS SELECT a FROM t;
                 CREATE TABLE private_new (x int); CREATE VIEW open AS SELECT 1 AS one WHERE EXISTS (SELECT FROM private_new)",
            )
            .await;
        let clerk = live.role("clerk", "").await;
        live.execute(&format!("GRANT SELECT ON t TO {clerk}")).await;
        staging.execute(&format!("GRANT SELECT ON t, open TO {clerk}")).await;
        let server = serving(&live.url_as(&clerk), &staging.url_as(&clerk));
        let result = server
            .json("compare_schemas", sides(json!({ "migration": true, "allow_data_loss": true })))
            .await;
        assert_has(
            &listed(&result, "cannot").join("\n"),
            &[
                "column public.t.a: Something that the login cannot read",
                "view public.open: It needs something",
                "objects 3",
            ],
        );
        assert!(
            !result.to_string().contains("private_old")
                && !result.to_string().contains("private_view"),
            "{result}"
        );
        assert_eq!((&result["complete"], &result["equal"]), (&json!(false), &json!(false)));
        run_file(live, script(&result)).unwrap();
        assert_eq!(
            live.value("SELECT concat(pg_typeof(max(a)), pg_typeof(max(b))) FROM t, private_old")
                .await,
            "integerbigint"
        );
    });
}

#[test]
fn with_one_schema_a_view_in_another_comes_back_as_it_was() {
    with_two(async |live, staging| {
        live.execute(
            "CREATE TABLE t (a int); CREATE SCHEMA reports; CREATE VIEW reports.v AS SELECT a FROM t;
             GRANT SELECT ON reports.v TO pg_monitor; COMMENT ON VIEW reports.v IS 'x'",
        )
        .await;
        staging.execute("CREATE TABLE t (a bigint)").await;
        let before = stable_dump(live, &["-s", "-n", "reports"]).await;
        run_file(live, script(&migration(live, staging, json!({ "schema": "public" })).await))
            .unwrap();
        assert_eq!(stable_dump(live, &["-s", "-n", "reports"]).await, before);
        assert_eq!(live.value("SELECT pg_typeof(max(a)) FROM reports.v").await, "bigint");
    });
}

#[test]
fn a_long_script_comes_in_numbered_parts_that_join_up() {
    with_two(async |live, staging| {
        let tables: String = (0..40)
            .map(|n| format!("CREATE TABLE t{n} (id serial PRIMARY KEY, \"é\" text);"))
            .collect();
        let body = "-- \"é\" \n".repeat(900);
        staging
            .execute(&format!(
                "{tables} CREATE FUNCTION f() RETURNS int LANGUAGE sql AS '{body} SELECT 1'"
            ))
            .await;
        let (server, mut whole) =
            (as_superuser(live, staging).with("MAX_OUTPUT_CHARS", "12000"), String::new());
        let asked = |offset: u64| sides(json!({ "migration": true, "offset": offset }));
        let first = server.json("compare_schemas", asked(0)).await;
        let parts = first["parts"].as_u64().unwrap();
        for offset in 0..parts {
            let part = server.json("compare_schemas", asked(offset)).await;
            assert_eq!((&part["truncated"], &part["checksum"]), (&json!(true), &first["checksum"]));
            whole += script(&part);
        }
        assert_has(
            &server.text("compare_schemas", asked(1)).await,
            &[&format!("Part 2 of {parts}"), "offset: 2"],
        );
        assert_has(&server.error("compare_schemas", asked(parts)).await, &["past the end"]);
        run_file(live, &whole).unwrap();
        assert_eq!(stable_dump(live, &["-s"]).await, stable_dump(staging, &["-s"]).await);
    });
}

#[test]
fn a_sequence_that_is_made_again_goes_on_counting() {
    with_two(async |live, staging| {
        live.execute("CREATE TABLE t (a serial, b int); INSERT INTO t (b) VALUES (70), (90); DELETE FROM t WHERE a = 2").await;
        staging.execute("CREATE TABLE t (a int GENERATED ALWAYS AS IDENTITY, b serial)").await;
        run_file(live, script(&migration(live, staging, json!({})).await)).unwrap();
        assert_eq!(live.value("INSERT INTO t DEFAULT VALUES RETURNING t").await, "(3,71)");
    });
}
