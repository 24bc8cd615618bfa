//! A group of tools. Operators and clients choose tools by the group.

use std::rc::Rc;

use futures::future::LocalBoxFuture;

use super::{any_tool::AnyTool, prompt::Prompt, tool::Tool};
use crate::{
    access::{Access, AllowedDatabase},
    config::{BadSetting, Scope, Settings},
    host::Host,
};

/// In a list of groups, this name stands for every group.
const ALL: &str = "all";

pub struct Group {
    pub name: &'static str,
    pub tools: &'static [Tool],
    pub(super) resources: &'static [Resource],
    pub(super) prompts: &'static [Prompt],
    pub(super) shows_rows: bool,
    pub(super) source: Option<ToolSource>,
    /// The group is of no use to a reader whose databases lack this table in `NTL_SCHEMA`.
    pub(super) needed_table: Option<&'static str>,
    /// Only the tenants' group has this.
    pub(super) tenant_instructions: Option<fn(&Scope) -> String>,
}

/// A document that a client can read without calling a tool.
pub struct Resource {
    pub uri: &'static str,
    pub name: &'static str,
    pub description: &'static str,
    pub mime_type: &'static str,
    pub read: fn(&Settings) -> String,
}

/// Finds a group's tools in the caller's databases, for each request that needs them.
#[derive(Clone, Copy)]
pub struct ToolSource {
    pub is_on: fn(&Settings) -> bool,
    pub find: for<'a> fn(ToolSearch<'a>) -> LocalBoxFuture<'a, FoundTools>,
    /// A client may keep the list of tools for this long.
    pub lifetime_ms: u64,
}

/// Where a `ToolSource` is to look, and for whom.
pub struct ToolSearch<'a> {
    pub host: &'a Rc<dyn Host>,
    pub access: &'a Access<'a>,
    pub databases: &'a [AllowedDatabase<'a>],
    /// Built-in tools have these names.
    pub taken_names: Vec<&'static str>,
}

#[derive(Default)]
pub struct FoundTools {
    pub tools: Vec<Box<dyn AnyTool>>,
    /// These databases did not answer, so they may have more tools.
    pub unread: Vec<String>,
}

impl Group {
    pub const fn new(name: &'static str, tools: &'static [Tool]) -> Self {
        Self {
            name,
            tools,
            resources: &[],
            prompts: &[],
            shows_rows: false,
            source: None,
            needed_table: None,
            tenant_instructions: None,
        }
    }

    pub const fn with_resources(self, resources: &'static [Resource]) -> Self {
        Self { resources, ..self }
    }

    pub const fn with_prompts(self, prompts: &'static [Prompt]) -> Self {
        Self { prompts, ..self }
    }

    /// Marks a group whose tools can show any row. A caller with no such group is kept from seeing
    /// the values of rows in errors, plans and other people's SQL.
    pub const fn showing_rows(self) -> Self {
        Self { shows_rows: true, ..self }
    }

    /// Under `TOOL_GROUPS=auto`, a reader's list has the group only if a database has this table.
    pub const fn needing_table(self, name: &'static str) -> Self {
        Self { needed_table: Some(name), ..self }
    }

    pub const fn found_by(self, source: ToolSource) -> Self {
        Self { source: Some(source), ..self }
    }

    /// Marks the group that tenants get. They get no other group, and nobody else gets this one.
    pub const fn for_tenants(self, instructions: fn(&Scope) -> String) -> Self {
        Self { tenant_instructions: Some(instructions), ..self }
    }

    pub(super) fn is_for_tenants(&self) -> bool {
        self.tenant_instructions.is_some()
    }

    pub(super) fn is_among(&self, names: &[String]) -> bool {
        names.iter().any(|name| name == ALL || name == self.name)
    }
}

/// Refuses settings that name an unknown group, so that a misspelling cannot pass for a restriction.
pub fn check_groups(groups: &[Group], settings: &Settings) -> Result<(), BadSetting> {
    let of_deployment = Access::whole(settings).groups;
    (of_deployment.iter().try_for_each(|names| check_names(groups, names)))
        .map_err(|problem| BadSetting::new("TOOL_GROUPS", problem))?;
    settings.rules.iter().flatten().zip(1..).try_for_each(|(rule, number)| {
        check_names(groups, rule.tool_groups.as_deref().unwrap_or_default()).map_err(|problem| {
            BadSetting::new("ACCESS", format!("entry {number}, key `tool_groups`, {problem}"))
        })
    })
}

/// The error ends a sentence that starts with the name of the list.
pub(super) fn check_names(groups: &[Group], names: &[String]) -> Result<(), String> {
    let known = || groups.iter().filter(|group| !group.is_for_tenants()).map(|group| group.name);
    match names.iter().all(|name| name == ALL || known().any(|known| known == name)) {
        true => Ok(()),
        false => Err(format!("must list groups out of {}", known().collect::<Vec<_>>().join(", "))),
    }
}
