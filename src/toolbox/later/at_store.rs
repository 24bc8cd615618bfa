//! A call that needs the host's `Store`. It runs in the clock's object, since far less then has to travel:
//! one reply, and not days of samples.

use std::rc::Rc;

use futures::channel::oneshot;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::stored::StoredCall;
use crate::{
    db::Session,
    host::{Clock, Host},
    output::Failure,
    toolbox::{Call, Group, ToolReply, ViewData},
};

#[derive(Serialize, Deserialize)]
struct Question {
    call: StoredCall,
    view: ViewData,
}

#[derive(Serialize, Deserialize)]
struct Answer {
    reply: ToolReply,
    view: ViewData,
}

pub(in crate::toolbox) async fn relay_to_store(
    call: &Call<'_>,
    stored: StoredCall,
    clock: &dyn Clock,
) -> Result<ToolReply, Failure> {
    let question = json!(Question { call: stored, view: call.view.clone() }).to_string();
    let answer = clock.run_at_store(question).await.ok();
    let Some(Answer { reply, view }) = answer.and_then(|text| serde_json::from_str(&text).ok())
    else {
        return Err(Failure::new("The Durable Object that keeps the history did not answer.")
            .advise("Nothing was changed. Try again shortly."));
    };
    call.view.take_over(view);
    Ok(reply)
}

/// Makes the call. `reply` gets its result before its connection is closed.
pub async fn run_at_store(
    host: Rc<dyn Host>,
    registry: &'static [Group],
    question: String,
    reply: oneshot::Sender<String>,
) {
    let (Ok(settings), Ok(Question { call, view })) =
        (host.settings(), serde_json::from_str(&question))
    else {
        return;
    };
    let mut session = Session::new(host.clone());
    let result = match call.toolbox(registry, &settings) {
        Ok(toolbox) => call.respond(&toolbox, &view, &mut session).await,
        Err(refusal) => *refusal,
    };
    // It fails only if nobody waits for the reply.
    drop(reply.send(json!(Answer { reply: result, view }).to_string()));
    session.close().await;
}
