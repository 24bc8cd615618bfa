//! A quick test for the bytes that need an escape. Speed matters, since every byte of every result
//! is tested.

use std::ops::Range;

pub struct ByteSet([bool; 256]);

impl ByteSet {
    /// Makes a set of the bytes in `listed` and of all bytes outside `range`.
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

    /// This never stops early. Most text has no such byte, so a branch for each byte would cost
    /// more.
    pub fn occurs_in(&self, text: &str) -> bool {
        text.bytes()
            .fold(false, |found, byte| found | (self.0.get(usize::from(byte)) == Some(&true)))
    }
}
