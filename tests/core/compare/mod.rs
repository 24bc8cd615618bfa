//! `compare_schemas`.

mod limits;
mod migration;
mod pg_dump;
mod rights;

use serde_json::{Value, json};
use url::Url;

use crate::support::{Database, Server, assert_has, on_direct_servers};

const DATABASES: &str =
    r#"[{"name": "live", "connection": "LIVE"}, {"name": "staging", "connection": "STAGING"}]"#;

fn serving(live: &Url, staging: &Url) -> Server {
    let server = Server::without_database().with("DATABASES", DATABASES);
    server.with("LIVE", live.as_str()).with("STAGING", staging.as_str())
}

fn as_superuser(live: &Database, staging: &Database) -> Server {
    let server = serving(&live.url, &staging.url).with("ALLOW_PRIVILEGED_LOGIN", "true");
    server.with("PG_PIPELINE", &live.pipeline.to_string())
}

/// Two databases, once on each version.
fn with_two(test: impl AsyncFn(&Database, &Database)) {
    on_direct_servers(async |live| {
        let staging = Database::create(live.backend, live.pipeline).await;
        test(live, &staging).await;
        staging.remove().await;
    });
}

fn sides(mut more: Value) -> Value {
    more["from"] = "live".into();
    more["to"] = "staging".into();
    more
}

async fn compare(server: &Server) -> Value {
    server.json("compare_schemas", sides(json!({}))).await
}

/// Each difference as `kind name` or `kind name/aspect`.
fn named(result: &Value) -> Vec<String> {
    let name = |one: &Value| {
        let [kind, name, aspect] = ["kind", "name", "aspect"].map(|key| one[key].as_str().unwrap());
        format!("{kind} {name}/{aspect}").trim_end_matches("/definition").to_owned()
    };
    result["differences"].as_array().unwrap().iter().map(name).collect()
}

#[test]
fn like_differences_are_folded_under_a_summary() {
    with_two(async |live, staging| {
        let tables = (1..=150).map(|n| format!("CREATE TABLE t{n} (id int);")).collect::<String>();
        live.execute(&tables).await;
        staging.execute(&tables).await;
        let (ana, bo) = (staging.role("ana", "").await, staging.role("bo", "").await);
        staging
            .execute(&format!(
                "GRANT SELECT ON ALL TABLES IN SCHEMA public TO {ana}, {bo}; ALTER TABLE t99 ADD odd text"
            ))
            .await;
        let server = as_superuser(live, staging);
        let text = server.text("compare_schemas", sides(json!({}))).await;
        assert!(text.len() < 1_500, "{text}");
        assert_has(&text, &["151 differences", "alike in 150", "public.t99.odd", &ana, &bo]);
    });
}
