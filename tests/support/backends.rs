//! The servers that `npm test` starts, and how a test runs on each.

use std::{
    cell::Cell,
    env,
    fs::File,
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
    /// It logs in as a superuser.
    pub url: Url,
    /// An earlier command has run the tests here, so they are not repeated.
    is_done: bool,
}

const OLDEST: &str = "PostgreSQL 15";
const NEWEST: &str = "PostgreSQL 18";
const DIRECT_SERVER: &str = "PostgreSQL 15 or 18";

const VARIABLES: [(&str, &str); 5] = [
    (OLDEST, "TEST_PG15_URL"),
    (NEWEST, "TEST_PG18_URL"),
    ("PgBouncer", "TEST_PGBOUNCER_URL"),
    ("PGlite", "TEST_PGLITE_URL"),
    ("TEST_DATABASE_URL", "TEST_DATABASE_URL"),
];

/// `npm test` names a file here, and lists the lines in it when it ends.
const SKIPPED_FILE: &str = "TEST_SKIPPED_FILE";

static BACKENDS: LazyLock<Vec<Backend>> = LazyLock::new(|| {
    let found = VARIABLES.iter().filter_map(|&(name, variable)| {
        let url = env::var(variable).ok().filter(|url| !url.is_empty());
        // `npm test` has one back end on purpose, and says so itself.
        if url.is_none() && name != variable && env::var(SKIPPED_FILE).is_err() {
            report_skipped(&format!("{name}, since {variable} is not set"));
        }
        let is_done = env::var("TEST_ALREADY_RUN_ON").is_ok_and(|done| done == variable);
        Some(Backend { name, url: url?.parse().unwrap(), is_done })
    });
    let found: Vec<Backend> = found.collect();
    assert!(
        !found.is_empty(),
        "no database to test on: use `npm test`, or see docs/development.md"
    );
    found
});

impl Backend {
    /// PGlite is one session of a superuser, with no timers and no other logins.
    pub fn is_pglite(&self) -> bool {
        self.name == "PGlite"
    }

    pub fn is_pooled(&self) -> bool {
        self.name == "PgBouncer"
    }

    pub fn is_users_own(&self) -> bool {
        self.name == "TEST_DATABASE_URL"
    }

    /// The major version, unless something stands before the server or the user chose it.
    pub fn major_version(&self) -> Option<u32> {
        self.name.strip_prefix("PostgreSQL ")?.parse().ok()
    }

    /// The values of `PG_PIPELINE` to test here. A pooler gets both, since they differ most there.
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
    run("any back end", |_| true, test);
}

/// Leaves out PGlite, for tests of roles, timeouts or concurrent sessions.
pub fn on_real_servers(test: impl AsyncFn(&Database)) {
    run("a real server", |backend| !backend.is_pglite(), test);
}

/// Runs `test` once on each of PostgreSQL 15 and 18, with no pooler in between.
pub fn on_direct_servers(test: impl AsyncFn(&Database)) {
    run(DIRECT_SERVER, |backend| backend.major_version().is_some(), test);
}

/// This is for what only the newest version has, and for slow tests that no version changes.
pub fn on_newest_server(test: impl AsyncFn(&Database)) {
    run(NEWEST, |backend| backend.name == NEWEST, test);
}

/// Runs `test` on each real server where the boolean query `condition` is true.
pub fn on_servers_with(feature: &str, condition: &str, test: impl AsyncFn(&Database)) {
    let has_feature = Cell::new(false);
    for backend in BACKENDS.iter().filter(|backend| !backend.is_pglite()) {
        run_on(backend, &async |db| {
            if db.value(condition).await == "t" {
                has_feature.set(true);
                if !backend.is_done {
                    test(db).await;
                }
            }
        });
    }
    if !has_feature.get() {
        skip(&format!("a server with {feature}"));
    }
}

/// This is for a test that needs two versions at once. It makes its own databases.
pub fn with_oldest_and_newest(test: impl AsyncFn(&'static Backend, &'static Backend)) {
    match [OLDEST, NEWEST].map(|name| BACKENDS.iter().find(|backend| backend.name == name)) {
        [Some(oldest), Some(newest)] => block_on(test(oldest, newest)),
        _ => skip(&format!("both {OLDEST} and {NEWEST}")),
    }
}

/// The major versions under test, for a test that starts servers of its own.
pub fn major_versions() -> impl Iterator<Item = u32> {
    chosen(DIRECT_SERVER, |backend| backend.major_version().is_some())
        .filter_map(Backend::major_version)
}

/// A test that finds nothing to run on fails in CI, and is named elsewhere.
pub fn skip(needs: &str) {
    let thread = std::thread::current();
    report_skipped(&format!("{} needs {needs}", thread.name().unwrap_or("a test")));
}

fn report_skipped(what: &str) {
    assert!(env::var("CI").is_err(), "CI must skip nothing: {what}");
    let written = match env::var(SKIPPED_FILE) {
        // A line is written in one piece, because other threads add theirs too.
        Ok(path) => File::options()
            .append(true)
            .open(path)
            .and_then(|mut file| file.write_all(format!("{what}\n").as_bytes())),
        // The test runner would hide what `eprintln!` prints.
        Err(_) => writeln!(std::io::stderr(), "skipped: {what}"),
    };
    written.unwrap();
}

pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    tokio::task::LocalSet::new().block_on(&runtime, work)
}

fn run(needs: &str, wanted: fn(&Backend) -> bool, test: impl AsyncFn(&Database)) {
    for backend in chosen(needs, wanted) {
        run_on(backend, &test);
    }
}

/// The wanted back ends that are still to be tested. If none is running, the test is skipped.
fn chosen(
    needs: &str,
    wanted: fn(&Backend) -> bool,
) -> impl Iterator<Item = &'static Backend> + use<> {
    if !BACKENDS.iter().any(wanted) {
        skip(needs);
    }
    BACKENDS.iter().filter(move |backend| wanted(backend) && !backend.is_done)
}

fn run_on(backend: &'static Backend, test: &impl AsyncFn(&Database)) {
    static PGLITE: Mutex<()> = Mutex::new(());
    let _turn = backend.is_pglite().then(|| PGLITE.lock().unwrap_or_else(PoisonError::into_inner));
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
