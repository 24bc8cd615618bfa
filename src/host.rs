//! What the core needs from the platform: Workers in production, tokio in tests.

use std::{io, pin::pin, time::Duration};

use futures::future::{Either, LocalBoxFuture, select};

use crate::{
    config::{Login, Route},
    pg::Stream,
};

pub trait Host {
    /// A variable or secret of the deployment.
    fn setting(&self, name: &str) -> Option<String>;

    /// The credentials of the Hyperdrive binding, if there is one.
    fn hyperdrive(&self) -> Option<Login>;

    fn connect<'a>(&'a self, route: &'a Route) -> LocalBoxFuture<'a, io::Result<Box<dyn Stream>>>;

    fn sleep(&self, duration: Duration) -> LocalBoxFuture<'static, ()>;

    /// Milliseconds since the Unix epoch.
    fn now_ms(&self) -> u64;

    fn log(&self, line: &serde_json::Value);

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
