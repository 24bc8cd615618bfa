//! The memory that all requests of an isolate share.
//!
//! Each request keeps to limits of its own, but several large ones together could still pass the
//! isolate's 128 MB, which would fail them all. So whatever is large reserves its memory with a
//! `Hold` first, and is refused or made to wait if the others leave no room. Small requests and
//! replies are not counted.

use std::cell::Cell;

/// All requests together may reserve this much. The rest of the isolate's memory is for the module,
/// the runtime and small requests.
const ROOM_FOR_ALL: usize = 72_000_000;
/// A download can wait and a call cannot, so downloads reserve nothing once this much is in use.
const ROOM_FOR_DOWNLOADS: usize = 32_000_000;
/// No single hold counts for more than this, so that one request by itself is never refused.
const MOST_FOR_ONE: usize = 48_000_000;

/// This much of one reply from Postgres, or of a batch's replies, is not counted. It is more than a
/// query keeps under the default output budget.
const SMALL_REPLY_BYTES: usize = 512 * 1024;
/// A reply counts three times, since it is also held as text and as values.
const COPIES_OF_REPLY: usize = 3;
const SMALL_BODY_BYTES: usize = 64 * 1024;
/// A request's body counts twice, since it is also held as arguments and on its way to Postgres.
const COPIES_OF_BODY: usize = 2;
/// The part of a body past this size counts double again, since the gaps that its copies leave in
/// memory are too large to be reused.
const LARGE_BODY_BYTES: usize = 1024 * 1024;

thread_local! {
    static HELD: Cell<usize> = const { Cell::new(0) };
}

/// A reservation of part of the isolate's memory, which is given back when it is dropped.
#[derive(Default)]
pub struct Hold {
    bytes: usize,
}

/// The memory cannot be reserved now, because other requests hold too much.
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

    /// Grows the hold to cover a reply. It never shrinks, because whatever a tool makes of a reply
    /// outlives that reply.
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
