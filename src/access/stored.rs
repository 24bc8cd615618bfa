//! Who a call is made for, when it is made apart from their request.

use serde::{Deserialize, Serialize};

use super::{caller::Caller, link_maker::LinkMaker, rights::Access};
use crate::config::Settings;

/// It holds who the caller was, and none of their rights.
#[derive(Serialize, Deserialize, Clone)]
pub struct StoredCaller(LinkMaker);

impl StoredCaller {
    pub fn name(&self) -> String {
        match &self.0 {
            LinkMaker::Token(name, _) => name.clone(),
            LinkMaker::Person { person, .. } => Caller::Person(person.clone()).name(),
        }
    }
}

impl<'a> Access<'a> {
    /// Gives `None` for a tenant.
    pub fn stored(&self) -> Option<StoredCaller> {
        LinkMaker::of(self.identity.as_ref()?, self.settings).map(StoredCaller)
    }

    /// Applies today's rules. The operator is the same under any token, since a local run makes a new one
    /// each time.
    pub fn of_stored(StoredCaller(maker): StoredCaller, settings: &'a Settings) -> Option<Self> {
        let operator = Caller::Operator { token_id: String::new() };
        let caller = match maker {
            LinkMaker::Token(name, _) if name == operator.name() => {
                Some(operator).filter(|_| !settings.token_digests.is_empty())
            }
            maker => maker.today(settings),
        };
        Self::of(caller?, settings).ok()
    }

    pub fn is_operator(&self) -> bool {
        matches!(self.identity, Some(Caller::Operator { .. }))
    }

    /// Gives the name under which the caller's writes and jobs are kept. Two people may share an address.
    pub fn owner(&self) -> &str {
        if self.is_operator() { &self.caller } else { &self.rate_limit_key }
    }
}
