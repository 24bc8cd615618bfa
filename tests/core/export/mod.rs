//! Links to files. What the runtime and real clients add is in the Worker's tests.

mod endings;
mod links;
mod tool;
mod values;

use futures::{StreamExt, future::join};
use http::{HeaderMap, Request, request::Builder};
use ntl_postgres_mcp_server::{http::serve, identity::TOOL_PREFIX};
use serde_json::{Value, json};

use crate::support::Server;

pub const SECRET: &str = "a secret of at least thirty-two bytes";

struct Download {
    status: u16,
    headers: HeaderMap,
    text: String,
    /// Whether the body ended in an error.
    is_cut: bool,
    longest_chunk: usize,
}

impl Server {
    fn exporting(self) -> Self {
        self.with("SIGNING_SECRET", SECRET)
    }

    async fn export(&self, mut arguments: Value) -> Value {
        arguments["response_format"] = "json".into();
        let mut result = self.call_export(arguments).await;
        assert_ne!(result["isError"], true, "{result}");
        result["structuredContent"].take()
    }

    /// With the Host that a link needs.
    async fn call_export(&self, arguments: Value) -> Value {
        let params =
            json!({ "name": format!("{TOOL_PREFIX}export_query"), "arguments": arguments });
        let message =
            json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
        self.send(self.post("https://db.example/mcp"), message.to_string()).await.body["result"]
            .take()
    }

    async fn link(&self, query: &str) -> String {
        self.export(json!({ "query": query })).await["url"].as_str().unwrap().into()
    }

    async fn refusal(&self, arguments: Value) -> String {
        let result = self.call_export(arguments).await;
        assert_eq!(result["isError"], true, "{result}");
        result["content"][0]["text"].as_str().unwrap().into()
    }

    async fn request(&self, request: Builder) -> Download {
        let served = serve(self.host.clone(), request.body(Vec::new()).unwrap()).await;
        let (parts, body) = served.response.into_parts();
        let mut bytes = body.unwrap_or_default().into_bytes();
        let stream = self.host.streamed.take();
        let mut longest_chunk = 0;
        let read = async {
            let mut chunks = futures::stream::iter(stream).flatten();
            while let Some(chunk) = chunks.next().await {
                let Ok(chunk) = chunk else { return true };
                longest_chunk = longest_chunk.max(chunk.len());
                bytes.extend(chunk);
            }
            false
        };
        let (is_cut, _) = join(read, futures::future::OptionFuture::from(served.afterwards)).await;
        let text = String::from_utf8(bytes).unwrap();
        Download {
            status: parts.status.as_u16(),
            headers: parts.headers,
            text,
            is_cut,
            longest_chunk,
        }
    }

    async fn get(&self, url: &str) -> Download {
        self.request(Request::get(url)).await
    }

    /// The whole file of a query.
    async fn file(&self, query: &str, format: &str) -> String {
        let made = self.export(json!({ "query": query, "format": format })).await;
        let download = self.get(made["url"].as_str().unwrap()).await;
        assert_eq!((download.status, download.is_cut), (200, false), "{:.500}", download.text);
        download.text
    }

    fn last_log(&self) -> Value {
        self.host.log.borrow().last().unwrap().clone()
    }
}

impl Download {
    #[track_caller]
    fn assert_refused(&self, status: u16, error: &str) {
        assert_eq!(self.status, status, "{:.500}", self.text);
        let body: Value = serde_json::from_str(&self.text).unwrap();
        assert_eq!(body["error"], error);
        assert!(body["message"].as_str().unwrap().contains("export again"), "{body}");
        assert!(!self.headers.contains_key("content-disposition"));
    }
}
