//! A request's connection: taken when first needed, and let go after the reply or when a batch
//! moves on to another database.

use std::{cell::RefCell, collections::BTreeSet, pin::pin, rc::Rc, time::Duration};

use futures::future::{Either, FutureExt, LocalBoxFuture, join, join_all, pending, select};

use super::{
    Circumstances, Error, Overtime, called_code::Use, connect::connect, decode, kept,
    withheld::withhold_values,
};
use crate::{
    config,
    host::{Host, within},
    pg::{self, Connection, Flight, Reply, RowLimits, ServerMessage, TransactionStatus},
    pool::Origin,
    sql::OwnSql,
};

/// Postgres's own timeout should speak first, since its error says more.
const GRACE: Duration = Duration::from_secs(2);

/// Where a session connects, and on what terms. A caller's `Access` gives it.
#[derive(Clone)]
pub struct Target {
    pub connection: Option<config::Connection>,
    /// Whether callers' SQL is refused on a privileged login.
    pub checks_login: bool,
    /// Whether it is a rule that keeps the caller from writing, on a deployment that writes.
    pub is_held_to_reading: bool,
    /// Whether writes need approval, so that a read must be shown to be one.
    pub needs_approval: bool,
    /// Whether errors and notices may quote the values of rows.
    pub shows_rows: bool,
    pub statement_timeout: Duration,
    pub time_zone: Option<String>,
    pub max_output_chars: usize,
    /// This tells Postgres who is calling.
    pub application_name: Option<String>,
}

impl Target {
    /// This leads to no database, and has every guard on.
    const NOWHERE: Self = Self {
        connection: None,
        checks_login: true,
        is_held_to_reading: true,
        needs_approval: true,
        shows_rows: false,
        statement_timeout: Duration::ZERO,
        time_zone: None,
        max_output_chars: 0,
        application_name: None,
    };

    /// Whether a whole transaction may be sent without waiting for any reply.
    pub(super) fn pipelines(&self) -> bool {
        self.connection.as_ref().is_some_and(|connection| connection.pipeline)
    }

    fn setting(&self) -> Option<&str> {
        self.connection.as_ref().map(|connection| &*connection.setting)
    }
}

pub struct Session {
    pub(super) host: Rc<dyn Host>,
    pub(super) target: Target,
    connection: Option<Connection>,
    /// This is set if the connection may be kept for another request.
    origin: Option<Origin>,
    /// This ends the open transaction. It is sent before the next one begins, or on closing.
    pub(super) epilogue: Option<OwnSql>,
    /// These are shared, since the current call reads them while a capability holds the session.
    pub(crate) circumstances: Rc<RefCell<Circumstances>>,
    /// These texts of the current call have passed approval's gate.
    pub(super) cleared: BTreeSet<(Use, String)>,
    /// Until the current call commits, this holds as JSON where each sequence that it may set stood.
    pub(super) sequences_before: Option<String>,
    /// This is set for work that must be finished even if the client has gone.
    pub(super) ignores_hang_up: bool,
    /// This is set for a call that becomes a job if it takes long.
    pub(super) overtime: Option<Rc<Overtime>>,
    /// Until the next transaction begins, replies are awaited for as long as they take.
    pub(super) is_patient: bool,
    /// This work is done as the session closes.
    errands: Vec<LocalBoxFuture<'static, ()>>,
}

impl Session {
    /// A new session has no rights: it reaches no database until it is turned to a target.
    pub fn new(host: Rc<dyn Host>) -> Self {
        Self::to(host, Target::NOWHERE)
    }

    pub(crate) fn to(host: Rc<dyn Host>, target: Target) -> Self {
        Self {
            host,
            target,
            connection: None,
            origin: None,
            epilogue: None,
            circumstances: Rc::default(),
            cleared: BTreeSet::new(),
            sequences_before: None,
            ignores_hang_up: false,
            overtime: None,
            is_patient: false,
            errands: Vec::new(),
        }
    }

    /// Makes a second session for the same request. Whoever asks for it must close it.
    pub(crate) fn beside(&self, target: Target) -> Self {
        Self::to(self.host.clone(), target)
    }

