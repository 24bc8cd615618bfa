//! Connections that are kept from one call to the next, where the host has a `Pool`.
//!
//! Each use begins with a probe: one small query, whose answer shows that the connection is alive
//! and that a new login would get the same terms. Only a flight that cannot commit ever travels with
//! the probe. So if the answer is late or different, the call starts again on a new connection, and
//! nothing can have been done twice.

use std::time::Duration;

use serde::Deserialize;

use super::{Error, decode};
use crate::{
    config,
    host::{Host, within},
    pg::{Connection, Flight, Reply},
    pool::{Origin, Pool},
};

/// A connection that a router has forgotten gives no error, and only this wait tells that it is dead.
const WAIT_FOR_PROBE: Duration = Duration::from_secs(2);
const WAIT_FOR_GOODBYE: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
struct Answer {
    process_id: i32,
    terms: String,
}

fn pool_for<'h>(host: &'h dyn Host, to: &config::Connection) -> Option<&'h Pool> {
    host.pool().filter(|_| !to.keep_idle_for.is_zero())
}

pub(super) fn may_keep(host: &dyn Host, to: &config::Connection) -> bool {
    pool_for(host, to).is_some()
}

pub(super) fn probe() -> Result<Flight, Error> {
    let mut flight = Flight::default();
    flight.run_recurring(include_str!("probe.sql"), &[]).map_err(Error::Lost)?;
    flight.sync();
    Ok(flight)
}

/// Gives `None` where the catalogue is closed to the login.
fn answer_in(reply: Reply) -> Option<Answer> {
    decode::of_last(reply).ok()?.pop()
}

/// Describes a new connection, from the `reply` to its first probe.
pub(super) fn origin_of(
    connection: &mut Connection,
    reply: Reply,
    to: config::Connection,
    opened_ms: u64,
) -> Origin {
    let answer = answer_in(reply);
    // A pooler makes up the process id that it announces.
    let is_direct =
        answer.as_ref().is_some_and(|answer| connection.process_id() == Some(answer.process_id));
    if is_direct && to.pipeline {
        connection.keep_statements();
    }
    Origin { to, opened_ms, terms: answer.map(|answer| answer.terms), is_direct }
}

/// Gives a kept connection that has answered its probe. The flight in `early` is taken if it was sent
/// with the probe, which is never so for a pooler: some hang when a second transaction is pipelined.
pub(super) async fn reuse(
    host: &dyn Host,
    to: &config::Connection,
    early: &mut Option<Flight>,
) -> Option<(Connection, Origin)> {
    let pool = pool_for(host, to)?;
    let (mut connection, origin) = pool.take(to, host.now_ms())?;
    let mut flight = probe().ok()?;
    if let Some(early) = early.as_ref().filter(|_| origin.is_direct) {
        flight.append(early);
    }
    let probed = within(host, WAIT_FOR_PROBE, async {
        connection.send(flight).await?;
        connection.receive(|_| decode::LIMITS).await
    });
    let terms = probed.await.and_then(Result::ok).map(|reply| Some(answer_in(reply)?.terms));
    if terms.as_ref() != Some(&origin.terms) {
        // What befell this one has most likely befallen the others.
        pool.discard(to);
        return None;
    }
    early.take_if(|_| origin.is_direct);
    Some((connection, origin))
}

/// Keeps or closes a connection that has been cleaned up.
pub(super) async fn release(host: &dyn Host, connection: Connection, origin: Option<Origin>) {
    let unwanted = match host.pool().zip(origin) {
        Some((pool, origin)) => pool.put(connection, origin, host.now_ms()),
        None => Some(connection),
    };
    if let Some(connection) = unwanted {
        close(host, connection).await;
    }
}

/// Closes each kept connection when its time is up, and ends when none is left. It ends at once if
/// another task is already doing that.
pub async fn close_idle_connections(host: &dyn Host) {
    let Some(pool) = host.pool().filter(|pool| !pool.is_watched.replace(true)) else {
        return;
    };
    while let Some(expiry_ms) = pool.next_expiry_ms() {
        host.sleep(Duration::from_millis(expiry_ms.saturating_sub(host.now_ms()))).await;
        for connection in pool.take_expired(host.now_ms()) {
            close(host, connection).await;
        }
    }
    pool.is_watched.set(false);
}

async fn close(host: &dyn Host, mut connection: Connection) {
    let mut goodbye = Flight::default();
    goodbye.terminate();
    // Nothing is left to lose if this fails.
    within(host, WAIT_FOR_GOODBYE, connection.send(goodbye)).await;
}
