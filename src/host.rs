//! What the core needs from the platform: Workers in production, tokio in tests.

use std::{io, pin::pin, rc::Rc, time::Duration};

use futures::{
    future::{Either, LocalBoxFuture, select},
    stream::LocalBoxStream,
};
use http::{Request, Response};

use crate::{
    config::{BadSetting, Settings},
    pg::Stream,
    pool::Pool,
};

/// A line is made only if the host writes it.
pub type LogLine = Box<dyn FnOnce() -> serde_json::Value>;

pub type Connecting<'a> = LocalBoxFuture<'a, io::Result<Box<dyn Stream>>>;

pub trait Host {
    /// Reads the settings as they are now, since a secret can change under a running server.
    fn settings(&self) -> Result<Rc<Settings>, BadSetting>;

    /// Opens a socket. Workers must be told now whether TLS may be started on it later.
    fn connect<'a>(&'a self, name: &'a str, port: u16, may_start_tls: bool) -> Connecting<'a>;

    /// Connects through the Hyperdrive binding of that name.
    fn connect_through<'a>(&'a self, binding: &'a str) -> Connecting<'a>;

    /// Gives a place for idle connections, if a socket can outlive the request that opened it.
    fn pool(&self) -> Option<&Pool>;

    /// Gives what carries work on between calls, if the deployment has that.
    fn clock(&self) -> Option<&dyn Clock>;

    /// Gives the clock's storage, which only calls that run in the clock have.
    fn store(&self) -> Option<&dyn Store>;

    /// Follows no redirect, and fails on a body of over `most_bytes`. Dropping the future ends the request.
    fn fetch(
        &self,
        request: Request<Vec<u8>>,
        most_bytes: usize,
    ) -> LocalBoxFuture<'_, io::Result<Response<Vec<u8>>>>;

    /// Has the built-in sign-in's library or store take one step for this request. Both texts are JSON.
    fn ask_oauth_library(&self, question: String) -> LocalBoxFuture<'_, io::Result<String>>;

    /// The future ends once the client is known to have gone, and at once if it already has.
    fn hung_up(&self) -> LocalBoxFuture<'static, ()>;

    /// Makes `body` the body of this request's response. It is polled as the client reads.
    fn stream(&self, body: LocalBoxStream<'static, io::Result<Vec<u8>>>);

    fn sleep(&self, duration: Duration) -> LocalBoxFuture<'static, ()>;

    /// Gives the milliseconds since 1970.
    fn now_ms(&self) -> u64;

    fn log(&self, line: LogLine);

    /// Counts one tool call against `key`, and says whether it is within the rate limit.
    fn admit<'a>(&'a self, key: &'a str) -> LocalBoxFuture<'a, bool>;
}

/// A call that is to be made later. Its text means something only to the toolbox.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Task {
    pub key: String,
    pub due_ms: u64,
    pub call: String,
}

pub trait Clock {
    /// Keeps the task, and passes its call to `toolbox::run_due` at least once when it is due. Of two that
    /// wait under one key, the earlier time and the later call are kept.
    fn schedule(&self, task: Task) -> LocalBoxFuture<'_, io::Result<()>>;

    /// Passes the call to `toolbox::run_outlasting`, and gives the reply. The call may go on after that.
    fn run(&self, call: String) -> LocalBoxFuture<'_, io::Result<String>>;

    /// Passes the call to `toolbox::run_at_store`, and gives the reply.
    fn run_at_store(&self, call: String) -> LocalBoxFuture<'_, io::Result<String>>;
}

/// Bytes that are kept by shelf and key. What is changed without an `await` in between is saved all or not at all.
pub trait Store {
    fn get(&self, shelf: &str, key: &str) -> io::Result<Option<Vec<u8>>>;

    fn put(&self, shelf: &str, key: &str, value: &[u8]) -> io::Result<()>;

    fn remove(&self, shelf: &str, key: &str) -> io::Result<()>;

    /// Has the whole shelf removed at that time, unless this is called again before.
    fn keep_until(&self, shelf: &str, time_ms: u64) -> io::Result<()>;
}

/// Runs `work`, or gives up on it after `limit`.
pub async fn within<T>(
    host: &dyn Host,
    limit: Duration,
    work: impl Future<Output = T>,
) -> Option<T> {
    match select(pin!(work), host.sleep(limit)).await {
        Either::Left((done, _)) => Some(done),
        Either::Right(_) => None,
    }
}
