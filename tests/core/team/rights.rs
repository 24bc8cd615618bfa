//! `ACCESS` rules.

use ntl_postgres_mcp_server::identity::TOOL_PREFIX;
use serde_json::json;

use super::{ANA, BEN, last_log, status, tool_names, tools, unknown, with_rules, with_tokens};
use crate::support::{Server, assert_has, block_on, notes, on_real_servers};

#[test]
fn the_first_rule_applies_and_only_narrows() {
    block_on(async {
        let rules = json!([
            { "who": ["token:ana"], "tool_groups": ["SQL", "diagnostics"], "read_only": true },
            { "who": ["token:ana", "*@example.com"] },
        ]);
        let server = Server::without_database()
            .with("ALLOW_WRITES", "true")
            .with("TOOL_GROUPS", "sql schema");
        let unruled = tool_names(&with_tokens(server.called_with(BEN))).await;
        let server = with_rules(server, rules);
        assert_eq!(tool_names(&server).await, unruled);
        assert_eq!(status(&server.called_with(BEN)).await, 403);
        assert_eq!(
            (&last_log(&server)["event"], &last_log(&server)["caller"]),
            (&json!("refused"), &json!("token:ben"))
        );

        let ana = server.called_with(ANA);
        assert_eq!(tool_names(&ana).await, ["execute_sql", "explain_query", "chart_query"]);
        assert!(tools(&ana).await.iter().all(|tool| tool["annotations"]["readOnlyHint"] == true));
        for tool in ["apply_migration", "list_tables", "get_activity"] {
            assert!(!unknown(&ana, tool, json!({})).await.contains("ALLOW_WRITES"));
            assert_eq!(last_log(&server)["tool"], format!("{TOOL_PREFIX}{tool}"));
        }
        let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": format!("{TOOL_PREFIX}list_tables") } });
        let widened = ana.send(ana.post("/mcp?groups=all,schema"), json!([call]).to_string()).await;
        assert_eq!(widened.body[0]["error"]["code"], -32602);
        let resources = ana.rpc("resources/list", json!({})).await.body["result"].take();
        let mut resources = resources["resources"].as_array().unwrap().iter();
        assert!(resources.all(|one| one["name"] == "chart_view" || one["name"] == "plan_view"));
        assert_eq!(server.host.connections.get(), 0);
    });
}

#[test]
fn a_database_that_is_not_yours_does_not_exist() {
    block_on(async {
        let databases = json!([
            { "name": "payroll", "description": "Salaries", "connection": "DATABASE_URL" },
            { "name": "shop", "connection": "DATABASE_URL" },
            { "name": "staging", "connection": "DATABASE_URL" },
        ]);
        let rules = json!([
            { "who": "token:ana", "databases": ["staging", "shop"] },
            { "who": "token:ben", "connections": { "shop": "DATABASE_URL" } },
        ]);
        let server =
            with_rules(Server::without_database(), rules).with("DATABASES", &databases.to_string());
        for (token, names) in [(ANA, "one of staging, shop."), (BEN, "one of shop.")] {
            let caller = server.called_with(token);
            let refusal =
                async |name| caller.error("list_tables", json!({ "database": name })).await;
            assert_eq!(refusal("payroll").await, refusal("nothing").await);
            assert_has(&refusal("payroll").await, &[names]);
            let seen =
                json!([caller.rpc("initialize", json!({})).await.body, tools(&caller).await])
                    .to_string();
            assert!(!seen.contains("payroll") && !seen.contains("Salaries"));
        }
        assert_eq!(server.host.connections.get(), 0);
    });
}

