//! A PostgreSQL server for one test, which may do to it what would disturb the others.

use std::{
    cell::RefCell,
    env, fs,
    io::Write,
    net::TcpListener,
    os::unix::{
        fs::{MetadataExt, PermissionsExt, chown},
        process::CommandExt,
    },
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread::sleep,
    time::Duration,
};

use crate::support::{Server, block_on};

const NOBODY: u32 = 65534;

/// Autovacuum stays on, as on a healthy server, but never gets its turn.
const SETTINGS: &str = "
    listen_addresses = '127.0.0.1'
    unix_socket_directories = ''
    dynamic_shared_memory_type = mmap
    fsync = off
    shared_buffers = 16MB
    max_connections = 23
    max_prepared_transactions = 2
    min_wal_size = 2MB
    max_wal_size = 4MB
    wal_keep_size = 64MB
    autovacuum_naptime = 1d
    autovacuum_freeze_max_age = 2000000000
";

pub struct Cluster {
    bin: PathBuf,
    directory: PathBuf,
    /// Postgres refuses to run as root.
    owner: Option<u32>,
    port: u16,
    password: String,
    process: RefCell<Option<Child>>,
}

/// Runs `test` on a new server of the version that `npm test` puts on PATH, and of Debian's 15.
pub fn on_own_servers(test: impl AsyncFn(&Cluster)) {
    let path = env::var_os("PATH").unwrap_or_default();
    let has_server = |bin: &PathBuf| bin.join("initdb").exists();
    let newest = env::split_paths(&path).filter(has_server).last();
    // A link to initdb may have no psql beside it.
    let real = |bin: PathBuf| Some(bin.join("initdb").canonicalize().ok()?.parent()?.to_owned());
    let mut bins: Vec<PathBuf> = newest.and_then(real).into_iter().collect();
    bins.extend(Some("/usr/lib/postgresql/15/bin".into()).filter(has_server));
    bins.dedup();
    if bins.is_empty() {
        assert!(env::var("CI").is_err(), "initdb is not on PATH");
        // Past the test runner, which would hide it.
        let _ = writeln!(std::io::stderr(), "skipped: a test that needs initdb on PATH");
    }
    for bin in bins {
        println!("on {}", bin.display());
        let cluster = Cluster::prepare(&bin, format!("{:x}", fastrand::u128(..)));
        cluster.write("password", cluster.password.as_bytes());
        cluster.run(
            "initdb",
            "-D data -U postgres --pwfile=password --auth=password --no-sync --encoding=UTF8 --locale=C --wal-segsize=1",
        );
        cluster.write("data/postgresql.conf", SETTINGS.as_bytes());
        cluster.start();
        block_on(test(&cluster));
    }
}

impl Cluster {
    pub fn add_login(&self, name: &str) {
        let sql = format!("CREATE ROLE {name} LOGIN PASSWORD '{}'", self.password);
        self.psql("postgres", &sql);
    }

    pub fn url(&self, database: &str, login: &str) -> String {
        let Self { password, port, .. } = self;
        format!("postgres://{login}:{password}@127.0.0.1:{port}/{database}?sslmode=disable")
    }

    pub fn server(&self, database: &str, login: &str) -> Server {
        Server::new(&self.url(database, login))
    }

    /// Runs `script` as a superuser would paste it, and returns the values that it prints.
    pub fn psql(&self, database: &str, script: &str) -> String {
        let mut psql = Command::new(self.bin.join("psql"))
            .args(["-XAtq", "-v", "ON_ERROR_STOP=1", &self.url(database, "postgres")])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        psql.stdin.take().unwrap().write_all(script.as_bytes()).unwrap();
        let output = psql.wait_with_output().unwrap();
        assert!(
            output.status.success(),
            "{}in:\n{script}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    /// A streaming replica of this server.
    pub fn replica(&self) -> Self {
        let replica = Self::prepare(&self.bin, self.password.clone());
        let source = self.url("postgres", "postgres");
        replica
            .run("pg_basebackup", &format!("-D data -R --checkpoint=fast --no-sync -d {source}"));
        replica.start();
        replica
    }

    /// Moves the next transaction id to the start of a segment of the commit log, 2^20 ids each.
    pub fn skip_to_segment(&self, segment: u32) {
        self.stop("fast");
        self.run("pg_resetwal", &format!("-D data -x {}", segment << 20));
        self.write(&format!("data/pg_xact/{segment:04X}"), &[0; 8192]);
        self.start();
    }

    fn prepare(bin: &Path, password: String) -> Self {
        let directory = env::temp_dir().join(format!("test-cluster-{:x}", fastrand::u64(..)));
        fs::create_dir(&directory).unwrap();
        fs::set_permissions(&directory, fs::Permissions::from_mode(0o700)).unwrap();
        let owner = (fs::metadata(&directory).unwrap().uid() == 0).then_some(NOBODY);
        chown(&directory, owner, owner).unwrap();
        // Below the range that outgoing connections take theirs from, so it stays free.
        let mut ports = std::iter::repeat_with(|| fastrand::u16(20_000..32_000));
        let port = ports.find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).unwrap();
        Self { bin: bin.to_owned(), directory, owner, port, password, process: RefCell::default() }
    }

    /// As a child and not through pg_ctl, so that Ctrl-C reaches it too.
    fn start(&self) {
        let log = self.directory.join("log");
        let mut postgres = self.command("postgres", &format!("-D data -p {}", self.port));
        postgres.stdout(Stdio::null()).stderr(fs::File::create(&log).unwrap());
        self.process.replace(Some(postgres.spawn().unwrap()));
        let has_started = |_| {
            sleep(Duration::from_millis(20));
            let status = fs::read_to_string(self.directory.join("data/postmaster.pid"));
            status.is_ok_and(|status| status.contains("\nready"))
        };
        assert!((0..3_000).any(has_started), "{}", fs::read_to_string(&log).unwrap());
    }

    fn stop(&self, mode: &str) {
        if let Some(mut process) = self.process.take() {
            // It may have ended already, and a panic here would hide the test's own.
            let _ = self.command("pg_ctl", &format!("-D data --no-wait -m {mode} stop")).output();
            let _ = process.wait();
        }
    }

    fn write(&self, file: &str, bytes: &[u8]) {
        let path = self.directory.join(file);
        fs::write(&path, bytes).unwrap();
        chown(&path, self.owner, self.owner).unwrap();
    }

    fn run(&self, program: &str, arguments: &str) {
        let output = self.command(program, arguments).output().unwrap();
        assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
    }

    fn command(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(self.bin.join(program));
        command.args(arguments.split(' ')).current_dir(&self.directory);
        if let Some(owner) = self.owner {
            command.uid(owner).gid(owner);
        }
        command
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.stop("immediate");
        let _ = fs::remove_dir_all(&self.directory);
    }
}
