//! The judge is psql: logged in as the role, it reads all that it can, and must find no planted value.

mod limits;
mod rights;

use std::{collections::BTreeMap, process::Command};

use serde_json::{Value, json};

use super::each;
use crate::support::{Database, Server, assert_has, on_direct_servers, on_real_servers};

const ROUTES: &str = include_str!("routes.sql");
/// These are all that is harmless in `routes.sql`.
const HARMLESS: &str = "computed.b copied.a events.id events.sort events_low.id events_low.sort events_lowest.id \
    events_lowest.sort events_rest.id events_rest.sort filtered.a filtered.b grouped.b grouped.c how_many() joined.b \
    logins.how notes.id odd.id parties.id people.email_template people.id people.plan people.plan_code people.settings \
    persons.id persons.sort pg_stats recursing.b renamed.:d renamed.a unioned.a unnested.c whole.id wrapped.a written.b";

#[test]
fn the_sql_closes_every_route_and_nothing_else() {
    on_direct_servers(async |db| {
        db.execute(ROUTES).await;
        let (reader, app) = (db.role("analyst", "").await, db.role("app", "").await);
        db.execute(&format!(
            r#"GRANT USAGE ON SCHEMA "Back Office" TO {reader}, {app};
               GRANT SELECT ON ALL TABLES IN SCHEMA public, "Back Office" TO {reader}, {app};
               REVOKE EXECUTE ON ALL FUNCTIONS IN SCHEMA public FROM PUBLIC;
               GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA public TO {reader}, {app};
               ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO {reader}, {app}"#
        ))
        .await;
        let before = read_as(db, &app);
        assert_eq!(read_as(db, &reader), before);
        assert!(leaks(&before).len() > 35 && leaks(&before).contains(&"pg_stats"), "{before:?}");

        // The reader finds the same by itself as a superuser does for it.
        let asked = json!({ "role": reader });
        let found = search(&db.server_as(&reader), asked.clone()).await;
        assert_eq!(found["sql"], search(&db.privileged_server(), asked.clone()).await["sql"]);
        assert_eq!(found["obstacles"], json!([]));
        assert_eq!(
            findings(&found),
            [
                "events.payload email",
                "notes.body email",
                "odd.list email",
                "odd.composite$.holder email",
                "odd.words email",
                "odd.packed$.to email",
                "parties.reach email",
                "people.E mail email",
                "people.kontakt email",
                "people.first_name person's name",
                "people.profile$.billing.phone phone",
                "people.profile$.*.email email",
                "people.by_member$.* email",
                "persons.surname person's name",
                "written.a email",
            ]
        );
        let text = db.server_as(&reader).text("find_personal_data", asked.clone()).await;
        assert!(!is_planted(&text), "{text}");
        assert_has(
            &text,
            &[
                "`public.people.kontakt`: email, by 3 of 3 values. Open: table, `view public.whole (a)`",
                "`generated column public.people (domain)`, `foreign key public.logins (who)`",
                "`partition \"Back Office\".events_rest`",
                "`child public.persons`",
                "`materialized view public.computed (a)`",
                "`function public.indirect()`",
                "statistics.",
            ],
        );

        db.execute(found["sql"].as_str().unwrap()).await;
        let after = read_as(db, &reader);
        assert_eq!(leaks(&after), [""; 0]);
        assert_eq!(Vec::from_iter(after.keys()), Vec::from_iter(HARMLESS.split(' ')));
        assert_eq!(read_as(db, &app), before);
        for server in [db.server_as(&reader), db.privileged_server()] {
            let again = search(&server, asked.clone()).await;
            assert_eq!([&again["open_routes"], &again["sql"]], [&json!(0), &json!("")], "{again}");
            assert_has(
                &server.text("find_personal_data", asked.clone()).await,
                &["Nothing is left"],
            );
        }
        db.execute(
            "CREATE TABLE events_next PARTITION OF events FOR VALUES FROM (50) TO (60);
                    INSERT INTO events VALUES (55, 'planted@m.example')",
        )
        .await;
        assert_eq!(leaks(&read_as(db, &reader)), [""; 0]);
    });
}

