//! Lets a session's statements run for longer than a call waits, under the eye of whoever runs it as a job.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    time::Duration,
};

use futures::{
    FutureExt,
    channel::oneshot,
    future::{LocalBoxFuture, Shared, pending, select},
};

use super::{Error, Horizon, Marker, Record, Session, WriteTransaction, Writer};
use crate::{host::Host, sql::Statement};

pub(crate) struct Overtime {
    /// Each statement that runs outside a transaction bears this, which is also the id of the job.
    pub marker: Marker,
    /// This is set while a statement that has no timeout is awaited.
    pub(super) waiting_since_ms: Cell<Option<u64>>,
    /// This was taken before the last statement that ran outside a transaction.
    pub horizon: RefCell<Option<Horizon>>,
    is_detached: Cell<bool>,
    stopper: Cell<Option<oneshot::Sender<()>>>,
    stopped: Shared<oneshot::Receiver<()>>,
}

impl Overtime {
    pub fn has_waited(&self, limit: Duration, now_ms: u64) -> bool {
        self.waiting_since_ms
            .get()
            .is_some_and(|since| u128::from(now_ms.saturating_sub(since)) >= limit.as_millis())
    }

    /// From now on, it does not matter whether the client is there.
    pub fn detach(&self) {
        self.is_detached.set(true);
    }

    /// Has the effect of a client that hangs up.
    pub fn stop(&self) {
        self.stopper.take();
    }

    pub(super) fn hung_up(self: Rc<Self>, host: &dyn Host) -> LocalBoxFuture<'static, ()> {
        let (client, stopped) = (host.hung_up(), self.stopped.clone());
        let client = client.then(async move |()| {
            if self.is_detached.get() {
                pending::<()>().await;
            }
        });
        select(client.boxed_local(), stopped).map(drop).boxed_local()
    }
}

impl Session {
    pub(crate) fn allow_overtime(&mut self, marker: Marker) -> Rc<Overtime> {
        let (stopper, stopped) = oneshot::channel();
        let overtime = Overtime {
            marker,
            waiting_since_ms: Cell::default(),
            horizon: RefCell::default(),
            is_detached: Cell::default(),
            stopper: Some(stopper).into(),
            stopped: stopped.shared(),
        };
        self.overtime.insert(Rc::new(overtime)).clone()
    }
}

impl Writer<'_> {
    /// Gives the marker for this call's statements that run outside a transaction.
    pub(crate) fn marker(&self) -> Result<Marker, Error> {
        self.session.overtime.as_ref().map_or_else(Marker::new, |overtime| Ok(overtime.marker))
    }
}

impl WriteTransaction<'_> {
    /// Lifts the timeout for the rest of the transaction, if the call can become a job and these statements
    /// would not shut others out of a table meanwhile.
    pub(crate) async fn wait_out<'a>(
        &mut self,
        mut statements: impl Iterator<Item = &'a Statement<'a>>,
    ) -> Result<(), Error> {
        if self.inner.session.overtime.is_some() && !statements.any(Statement::may_block_table) {
            self.own_script::<Record>("SET LOCAL statement_timeout = 0").await?;
            self.inner.session.is_patient = true;
        }
        Ok(())
    }
}
