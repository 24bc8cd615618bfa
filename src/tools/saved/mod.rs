//! Saved tools: each function in `SAVED_TOOLS_SCHEMA` that the caller's login may execute.

mod catalogue;
mod tool;

use std::rc::Rc;

use futures::future::join_all;
use serde_json::Value;

pub use self::catalogue::LIFETIME_MS;
use self::tool::SavedTool;
use super::GROUPS;
use crate::{
    access::AllowedDatabase,
    host::Host,
    toolbox::{Group, Toolbox, any_tool::AnyTool},
};

/// Its tools are made for each request.
pub const GROUP: Group = Group::new("saved", &[]);

/// What the advisors share with the listing, so that they agree on what is left out.
pub const FUNCTIONS: &str = include_str!("../../db/catalogue/fragments/saved_functions.sql");

/// The built-in tools' names, as a JSON array.
pub fn taken_names() -> String {
    GROUPS.iter().flat_map(|group| group.tools).map(|tool| tool.name).collect::<Value>().to_string()
}

/// The saved tools of some databases.
#[derive(Default)]
pub struct Found {
    pub tools: Vec<Rc<dyn AnyTool>>,
    /// The databases that did not answer.
    pub unread: Vec<String>,
}

/// Asks all of `databases` at once. Of unequal functions with one name, the first database's is the tool.
pub async fn find(
    toolbox: &Toolbox<'_>,
    schema: &str,
    databases: &[AllowedDatabase<'_>],
    host: &Rc<dyn Host>,
) -> Found {
    let lists = databases
        .iter()
        .map(|reach| catalogue::functions(host, toolbox.access.target(reach.connection), schema));
    let (mut tools, mut unread) = (Vec::<SavedTool>::new(), Vec::new());
    for (reach, functions) in databases.iter().zip(join_all(lists).await) {
        let database = &reach.database.name;
        unread.extend(functions.is_none().then(|| database.clone()));
        for function in functions.iter().flat_map(|functions| functions.iter()) {
            match tools.iter_mut().find(|tool| tool.name() == function.name) {
                Some(tool) => tool.share_if_equal(function, database),
                None => tools.push(SavedTool::new(schema, function.clone(), database)),
            }
        }
    }
    Found { tools: tools.into_iter().map(|tool| Rc::new(tool) as _).collect(), unread }
}