    /// Makes a second session with the same target.
    pub(super) fn twin(&self) -> Self {
        self.beside(self.target.clone())
    }

    pub fn is_connected(&self) -> bool {
        self.connection.is_some()
    }

    pub(crate) fn now_ms(&self) -> u64 {
        self.host.now_ms()
    }

    pub(crate) fn host(&self) -> Rc<dyn Host> {
        self.host.clone()
    }

    pub(crate) fn afterwards(&mut self, work: LocalBoxFuture<'static, ()>) {
        self.errands.push(work);
    }

    pub fn needs_closing(&self) -> bool {
        self.is_connected() || !self.errands.is_empty()
    }

    pub async fn close(mut self) {
        let errands = join_all(std::mem::take(&mut self.errands));
        join(self.hang_up(), errands).await;
    }

    /// The open connection is kept only if the new target uses the same one.
    pub async fn turn_to(&mut self, target: Target) {
        if target.setting() != self.target.setting() {
            self.hang_up().await;
        }
        self.target = target;
        self.cleared.clear();
    }

    pub(crate) async fn hang_up(&mut self) {
        self.settle().await;
        if let Some(connection) = self.connection.take() {
            kept::release(&*self.host, connection, self.origin.take()).await;
        }
    }

    /// Waits with no transaction open, unless the client goes meanwhile.
    pub(super) async fn pause(&mut self, time: Duration) -> Result<(), Error> {
        self.settle().await;
        unless(self.hung_up(), self.host.sleep(time).map(Ok)).await
    }

    /// Leaves the session with an idle connection.
    pub(super) async fn make_ready(&mut self) -> Result<(), Error> {
        self.make_ready_with(&mut None).await
    }

    /// Does `make_ready` and `exchange` at once, for a flight that begins a transaction and does not
    /// commit it.
    pub(super) async fn start_transaction(
        &mut self,
        flight: Flight,
        limits: impl Fn(usize) -> RowLimits,
    ) -> Result<Reply, Error> {
        let reply = self.try_transaction(flight.clone(), &limits).await?;
        if !reply.error.as_ref().is_some_and(ServerMessage::is_about_lost_statement) {
            return Ok(reply);
        }
        self.disconnect();
        let (host, to) = (&*self.host, self.target.connection.as_ref());
        host.pool().zip(to).into_iter().for_each(|(pool, to)| pool.discard(to));
        self.try_transaction(flight, limits).await
    }

    async fn try_transaction(
        &mut self,
        flight: Flight,
        limits: impl Fn(usize) -> RowLimits,
    ) -> Result<Reply, Error> {
        let mut unsent = Some(flight);
        match self.target.pipelines() {
            true => self.make_ready_with(&mut unsent).await?,
            false => self.make_ready().await?,
        }
        self.begin(unsent.unwrap_or_default(), limits).await
    }

    /// Whether a connection of this session may keep statements prepared for later calls.
    pub(super) fn may_keep_statements(&self) -> bool {
        let to = self.target.connection.as_ref();
        to.is_some_and(|to| to.pipeline && kept::may_keep(&*self.host, to))
    }

    /// Takes the flight in `early` if that could be sent before the connection was known to be ready.
    async fn make_ready_with(&mut self, early: &mut Option<Flight>) -> Result<(), Error> {
        self.is_patient = false;
        // Some poolers hang when a second transaction is pipelined.
        let is_direct = self.origin.as_ref().is_some_and(|origin| origin.is_direct);
        let has_sent = self.settle_before(early.as_ref().filter(|_| is_direct)).await;
        early.take_if(|_| has_sent);
        if self.connection.is_some() {
            return Ok(());
        }
        self.origin = None;
        let nowhere = || Error::Unexpected("this session was given no database".into());
        let (host, to) = (&*self.host, self.target.connection.as_ref().ok_or_else(nowhere)?);
        if !kept::may_keep(host, to) {
            self.connection = Some(unless(self.hung_up(), connect(host, to, early)).await?);
            return Ok(());
        }
        let reused = unless(self.hung_up(), kept::reuse(host, to, early).map(Ok)).await?;
        (self.connection, self.origin) = reused.unzip();
        if self.connection.is_none() {
            self.connect_to_keep(to.clone()).await?;
        }
        Ok(())
    }

