//! The platform, natively: tokio sockets and timers, and a log that tests can read.

use std::{
    cell::{Cell, OnceCell, RefCell},
    collections::HashMap,
    io,
    rc::Rc,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use bytes::BytesMut;
use futures::{future::LocalBoxFuture, stream::LocalBoxStream};
use http::{Request, Response};
use ntl_postgres_mcp_server::{
    config::{BadSetting, Login, Settings, Variables},
    host::{Clock, Connecting, Host, LogLine, Store},
    pg::Stream,
    pool::Pool,
};
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

#[derive(Default)]
pub struct TestHost {
    pub settings: RefCell<HashMap<String, String>>,
    pub log: RefCell<Vec<Value>>,
    pub connections: Cell<usize>,
    /// Once this is set, connections are kept between calls, as in a local run.
    pub pool: OnceCell<Pool>,
    /// Once this is set, the host is that of a call inside the Durable Object.
    pub clock: OnceCell<super::TestClock>,
    /// Writes to the database, those of the startup included. Each is at most one round trip.
    pub flights: Rc<Cell<usize>>,
    /// Tool calls allowed for each key; `None` is no limit.
    pub rate_limit: Cell<Option<usize>>,
    pub calls_by_key: RefCell<HashMap<String, usize>>,
    /// What `fetch` finds, by URL.
    pub documents: RefCell<HashMap<String, Value>>,
    pub fetches: Cell<usize>,
    /// The body of the last response that was streamed.
    pub streamed: Cell<Option<LocalBoxStream<'static, io::Result<Vec<u8>>>>>,
    has_hung_up: Rc<Cell<bool>>,
    skipped: Cell<Duration>,
}

impl TestHost {
    pub fn skip_seconds(&self, seconds: u64) {
        self.skipped.set(self.skipped.get() + Duration::from_secs(seconds));
    }

    /// For this request and every later one.
    pub fn hang_up(&self) {
        self.has_hung_up.set(true);
    }
}

impl Variables for TestHost {
    fn setting(&self, name: &str) -> Option<String> {
        self.settings.borrow().get(name).cloned()
    }

    fn binding(&self, _: &str) -> Option<Login> {
        None
    }

    fn json(&self, name: &str) -> Option<String> {
        self.setting(name)
    }

    fn names(&self) -> Vec<String> {
        self.settings.borrow().keys().cloned().collect()
    }
}

impl Host for TestHost {
    fn clock(&self) -> Option<&dyn Clock> {
        Some(self.clock.get()?)
    }

    fn store(&self) -> Option<&dyn Store> {
        Some(self.clock.get()?)
    }

    fn settings(&self) -> Result<Rc<Settings>, BadSetting> {
        Settings::read(self).map(Rc::new)
    }

    fn connect<'a>(&'a self, name: &'a str, port: u16, _: bool) -> Connecting<'a> {
        self.connections.set(self.connections.get() + 1);
        Box::pin(async move {
            let socket = tokio::net::TcpStream::connect((name, port)).await?;
            socket.set_nodelay(true)?;
            Ok(Box::new(TcpStream { socket, flights: self.flights.clone() }) as _)
        })
    }

    fn connect_through<'a>(&'a self, _: &'a str) -> Connecting<'a> {
        unreachable!("bindings are tested in the built Worker")
    }

    fn pool(&self) -> Option<&Pool> {
        self.pool.get()
    }

    fn ask_oauth_library(&self, _: String) -> LocalBoxFuture<'_, io::Result<String>> {
        Box::pin(async { Err(io::Error::other("the library is tested in the built Worker")) })
    }

    fn fetch(
        &self,
        request: Request<Vec<u8>>,
        _: usize,
    ) -> LocalBoxFuture<'_, io::Result<Response<Vec<u8>>>> {
        self.fetches.set(self.fetches.get() + 1);
        Box::pin(async move {
            // So that other requests arrive meanwhile.
            tokio::time::sleep(Duration::from_millis(5)).await;
            let body =
                self.documents.borrow().get(&request.uri().to_string()).map(Value::to_string);
            Ok(Response::new(body.ok_or(io::ErrorKind::ConnectionRefused)?.into()))
        })
    }

    fn hung_up(&self) -> LocalBoxFuture<'static, ()> {
        let has_hung_up = self.has_hung_up.clone();
        Box::pin(async move {
            while !has_hung_up.get() {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        })
    }

    fn stream(&self, body: LocalBoxStream<'static, io::Result<Vec<u8>>>) {
        self.streamed.set(Some(body));
    }

    fn sleep(&self, duration: Duration) -> LocalBoxFuture<'static, ()> {
        Box::pin(tokio::time::sleep(duration))
    }

    fn now_ms(&self) -> u64 {
        (SystemTime::now() + self.skipped.get()).duration_since(UNIX_EPOCH).unwrap().as_millis()
            as u64
    }

    fn log(&self, line: LogLine) {
        self.log.borrow_mut().push(line());
    }

    fn admit<'a>(&'a self, key: &'a str) -> LocalBoxFuture<'a, bool> {
        let mut calls = self.calls_by_key.borrow_mut();
        let count = calls.entry(key.to_owned()).or_default();
        *count += 1;
        Box::pin(std::future::ready(self.rate_limit.get().is_none_or(|limit| *count <= limit)))
    }
}

pub struct TcpStream {
    socket: tokio::net::TcpStream,
    flights: Rc<Cell<usize>>,
}

impl Stream for TcpStream {
    fn read<'a>(&'a mut self, into: &'a mut BytesMut) -> LocalBoxFuture<'a, io::Result<usize>> {
        into.reserve(64 * 1024);
        Box::pin(self.socket.read_buf(into))
    }

    fn write<'a>(&'a mut self, bytes: &'a [u8]) -> LocalBoxFuture<'a, io::Result<()>> {
        self.flights.set(self.flights.get() + 1);
        Box::pin(self.socket.write_all(bytes))
    }

    fn start_tls(self: Box<Self>) -> LocalBoxFuture<'static, io::Result<Box<dyn Stream>>> {
        Box::pin(async {
            Err(io::Error::other("TLS is the runtime's, and is tested in the built Worker"))
        })
    }
}
