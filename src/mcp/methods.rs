//! The MCP methods that this server answers.

use std::pin::pin;

use rmcp::model::{
    self, CacheScope, CallToolResult, ContentBlock, DiscoverResult, ErrorCode, ErrorData,
    Implementation, InitializeResult, ListResourceTemplatesResult, ListResourcesResult,
    ListToolsResult, MetaObject, ProtocolVersion, ReadResourceResult, ResourceContents, ResultType,
    ServerCapabilities, ToolAnnotations,
};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{
    Server, apps, elicitation,
    message::Request,
    prompts,
    revision::{Era, LEGACY, MODERN},
    unfinished::noting_if_long,
};
use crate::{
    identity::{SERVER_NAME, SERVER_VERSION},
    output::shorten,
    toolbox::{Listing, ViewData},
};

/// What the protocol has beside `arguments`.
const CALL_FIELDS: [&str; 5] = ["name", "_meta", "task", "inputResponses", "requestState"];

/// For lists that change only with a deployment.
const LIST_TTL_MS: u64 = 300_000;

/// Sets the fields that every cacheable result has in the modern era, and must lack before it.
macro_rules! for_era {
    ($result:expr, $era:expr) => {
        for_era!($result, $era, LIST_TTL_MS)
    };
    ($result:expr, $era:expr, $ttl_ms:expr) => {{
        let mut result = $result;
        let modern = $era == Era::Modern;
        result.result_type = modern.then_some(ResultType::COMPLETE);
        result.ttl_ms = modern.then_some($ttl_ms);
        result.cache_scope = modern.then_some(CacheScope::Private);
        result.meta = modern.then(server_meta);
        to_json(&result)
    }};
}

