//! Advice that names another tool. A caller may have any of the groups, and may or may not write, so
//! a tool's name reaches a reply only through the toolbox. `tests/core/named_tools.rs` holds to that.

use super::Call;

impl Call<'_> {
    /// `sentence` with the tool's full name in place of `{}`, if this caller has that tool.
    pub fn naming(&self, tool: &str, sentence: &str) -> Option<String> {
        self.tool(tool).map(|name| sentence.replace("{}", &name))
    }

    /// `text`, and then `sentence` as `naming` gives it.
    pub fn pointing(&self, text: &str, tool: &str, sentence: &str) -> String {
        match self.naming(tool, sentence) {
            Some(sentence) => format!("{text} {sentence}"),
            None => text.into(),
        }
    }

    pub(crate) fn is_held_to_reading(&self) -> bool {
        self.toolbox.access.is_held_to_reading()
    }
}
