//! A tool's result, described once and then written as Markdown, as JSON or as both.

use serde::Serialize;

use super::{List, budget::Kept, list::Beyond, markdown};
use crate::values::write_string;

/// Parts appear in the order they are added, and earlier lists get their room first.
/// Everything outside a list is always shown, so it must be small.
#[derive(Default)]
pub struct Report<'a> {
    parts: Vec<Part<'a>>,
    notes: Vec<String>,
    /// Notes on what the tool itself left out.
    cuts: Vec<String>,
    /// A note that is shown only if something was left out, after the notes that say so.
    if_cut: Option<String>,
}

enum Part<'a> {
    Field(String, String),
    Markdown(String),
    List(Box<List<'a>>),
}

impl<'a> Report<'a> {
    /// Adds a field to the JSON form.
    pub fn field(mut self, key: &str, value: impl Serialize) -> Self {
        self.parts
            .push(Part::Field(key.to_owned(), serde_json::to_string(&value).unwrap_or_default()));
        self
    }

    /// Adds each field of `object` to the JSON form.
    pub fn fields(self, object: impl Serialize) -> Self {
        match serde_json::to_value(object) {
            Ok(serde_json::Value::Object(fields)) => {
                fields.iter().fold(self, |report, (key, value)| report.field(key, value))
            }
            _ => self,
        }
    }

    /// Adds a paragraph to the Markdown form. Any text from the database or the caller must go
    /// through `markdown::inline` first.
    pub fn markdown(mut self, paragraph: impl Into<String>) -> Self {
        self.parts.push(Part::Markdown(paragraph.into()));
        self
    }

    pub fn list(mut self, list: List<'a>) -> Self {
        self.parts.push(Part::List(Box::new(list)));
        self
    }

    /// Adds a note of one line, which goes at the end of the Markdown and in the JSON's `notes`.
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Puts the database's name at the start of both forms.
    pub(crate) fn in_database(self, name: &str) -> Self {
        let mut report =
            self.field("database", name).markdown(format!("Database: {}", markdown::inline(name)));
        report.parts.rotate_right(2);
        report
    }

    /// Adds notes that share `room` characters, so that they never crowd out the result.
    pub(crate) fn notes_within(self, notes: &[String], room: usize) -> Self {
        let fit = notes.iter().map(String::len).sum::<usize>() <= room;
        let share = if fit { room } else { room / notes.len().max(1) };
        notes.iter().fold(self, |report, note| match note.char_indices().nth(share) {
            Some((end, _)) => report.note([note.get(..end).unwrap_or_default(), "…"].concat()),
            None => report.note(note),
        })
    }

    /// Adds a note on something that the tool left out for its size, and sets `truncated`.
    pub fn cut_short(mut self, note: impl Into<String>) -> Self {
        self.cuts.push(note.into());
        self
    }

    /// Sets a note that is shown only if something has to be left out.
    pub(crate) fn if_cut(self, note: Option<String>) -> Self {
        Self { if_cut: note, ..self }
    }

    pub(super) fn lists(&self) -> impl Iterator<Item = &List<'a>> {
        self.parts.iter().filter_map(|part| match part {
            Part::List(list) => Some(&**list),
            Part::Field(..) | Part::Markdown(_) => None,
        })
    }

    /// `kept` has an entry for each list.
    pub(super) fn to_markdown(&self, kept: &[Kept], budget: usize) -> String {
        let mut out = String::new();
        let mut add = |block: &str| {
            let block = block.trim_matches('\n');
            if !block.is_empty() {
                out.extend([if out.is_empty() { "" } else { "\n\n" }, block]);
            }
        };
        let mut each_kept = kept.iter();
        for part in &self.parts {
            match part {
                Part::Field(..) => {}
                Part::Markdown(paragraph) => add(paragraph),
                Part::List(list) => each_kept
                    .next()
                    .into_iter()
                    .for_each(|kept| add(&list.markdown(kept.shown, &kept.markdown))),
            }
        }
        for note in self.truncations(kept, budget).iter().chain(&self.notes) {
            add(&format!("> {note}"));
        }
        out
    }

    pub(super) fn to_json(&self, kept: &[Kept], budget: usize) -> String {
        let mut out = String::from("{");
        let mut each_kept = kept.iter();
        for part in &self.parts {
            match part {
                Part::Markdown(_) => {}
                Part::Field(key, json) => {
                    write_string(key, &mut out);
                    out.extend([":", json, ","]);
                }
                Part::List(list) => {
                    let Some(kept) = each_kept.next() else { continue };
                    out.extend(["\"", list.key, "\":"]);
                    list.write_json(&kept.json, &mut out);
                    out.push(',');
                    out.extend(
                        list.count_keys.iter().map(|key| format!("\"{key}\":{},", kept.shown)),
                    );
                }
            }
        }
        let mut notes = self.truncations(kept, budget);
        out.push_str(if notes.is_empty() { "\"truncated\":false" } else { "\"truncated\":true" });
        notes.extend_from_slice(&self.notes);
        if !notes.is_empty() {
            out.extend([",\"notes\":", &serde_json::to_string(&notes).unwrap_or_default()]);
        }
        out + "}"
    }

    /// Gives the notes that say what was left out, and how to get it.
    fn truncations(&self, kept: &[Kept], budget: usize) -> Vec<String> {
        let mut notes = Vec::new();
        for (list, kept) in self.lists().zip(kept) {
            if !kept.out_of_room && list.beyond == Beyond::Nothing {
                continue;
            }
            let (shown, noun) = (kept.shown, list.noun());
            let count = match list.beyond {
                Beyond::Nothing => format!("{shown} of {} {noun}", list.length),
                Beyond::Total(total) => format!("{shown} of {total} {noun}"),
                Beyond::Unknown => format!("{shown} {noun}, and there are more"),
            };
            let cause = if kept.out_of_room {
                format!(" to fit {budget} characters")
            } else {
                String::new()
            };
            notes.push(format!(
                "Output truncated{cause}: showing {count}. {}",
                (list.advice)(shown)
            ));
        }
        if kept.iter().any(|kept| kept.has_cut_value) {
            notes.push(format!(
                "Long values were truncated to fit {budget} characters; each ends in a mark with its full size. \
                 A query can read such a value in pieces, with substr()."
            ));
        }
        notes.extend_from_slice(&self.cuts);
        notes.extend(self.if_cut.clone().filter(|_| !notes.is_empty()));
        notes
    }
}
