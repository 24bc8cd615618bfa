//! What a call ends in, for its client and for the log.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::approval::ApprovalForm;
use crate::{
    host::LogLine,
    output::{Answer, Failure, shorten},
};

#[derive(Serialize, Deserialize)]
pub struct ToolReply {
    pub text: String,
    /// The result as JSON text, if that was asked for.
    pub structured: Option<String>,
    /// The log says `ok`, or else the kind of failure.
    pub outcome: Cow<'static, str>,
    pub sqlstate: Option<String>,
    pub rows: usize,
    /// These fields are added to the log line.
    pub audit: Map<String, Value>,
    /// A form takes the place of the result when a person must approve the call first.
    #[serde(skip)]
    pub form: Option<ApprovalForm>,
}

impl ToolReply {
    /// `id` is that of the request, or of the job.
    pub fn log_line(&self, event: &'static str, id: String, tool: String, ms: u64) -> LogLine {
        let (outcome, sqlstate, rows, audit) =
            (self.outcome.clone(), self.sqlstate.clone(), self.rows, self.audit.clone());
        Box::new(move || {
            let mut line = json!({ "event": event, "id": id, "tool": tool, "ms": ms, "outcome": outcome, "sqlstate": sqlstate, "rows": rows });
            if let Some(fields) = line.as_object_mut() {
                fields.extend(audit);
            }
            line
        })
    }

    pub(super) fn new(outcome: &'static str, text: String, audit: Map<String, Value>) -> Self {
        Self {
            text,
            structured: None,
            outcome: outcome.into(),
            sqlstate: None,
            rows: 0,
            audit,
            form: None,
        }
    }

    pub(super) fn answering(
        Answer { markdown, json, rows }: Answer,
        audit: Map<String, Value>,
    ) -> Self {
        let text = markdown.or_else(|| json.clone()).unwrap_or_default();
        Self { structured: json, rows, ..Self::new("ok", text, audit) }
    }

    pub(super) fn asking(form: ApprovalForm, audit: Map<String, Value>) -> Self {
        Self { form: Some(form), ..Self::new("approval_asked", String::new(), audit) }
    }

    pub(super) fn failing(failure: &Failure, text: String, mut audit: Map<String, Value>) -> Self {
        audit.extend(failure.withheld_cause().map(|cause| ("cause".into(), cause.into())));
        let sqlstate = failure.sqlstate().map(|code| shorten(code, 5).into_owned());
        Self { sqlstate, ..Self::new(failure.kind(), text, audit) }
    }
}
