//! Tells a caller about the parts of a file that do not run as they are written.

use super::{LeftOut, Migration, Notation, Omission};

const MOST_LINES_NAMED: usize = 3;

const NOTES: [(Omission, &str); 5] = [
    (Omission::DownHalf, "Only the up half counts: the down half was left out ({})."),
    (Omission::Ignored, "Left out, as Liquibase would on PostgreSQL: {}."),
    (Omission::PsqlCommand, "Commands that only psql needs were skipped ({})."),
    (
        Omission::NoTimeout,
        "A SET of a timeout to 0 was ignored ({}), so this server's timeouts hold. SET LOCAL lifts one on purpose.",
    ),
    (
        Omission::ClientEncoding,
        "A SET of client_encoding was ignored ({}), since the text is in UTF-8.",
    ),
];

impl Migration<'_> {
    /// Gives the notes for a file that runs as one transaction.
    pub fn notes(&self) -> Vec<String> {
        let is_inner =
            |one: &&LeftOut| one.what == Omission::Commit && one.after_steps < self.steps.len();
        let lines: Vec<usize> =
            self.left_out.iter().filter(is_inner).map(|commit| commit.line).collect();
        let inner = format!(
            "The script is one transaction, so its inner COMMIT was left out ({}): locks and SET LOCAL last to its end.",
            named(&lines)
        );
        self.notes_in_parts().into_iter().chain((!lines.is_empty()).then_some(inner)).collect()
    }

    /// Gives the notes for a file that runs in parts, so that its own `COMMIT`s count.
    pub fn notes_in_parts(&self) -> Vec<String> {
        let of_kind = |what| self.left_out.iter().filter(move |left_out| left_out.what == what);
        let mut notes: Vec<String> = Vec::new();
        let mut add = |note: &str, lines: Vec<usize>| {
            notes.extend((!lines.is_empty()).then(|| note.replace("{}", &named(&lines))));
        };
        for (what, note) in NOTES {
            add(note, of_kind(what).map(|left_out| left_out.line).collect());
        }
        let copies = self.steps.iter().filter(|step| matches!(step.notation, Notation::Copy(_)));
        add("The rows of COPY go in by INSERT ({}).", copies.map(|step| step.line).collect());
        notes
    }
}

fn named(lines: &[usize]) -> String {
    let first: Vec<String> = lines.iter().take(MOST_LINES_NAMED).map(usize::to_string).collect();
    match lines.len() {
        1 => format!("line {}", first.concat()),
        ..=MOST_LINES_NAMED => format!("lines {}", first.join(", ")),
        all => format!("lines {} and {} more", first.join(", "), all - MOST_LINES_NAMED),
    }
}
