//! Real issuers' claims, and tokens that leave in doubt which rule is theirs.

use ntl_postgres_mcp_server::identity::TOOL_PREFIX;
use serde_json::{Value, json};

use super::{
    issuer::{token, with_issuer},
    last_log, tool_names,
};
use crate::support::{Server, assert_has, block_on};

fn admin_with(rules: Value) -> Server {
    with_issuer(Server::without_database().with("ALLOW_WRITES", "true"), rules)
}

/// `writes`, `reads`, or the status and message of a refusal.
fn rights(server: &Server, claims: Value) -> String {
    let caller = server.called_with(&token(1, claims));
    let reply = block_on(caller.rpc("ping", json!({})));
    if reply.status != 200 {
        return format!("{} {}", reply.status, reply.body["message"].as_str().unwrap());
    }
    let may_write = block_on(tool_names(&caller)).contains(&"apply_migration".into());
    if may_write { "writes" } else { "reads" }.into()
}

#[test]
fn a_token_that_leaves_out_its_groups_passes_no_rule_about_one() {
    let long = "g".repeat(300);
    let server = admin_with(json!([
        { "who": "sub:chief" },
        { "who": ["group:contractors", format!("group:{long}")], "read_only": true },
        { "who": "*@example.com" },
    ]));
    let overage = json!({ "_claim_names": { "groups": "src1" } });
    for claims in [
        overage.clone(),
        json!({ "_claim_names": { "groups": "src1" }, "groups": ["some"] }),
        json!({ "hasgroups": true }),
        json!({ "groups": { "contractors": {} } }),
        json!({ "groups": ["staff", { "name": "contractors" }] }),
    ] {
        assert_has(&rights(&server, claims), &["403", "does not list its holder's groups"]);
        assert_has(&last_log(&server).to_string(), &["ana@example.com", "does not list"]);
    }
    for (claims, expected) in [
        (json!({ "groups": ["contractors"] }), "reads"),
        (json!({ "groups": [long] }), "reads"),
        (json!({ "groups": [] }), "writes"),
        (json!({ "_claim_names": { "address": "src1" } }), "writes"),
        (json!({ "sub": "chief", "hasgroups": true }), "writes"),
    ] {
        assert_eq!(rights(&server, claims.clone()), expected, "{claims}");
    }
    assert_eq!(rights(&admin_with(json!([{ "who": "*@example.com" }])), overage.clone()), "writes");

    let server = server.with("OAUTH_GROUPS_CLAIM", "roles");
    assert_eq!(rights(&server, overage), "writes");
    assert_has(&rights(&server, json!({ "_claim_names": { "roles": "src1" } })), &["403"]);
}

#[test]
fn an_unverified_address_never_gives_more_than_a_verified_one() {
    let staff = json!({ "who": "group:staff" });
    let reader = |who| json!({ "who": who, "read_only": true });
    for mark in ["email_verified", "xms_edov"] {
        let claims = json!({ "groups": ["staff"], mark: false });
        let held_back = admin_with(json!([reader("ana@example.com"), staff]));
        assert_has(&rights(&held_back, claims.clone()), &["403", "has not verified"]);
        let guest = admin_with(json!([{ "who": "*@example.com" }, reader("sub:7")]));
        assert_eq!(rights(&guest, claims), "reads");
    }
}

#[test]
fn a_refusal_names_the_claims_that_arrived_and_not_their_values() {
    let server = admin_with(json!([{ "who": "*@example.com" }]));
    let refusal = rights(&server, json!({ "email": null, "upn": "zz@example.com" }));
    assert_has(&refusal, &["403", "sub:7", "OAUTH_EMAIL_CLAIM", "iss, aud, exp, sub, upn"]);
    assert!(!refusal.contains("zz@"));
    let nameless = rights(&server, json!({ "email": null, "sub": "", "common_name": "x" }));
    assert_has(&nameless, &["401", "OAUTH_SUBJECT_CLAIM", "common_name"]);
    assert_has(&rights(&server, json!({ "aud": "api://other" })), &["401", "api://other"]);
}