impl Server<'_> {
    /// The result as JSON.
    pub(super) async fn dispatch(
        &mut self,
        request: Request,
        era: Era,
    ) -> Result<String, ErrorData> {
        match (request.method.as_str(), era) {
            ("tools/call", _) => self.call_tool(request, era).await,
            ("tools/list", _) => {
                for_era!(self.list_tools(), era, self.toolbox.lifetime_ms().unwrap_or(LIST_TTL_MS))
            }
            ("resources/list", _) => for_era!(self.list_resources(), era),
            ("resources/read", _) => for_era!(self.read_resource(&request, era)?, era),
            ("resources/templates/list", _) => {
                for_era!(ListResourceTemplatesResult::with_all_items(Vec::new()), era)
            }
            ("prompts/list", _) => for_era!(prompts::list(self.toolbox), era),
            ("prompts/get", _) => self.get_prompt(&request, era),
            // There is no log message, but some clients ask regardless.
            ("logging/setLevel", Era::Legacy) => Ok("{}".into()),
            ("initialize", Era::Legacy) => to_json(&self.initialize(&request)),
            ("ping", Era::Legacy) => Ok("{}".into()),
            ("server/discover", Era::Modern) => to_json(&self.discover()),
            (method, _) => Err(ErrorData::new(
                ErrorCode::METHOD_NOT_FOUND,
                format!("Unknown method {}.", shorten(method, 100)),
                None,
            )),
        }
    }

    fn initialize(&self, request: &Request) -> InitializeResult {
        let offered =
            request.text_param("protocolVersion").filter(|version| LEGACY.contains(version));
        let version = offered.and_then(|version| serde_json::from_value(version.into()).ok());
        InitializeResult::new(capabilities())
            .with_protocol_version(version.unwrap_or(ProtocolVersion::LATEST_WITH_INITIALIZE))
            .with_server_info(implementation())
            .with_instructions(self.toolbox.instructions())
    }

    fn discover(&self) -> DiscoverResult {
        let mut result = DiscoverResult::new(vec![MODERN], capabilities())
            .with_server_info(implementation())
            .with_ttl_ms(LIST_TTL_MS)
            .with_cache_scope(CacheScope::Private);
        result.instructions = Some(self.toolbox.instructions());
        result
    }

    fn list_tools(&self) -> ListToolsResult {
        ListToolsResult::with_all_items(self.toolbox.listings().map(listing).collect())
    }

    fn list_resources(&self) -> ListResourcesResult {
        let resources = self.toolbox.resources().map(|resource| {
            model::Resource::new(resource.uri, resource.name)
                .with_description(resource.description)
                .with_mime_type(resource.mime_type)
        });
        let views = self.toolbox.views().map(apps::resource);
        ListResourcesResult::with_all_items(resources.chain(views).collect())
    }

    fn read_resource(&self, request: &Request, era: Era) -> Result<ReadResourceResult, ErrorData> {
        let uri = request
            .text_param("uri")
            .ok_or_else(|| ErrorData::invalid_params("params.uri must be a string.", None))?;
        if let Some(view) = self.toolbox.views().find(|view| view.is_at(uri)) {
            return Ok(ReadResourceResult::new(vec![apps::contents(view, uri)]));
        }
        let resource =
            self.toolbox.resources().find(|resource| resource.uri == uri).ok_or_else(|| {
                let code = if era == Era::Modern {
                    ErrorCode::INVALID_PARAMS
                } else {
                    ErrorCode::RESOURCE_NOT_FOUND
                };
                ErrorData::new(
                    code,
                    "No such resource. resources/list shows them all.",
                    Some(json!({ "uri": shorten(uri, 2_000) })),
                )
            })?;
        let contents = ResourceContents::text(self.toolbox.read(resource), uri)
            .with_mime_type(resource.mime_type);
        Ok(ReadResourceResult::new(vec![contents]))
    }

    fn get_prompt(&self, request: &Request, era: Era) -> Result<String, ErrorData> {
        let mut result = prompts::get(self.toolbox, request)?;
        result.result_type = (era == Era::Modern).then_some(ResultType::COMPLETE);
        result.meta = (era == Era::Modern).then(server_meta);
        to_json(&result)
    }

    fn log_refusal(&self, error: &str, tool: &str) {
        let caller = &self.toolbox.access().caller;
        let line = json!({ "event": "refused", "id": self.request_id, "error": error, "caller": caller, "tool": shorten(tool, 100) });
        self.host.log(Box::new(|| line));
    }

    async fn call_tool(&mut self, mut request: Request, era: Era) -> Result<String, ErrorData> {
        let invalid = |message: String| ErrorData::invalid_params(message, None);
        let name = request
            .text_param("name")
            .ok_or_else(|| invalid("params.name must be the name of a tool.".into()))?;
        let tool = self.toolbox.find(name).map_err(|why| {
            self.log_refusal("unknown_tool", name);
            invalid(why)
        })?;
        let mut arguments = match request.params.remove("arguments") {
            Some(Value::Object(arguments)) => arguments,
            None | Some(Value::Null) => Map::new(),
            Some(_) => return Err(invalid("params.arguments must be an object.".into())),
        };

        let consent = elicitation::consent_in(&request, era, self.headers);
        let may_show_views = apps::may_show_views(&request, era);
        let view = ViewData::for_call(self.toolbox.view_of(tool), &mut arguments, may_show_views);
        request.params.retain(|name, _| !CALL_FIELDS.contains(&name.as_str()));
        self.toolbox.refuse_safeguards(tool, &request.params).map_err(|refusal| {
            self.log_refusal("misplaced_argument", &tool.full_name());
            invalid(refusal + " They all go inside params.arguments.")
        })?;
        drop(request);

        let started = self.host.now_ms();
        let if_long = self.toolbox.audit_ahead(tool, &arguments).map(|audit| {
            let fields =
                [("event", "write_running"), ("id", self.request_id), ("tool", &tool.full_name())];
            let fields = fields.map(|(name, text)| (name.to_owned(), Value::from(text)));
            Value::Object(fields.into_iter().chain(audit).collect())
        });
        let reply = {
            let call = pin!(self.toolbox.respond(tool, arguments, consent, &view, self.session));
            noting_if_long(self.host, if_long, call).await
        };
        let (id, ms) = (self.request_id.to_owned(), self.host.now_ms().saturating_sub(started));
        self.host.log(reply.log_line("tool_call", id, tool.full_name(), ms));
        let outcome = reply.outcome;

        if let Some(form) = reply.form {
            return to_json(&elicitation::input_required(form, server_meta()));
        }
        let (text, structured) = match view.take_as_text().filter(|_| outcome == "ok") {
            Some(data) => (data, None),
            None => (reply.text, reply.structured),
        };
        let content = vec![ContentBlock::text(text)];
        let mut result = if outcome == "ok" {
            CallToolResult::success(content)
        } else {
            CallToolResult::error(content)
        };
        result.result_type = (era == Era::Modern).then_some(ResultType::COMPLETE);
        result.meta = (era == Era::Modern).then(server_meta);
        let view = view.into_json().filter(|_| outcome == "ok");
        let meta = view.map(|data| apps::result_meta(result.meta.take(), &data));
        let mut json = to_json(&result)?;
        // These are JSON already, and making a tree of them would cost more than the query.
        for (key, value) in [("structuredContent", structured), ("_meta", meta)] {
            if let Some(value) = value {
                json.pop();
                json.extend([",\"", key, "\":", &value, "}"]);
            }
        }
        Ok(json)
    }
}

fn listing(
    Listing { name, title, description, input_schema, hints, view }: Listing,
) -> model::Tool {
    let annotations = ToolAnnotations::new()
        .read_only(hints.read_only)
        .destructive(hints.destructive)
        .idempotent(hints.idempotent)
        .open_world(false);
    let mut tool = model::Tool::new(name, description, input_schema)
        .with_title(title)
        .with_annotations(annotations);
    tool.meta = apps::tool_meta(view, hints.read_only);
    tool
}

fn capabilities() -> ServerCapabilities {
    let mut capabilities = ServerCapabilities::default();
    capabilities.extensions = Some(apps::extension());
    capabilities.prompts = Some(Default::default());
    capabilities.tools = Some(Default::default());
    capabilities.resources = Some(Default::default());
    capabilities
}

fn implementation() -> Implementation {
    Implementation::new(SERVER_NAME, SERVER_VERSION)
}

fn server_meta() -> MetaObject {
    MetaObject(Map::from_iter([(
        "io.modelcontextprotocol/serverInfo".into(),
        json!(implementation()),
    )]))
}

fn to_json(result: &impl Serialize) -> Result<String, ErrorData> {
    serde_json::to_string(result)
        .map_err(|_| ErrorData::internal_error("The result could not be written as JSON.", None))
}
