//! One download, from its query to its log line.
//!
//! It runs by itself, and not as the response's stream, so its clock also runs while no one reads.

use std::{pin::pin, rc::Rc, time::Duration};

use futures::future::{Either, select};
use http::StatusCode;
use serde_json::{Map, Value, json};

use super::{
    NoFile,
    outlet::{self, Inlet, Outlet},
};
use crate::{
    db::{Download, Error, Param, Query, Reader, Session},
    host::{Host, within},
    http::Afterwards,
    output::{
        Failure,
        file::{File, Format},
        shorten,
    },
};

/// A failure within the first chunk still gets a status of its own.
const CHUNK_BYTES: usize = 128 * 1024;
/// A reader that has left may be noticed only on a write, so something is sent this often.
const HEARTBEAT: Duration = Duration::from_secs(1);
/// This much is kept back, to be sent a byte at a time while Postgres is silent.
const RESERVE_BYTES: usize = 1024;
const MOST_MESSAGE_CHARS: usize = 2_000;

pub struct Transfer {
    pub host: Rc<dyn Host>,
    pub request_id: String,
    pub audit: Map<String, Value>,
    pub sql: String,
    pub params: Vec<Option<String>>,
    pub format: Format,
    pub most_rows: u64,
    pub timeout: Duration,
}

enum Stop {
    RowLimit,
    TimeLimit,
    Failed(Failure),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error.into())
    }
}

impl Transfer {
    /// Returns once the file has begun or failed. The rest is left in `afterwards`.
    pub async fn start(self, session: Session, afterwards: &mut Afterwards) -> Result<(), NoFile> {
        let (outlet, Inlet { verdict, body }) = outlet::open(self.host.clone());
        let host = self.host.clone();
        let verdict = match select(verdict, Box::pin(self.run(session, outlet))).await {
            Either::Left((verdict, rest)) => {
                afterwards.push(rest);
                verdict
            }
            Either::Right(((), verdict)) => verdict.await,
        };
        let broken = || NoFile {
            status: StatusCode::INTERNAL_SERVER_ERROR,
            error: "internal_error",
            message: "The file could not be sent. Try again.".into(),
        };
        verdict.map_err(|_| broken())??;
        host.stream(body);
        Ok(())
    }

    async fn run(self, mut session: Session, mut outlet: Outlet) {
        let (host, started_ms) = (&*self.host, self.host.now_ms());
        let mut file = None;
        let ended = {
            let copying =
                within(host, self.timeout, self.copy(&mut session, &mut file, &mut outlet));
            match select(host.hung_up(), pin!(copying)).await {
                Either::Left(_) => Err(Error::Cancelled.into()),
                Either::Right((ended, _)) => ended.unwrap_or(Err(Stop::TimeLimit)),
            }
        };
        let ms = host.now_ms().saturating_sub(started_ms);
        let ended = ended.map_err(|stop| match stop {
            // Postgres has the same limit, and a busy isolate may hear from it first.
            Stop::Failed(failure)
                if failure.sqlstate() == Some("57014")
                    && u128::from(ms) >= self.timeout.as_millis() =>
            {
                Stop::TimeLimit
            }
            other => other,
        });
        let sqlstate = match &ended {
            Err(Stop::Failed(failure)) => {
                failure.sqlstate().map(|code| shorten(code, 5).into_owned())
            }
            _ => None,
        };
        let no_file = ended.err().map(|stop| self.explain(stop));
        if let Some((file, why)) = file.as_mut().zip(no_file.as_ref()) {
            file.mark_as_cut(&why.message);
        }
        let (rows, rest) =
            file.map_or((0, Vec::new()), |mut file: File| (file.rows, file.take(usize::MAX)));
        let is_sent = no_file.is_none() || outlet.has_begun();
        let mut line = json!({
            "event": "export",
            "id": self.request_id,
            "format": self.format.extension(),
            "ms": ms,
            "outcome": no_file.as_ref().map_or("ok", |why| why.error),
            "sqlstate": sqlstate,
            "rows": if is_sent { rows } else { 0 },
            "bytes": if is_sent { outlet.bytes_sent + rest.len() as u64 } else { 0 },
        });
        if let Some(fields) = line.as_object_mut() {
            fields.extend(self.audit);
        }
        host.log(Box::new(|| line));
        match no_file {
            None => outlet.finish(rest),
            Some(why) => outlet.fail(why, rest),
        }
        session.close().await;
    }

    /// What is not yet sent stays in `file`, however this ends.
    async fn copy(
        &self,
        session: &mut Session,
        file: &mut Option<File>,
        outlet: &mut Outlet,
    ) -> Result<(), Stop> {
        let params: Vec<Param> = self.params.iter().map(Option::as_deref).collect();
        let query = Query { text: &self.sql, params: &params };
        // Arrays of enums and the like must be looked up before the connection is busy with rows.
        let mut known = None;
        if self.format == Format::JsonLines {
            let mut reader = Reader::new(session);
            let columns = known.insert(reader.columns_of(query).await?);
            reader.resolve_types(columns).await;
        }
        let (mut download, mut columns) = Download::start(session, query, self.timeout).await?;
        known.iter().for_each(|known| columns.adopt_types(known));
        let file = file.insert(File::new(self.format, &columns, self.most_rows));
        download.keep_to(file.appetite());

        let mut heartbeat = self.host.sleep(HEARTBEAT);
        loop {
            let mut next = pin!(download.next());
            let cells = loop {
                if let Either::Right((cells, _)) = select(&mut heartbeat, next.as_mut()).await {
                    break cells?;
                }
                if file.rows > 0 && file.waiting() > 0 {
                    let length = file.waiting().saturating_sub(RESERVE_BYTES).max(1);
                    outlet.send(file, length).await?;
                }
                heartbeat = self.host.sleep(HEARTBEAT);
            };
            let Some(cells) = cells else {
                return Ok(());
            };
            file.write(&cells)?;
            if file.has_overflowed {
                return Err(Stop::RowLimit);
            }
            while file.waiting() >= CHUNK_BYTES {
                outlet.send(file, CHUNK_BYTES - RESERVE_BYTES).await?;
            }
        }
    }

    /// Whoever holds the link reads this, so it gives away neither the SQL nor the connection.
    fn explain(&self, stop: Stop) -> NoFile {
        let (status, error, cause) = match stop {
            Stop::RowLimit => (
                StatusCode::UNPROCESSABLE_ENTITY,
                "row_limit",
                format!("The query has over {} rows (EXPORT_MAX_ROWS). Narrow it", self.most_rows),
            ),
            Stop::TimeLimit => (
                StatusCode::GATEWAY_TIMEOUT,
                "time_limit",
                format!(
                    "The download took over {} ms (EXPORT_TIMEOUT_MS). Narrow the query or read faster",
                    self.timeout.as_millis()
                ),
            ),
            Stop::Failed(failure) => {
                let (status, cause) = match failure.database_error() {
                    Some(Error::Rejected(_)) => (
                        StatusCode::UNPROCESSABLE_ENTITY,
                        format!("The query failed.\n{}\nIf another try does not help, correct it", failure.render(MOST_MESSAGE_CHARS, None)),
                    ),
                    Some(Error::PrivilegedLogin { .. }) => (
                        StatusCode::FORBIDDEN,
                        "The server's database login is privileged. Have an operator change it".into(),
                    ),
                    _ => (
                        StatusCode::SERVICE_UNAVAILABLE,
                        "The database could not be reached, or broke off. Try the link again, or wait".into(),
                    ),
                };
                (status, failure.kind(), cause)
            }
        };
        NoFile { status, error, message: format!("{cause}, and export again.") }
    }
}
