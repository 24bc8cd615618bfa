//! What stands for a text that Postgres prints only under a lock that cannot be had.

/// As our SQL spells it. No expression or definition can look like this.
pub const MARK: &str = "[locked]";

pub const MARK_NOTE: &str = "Each `[locked]` stands for a text that cannot be read now: another session has locked, \
                             or is changing, a relation that it needs. Repeat the call later for it.";
