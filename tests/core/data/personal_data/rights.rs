//! What a role has by other means than its own grants is reported, and left alone.

use serde_json::json;

use super::{each, findings, leaks, read_as, search};
use crate::support::{assert_has, notes, on_direct_servers, on_servers_with};

const PEOPLE: &str = "CREATE TABLE people AS SELECT n AS id, 'Planted' AS surname FROM generate_series(1, 9) n; ANALYZE people;";

#[test]
fn public_and_memberships_stand_in_the_way() {
    on_direct_servers(async |db| {
        let team = db.role("team", "").await;
        let role = db.role("analyst", &format!("NOINHERIT IN ROLE {team}, pg_monitor")).await;
        db.execute(&format!(
            "{PEOPLE}
             CREATE VIEW for_all AS TABLE people; GRANT SELECT ON for_all TO PUBLIC;
             CREATE VIEW in_part AS TABLE people; GRANT SELECT (id) ON in_part TO PUBLIC;
             CREATE VIEW for_team AS TABLE people; GRANT SELECT (surname) ON for_team TO {team};
             CREATE VIEW own AS TABLE people; ALTER VIEW own OWNER TO {role};
             CREATE FUNCTION anyone() RETURNS text LANGUAGE sql SECURITY DEFINER AS 'SELECT max(surname) FROM public.people';
             GRANT SELECT ON people TO {role}"
        ))
        .await;
        let server = db.privileged_server();
        let found = search(&server, json!({ "role": role.to_uppercase() })).await;
        let sql = format!(
            "REVOKE SELECT ON public.people FROM {role}; GRANT SELECT (id) ON public.people TO {role};"
        );
        assert_eq!(found["sql"], sql);
        assert_eq!(
            each(&found["obstacles"], "through"),
            [&role, &team, "PUBLIC", "pg_read_all_stats"]
        );
        assert_eq!(found["obstacles"][2]["objects"], json!(["public.for_all", "public.anyone()"]));
        db.execute(&sql).await;
        let text = server.text("find_personal_data", json!({ "role": role })).await;
        assert_has(&text, &[": 5. No change to its own grants closes them."]);

        let reads_all = search(&server, json!({ "role": format!("{}_reader", db.name) })).await;
        assert_eq!(each(&reads_all["obstacles"], "through"), ["pg_read_all_data", "PUBLIC"]);
        let superuser = search(&server, json!({ "role": db.url.username() })).await;
        assert_has(&superuser["obstacles"][0].to_string(), &["A superuser reads everything"]);
    });
}

#[test]
fn a_grant_is_taken_back_by_whoever_made_it_and_none_is_widened() {
    on_direct_servers(async |db| {
        let (role, lead) = (db.role("analyst", "").await, db.role("lead", "").await);
        db.execute(&format!(
            "{PEOPLE}
             GRANT SELECT ON people TO {lead} WITH GRANT OPTION; SET ROLE {lead}; GRANT SELECT ON people TO {role}; RESET ROLE;
             CREATE VIEW in_part AS SELECT *, id AS ungranted FROM people; GRANT SELECT (id, surname) ON in_part TO {role};
             CREATE SCHEMA closed; CREATE TABLE closed.copy AS TABLE people; ANALYZE closed.copy; GRANT SELECT ON closed.copy TO {role}"
        ))
        .await;
        let found = search(&db.privileged_server(), json!({ "role": role })).await;
        assert_eq!(found["findings"][0]["routes"], json!(["statistics"]));
        db.execute(found["sql"].as_str().unwrap()).await;
        let after = read_as(db, &role);
        assert_eq!(Vec::from_iter(after.keys()), ["in_part.id", "people.id", "pg_stats"]);
        assert_eq!(leaks(&after), [""; 0]);
        assert_eq!(leaks(&read_as(db, &lead)), ["people.surname", "pg_stats"]);
    });
}

#[test]
fn a_reader_finds_what_views_show_of_tables_that_it_cannot_read() {
    on_direct_servers(async |db| {
        let role = db.role("analyst", "").await;
        db.execute(&format!(
            "{PEOPLE}
             CREATE TABLE vault AS SELECT 'planted@a.example' AS a, 'plain' AS b;
             CREATE TABLE unrelated (email text);
             CREATE VIEW names AS SELECT id, surname AS x FROM people;
             CREATE VIEW shown AS TABLE vault;
             CREATE VIEW for_others AS SELECT a FROM vault WHERE current_user <> '{role}';
             GRANT SELECT ON names, shown, for_others TO {role}"
        ))
        .await;
        let server = db.server_as(&role);
        let found = search(&server, json!({ "role": role })).await;
        assert_eq!(findings(&found), ["people.surname person's name", "shown.a email"]);
        assert_eq!(each(&found["not_searched"], "name"), ["public.vault"]);
        assert!(!search(&server, json!({})).await.to_string().contains("unrelated"));
        db.execute(found["sql"].as_str().unwrap()).await;
        assert_eq!(Vec::from_iter(read_as(db, &role).keys()), ["names.id", "pg_stats", "shown.b"]);
    });
}

#[test]
fn a_view_with_its_readers_rights_is_no_route_of_its_own() {
    on_servers_with(
        "security_invoker",
        "SELECT current_setting('server_version_num')::int >= 150000",
        async |db| {
            let role = db.role("analyst", "").await;
            db.execute(&format!(
            "{PEOPLE}
             CREATE VIEW mine WITH (security_invoker) AS TABLE people; GRANT SELECT ON mine TO {role};
             CREATE FUNCTION atomic() RETURNS text SECURITY DEFINER BEGIN ATOMIC SELECT max(surname) FROM people; END;
             REVOKE EXECUTE ON FUNCTION atomic FROM PUBLIC"
        ))
        .await;
            let (server, asked) = (db.privileged_server(), json!({ "role": role }));
            assert_eq!(search(&server, asked.clone()).await["open_routes"], 0);
            db.execute(&format!(
                "GRANT SELECT ON people TO {role}; GRANT EXECUTE ON FUNCTION atomic TO {role}"
            ))
            .await;
            let found = search(&server, asked).await;
            assert_has(&notes(&found), &["loses them whole: `public.mine`"]);
            db.execute(found["sql"].as_str().unwrap()).await;
            assert_eq!(leaks(&read_as(db, &role)), [""; 0]);
        },
    );
}
