//! The tables in which the application's own runners keep their history.

use serde_json::{Value, json};

use crate::support::{Database, Server, assert_has, notes, on_newest_server, stable_dump};

/// Each runner's table with its rows, and then its latest entry and one that failed.
const RUNNERS: [(&str, &str, &str, Option<&str>); 14] = [
    ("Rails or dbmate", "schema_migrations (version varchar PRIMARY KEY) <- ('20310101000000'), ('9')", "20310101000000", None),
    ("golang-migrate", "schema_migrations (version bigint, dirty bool) <- (7, true)", "7", Some("7")),
    ("Supabase", "schema_migrations (version text, statements text[], name text) <- ('1', '{}', 'a'), ('2', '{}', 'b')", "2", None),
    ("Ecto", "schema_migrations (version bigint, inserted_at timestamp) <- (10, now()), (9, now())", "10", None),
    (
        "Prisma",
        "_prisma_migrations (migration_name text, started_at timestamptz, finished_at timestamptz, rolled_back_at timestamptz)
         <- ('a', '2031-01-01', now(), NULL), ('b', '2031-01-02', NULL, NULL), ('undone', '2031-01-03', NULL, now())",
        "b",
        Some("b"),
    ),
    (
        "Flyway",
        "flyway_schema_history (installed_rank int, version text, description text, installed_on timestamp, success bool)
         <- (1, '1.9', 'a', now(), false), (2, '1.10', 'b', now(), true)",
        "1.10",
        Some("1.9"),
    ),
    (
        "Liquibase",
        "databasechangelog (id text, author text, filename text, dateexecuted timestamp, orderexecuted int, exectype text)
         <- ('1', 'ana', 'a.xml', now(), 1, 'FAILED'), ('2', 'ana', 'a.xml', now(), 2, 'EXECUTED')",
        "a.xml::2::ana",
        Some("a.xml::1::ana"),
    ),
    ("Alembic", "alembic_version (version_num varchar(32)) <- ('ae1027a6acf')", "ae1027a6acf", None),
    ("Django", "django_migrations (id int, app text, name text, applied timestamptz) <- (1, 'z', '0001', now()), (2, 'auth', '0001', now())", "auth.0001", None),
    (
        "goose",
        "goose_db_version (id int, version_id bigint, is_applied bool, tstamp timestamp)
         <- (1, 0, true, now()), (2, 5, true, now()), (3, 6, true, now()), (4, 6, false, now())",
        "5",
        None,
    ),
    ("Knex", "knex_migrations (id int, name text, batch int, migration_time timestamptz) <- (1, 'b.js', 1, now()), (2, 'a.js', 2, now())", "a.js", None),
    ("Drizzle", "__drizzle_migrations (id int, hash text, created_at bigint) <- (1, 'ff', 1), (2, 'aa', 2)", "aa", None),
    ("Diesel", "__diesel_schema_migrations (version varchar(50), run_on timestamp) <- ('1', now()), ('2', now())", "2", None),
    ("sqlx", "_sqlx_migrations (version bigint, description text, installed_on timestamptz, success bool) <- (1, 'a', now(), true), (2, 'b', now(), false)", "2", Some("2")),
];

fn setting_up(table: &str) -> String {
    let (definition, rows) = table.split_once("<-").unwrap();
    format!(
        "CREATE TABLE {definition}; INSERT INTO {} VALUES {rows}",
        definition.split(' ').next().unwrap()
    )
}

#[test]
fn each_runners_latest_and_failed_entries_are_listed() {
    on_newest_server(async |db| {
        for (runner, table, latest, failed) in RUNNERS {
            db.execute(&format!(
                "DROP SCHEMA public CASCADE; CREATE SCHEMA public; {}",
                setting_up(table)
            ))
            .await;
            let result = db.server().json("list_migrations", json!({})).await;
            let [history] = &result["histories"].as_array().unwrap()[..] else {
                panic!("{result}")
            };
            assert_eq!(
                (&history["runner"], &history["latest"][0]["id"], &history["failed"][0]["id"]),
                (&json!(runner), &json!(latest), &json!(failed))
            );
        }
        assert_has(
            &db.server().text("list_migrations", json!({})).await,
            &["sqlx", "**Failed or dirty:** 2", "through this server"],
        );
        let stranger =
            db.server_as(&db.role("stranger", "").await).json("list_migrations", json!({})).await;
        assert_eq!(stranger["histories"], Value::Null);
    });
}

#[test]
fn a_comparison_names_the_entries_that_one_side_lacks_and_nothing_writes_to_them() {
    on_newest_server(async |live| {
        let (staging, empty) = (live.copy().await, live.copy().await);
        let rails = |from, to| {
            format!(
                "CREATE TABLE schema_migrations AS SELECT n::text AS version FROM generate_series({from}, {to}) n"
            )
        };
        live.execute(&rails(1, 1107)).await;
        staging.execute(&rails(2, 1120)).await;
        let serving = |other: &Database| {
            let names = r#"[{"name": "live", "connection": "LIVE"}, {"name": "other", "connection": "OTHER"}]"#;
            let server = Server::without_database()
                .with("DATABASES", names)
                .with("ALLOW_PRIVILEGED_LOGIN", "true");
            server.with("LIVE", live.url.as_str()).with("OTHER", other.url.as_str())
        };
        let result = serving(&staging)
            .json("compare_schemas", json!({ "from": "live", "to": "other" }))
            .await;
        assert_has(
            &notes(&result),
            &["other lacks `1`", "live lacks `1108`, `1109`", "and 3 more"],
        );
        assert_eq!(
            (&result["equal"], &result["histories"][0]["only_in_to_count"]),
            (&json!(true), &json!(13))
        );

        let asked =
            json!({ "from": "live", "to": "other", "migration": true, "allow_data_loss": true });
        let result = serving(&empty).json("compare_schemas", asked).await;
        assert_eq!(
            (&result["statement_count"], &result["cannot"][0]["name"]),
            (&json!(0), &json!("public.schema_migrations"))
        );

        let rows = stable_dump(live, &["-t", "schema_migrations"]).await;
        let applied = live
            .admin()
            .json("apply_migration", json!({ "name": "one", "sql": "CREATE TABLE t ()" }))
            .await;
        assert_has(&notes(&applied), &["Rails", "will not know"]);
        assert_eq!(stable_dump(live, &["-t", "schema_migrations"]).await, rows);
        assert_eq!(
            live.server().json("list_migrations", json!({})).await["histories"][0]["count"],
            1107
        );
        futures::join!(staging.remove(), empty.remove());
    });
}
