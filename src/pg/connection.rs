//! Sends messages to Postgres, a `Flight` at a time, and collects the replies.

use fallible_iterator::FallibleIterator;
use postgres_protocol::{Oid, message::backend::Message};

use super::{
    Column, Error, Flight, Overflow, ResultSet, RowLimits, ServerMessage,
    prepared::Prepared,
    wire::{Header, Wire},
};

/// Only this many notices are kept, since a loop in a function can raise them without end.
pub(crate) const MAX_NOTICES: usize = 50;
const MAX_NOTICE_BYTES: usize = 64 * 1024;
/// Up to this many bytes of unwanted rows are read and thrown away, which costs a pool less than
/// replacing the connection.
const MAX_DRAINED_BYTES: usize = 1024 * 1024;

pub struct Connection {
    pub(super) wire: Wire,
    process_id: Option<i32>,
    replies_owed: usize,
    statements_finished: usize,
    status: TransactionStatus,
    prepared: Option<Prepared>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum TransactionStatus {
    Idle,
    Open,
    Failed,
    /// An exchange broke off, so the connection can only be dropped.
    InDoubt,
}

/// Everything that Postgres sent up to one ReadyForQuery message.
#[derive(Debug, Default)]
pub struct Reply {
    /// There is one result for each statement that ran to its end, and one for a statement whose
    /// rows we stopped reading.
    pub results: Vec<ResultSet>,
    /// How many statements passed Parse.
    pub parsed: usize,
    pub parameter_types: Vec<Oid>,
    /// These are the columns of a statement that was described and not run.
    pub described: Vec<Column>,
    pub error: Option<ServerMessage>,
    pub notices: Vec<ServerMessage>,
    pub notices_dropped: usize,
}

impl Reply {
    /// Appends the reply to a later flight, as if both had been one reply.
    pub fn extend(&mut self, next: Self) {
        self.results.extend(next.results);
        self.parsed += next.parsed;
        self.parameter_types = next.parameter_types;
        self.described = next.described;
        self.error = next.error;
        let room = MAX_NOTICES.saturating_sub(self.notices.len());
        self.notices_dropped += next.notices_dropped + next.notices.len().saturating_sub(room);
        self.notices.extend(next.notices.into_iter().take(room));
    }
}

impl Connection {
    pub(super) fn new(wire: Wire, process_id: Option<i32>, replies_owed: usize) -> Self {
        let status = TransactionStatus::Idle;
        Self { wire, process_id, replies_owed, statements_finished: 0, status, prepared: None }
    }

    /// The id that the server announced at the login.
    pub(crate) fn process_id(&self) -> Option<i32> {
        self.process_id
    }

    /// From now on, statements that recur stay prepared. No pooler may be in between.
    pub(crate) fn keep_statements(&mut self) {
        self.prepared = Some(Prepared::default());
    }

    /// Gives back what was reserved for the replies so far, which must no longer be in use.
    pub(crate) fn release_memory(&mut self) {
        self.wire.release_memory();
    }

    pub fn status(&self) -> TransactionStatus {
        self.status
    }

    pub fn replies_owed(&self) -> usize {
        self.replies_owed
    }

    pub(crate) fn statements_finished(&self) -> usize {
        self.statements_finished
    }

    pub async fn send(&mut self, flight: Flight) -> Result<(), Error> {
        let status = self.doubt()?;
        let bytes = match self.prepared.as_mut().filter(|_| !flight.recurring.is_empty()) {
            Some(prepared) => prepared.rewrite(&flight)?,
            None => flight.bytes,
        };
        if !bytes.is_empty() {
            self.wire.write(&bytes).await?;
        }
        self.replies_owed += flight.replies;
        self.status = status;
        Ok(())
    }

