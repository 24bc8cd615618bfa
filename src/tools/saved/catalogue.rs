//! The functions that one login may call in one database, remembered for a short while.

use std::{cell::RefCell, collections::HashMap, rc::Rc, time::Duration};

use serde::Deserialize;
use serde_json::json;

use crate::{
    db::{Reader, Session, Target, catalogue::with_fragments},
    host::{Host, within},
    output::Failure,
    toolbox::SqlArgument,
};

/// A client may keep its list for as long again, and a change should show within a minute.
pub const LIFETIME_MS: u64 = 30_000;
const FAILURE_LIFETIME_MS: u64 = 5_000;
/// The other tools must still be listed while a database is down.
const TIMEOUT: Duration = Duration::from_secs(3);
/// This is several times the number of tools that any client accepts.
const MOST_FUNCTIONS: usize = 500;
/// A list stays in memory. Its functions may take this much, and their enums as much again.
const MOST_BYTES: usize = 2_000_000;

#[derive(Deserialize)]
pub struct Function {
    pub name: String,
    pub is_volatile: bool,
    pub description: Option<String>,
    pub arguments: Vec<SqlArgument>,
}

#[derive(Deserialize, Default)]
struct Listed {
    /// This counts the functions that could be tools, also those past the limits.
    total: usize,
    functions: Vec<Function>,
    /// This maps the oid of each enum to its labels.
    enums: HashMap<String, Vec<String>>,
}

type Functions = Rc<[Rc<Function>]>;

struct Entry {
    good_until_ms: u64,
    functions: Option<Functions>,
}

thread_local!(static CACHE: RefCell<HashMap<String, Entry>> = RefCell::default());

/// Gives `None`, and logs why, if the database did not answer.
pub async fn functions(
    host: &Rc<dyn Host>,
    target: Target,
    schema: &str,
    taken_names: &[&str],
) -> Option<Functions> {
    // Debug leaves the password out.
    let key = format!("{schema} {:?}", target.connection);
    let now = host.now_ms();
    let cached = CACHE.with_borrow_mut(|cache| {
        cache.retain(|_, entry| now < entry.good_until_ms);
        cache.get(&key).map(|entry| entry.functions.clone())
    });
    if let Some(functions) = cached {
        return functions;
    }

    let connection = target.connection.as_ref().map(|connection| connection.setting.clone());
    let log = |event: &'static str, message: String| {
        let line = json!({ "event": event, "connection": connection, "message": message });
        host.log(Box::new(|| line));
    };
    let (lifetime, functions) = match within(
        &**host,
        TIMEOUT,
        read(host, target, schema, taken_names),
    )
    .await
    {
        Some(Ok(Listed { total, functions, .. })) => {
            if total > functions.len() {
                let (kept, megabytes) = (functions.len(), MOST_BYTES / 1_000_000);
                log(
                    "saved_tools_cut",
                    format!(
                        "Only {kept} of {total} functions are tools: the first {MOST_FUNCTIONS}, less the largest \
                         if they take over {megabytes} MB to describe."
                    ),
                );
            }
            (LIFETIME_MS, Some(functions.into_iter().map(Rc::new).collect()))
        }
        // One caller's hang-up says nothing of the database.
        Some(Err(failure))
            if matches!(failure.database_error(), Some(crate::db::Error::Cancelled)) =>
        {
            return None;
        }
        failed => {
            let failure = failed.and_then(Result::err);
            let why = failure.map_or("no answer in time".into(), |failure| {
                format!("{} {}", failure.kind(), failure.sqlstate().unwrap_or_default())
            });
            log("saved_tools_unread", why.trim_end().into());
            (FAILURE_LIFETIME_MS, None)
        }
    };
    let entry = Entry { good_until_ms: host.now_ms() + lifetime, functions: functions.clone() };
    CACHE.with_borrow_mut(|cache| cache.insert(key, entry));
    functions
}

/// Drops every remembered list, since a call has shown that one is out of date.
pub fn forget() {
    CACHE.with_borrow_mut(HashMap::clear);
}

async fn read(
    host: &Rc<dyn Host>,
    target: Target,
    schema: &str,
    taken_names: &[&str],
) -> Result<Listed, Failure> {
    let sql = with_fragments(include_str!("list.sql"));
    let taken = json!(taken_names).to_string();
    let [functions, choices, bytes] =
        [MOST_FUNCTIONS, SqlArgument::MOST_CHOICES_LISTED, MOST_BYTES].map(|most| most.to_string());
    let params = [schema, &taken, &functions, &choices, &bytes].map(Some);
    let mut session = Session::to(host.clone(), target);
    let found = Reader::new(&mut session).records(sql, &params).await;
    session.close().await;

    let mut listed: Listed = found?.pop().unwrap_or_default();
    let enums = listed.enums.drain().map(|(oid, labels)| (oid, labels.into())).collect();
    let arguments = listed.functions.iter_mut().flat_map(|function| &mut function.arguments);
    arguments.for_each(|argument| argument.take_choices(&enums));
    Ok(listed)
}
