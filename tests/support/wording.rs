//! The texts that a model reads, kept in files so that a change of wording shows in a diff.
//! `UPDATE_EXPECT=1 npm test -- native wording` rewrites them.

use ntl_postgres_mcp_server::identity::{SERVER_NAME, TOOL_PREFIX};
use serde_json::json;

use super::Server;

/// `file` is from the root of the project. A copy with other names has the same files.
#[track_caller]
pub fn assert_wording(file: &str, text: &str) {
    let path = format!("{}/{file}", env!("CARGO_MANIFEST_DIR"));
    let text = text.replace(SERVER_NAME, "{server}").replace(TOOL_PREFIX, "{prefix}");
    expect_test::expect_file![path].assert_eq(&text);
}

impl Server {
    /// The server's instructions, and each tool with its arguments.
    pub async fn listing_as_text(&self) -> String {
        let opening = self.rpc("initialize", json!({})).await.body;
        let mut text = format!("{}\n", opening["result"]["instructions"].as_str().unwrap());
        for tool in
            self.rpc("tools/list", json!({})).await.body["result"]["tools"].as_array().unwrap()
        {
            let [name, title, description] =
                ["name", "title", "description"].map(|key| tool[key].as_str().unwrap());
            text += &format!("\n## {name}: {title}\n{description}\n");
            for (name, schema) in tool["inputSchema"]["properties"].as_object().unwrap() {
                let is_required =
                    tool["inputSchema"]["required"].to_string().contains(&format!("\"{name}\""));
                text += &format!(
                    "- {name}{}: {schema}\n",
                    if is_required { " (required)" } else { "" }
                );
            }
        }
        text
    }
}
