//! The way from a download to its response: first the verdict that decides the status, then the body.

use std::{io, rc::Rc, time::Duration};

use futures::{
    FutureExt, StreamExt,
    channel::{mpsc, oneshot},
    future::{OptionFuture, poll_fn},
    stream::{self, LocalBoxStream},
};

use super::NoFile;
use crate::{db::Error, host::Host, output::file::File};

/// The runtime drops a chunk that an error follows at once, and the last one says why the file is cut.
const PAUSE_BEFORE_ERROR: Duration = Duration::from_millis(100);

type Chunk = io::Result<Vec<u8>>;

pub struct Outlet {
    /// This is `None` once the file has begun.
    verdict: Option<oneshot::Sender<Result<(), NoFile>>>,
    chunks: mpsc::Sender<Chunk>,
    /// The ending travels apart from the chunks, so that ending never waits for a reader.
    ending: oneshot::Sender<Vec<Chunk>>,
    pub bytes_sent: u64,
}

pub struct Inlet {
    pub verdict: oneshot::Receiver<Result<(), NoFile>>,
    /// It ends in an error unless the outlet is told that the file is whole.
    pub body: LocalBoxStream<'static, Chunk>,
}

pub fn open(host: Rc<dyn Host>) -> (Outlet, Inlet) {
    let (verdict, awaited_verdict) = oneshot::channel();
    let (chunks, earlier) = mpsc::channel(0);
    let (ending, last) = oneshot::channel();
    let last = last.map(|last| stream::iter(last.unwrap_or_else(|_| vec![cut()]))).flatten_stream();
    let last = last.then(move |chunk| {
        let pause = chunk.is_err().then(|| host.sleep(PAUSE_BEFORE_ERROR));
        OptionFuture::from(pause).map(|_| chunk)
    });
    let outlet = Outlet { verdict: Some(verdict), chunks, ending, bytes_sent: 0 };
    (outlet, Inlet { verdict: awaited_verdict, body: Box::pin(earlier.chain(last)) })
}

impl Outlet {
    /// Takes the next `length` bytes of `file`, once the reader has room. If this is dropped before,
    /// they stay.
    pub async fn send(&mut self, file: &mut File, length: usize) -> Result<(), Error> {
        self.begin();
        poll_fn(|context| self.chunks.poll_ready(context)).await.map_err(|_| Error::Cancelled)?;
        let chunk = file.take(length);
        self.bytes_sent += chunk.len() as u64;
        self.chunks.start_send(Ok(chunk)).map_err(|_| Error::Cancelled)
    }

    pub fn has_begun(&self) -> bool {
        self.verdict.is_none()
    }

    pub fn finish(mut self, rest: Vec<u8>) {
        self.begin();
        // These sends fail only if the reader has gone.
        let _ = self.ending.send(vec![Ok(rest)]);
    }

    /// Fails with a status if the file has not begun, and else breaks the file off after `rest`.
    pub fn fail(self, why: NoFile, rest: Vec<u8>) {
        match self.verdict {
            Some(verdict) => drop(verdict.send(Err(why))),
            None => drop(self.ending.send(vec![Ok(rest), cut()])),
        }
    }

    fn begin(&mut self) {
        if let Some(verdict) = self.verdict.take() {
            let _ = verdict.send(Ok(()));
        }
    }
}

/// The runtime logs it, so it says nothing of the query.
fn cut() -> Chunk {
    Err(io::Error::other("an export was cut short"))
}
