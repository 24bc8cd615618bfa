//! Files as runners, generators and pg_dump write them.

use serde_json::json;

use super::{LEDGER, admin, entries, migration, named, nothing_was_kept, with};
use crate::support::{
    assert_has, notes, on_direct_servers, on_every_backend, on_real_servers, pg_dump, stable_dump,
};

/// Each adds 1 and then 10. Whatever must not run adds 1000.
const FILES: [&str; 8] = [
    "-- +goose NO TRANSACTION\n-- +goose Up\n{1};\n-- +goose StatementBegin\nDO $$ BEGIN\n-- +goose Down\n{10}; END $$\n\
     -- +goose StatementEnd\n\n-- +goose Down\n{1000};\n",
    "-- migrate:up transaction:false\n{1};\n{10}\n-- migrate:down\n{1000};",
    "{1};\n{10};\n---- create above / drop below ----\n{1000};",
    "# It's the first\n# --- !Ups\n{1};\nDO $$ BEGIN {10};; END $$;\n# --- !Downs\n{1000};",
    "--liquibase formatted sql\n--changeset a:1\n{1}\n--rollback {1000};\n--changeset a:2 dbms:oracle\n{1000};\n\
     --changeset a:3 endDelimiter:/\nDO 'BEGIN {10}; END'\n/\n",
    "START TRANSACTION;\n\nDO $EF$\nBEGIN\n    {1};\nEND $EF$;\nCOMMIT;\n\nSTART TRANSACTION;\n{10};\nCOMMIT;\n",
    "-- Deploy shop:tally to pg\n\\set ON_ERROR_STOP on\nBEGIN;\n{1};--> statement-breakpoint\n{10};\nCOMMIT;",
    "SET lock_timeout = 0;\nCOPY tally (n) FROM stdin;\n1\n\\N\n\\.\n{10};",
];