/// With the settings that the manual's table has for `issuer`.
fn by_recipe(issuer: &str) -> Server {
    let page = std::fs::read_to_string("docs/sign-in.md").unwrap();
    let row = page.lines().find(|line| line.starts_with(&format!("| {issuer} |"))).unwrap();
    let settings = row.split('`').filter_map(|code| code.split_once('='));
    let settings = settings.filter(|(name, _)| name.ends_with("_CLAIM"));
    let rules = json!([
        { "who": ["group:support", "group:/support", "sub:robot"], "read_only": true },
        { "who": "*@example.com" },
    ]);
    settings.fold(admin_with(rules), |server, (name, value)| server.with(name, value))
}

#[test]
fn the_manuals_recipes_let_in_each_issuers_tokens() {
    let ana = "Ana@example.com";
    let auth0 = |name: &str| format!("https://example.com/{name}");
    for (issuer, claims, expected) in [
        ("Auth0", json!({ "sub": "auth0|1", auth0("email"): ana }), "writes"),
        ("Auth0", json!({ auth0("email"): ana, auth0("roles"): ["support"] }), "reads"),
        ("Auth0", json!({ auth0("email"): ana, auth0("email_verified"): false }), "403"),
        ("Okta", json!({ "sub": ana, "uid": "00u1", "cid": "app" }), "writes"),
        ("Okta", json!({ "sub": ana, "uid": "00u1", "groups": ["support"] }), "reads"),
        ("Okta", json!({ "sub": "robot", "cid": "robot" }), "reads"),
        ("Entra", json!({ "oid": "1", "upn": ana }), "writes"),
        ("Entra", json!({ "oid": "1", "upn": ana, "roles": ["support"] }), "reads"),
        ("Entra", json!({ "oid": "robot", "sub": "pairwise" }), "reads"),
        ("Entra", json!({ "oid": "1", "email": ana, "preferred_username": ana }), "403"),
        ("Keycloak", json!({ "email": ana, "email_verified": true }), "writes"),
        ("Keycloak", json!({ "email": ana, "groups": ["/support"] }), "reads"),
        ("Supabase", json!({ "email": ana, "role": "authenticated" }), "writes"),
        ("Cloudflare Access", json!({ "sub": "1", "email": ana }), "writes"),
        ("Cloudflare Access", json!({ "sub": "", "common_name": "robot" }), "reads"),
    ] {
        let mut all = json!({ "email": null });
        all.as_object_mut().unwrap().extend(claims.as_object().unwrap().clone());
        let found = rights(&by_recipe(issuer), all);
        assert!(found.starts_with(expected), "{issuer} {claims}: {found}");
    }
}

#[test]
fn a_long_list_goes_on_in_numbered_variables() {
    let rule = |who: &str, read_only| json!([{ "who": who, "read_only": read_only }]).to_string();
    let server = admin_with(json!([{ "who": "sub:other" }]))
        .with("ACCESS_2", &rule("sub:7", true))
        .with("ACCESS_3", &rule("*@example.com", false));
    assert_eq!(rights(&server, json!({})), "reads");
    assert_eq!(rights(&server, json!({ "sub": "8" })), "writes");
    for (part, problem) in [("", "ACCESS_2 is not set"), ("[{", "ACCESS_2, which is not JSON")] {
        let server = server.called_with("").with("ACCESS_2", part);
        assert_has(&rights(&server, json!({})), &["500"]);
        assert_has(&last_log(&server).to_string(), &[problem]);
    }

    let named = |name| json!([{ "name": name, "connection": "DATABASES_3" }]).to_string();
    let server = Server::without_database()
        .with("DATABASES", &named("shop"))
        .with("DATABASES_2", &named("staff"))
        .with("DATABASES_3", "postgres://nobody@127.0.0.1:0/nothing");
    let listed = block_on(super::tools(&server));
    let tool = listed.iter().find(|tool| tool["name"] == format!("{TOOL_PREFIX}execute_sql"));
    assert_eq!(
        tool.unwrap()["inputSchema"]["properties"]["database"]["enum"],
        json!(["shop", "staff"])
    );
}
