//! Who a credential says is calling, and which rule is theirs.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::{
    claims::{self, Claims},
    denial::Denial,
};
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
    /// The operator's issuer vouches for this person.
    Person(Person),
    /// The token was signed with the scope's own secret.
    Tenant(Tenant),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Person {
    /// This is the subject claim, or the address if the token has no subject.
    pub subject: String,
    pub has_subject: bool,
    /// The address is folded to lower case.
    pub address: Option<String>,
    pub groups: Vec<String>,
    pub tenant: Option<String>,
    /// The issuer does not vouch for this address, so it gives no rights.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unverified_address: Option<String>,
    /// The token says that its holder has groups, and does not list them all.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_unlisted_groups: bool,
    /// The claims are kept only to explain a refusal.
    #[serde(skip)]
    pub claims: Rc<Claims>,
}

impl Caller {
    /// Spells the caller's name as rules and logs do.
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

    /// The key stays the same when a token is refreshed, and gives away nothing of one.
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

    /// Finds the first rule that names the caller. An earlier rule that might name them is not passed
    /// over, since it could be the one that holds them back.
    pub fn rule_among<'r>(&self, rules: &'r [Rule]) -> Result<&'r Rule, Denial> {
        let place = rules.iter().position(|rule| self.is_named_by(rule));
        let (earlier, rest) = rules.split_at(place.unwrap_or(rules.len()));
        let rule = rest.first();
        let doubt = match self {
            Self::Person(person) => person.doubt_about(earlier, rule),
            _ => None,
        };
        rule.filter(|_| doubt.is_none()).ok_or_else(|| {
            let reason = doubt.unwrap_or("no rule gives its holder access");
            let reason = match self {
                Self::Person(person) => format!("{reason}. {}", person.as_read(&self.name())),
                _ => reason.into(),
            };
            Denial::NotAllowed { caller: self.name(), reason }
        })
    }

    fn is_named_by(&self, rule: &Rule) -> bool {
        rule.who.iter().any(|pattern| match (self, pattern) {
            (Self::Token { name }, Pattern::Token(wanted)) => name == wanted,
            (Self::Person(person), pattern) => person.matches(pattern),
            _ => false,
        })
    }
}

impl Person {
    fn matches(&self, pattern: &Pattern) -> bool {
        match pattern {
            Pattern::Subject(wanted) => self.has_subject && self.subject == *wanted,
            Pattern::Group(wanted) => self.groups.contains(wanted),
            _ => self.address.as_ref().is_some_and(|address| pattern.covers_address(address)),
        }
    }

    /// Says why one of the `earlier` rules might be theirs, in place of the one that was `found`.
    fn doubt_about(&self, earlier: &[Rule], found: Option<&Rule>) -> Option<&'static str> {
        let mut patterns = earlier.iter().flat_map(|rule| &rule.who);
        if self.has_unlisted_groups && patterns.any(|pattern| matches!(pattern, Pattern::Group(_)))
        {
            return Some(
                "a rule names a group, and the token does not list its holder's groups, as with Entra \
                 for a member of over 200. Have the issuer send only this application's groups, or \
                 name the holder in an earlier rule",
            );
        }
        let address = self.unverified_address.as_ref()?;
        let names_it = |rule: &&Rule| rule.who.iter().any(|who| who.covers_address(address));
        let if_verified = earlier.iter().find(names_it)?;
        found
            .is_none_or(|found| !found.gives_no_more_than(if_verified))
            .then_some("a rule names its address, which the issuer has not verified")
    }

    /// Says how the token was read, which an operator needs to write a rule, or to name another claim in the settings.
    fn as_read(&self, name: &str) -> String {
        let subject = if self.has_subject { format!("sub:{}", self.subject) } else { name.into() };
        let address = match &self.address {
            Some(address) => format!("the address {address}"),
            None => "no verified address (see OAUTH_EMAIL_CLAIM)".into(),
        };
        let groups = match self.groups.len() {
            0 => "no group (see OAUTH_GROUPS_CLAIM)".into(),
            1 => "1 group".into(),
            count => format!("{count} groups"),
        };
        let claims = claims::names(&self.claims);
        format!("It was read as {subject}, with {address} and {groups}. Its claims are: {claims}")
    }
}