const DUMPED: &str = r#"
    CREATE TYPE mood AS ENUM ('up', 'down'); CREATE TABLE empty (a int, b text); CREATE TABLE bare (); INSERT INTO bare DEFAULT VALUES;
    CREATE TABLE "Odd; (one)" (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, body text, bytes bytea, tags text[], doc json,
                      mood mood, flags bit(2), twice int GENERATED ALWAYS AS (id * 2) STORED);
    INSERT INTO "Odd; (one)" (body, bytes, tags, doc, mood, flags)
    SELECT body, '\x005c27', ARRAY[body, NULL], json_build_object('a', body), 'up', '10'
    FROM unnest(ARRAY[NULL, '', '\N', '\.', 'it''s \u00e9 é 😀 \', E'a\tb\r\n\\.\n\b\f\013', '-- +goose Down', '$$; COMMIT; /*']) body;
    CREATE TABLE line (parent int REFERENCES "Odd; (one)" DEFERRABLE INITIALLY DEFERRED); INSERT INTO line VALUES (1), (NULL);
    CREATE FUNCTION late() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM line';
    CREATE VIEW kept AS TABLE line"#;

#[test]
fn a_runners_file_applies_its_up_half_through_either_tool() {
    on_every_backend(async |db| {
        db.execute("CREATE TABLE tally (n int)").await;
        let server = admin(db);
        for (index, file) in FILES.iter().enumerate() {
            let add = |sql: String, n| {
                sql.replace(&format!("{{{n}}}"), &format!("INSERT INTO tally VALUES ({n})"))
            };
            let sql = [1, 10, 1000].into_iter().fold(file.to_string(), add);
            let name = format!("file_{index}");
            let saved = format!("\u{feff}{}", sql.replace('\n', ["\r\n", "\r"][index % 2]));
            let result =
                server.json("apply_migration", json!({ "name": name, "sql": saved })).await;
            assert_eq!(notes(&result).contains("down half"), file.contains("{1000}"), "{file}");
            let again = server.json("apply_migration", json!({ "name": name, "sql": sql })).await;
            assert_eq!(again["already_applied"], true);
            assert!(notes(&server.sql(&sql).await).ends_with(&notes(&result)));
        }
        assert_eq!(db.value("SELECT sum(n) FROM tally").await, (FILES.len() * 22).to_string());
    });
}

#[test]
fn a_dump_restores_what_was_dumped_with_its_ledger() {
    on_direct_servers(async |db| {
        let server = admin(db);
        server.json("apply_migration", migration(DUMPED)).await;
        let state = async || stable_dump(db, &["-N", &format!("\"{LEDGER}\"")]).await;
        let (before, whole) = (state().await, pg_dump(db, &[]).await);
        let (schema, data) = (pg_dump(db, &["-s"]).await, pg_dump(db, &["-a"]).await);
        let cleaning = pg_dump(db, &["--clean", "--if-exists"]).await;
        assert_has(
            &server.error("apply_migration", named("over", &whole)).await,
            &["--exclude-schema"],
        );
        let creating = pg_dump(db, &["--create"]).await;
        assert_has(&server.error("apply_migration", named("over", &creating)).await, &["--create"]);
        server.json("apply_migration", named("cleaning", &cleaning)).await;
        assert_eq!((state().await, entries(db).await), (before.clone(), "2".into()));

        for parts in [
            vec![whole.clone()],
            vec![whole.replace('\n', "\r\n")],
            vec![whole.replace('\n', "\r")],
            vec![schema, data],
        ] {
            db.execute(&format!(
                "DROP SCHEMA \"{LEDGER}\" CASCADE; DROP TABLE empty, bare, \"Odd; (one)\", line CASCADE; DROP TYPE mood; DROP FUNCTION late"
            ))
            .await;
            for sql in &parts {
                server.json("apply_migration", with(migration(sql), "dry_run", true)).await;
                let result = server.json("apply_migration", migration(sql)).await;
                assert_has(&notes(&result), &["timeout to 0 was ignored"]);
            }
            assert_eq!(state().await, before);
            assert_eq!(entries(db).await, (1 + parts.len()).to_string());
        }
    });
}

#[test]
fn a_dump_with_the_roles_of_another_server_is_told_how_to_leave_them_out() {
    on_direct_servers(async |db| {
        let (login, other) = (db.role("migrator", "").await, db.role("other", "").await);
        db.execute(&format!(
            "GRANT CREATE ON DATABASE {} TO {login}; GRANT CREATE ON SCHEMA public TO {login};
             CREATE TABLE made (n int); ALTER TABLE made OWNER TO {other}",
            db.name
        ))
        .await;
        let whole = pg_dump(db, &["-t", "made"]).await;
        let bare = pg_dump(db, &["-t", "made", "--no-owner", "--no-privileges"]).await;
        db.execute("DROP TABLE made").await;
        let server = db.server_as(&login).with("ALLOW_WRITES", "true").with("NTL_SCHEMA", LEDGER);
        for (sql, code) in [(whole.replace(&other, "absent"), "42704"), (whole, "42501")] {
            assert_has(
                &server.error("apply_migration", migration(&sql)).await,
                &[code, "--no-owner"],
            );
            nothing_was_kept(db).await;
        }
        server.json("apply_migration", migration(&bare)).await;
        assert_eq!(db.value("SELECT count(*) FROM made").await, "0");
    });
}

#[test]
fn a_file_that_cannot_apply_is_told_where_and_what_to_do() {
    on_every_backend(async |db| {
        db.execute("CREATE TYPE mood AS ENUM ('up')").await;
        for (sql, expected) in [
            (
                "BEGIN;\rALTER TYPE mood ADD VALUE 'new';\rCOMMIT;\rBEGIN;\rSELECT 'new'::mood;\rCOMMIT;",
                &["55P04", "LINE 6: SELECT", "after the COMMIT at line 4"][..],
            ),
            ("ALTER TYPE mood ADD VALUE 'new';\nSELECT 'new'::mood", &["before line 3"]),
            ("CREATE INDEX CONCURRENTLY ON made (n)", &["starts at line 2", "transaction: false"]),
            ("COPY made FROM stdin;\n1\nx\n\\.", &["22P02", "LINE 4: x"]),
            ("COPY made FROM stdin (FORMAT csv);\n1\n\\.", &["nothing was run", "--inserts"]),
            ("\\i other.sql", &["nothing was run", "psql", "LINE 2"]),
            ("SELECT 'open", &["unterminated quoted string at or near \"'open\""]),
        ] {
            for dry_run in [true, false] {
                let arguments = migration(&format!("CREATE TABLE made (n int);\n{sql}"));
                assert_has(
                    &admin(db).error("apply_migration", with(arguments, "dry_run", dry_run)).await,
                    expected,
                );
            }
        }
        let only_down = migration("-- +goose Down\nCREATE TABLE made ()");
        assert_has(&admin(db).error("apply_migration", only_down).await, &["only a down half"]);
        nothing_was_kept(db).await;
    });
}

#[test]
fn boilerplate_lifts_no_limit_and_does_not_outlast_the_call() {
    on_real_servers(async |db| {
        let server = admin(db);
        let show = "SELECT current_setting('lock_timeout') || current_setting('statement_timeout') || \
                    current_setting('search_path') || current_setting('row_security') AS all";
        let usual = server.sql_value(show).await;
        let dump = "SET statement_timeout = 0; SET lock_timeout = 0; SET transaction_timeout = 0; SET row_security = off;
                    SELECT pg_catalog.set_config('search_path', '', false)";
        let replies = server.sql_batch(&[&format!("{dump}; {show}"), show]).await;
        let shown = |index: usize| &replies[index]["structuredContent"]["rows"][0]["all"];
        assert_eq!((shown(0), shown(1)), (&json!("3s15soff"), &usual));
        for (set, value) in [("LOCAL lock_timeout = 0", "0"), ("lock_timeout = '9s'", "9s")] {
            assert_eq!(server.sql_value(&format!("SET {set}; SHOW lock_timeout")).await, value);
        }

        // A dry run goes in batches, and a later one is read as the first was.
        let sql = format!(
            "SET standard_conforming_strings = off; SET NAMES 'LATIN1'; {} SELECT 1 / (length('é\\') = 2)::int",
            "SELECT 1;".repeat(60)
        );
        server.json("apply_migration", with(migration(&sql), "dry_run", true)).await;
    });
}

#[test]
fn what_would_run_otherwise_than_in_its_own_tool_is_refused() {
    on_direct_servers(async |db| {
        db.execute(
            "CREATE TABLE t AS SELECT 1 AS n; CREATE RULE r AS ON INSERT TO t DO INSTEAD NOTHING",
        )
        .await;
        let copy = "COPY public.t (n) FROM stdin;\n2\n\\.\n";
        let guarded = "--liquibase formatted sql\n--changeset a:1\n--preconditions onFail:HALT\n\
                       --precondition-sql-check expectedResult:0 SELECT count(*) FROM t\nDROP TABLE t;";
        for (sql, reason) in [(copy, "DISABLE RULE"), (guarded, "LINE 4: --precondition-sql-check")]
        {
            assert_has(&admin(db).error("apply_migration", migration(sql)).await, &[reason]);
            assert_has(&admin(db).sql_error(sql).await, &[reason]);
        }
        admin(db).sql(&format!("ALTER TABLE t DISABLE RULE r;\n{copy}")).await;
        assert_eq!(db.column("TABLE t").await, ["1", "2"]);
    });
}
