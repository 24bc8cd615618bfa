//! Which tools one request may use, and how each is listed.

use serde_json::{Map, Value};

use super::{
    any_tool::{AnyTool, Hints},
    arguments::{self, Parameter, RESPONSE_FORMAT},
    call::{DATABASE, OtherTools},
    caller_session::Capability,
    group::{FoundTools, Group, Resource, check_names},
    tool::{SIDES, Tool},
    views::{VIEWS, View},
};
use crate::{
    access::{Access, AllowedDatabase},
    advice::Situation,
    identity::TOOL_PREFIX,
    output::{Failure, shorten},
};

pub struct Toolbox<'a> {
    pub(super) access: Access<'a>,
    /// These are all of the server's groups, whoever calls.
    pub(super) registry: &'static [Group],
    pub(super) groups: Vec<&'static Group>,
    /// This stays empty unless the request needs tools from a database.
    pub(super) found: FoundTools,
    /// The tools of these groups can be called, but are left out of the list.
    pub(super) unlisted: Vec<&'static Group>,
    /// The argument `database` chooses among these.
    pub(super) database_names: Vec<String>,
    /// Links start with this address, under which the client reached the server.
    pub(super) origin: Option<String>,
    /// For a call that was approved before and is made apart from its request, this has the notes so far.
    pub(super) in_background: Option<Vec<String>>,
}

/// An entry of `tools/list`.
pub struct Listing {
    pub name: String,
    pub title: String,
    pub description: String,
    pub input_schema: Map<String, Value>,
    pub hints: Hints,
    pub view: Option<&'static View>,
}

impl<'a> Toolbox<'a> {
    pub fn new(registry: &'static [Group], access: Access<'a>, origin: Option<String>) -> Self {
        let is_tenant = Capability::Tenant.is_granted_by(&access);
        let is_allowed = |group: &&Group| {
            group.is_for_tenants() == is_tenant
                && (is_tenant || access.groups.iter().all(|names| group.is_among(names)))
        };
        let groups = registry.iter().filter(is_allowed).collect();
        let database_names = access.databases.iter().map(|one| one.name().into()).collect();
        Self {
            access,
            registry,
            groups,
            found: FoundTools::default(),
            unlisted: Vec::new(),
            database_names,
            origin,
            in_background: None,
        }
    }

    /// Keeps only the groups that a client asks for. A tenant has none to choose from.
    pub fn narrowed_to(mut self, names: &[String]) -> Result<Self, String> {
        if !Capability::Tenant.is_granted_by(&self.access) {
            check_names(self.registry, names)?;
            self.groups.retain(|group| group.is_among(names));
        }
        Ok(self)
    }

