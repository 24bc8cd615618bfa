//! A quick test for the bytes that need an escape. Every byte of every result goes through one.

use std::ops::Range;

pub struct ByteSet([bool; 256]);

impl ByteSet {
    /// The bytes of `listed`, and all that are outside `range`.
    #[allow(clippy::indexing_slicing, reason = "evaluated at compile time")]
    pub const fn new(mut listed: &[u8], range: Range<usize>) -> Self {
        let mut members = [false; 256];
        let mut byte = 0;
        while byte < members.len() {
            members[byte] = byte < range.start || byte >= range.end;
            byte += 1;
        }
        while let [byte, rest @ ..] = listed {
            members[*byte as usize] = true;
            listed = rest;
        }
        Self(members)
    }

    /// Never stops early: a branch for each byte costs more, since most text has none.
    pub fn occurs_in(&self, text: &str) -> bool {
        text.bytes()
            .fold(false, |found, byte| found | (self.0.get(usize::from(byte)) == Some(&true)))
    }
}
