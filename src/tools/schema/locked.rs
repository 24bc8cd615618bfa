//! What is said of a text that Postgres prints only under a lock that cannot be had.

pub const MARK_NOTE: &str = "Each `[locked]` stands for a text that cannot be read now: another session has locked, \
                             or is changing, a relation that it needs. Repeat the call later for it.";
