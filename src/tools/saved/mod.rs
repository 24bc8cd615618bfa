//! Saved tools: each function in `SAVED_TOOLS_SCHEMA` that the caller's login may execute.

mod catalogue;
mod tool;

use futures::future::join_all;

use self::tool::SavedTool;
use crate::toolbox::{AnyTool, FoundTools, Group, ToolSearch, ToolSource};

pub const GROUP: Group = Group::new("saved", &[]).found_by(ToolSource {
    is_on: |settings| settings.saved_tools_schema.is_some(),
    find: |search| Box::pin(find(search)),
    lifetime_ms: catalogue::LIFETIME_MS,
});

/// Asks all the databases at once. If they have unequal functions of one name, the tool is the
/// function of the first database.
async fn find(ToolSearch { host, access, databases, taken_names }: ToolSearch<'_>) -> FoundTools {
    let schema = access.settings.saved_tools_schema.as_deref().unwrap_or_default();
    let lists = databases.iter().map(|allowed| {
        catalogue::functions(host, access.target(allowed.connection), schema, &taken_names)
    });
    let (mut tools, mut unread) = (Vec::<SavedTool>::new(), Vec::new());
    for (allowed, functions) in databases.iter().zip(join_all(lists).await) {
        let database = allowed.name();
        unread.extend(functions.is_none().then(|| database.to_owned()));
        for function in functions.iter().flat_map(|functions| functions.iter()) {
            match tools.iter_mut().find(|tool| tool.name() == function.name) {
                Some(tool) => tool.share_if_equal(function, database),
                None => tools.push(SavedTool::new(schema, function.clone(), database)),
            }
        }
    }
    FoundTools { tools: tools.into_iter().map(|tool| Box::new(tool) as _).collect(), unread }
}
