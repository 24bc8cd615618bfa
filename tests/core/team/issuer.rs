//! The operator's issuer. The Worker's tests have a real one, and the other algorithms.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use ed25519_dalek::{Signer, SigningKey};
use futures::future::join_all;
use hmac::{Hmac, KeyInit, Mac};
use http::Request;
use serde_json::{Value, json};

use super::{last_log, status, tool_names};
use crate::support::{Server, assert_has, block_on, on_direct_servers};

const ISSUER: &str = "https://id.example/realm";
const METADATA: &str = "https://id.example/realm/.well-known/openid-configuration";
const KEYS: &str = "https://id.example/keys";

fn key(number: u8) -> SigningKey {
    SigningKey::from_bytes(&[number; 32])
}

fn publish(server: &Server, numbers: &[u8]) {
    let jwk = |&number: &u8| {
        let point = URL_SAFE_NO_PAD.encode(key(number).verifying_key());
        json!({ "kty": "OKP", "crv": "Ed25519", "kid": number.to_string(), "x": point })
    };
    let keys: Vec<Value> = [json!({ "kty": "oct", "k": "c2VjcmV0" })]
        .into_iter()
        .chain(numbers.iter().map(jwk))
        .collect();
    server.host.documents.borrow_mut().extend([
        (METADATA.into(), json!({ "issuer": ISSUER, "jwks_uri": KEYS })),
        (KEYS.into(), json!({ "keys": keys })),
    ]);
}

pub fn with_issuer(server: Server, rules: Value) -> Server {
    publish(&server, &[1]);
    let server = server.with("OAUTH_ISSUER", ISSUER).with("OAUTH_AUDIENCE", "api");
    server.with("ACCESS", &rules.to_string())
}

fn open_to_all() -> Server {
    with_issuer(Server::without_database(), json!([{ "who": "*@example.com" }]))
}

/// A null in `changes` takes that claim out.
fn unsigned(header: Value, changes: Value) -> String {
    let mut claims =
        json!({ "iss": ISSUER, "aud": "api", "exp": 32e9, "sub": "7", "email": "ana@example.com" });
    let fields = claims.as_object_mut().unwrap();
    fields.extend(changes.as_object().unwrap().clone());
    fields.retain(|_, value| !value.is_null());
    [header, claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".")
}

fn signed(number: u8, header: Value, changes: Value) -> String {
    let text = unsigned(header, changes);
    format!("{text}.{}", URL_SAFE_NO_PAD.encode(key(number).sign(text.as_bytes()).to_bytes()))
}

pub fn token(number: u8, changes: Value) -> String {
    signed(number, json!({ "alg": "EdDSA", "kid": number.to_string() }), changes)
}

async fn status_of(server: &Server, token: &str) -> u16 {
    status(&server.called_with(token)).await
}

#[test]
fn forged_expired_and_misdirected_tokens_are_refused() {
    block_on(async {
        let server = open_to_all();
        for good in [json!({}), json!({ "aud": ["other", "api"], "nbf": 1 })] {
            assert_eq!(status_of(&server, &token(1, good)).await, 200);
        }
        let with_public_key = unsigned(json!({ "alg": "HS256", "kid": "1" }), json!({}));
        let mac = Hmac::<sha2::Sha256>::new_from_slice(key(1).verifying_key().as_bytes()).unwrap();
        let mac =
            URL_SAFE_NO_PAD.encode(mac.chain_update(&with_public_key).finalize().into_bytes());
        let signature = token(1, json!({})).rsplit('.').next().unwrap().to_owned();
        let header = json!({ "alg": "EdDSA", "kid": "1" });
        for bad in [
            token(1, json!({ "exp": 1 })),
            token(1, json!({ "exp": null })),
            token(1, json!({ "exp": "32000000000" })),
            token(1, json!({ "nbf": 31e9 })),
            token(1, json!({ "aud": "other" })),
            token(1, json!({ "aud": null })),
            token(1, json!({ "iss": format!("{ISSUER}/") })),
            token(1, json!({ "sub": null, "email": null })),
            signed(2, header.clone(), json!({})),
            signed(1, json!({ "alg": "EdDSA", "kid": "1", "crit": ["x"] }), json!({})),
            signed(1, json!({ "alg": "ES256", "kid": "1" }), json!({})),
            format!("{}.{signature}", unsigned(header, json!({ "sub": "8" }))),
            format!("{}.", unsigned(json!({ "alg": "none" }), json!({}))),
            format!("{with_public_key}.{mac}"),
            "a.b.c".into(),
        ] {
            assert_eq!(status_of(&server, &bad).await, 401, "{bad}");
            assert_eq!(last_log(&server)["event"], "refused");
            assert!(!last_log(&server).to_string().contains(&bad));
        }
    });
}