    /// `limits` gives the limits for each statement of the reply, by its index.
    pub async fn receive(&mut self, limits: impl Fn(usize) -> RowLimits) -> Result<Reply, Error> {
        self.doubt()?;
        self.wire.begin_reply();
        let mut reply = Reply::default();
        let mut current = ResultSet::default();
        let mut drained = 0_usize;
        loop {
            let header = self.wire.header().await?;
            match header.tag {
                b'D' => {
                    let limits = limits(reply.results.len());
                    let wanted = current.wants_row(&limits);
                    current.rows_seen = current.rows_seen.saturating_add(1);
                    if wanted {
                        current.read_row(&mut self.wire, header.length, &limits).await?;
                        continue;
                    }
                    drained = drained.saturating_add(header.length);
                    if limits.overflow == Overflow::Abandon && drained > MAX_DRAINED_BYTES {
                        reply.results.push(current);
                        return Ok(reply);
                    }
                    self.wire.skip(header.length).await?;
                }
                b'E' => {
                    let error = self.wire.server_message(header).await?;
                    if matches!(error.severity(), "FATAL" | "PANIC") {
                        return Err(Error::Fatal(error));
                    }
                    reply.error.get_or_insert(error);
                    self.prepared.iter_mut().for_each(Prepared::forget_unconfirmed);
                }
                b'N' => self.notice(header, &mut reply).await?,
                b'1' | b'2' | b'3' | b'n' | b'I' | b'S' | b'A' => {
                    reply.parsed += usize::from(header.tag == b'1');
                    self.wire.skip(header.length).await?;
                }
                b'G' | b'H' | b'W' => return Err(Error::Copy),
                _ => match self.wire.message(header).await? {
                    Message::RowDescription(body) => {
                        current = ResultSet::default();
                        current.columns = Column::all_in(&body)?;
                    }
                    Message::ParameterDescription(body) => {
                        reply.parameter_types =
                            body.parameters().collect().map_err(Error::protocol)?;
                    }
                    Message::CommandComplete(body) => {
                        body.tag().map_err(Error::protocol)?.clone_into(&mut current.tag);
                        reply.results.push(std::mem::take(&mut current));
                        self.statements_finished = self.statements_finished.saturating_add(1);
                    }
                    Message::ReadyForQuery(body) => {
                        reply.described = current.columns;
                        return self.ready(body.status()).map(|()| reply);
                    }
                    _ => {
                        return Err(Error::protocol(format!(
                            "unexpected message {:?}",
                            header.tag as char
                        )));
                    }
                },
            }
        }
    }

    /// Marks the connection as in doubt until the exchange completes, so that an error or a dropped
    /// future leaves it marked. Returns the status that it had before.
    fn doubt(&mut self) -> Result<TransactionStatus, Error> {
        match std::mem::replace(&mut self.status, TransactionStatus::InDoubt) {
            TransactionStatus::InDoubt => Err(Error::Closed),
            status => Ok(status),
        }
    }

    fn ready(&mut self, status: u8) -> Result<(), Error> {
        self.replies_owed = self.replies_owed.saturating_sub(1);
        if self.replies_owed == 0 {
            self.prepared.iter_mut().for_each(Prepared::confirm);
        }
        self.status = match status {
            b'I' => TransactionStatus::Idle,
            b'T' => TransactionStatus::Open,
            b'E' => TransactionStatus::Failed,
            _ => return Err(Error::protocol("unknown transaction status")),
        };
        Ok(())
    }

    async fn notice(&mut self, header: Header, reply: &mut Reply) -> Result<(), Error> {
        let fields = reply.notices.iter().flat_map(|notice| &notice.fields);
        if reply.notices.len() < MAX_NOTICES
            && fields.map(|field| field.text.len()).sum::<usize>() < MAX_NOTICE_BYTES
        {
            reply.notices.push(self.wire.server_message(header).await?);
            return Ok(());
        }
        reply.notices_dropped = reply.notices_dropped.saturating_add(1);
        self.wire.skip(header.length).await
    }
}
