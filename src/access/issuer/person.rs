//! Who a token's claims say that its holder is.

use std::rc::Rc;

use serde_json::Value;

use crate::{
    access::{
        caller::Person,
        claims::{self, Claims, items, text},
        denial::Denial,
    },
    config::{Issuer, folded},
};

pub(super) fn read(claims: Rc<Claims>, issuer: &Issuer) -> Result<Person, Denial> {
    let identifier = |name: &String| nested(&claims, name).and_then(claims::identifier);
    let lacking = |what: &str| {
        Denial::UnusableToken(format!("{what}. Its claims are: {}", claims::names(&claims)))
    };

    // With no colon and one @, an address cannot pass for another kind of identity or another domain.
    let is_address = |text: &String| text.matches('@').count() == 1 && !text.contains(':');
    let found = (issuer.address_claims.iter())
        .find_map(|name| Some((name, folded(&identifier(name).filter(is_address)?))));
    let (address, unverified_address) = match found {
        Some((name, address)) if is_verified(&claims, name) => (Some(address), None),
        other => (None, other.map(|(_, address)| address)),
    };
    let subject = issuer.subject_claims.iter().find_map(identifier);
    let tenant = issuer.tenant_claim.as_ref().map(|name| {
        identifier(name)
            .ok_or_else(|| lacking("names no tenant: an integer, or text of 1 to 256 bytes"))
    });
    let listed = nested(&claims, &issuer.groups_claim);
    let groups: Vec<String> = items(listed).iter().filter_map(text).map(String::from).collect();
    Ok(Person {
        has_subject: subject.is_some(),
        subject: subject.or(address.clone()).ok_or_else(|| {
            lacking("has no subject (see OAUTH_SUBJECT_CLAIM) and no verified address")
        })?,
        address,
        unverified_address,
        has_unlisted_groups: groups.len() < items(listed).len()
            || keeps_groups_elsewhere(&claims, &issuer.groups_claim),
        groups,
        tenant: tenant.transpose()?,
        claims,
    })
}

/// Most issuers send no claim that says so, and then the address is taken at their word.
fn is_verified(claims: &Claims, address_claim: &str) -> bool {
    let own_mark = format!("{address_claim}_verified");
    // Entra's mark says whether the owner of the address's domain is verified.
    let entra_mark = (address_claim == "email").then_some("xms_edov");
    let marks = [own_mark.as_str(), "email_verified"].into_iter().chain(entra_mark);
    marks.filter_map(|name| nested(claims, name)).all(is_true)
}

/// OpenID's `_claim_names` lists the claims that must be fetched from elsewhere. Entra also has
/// `hasgroups` for a list that is too long.
fn keeps_groups_elsewhere(claims: &Claims, groups_claim: &str) -> bool {
    let outermost = groups_claim.split('.').next().unwrap_or_default();
    let is_elsewhere = |name| claims.get("_claim_names").and_then(|all| all.get(name)).is_some();
    is_elsewhere(groups_claim)
        || is_elsewhere(outermost)
        || groups_claim == "groups" && claims.get("hasgroups").is_some_and(is_true)
}

fn is_true(mark: &Value) -> bool {
    *mark == true || *mark == "true"
}

/// Finds the claim of that very name, or else the one at that path, such as `realm_access.roles`.
fn nested<'a>(claims: &'a Claims, name: &str) -> Option<&'a Value> {
    let mut steps = name.split('.');
    let at_path = || {
        let first = claims.get(steps.next()?)?;
        steps.try_fold(first, |value, step| value.get(step))
    };
    claims.get(name).or_else(at_path)
}
