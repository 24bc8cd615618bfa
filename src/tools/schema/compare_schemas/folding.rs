//! Differences as Markdown alone: a summary, and then each change once, with all that it applies to.

use std::collections::{BTreeMap, HashMap};

use super::display;
use crate::{
    analysis::compare::{Change, Difference},
    output::markdown,
};

/// Like differences take little room once folded, so this many budgets of them are read.
pub const BUDGETS_READ: usize = 10;
/// Fewer differences than this need no summary, and fewer like ones are not folded.
const LEAST_SUMMARISED: usize = 6;
const LEAST_FOLDED: usize = 3;
const MOST_NAMED: usize = 12;
const MOST_KINDS: usize = 12;

/// Differences are alike if the same lines go and come in the same aspect of the same kind of object.
type Likeness<'a> = (&'a str, &'a str, [Vec<&'a str>; 2]);

pub struct Folded {
    pub summary: Option<String>,
    pub entries: Vec<String>,
    /// The entries stand for this many of the first differences.
    pub count: usize,
    pub has_unnamed: bool,
}

/// Takes as many of the first differences as fit in `room`, so that an offset can go on from there.
pub fn fold(all: &[Difference], sides: [&str; 2], mut room: usize) -> Folded {
    let mut places: HashMap<Likeness, usize> = HashMap::new();
    let mut groups: Vec<Vec<&Difference>> = Vec::new();
    let mut count = 0;
    for difference in all {
        let place = likeness(difference)
            .map_or(groups.len(), |key| *places.entry(key).or_insert(groups.len()));
        let size = match groups.get(place).map_or(0, Vec::len) {
            ..LEAST_FOLDED => display::describe(difference, sides).len(),
            LEAST_FOLDED..MOST_NAMED => difference.name.len() + 4,
            _ => 0,
        };
        if size > room && count > 0 {
            break;
        }
        (room, count) = (room.saturating_sub(size), count + 1);
        match groups.get_mut(place) {
            Some(group) => group.push(difference),
            None => groups.push(vec![difference]),
        }
    }
    Folded {
        summary: (all.len() >= LEAST_SUMMARISED).then(|| summary(all, sides)),
        entries: groups.iter().flat_map(|group| entries(group, sides)).collect(),
        count,
        has_unnamed: groups.iter().any(|group| group.len() > MOST_NAMED),
    }
}

fn likeness(difference: &Difference) -> Option<Likeness<'_>> {
    let [from, to]: [Vec<&str>; 2] = [&difference.from, &difference.to]
        .map(|text| text.iter().flat_map(|text| text.split('\n')).collect());
    // Each line is looked for among the others, which only a short text can afford.
    let is_short = from.len() + to.len() <= 100;
    let only = [(&from, &to), (&to, &from)].map(|(own, other)| {
        own.iter().copied().filter(|line| is_short && !other.contains(line)).collect::<Vec<_>>()
    });
    only.iter().any(|lines| !lines.is_empty()).then_some((
        &difference.kind,
        &difference.aspect,
        only,
    ))
}

fn entries(group: &[&Difference], sides: [&str; 2]) -> Vec<String> {
    let key =
        group.first().and_then(|first| likeness(first)).filter(|_| group.len() >= LEAST_FOLDED);
    let Some((kind, aspect, [gone, come])) = key else {
        return group.iter().map(|one| display::describe(one, sides)).collect();
    };
    let mut names: Vec<String> =
        group.iter().take(MOST_NAMED).map(|one| markdown::code(&one.name)).collect();
    names.extend(
        (group.len() > MOST_NAMED).then(|| format!("and {} more", group.len() - MOST_NAMED)),
    );
    let marked = |mark, lines: Vec<&'_ str>| {
        lines.into_iter().map(|line| display::marked(mark, line)).collect::<Vec<_>>()
    };
    let block =
        markdown::code_block("diff", &[marked('-', gone), marked('+', come)].concat().join("\n"));
    let (count, aspect) = (group.len(), display::aspect(aspect));
    vec![format!("{kind}{aspect}, alike in {count}: {}\n{block}\n", names.join(", "))]
}

fn summary(all: &[Difference], [from, to]: [&str; 2]) -> String {
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    for one in all {
        let change = display::change(one.change, [from, to]);
        let what = match one.change {
            Change::Differs => format!("{}{}", one.kind, display::aspect(&one.aspect)),
            _ => format!("{}{} {change}", one.kind, display::aspect(&one.aspect)),
        };
        *counts.entry(what).or_default() += 1;
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let mut each: Vec<String> =
        counts.iter().take(MOST_KINDS).map(|(what, count)| format!("{what} ({count})")).collect();
    each.extend((counts.len() > MOST_KINDS).then(|| "and others".into()));
    each.join("; ")
}
