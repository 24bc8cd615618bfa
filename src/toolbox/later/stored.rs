//! A call as it is stored, and how one is made when it comes due.

use std::{rc::Rc, time::Duration};

use futures::future::LocalBoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::toolbox::{Call, Consent, Group, ToolReply, Toolbox, ViewData, call::DATABASE};
use crate::{
    access::{Access, StoredCaller},
    config::Settings,
    db::Session,
    host::{Host, Store, Task},
};

/// After these outcomes, the same call may succeed later.
const PASSING_FAILURES: [&str; 4] =
    ["connection_failed", "connection_lost", "outcome_unknown", "sql_error"];

#[derive(Serialize, Deserialize, Clone)]
pub(in crate::toolbox) struct StoredCall {
    pub(super) caller: StoredCaller,
    pub(super) groups: Vec<String>,
    /// This is the name with its prefix.
    pub(super) tool: String,
    pub(super) arguments: Map<String, Value>,
    pub(super) notes: Vec<String>,
    /// This is the id of the job that the call goes on with.
    pub(super) job: Option<u64>,
}

/// Makes a call that has come due. Gives false if it should be made again after a while.
pub async fn run_due(host: Rc<dyn Host>, registry: &'static [Group], call: &str) -> bool {
    let Ok(settings) = host.settings() else { return false };
    let Ok(call) = serde_json::from_str::<StoredCall>(call) else { return true };
    let (started_ms, mut session) = (host.now_ms(), Session::new(host.clone()));
    let reply = match call.toolbox(registry, &settings) {
        Ok(toolbox) => call.respond(&toolbox, &ViewData::default(), &mut session).await,
        Err(refusal) => *refusal,
    };
    host.log(reply.log_line(
        "background_call",
        call.job_id(),
        call.tool.clone(),
        host.now_ms().saturating_sub(started_ms),
    ));
    session.close().await;
    !PASSING_FAILURES.contains(&&*reply.outcome)
}

impl StoredCall {
    pub(super) fn toolbox<'a>(
        &self,
        registry: &'static [Group],
        settings: &'a Settings,
    ) -> Result<Toolbox<'a>, Box<ToolReply>> {
        let toolbox = Access::of_stored(self.caller.clone(), settings)
            .map(|access| Toolbox::new(registry, access, None));
        let toolbox = toolbox.and_then(|toolbox| toolbox.narrowed_to(&self.groups).ok());
        let mut toolbox = toolbox
            .ok_or_else(|| Box::new(self.refusal("Its caller is no longer let in.".into())))?;
        toolbox.in_background = Some(self.notes.clone());
        Ok(toolbox)
    }

    pub(super) async fn respond(
        &self,
        toolbox: &Toolbox<'_>,
        view: &ViewData,
        session: &mut Session,
    ) -> ToolReply {
        let tool = match toolbox.find(&self.tool) {
            Ok(tool) => tool,
            Err(why) => return self.refusal(why),
        };
        Box::pin(toolbox.respond(tool, self.arguments.clone(), Consent::NotAsked, view, session))
            .await
    }

    fn refusal(&self, text: String) -> ToolReply {
        ToolReply::new(
            "refused",
            text,
            Map::from_iter([("caller".into(), self.caller.name().into())]),
        )
    }

    fn job_id(&self) -> String {
        self.arguments.get("id").and_then(Value::as_str).unwrap_or_default().into()
    }
}

impl Call<'_> {
    /// Whether no client waits for this call.
    pub fn is_in_background(&self) -> bool {
        self.is_in_background
    }

    pub fn has_clock(&self) -> bool {
        self.host.clock().is_some()
    }

    /// Only a call that has come due has this, or one that `Handler::AtStore` has sent to it.
    pub fn store(&self) -> Option<&dyn Store> {
        self.host.store()
    }

    /// Gives the work of having `tool` called later, by this caller and on this database. Of two calls with the
    /// same `key`, the earlier stands for both. The work says whether the clock has taken the call.
    pub fn later(
        &self,
        key: String,
        after: Duration,
        tool: &str,
        arguments: Value,
    ) -> LocalBoxFuture<'static, bool> {
        let call = self.stored(tool, arguments.as_object().cloned().unwrap_or_default());
        let (host, due_ms) = (self.host.clone(), self.host.now_ms() + after.as_millis() as u64);
        Box::pin(async move {
            let Some((clock, call)) = host.clock().zip(call) else { return false };
            let call = json!(StoredCall { notes: Vec::new(), ..call }).to_string();
            let taken = clock.schedule(Task { key, due_ms, call }).await;
            let log = |error: &std::io::Error| {
                let line = json!({ "event": "clock_failed", "message": error.to_string() });
                host.log(Box::new(|| line));
            };
            taken.inspect_err(log).is_ok()
        })
    }

    pub(in crate::toolbox) fn stored(
        &self,
        tool: &str,
        mut arguments: Map<String, Value>,
    ) -> Option<StoredCall> {
        arguments.extend(self.database.map(|name| (DATABASE.into(), name.into())));
        Some(StoredCall {
            caller: self.access.stored()?,
            groups: self.tools.group_names(),
            tool: self.tool(tool)?,
            arguments,
            notes: self.notes.borrow().clone(),
            job: None,
        })
    }
}
