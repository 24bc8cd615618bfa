//! The servers that `npm test` starts, and how a test runs on each.

use std::{
    io::Write,
    panic::AssertUnwindSafe,
    sync::{LazyLock, Mutex, PoisonError},
};

use futures::FutureExt;
use url::Url;

use super::Database;

#[derive(Debug)]
pub struct Backend {
    pub name: &'static str,
    /// Of a superuser.
    pub url: Url,
}

const VARIABLES: [(&str, &str); 5] = [
    ("PostgreSQL 15", "TEST_PG15_URL"),
    ("PostgreSQL 18", "TEST_PG18_URL"),
    ("PgBouncer", "TEST_PGBOUNCER_URL"),
    ("PGlite", "TEST_PGLITE_URL"),
    ("TEST_DATABASE_URL", "TEST_DATABASE_URL"),
];

static BACKENDS: LazyLock<Vec<Backend>> = LazyLock::new(|| {
    let found = VARIABLES.iter().filter_map(|&(name, variable)| {
        let url = std::env::var(variable).ok().filter(|url| !url.is_empty());
        if url.is_none() && name != variable {
            assert!(std::env::var("CI").is_err(), "{name} is missing: {variable} is not set");
            // Past the test runner, which would hide it.
            let _ = writeln!(std::io::stderr(), "skipped: {name} ({variable} is not set)");
        }
        Some(Backend { name, url: url?.parse().unwrap() })
    });
    let found: Vec<Backend> = found.collect();
    assert!(
        !found.is_empty(),
        "no database to test on: use `npm test`, or see docs/development.md"
    );
    found
});

impl Backend {
    /// One session of a superuser, with no timers and no other logins.
    pub fn is_pglite(&self) -> bool {
        self.name == "PGlite"
    }

    pub fn is_pooled(&self) -> bool {
        self.name == "PgBouncer"
    }

    /// Every test meets both, and a pooler is where they differ most.
    fn pipeline_settings(&self) -> &[bool] {
        match self.name {
            "PostgreSQL 15" | "PGlite" => &[false],
            "PostgreSQL 18" => &[true],
            _ => &[true, false],
        }
    }
}

/// Runs `test` in a new database on each back end.
pub fn on_every_backend(test: impl AsyncFn(&Database)) {
    run(|_| true, test);
}

/// Without PGlite: for tests of roles, timeouts or concurrent sessions.
pub fn on_real_servers(test: impl AsyncFn(&Database)) {
    run(|backend| !backend.is_pglite(), test);
}

/// PostgreSQL 15 and 18 as `npm test` configures them, with nothing in between.
pub fn on_direct_servers(test: impl AsyncFn(&Database)) {
    run(|backend| backend.name.starts_with("PostgreSQL"), test);
}

pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    tokio::task::LocalSet::new().block_on(&runtime, work)
}

fn run(wanted: impl Fn(&Backend) -> bool, test: impl AsyncFn(&Database)) {
    static PGLITE: Mutex<()> = Mutex::new(());
    for backend in BACKENDS.iter().filter(|backend| wanted(backend)) {
        let _turn =
            backend.is_pglite().then(|| PGLITE.lock().unwrap_or_else(PoisonError::into_inner));
        for &pipeline in backend.pipeline_settings() {
            println!("on {}, PG_PIPELINE={pipeline}", backend.name);
            block_on(async {
                let database = Database::create(backend, pipeline).await;
                let outcome = AssertUnwindSafe(test(&database)).catch_unwind().await;
                database.remove().await;
                outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            });
        }
    }
}
