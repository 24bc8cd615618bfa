//! Scoped mode, on a database that an ordinary owner sets up with `sql/scope.sql`.

mod confinement;
mod isolation;
mod login;
mod set_up;
mod tokens;
mod tools;
mod validator;

use std::process::{Command, Output};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use hmac::{Hmac, KeyInit, Mac};
use ntl_postgres_mcp_server::{
    access::Access,
    advice::Situation,
    config::Settings,
    db::{Query, Session, TenantReader},
    output::Failure,
};
use serde_json::{Value, json};
use sha2::Sha256;

use crate::support::{Database, Server};

const SECRET: &str = "a secret of at least thirty-two bytes";
const KEY: &str = "00ff10e0a1b2c3d4e5f60718293a4b5c6d7e8f90a1b2c3d4e5f60718293a4b5c";
const FAR_FUTURE: u64 = 32_000_000_000;
/// In each of tenant 2's rows.
const MARKER: &str = "zzmarker";

/// A scoped deployment with no database, called as tenant 1.
pub fn offline() -> Server {
    scoped(Server::without_database())
}

/// One with the fixture's views, called as tenant 1.
pub async fn deployment(database: &Database) -> Server {
    Tenancy::new(database).await.server()
}

fn scoped(server: Server) -> Server {
    let server = server.with("SCOPE_SCHEMA", "agent_api").with("SCOPE_TOKEN_SECRET", SECRET);
    server.with("SCOPE_SIGNING_KEY", KEY).called_with(&token_for("1"))
}

fn token_for(tenant: impl Into<Value>) -> String {
    token(&json!({ "sub": "ana", "tenant": tenant.into(), "exp": FAR_FUTURE }))
}

fn token(claims: &Value) -> String {
    signed(&json!({ "alg": "HS256", "typ": "JWT" }), claims, SECRET)
}

fn signed(header: &Value, claims: &Value, secret: &str) -> String {
    let text = [header, claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).unwrap().chain_update(&text);
    format!("{text}.{}", URL_SAFE_NO_PAD.encode(mac.finalize().into_bytes()))
}

fn last_log(server: &Server) -> Value {
    server.host.log.borrow().last().unwrap().clone()
}

async fn query(server: &Server, sql: &str) -> Value {
    server.json("query_data", json!({ "query": sql })).await
}

async fn query_error(server: &Server, sql: &str) -> String {
    server.error("query_data", json!({ "query": sql })).await
}

struct Tenancy<'a> {
    database: &'a Database,
    login: String,
    /// Roles belong to the whole cluster, so each test has its own.
    reader: String,
    owner: String,
}

impl<'a> Tenancy<'a> {
    async fn new(database: &'a Database) -> Self {
        let tenancy = Self::before_set_up(database).await;
        tenancy.set_up(&[("key", KEY)]);
        tenancy.as_owner(include_str!("fixture.sql")).await;
        tenancy
    }

    async fn before_set_up(database: &'a Database) -> Self {
        let login = database.role("login", "").await;
        let reader = database.role("agent", "").await;
        let owner = database.role("owner", "CREATEROLE").await;
        // The script makes the reader; the harness only has to know its name, to remove it.
        let name = &database.name;
        database
            .execute(&format!("DROP ROLE {reader}; ALTER DATABASE {name} OWNER TO {owner}"))
            .await;
        Self { database, login, reader, owner }
    }

    fn set_up(&self, variables: &[(&str, &str)]) {
        let output = self.psql(variables);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert!(!String::from_utf8_lossy(&output.stdout).contains(KEY));
    }

    fn psql(&self, variables: &[(&str, &str)]) -> Output {
        let roles = [("login", &*self.login), ("reader", &*self.reader)];
        let variables =
            roles.iter().chain(variables).map(|(name, value)| format!("--set={name}={value}"));
        let url = self.database.url_as(&self.owner);
        let mut psql = Command::new("psql");
        psql.args(variables)
            .args(["--no-psqlrc", "--file=sql/scope.sql", url.as_str()])
            .output()
            .unwrap()
    }

    async fn as_owner(&self, sql: &str) {
        self.database.connect_as(&self.owner).await.batch_execute(sql).await.unwrap();
    }

    /// Called as tenant 1.
    fn server(&self) -> Server {
        scoped(self.database.server_as(&self.login)).with("SCOPE_ROLE", &self.reader)
    }
}

/// Tenant 1's capability with no validator before it, on one connection.
struct Unvalidated<'a> {
    access: Access<'a>,
    session: Session,
}

impl<'a> Unvalidated<'a> {
    async fn new(server: &Server, settings: &'a Settings) -> Self {
        let access = server.access(settings).await;
        Self { session: server.session(&access).await, access }
    }

    /// The rows and every notice, or the error.
    async fn run(&mut self, text: &str) -> Result<String, String> {
        let (scope, tenant) = self.access.scope().zip(self.access.tenant()).unwrap();
        let mut reader = TenantReader::new(&mut self.session, scope, tenant);
        let rows = match reader.preview(Query { text, params: &[] }, 200, 5_000).await {
            Ok(preview) => preview.rows,
            Err(error) => {
                return Err(Situation::of(&self.access).explain(&Failure::in_sql(error, text)));
            }
        };
        let mut seen = String::new();
        for value in (0..rows.set.rows_kept()).flat_map(|index| rows.values(index)) {
            value.write_json(&mut seen);
            seen.push(' ');
        }
        seen.extend(rows.notices.iter().map(|notice| format!("{notice:?}")));
        Ok(seen.trim_end().to_owned())
    }
}
