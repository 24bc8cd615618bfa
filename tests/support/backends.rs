//! The servers that `npm test` starts, and how a test runs on each.

use std::{
    cell::Cell,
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

const OLDEST: &str = "PostgreSQL 15";
const NEWEST: &str = "PostgreSQL 18";

const VARIABLES: [(&str, &str); 5] = [
    (OLDEST, "TEST_PG15_URL"),
    (NEWEST, "TEST_PG18_URL"),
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
            OLDEST | "PGlite" => &[false],
            NEWEST => &[true],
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

/// Once on each of PostgreSQL 15 and 18, with nothing in between.
pub fn on_direct_servers(test: impl AsyncFn(&Database)) {
    run(|backend| backend.name.starts_with("PostgreSQL"), test);
}

/// For what only the newest version has, and for slow tests that no version changes.
pub fn on_newest_server(test: impl AsyncFn(&Database)) {
    run(|backend| backend.name == NEWEST, test);
}

/// On each real server where the boolean query `condition` is true.
pub fn on_servers_with(feature: &str, condition: &str, test: impl AsyncFn(&Database)) {
    let has_run = Cell::new(false);
    on_real_servers(async |db| {
        if db.value(condition).await == "t" {
            has_run.set(true);
            test(db).await;
        }
    });
    if !has_run.get() {
        skip(&format!("a server with {feature}"));
    }
}

/// For a test that needs two versions at once. It makes its own databases.
pub fn with_oldest_and_newest(test: impl AsyncFn(&'static Backend, &'static Backend)) {
    match [OLDEST, NEWEST].map(|name| BACKENDS.iter().find(|backend| backend.name == name)) {
        [Some(oldest), Some(newest)] => block_on(test(oldest, newest)),
        _ => skip(&format!("both {OLDEST} and {NEWEST}")),
    }
}

/// A test that finds nothing to run on fails in CI, and is named elsewhere.
pub fn skip(needs: &str) {
    let thread = std::thread::current();
    let test = thread.name().unwrap_or("a test");
    assert!(std::env::var("CI").is_err(), "{test} needs {needs}");
    // This goes past the test runner, which would hide it.
    let _ = writeln!(std::io::stderr(), "skipped: {test} needs {needs}");
}

pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    tokio::task::LocalSet::new().block_on(&runtime, work)
}

fn run(wanted: impl Fn(&Backend) -> bool, test: impl AsyncFn(&Database)) {
    static PGLITE: Mutex<()> = Mutex::new(());
    if !BACKENDS.iter().any(&wanted) {
        return skip("a back end that is not running");
    }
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
