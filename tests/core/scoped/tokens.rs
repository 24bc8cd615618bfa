//! The settings and bearer tokens of a scoped deployment. None of this needs a database.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{FAR_FUTURE, KEY, SECRET, last_log, offline, query_error, signed, token, token_for};
use crate::support::{Server, TOKEN, assert_has, block_on};

fn status(server: &Server) -> u16 {
    block_on(server.rpc("tools/list", json!({}))).status
}

fn with_claim(name: &str, value: Option<Value>) -> String {
    let mut claims = json!({ "sub": "ana", "tenant": 1, "exp": FAR_FUTURE });
    let fields = claims.as_object_mut().unwrap();
    fields.remove(name);
    fields.extend(value.map(|value| (name.to_owned(), value)));
    token(&claims)
}

#[test]
fn a_bad_setting_is_a_500_that_the_log_explains() {
    for (name, value) in [
        ("SCOPE_TOKEN_SECRET", ""),
        ("SCOPE_TOKEN_SECRET", &format!("{}\n", &SECRET[..31])),
        ("SCOPE_SIGNING_KEY", ""),
        ("SCOPE_SIGNING_KEY", &KEY[..62]),
        ("SCOPE_SIGNING_KEY", &KEY.replace('a', "x")),
        ("SCOPE_SCHEMA", "a'b"),
        ("SCOPE_ROLE", "none"),
        ("ALLOW_WRITES", "true"),
        ("ALLOW_WRITES", "TRUE"),
    ] {
        let server = offline().with(name, value);
        assert_eq!(status(&server), 500, "{name}={value}");
        let line = last_log(&server);
        assert_eq!(line["setting"], name);
        assert!([&SECRET[..20], &KEY[..8]].iter().all(|part| !line.to_string().contains(part)));
    }
    let server = offline().with("SCOPE_TOKEN_SECRET", &format!("{SECRET}\r\n"));
    assert_eq!(status(&server.with("MCP_AUTH_TOKEN", "").with("ALLOW_WRITES", "false")), 200);
}

#[test]
fn only_a_current_hs256_token_with_a_tenant_is_let_in() {
    let claims = json!({ "sub": "ana", "tenant": 1, "exp": FAR_FUTURE });
    let with_alg = |alg: &str| signed(&json!({ "alg": alg }), &claims, SECRET);
    let unsigned = |token: String| format!("{}.", token.rsplit_once('.').unwrap().0);
    let one_signature = token_for(1).rsplit_once('.').unwrap().1.to_owned();
    let generic = "Send a valid token";
    let mut cases = vec![
        (TOKEN.to_owned(), generic),
        (SECRET.to_owned(), generic),
        ("..".to_owned(), generic),
        (unsigned(with_alg("none")), generic),
        (unsigned(token_for(1)), generic),
        (unsigned(token_for(2)) + &one_signature, generic),
        (signed(&json!({ "alg": "HS256" }), &claims, KEY), generic),
        (token(&json!([1])), generic),
        (with_claim("exp", Some(json!(1_700_000_000))), "expired"),
        (with_claim("exp", Some(json!("never"))), "`exp`"),
        (with_claim("exp", None), "`exp`"),
        (with_claim("nbf", Some(json!(FAR_FUTURE - 1))), "`nbf`"),
        (with_claim("nbf", Some(json!("now"))), "`nbf`"),
        (with_claim("sub", None), "`sub`"),
        (with_claim("tenant", None), "`tenant`"),
    ];
    cases.extend(["none", "HS384", "HS512", "RS256", "hs256"].map(|alg| (with_alg(alg), generic)));
    let tenants = json!([null, "", " ", 1.5, true, [1], { "id": 1 }, "a\0b", "x".repeat(257)]);
    cases.extend(tenants.as_array().unwrap().iter().map(|id| (token_for(id.clone()), "`tenant`")));

    let server = offline();
    for (token, reason) in cases {
        let reply = block_on(server.called_with(&token).rpc("tools/list", json!({})));
        assert_eq!(
            (reply.status, reply.headers["www-authenticate"].to_str().unwrap()),
            (401, "Bearer"),
            "{token}"
        );
        assert_has(reply.body["message"].as_str().unwrap(), &[reason]);
    }
    for (name, value) in [
        ("nbf", json!(1_700_000_000)),
        ("exp", json!(3.2e10)),
        ("aud", json!("app")),
        ("sub", json!(7)),
    ] {
        assert_eq!(status(&server.called_with(&with_claim(name, Some(value)))), 200, "{name}");
    }
    assert_eq!(status(&Server::without_database().called_with(&token_for(1))), 401);
}

#[test]
fn the_log_has_the_subject_the_tenant_and_a_hash_of_the_query() {
    let id = "123456789012345678901234567890";
    let subject = "ana\"\n{\"event\":\"forged\"}";
    let tenant: Value = serde_json::from_str(id).unwrap();
    let server = offline()
        .called_with(&token(&json!({ "sub": subject, "tenant": tenant, "exp": FAR_FUTURE })));
    let sql = "SELECT 'confidential'";
    block_on(server.error("query_data", json!({ "query": sql, "tenant": "2" })));
    let line = last_log(&server);
    assert_eq!((&line["subject"], &line["tenant"]), (&json!(subject), &json!(id)));
    assert_eq!(line["query_hash"], hex::encode(Sha256::digest(sql)));
    assert!(!line.to_string().contains("confidential"));
}

#[test]
fn all_the_tokens_of_a_tenant_share_its_rate_limit() {
    let server = offline();
    server.host.rate_limit.set(Some(1));
    block_on(query_error(&server, ""));
    let call =
        json!({ "name": format!("{}get_schema", ntl_postgres_mcp_server::identity::TOOL_PREFIX) });
    let colleague = server.called_with(&with_claim("sub", Some(json!("ben"))));
    assert_eq!(block_on(colleague.rpc("tools/call", call)).status, 429);
    assert_has(&block_on(query_error(&server.called_with(&token_for(2)), "")), &["empty"]);
}
