//! A prompt is a short walk through a job, which a person picks in their client.

use serde_json::Value;

use crate::output::{markdown, shorten};

/// A value of this many characters holds a long migration.
const MOST_ARGUMENT_CHARS: usize = 20_000;

pub struct Prompt {
    pub name: &'static str,
    pub title: &'static str,
    pub description: &'static str,
    /// The prompt is listed only for a caller who has this tool.
    pub needs: &'static str,
    /// Each is optional, since the model can ask for what it lacks.
    pub arguments: &'static [PromptArgument],
    /// This is the first sentence, in the user's voice.
    pub request: &'static str,
    /// A step names a tool as `{name}`, and is left out for a caller who lacks that tool.
    pub steps: &'static [&'static str],
}

pub struct PromptArgument {
    pub name: &'static str,
    /// This also introduces the value in the prompt's text.
    pub description: &'static str,
}

impl Prompt {
    /// Gives `None` for a blank value, which is what a client sends for a field that was left empty.
    pub(super) fn quote(&self, name: &str, value: &Value) -> Result<Option<String>, String> {
        let Some(argument) = self.arguments.iter().find(|argument| argument.name == name) else {
            let (prompt, name) = (self.name, shorten(name, 100));
            return Err(format!(
                "The prompt {prompt} has no argument {name}. prompts/list shows those that it has."
            ));
        };
        let text = match value {
            Value::Null => "",
            Value::String(text) => text.trim(),
            _ => return Err(format!("The argument {name} must be a string.")),
        };
        if text.chars().nth(MOST_ARGUMENT_CHARS).is_some() {
            return Err(format!(
                "The argument {name} is longer than {MOST_ARGUMENT_CHARS} characters. Leave it out, and give the text in the chat."
            ));
        }
        let quoted = || format!("{}:\n{}", argument.description, markdown::code_block("", text));
        Ok((!text.is_empty()).then(quoted))
    }
}