    /// Opens a connection, and takes the first probe, with which later ones are compared.
    async fn connect_to_keep(&mut self, to: config::Connection) -> Result<(), Error> {
        let mut unsent = Some(kept::probe()?);
        let connecting = connect(&*self.host, &to, &mut unsent);
        self.connection = Some(unless(self.hung_up(), connecting).await?);
        let reply = self.begin(unsent.unwrap_or_default(), |_| decode::LIMITS).await;
        let (reply, now_ms) = (reply.map_err(Error::if_late_then_busy)?, self.now_ms());
        self.origin = self.connection.as_mut().map(|new| kept::origin_of(new, reply, to, now_ms));
        Ok(())
    }

    /// Ends the last transaction, or else drops its connection, which ends it too.
    pub(super) async fn settle(&mut self) {
        self.settle_before(None).await;
    }

    /// Sends `next` in the same write as the epilogue, and says whether its reply is now due. If the
    /// clean-up fails, its transaction stays open, so Postgres refuses whatever follows.
    async fn settle_before(&mut self, next: Option<&Flight>) -> bool {
        let epilogue = self.epilogue.take();
        let Some(mut connection) = self.connection.take() else {
            return false;
        };
        if epilogue.is_none() && connection.replies_owed() == 0 {
            self.connection = Some(connection).filter(is_idle);
            return false;
        }
        let next = next.filter(|_| epilogue.is_some());
        let ending = end_transaction(&mut connection, epilogue, next);
        if matches!(within(&*self.host, GRACE, ending).await, Some(Ok(true))) {
            self.connection = Some(connection).filter(is_idle);
        }
        next.is_some() && self.connection.is_some()
    }

    /// Like `exchange`, for the first flight of a transaction. A pooler reaches for the database only
    /// then, so its failure to get there comes as the answer.
    async fn begin(
        &mut self,
        flight: Flight,
        limits: impl Fn(usize) -> RowLimits,
    ) -> Result<Reply, Error> {
        let (reply, has_begun) = self.transmit(flight, 1, limits, Stakes::Revocable).await;
        let is_from_origin = |error: &ServerMessage| {
            let classes = ["08", "28", "3D", "53", "57P", "58"];
            !has_begun && classes.iter().any(|class| error.code().starts_with(class))
        };
        match reply {
            Ok(Reply { error: Some(error), .. }) | Err(Error::Lost(pg::Error::Fatal(error)))
                if is_from_origin(&error) =>
            {
                self.disconnect();
                Err(Error::Origin(error))
            }
            other => other,
        }
    }

    /// Sends a flight and awaits its first reply, for as long as `statements` timeouts allow. If the
    /// client hangs up, the connection is dropped, which rolls the transaction back.
    pub(super) async fn exchange(
        &mut self,
        flight: Flight,
        statements: u32,
        limits: impl Fn(usize) -> RowLimits,
    ) -> Result<Reply, Error> {
        self.transmit(flight, statements, limits, Stakes::Revocable).await.0
    }

    /// Sends a flight that commits. Once it has left, its outcome is awaited whatever the client does.
    pub(super) async fn exchange_for_good(
        &mut self,
        flight: Flight,
        limits: RowLimits,
    ) -> Result<Reply, Error> {
        if self.hung_up().now_or_never().is_some() {
            return Err(Error::Cancelled);
        }
        self.epilogue = None;
        self.transmit(flight, 1, |_| limits, Stakes::Final).await.0
    }

    pub(super) async fn own_script(
        &mut self,
        sql: &OwnSql,
        limits: RowLimits,
    ) -> Result<Reply, Error> {
        self.exchange(script_flight(sql)?, 1, |_| limits).await
    }

