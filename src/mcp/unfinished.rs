//! A line in the log for a write that may never get its last one.
//!
//! Cloudflare stops a request 30 s after its client has gone, and Postgres may commit after that.

use std::{
    pin::{Pin, pin},
    time::Duration,
};

use futures::future::{Either, select};
use serde_json::Value;

use crate::host::{Host, within};

/// For a hang-up that the runtime does not report.
const LONGEST_SILENCE: Duration = Duration::from_secs(20);
/// A call that can be cancelled has ended by then.
const AFTER_HANG_UP: Duration = Duration::from_millis(500);

/// Awaits `call`, and meanwhile logs `line` if the call is long or outlasts its client.
pub(super) async fn noting_if_long<T>(
    host: &dyn Host,
    line: Option<Value>,
    call: Pin<&mut impl Future<Output = T>>,
) -> T {
    let Some(line) = line else { return call.await };
    let is_long = within(host, LONGEST_SILENCE, async {
        host.hung_up().await;
        host.sleep(AFTER_HANG_UP).await;
    });
    match select(call, pin!(is_long)).await {
        Either::Left((done, _)) => done,
        Either::Right((_, call)) => {
            host.log(Box::new(|| line));
            call.await
        }
    }
}