#[test]
fn a_remembered_token_still_expires() {
    block_on(async {
        let server = open_to_all();
        let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
        let brief = token(1, json!({ "exp": now + 120 }));
        assert_eq!(status_of(&server, &brief).await, 200);
        server.host.skip_seconds(121);
        assert_eq!(status_of(&server, &brief).await, 401);
    });
}

#[test]
fn kinds_of_identity_never_mix() {
    block_on(async {
        let rules = json!([
            { "who": ["token:ana"], "tool_groups": ["diagnostics"] },
            { "who": ["sub:7", "group:Support", "Ben@Example.com", "*@kin.example"], "tool_groups": ["sql"] },
        ]);
        let server = with_issuer(Server::without_database(), rules)
            .with("OAUTH_GROUPS_CLAIM", "realm.roles");
        for (claims, expected) in [
            (json!({}), 200),
            (json!({ "sub": 7, "email": null }), 200),
            (json!({ "sub": "x", "realm": { "roles": ["a", "Support"] } }), 200),
            (json!({ "sub": "x", "realm.roles": "Support" }), 200),
            (json!({ "sub": "x", "email": "BEN@example.COM", "email_verified": "true" }), 200),
            (json!({ "sub": null, "email": "a@KIN.example" }), 200),
            (json!({ "sub": "x", "email": "ben@example.com", "email_verified": false }), 403),
            (json!({ "sub": "x", "email": "ben@example.com", "email_verified": "false" }), 403),
            (json!({ "sub": "x", "email": "a@\u{212a}in.example" }), 403),
            (json!({ "sub": "x", "email": "a@sub.kin.example" }), 403),
            (json!({ "sub": "x", "email": "a@kin.example@evil.example" }), 403),
            (json!({ "sub": "ben@example.com", "email": "token:ana" }), 403),
            (json!({ "sub": "token:ana", "email": "operator" }), 403),
            (json!({ "sub": "group:Support", "email": "sub:7", "groups": ["Support"] }), 403),
            (json!({ "sub": "x", "realm": { "roles": ["support", "ben@example.com", "7"] } }), 403),
        ] {
            let caller = server.called_with(&token(1, claims.clone()));
            assert_eq!(status(&caller).await, expected, "{claims}");
            if expected == 200 {
                assert_eq!(tool_names(&caller).await[0], "execute_sql");
            }
        }
    });
}

#[test]
fn keys_are_fetched_once_survive_rotation_and_cannot_be_fetched_at_will() {
    block_on(async {
        let server = open_to_all();
        let (old, new) = (token(1, json!({})), token(2, json!({})));
        assert_eq!(join_all((0..20).map(|_| status_of(&server, &old))).await, [200; 20]);
        assert_eq!(server.host.fetches.take(), 2);

        publish(&server, &[1, 2]);
        assert_eq!([status_of(&server, &new).await, status_of(&server, &old).await], [200, 200]);
        assert_eq!(server.host.fetches.take(), 2);

        server.host.skip_seconds(11);
        let made_up: Vec<String> = (10..60).map(|number| token(number, json!({}))).collect();
        assert_eq!(
            join_all(made_up.iter().map(|token| status_of(&server, token))).await,
            [401; 50]
        );
        assert_eq!(server.host.fetches.take(), 2);

        publish(&server, &[2]);
        server.host.skip_seconds(601);
        assert_eq!([status_of(&server, &old).await, status_of(&server, &new).await], [401, 200]);
    });
}

