//! Renames that are suspected, and those that are asked for.

use serde_json::json;

use super::{
    super::{as_superuser, sides, with_two},
    migrate, migration, script,
};
use crate::support::{assert_has, run_file, stable_dump};

const BEFORE: &str = r#"
    CREATE TYPE mood AS ENUM ('sad', 'fine'); CREATE SCHEMA archive;
    CREATE TABLE old (id serial PRIMARY KEY, mood mood DEFAULT 'sad', note text);
    CREATE TABLE t (id int REFERENCES old, mail text UNIQUE CHECK (mail <> ''), "Odd" date, age int) ;
    CREATE TABLE u (mail text REFERENCES t (mail)); CREATE INDEX by_mail ON t (lower(mail));
    CREATE TABLE p (day date, n int) PARTITION BY RANGE (day); CREATE TABLE p1 PARTITION OF p DEFAULT; CREATE INDEX p_day ON p (day);
    CREATE VIEW v AS SELECT mail, note FROM t JOIN old USING (id); GRANT SELECT ON v TO pg_monitor; GRANT UPDATE (mail) ON t TO pg_monitor;
    CREATE FUNCTION first(old) RETURNS int LANGUAGE sql AS 'SELECT 1';
    CREATE TABLE logs (id int GENERATED ALWAYS AS IDENTITY, line text);"#;
const ROWS: &str = "
    INSERT INTO old (note) VALUES ('n'); INSERT INTO t VALUES (1, 'a@b', '2031-01-01', 3);
    INSERT INTO p VALUES ('2031-01-02', 1); INSERT INTO logs (line) VALUES ('l')";

#[test]
fn what_looks_like_a_rename_waits_until_it_is_settled() {
    with_two(async |live, staging| {
        live.execute(&format!("{BEFORE}{ROWS}")).await;
        let after = [
            ("old", "new"),
            ("mail", "email"),
            ("'sad'", "'low'"),
            ("\"Odd\"", "\"Even\""),
            ("day", "at"),
            ("logs", "archive.logs"),
            ("age int", "flag bool"),
        ];
        staging
            .execute(&after.iter().fold(BEFORE.to_owned(), |sql, (old, new)| sql.replace(old, new)))
            .await;

        let result = migration(live, staging, json!({})).await;
        let renames = json!([
            "public.old=new",
            "public.logs=archive.logs",
            "public.p.day=at",
            "public.t.mail=email",
            "public.t.\"Odd\"=\"Even\"",
            "public.u.mail=email",
            "public.mood.sad=low",
        ]);
        let sorted = |list: &serde_json::Value| {
            let mut all: Vec<String> = serde_json::from_value(list.clone()).unwrap();
            all.sort();
            all
        };
        assert_eq!(sorted(&result["possible_renames"]), sorted(&renames));
        let careful = live.copy().await;
        run_file(&careful, script(&result)).unwrap();
        assert_eq!(
            careful.value("SELECT concat(t, to_regclass('new'), v) FROM t, v").await,
            "(1,a@b,2031-01-01,3,)(a@b,n)"
        );
        careful.remove().await;

        let files = "SELECT string_agg(relfilenode::text, ' ' ORDER BY oid) FROM pg_class WHERE oid > 16383 AND relkind = 'i'";
        let indexes = live.value(files).await;
        let wanted = stable_dump(staging, &["-s"]).await;
        let result = migrate(live, staging, &wanted, json!({ "renames": renames }))
            .await
            .unwrap_or_else(|fault| panic!("{fault}"));
        assert_eq!(result["possible_renames"], json!([]));
        assert_eq!(live.value(files).await, indexes, "{}", script(&result));
        let rows =
            "SELECT concat(t, new, p, logs, nextval('new_id_seq')) FROM t, new, p, archive.logs";
        assert_eq!(live.value(rows).await, "(1,a@b,2031-01-01,)(1,low,n)(2031-01-02,1)(1,l)2");
    });
}

#[test]
fn a_rename_is_read_as_people_write_it_or_refused_with_the_cause() {
    with_two(async |live, staging| {
        live.execute(r#"CREATE SCHEMA a; CREATE TABLE a."User" (id serial, mail text); INSERT INTO a."User" VALUES (1, 'x')"#).await;
        staging
            .execute(r#"CREATE SCHEMA b; CREATE TABLE b."Person" (id serial, "eMail" text)"#)
            .await;
        let server = as_superuser(live, staging);
        for (rename, cause) in [
            ("a.User", "write it as"),
            ("a.nothing=b.Person", "`from` has"),
            ("a.User=nothing", "`to` has"),
        ] {
            let asked = sides(json!({ "migration": true, "renames": [rename] }));
            assert_has(&server.error("compare_schemas", asked).await, &[rename, cause]);
        }
        assert_has(
            &server.error("compare_schemas", sides(json!({ "renames": ["a=b"] }))).await,
            &["migration: true"],
        );
        let renames = json!({ "renames": ["a.User.MAIL = eMail", " a.\"User\"=Person", "a=b"] });
        migrate(live, staging, &stable_dump(staging, &["-s"]).await, renames)
            .await
            .unwrap_or_else(|fault| panic!("{fault}"));
        assert_eq!(live.value(r#"SELECT "eMail" FROM b."Person""#).await, "x");
    });
}
