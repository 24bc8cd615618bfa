//! The MCP Apps extension, by which a host shows a tool's view.

use rmcp::model::{ExtensionCapabilities, MetaObject, Resource, ResourceContents};
use serde_json::{Map, Value, json};

use super::{
    message::Request,
    revision::{CAPABILITIES_KEY, Era},
};
use crate::{identity::SERVER_NAME, toolbox::View};

const EXTENSION: &str = "io.modelcontextprotocol/ui";
const MIME_TYPE: &str = "text/html;profile=mcp-app";

pub(super) fn extension() -> ExtensionCapabilities {
    [(EXTENSION.into(), Map::from_iter([("mimeTypes".into(), json!([MIME_TYPE]))]))].into()
}

/// A legacy client says so only in `initialize`, which is forgotten.
pub(super) fn may_show_views(request: &Request, era: Era) -> bool {
    let declared =
        || request.params.get("_meta")?.get(CAPABILITIES_KEY)?.get("extensions")?.get(EXTENSION);
    era == Era::Legacy || declared().is_some()
}

/// A host may ask no approval for a view's calls, so views are kept from the tools that write.
pub(super) fn tool_meta(view: Option<&View>, is_read_only: bool) -> Option<MetaObject> {
    let mut ui = Map::new();
    ui.extend(view.map(|view| ("resourceUri".into(), view.uri().into())));
    ui.extend((!is_read_only).then(|| ("visibility".into(), json!(["model"]))));
    (!ui.is_empty()).then(|| ui_meta(ui.into()))
}

pub(super) fn resource(view: &View) -> Resource {
    Resource::new(view.uri(), format!("{}_view", view.name))
        .with_description(view.description)
        .with_mime_type(MIME_TYPE)
}

/// It declares no `csp`, so the host allows it no connection.
pub(super) fn contents(view: &View, uri: &str) -> ResourceContents {
    ResourceContents::text(view.html(), uri)
        .with_mime_type(MIME_TYPE)
        .with_meta(ui_meta(json!({ "prefersBorder": true })))
}

/// A result's `_meta` as JSON: the fields of `others`, and the view's `data`, which is JSON already.
pub(super) fn result_meta(others: Option<MetaObject>, data: &str) -> String {
    let others = others.into_iter().flat_map(|meta| meta.0);
    let others: String = others.map(|(key, value)| format!("{}:{value},", json!(key))).collect();
    format!("{{{others}{}:{data}}}", json!(format!("{SERVER_NAME}/view")))
}

fn ui_meta(ui: Value) -> MetaObject {
    MetaObject(Map::from_iter([("ui".into(), ui)]))
}
