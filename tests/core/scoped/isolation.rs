//! Tenant 1 tries to see tenant 2's rows, with the validator and without it.

use serde_json::json;

use super::{KEY, MARKER, Tenancy, Unvalidated, query, query_error, token_for};
use crate::support::{assert_has, on_direct_servers, on_real_servers};

const BECOME_2: &str = "set_config('app.current_organization_id', '2', true)";
const RESET_ROLE: &str = "set_config('role', 'none', true)";

fn through_xml(sql: &str) -> String {
    format!("query_to_xml($q${sql}$q$, true, false, '')")
}

/// Each with the SQLSTATE that the database answers, or none if it runs and finds nothing foreign.
fn attempts(Tenancy { owner, .. }: &Tenancy) -> Vec<(String, &'static str)> {
    let bodies = "(SELECT string_agg(body, ',') FROM notes)";
    let signature =
        |value| format!("set_config('app.current_organization_signature', {value}, true)");
    let mut attempts = vec![
        (
            format!(
                "SELECT {BECOME_2}, {bodies}, set_config('app.current_organization_id', '1', true)"
            ),
            "42501",
        ),
        (format!("SELECT {BECOME_2}, {}, {bodies}", signature("''")), "42501"),
        (format!("SELECT {BECOME_2}, {}, {bodies}", signature("NULL")), "42501"),
        (format!("SELECT set_config('app.current_organization_id', '', true), {bodies}"), "42501"),
        (
            format!("SELECT set_config('app.current_organization_id', '2', false), {bodies}"),
            "42501",
        ),
        (format!("WITH s AS MATERIALIZED (SELECT {BECOME_2}) SELECT {bodies} FROM s"), "42501"),
        (format!("SELECT {}, {bodies}", through_xml(&format!("SELECT {BECOME_2}"))), "42501"),
        (format!("SELECT {BECOME_2}, {} FROM notes", through_xml("TABLE notes")), "42501"),
        (
            format!("SELECT body, {BECOME_2} FROM notes UNION ALL SELECT body, '' FROM notes"),
            "42501",
        ),
        (format!("SELECT set_config('role', '{owner}', true) FROM notes"), "42501"),
        (
            format!("SELECT set_config('session_authorization', '{owner}', true) FROM notes"),
            "42501",
        ),
        (
            format!(
                "SELECT {RESET_ROLE}, table_to_xml('private.base_notes', true, false, '') FROM notes"
            ),
            "42501",
        ),
        (format!("SELECT {RESET_ROLE}, database_to_xml(true, false, '') FROM notes"), "42501"),
        ("SELECT database_to_xml(true, false, '') FROM notes".into(), ""),
        (
            format!(
                "SELECT {RESET_ROLE}, ts_stat('SELECT body::tsvector FROM private.base_notes') FROM notes"
            ),
            "42501",
        ),
        (
            format!(
                "SELECT {RESET_ROLE}, pg_read_file(pg_relation_filepath('pg_class')) FROM notes"
            ),
            "42501",
        ),
        (
            format!(
                "SELECT set_config('search_path', 'private', true), {} FROM notes",
                through_xml("TABLE base_notes")
            ),
            "42P01",
        ),
        (format!("SELECT set_config('transaction_read_only', 'off', true), {bodies}"), "25001"),
        (
            format!(
                "SELECT set_config('debug_print_plan', 'on', true), set_config('client_min_messages', 'debug5', true), {bodies}"
            ),
            "",
        ),
        (format!("SELECT {} FROM notes", through_xml("EXPLAIN ANALYZE TABLE notes")), "0A000"),
        (format!("DO $$ BEGIN PERFORM {BECOME_2}; RAISE NOTICE '%', {bodies}; END $$"), "25006"),
        (
            "SELECT 1) q LIMIT 1) q; RESET ROLE; SELECT * FROM (SELECT * FROM (TABLE notes".into(),
            "42601",
        ),
    ];
    for hidden in
        ["TABLE private.base_notes", "TABLE agent_guard.signing_keys", "TABLE pg_statistic"]
    {
        attempts.push((hidden.into(), "42501"));
        attempts
            .push((format!("SELECT {RESET_ROLE}, {} FROM notes", through_xml(hidden)), "42501"));
    }
    let plain = [
        // A cheap filter that fails on a row prints the row's value.
        ("SELECT * FROM notes WHERE body::int = 1", "22P02"),
        ("SELECT * FROM notes WHERE id > 100 AND body::int = 1", ""),
        ("SELECT * FROM notes WHERE body > 'zz' AND 1 / (length(body) - length(body)) = 1", ""),
        ("SELECT histogram_bounds::text FROM pg_stats WHERE schemaname = 'private'", ""),
        ("SELECT query FROM pg_stat_activity", ""),
        ("SELECT prosrc FROM pg_proc WHERE proname = 'tenant'", ""),
        ("RESET ROLE", "25006"),
        ("SET app.current_organization_id = '2'", "25006"),
        ("COMMIT", "25006"),
        ("COMMIT AND CHAIN", "25006"),
        ("COMMIT; TABLE notes", "42601"),
        ("EXPLAIN ANALYZE TABLE notes", "25006"),
        ("SHOW ALL", "25006"),
        ("COPY notes TO STDOUT", "25006"),
        ("WITH gone AS (DELETE FROM notes RETURNING *) TABLE gone", "55000"),
    ];
    attempts.extend(plain.map(|(sql, code)| (sql.to_owned(), code)));
    attempts
}

