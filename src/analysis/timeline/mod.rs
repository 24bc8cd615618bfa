//! What did the database do between two moments, and what changed then? [`History::sample`] reads the counters
//! and the catalogue, and keeps the difference from the last sample as a *slice* on a *shelf* of the host's store.
//! A shelf belongs to one database and one login. As slices age, `merging` joins them. [`History::review`] adds up
//! the slices of a window, compares them with those before it, and sets the changes beside the regressions.

mod changes;
mod coincidence;
mod load;
mod merging;
mod migrations;
mod moments;
mod objects;
mod review;
mod sample;
mod server;
mod shelf;
mod slice;
mod survey;
mod texts;
mod usage;
mod window;

use std::{io, time::Duration};

use self::shelf::Shelf;
pub use self::{
    changes::{Change, Event, Kind, Part},
    coincidence::Coincidence,
    moments::{BadMoment, Moment},
    review::Review,
};
use crate::{
    db::{self, Reader},
    host::Store,
};

/// The samples that one login has taken of one database.
pub struct History<'a> {
    shelf: Shelf<'a>,
    interval: Duration,
}

pub enum Error {
    Database(db::Error),
    Store(io::Error),
    /// A later version of this server has written the shelf, in this format.
    LaterFormat(u8),
}

impl<'a> History<'a> {
    pub async fn open(
        store: &'a dyn Store,
        reader: &mut Reader<'_>,
        interval: Duration,
    ) -> Result<Self, Error> {
        Ok(Self { shelf: Shelf::new(store, server::identity(reader).await?), interval })
    }
}

impl From<db::Error> for Error {
    fn from(error: db::Error) -> Self {
        Self::Database(error)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Store(error)
    }
}
