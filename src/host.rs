//! What the core needs from the platform: Workers in production, tokio in tests.

use std::{io, pin::pin, rc::Rc, time::Duration};

use futures::future::{Either, LocalBoxFuture, select};

use crate::{
    config::{BadSetting, Route, Settings},
    pg::Stream,
};

/// Makes a line when the host has time for it.
pub type LogLine = Box<dyn FnOnce() -> serde_json::Value>;

pub trait Host {
    /// As they are now.
    fn settings(&self) -> Result<Rc<Settings>, BadSetting>;

    fn connect<'a>(&'a self, route: &'a Route) -> LocalBoxFuture<'a, io::Result<Box<dyn Stream>>>;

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
