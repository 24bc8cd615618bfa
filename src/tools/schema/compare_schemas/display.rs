//! A difference as it is shown.

use crate::{
    analysis::compare::difference::{Change, Difference},
    db::catalogue::inventory::DEFINITION,
    output::{markdown, shorten},
    secrets,
};

/// Of a long text, the characters that are kept before and after what differs.
const CONTEXT_CHARS: usize = 200;

impl Difference {
    /// No more than it takes in either form.
    pub fn least_chars(&self) -> usize {
        let longest = self.texts().map(|text| text.chars().count()).max();
        self.name.chars().count() + longest.unwrap_or(0) + 20
    }

    pub fn withhold_secrets(&mut self) {
        for text in [&mut self.from, &mut self.to].into_iter().flatten() {
            *text = secrets::masked_strings(text);
        }
    }

    /// Cuts texts of more than `most` characters down to where they differ. Says whether it did.
    pub fn cut_to(&mut self, most: usize) -> bool {
        if self.texts().all(|text| text.chars().nth(most).is_none()) {
            return false;
        }
        let (head, tail) = match (&self.from, &self.to) {
            (Some(from), Some(to)) => shared_ends(from.chars(), to.chars()),
            _ => (0, 0),
        };
        let [head, tail] = [head, tail].map(|end| end.saturating_sub(CONTEXT_CHARS.min(most / 4)));
        let mark = |left_out| if left_out > 0 { "…" } else { "" };
        for text in [&mut self.from, &mut self.to].into_iter().flatten() {
            let middle: String =
                text.chars().take(text.chars().count() - tail).skip(head).collect();
            *text = [mark(head), &shorten(&middle, most), mark(tail)].concat();
        }
        true
    }

    pub fn markdown(&self, [from, to]: [&str; 2]) -> String {
        let aspect = match self.aspect.as_str() {
            DEFINITION => String::new(),
            aspect => format!(", {}", markdown::inline(aspect)),
        };
        let change = match self.change {
            Change::OnlyInFrom => format!("only in {}", markdown::inline(from)),
            Change::OnlyInTo => format!("only in {}", markdown::inline(to)),
            Change::Differs => "differs".into(),
        };
        let block = markdown::code_block("diff", &self.marked_lines());
        format!("{} {}{aspect}: {change}\n{block}\n", self.kind, markdown::code(&self.name))
    }

    fn texts(&self) -> impl Iterator<Item = &String> {
        self.from.iter().chain(&self.to)
    }

    /// The lines that both start and end with are given once.
    fn marked_lines(&self) -> String {
        let [from, to]: [Vec<&str>; 2] = [&self.from, &self.to]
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
            lines
                .into_iter()
                .flatten()
                .map(move |line| format!("{mark} {}", line.replace('\r', "␍")))
        });
        lines.collect::<Vec<_>>().join("\n")
    }
}

/// How many items the two have in common at their start and, of the rest, at their end.
fn shared_ends<I>(one: I, other: I) -> (usize, usize)
where
    I: DoubleEndedIterator<Item: PartialEq> + Clone,
{
    let head = one.clone().zip(other.clone()).take_while(|(a, b)| a == b).count();
    let rest = one.clone().count().min(other.clone().count()) - head;
    (head, one.rev().zip(other.rev()).take(rest).take_while(|(a, b)| a == b).count())
}
