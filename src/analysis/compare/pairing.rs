//! Matches the objects of the two databases by kind and name, and picks those that may differ.

use std::{cmp::Ordering, iter};

use super::source::{Gap, Object};

/// These kinds are listed first. The others follow in the order of their names.
const FIRST_KINDS: [&str; 7] =
    ["schema", "extension", "table", "view", "materialized view", "type", "domain"];

/// An object as `from` and as `to` have it.
#[derive(Clone, Copy)]
pub struct Pair<'a> {
    /// The object, from whichever side has it.
    pub either: &'a Object,
    pub sides: [Option<&'a Object>; 2],
}

/// A pair whose digests differ. Its texts may still turn out to mean the same.
#[derive(Clone, Copy)]
pub struct Suspect<'a> {
    pub pair: Pair<'a>,
    /// Whether it is its owner and grants that are in question, or all else.
    pub for_rights: bool,
}

pub fn pairs<'a>(from: &'a mut [Object], to: &'a mut [Object]) -> Vec<Pair<'a>> {
    let [mut from, mut to] = [from, to].map(|objects| {
        objects.sort_unstable_by(|one, other| place(one).cmp(&place(other)));
        objects.iter().peekable()
    });
    let next = || {
        let order = from.peek().zip(to.peek()).map(|(one, other)| place(one).cmp(&place(other)));
        let one = from.next_if(|_| order != Some(Ordering::Greater));
        let other = to.next_if(|_| order != Some(Ordering::Less));
        Some(Pair { either: one.or(other)?, sides: [one, other] })
    };
    iter::from_fn(next).collect()
}

/// Rights come last, since between environments they often differ on every object.
pub fn suspects<'a>(pairs: &[Pair<'a>], are_files: [bool; 2]) -> Vec<Suspect<'a>> {
    let (mut of_structure, mut of_rights) = (Vec::new(), Vec::new());
    for &pair in pairs.iter().filter(|pair| !pair.objects().any(Object::is_closed)) {
        let is_unstated = pair.sides.into_iter().zip(are_files).any(|(side, is_file)| {
            is_file && side.is_none_or(|object| matches!(object.digests, [_, None]))
        });
        let [structure, rights] = match pair.sides.map(|side| Some(side?.digests)) {
            [Some([a, b]), Some([c, d])] => [a != c, b != d && !is_unstated],
            _ => [!(is_unstated && pair.has_only_rights()), false],
        };
        of_structure.extend(structure.then_some(Suspect { pair, for_rights: false }));
        of_rights.extend(rights.then_some(Suspect { pair, for_rights: true }));
    }
    of_structure.append(&mut of_rights);
    of_structure
}

impl<'a> Pair<'a> {
    pub fn objects(&self) -> impl Iterator<Item = &'a Object> + use<'a> {
        self.sides.into_iter().flatten()
    }

    pub fn is_one_sided(&self) -> bool {
        self.objects().count() == 1
    }

    /// Whether it is listed for its grants alone, as default privileges and an extension's objects are.
    pub fn has_only_rights(&self) -> bool {
        self.objects().all(|object| matches!(object.digests, [None, _]))
    }

    /// Gives what stands in the way of comparing it, on each side. A lock is no obstacle for an
    /// object that only one side has, since that alone is a difference.
    pub fn gaps(&self) -> [Option<Gap>; 2] {
        self.sides.map(|side| side.filter(|one| one.is_closed() || !self.is_one_sided())?.gap)
    }

    /// Whether either login may know of it.
    pub fn may_be_named(&self) -> bool {
        self.objects().any(|object| object.gap != Some(Gap::Unreadable))
    }
}

fn place(object: &Object) -> (usize, &str, &str) {
    let rank = FIRST_KINDS.iter().position(|kind| **kind == *object.kind);
    (rank.unwrap_or(FIRST_KINDS.len()), &object.kind, &object.name)
}
