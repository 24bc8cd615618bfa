//! Finds the signs of personal data in one value.

use std::net::{Ipv4Addr, Ipv6Addr};

use super::{Kind, numbers, people};
use crate::secrets::{self, WITHHELD, is_in};

/// An address that begins with one of these is an office's, as in the footer of a template.
const OFFICES: &str = "support help info contact sales billing admin hello team office service noreply no-reply \
    donotreply do-not-reply notifications privacy legal security abuse postmaster git";
/// A name such as `logo@2x.png` ends in one of these, and is no address.
const FILE_TYPES: &str = "png jpg jpeg gif svg webp js css json html service";
/// A hash or a ciphertext has at least this many characters, and no space.
const SHORTEST_OPAQUE: usize = 20;

/// The stronger come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// Little else has this shape, so one such value is enough.
    Sure,
    /// It has the shape, and its check digits are right.
    Passed,
    /// It has the shape, and its check digits are wrong.
    Failed,
    /// Other things have this shape too, so it counts only if it is common in the column.
    Likely,
}

pub type Sign = (Kind, Strength);

/// Gives the strongest sign of each kind.
pub fn of(value: &str) -> Vec<Sign> {
    let mut signs = numbers::signs(value);
    let sure = |kind, is_there: bool| is_there.then_some((kind, Strength::Sure));
    let likely = |kind, is_there: bool| is_there.then_some((kind, Strength::Likely));
    let is_secret = value.contains(WITHHELD) || secrets::masked_text(value) != value;
    let others = [
        sure(Kind::Secret, is_secret),
        sure(Kind::Email, has_email(value)),
        sure(Kind::IpAddress, has_ip_address(value)),
        likely(Kind::Secret, is_random(value)),
        likely(Kind::PersonName, people::is_name(value)),
        likely(Kind::PostalAddress, people::is_street(value)),
    ];
    signs.extend(others.into_iter().flatten());
    signs.sort();
    signs.dedup_by_key(|(kind, _)| *kind);
    signs
}

/// Says whether a column that is named for the kind could hold this value, perhaps as a hash.
pub fn could_be(kind: Kind, value: &str) -> bool {
    let digits = value.chars().filter(|c| c.is_numeric()).count();
    let is_opaque = value.len() >= SHORTEST_OPAQUE && !value.contains(' ') && digits > 0
        || value.contains('\\');
    match kind {
        Kind::Secret | Kind::BirthDate => true,
        Kind::Email => is_opaque || value.contains('@'),
        Kind::Phone | Kind::Card | Kind::Bank | Kind::NationalId => is_opaque || digits >= 4,
        Kind::IpAddress => is_opaque || digits >= 4 || value.contains("::"),
        Kind::PostalAddress => {
            let is_machines = value.starts_with("0x")
                || value.contains("://")
                || !value.contains(' ')
                    && (value.contains([':', '@']) || value.parse::<Ipv4Addr>().is_ok());
            !is_machines
        }
        Kind::PersonName => {
            is_opaque || value.contains(char::is_alphabetic) && !value.contains('/')
        }
    }
}

/// In a made-up name or a product's code, letters and digits do not keep taking turns. A UUID is mostly an id.
fn is_random(value: &str) -> bool {
    let pairs = value.bytes().zip(value.bytes().skip(1));
    value.len() >= SHORTEST_OPAQUE
        && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_=+/".contains(&byte))
        && value.matches('-').count() < 4
        && pairs.filter(|(one, next)| one.is_ascii_digit() != next.is_ascii_digit()).count() >= 6
}

fn has_email(text: &str) -> bool {
    text.match_indices('@').any(|(at, _)| {
        let (before, after) =
            (text.get(..at).unwrap_or_default(), text.get(at + 1..).unwrap_or_default());
        let is_local = |c: char| c.is_alphanumeric() || "._%+-'".contains(c);
        let local = before.rsplit(|c| !is_local(c)).next().unwrap_or_default();
        let domain = after.split(|c: char| !c.is_alphanumeric() && !".-".contains(c)).next();
        let domain = domain.unwrap_or_default().trim_end_matches('.');
        let is_domain = domain.rsplit_once('.').is_some_and(|(name, top)| {
            let is_top = top.len() >= 2 && top.chars().all(char::is_alphabetic);
            !name.is_empty() && is_top && !is_in(FILE_TYPES, top)
        });
        let is_whole = local.len() + 1 + domain.len() == text.len();
        !local.is_empty() && is_domain && (is_whole || !is_in(OFFICES, local))
    })
}

fn has_ip_address(text: &str) -> bool {
    // A version's first number is mostly small, and a browser's ends in zero.
    let is_v4 = |word: &str| {
        word.parse::<Ipv4Addr>().is_ok_and(|address| {
            let [first, .., last] = address.octets();
            first >= 10 && last > 0 && !address.is_loopback() && first < 224
        })
    };
    let is_v6 = |word: &str| word.find(':') == Some(4) && word.parse::<Ipv6Addr>().is_ok();
    let mut words = text.split(|c: char| !c.is_alphanumeric() && !".:/-".contains(c));
    words.any(|word| {
        let word = word.split('/').next().unwrap_or_default().trim_end_matches('.');
        word.len() >= "10.0.0.1".len() && (is_v6(word) || word.split(':').any(is_v4))
    })
}
