//! Lists Postgres's table locks, and says which of them keep each other waiting.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A table lock. The variants go from the weakest to the strongest, and are serialised as in
/// `pg_locks`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Lock {
    #[serde(rename = "AccessShareLock")]
    AccessShare,
    #[serde(rename = "RowShareLock")]
    RowShare,
    #[serde(rename = "RowExclusiveLock")]
    RowExclusive,
    #[serde(rename = "ShareUpdateExclusiveLock")]
    ShareUpdateExclusive,
    #[serde(rename = "ShareLock")]
    Share,
    #[serde(rename = "ShareRowExclusiveLock")]
    ShareRowExclusive,
    #[serde(rename = "ExclusiveLock")]
    Exclusive,
    #[serde(rename = "AccessExclusiveLock")]
    AccessExclusive,
}

impl Lock {
    pub fn conflicts_with(self, other: Self) -> bool {
        match (self.min(other), self.max(other)) {
            (Self::AccessShare, stronger) => stronger == Self::AccessExclusive,
            (Self::RowShare, stronger) => stronger >= Self::Exclusive,
            (Self::RowExclusive, stronger) => stronger >= Self::Share,
            (Self::Share, Self::Share) => false,
            _ => true,
        }
    }

    pub fn blocks_writes(self) -> bool {
        self.conflicts_with(Self::RowExclusive)
    }

    /// Says in words what other sessions cannot do while the lock is held.
    pub fn blocks(self) -> &'static str {
        match self {
            Self::AccessExclusive => "reads and writes",
            Self::Exclusive | Self::ShareRowExclusive | Self::Share => "writes",
            Self::ShareUpdateExclusive => "schema changes and vacuum",
            Self::RowExclusive | Self::RowShare | Self::AccessShare => "schema changes",
        }
    }
}

impl fmt::Display for Lock {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{self:?}Lock")
    }
}
