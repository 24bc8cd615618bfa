//! Writes one difference as a heading and a diff.

use crate::{
    analysis::compare::{Change, Difference, shared_ends},
    db::catalogue::inventory::DEFINITION,
    output::markdown,
};

pub fn describe(difference: &Difference, [from, to]: [&str; 2]) -> String {
    let aspect = match difference.aspect.as_str() {
        DEFINITION => String::new(),
        aspect => format!(", {}", markdown::inline(aspect)),
    };
    let change = match difference.change {
        Change::OnlyInFrom => format!("only in {}", markdown::inline(from)),
        Change::OnlyInTo => format!("only in {}", markdown::inline(to)),
        Change::Differs => "differs".into(),
    };
    let block = markdown::code_block("diff", &marked_lines(difference));
    format!("{} {}{aspect}: {change}\n{block}\n", difference.kind, markdown::code(&difference.name))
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
    let lines = runs.into_iter().flat_map(|(mark, lines)| {
        // A line ending may be all that differs.
        lines.into_iter().flatten().map(move |line| format!("{mark} {}", line.replace('\r', "␍")))
    });
    lines.collect::<Vec<_>>().join("\n")
}
