//! The advice of the schema and diagnostic tools names only tools that the caller has.

use ntl_postgres_mcp_server::identity::TOOL_PREFIX;
use serde_json::json;

use crate::support::{assert_has, on_direct_servers};

#[test]
fn advice_follows_the_groups_and_whether_writes_are_on() {
    on_direct_servers(async |db| {
        db.execute("CREATE TABLE big AS SELECT generate_series(1, 50000) AS n; ANALYZE big").await;
        for (tool, group, arguments, named, otherwise) in [
            ("list_migrations", "schema", json!({}), "apply_migration", "with writes on"),
            ("list_extensions", "schema", json!({}), "execute_sql", "pg_available_extensions"),
            (
                "suggest_indexes",
                "diagnostics",
                json!({ "queries": "SELECT * FROM big WHERE n = 1" }),
                "execute_sql",
                "by itself",
            ),
        ] {
            let admin = || db.admin().with("MAX_OUTPUT_CHARS", "2000");
            let named = format!("{TOOL_PREFIX}{named}");
            assert_has(&admin().text(tool, arguments.clone()).await, &[&named]);
            let alone = admin().with("TOOL_GROUPS", group).text(tool, arguments.clone()).await;
            assert!(alone.contains(otherwise) && !alone.contains(&named), "{alone}");
            // That advice is to read, and the rest is to write.
            if tool != "list_extensions" {
                let read_only = db.server().text(tool, arguments).await;
                assert!(
                    read_only.contains(otherwise) && !read_only.contains(&named),
                    "{read_only}"
                );
            }
        }
    });
}
