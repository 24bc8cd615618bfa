//! A database that belongs to one test, seen through a client that is not ours.

use std::{cell::RefCell, time::Duration};

use tokio_postgres::{Client, NoTls, SimpleQueryMessage};
use url::Url;

use super::{Backend, Server};

const PASSWORD: &str = "test-password";
/// What Postgres stores for that password, with 16 rounds of hashing and not 4,096. Every call logs
/// in anew, and before version 16 the server cannot be told to use fewer.
const STORED_PASSWORD: &str = "SCRAM-SHA-256$16:dGVzdC1zYWx0LTAxMjM0NQ==$B0y7F0ucIcnaSIDqEOLwwcuhdWbMa1Nq+7I1dc7jOKw=:0GBD/In6h3EhXZEqSKFiKP2fHH0OBAWcjH8KThxdM/o=";

/// PGlite has one database, which is emptied instead.
const EMPTY_OUT: &str = "
    DO $$ DECLARE name text; BEGIN
        FOR name IN SELECT nspname FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema' LOOP
            EXECUTE format('DROP SCHEMA %I CASCADE', name);
        END LOOP;
    END $$;
    CREATE SCHEMA public; GRANT USAGE ON SCHEMA public TO PUBLIC";

pub struct Database {
    pub backend: &'static Backend,
    pub pipeline: bool,
    pub name: String,
    /// It logs in as a superuser.
    pub url: Url,
    reader: Url,
    roles: RefCell<Vec<String>>,
}

impl Database {
    pub async fn create(backend: &'static Backend, pipeline: bool) -> Self {
        let name = format!(
            "t{:012x}",
            fastrand::Rng::new().u64(..1 << 48) ^ u64::from(std::process::id())
        );
        let url = backend.url.clone();
        let mut database =
            Self { backend, pipeline, name, reader: url.clone(), url, roles: RefCell::default() };
        if backend.is_pglite() {
            database.execute(EMPTY_OUT).await;
        } else {
            // Copying files is a third cheaper, but a server of the user's may be too old for it.
            let strategy = if backend.is_users_own() { "" } else { "STRATEGY file_copy" };
            database.execute(&format!("CREATE DATABASE {} {strategy}", database.name)).await;
            database.url.set_path(&database.name);
            database.reader =
                database.url_as(&database.role("reader", "IN ROLE pg_read_all_data").await);
        }
        database
    }

    /// Copies it, with its rows. The copy has no logins of its own.
    pub async fn copy(&self) -> Self {
        let name = format!("{}_{:08x}", &self.name[..13], fastrand::Rng::new().u32(..));
        let client = connect(&self.backend.url).await;
        client
            .batch_execute(&format!("CREATE DATABASE {name} TEMPLATE {}", self.name))
            .await
            .unwrap();
        let (mut url, mut reader) = (self.url.clone(), self.reader.clone());
        url.set_path(&name);
        reader.set_path(&name);
        Self { name, url, reader, roles: RefCell::default(), ..*self }
    }

    pub async fn remove(self) {
        if self.backend.is_pglite() {
            return;
        }
        let client = connect(&self.backend.url).await;
        client.batch_execute(&format!("DROP DATABASE {} WITH (FORCE)", self.name)).await.unwrap();
        for role in self.roles.take() {
            client.batch_execute(&format!("DROP ROLE IF EXISTS {role}")).await.unwrap();
        }
    }

    /// Creates a login that goes with this database, and returns its full name.
    pub async fn role(&self, name: &str, options: &str) -> String {
        let role = format!("{}_{name}", self.name);
        self.execute(&format!("CREATE ROLE {role} LOGIN PASSWORD '{STORED_PASSWORD}' {options}"))
            .await;
        self.roles.borrow_mut().push(role.clone());
        role
    }

    pub fn url_as(&self, role: &str) -> Url {
        let mut url = self.url.clone();
        url.set_username(role).unwrap();
        url.set_password(Some(PASSWORD)).unwrap();
        url
    }

    /// A read-only server whose login can SELECT everything and nothing more. PGlite has no such login.
    pub fn server(&self) -> Server {
        let server = self.server_at(&self.reader);
        if self.backend.is_pglite() {
            server.with("ALLOW_PRIVILEGED_LOGIN", "true")
        } else {
            server
        }
    }

    /// A read-only server that logs in as `role`.
    pub fn server_as(&self, role: &str) -> Server {
        self.server_at(&self.url_as(role))
    }

    /// A read-only server that logs in as a superuser, so nothing but the envelope stops a write.
    pub fn privileged_server(&self) -> Server {
        self.server_at(&self.url).with("ALLOW_PRIVILEGED_LOGIN", "true")
    }

    /// A server with writes on.
    pub fn admin(&self) -> Server {
        self.server_at(&self.url).with("ALLOW_WRITES", "true")
    }

    pub fn server_at(&self, url: &Url) -> Server {
        Server::new(url.as_str()).with("PG_PIPELINE", &self.pipeline.to_string())
    }

    /// A superuser's connection that stays open. On PGlite it keeps all others waiting.
    pub async fn connect(&self) -> Client {
        connect(&self.url).await
    }

    pub async fn connect_as(&self, role: &str) -> Client {
        connect(&self.url_as(role)).await
    }

    pub async fn execute(&self, sql: &str) {
        self.column(sql).await;
    }

    /// The first value of each row, as text, from a new connection. NULL is the empty string.
    pub async fn column(&self, sql: &str) -> Vec<String> {
        let client = self.connect().await;
        let messages = client.simple_query(sql).await;
        // Otherwise the counters of changed rows would arrive during some later statement.
        // Before PostgreSQL 15 there is no such function.
        let _ = client.batch_execute("SELECT pg_catalog.pg_stat_force_next_flush()").await;
        let messages = messages.unwrap_or_else(|error| panic!("{error:?}\nin: {sql}"));
        let values = messages.iter().filter_map(|message| match message {
            SimpleQueryMessage::Row(row) => {
                Some(row.try_get(0).ok().flatten().unwrap_or_default().to_owned())
            }
            _ => None,
        });
        values.collect()
    }

    pub async fn value(&self, sql: &str) -> String {
        self.column(sql).await.pop().unwrap_or_else(|| panic!("no row from: {sql}"))
    }

    /// Waits until a boolean query is true, for what the server does in its own time.
    pub async fn eventually(&self, condition: &str) {
        for _ in 0..600 {
            if self.value(condition).await == "t" {
                return;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        panic!("never became true: {condition}");
    }
}

async fn connect(url: &Url) -> Client {
    let (client, connection) = tokio_postgres::connect(url.as_str(), NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}
