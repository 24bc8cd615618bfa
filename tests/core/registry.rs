//! Holds every tool to the same rules, so that a new one is checked without a new test.

use std::{collections::BTreeMap, fs};

use ntl_postgres_mcp_server::identity::TOOL_PREFIX;
use serde_json::{Value, json};

use crate::support::{Server, assert_has, block_on};

fn tools(server: &Server) -> Vec<Value> {
    block_on(server.rpc("tools/list", json!({}))).body["result"]["tools"]
        .as_array()
        .unwrap()
        .clone()
}

fn read_only() -> Server {
    Server::without_database()
}

fn with_writes() -> Server {
    Server::without_database().with("ALLOW_WRITES", "true")
}

fn every_tool() -> Vec<Value> {
    let with_exports = read_only().with("SIGNING_SECRET", crate::export::SECRET);
    let mut all =
        [with_exports, with_writes(), crate::scoped::offline()].each_ref().map(tools).concat();
    let two = r#"[{"name": "a", "connection": "DATABASE_URL"}, {"name": "b", "connection": "DATABASE_URL"}]"#;
    let mut with_several = tools(&read_only().with("DATABASES", two));
    with_several.retain(|tool| all.iter().all(|other| other["name"] != tool["name"]));
    all.append(&mut with_several);
    all
}

fn short_name(tool: &Value) -> &str {
    tool["name"].as_str().unwrap().strip_prefix(TOOL_PREFIX).unwrap()
}

#[test]
fn every_tool_has_a_title_a_description_four_hints_and_a_flat_schema() {
    for tool in every_tool() {
        let name = short_name(&tool);
        assert!(
            name.len() <= 30 && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_'),
            "{name}"
        );
        assert!(!tool["title"].as_str().unwrap().is_empty());
        assert!(!tool["description"].as_str().unwrap().contains("{prefix}"));
        assert_eq!(tool["annotations"].as_object().unwrap().len(), 4, "{name}");
        assert_eq!(tool["annotations"]["openWorldHint"], false);
        for property in tool["inputSchema"]["properties"].as_object().unwrap().values() {
            assert!(property["type"].is_string(), "{name}: {property}");
            assert_eq!(
                property["type"] == "array",
                property["items"]["type"].is_string(),
                "{name}: {property}"
            );
        }
        assert_eq!(
            tool["inputSchema"]["properties"]["response_format"]["enum"],
            json!(["markdown", "json"])
        );
    }
}

#[test]
fn tools_that_write_are_neither_listed_nor_callable_with_writes_off() {
    for value in ["", "false", "TRUE", "1", "yes"] {
        let server = read_only().with("ALLOW_WRITES", value);
        assert!(tools(&server).iter().all(|tool| tool["annotations"]["readOnlyHint"] == true));
        let writing = tools(&with_writes())
            .into_iter()
            .filter(|tool| tool["annotations"]["readOnlyHint"] == false);
        for tool in writing.filter(|tool| short_name(tool) != "execute_sql") {
            let error =
                &block_on(server.rpc("tools/call", json!({ "name": tool["name"] }))).body["error"];
            assert_eq!(error["code"], -32602);
            assert_has(error["message"].as_str().unwrap(), &["ALLOW_WRITES=true"]);
        }
        assert_eq!(server.host.connections.get(), 0);
    }
}

#[test]
fn execute_sql_is_listed_once_and_says_whether_it_writes() {
    for (server, word, writes) in
        [(read_only(), "READ-ONLY", false), (with_writes(), "ENABLED", true)]
    {
        let listed: Vec<Value> =
            tools(&server).into_iter().filter(|tool| short_name(tool) == "execute_sql").collect();
        assert_eq!(listed.len(), 1);
        assert_has(listed[0]["description"].as_str().unwrap(), &[word]);
        let hints = json!({ "readOnlyHint": !writes, "destructiveHint": writes, "idempotentHint": false, "openWorldHint": false });
        assert_eq!(listed[0]["annotations"], hints);
    }
}

#[test]
fn groups_narrow_the_tools_and_the_url_cannot_widen_them() {
    let names = |server: &Server, uri: &str| {
        let reply = block_on(
            server.send(server.post(uri), r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#),
        );
        reply.body["result"]["tools"]
            .as_array()
            .unwrap()
            .iter()
            .map(|tool| short_name(tool).to_owned())
            .collect::<Vec<_>>()
    };
    let has = |names: &[String], name: &str| names.iter().any(|listed| listed == name);
    let server = read_only().with("TOOL_GROUPS", " SQL, diagnostics\n");
    assert!(
        has(&names(&server, "/mcp"), "execute_sql") && !has(&names(&server, "/mcp"), "list_tables")
    );
    assert_eq!(names(&server, "/mcp?groups=schema%2Csql"), names(&read_only(), "/mcp?groups=sql"));

    let call =
        block_on(server.rpc("tools/call", json!({ "name": format!("{TOOL_PREFIX}list_tables") })));
    assert_eq!(call.body["error"]["code"], -32602);
    assert_eq!(block_on(server.send(server.post("/mcp?groups=sequel"), "{}")).status, 400);
}

/// Each tool has a `### name` section in some page, which names every argument.
#[test]
fn the_docs_describe_exactly_the_tools_and_their_arguments() {
    let mut sections = BTreeMap::new();
    for page in fs::read_dir("docs").unwrap().map(|entry| entry.unwrap().path()) {
        for section in fs::read_to_string(page).unwrap_or_default().split("\n### `").skip(1) {
            let (name, text) = section.split_once('`').unwrap();
            // The docs keep their prefix when a copy of the server changes its own.
            sections.extend(
                name.split_once('_')
                    .filter(|_| text.starts_with('\n'))
                    .map(|(_, name)| (name.to_owned(), text.to_owned())),
            );
        }
    }
    let tools = every_tool();
    for tool in &tools {
        let section = sections
            .get(short_name(tool))
            .unwrap_or_else(|| panic!("docs/ has no section for {}", tool["name"]));
        for argument in tool["inputSchema"]["properties"]
            .as_object()
            .unwrap()
            .keys()
            .filter(|name| *name != "response_format")
        {
            assert_has(section, &[&format!("`{argument}`")]);
        }
    }
    for name in sections.keys() {
        assert!(
            tools.iter().any(|tool| short_name(tool) == name),
            "docs/ describes {name}, which is no tool"
        );
    }
}
