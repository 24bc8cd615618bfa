//! Cuts the texts of a description, and remembers what has to be said of them.

use std::cell::Cell;

use crate::{db::catalogue::Printed, secrets};

pub struct Texts {
    pub most_chars: usize,
    pub is_any_cut: Cell<bool>,
    pub is_any_locked: Cell<bool>,
}

impl Texts {
    pub fn new(most_chars: usize) -> Self {
        Self { most_chars, is_any_cut: Cell::default(), is_any_locked: Cell::default() }
    }

    pub fn sql(&self, printed: &Printed) -> String {
        self.is_any_locked.update(|was| was || printed.is_locked());
        // It is cut first, since one that came cut must show that, however short it then becomes.
        secrets::masked_strings(&self.cut(printed))
    }

    pub fn cut(&self, text: &str) -> String {
        self.cut_to(text, self.most_chars)
    }

    pub fn cut_to(&self, text: &str, most_chars: usize) -> String {
        match text.char_indices().nth(most_chars).and_then(|(end, _)| text.get(..end)) {
            Some(head) => {
                self.is_any_cut.set(true);
                format!("{head}…")
            }
            None => text.to_owned(),
        }
    }
}
