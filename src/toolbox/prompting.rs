//! Which prompts one request may use, and their text for the tools that it has.

use serde_json::{Map, Value};

use super::{call::OtherTools, prompt::Prompt, selection::Toolbox};

const WHICH_DATABASE: &str = "If I have not said which database I mean, ask me first.";

impl Toolbox<'_> {
    pub fn prompts(&self) -> impl Iterator<Item = &'static Prompt> {
        let declared = self.groups.iter().flat_map(|group| group.prompts);
        declared.filter(|prompt| self.listed(prompt.needs).is_some())
    }

    /// Writes the prompt for this caller. The error says what is wrong with the arguments.
    pub fn write_prompt(
        &self,
        prompt: &Prompt,
        arguments: &Map<String, Value>,
    ) -> Result<String, String> {
        let mut paragraphs = vec![prompt.request.to_owned()];
        for (name, value) in arguments {
            paragraphs.extend(prompt.quote(name, value)?);
        }
        let choice = self.has_choice_of_database().then(|| WHICH_DATABASE.to_owned());
        let steps = prompt.steps.iter().filter_map(|step| self.with_tool_names(step));
        let steps = choice.into_iter().chain(steps).zip(1..);
        let lines: Vec<_> = steps.map(|(step, number)| format!("{number}. {step}")).collect();
        paragraphs.push(lines.join("\n"));
        Ok(paragraphs.join("\n\n"))
    }

    /// Gives `None` if the caller lacks a tool that the step names.
    fn with_tool_names(&self, step: &str) -> Option<String> {
        let is_names = [false, true].into_iter().cycle();
        let parts = step.split(['{', '}']).zip(is_names);
        parts
            .map(|(part, is_name)| if is_name { self.listed(part) } else { Some(part.into()) })
            .collect()
    }
}
