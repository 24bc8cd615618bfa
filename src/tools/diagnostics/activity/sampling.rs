//! Keeps the samples of a history coming. Each is a call of this tool that the clock makes, and that asks for the next.

use std::time::Duration;

use serde_json::json;

use crate::{
    analysis::{
        recorded::Source,
        timeline::{self, History},
    },
    db::Reader,
    output::{Failure, Outcome, Report},
    toolbox::Call,
};

/// Makes sure that samples follow. The caller becomes the one in whose name this login takes them.
pub async fn start(call: &Call<'_>, reader: &Reader<'_>) {
    let Some(interval) = call.settings.history_interval.filter(|_| call.has_clock()) else {
        return;
    };
    // A call that has the store takes a sample itself.
    let after = call.store().map_or(Duration::ZERO, |_| until_next(interval, reader.now_ms()));
    if !call
        .later(format!("history {}", call.login_mark()), after, super::TOOL.name, json!({}))
        .await
    {
        call.note("The Durable Object that keeps the history did not answer, so sampling may not have started.");
    }
}

/// Once history has been turned off, this leaves the database asleep.
pub async fn take_due_sample(call: &Call<'_>, reader: &mut Reader<'_>) -> Outcome {
    if let Some((interval, store)) = call.settings.history_interval.zip(call.store()) {
        let history = History::open(store, reader, interval).await?;
        let source = Source::find(reader).await?;
        Box::pin(history.sample(&source, reader, interval / 2)).await?;
    }
    call.answer(Report::default())
}

/// Samples fall on round times, such as 14:05.
fn until_next(interval: Duration, now_ms: u64) -> Duration {
    interval - Duration::from_millis(now_ms % interval.as_millis() as u64)
}

impl From<timeline::Error> for Failure {
    fn from(error: timeline::Error) -> Self {
        match error {
            timeline::Error::Database(error) => error.into(),
            timeline::Error::Store(error) => {
                Self::new(format!("The history's store failed: {error}."))
                    .advise("sample_seconds works without it.")
            }
            timeline::Error::LaterFormat(format) => Self::new(format!(
                "The history has format {format}, which a later version of this server wrote."
            ))
            .advise("It is left as it is. Upgrade the server to read it."),
        }
    }
}
