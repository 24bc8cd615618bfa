//! The sizes from which several kinds of warning are worth giving.

/// Reading fewer rows than this takes a few milliseconds.
pub const MANY_ROWS: f64 = 50_000.0;
/// Where the waste is certain, it is worth a word from this many rows.
pub const ROWS_WORTH_SAVING: f64 = 10_000.0;
/// From this factor on, one figure is far from another.
pub const FAR: f64 = 10.0;

pub fn is_wasteful(wasted: f64, used: f64) -> bool {
    wasted >= ROWS_WORTH_SAVING && wasted + used >= used * FAR
}
