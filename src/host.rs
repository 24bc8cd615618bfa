//! What the core needs from the platform: Workers in production, tokio in tests.

use std::{io, pin::pin, rc::Rc, time::Duration};

use futures::{
    future::{Either, LocalBoxFuture, pending, ready, select},
    stream::LocalBoxStream,
};
use http::{Request, Response};

use crate::{
    config::{BadSetting, Route, Settings},
    pg::Stream,
};

/// Makes a line, for a host that writes one.
pub type LogLine = Box<dyn FnOnce() -> serde_json::Value>;

pub trait Host {
    /// As they are now.
    fn settings(&self) -> Result<Rc<Settings>, BadSetting>;

    fn connect<'a>(&'a self, route: &'a Route) -> LocalBoxFuture<'a, io::Result<Box<dyn Stream>>>;

    /// Connects through the Hyperdrive binding of that name.
    fn connect_through<'a>(
        &'a self,
        _binding: &'a str,
    ) -> LocalBoxFuture<'a, io::Result<Box<dyn Stream>>> {
        self.connect(&Route::Hyperdrive)
    }

    /// Follows no redirect, and fails on a body of over `most_bytes`. Dropping it ends the request.
    fn fetch(
        &self,
        _request: Request<Vec<u8>>,
        _most_bytes: usize,
    ) -> LocalBoxFuture<'_, io::Result<Response<Vec<u8>>>> {
        Box::pin(ready(Err(io::ErrorKind::Unsupported.into())))
    }

    /// Has the built-in sign-in's library take one step for this request. Both texts are JSON.
    fn ask_oauth_library(&self, _question: String) -> LocalBoxFuture<'_, io::Result<String>> {
        Box::pin(ready(Err(io::ErrorKind::Unsupported.into())))
    }

    /// Ends once the client is known to have gone, at once if it already has.
    fn hung_up(&self) -> LocalBoxFuture<'static, ()> {
        Box::pin(pending())
    }

    /// Makes `body` the body of this request's response. It is polled as the client reads.
    fn stream(&self, _body: LocalBoxStream<'static, io::Result<Vec<u8>>>) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn sleep(&self, duration: Duration) -> LocalBoxFuture<'static, ()>;

    /// Milliseconds since the Unix epoch.
    fn now_ms(&self) -> u64;

    fn log(&self, line: LogLine);

    /// Counts one tool call against `key`, and says whether it is within the rate limit.
    fn admit<'a>(&'a self, key: &'a str) -> LocalBoxFuture<'a, bool>;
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
