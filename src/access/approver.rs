//! Who may answer a request for approval on its page.

use serde::{Deserialize, Serialize};

use super::{
    caller::Caller,
    own_tokens::{fingerprint, holder},
    rights::Access,
    sign_in::typed_holder,
};
use crate::config::Settings;

/// Someone who has typed one of the deployment's tokens.
#[derive(Serialize, Deserialize)]
pub struct Approver {
    pub name: String,
    fingerprint: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Unfit {
    NotAnApprover,
    OwnCall,
}

impl Approver {
    pub fn of_typed(typed: &str, settings: &Settings) -> Option<Self> {
        typed_holder(typed, settings)
            .map(|(caller, fingerprint)| Self { name: caller.name(), fingerprint })
    }

    /// Whether the token is still one of the deployment's.
    pub fn is_current(&self, settings: &Settings) -> bool {
        holder(settings, |digest| fingerprint(digest) == self.fingerprint)
            .is_some_and(|caller| caller.name() == self.name)
    }
}

impl Access<'_> {
    /// Says whether whoever has that name may approve this caller's writes.
    pub fn check_approver(&self, name: &str) -> Result<(), Unfit> {
        let is_own = name == self.caller;
        match &self.settings.approvers {
            Some(_) if is_own => Err(Unfit::OwnCall),
            Some(approvers) if approvers.iter().any(|approver| approver == name) => Ok(()),
            None if is_own || name == (Caller::Operator { token_id: String::new() }).name() => {
                Ok(())
            }
            _ => Err(Unfit::NotAnApprover),
        }
    }

    /// An issuer's users have no token that they could type.
    pub fn can_be_approved_by_link(&self) -> bool {
        self.settings.approvers.is_some() || !matches!(self.identity, Some(Caller::Person(_)))
    }
}