    /// Gives the reply, and whether any statement ran to its end.
    async fn transmit(
        &mut self,
        flight: Flight,
        statements: u32,
        limits: impl Fn(usize) -> RowLimits,
        stakes: Stakes,
    ) -> (Result<Reply, Error>, bool) {
        let Some(mut connection) = self.connection.take() else {
            return (Err(Error::Lost(pg::Error::Closed)), false);
        };
        let overtime = self.overtime.clone().filter(|_| self.is_patient);
        overtime.iter().for_each(|overtime| overtime.waiting_since_ms.set(Some(self.now_ms())));
        let deadline = match overtime {
            Some(_) => Duration::MAX,
            None => self.target.statement_timeout * statements + GRACE,
        };
        let finished_before = connection.statements_finished();
        let work = within(&*self.host, deadline, async {
            connection.send(flight).await?;
            connection.receive(limits).await
        });
        let work = async { work.await.ok_or(Error::Deadline(deadline))?.map_err(Error::Lost) };
        let mut reply = match stakes {
            Stakes::Revocable => unless(self.hung_up(), work).await.and_then(unless_link_broke),
            Stakes::Final => work.await,
        };
        overtime.iter().for_each(|overtime| overtime.waiting_since_ms.set(None));
        reply.iter_mut().filter(|_| !self.target.shows_rows).for_each(withhold_values);
        let has_finished_any = connection.statements_finished() > finished_before;
        if reply.is_ok() && connection.status() != TransactionStatus::InDoubt {
            self.connection = Some(connection);
        }
        (reply, has_finished_any)
    }

    fn hung_up(&self) -> LocalBoxFuture<'static, ()> {
        match &self.overtime {
            _ if self.ignores_hang_up => Box::pin(pending()),
            Some(overtime) => overtime.clone().hung_up(&*self.host),
            None => self.host.hung_up(),
        }
    }

    pub(super) fn in_transaction(&self) -> bool {
        self.connection
            .as_ref()
            .is_some_and(|connection| connection.status() == TransactionStatus::Open)
    }

    /// Lends the connection to an exchange that takes longer than a statement may. The connection is
    /// dropped unless it is given back.
    pub(super) fn lend_connection(&mut self) -> Result<Connection, Error> {
        self.connection.take().ok_or(Error::Lost(pg::Error::Closed))
    }

    pub(super) fn take_back(&mut self, connection: Option<Connection>) {
        self.connection = connection;
    }

    pub(super) fn disconnect(&mut self) {
        self.connection = None;
    }
}

#[derive(Clone, Copy)]
enum Stakes {
    Revocable,
    Final,
}

pub(super) fn script_flight(sql: &OwnSql) -> Result<Flight, Error> {
    let mut flight = Flight::default();
    flight.own_script(sql).map_err(Error::Lost)?;
    Ok(flight)
}

/// Hyperdrive reports a broken connection to the database as an error of its own. Postgres uses
/// the same codes, as when dblink fails, but names the routine that raised them.
pub(super) fn unless_link_broke(mut reply: Reply) -> Result<Reply, Error> {
    match reply.error.take_if(|error| is_from_the_link(error) && error.routine().is_none()) {
        Some(error) => Err(Error::Lost(pg::Error::Fatal(error))),
        None => Ok(reply),
    }
}

/// A pooler reports a broken connection as an error, which says nothing of what Postgres did.
pub(super) fn is_from_the_link(error: &ServerMessage) -> bool {
    error.code() != "08P01"
        && ["08", "57P", "58"].iter().any(|class| error.code().starts_with(class))
}

/// `work` is not started if the client has already gone.
async fn unless<T>(
    hung_up: LocalBoxFuture<'static, ()>,
    work: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    match select(hung_up, pin!(work)).await {
        Either::Left(_) => Err(Error::Cancelled),
        Either::Right((done, _)) => done,
    }
}

/// Says whether the transaction ended without an error. The reply to `next` is left unread.
async fn end_transaction(
    connection: &mut Connection,
    epilogue: Option<OwnSql>,
    next: Option<&Flight>,
) -> Result<bool, pg::Error> {
    let owed = connection.replies_owed() + usize::from(epilogue.is_some());
    if let Some(epilogue) = epilogue {
        let mut flight = Flight::default();
        flight.own_script(&epilogue)?;
        next.into_iter().for_each(|next| flight.append(next));
        connection.send(flight).await?;
    }
    for _ in 0..owed {
        if connection.receive(|_| RowLimits::NONE).await?.error.is_some() {
            return Ok(false);
        }
    }
    Ok(true)
}

fn is_idle(connection: &Connection) -> bool {
    connection.status() == TransactionStatus::Idle
}
