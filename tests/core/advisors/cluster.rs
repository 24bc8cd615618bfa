//! A PostgreSQL server for one test, which may do to it what would disturb the others.
//! `cluster.mjs` starts it, with the launcher that every other test server comes from.

use std::{
    cell::RefCell,
    io::{BufRead, BufReader, Write},
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use serde::Deserialize;
use serde_json::json;
use url::Url;

use crate::support::{Server, block_on, major_versions};

const LAUNCHER: &str = "tests/core/advisors/cluster.mjs";

pub struct Cluster {
    major: u32,
    address: Address,
    launcher: RefCell<Child>,
}

/// What the launcher says whenever the server is ready.
#[derive(Deserialize)]
struct Address {
    /// It logs in as a superuser.
    url: String,
    bin: PathBuf,
}

/// Runs `test` on a new server of each major version that is under test.
pub fn on_own_servers(test: impl AsyncFn(&Cluster)) {
    for major in major_versions() {
        println!("on PostgreSQL {major}");
        block_on(test(&Cluster::start(major, None)));
    }
}

impl Cluster {
    /// The login gets the superuser's password, in its stored form, which is quick to check.
    pub fn add_login(&self, name: &str) {
        let sql = format!(
            r"SELECT format('CREATE ROLE {name} LOGIN PASSWORD %L', rolpassword)
              FROM pg_authid WHERE rolname = user \gexec"
        );
        self.psql("postgres", &sql);
    }

    pub fn url(&self, database: &str, login: &str) -> String {
        let mut url: Url = self.address.url.parse().unwrap();
        url.set_username(login).unwrap();
        url.set_path(database);
        url.into()
    }

    pub fn server(&self, database: &str, login: &str) -> Server {
        Server::new(&self.url(database, login))
    }

    /// Runs `script` as a superuser would paste it, and returns the values that it prints.
    pub fn psql(&self, database: &str, script: &str) -> String {
        let mut psql = Command::new(self.address.bin.join("psql"))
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
        Self::start(self.major, Some(&self.address.url))
    }

    /// Moves the next transaction id to the start of a segment of the commit log, 2^20 ids each.
    pub fn skip_to_segment(&self, segment: u32) {
        let mut launcher = self.launcher.borrow_mut();
        writeln!(launcher.stdin.as_mut().unwrap(), "{segment}").unwrap();
        wait_until_ready(&mut launcher);
    }

    fn start(major: u32, replica_of: Option<&str>) -> Self {
        let mut launcher = Command::new("node")
            .args([LAUNCHER, &json!({ "major": major, "replicaOf": replica_of }).to_string()])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("node is on the PATH");
        Self { major, address: wait_until_ready(&mut launcher), launcher: launcher.into() }
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // Waiting closes the launcher's input, which makes it stop the server and remove its files.
        let _ = self.launcher.get_mut().wait();
    }
}

fn wait_until_ready(launcher: &mut Child) -> Address {
    let mut line = String::new();
    BufReader::new(launcher.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    serde_json::from_str(&line).expect("the server starts; its launcher says above why it did not")
}
