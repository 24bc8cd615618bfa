//! A tenant can neither read nor end another's query, and its own work as if sent directly.

use serde_json::json;

use super::{Tenancy, Unvalidated, query, query_error, token_for};
use crate::support::{assert_has, notes, on_direct_servers, on_real_servers};

const PRIVATE: &str = "zzprivate";

impl Tenancy<'_> {
    /// Leaves the database as a `sql/scope.sql` without that function did.
    async fn drop_confinement(&self) {
        self.database.execute(&format!("DROP FUNCTION agent_guard.run_as_{}", self.reader)).await;
    }
}

#[test]
fn other_tenants_queries_can_be_neither_read_nor_ended() {
    on_direct_servers(async |database| {
        let tenancy = Tenancy::new(database).await;
        database.execute("CREATE EXTENSION pg_stat_statements").await;
        let server = tenancy.server();
        let theirs = format!("SELECT 'a;{PRIVATE}' AS {PRIVATE} FROM notes");
        query(&server.called_with(&token_for(2)), &theirs).await;
        let victim = database.connect_as(&tenancy.login).await;
        let pid: i32 = victim.query_one("SELECT pg_backend_pid()", &[]).await.unwrap().get(0);
        victim.batch_execute(&format!("SELECT '{PRIVATE}'")).await.unwrap();

        let xml = |sql: &str| format!("query_to_xml($q${sql}$q$, true, false, '')");
        let reads = [
            xml("SELECT query FROM pg_stat_activity WHERE pid <> pg_backend_pid()"),
            xml("SELECT query FROM public.pg_stat_statements WHERE dbid = \
                 (SELECT oid FROM pg_database WHERE datname = current_database())"),
            "table_to_xml('pg_stat_activity', true, false, '')".into(),
        ];
        let ends = [format!("pg_terminate_backend({pid})"), format!("pg_cancel_backend({pid})")];
        let escapes = [
            "1".to_owned(),
            "set_config('role', 'none', true)".into(),
            "set_config('role', NULL, true)".into(),
            format!("set_config('role', '{}', true)", tenancy.login),
            "set_config('session_authorization', session_user, true)".into(),
        ];
        let settings = server.settings();
        let mut tenant = Unvalidated::new(&server, &settings).await;
        for escape in &escapes {
            for read in &reads {
                let seen = tenant.run(&format!("SELECT {escape}, {read}")).await;
                assert!(!format!("{seen:?}").contains(PRIVATE), "{escape}, {read}: {seen:?}");
                assert_eq!(seen.is_ok(), escape == "1", "{escape}, {read}: {seen:?}");
            }
            for end in &ends {
                let sql = format!("SELECT {escape}, {}", xml(&format!("SELECT {end}")));
                assert_has(&tenant.run(&sql).await.unwrap_err(), &["42501"]);
            }
        }
        // Without the function the same attempt works, so the ones above would notice.
        tenancy.drop_confinement().await;
        let seen = tenant.run(&format!("SELECT {}, {}", escapes[1], reads[0])).await;
        assert_has(&seen.unwrap(), &[PRIVATE]);
        victim.batch_execute("SELECT 1").await.unwrap();
    });
}

#[test]
fn answers_and_errors_are_those_of_a_database_without_the_function() {
    on_real_servers(async |database| {
        let tenancy = Tenancy::new(database).await;
        let server = tenancy.server();
        let calls = [
            ("SELECT * FROM notes WHERE id = $1 AND mood = $2", json!([1, "calm"])),
            (
                "SELECT $1, $2::date, $3::jsonb, $4 + 1 FROM notes",
                json!(["it's \"a\" \\ ;", null, { "a": 1 }, 2]),
            ),
            ("SELECT id FROM notes WHERE id = ANY ($1) ORDER BY id DESC", json!(["{1,2}"])),
            (
                "SELECT $1::varchar(2), $2::char(3), $3::bit(2) FROM notes",
                json!(["abc", "NULL", "10"]),
            ),
            ("SELECT n, ROW(1, 'é;'), 'notes'::regclass FROM notes n", json!([])),
            ("SELECT FROM notes WHERE false", json!([])),
            ("SELECT 'é',\n  bdy FROM notes", json!([])),
            ("SELECT ';', bdy FROM notes", json!([])),
            ("SELECT * FROM notes WHERE id = = 1", json!([])),
            ("SELECT 1 / (id - id) FROM notes", json!([])),
            ("SELECT body::regclass FROM notes", json!([])),
            ("SELECT id FROM notes WHERE id = $1", json!(["x"])),
            ("SELECT id FROM notes WHERE id = ANY ($1)", json!(["[1,2]"])),
            ("SELECT id FROM notes WHERE $1 IS NULL", json!([1])),
        ];
        let answers = async || {
            let mut answers = Vec::new();
            for (sql, params) in &calls {
                answers.push(
                    server.call("query_data", json!({ "query": sql, "params": params })).await,
                );
            }
            answers
        };
        let confined = answers().await;
        let unbound = query_error(&server, "SELECT $1::int FROM notes").await;
        assert_has(&unbound, &["08P01", "one value for each"]);
        tenancy.drop_confinement().await;
        for (confined, direct) in confined.iter().zip(answers().await) {
            assert_eq!(*confined, direct);
        }
    });
}

#[test]
fn the_set_up_leaves_no_rights_behind() {
    on_direct_servers(async |database| {
        let Tenancy { owner, reader, .. } = Tenancy::new(database).await;
        let rights = format!(
            "SELECT concat(pg_has_role('{owner}', '{reader}', 'USAGE'), has_schema_privilege('{reader}', 'agent_guard', 'CREATE'))"
        );
        assert_eq!(database.value(&rights).await, "ff");
    });
}

#[test]
fn a_tenant_gets_the_logins_zone_and_the_notes_but_none_on_policies() {
    on_direct_servers(async |database| {
        let tenancy = Tenancy::new(database).await;
        let login = &tenancy.login;
        database.execute(&format!("ALTER ROLE {login} SET timezone = 'Asia/Tokyo'")).await;
        tenancy
            .as_owner(
                "ALTER TABLE private.base_notes ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
                 CREATE POLICY everyone ON private.base_notes USING (true)",
            )
            .await;
        let sql = "SELECT greatest('2031-01-01'::timestamptz, $1) AS at FROM notes LIMIT 1";
        let result = tenancy
            .server()
            .json("query_data", json!({ "query": sql, "params": ["04.07.2031"] }))
            .await;
        assert_eq!(result["preview_rows"][0]["at"], "2031-04-07T00:00:00.000+09:00");
        assert_has(&notes(&result), &["Asia/Tokyo", "Postgres read \"04.07.2031\""]);
        assert!(!notes(&result).contains("Row-level"));
    });
}
