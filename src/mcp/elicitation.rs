//! A yes-or-no form as an `input_required` result, and the answer that comes with the repeated call.

use http::HeaderMap;
use serde_json::{Value, json};

use super::{
    message::Request,
    revision::{CAPABILITIES_KEY, Era},
};
use crate::toolbox::{ApprovalForm, Consent};

const REQUEST: &str = "approval";
/// Some clients accept a form without fields by themselves.
const FIELD: &str = "approve";

/// The command shows forms to clients of the earlier revisions, and says in this header how that went.
const RELAY_HEADER: &str = "mcp-approval-form";

pub(super) fn consent_in(request: &Request, era: Era, headers: &HeaderMap) -> Consent {
    if era == Era::Legacy {
        let relayed = headers.get(RELAY_HEADER).and_then(|value| value.to_str().ok());
        return match relayed.map(|text| text.split_once(' ')) {
            Some(Some((answer, state))) => {
                Consent::Answered { state: state.into(), is_accepted: answer == "accept" }
            }
            Some(None) => Consent::NotAsked,
            None => Consent::CannotAsk("It speaks a revision of MCP before 2026-07-28."),
        };
    }
    let at = |path: &[&str]| {
        let (first, rest) = path.split_first()?;
        rest.iter().try_fold(request.params.get(*first)?, |value, key| value.get(key))
    };
    if let Some(action) = at(&["inputResponses", REQUEST, "action"]) {
        let is_ticked = at(&["inputResponses", REQUEST, "content", FIELD]) == Some(&json!(true));
        return Consent::Answered {
            state: request.text_param("requestState").unwrap_or_default().into(),
            is_accepted: action == "accept" && is_ticked,
        };
    }
    // With no mode named, the capability means forms.
    match at(&["_meta", CAPABILITIES_KEY, "elicitation"]).and_then(Value::as_object) {
        Some(modes) if modes.contains_key("form") || !modes.contains_key("url") => {
            Consent::NotAsked
        }
        _ => Consent::CannotAsk("It does not declare the capability for elicitation by form."),
    }
}

pub(super) fn input_required(
    ApprovalForm { message, state }: ApprovalForm,
    meta: impl serde::Serialize,
) -> Value {
    let field = json!({ "type": "boolean", "title": "Run it", "default": false });
    let schema = json!({ "type": "object", "properties": { FIELD: field }, "required": [FIELD] });
    let params = json!({ "mode": "form", "message": message, "requestedSchema": schema });
    json!({
        "resultType": "input_required",
        "inputRequests": { REQUEST: { "method": "elicitation/create", "params": params } },
        "requestState": state,
        "_meta": meta,
    })
}
