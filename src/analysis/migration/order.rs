//! Puts the steps in an order that works, and finds those that must be held back with another.

use std::collections::{HashMap, HashSet};

use super::{
    key::Key,
    schema::Schemas,
    step::{Hold, Step},
    steps::in_the_way,
};

const CIRCLE: &str =
    "It and what it needs depend on each other in a circle. Write these statements by hand.";

/// A step, with the places in the same list of those that it cannot run without.
pub struct Ordered {
    pub step: Step,
    pub needs: Vec<usize>,
}

/// Leads from a key to the places of some steps.
#[derive(Default)]
struct Index(HashMap<Key, Vec<usize>>);

/// Gives the steps in order. Any that cannot run then has a `hold`.
pub fn order(mut steps: Vec<Step>, schemas: &Schemas) -> Vec<Ordered> {
    steps.sort_by_key(|step| step.stage);
    let (needs, wishes) = prerequisites(&mut steps, schemas);
    let sequence = sequence(&mut steps, &needs, &wishes);
    spread_holds(&mut steps, &needs);
    let places: HashMap<usize, usize> = sequence.iter().copied().zip(0..).collect();
    let mut all: Vec<(usize, Ordered)> = (steps.into_iter().zip(needs).enumerate())
        .map(|(at, (step, needs))| {
            let needs = needs.iter().filter_map(|need| places.get(need)).copied().collect();
            (places.get(&at).copied().unwrap_or_default(), Ordered { step, needs })
        })
        .collect();
    all.sort_by_key(|(place, _)| *place);
    all.into_iter().map(|(_, one)| one).collect()
}

impl Index {
    fn of(steps: &[Step], keys: impl Fn(&Step) -> Vec<Key>) -> Self {
        let mut index = Self::default();
        for (at, step) in steps.iter().enumerate() {
            keys(step).into_iter().for_each(|key| index.0.entry(key).or_default().push(at));
        }
        index
    }

    fn at(&self, key: &Key) -> &[usize] {
        self.0.get(key).map_or(&[], Vec::as_slice)
    }
}

/// Gives, for each step, those that it needs before it, and those that it would rather have before it.
fn prerequisites(steps: &mut [Step], schemas: &Schemas) -> (Vec<Vec<usize>>, Vec<Vec<usize>>) {
    let makers = Index::of(steps, |step| step.makes.clone());
    let removers = Index::of(steps, |step| step.removes.clone());
    let enders = Index::of(steps, |step| [&step.removes[..], &step.releases].concat());
    let freers = Index::of(steps, |step| {
        step.removes
            .iter()
            .filter(|_| !step.is_under_other_name)
            .chain(&step.frees)
            .map(Key::claim)
            .collect()
    });
    // A piece that has no step of its own goes with its object.
    let ending = |key: &Key| {
        Some(enders.at(key))
            .filter(|own| !own.is_empty())
            .unwrap_or_else(|| removers.at(&key.whole()))
    };
    let mut both = (Vec::new(), Vec::new());
    for (at, step) in steps.iter_mut().enumerate() {
        let mut needs: Vec<usize> = step.behind.iter().flat_map(ending).copied().collect();
        let wanted = step.makes.iter().flat_map(|key| schemas.to.needs.of(key).chain([key]));
        for key in wanted.chain(&step.after) {
            needs.extend(makers.at(key).iter().filter(|_| !step.makes.contains(key)));
            needs.extend(makers.at(&key.whole()).iter().filter(|_| key.piece.is_some()));
        }
        needs.extend(step.makes.iter().flat_map(|key| freers.at(&key.claim())));
        let mut obstacle = None;
        for user in in_the_way(step, &schemas.from) {
            needs.extend(ending(user));
            obstacle = obstacle.or(ending(user).is_empty().then_some(user));
        }
        if let Some(user) = obstacle {
            step.hold = Some(Hold::Cannot(match schemas.unread.get(&user.whole()) {
                Some(None) => "Something that the login cannot read needs it.".into(),
                _ => format!("The {user} needs it, and cannot be made again."),
            }));
        }
        let wishes = step
            .preferably_after
            .iter()
            .flat_map(|key| makers.at(key).iter().chain(removers.at(key)));
        for (mut list, all) in [(needs, &mut both.0), (wishes.copied().collect(), &mut both.1)] {
            list.retain(|other| *other != at);
            list.sort_unstable();
            list.dedup();
            all.push(list);
        }
    }
    both
}

/// Takes the steps by their stages, and puts before each whatever it needs and has not got.
fn sequence(steps: &mut [Step], needs: &[Vec<usize>], wishes: &[Vec<usize>]) -> Vec<usize> {
    let (mut sequence, mut seen, mut open) = (Vec::new(), HashSet::new(), HashSet::new());
    let before = |at: usize| {
        let own = |lists: &'_ [Vec<usize>], is_needed| {
            lists.get(at).into_iter().flatten().map(|other| (*other, is_needed)).collect::<Vec<_>>()
        };
        let mut all = [own(needs, true), own(wishes, false)].concat();
        all.sort_by_key(|(other, _)| std::cmp::Reverse(*other));
        all
    };
    for first in 0..steps.len() {
        let mut path = Vec::from_iter(seen.insert(first).then(|| (first, before(first))));
        while let Some((at, rest)) = path.last_mut() {
            let at = *at;
            open.insert(at);
            match rest.pop() {
                Some((other, _)) if seen.insert(other) => path.push((other, before(other))),
                Some((other, true)) if open.contains(&other) => {
                    steps.get_mut(at).map(|step| step.cannot(CIRCLE));
                }
                Some(_) => {}
                None => {
                    open.remove(&at);
                    sequence.push(at);
                    path.pop();
                }
            }
        }
    }
    sequence
}

fn spread_holds(steps: &mut [Step], needs: &[Vec<usize>]) {
    let tied = Index::of(steps, |step| step.tied_to.iter().chain([&step.key]).cloned().collect());
    let mut followers: HashMap<usize, Vec<usize>> = HashMap::new();
    for (at, own) in needs.iter().enumerate() {
        own.iter().for_each(|need| followers.entry(*need).or_default().push(at));
    }
    let mut pending: Vec<usize> =
        (0..).zip(&*steps).filter(|(_, step)| step.hold.is_some()).map(|(at, _)| at).collect();
    while let Some((at, held)) = pending.pop().and_then(|at| Some((at, steps.get(at)?))) {
        let cause = match &held.hold {
            Some(Hold::Needs(cause)) => cause.clone(),
            _ => held.key.clone(),
        };
        let own = frozen_by(held).flat_map(|key| tied.at(key));
        for other in
            own.chain(followers.get(&at).into_iter().flatten()).copied().collect::<Vec<_>>()
        {
            if let Some(step) = steps.get_mut(other).filter(|step| step.hold.is_none()) {
                step.hold = Some(Hold::Needs(cause.clone()));
                pending.push(other);
            }
        }
    }
}

/// Lists what stays as it is if the step is held back.
pub fn frozen_by(step: &Step) -> impl Iterator<Item = &Key> {
    step.removes.iter().chain(&step.makes).chain([&step.key])
}