    pub fn access(&self) -> &Access<'a> {
        &self.access
    }

    pub fn listings(&self) -> impl Iterator<Item = Listing> {
        let unlisted = || self.unlisted.iter().flat_map(|group| group.tools);
        let is_listed = move |tool: &&dyn AnyTool| unlisted().all(|one| one.name != tool.name());
        self.tools().filter(is_listed).map(|tool| Listing {
            name: tool.full_name(),
            title: tool.title().to_owned(),
            description: tool.description(&|name| self.listed(name).is_some()),
            input_schema: arguments::schema(
                &self.parameters_of(tool, self.has_choice_of_database()),
            ),
            hints: tool.hints(),
            view: self.view_of(tool),
        })
    }

    pub fn resources(&self) -> impl Iterator<Item = &'static Resource> {
        self.groups.iter().flat_map(|group| group.resources)
    }

    pub fn read(&self, resource: &Resource) -> String {
        (resource.read)(self.access.settings)
    }

    pub fn view_of(&self, tool: &dyn AnyTool) -> Option<&'static View> {
        self.views().find(|view| view.tool == tool.name())
    }

    /// Only built-in tools have views, whatever a saved tool is called.
    pub fn views(&self) -> impl Iterator<Item = &'static View> {
        VIEWS.iter().filter(|view| self.built_in_tools().any(|tool| tool.name == view.tool))
    }

    pub fn gives_links(&self) -> bool {
        self.built_in_tools().any(AnyTool::gives_link)
    }

    /// The error tells the caller why they have no such tool.
    pub fn find(&self, full_name: &str) -> Result<&dyn AnyTool, String> {
        let found = self.tools().find(|tool| is_named(*tool, full_name));
        found.ok_or_else(|| self.why_unknown(full_name))
    }

    /// Gives the reading tool whose place a writing tool takes.
    pub(super) fn reading_twin(&self, tool: &dyn AnyTool) -> Option<&'static Tool> {
        let twin = (self.tools_in_groups())
            .find(|other| other.name == tool.name() && other.needs() == Capability::Read);
        twin.filter(|_| tool.needs() == Capability::Write)
    }

    /// Gives a tool's own parameters, and those that the toolbox adds.
    pub(super) fn parameters_of<'p>(
        &'p self,
        tool: &'p dyn AnyTool,
        with_database: bool,
    ) -> Vec<Parameter<'p>> {
        let mut parameters = tool.parameters();
        parameters.retain(|one| one.group.is_none_or(|group| self.has_group(group)));
        if tool.reads_pair() {
            let sides = SIDES.map(|side| Parameter::one_of(side, &self.database_names).required());
            parameters.splice(..0, sides);
        } else if with_database && tool.needs() != Capability::Nothing {
            parameters.push(self.database_parameter(tool));
        }
        parameters.push(RESPONSE_FORMAT);
        parameters
    }

    /// Says which database a call means, before its arguments have been checked.
    pub(super) fn database_meant(&self, arguments: Option<&Map<String, Value>>) -> Option<&String> {
        let named =
            arguments.and_then(|arguments| arguments.get(DATABASE)?.as_str()).map(str::trim);
        let mut known = self.database_names.iter();
        match named.filter(|name| !name.is_empty() && self.access.names_databases()) {
            Some(name) => known.find(|known| known.to_lowercase() == name.to_lowercase()),
            None => known.next(),
        }
    }

    /// Replies and log lines name the database only if the deployment names its databases.
    pub(super) fn shown_name<'d>(&self, database: Option<AllowedDatabase<'d>>) -> Option<&'d str> {
        database.filter(|_| self.access.names_databases()).map(AllowedDatabase::name)
    }

    pub(super) fn has_choice_of_database(&self) -> bool {
        self.database_names.len() > 1
    }

    fn database_parameter<'p>(&'p self, tool: &'p dyn AnyTool) -> Parameter<'p> {
        let names = tool.databases().unwrap_or(&self.database_names);
        // A tool that the first database lacks must not default to another database.
        let must_name = self.has_choice_of_database()
            && (tool.needs() == Capability::Write || names.first() != self.database_names.first());
        let parameter = Parameter::one_of(DATABASE, names);
        match (must_name, self.reading_twin(tool)) {
            (false, _) => parameter.first_by_default(),
            (true, None) => parameter.required(),
            (true, Some(_)) => parameter
                .described("Needed to write. Without it, the SQL runs read-only on the first"),
        }
    }

    fn tools(&self) -> impl Iterator<Item = &dyn AnyTool> {
        let found = self.found.tools.iter().map(|tool| &**tool).filter(|tool| self.offers(*tool));
        self.built_in_tools().map(|tool| tool as &dyn AnyTool).chain(found)
    }

    fn built_in_tools(&self) -> impl Iterator<Item = &'static Tool> {
        self.tools_in_groups().filter(|tool| self.offers(*tool))
    }

    /// These include the tools that the caller's rights rule out.
    fn tools_in_groups(&self) -> impl Iterator<Item = &'static Tool> {
        self.groups.iter().flat_map(|group| group.tools)
    }

    fn offers(&self, tool: &dyn AnyTool) -> bool {
        let is_usable = |tool: &dyn AnyTool| tool.needs().is_granted_by(&self.access);
        let takes_its_place = |other: &Tool| {
            other.name == tool.name() && other.needs() == Capability::Write && is_usable(other)
        };
        is_usable(tool)
            && tool.is_offered(self.access.settings)
            && (!tool.gives_link() || self.access.exports().is_some())
            && (!tool.reads_pair() || self.has_choice_of_database())
            && (tool.needs() == Capability::Write || !self.tools_in_groups().any(takes_its_place))
    }

    fn why_unknown(&self, full_name: &str) -> String {
        let writes = (self.tools_in_groups())
            .any(|tool| is_named(tool, full_name) && tool.needs() == Capability::Write);
        if writes && !self.access.is_held_to_reading() {
            return format!(
                "Unknown tool {full_name} on this read-only server. It needs a deployment with ALLOW_WRITES=true."
            );
        }
        let unread = match self.found.unread.join(", ").as_str() {
            "" => String::new(),
            names => format!(
                " Saved tools could not be read from database {names}, so try again if it is one."
            ),
        };
        format!(
            "Unknown tool {}. tools/list shows the tools that you have.{unread}",
            shorten(full_name, 100)
        )
    }
}

impl OtherTools for Toolbox<'_> {
    fn listed(&self, name: &str) -> Option<String> {
        self.tools().find(|tool| tool.name() == name).map(AnyTool::full_name)
    }

    fn has_group(&self, name: &str) -> bool {
        self.groups.iter().any(|group| group.name == name)
    }

    fn shows_rows(&self) -> bool {
        self.groups.iter().any(|group| group.shows_rows)
    }

    fn group_names(&self) -> Vec<String> {
        self.groups.iter().map(|group| group.name.into()).collect()
    }

    fn explain(&self, failure: &Failure) -> String {
        Situation { listed: Box::new(|name| self.listed(name)), ..Situation::of(&self.access) }
            .explain(failure)
    }

    fn built_in_names(&self) -> Vec<&'static str> {
        let groups = self.registry.iter().filter(|group| !group.is_for_tenants());
        groups.flat_map(|group| group.tools).map(|tool| tool.name).collect()
    }
}

fn is_named(tool: &dyn AnyTool, full_name: &str) -> bool {
    full_name.strip_prefix(TOOL_PREFIX) == Some(tool.name())
}
