//! Databases with hypopg or pgvector, which only some back ends have.

use std::io::Write;

use url::Url;

use super::{Database, on_direct_servers, on_real_servers};

/// Runs `test` wherever hypopg can be installed. It goes in a schema that is on no search path.
pub fn with_hypopg(test: impl AsyncFn(&Database)) {
    on_real_servers(async |db| {
        if !is_available(db, "hypopg").await {
            let is_expected = matches!(db.backend.name, "PostgreSQL 15" | "PgBouncer");
            return skip(is_expected, &format!("hypopg on {}", db.backend.name));
        }
        db.execute(r#"CREATE SCHEMA "Add ons"; CREATE EXTENSION hypopg SCHEMA "Add ons""#).await;
        test(db).await;
    });
}

/// With hypopg, and a superuser's URL through the pool of two connections.
pub fn on_small_pool(test: impl AsyncFn(&Database, &Url)) {
    let Ok(small) = std::env::var("TEST_PGBOUNCER_SMALL_URL") else {
        return skip(true, "TEST_PGBOUNCER_SMALL_URL");
    };
    with_hypopg(async |db| {
        if db.backend.is_pooled() {
            let mut url: Url = small.parse().unwrap();
            url.set_path(&db.name);
            test(db, &url).await;
        }
    });
}

/// On each direct server that has pgvector. `npm test` installs it with PostgreSQL 18.
pub fn with_pgvector(test: impl AsyncFn(&Database)) {
    on_direct_servers(async |db| {
        if !is_available(db, "vector").await {
            let is_expected = db.backend.name == "PostgreSQL 18";
            return skip(is_expected, &format!("pgvector on {}", db.backend.name));
        }
        db.execute("CREATE EXTENSION vector").await;
        test(db).await;
    });
}

async fn is_available(db: &Database, extension: &str) -> bool {
    let sql = format!("SELECT name FROM pg_available_extensions WHERE name = '{extension}'");
    !db.column(&sql).await.is_empty()
}

fn skip(is_expected: bool, what: &str) {
    if is_expected {
        assert!(std::env::var("CI").is_err(), "{what} is missing");
        let _ = writeln!(std::io::stderr(), "skipped: {what} is missing");
    }
}
