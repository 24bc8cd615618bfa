//! The memory that all requests of an isolate share.
//!
//! Each request keeps to limits of its own, but several large ones together could still pass the
//! isolate's 128 MB, which would fail them all. So whatever is large takes a `Hold` first, and is
//! refused or made to wait if the others leave no room. What is small never asks.

use std::cell::Cell;

/// What all requests may hold together. The rest is for the module, the runtime and small requests.
const ROOM_FOR_ALL: usize = 72_000_000;
/// Downloads can wait and calls cannot, so downloads stop here.
const ROOM_FOR_DOWNLOADS: usize = 32_000_000;
/// No hold counts for more, so that one request by itself is never refused.
const MOST_FOR_ONE: usize = 48_000_000;

/// Nothing is counted for this much of one reply from Postgres, which is more than a query keeps
/// under the default output budget, or for this much of a batch's replies.
const SMALL_REPLY_BYTES: usize = 512 * 1024;
/// A reply is also held as text and as values.
const COPIES_OF_REPLY: usize = 3;
const SMALL_BODY_BYTES: usize = 64 * 1024;
/// A body is also held as arguments, and on its way to Postgres.
const COPIES_OF_BODY: usize = 2;
/// Past this, a body counts double, since the gaps that its copies leave are too large to be used again.
const LARGE_BODY_BYTES: usize = 1024 * 1024;

thread_local! {
    static HELD: Cell<usize> = const { Cell::new(0) };
}

/// A part of the isolate's memory, which is given back when this is dropped.
#[derive(Default)]
pub struct Hold {
    bytes: usize,
}

/// Other requests hold too much just now.
pub struct NoRoom;

impl Hold {
    pub fn cover_body(&mut self, length: usize) -> Result<(), NoRoom> {
        let counted =
            length.saturating_sub(SMALL_BODY_BYTES) + length.saturating_sub(LARGE_BODY_BYTES);
        self.grow_to(counted * COPIES_OF_BODY, ROOM_FOR_ALL)
    }

    pub fn for_download(bytes: usize) -> Result<Self, NoRoom> {
        let mut hold = Self::default();
        hold.grow_to(bytes, ROOM_FOR_DOWNLOADS)?;
        Ok(hold)
    }

    /// What a tool makes of a reply outlives that reply, so the hold stays at its largest.
    pub fn cover_reply(&mut self, length: usize) -> Result<(), NoRoom> {
        let bytes = length.saturating_sub(SMALL_REPLY_BYTES).saturating_mul(COPIES_OF_REPLY);
        self.grow_to(bytes, ROOM_FOR_ALL)
    }

    fn grow_to(&mut self, bytes: usize, room: usize) -> Result<(), NoRoom> {
        let more = bytes.min(MOST_FOR_ONE).saturating_sub(self.bytes);
        if more > 0 {
            HELD.set(Some(HELD.get() + more).filter(|held| *held <= room).ok_or(NoRoom)?);
            self.bytes += more;
        }
        Ok(())
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        HELD.set(HELD.get().saturating_sub(self.bytes));
    }
}
