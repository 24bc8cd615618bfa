//! What a link keeps of the caller who made it: who that was, and none of their rights.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{
    caller::{Caller, Person},
    own_tokens::{holder, token_id},
};
use crate::config::{Pattern, Settings};

/// A person can be in hundreds of groups, which no link has room for.
const MOST_GROUPS_KEPT: usize = 8;

#[derive(Serialize, Deserialize, Clone)]
pub enum LinkMaker {
    /// This holds the caller's name, and the id of their token.
    Token(String, String),
    Person {
        person: Person,
        issuer: String,
        /// If only the groups that rules name were kept, this is a hash of the names in those rules.
        named_groups: Option<String>,
    },
}

impl LinkMaker {
    pub fn of(caller: &Caller, settings: &Settings) -> Option<Self> {
        match caller {
            Caller::Operator { token_id } => Some(Self::Token(caller.name(), token_id.clone())),
            Caller::Token { name } => {
                let token = settings.named_tokens.iter().find(|token| token.name == *name)?;
                Some(Self::Token(caller.name(), token_id(token.digest.expose())))
            }
            Caller::Person(person) => {
                let (mut person, named) = (person.clone(), groups_in_rules(settings));
                let has_many = person.groups.len() > MOST_GROUPS_KEPT;
                person.groups.retain(|group| !has_many || named.contains(group));
                let named_groups = has_many.then(|| mark(json!(named)));
                Some(Self::Person { person, issuer: issuer_mark(settings)?, named_groups })
            }
            Caller::Tenant(_) => None,
        }
    }

    /// Gives the maker as a caller under today's settings, or `None` if their way in is gone.
    pub fn today(self, settings: &Settings) -> Option<Caller> {
        match self {
            Self::Token(name, id) => holder(settings, |digest| token_id(digest) == id)
                .filter(|caller| caller.name() == name),
            Self::Person { person, issuer, named_groups } => {
                // A new rule could be about a group that was left out, and give less.
                let knows_enough =
                    named_groups.is_none_or(|then| then == mark(json!(groups_in_rules(settings))));
                (knows_enough && issuer_mark(settings)? == issuer).then_some(Caller::Person(person))
            }
        }
    }
}

fn groups_in_rules(settings: &Settings) -> BTreeSet<&String> {
    let patterns = settings.rules.iter().flatten().flat_map(|rule| &rule.who);
    let groups = patterns.filter_map(|pattern| match pattern {
        Pattern::Group(name) => Some(name),
        _ => None,
    });
    groups.collect()
}

fn issuer_mark(settings: &Settings) -> Option<String> {
    let issuer = settings.issuer.as_ref()?;
    let claims = json!([issuer.groups_claim, issuer.address_claims, issuer.subject_claims]);
    Some(mark(json!([issuer.url, issuer.audience, claims])))
}

/// Gives a short hash, which differs once the settings in `value` have changed.
fn mark(value: Value) -> String {
    token_id(&Sha256::digest(value.to_string()))
}
