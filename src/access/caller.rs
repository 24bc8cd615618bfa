//! Who a credential says is calling, and which rule is theirs.

use serde::{Deserialize, Serialize};

use crate::{
    config::{Pattern, Rule},
    db::Tenant,
};

pub enum Caller {
    /// The start of its token's digest tells two of the operator's tokens apart.
    Operator {
        token_id: String,
    },
    Token {
        name: String,
    },
    /// Vouched for by the operator's issuer.
    Person(Person),
    /// With a token that the scope's own secret signed.
    Tenant(Tenant),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Person {
    /// `sub`, or else the address.
    pub subject: String,
    pub has_subject: bool,
    /// Folded to lower case.
    pub address: Option<String>,
    pub groups: Vec<String>,
    pub tenant: Option<String>,
}

impl Caller {
    /// As rules and logs spell it.
    pub fn name(&self) -> String {
        match self {
            Self::Operator { .. } => "operator".into(),
            Self::Token { name } => format!("token:{name}"),
            Self::Person(Person { address: Some(address), .. }) => address.clone(),
            Self::Person(Person { subject, .. }) | Self::Tenant(Tenant { subject, .. }) => {
                format!("sub:{subject}")
            }
        }
    }

    /// Stays the same when a token is refreshed, and gives away nothing of one.
    pub fn rate_limit_key(&self) -> String {
        match self {
            Self::Operator { token_id } => format!("token:{token_id}"),
            Self::Token { name } => format!("named:{name}"),
            Self::Tenant(Tenant { id, .. }) | Self::Person(Person { tenant: Some(id), .. }) => {
                format!("tenant:{id}")
            }
            Self::Person(Person { subject, .. }) => format!("sub:{subject}"),
        }
    }

    pub fn tenant(&self) -> Option<Tenant> {
        match self {
            Self::Tenant(tenant) => Some(tenant.clone()),
            Self::Person(Person { tenant: Some(id), subject, .. }) => {
                Some(Tenant { id: id.clone(), subject: subject.clone() })
            }
            _ => None,
        }
    }

    pub fn is_bound_by_rules(&self) -> bool {
        matches!(self, Self::Token { .. } | Self::Person(_))
    }

    pub fn is_named_by(&self, rule: &Rule) -> bool {
        rule.who.iter().any(|pattern| match (self, pattern) {
            (Self::Token { name }, Pattern::Token(wanted)) => name == wanted,
            (Self::Person(person), pattern) => person.matches(pattern),
            _ => false,
        })
    }
}

impl Person {
    fn matches(&self, pattern: &Pattern) -> bool {
        let address = self.address.as_deref();
        match pattern {
            Pattern::Token(_) => false,
            Pattern::Subject(wanted) => self.has_subject && self.subject == *wanted,
            Pattern::Group(wanted) => self.groups.contains(wanted),
            Pattern::Address(wanted) => address == Some(wanted),
            Pattern::Domain(wanted) => address
                .and_then(|address| address.split_once('@'))
                .is_some_and(|(_, domain)| domain == wanted),
        }
    }
}
