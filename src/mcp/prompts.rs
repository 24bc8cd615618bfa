//! The toolbox's prompts, as `prompts/list` and `prompts/get` give them.

use rmcp::model::{self, ErrorData, GetPromptResult, ListPromptsResult, PromptMessage, Role};
use serde_json::{Map, Value};

use super::message::Request;
use crate::{
    output::shorten,
    toolbox::{Prompt, Toolbox},
};

pub(super) fn list(toolbox: &Toolbox) -> ListPromptsResult {
    ListPromptsResult::with_all_items(toolbox.prompts().map(listing).collect())
}

pub(super) fn get(toolbox: &Toolbox, request: &Request) -> Result<GetPromptResult, ErrorData> {
    let invalid = |message: String| ErrorData::invalid_params(message, None);
    let name = request
        .text_param("name")
        .ok_or_else(|| invalid("params.name must be the name of a prompt.".into()))?;
    let prompt = toolbox.prompts().find(|prompt| prompt.name == name).ok_or_else(|| {
        let name = shorten(name, 100);
        invalid(format!("Unknown prompt {name}. prompts/list shows the prompts that you have."))
    })?;
    let arguments = match request.params.get("arguments") {
        Some(Value::Object(arguments)) => arguments,
        None | Some(Value::Null) => &Map::new(),
        Some(_) => return Err(invalid("params.arguments must be an object.".into())),
    };
    let text = toolbox.write_prompt(prompt, arguments).map_err(invalid)?;
    let message = PromptMessage::new_text(Role::User, text);
    Ok(GetPromptResult::new(vec![message]).with_description(prompt.description))
}

fn listing(prompt: &Prompt) -> model::Prompt {
    let arguments = prompt.arguments.iter().map(|argument| {
        model::PromptArgument::new(argument.name)
            .with_description(argument.description)
            .with_required(false)
    });
    model::Prompt::new(prompt.name, Some(prompt.description), Some(arguments.collect()))
        .with_title(prompt.title)
}