#[test]
fn without_a_role_it_lists_what_any_may_be_granted() {
    on_real_servers(async |db| {
        db.execute(ROUTES).await;
        let found = search(&db.server(), json!({})).await;
        let role = db.role("later", "").await;
        let mut script = format!(r#"GRANT USAGE ON SCHEMA "Back Office" TO {role};"#);
        for relation in found["relations"].as_array().unwrap() {
            for column in relation["readable"].as_array().unwrap() {
                script += &format!(
                    "GRANT SELECT ({column}) ON {} TO {role};",
                    relation["table"].as_str().unwrap()
                );
            }
        }
        for routine in each(&found["routines"], "routine") {
            script += &format!("REVOKE EXECUTE ON ROUTINE {routine} FROM PUBLIC;");
        }
        db.execute(&script).await;
        let after = read_as(db, &role);
        assert_eq!(leaks(&after), [""; 0]);
        assert_eq!(Vec::from_iter(after.keys()), Vec::from_iter(HARMLESS.split(' ')));
    });
}

#[test]
fn hide_and_keep_correct_it() {
    on_real_servers(async |db| {
        db.execute(
            r#"CREATE SCHEMA other; CREATE TABLE other.staff (email text);
               CREATE TABLE staff (id int, email text, "Pay.Grade" int) PARTITION BY LIST (id);
               CREATE TABLE staff_all PARTITION OF staff DEFAULT;
               CREATE TABLE diary (day date, entry text);
               CREATE VIEW ranks AS SELECT email AS a, "Pay.Grade" > 3 AS b FROM staff"#,
        )
        .await;
        let server = db.server();
        let asked = json!({ "hide": ["Staff.\"Pay.Grade\"", " diary "], "keep": ["public.staff.email", "diary.day"] });
        assert_eq!(
            withheld(&search(&server, asked).await),
            ["diary.entry", "ranks.b", "staff.Pay.Grade", "staff.email", "staff_all.Pay.Grade"]
        );
        for (name, says) in [
            ("staff.email", "one of `other.staff.email`, `public.staff.email`"),
            ("diary.entyr", "Did you mean `public.diary.entry`"),
            ("entry", "Did you mean `public.diary.entry`"),
        ] {
            assert_has(
                &server.error("find_personal_data", json!({ "keep": [name] })).await,
                &[says],
            );
        }
        assert_has(
            &server.error("find_personal_data", json!({ "schema": "othr" })).await,
            &["Did you mean other"],
        );
        assert_has(
            &server.error("find_personal_data", json!({ "role": "no one" })).await,
            &["no role"],
        );
    });
}

/// Calls the tool with time enough for a busy machine, and checks that it gives no value away.
async fn search(server: &Server, mut arguments: Value) -> Value {
    arguments["seconds"] = json!(60);
    let found = server.json("find_personal_data", arguments).await;
    assert!(!is_planted(&found.to_string()), "{found}");
    found
}

/// Gives each finding as `table.column$.path kind`.
fn findings(found: &Value) -> Vec<String> {
    let line = |finding: &Value| {
        let [table, column, path, kind] = ["table", "column", "path", "kind"]
            .map(|key| finding[key].as_str().unwrap_or_default());
        format!("{}.{column}{path} {kind}", table.trim_start_matches("public."))
    };
    found["findings"].as_array().unwrap().iter().map(line).collect()
}

/// Gives each withheld column as `table.column`, in order.
fn withheld(found: &Value) -> Vec<String> {
    let mut columns = Vec::new();
    for relation in found["relations"].as_array().unwrap() {
        let names =
            relation["withheld"].as_array().unwrap().iter().map(|name| name.as_str().unwrap());
        columns.extend(names.map(|name| format!("{}.{name}", relation["name"].as_str().unwrap())));
    }
    columns.sort();
    columns
}

/// Gives all that psql can read as the role, by the place where it is.
fn read_as(db: &Database, role: &str) -> BTreeMap<String, String> {
    let mut psql = Command::new("psql");
    psql.args(["-XAtq", "-c", include_str!("read_all.sql"), db.url_as(role).as_str()]);
    let output = psql.output().expect("psql is on the PATH");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let text = String::from_utf8(output.stdout).unwrap();
    let lines = text.lines().filter_map(|line| line.split_once('='));
    lines.map(|(place, found)| (place.into(), found.into())).collect()
}

fn leaks(read: &BTreeMap<String, String>) -> Vec<&str> {
    read.iter().filter(|(_, found)| is_planted(found)).map(|(place, _)| place.as_str()).collect()
}

fn is_planted(text: &str) -> bool {
    text.to_lowercase().contains("planted") || text.contains("5550199")
}
