//! What is this database doing now, and who is blocking whom? One statement reads
//! `pg_stat_activity`, `pg_locks` and the progress views. It follows each wait to the root of its
//! chain: the connection that others wait for and that waits for no one. [`Activity::verdict`] says
//! what matters most in that, and [`Root::remedy`] how a root can be ended. A [`PileUp`] is a queue
//! that can be freed without touching the root. Texts of statements come back as Postgres keeps them,
//! so whoever shows one must mask it.

mod connections;
mod waits;

pub use self::{
    connections::{Activity, Connection, Transaction, Verdict},
    waits::{Awaited, PileUp, PreparedTransaction, Remedy, Root, Wait},
};