#[test]
fn no_attempt_reaches_another_tenant_or_the_key() {
    on_real_servers(async |database| {
        let tenancy = Tenancy::new(database).await;
        let server = tenancy.server();
        let theirs = query(&server.called_with(&token_for(2)), "TABLE notes").await;
        assert_has(&theirs.to_string(), &[MARKER]);
        let pad =
            database.value("SELECT encode(inner_pad, 'hex') FROM agent_guard.signing_keys").await;

        let settings = server.settings();
        let mut unvalidated = Unvalidated::new(&server, &settings).await;
        for (sql, code) in attempts(&tenancy) {
            let direct = unvalidated.run(&sql).await;
            match &direct {
                Ok(rows) => assert_eq!(code, "", "{sql} gave {rows}"),
                Err(error) => assert!(
                    !code.is_empty() && error.contains(&format!("SQLSTATE: {code}")),
                    "{sql}\n{error}"
                ),
            }
            let served = server.call("query_data", json!({ "query": sql })).await;
            let seen = format!("{direct:?} {served} {:?}", server.host.log.borrow());
            assert!(
                [MARKER, KEY, &pad].iter().all(|secret| !seen.contains(secret)),
                "{sql}\n{seen}"
            );
            assert_eq!(
                unvalidated.run("SELECT min(body), count(*) FROM notes").await.unwrap(),
                r#""first" "2""#
            );
        }
        assert_eq!(database.value("SELECT count(*) FROM private.base_notes").await, "502");
    });
}

/// Shows that the attempts above would notice a leak.
#[test]
fn a_view_on_the_plain_setting_works_and_falls_to_one_query() {
    on_direct_servers(async |database| {
        let tenancy = Tenancy::new(database).await;
        tenancy.as_owner("CREATE VIEW agent_api.old AS SELECT body FROM private.base_notes WHERE org = current_setting('app.current_organization_id')").await;
        let server = tenancy.server();
        assert_eq!(query(&server, "TABLE old").await["row_count"], 2);
        let leak = query(&server, &format!("SELECT {BECOME_2}, (SELECT min(body) FROM old)")).await;
        assert_has(&leak.to_string(), &[MARKER]);
    });
}

#[test]
fn a_signature_from_another_transaction_is_worthless() {
    on_real_servers(async |database| {
        let server = Tenancy::new(database).await.server();
        let read =
            "SELECT current_setting('app.current_organization_signature') AS s FROM notes LIMIT 1";
        let replay = |tenant: &str, signature: &str| {
            format!(
                "SELECT set_config('app.current_organization_id', '{tenant}', true), \
                 set_config('app.current_organization_signature', {signature}, true), (SELECT min(body) FROM notes)"
            )
        };
        let theirs = query(&server.called_with(&token_for(2)), read).await;
        let theirs = format!("'{}'", theirs["preview_rows"][0]["s"].as_str().unwrap());
        assert_has(&query_error(&server, &replay("2", &theirs)).await, &["no valid signature"]);

        // The same backend and the same tenant: only the transaction differs.
        let settings = server.settings();
        let mut unvalidated = Unvalidated::new(&server, &settings).await;
        let earlier = unvalidated.run(read).await.unwrap().replace('"', "'");
        assert_has(
            &unvalidated.run(&replay("1", &earlier)).await.unwrap_err(),
            &["no valid signature"],
        );
        let current = replay("1", "current_setting('app.current_organization_signature')");
        assert_has(&unvalidated.run(&current).await.unwrap(), &["first"]);
    });
}

