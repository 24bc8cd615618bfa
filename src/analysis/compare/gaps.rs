//! Sums up what could not be compared.

use super::{pairing::Pair, source::Gap};

const MOST_NAMED: usize = 50;

pub struct Gaps {
    /// The first few of the objects whose names a login may know.
    pub named: Vec<Uncompared>,
    pub named_total: usize,
    /// These count all the objects, named or not, in the first database and in the second.
    pub counts: [GapCounts; 2],
}

pub struct Uncompared {
    pub kind: String,
    pub name: String,
    pub database: String,
    pub gap: Gap,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct GapCounts {
    /// The login cannot read these, or cannot read all their columns.
    pub unreadable: usize,
    /// How many of the unreadable ones the other database lacks.
    pub unreadable_and_alone: usize,
    pub locked: usize,
    pub with_secrets: usize,
}

impl Gaps {
    pub(super) fn among(pairs: &[Pair], databases: [&str; 2]) -> Self {
        let mut gaps = Self { named: Vec::new(), named_total: 0, counts: Default::default() };
        for pair in pairs {
            for ((gap, database), counts) in
                pair.gaps().into_iter().zip(databases).zip(&mut gaps.counts)
            {
                let Some(gap) = gap else { continue };
                counts.add(gap, pair.is_one_sided());
                gaps.named_total += usize::from(pair.may_be_named());
                if pair.may_be_named() && gaps.named.len() < MOST_NAMED {
                    let (kind, name) = (pair.either.kind.to_string(), pair.either.name.to_string());
                    gaps.named.push(Uncompared { kind, name, database: database.into(), gap });
                }
            }
        }
        gaps
    }
}

impl GapCounts {
    fn add(&mut self, gap: Gap, is_alone: bool) {
        match gap {
            Gap::Unreadable | Gap::Columns => {
                self.unreadable += 1;
                self.unreadable_and_alone += usize::from(is_alone);
            }
            Gap::Locked => self.locked += 1,
            Gap::Secret => self.with_secrets += 1,
        }
    }
}