#[test]
fn another_login_has_its_own_grants_and_policies() {
    on_real_servers(async |db| {
        let support = db.role("support", "").await;
        db.execute(&format!(
            "CREATE TABLE person (id int, region text, salary int); CREATE TABLE payroll ();
             INSERT INTO person VALUES (1, 'north', 10), (2, 'south', 20);
             GRANT SELECT (id, region) ON person TO {support};
             ALTER TABLE person ENABLE ROW LEVEL SECURITY; CREATE POLICY north ON person USING (region = 'north')"
        ))
        .await;
        let rules = json!([
            { "who": "token:ana", "connections": { "default": "SUPPORT" }, "read_only": true },
            { "who": "token:ben", "read_only": true },
        ]);
        let server = with_rules(db.admin(), rules).with("SUPPORT", db.url_as(&support).as_str());
        let ana = server.called_with(ANA);
        let seen = ana.sql("SELECT id, current_user FROM person").await;
        assert_eq!(seen["rows"], json!([{ "id": 1, "current_user": support }]));
        assert_has(&notes(&seen), &["Row-level security"]);
        for query in ["SELECT salar FROM person", "TABLE payrol", "TABLE person"] {
            let error = ana.sql_error(query).await;
            let advice = error.lines().last().unwrap();
            assert!(!advice.contains("salary") && !advice.contains("payroll"), "{error}");
        }
        assert!(!ana.text("describe_table", json!({ "table": "person" })).await.contains("salary"));
        assert_has(&ana.sql_error("DELETE FROM person").await, &["25006", "You may only read"]);

        // The deployment's own login is a superuser.
        assert_has(&server.called_with(BEN).sql_error("SELECT 1").await, &["login is privileged"]);
        let report = server
            .json("get_advisors", json!({ "check": "read_only_rule_on_writing_login" }))
            .await;
        assert_eq!(
            (&report["count"], &report["findings"][0]["object"]),
            (&json!(1), &json!("ACCESS entry 2"))
        );
        assert_eq!(server.sql_value("SELECT sum(salary) FROM person").await, "30");
    });
}

#[test]
fn sql_is_refused_where_a_read_only_rule_could_not_hold() {
    on_real_servers(async |db| {
        let (writer, reader) = (db.role("writer", "").await, db.role("viewer", "").await);
        db.execute(&format!(
            "CREATE TABLE acct (id serial); INSERT INTO acct SELECT FROM generate_series(1, 5);
             CREATE SCHEMA saved; CREATE FUNCTION saved.total() RETURNS int8 STABLE RETURN (SELECT count(*) FROM acct);
             GRANT USAGE ON SCHEMA saved TO PUBLIC;
             GRANT ALL ON acct, acct_id_seq TO {writer}; GRANT SELECT ON acct, acct_id_seq TO {reader}"
        ))
        .await;
        let rules = json!([
            { "who": "token:ana", "connections": { "default": "VIEWER" }, "read_only": true },
            { "who": "token:ben", "read_only": true },
        ]);
        let server =
            db.server_as(&writer).with("ALLOW_WRITES", "true").with("SAVED_TOOLS_SCHEMA", "saved");
        let server = with_rules(server, rules).with("VIEWER", db.url_as(&reader).as_str());
        let (ana, ben) = (server.called_with(ANA), server.called_with(BEN));
        let can_hold =
            db.value("SELECT current_setting('server_version_num')::int >= 160000").await == "t";

        let query =
            "SELECT set_config('transaction_read_only', NULL, true), setval('acct_id_seq', 1)";
        for (tool, arguments) in [
            ("execute_sql", json!({ "query": query })),
            ("chart_query", json!({ "query": query })),
            ("explain_query", json!({ "query": query, "analyze": true })),
        ] {
            ana.error(tool, arguments.clone()).await;
            let error = ben.error(tool, arguments).await;
            assert_eq!(error.contains("`connections`"), !can_hold, "{error}");
            assert_eq!(db.value("SELECT last_value FROM acct_id_seq").await, "5");
        }
        assert_eq!(ana.sql_value("SELECT count(*) FROM acct").await, "5");
        // What is not the caller's own SQL goes on working.
        ben.json("total", json!({})).await;
        ben.json("profile_table", json!({ "table": "acct" })).await;
    });
}

#[test]
fn the_rate_limit_counts_each_caller_alone() {
    block_on(async {
        let server = with_tokens(Server::without_database());
        server.host.rate_limit.set(Some(1));
        let call =
            async |token| server.called_with(token).rpc("tools/call", json!({})).await.status;
        assert_eq!([call(ANA).await, call(BEN).await, call(ANA).await], [200, 200, 429]);
        assert_eq!(last_log(&server)["caller"], "token:ana");
    });
}
