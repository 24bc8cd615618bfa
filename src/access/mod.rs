//! From a request's credentials to what it may do. No other part asks what mode a deployment is in.
//!
//! `credentials` finds the `Caller` behind a request's headers, by one of the deployment's own
//! tokens, a tenant's token, an issuer's token or the built-in sign-in. `rights` then applies the
//! deployment's rules to that caller, which gives an `Access`.

mod approver;
mod caller;
mod claims;
mod credentials;
mod denial;
mod issuer;
pub(crate) mod link;
mod link_maker;
mod own_tokens;
mod rights;
pub(crate) mod sealed;
pub(crate) mod sign_in;
mod stored;
mod tenant_token;

pub use self::{
    approver::{Approver, Unfit},
    credentials::authenticate,
    denial::Denial,
    rights::{Access, AllowedDatabase, Rights},
    stored::StoredCaller,
};
