//! A misspelt restriction must not pass for none.

use serde_json::json;

use super::{ANA, last_log, status, with_rules};
use crate::support::{Server, TOKEN, assert_has, block_on};

#[track_caller]
fn assert_bad(server: &Server, parts: &[&str]) {
    assert_eq!(block_on(status(server)), 500, "{parts:?}");
    let line = last_log(server).to_string();
    assert_has(&line, parts);
    assert!([ANA, "hunter2"].iter().all(|secret| !line.contains(secret)), "{line}");
}

#[test]
fn a_bad_rule_is_named_by_entry_and_key() {
    let who = "token:ana";
    for (rule, key) in [
        (json!({ "who": who, "readonly": true }), "readonly"),
        (json!({ "who": who, "read_only": "maybe" }), "read_only"),
        (json!({ "who": who, "read_only": null }), "read_only"),
        (json!({ "who": who, "tool_groups": ["sequel"] }), "tool_groups"),
        (json!({ "who": who, "databases": ["staging"] }), "databases"),
        (json!({ "who": who, "databases": [] }), "databases"),
        (json!({ "who": who, "connections": { "staging": "DATABASE_URL" } }), "connections"),
        (json!({ "who": who, "connections": { "default": "NOWHERE" } }), "connections"),
        (
            json!({ "who": who, "connections": { "default": "postgres://a:hunter2@b/c" } }),
            "connections",
        ),
        (json!({ "who": who, "connections": "DATABASE_URL" }), "connections"),
        (json!({ "read_only": true }), "who"),
        (json!({ "who": ["operator"] }), "who"),
        (json!({ "who": ["*"] }), "who"),
        (json!({ "who": ["*@*.example.com"] }), "who"),
        (json!({ "who": ["a@example.com, b@example.com"] }), "who"),
        (json!({ "who": ["team:support"] }), "who"),
        (json!({ "who": [ANA] }), "who"),
    ] {
        let server = with_rules(Server::without_database(), json!([{ "who": "token:ben" }, rule]));
        assert_bad(&server, &["ACCESS", &format!("entry 2, key `{key}`")]);
    }
}

#[test]
fn the_ways_in_must_add_up() {
    let issuer = [("OAUTH_ISSUER", "https://id.example"), ("OAUTH_AUDIENCE", "api")];
    let ruled = [issuer[0], issuer[1], ("ACCESS", r#"[{"who": "*@example.com"}]"#)];
    for (settings, named) in [
        (vec![("MCP_TOKEN_ANA", "hunter2")], "MCP_TOKEN_ANA"),
        (vec![("MCP_TOKEN_ANA", ANA), ("MCP_TOKEN_BEN", ANA)], "same token"),
        (vec![("MCP_TOKEN_ANA", ANA), ("MCP_AUTH_TOKEN", ANA)], "same token"),
        (vec![("MCP_AUTH_TOKEN", "")], "MCP_AUTH_TOKEN"),
        (issuer.into(), "ACCESS"),
        (vec![issuer[0], ruled[2]], "OAUTH_AUDIENCE"),
        (vec![issuer[1]], "needs OAUTH_ISSUER"),
        ([&ruled[..], &[("OAUTH_ISSUER", "http://id.example")]].concat(), "https"),
        ([&ruled[..], &[("OAUTH_JWKS_URL", "http://id.example/keys")]].concat(), "https"),
        ([&ruled[..], &[("OAUTH_TENANT_CLAIM", "org")]].concat(), "needs SCOPE_SCHEMA"),
        ([&ruled[..], &[("OAUTH_SCOPE", "a\", error=\"b")]].concat(), "OAUTH_SCOPE"),
    ] {
        let server = settings
            .iter()
            .fold(Server::without_database(), |server, (name, value)| server.with(name, value));
        assert_bad(&server, &[named]);
    }
}

#[test]
fn a_named_token_is_a_way_in_until_it_is_deleted() {
    let server = Server::without_database()
        .with("MCP_AUTH_TOKEN", "")
        .with("MCP_TOKEN_ANA", &format!("{ANA}\r\n"));
    assert_eq!(block_on(status(&server.called_with(ANA))), 200);
    assert_eq!(block_on(status(&server)), 401);

    let rules = json!([{ "who": "token:Ana" }]).to_string();
    let server = server.with("MCP_AUTH_TOKEN", TOKEN).with("ACCESS", &rules);
    assert_eq!(block_on(status(&server.called_with(ANA))), 200);
    let server = server.with("MCP_TOKEN_ANA", "");
    assert_eq!((block_on(status(&server.called_with(ANA))), block_on(status(&server))), (401, 200));
}
