//! Counts the signs in the values of one column or key, and weighs them with its name.

use std::collections::BTreeMap;

use super::{
    Evidence, Kind, Verdict,
    names::{self, Clue, Context},
    signs::{self, Strength},
};
use crate::analysis::relation;

/// Fewer values than this prove nothing by a likely shape, unless the name agrees.
const FEWEST_LIKELY: usize = 2;
/// This many names or streets are no accident, even as a small share.
const SEVERAL: usize = 5;

pub struct Tally {
    clue: Option<Clue>,
    /// The numbers in a version look like an IP address.
    is_version: bool,
    sampled: usize,
    typical: usize,
    weighed: usize,
    /// How many of those `weighed` could be what the name says.
    fitting: usize,
    counts: BTreeMap<Kind, Counts>,
}

#[derive(Default, Clone, Copy)]
struct Counts {
    sure: usize,
    passed: usize,
    failed: usize,
    likely: usize,
    likely_and_typical: usize,
}

impl Tally {
    pub fn new(context: Context, name: &str, holds: relation::Kind) -> Self {
        Self {
            clue: names::clue(context, name, holds),
            is_version: names::is_version(name),
            sampled: 0,
            typical: 0,
            weighed: 0,
            fitting: 0,
            counts: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, value: &str, is_typical: bool) {
        let value = value.trim();
        if value.is_empty() {
            return;
        }
        self.weigh(value);
        self.sampled += 1;
        self.typical += usize::from(is_typical);
        for (kind, strength) in signs::of(value) {
            let counts = self.counts.entry(kind).or_default();
            match strength {
                _ if kind == Kind::IpAddress && self.is_version => {}
                Strength::Sure => counts.sure += 1,
                Strength::Passed => counts.passed += 1,
                Strength::Failed => counts.failed += 1,
                Strength::Likely => {
                    counts.likely += 1;
                    counts.likely_and_typical += usize::from(is_typical);
                }
            }
        }
    }

    /// Counts a value only for or against the name.
    pub fn weigh(&mut self, value: &str) {
        self.weighed += 1;
        self.fitting +=
            usize::from(self.clue.is_some_and(|clue| signs::could_be(clue.kind, value)));
    }

    pub fn verdict(&self) -> Option<Verdict> {
        let named =
            self.clue.filter(|clue| clue.is_sure && (self.weighed == 0 || self.fitting > 0));
        let matching = |kind| {
            let counts = self.counts.get(&kind).copied().unwrap_or_default();
            counts.sure + counts.passed + counts.likely
        };
        let shown = self.counts.iter().filter(|(kind, counts)| self.shows(**kind, counts));
        let commonest = shown.map(|(kind, _)| *kind).rev().max_by_key(|kind| matching(*kind));
        let kind = named.map(|clue| clue.kind).or(commonest)?;
        let evidence = Evidence {
            by_name: self.clue.is_some_and(|clue| clue.kind == kind),
            by_type: false,
            matching: matching(kind),
            sampled: self.sampled,
            are_keys: false,
        };
        Some(Verdict { kind, path: None, evidence })
    }

    fn shows(&self, kind: Kind, counts: &Counts) -> bool {
        let is_hinted = self.clue.is_some_and(|clue| clue.kind == kind);
        // Only some of the world's names and streets are known here, while a number has its shape or not.
        let least_share = match kind {
            Kind::PersonName | Kind::PostalAddress if is_hinted || counts.likely >= SEVERAL => 0.13,
            Kind::PersonName | Kind::PostalAddress => 0.35,
            // Every hash looks random too.
            Kind::Secret if !is_hinted => f64::INFINITY,
            Kind::NationalId | Kind::Secret => 0.8,
            _ if is_hinted => 0.25,
            _ => 0.6,
        };
        let likely = counts.likely_and_typical;
        // One number in ten passes a check digit by chance.
        counts.sure > 0
            || counts.passed > counts.failed
            || likely >= if is_hinted { 1 } else { FEWEST_LIKELY }
                && likely as f64 >= least_share * self.typical as f64
    }
}