#[test]
fn an_issuer_that_is_down_lets_no_one_in_but_the_deployments_own_tokens() {
    block_on(async {
        let server = open_to_all();
        let ana = token(1, json!({}));
        assert_eq!(status_of(&server, &ana).await, 200);
        server.host.documents.take();
        assert_eq!(
            [status_of(&server, &ana).await, status_of(&server, &token(2, json!({}))).await],
            [200, 503]
        );
        server.host.skip_seconds(601);
        assert_eq!(status_of(&server, &ana).await, 503);
        assert_has(&last_log(&server).to_string(), &[METADATA]);
        assert_eq!(status(&server).await, 200);

        server.host.skip_seconds(2);
        server
            .host
            .documents
            .borrow_mut()
            .insert(METADATA.into(), json!({ "issuer": format!("{ISSUER}/") }));
        assert_eq!(status_of(&server, &ana).await, 503);
        assert_has(&last_log(&server).to_string(), &["spelled exactly so"]);
        publish(&server, &[1]);
        server.host.skip_seconds(2);
        assert_eq!(status_of(&server, &ana).await, 200);
    });
}

#[test]
fn a_proxy_can_pass_the_token_in_a_header_of_its_own() {
    block_on(async {
        let server = open_to_all()
            .with("OAUTH_TOKEN_HEADER", "Cf-Access-Jwt-Assertion")
            .with("OAUTH_JWKS_URL", KEYS);
        let (ana, opaque) = (token(1, json!({})), server.called_with("opaque"));
        let request = opaque.post("/mcp").header("cf-access-jwt-assertion", &ana);
        assert_eq!(
            opaque.send(request, r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#).await.status,
            200
        );
        assert_eq!((server.host.fetches.get(), status_of(&server, &ana).await), (1, 401));
    });
}

#[test]
fn a_client_learns_where_to_sign_in() {
    block_on(async {
        let get = async |server: &Server, path: &str| {
            let request = Request::get(format!("https://db.example{path}"))
                .header("origin", "https://chat.example");
            server.send(request, "").await
        };
        let (server, metadata) = (open_to_all(), "/.well-known/oauth-protected-resource");
        for path in [metadata.to_owned(), format!("{metadata}/mcp")] {
            let body = get(&server, &path).await.body;
            assert_eq!(
                (&body["resource"], &body["authorization_servers"]),
                (&json!("https://db.example/mcp"), &json!([ISSUER]))
            );
            assert_eq!(get(&Server::without_database(), &path).await.status, 403);
        }
        let refused = server.send(Request::post("https://db.example/mcp"), "{}").await;
        let challenge =
            format!(r#"Bearer resource_metadata="https://db.example{metadata}/mcp", scope="mcp""#);
        assert_eq!(
            (refused.status, refused.headers["www-authenticate"].to_str().unwrap()),
            (401, &*challenge)
        );
    });
}

#[test]
fn a_callers_name_stays_text() {
    on_direct_servers(async |db| {
        let subject = "x\"; SELECT 1/0; --\\\n'é";
        let server = with_issuer(db.server(), json!([{ "who": "group:all" }]));
        let caller = server
            .called_with(&token(1, json!({ "sub": subject, "email": null, "groups": ["all"] })));
        assert_eq!(
            caller.sql_value("SHOW application_name").await,
            "mcp:sub:x\"; SELECT 1/0; --\\?'?"
        );
        assert_eq!(last_log(&server)["caller"], format!("sub:{subject}"));
    });
}

#[test]
fn an_issuers_token_can_name_the_tenant() {
    on_direct_servers(async |db| {
        let server = crate::scoped::deployment(db).await.with("SCOPE_TOKEN_SECRET", "");
        let server =
            with_issuer(server, json!("")).with("ACCESS", "").with("OAUTH_TENANT_CLAIM", "org.id");
        for (tenant, rows) in [(json!(1), 2), (json!("2"), 500)] {
            let caller = server.called_with(&token(1, json!({ "org": { "id": tenant } })));
            assert_eq!(
                caller.json("query_data", json!({ "query": "TABLE notes" })).await["row_count"],
                rows
            );
        }
        let without_secret = unsigned(json!({ "alg": "HS256" }), json!({ "tenant": 2 }));
        let mac = Hmac::<sha2::Sha256>::new_from_slice(b"").unwrap().chain_update(&without_secret);
        let forged =
            format!("{without_secret}.{}", URL_SAFE_NO_PAD.encode(mac.finalize().into_bytes()));
        assert_eq!(
            [status_of(&server, &forged).await, status_of(&server, &token(1, json!({}))).await],
            [401, 401]
        );
    });
}
