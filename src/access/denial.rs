//! Why a request is not let in.

#[derive(Debug)]
pub enum Denial {
    NoValidToken,
    /// The signature is good, and a claim is not.
    UnusableToken(String),
    /// No rule names this caller, or it cannot be told which one does.
    NotAllowed {
        caller: String,
        reason: String,
    },
    /// The token cannot be checked now. The cause is for the log.
    Unavailable(String),
}
