//! Writes one difference as a heading and a diff.

use crate::{
    analysis::compare::{Change, Difference, shared_ends},
    db::catalogue::inventory::DEFINITION,
    output::markdown,
};

pub fn describe(difference: &Difference, sides: [&str; 2]) -> String {
    let (aspect, change) = (aspect(&difference.aspect), change(difference.change, sides));
    let block = markdown::code_block("diff", &marked_lines(difference));
    format!("{} {}{aspect}: {change}\n{block}\n", difference.kind, markdown::code(&difference.name))
}

pub fn aspect(aspect: &str) -> String {
    if aspect == DEFINITION { String::new() } else { format!(", {}", markdown::inline(aspect)) }
}

pub fn change(change: Change, [from, to]: [&str; 2]) -> String {
    match change {
        Change::OnlyInFrom => format!("only in {}", markdown::inline(from)),
        Change::OnlyInTo => format!("only in {}", markdown::inline(to)),
        Change::Differs => "differs".into(),
    }
}

/// A line ending may be all that differs, so it is made visible.
pub fn marked(mark: char, line: &str) -> String {
    format!("{mark} {}", line.replace('\r', "␍"))
}

/// Writes a diff. The lines that both texts start and end with are given once.
fn marked_lines(difference: &Difference) -> String {
    let [from, to]: [Vec<&str>; 2] = [&difference.from, &difference.to]
        .map(|text| text.iter().flat_map(|text| text.split('\n')).collect());
    let (head, tail) = shared_ends(from.iter(), to.iter());
    let runs = [
        (' ', from.get(..head)),
        ('-', from.get(head..from.len() - tail)),
        ('+', to.get(head..to.len() - tail)),
        (' ', to.get(to.len() - tail..)),
    ];
    let lines = runs
        .into_iter()
        .flat_map(|(mark, lines)| lines.into_iter().flatten().map(move |line| marked(mark, line)));
    lines.collect::<Vec<_>>().join("\n")
}
