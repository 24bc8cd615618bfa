//! Makes the texts of a difference fit to be shown: short enough, and without secrets.

use super::difference::Difference;
use crate::{output::shorten, secrets};

/// A long text keeps this many characters before and after what differs.
const CONTEXT_CHARS: usize = 200;

impl Difference {
    /// Gives a lower bound on the room that it takes in a reply, in any format.
    pub(super) fn least_chars(&self) -> usize {
        let longest = self.texts().map(|text| text.chars().count()).max();
        self.name.chars().count() + longest.unwrap_or(0) + 20
    }

    pub(super) fn withhold_secrets(&mut self) {
        for text in [&mut self.from, &mut self.to].into_iter().flatten() {
            *text = secrets::masked_strings(text);
        }
    }

    /// Cuts texts of more than `most` characters down to where they differ. Says whether it did.
    pub(super) fn cut_to(&mut self, most: usize) -> bool {
        if self.texts().all(|text| text.chars().nth(most).is_none()) {
            return false;
        }
        let (head, tail) = match (&self.from, &self.to) {
            (Some(from), Some(to)) => shared_ends(from.chars(), to.chars()),
            _ => (0, 0),
        };
        let [head, tail] = [head, tail].map(|end| end.saturating_sub(CONTEXT_CHARS.min(most / 4)));
        let mark = |left_out| if left_out > 0 { "…" } else { "" };
        for text in [&mut self.from, &mut self.to].into_iter().flatten() {
            let middle: String =
                text.chars().take(text.chars().count() - tail).skip(head).collect();
            *text = [mark(head), &shorten(&middle, most), mark(tail)].concat();
        }
        true
    }

    pub fn texts(&self) -> impl Iterator<Item = &String> {
        self.from.iter().chain(&self.to)
    }
}

/// Counts the items that the two have in common at their start and, of the rest, at their end.
pub fn shared_ends<I>(one: I, other: I) -> (usize, usize)
where
    I: DoubleEndedIterator<Item: PartialEq> + Clone,
{
    let head = one.clone().zip(other.clone()).take_while(|(a, b)| a == b).count();
    let rest = one.clone().count().min(other.clone().count()) - head;
    (head, one.rev().zip(other.rev()).take(rest).take_while(|(a, b)| a == b).count())
}
