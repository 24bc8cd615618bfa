//! The Durable Object that keeps calls until they are due, and runs those that outlast their request or need its store.
//!
//! Work runs beside the object's requests and alarms, so that a long job holds up no other. While any does,
//! the alarm rings every few seconds. That keeps the object in memory, and starts the work again if it was killed.

use std::{cell::RefCell, collections::BTreeSet, io, rc::Rc, time::Duration};

use futures::{channel::oneshot, future::LocalBoxFuture};
use serde::Deserialize;
use wasm_bindgen::prelude::*;
use worker::{
    AbortSignal, DurableObject, Env, Request, Response, Result, SqlStorageValue, State,
    durable_object,
    js_sys::{Date, Promise},
    web_sys,
};

use super::{host::Workers, store::Shelves, thrown::settled};
use crate::{
    host::{self, Task},
    toolbox::{run_at_store, run_due, run_outlasting},
    tools::GROUPS,
};

pub const BINDING: &str = "CLOCK";
const SCHEDULE_PATH: &str = "/schedule";
const RUN_PATH: &str = "/run";
const STORE_PATH: &str = "/store";
const PULSE_MS: f64 = 3_000.0;
/// With pauses that grow as they do below, this is about two days of trying.
const MOST_FAILURES: f64 = 100.0;

/// A task stays claimed unless it is scheduled again while it runs.
const CREATE: &str = "CREATE TABLE IF NOT EXISTS tasks_1 (
    key TEXT PRIMARY KEY, call TEXT NOT NULL, due_ms REAL NOT NULL, is_claimed INTEGER NOT NULL DEFAULT 0, failures INTEGER NOT NULL DEFAULT 0)";
const SCHEDULE: &str = "INSERT INTO tasks_1 (key, call, due_ms) VALUES (?, ?, ?) ON CONFLICT DO UPDATE
    SET call = excluded.call, due_ms = iif(is_claimed, excluded.due_ms, min(due_ms, excluded.due_ms)), is_claimed = 0, failures = 0";
const DUE: &str = "SELECT key, call, due_ms FROM tasks_1 WHERE due_ms <= ?";
const CLAIM: &str = "UPDATE tasks_1 SET is_claimed = 1 WHERE key = ?";
const PUT_OFF: &str = "UPDATE tasks_1 SET is_claimed = 0, failures = failures + 1, due_ms = ? + 500 * (1 + failures * failures)
    WHERE key = ? AND is_claimed AND failures < ?";
const FINISH: &str = "DELETE FROM tasks_1 WHERE key = ? AND is_claimed";
const NEXT: &str = "SELECT key, due_ms FROM tasks_1";

#[durable_object(alarm)]
pub struct Clock(Rc<Object>);

pub struct Object {
    state: State,
    env: Env,
    shelves: Shelves,
    /// These are the keys of the tasks that are running now.
    running: RefCell<BTreeSet<String>>,
}

impl DurableObject for Clock {
    fn new(state: State, env: Env) -> Self {
        let shelves = Shelves::open(state.storage().sql());
        Self(Rc::new(Object { state, env, shelves, running: RefCell::default() }))
    }

    async fn fetch(&self, mut request: Request) -> Result<Response> {
        let body = request.text().await?;
        let signal = request.inner().signal().into();
        match request.path().as_str() {
            SCHEDULE_PATH => {
                self.0.schedule(serde_json::from_str(&body)?).await.and_then(|()| Response::empty())
            }
            STORE_PATH => Response::ok(self.0.run_at_store(body, signal).await),
            _ => Response::ok(self.0.run_now(body, signal).await),
        }
    }

    async fn alarm(&self) -> Result<Response> {
        self.0.start_due().await.and_then(|()| Response::empty())
    }
}

impl Object {
    async fn schedule(&self, Task { key, due_ms, call }: Task) -> Result<()> {
        self.sql::<()>(SCHEDULE, vec![key.into(), call.into(), (due_ms as f64).into()])?;
        self.set_alarm().await
    }

    async fn run_now(self: &Rc<Self>, call: String, signal: AbortSignal) -> String {
        self.reply_of(|reply| run_outlasting(self.host(signal), GROUPS, call, reply)).await
    }

    async fn run_at_store(self: &Rc<Self>, call: String, signal: AbortSignal) -> String {
        self.reply_of(|reply| run_at_store(self.host(signal), GROUPS, call, reply)).await
    }