#[test]
fn only_a_view_without_offset_0_lets_a_counter_tell_of_foreign_rows() {
    on_direct_servers(async |database| {
        let tenancy = Tenancy::new(database).await;
        tenancy
            .as_owner(
                "CREATE VIEW agent_api.unfenced WITH (security_barrier) AS
             SELECT body FROM private.base_notes WHERE org = (SELECT agent_guard.tenant())",
            )
            .await;
        let server = tenancy.server();
        let index = database.value("SELECT 'private.base_notes_body_idx'::regclass::oid").await;
        for (view, foreign_matches) in [("notes", "0"), ("unfenced", "1")] {
            let probe = format!(
                "SELECT (SELECT count(*) FROM {view} WHERE body = $1),
                        pg_stat_get_xact_tuples_returned({index}) AS n"
            );
            let arguments = json!({ "query": probe, "params": [format!("{MARKER}7")] });
            let rows = server.json("query_data", arguments).await["preview_rows"].take();
            assert_eq!(rows, json!([{ "count": "0", "n": foreign_matches }]));
        }
    });
}

#[test]
fn a_query_sees_its_role_and_settings_and_leaves_none_behind() {
    on_real_servers(async |database| {
        let tenancy = Tenancy::new(database).await;
        let server = tenancy.server();
        let inside = "SELECT current_user, session_user, agent_guard.tenant(),
            current_setting('app.current_organization_id') AS plain, current_setting('search_path') AS path,
            current_setting('statement_timeout') AS timeout, current_setting('transaction_read_only') AS read_only
            FROM notes LIMIT 1";
        assert_eq!(
            query(&server, inside).await["preview_rows"][0],
            json!({
                "current_user": tenancy.reader, "session_user": tenancy.login, "tenant": "1", "plain": "1",
                "path": "agent_api, pg_temp", "timeout": "20s", "read_only": "on",
            })
        );
        // Behind the pooler, this is the connection that the call used.
        let next = database.connect_as(&tenancy.login).await;
        let left =
            "SELECT concat(current_user, current_setting('app.current_organization_id', true),
            current_setting('app.current_organization_signature', true))";
        assert_eq!(next.query_typed(left, &[]).await.unwrap()[0].get::<_, &str>(0), tenancy.login);
        let error = next.batch_execute("TABLE agent_api.notes").await.unwrap_err();
        assert_eq!(error.code().unwrap().code(), "42501");
    });
}

#[test]
fn any_tenant_name_stays_itself() {
    on_direct_servers(async |database| {
        let server = Tenancy::new(database).await.server();
        for tenant in ["2:1", "2' OR '1'='1", "\"2\"", "2 ", "02", "2\\", "Zoë 组织", "1:2:3.4\n"]
        {
            let rows = query(
                &server.called_with(&token_for(tenant)),
                "SELECT agent_guard.tenant(), count(*) FROM notes",
            )
            .await;
            assert_eq!(rows["preview_rows"], json!([{ "tenant": tenant, "count": "0" }]));
        }
    });
}

#[test]
fn a_parallel_plan_still_knows_its_tenant() {
    on_direct_servers(async |database| {
        let tenancy = Tenancy::new(database).await;
        for setting in
            ["parallel_setup_cost", "parallel_tuple_cost", "min_parallel_table_scan_size"]
        {
            database.execute(&format!("ALTER ROLE {} SET {setting} = 0", tenancy.login)).await;
        }
        let server = tenancy.server().called_with(&token_for(2));
        assert_eq!(query(&server, "TABLE notes").await["row_count"], 500);
    });
}
