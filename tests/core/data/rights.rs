//! No tool shows what the login could not read, or what is named as a secret.

use serde_json::json;

use super::{column, each, find, places, profile};
use crate::support::{assert_has, notes, on_direct_servers, on_real_servers};

#[test]
fn a_privileged_login_is_refused() {
    on_real_servers(async |db| {
        db.execute("CREATE TABLE t (v text)").await;
        for (tool, arguments) in [
            ("profile_table", json!({ "table": "t" })),
            ("find_value", json!({ "text": "x" })),
            ("find_personal_data", json!({})),
        ] {
            assert_has(
                &db.server_at(&db.url).error(tool, arguments.clone()).await,
                &["privileged"],
            );
            db.privileged_server().text(tool, arguments).await;
        }
    });
}

#[test]
fn grants_and_policies_hold_for_statistics_too() {
    on_real_servers(async |db| {
        let role = db.role("clerk", "").await;
        db.execute(&format!(
            "CREATE TABLE closed AS SELECT 'plan closed' AS v FROM generate_series(1, 9);
             CREATE TABLE partly AS SELECT 'plan open' AS v, 'plan hidden' AS pay FROM generate_series(1, 9);
             CREATE TABLE fenced AS SELECT unnest(ARRAY['plan mine', 'plan theirs']) AS v FROM generate_series(1, 9);
             CREATE FUNCTION mine() RETURNS text LANGUAGE sql AS $$ SELECT 'plan mine' $$;
             CREATE FUNCTION unqualified() RETURNS text LANGUAGE plpgsql AS 'BEGIN RETURN mine(); END';
             ALTER TABLE fenced ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON fenced USING (v = unqualified());
             GRANT SELECT (v) ON partly TO {role}; GRANT SELECT ON fenced TO {role}; ANALYZE closed, partly, fenced"
        ))
        .await;
        let server = db.server_as(&role);
        assert_has(
            &server.error("profile_table", json!({ "table": "closed" })).await,
            &["no table"],
        );
        let partly = profile(&server, "partly").await;
        assert_eq!(each(&partly["columns"], "name"), ["v"]);
        assert_has(&notes(&partly), &["1 of the columns"]);
        let fenced = profile(&server, "fenced").await;
        assert_eq!((&fenced["rows"], &column(&fenced, "v")["distinct"]), (&json!(9), &json!(1)));
        assert!(!fenced.to_string().contains("theirs"));
        assert_has(&notes(&fenced), &["policies filter `public.fenced`"]);

        let found = find(&server, "plan").await;
        assert_eq!(each(&found["matches"], "value").len(), 2);
        assert!(
            ["partly.v=plan open", "fenced.v=plan mine"]
                .iter()
                .all(|place| places(&found).contains(&place.to_string()))
        );
        assert_has(&notes(&found), &["policies filter `public.fenced`", "1 of the columns"]);
    });
}

#[test]
fn secrets_are_listed_and_neither_shown_nor_searched() {
    on_direct_servers(async |db| {
        db.execute(
            r#"CREATE TYPE login AS (name text, pwd text);
               CREATE TABLE users AS
               SELECT 'hunter2' AS "passwordHash", ARRAY['hunter2'] AS recovery_codes, 7 AS token_count,
                      true AS has_password, '{"oauth": {"accessToken": {"v": "hunter2"}}}'::jsonb AS settings,
                      '{"api_key": "hunter2"}' AS json_in_text, ('ann', 'hunter2')::login AS login
               FROM generate_series(1, 5);
               CREATE TABLE api_keys AS SELECT 'hunter2' AS key"#,
        )
        .await;
        for _ in ["sample", "pg_stats"] {
            let users = profile(&db.server(), "users").await;
            assert!(!users.to_string().contains("hunter2"), "{users}");
            assert_eq!(
                column(&users, "passwordHash"),
                &json!({ "name": "passwordHash", "type": "text", "secret": true })
            );
            assert_eq!(column(&users, "settings")["json_keys"][1]["secret"], true);
            assert_eq!(column(&users, "token_count")["max"], "7");
            assert_eq!(column(&users, "has_password")["common_values"][0]["value"], "true");
            db.execute("ANALYZE users").await;
        }
        let found = find(&db.server(), "hunter2").await;
        assert_eq!(found["matches"], json!([]));
        assert_has(&notes(&found), &["public.users.\"passwordHash\"", "public.api_keys.key"]);
    });
}

#[test]
fn a_tenant_has_neither_tool() {
    let listing = crate::support::block_on(crate::scoped::offline().listing_as_text());
    assert!(
        listing.contains("query_data")
            && !listing.contains("profile_table")
            && !listing.contains("find_value")
    );
}
