//! The calls of a statement and what they cost, in a form that can be added and subtracted.

use std::{iter::Sum, ops::Add};

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Default, Clone, Copy)]
pub struct Tally {
    pub calls: u64,
    pub ms: f64,
    /// This is the sum of the squares of the calls' times, which gives their spread.
    pub squares: f64,
    pub rows: u64,
    /// This counts every block that was used, whether or not it was in Postgres's buffers.
    pub blocks: u64,
    pub blocks_read: u64,
    pub blocks_spilled: u64,
}

impl Tally {
    pub fn mean_ms(&self) -> f64 {
        self.per_call(self.ms)
    }

    pub fn mean_blocks(&self) -> f64 {
        self.per_call(self.blocks as f64)
    }

    pub fn variance(&self) -> f64 {
        (self.per_call(self.squares) - self.mean_ms().powi(2)).max(0.0)
    }

    /// Gives `None` if any count has gone down, since this then did not grow out of `earlier`.
    pub(super) fn less(&self, earlier: &Self) -> Option<Self> {
        Some(Self {
            calls: self.calls.checked_sub(earlier.calls)?,
            ms: Some(self.ms - earlier.ms).filter(|ms| *ms >= 0.0)?,
            squares: (self.squares - earlier.squares).max(0.0),
            rows: self.rows.checked_sub(earlier.rows)?,
            blocks: self.blocks.checked_sub(earlier.blocks)?,
            blocks_read: self.blocks_read.checked_sub(earlier.blocks_read)?,
            blocks_spilled: self.blocks_spilled.checked_sub(earlier.blocks_spilled)?,
        })
    }

    fn per_call(&self, sum: f64) -> f64 {
        sum / self.calls.max(1) as f64
    }
}

impl Add for Tally {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            calls: self.calls.saturating_add(other.calls),
            ms: self.ms + other.ms,
            squares: self.squares + other.squares,
            rows: self.rows.saturating_add(other.rows),
            blocks: self.blocks.saturating_add(other.blocks),
            blocks_read: self.blocks_read.saturating_add(other.blocks_read),
            blocks_spilled: self.blocks_spilled.saturating_add(other.blocks_spilled),
        }
    }
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), Add::add)
    }
}