    /// The work goes on after its reply, and ends in good order even if its client goes. The text is empty if it
    /// could not read its call.
    async fn reply_of<Work: Future<Output = ()> + 'static>(
        &self,
        work: impl FnOnce(oneshot::Sender<String>) -> Work,
    ) -> String {
        let (sender, reply) = oneshot::channel();
        self.state.wait_until(Box::pin(work(sender)));
        reply.await.unwrap_or_default()
    }

    async fn start_due(self: &Rc<Self>) -> Result<()> {
        self.shelves.remove_expired(Date::now())?;
        for Task { key, call, .. } in self.sql(DUE, vec![Date::now().into()])? {
            if self.running.borrow_mut().insert(key.clone()) {
                self.sql::<()>(CLAIM, vec![key.clone().into()])?;
                let object = self.clone();
                // If storage fails, the runtime resets the object, and the alarm starts the task again.
                self.state.wait_until(Box::pin(async move { drop(object.run(key, call).await) }));
            }
        }
        self.set_alarm().await
    }

    async fn run(self: Rc<Self>, key: String, call: String) -> Result<()> {
        let is_finished = run_due(self.host(never()), GROUPS, &call).await;
        self.running.borrow_mut().remove(&key);
        if !is_finished {
            self.sql::<()>(
                PUT_OFF,
                vec![Date::now().into(), key.clone().into(), MOST_FAILURES.into()],
            )?;
        }
        self.sql::<()>(FINISH, vec![key.into()])?;
        self.set_alarm().await
    }

    async fn set_alarm(&self) -> Result<()> {
        #[derive(Deserialize)]
        struct Next {
            key: String,
            due_ms: f64,
        }
        let (now, waiting) = (Date::now(), self.sql::<Next>(NEXT, Vec::new())?);
        let is_running = |next: &Next| self.running.borrow().contains(&next.key);
        let times =
            waiting.iter().map(|next| if is_running(next) { now + PULSE_MS } else { next.due_ms });
        match times.chain(self.shelves.next_expiry_ms()?).reduce(f64::min) {
            Some(due_ms) => {
                self.state
                    .storage()
                    .set_alarm(Duration::from_millis((due_ms - now).max(0.0) as u64))
                    .await
            }
            None => Ok(()),
        }
    }

    fn sql<T: for<'a> Deserialize<'a>>(
        &self,
        statement: &str,
        values: Vec<SqlStorageValue>,
    ) -> Result<Vec<T>> {
        let storage = self.state.storage().sql();
        storage.exec(CREATE, None)?;
        storage.exec(statement, values)?.to_array()
    }

    fn host(self: &Rc<Self>, signal: AbortSignal) -> Rc<Workers> {
        Rc::new(Workers::in_clock(self.env.clone(), signal, Link::Within(self.clone())))
    }
}

/// Gives the signal of a call that has no client.
fn never() -> AbortSignal {
    worker::AbortController::default().signal()
}

#[wasm_bindgen(module = "/src/edge/clock.mjs")]
extern "C" {
    #[wasm_bindgen(catch, js_name = askClock)]
    fn ask_clock(
        binding: &JsValue,
        path: &str,
        body: &str,
        signal: Option<&web_sys::AbortSignal>,
    ) -> std::result::Result<Promise, JsValue>;
}

/// The way from a request to the object.
pub enum Link {
    Binding(JsValue, AbortSignal),
    Within(Rc<Object>),
}

impl host::Clock for Link {
    fn schedule(&self, task: Task) -> LocalBoxFuture<'_, io::Result<()>> {
        Box::pin(async move {
            match self {
                Self::Binding(binding, _) => {
                    settled(ask_clock(binding, SCHEDULE_PATH, &serde_json::to_string(&task)?, None))
                        .await
                        .map(drop)
                }
                Self::Within(object) => {
                    object.schedule(task).await.map_err(|error| io::Error::other(error.to_string()))
                }
            }
        })
    }

    fn run(&self, call: String) -> LocalBoxFuture<'_, io::Result<String>> {
        Box::pin(async move {
            match self {
                Self::Binding(binding, signal) => text_from(binding, RUN_PATH, &call, signal).await,
                Self::Within(object) => Ok(object.run_now(call, never()).await),
            }
        })
    }

    fn run_at_store(&self, call: String) -> LocalBoxFuture<'_, io::Result<String>> {
        Box::pin(async move {
            match self {
                Self::Binding(binding, signal) => {
                    text_from(binding, STORE_PATH, &call, signal).await
                }
                Self::Within(object) => Ok(object.run_at_store(call, never()).await),
            }
        })
    }
}

impl Link {
    pub fn store(&self) -> Option<&Shelves> {
        match self {
            Self::Binding(..) => None,
            Self::Within(object) => Some(&object.shelves),
        }
    }
}

async fn text_from(
    binding: &JsValue,
    path: &str,
    body: &str,
    signal: &AbortSignal,
) -> io::Result<String> {
    Ok(settled(ask_clock(binding, path, body, Some(signal))).await?.as_string().unwrap_or_default())
}
