//! Who is offered the tool, and what stays out of a login's sight.

use ntl_postgres_mcp_server::identity::TOOL_PREFIX;
use serde_json::{Value, json};

use super::{as_superuser, compare, named, serving, sides, with_two};
use crate::support::{Server, assert_has, block_on, notes};

const ANA: &str = "ana-0123456789-0123456789-0123456789";

fn listing(server: &Server) -> Option<Value> {
    let tools = block_on(server.rpc("tools/list", json!({}))).body["result"]["tools"].take();
    let name = format!("{TOOL_PREFIX}compare_schemas");
    tools.as_array().unwrap().iter().find(|tool| tool["name"] == name).cloned()
}

#[test]
fn it_is_listed_for_a_caller_with_several_databases_and_reaches_only_those() {
    assert_eq!(listing(&Server::without_database()), None);
    let three = ["production", "staging", "payroll"]
        .map(|name| json!({ "name": name, "connection": "DATABASE_URL" }));
    let server = Server::without_database().with("DATABASES", &json!(three).to_string());
    let size = listing(&server).unwrap().to_string().len();
    assert!(size <= 750, "{size} bytes");

    let server = server.with("MCP_TOKEN_ANA", ANA);
    let rule = |databases| json!([{ "who": ["token:ana"], "databases": databases }]).to_string();
    let server = server.with("ACCESS", &rule(json!(["staging"])));
    assert_eq!(listing(&server.called_with(ANA)), None);
    let ana = server.with("ACCESS", &rule(json!(["production", "staging"]))).called_with(ANA);
    assert!(!listing(&ana).unwrap().to_string().contains("payroll"));
    let refusal =
        |to| block_on(ana.error("compare_schemas", json!({ "from": "staging", "to": to })));
    assert_eq!(refusal("payroll"), refusal("nowhere"));
    assert_eq!(ana.host.connections.get(), 0);
}

#[test]
fn each_side_is_read_through_the_callers_login_and_what_that_cannot_read_is_never_equal() {
    with_two(async |live, staging| {
        let role = live.role("ana", "").await;
        for db in [live, staging] {
            db.execute(&format!(
                "CREATE TABLE open (a int); CREATE TABLE half (a int, pin int); CREATE TABLE moot ();
                 CREATE TABLE wages (a int); CREATE SCHEMA vault; CREATE TYPE vault.code AS ENUM ();
                 GRANT SELECT ON open TO {role}; GRANT SELECT (a) ON half TO {role}"
            ))
            .await;
        }
        live.execute(&format!("GRANT SELECT ON moot TO {role}")).await;
        staging.execute("ALTER TABLE wages ADD bonus int; CREATE TABLE layoffs ()").await;

        let refused = serving(&live.url_as(&role), &staging.url);
        let refusal = refused.error("compare_schemas", sides(json!({}))).await;
        assert_has(&refusal, &["Database: staging", "login is privileged"]);
        let down = refused.with("STAGING", "postgres://nobody@127.0.0.1:0/nothing");
        let failure = down.error("compare_schemas", sides(json!({}))).await;
        assert_has(&failure, &["Database: staging", "Could not connect"]);

        let rule = r#"[{"who": ["token:ana"], "connections": {"live": "A", "staging": "B"}}]"#;
        let server =
            serving(&live.url, &staging.url).with("MCP_TOKEN_ANA", ANA).with("ACCESS", rule);
        let server = server.with("A", live.url_as(&role).as_str());
        let ana = server.with("B", staging.url_as(&role).as_str()).called_with(ANA);
        let result = compare(&ana).await;
        assert_eq!(
            json!([result["differences"], result["equal"], result["complete"]]),
            json!([[], false, false])
        );
        let gaps = result["not_compared"].as_array().unwrap().iter();
        let gaps: Vec<Value> = gaps.map(|gap| json!([gap["name"], gap["database"]])).collect();
        let expected =
            [["public.half", "live"], ["public.half", "staging"], ["public.moot", "staging"]];
        assert_eq!(json!(gaps), json!(expected));
        assert_has(
            &notes(&result),
            &["3 objects that this login cannot read in live. GRANT", "5 objects", "lacks 1 of"],
        );
        let text = ana.text("compare_schemas", sides(json!({}))).await;
        assert_has(&text, &["may still differ"]);
        for hidden in ["wages", "bonus", "layoffs", "pin", "code"] {
            assert!(!format!("{result}{text}").contains(hidden), "{hidden}");
        }
        let line = ana.host.log.borrow().last().unwrap().clone();
        assert_eq!(json!([line["database"], line["other_database"]]), json!(["live", "staging"]));
    });
}

#[test]
fn a_secret_is_neither_shown_nor_taken_for_equal() {
    with_two(async |live, staging| {
        let role = live.role("ana", "").await;
        for (db, secret) in [(live, "hunter2"), (staging, "hunter3")] {
            db.execute(&format!(
                "CREATE FOREIGN DATA WRAPPER w;
                 CREATE SERVER both_have FOREIGN DATA WRAPPER w;
                 CREATE USER MAPPING FOR PUBLIC SERVER both_have OPTIONS (user 'a', password '{secret}')"
            ))
            .await;
        }
        let unequal_logins = as_superuser(live, staging).with("LIVE", live.url_as(&role).as_str());
        for server in [as_superuser(live, staging), unequal_logins] {
            let result = compare(&server).await;
            assert_eq!(json!([result["differences"], result["equal"]]), json!([[], false]));
            assert_eq!(result["not_compared"][0]["kind"], "user mapping");
        }
        staging
            .execute(
                "CREATE SERVER s FOREIGN DATA WRAPPER w OPTIONS (api_key 'hunter', url 'x://a:hunter@b');
                 CREATE USER MAPPING FOR PUBLIC SERVER s OPTIONS (unheard_of 'hunter');
                 CREATE FOREIGN TABLE f (a int OPTIONS (token 'hunter')) SERVER s OPTIONS (pwd 'hunter');
                 CREATE SUBSCRIPTION sub CONNECTION 'password=hunter' PUBLICATION p
                     WITH (connect = false, slot_name = NONE)",
            )
            .await;
        let result = compare(&as_superuser(live, staging)).await;
        staging.execute("DROP SUBSCRIPTION sub").await;
        assert_eq!(named(&result).len(), 4, "{result}");
        assert!(!result.to_string().contains("hunter"), "{result}");
    });
}
