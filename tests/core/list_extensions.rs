use serde_json::json;

use crate::support::{assert_has, on_direct_servers, on_every_backend};

#[test]
fn lists_what_is_installed_and_what_else_is_available() {
    on_every_backend(async |db| {
        let listing = db.server().json("list_extensions", json!({})).await;
        assert_eq!(
            listing["installed"],
            json!([{ "name": "plpgsql", "version": "1.0", "schema": "pg_catalog" }])
        );
        let others = db
            .column("SELECT name FROM pg_available_extensions WHERE name <> 'plpgsql' ORDER BY 1")
            .await;
        let names: Vec<_> =
            listing["available"].as_array().unwrap().iter().map(|row| &row["name"]).collect();
        assert_eq!(json!(names), json!(others[..others.len().min(100)]));
        assert_eq!(listing["truncated"], others.len() > 100);
    });
}

#[test]
fn an_extension_moves_from_available_to_installed() {
    on_direct_servers(async |db| {
        let citext = async |list: &str| {
            let listing = db.server().json("list_extensions", json!({})).await;
            listing[list].as_array().unwrap().iter().find(|row| row["name"] == "citext").cloned()
        };
        let available = citext("available").await.unwrap();
        assert_has(available["comment"].as_str().unwrap(), &["case-insensitive"]);

        db.execute("CREATE SCHEMA extras; CREATE EXTENSION citext SCHEMA extras").await;
        let installed = json!({ "name": "citext", "version": available["available_version"], "schema": "extras" });
        assert_eq!((citext("installed").await, citext("available").await), (Some(installed), None));
    });
}

#[test]
fn says_when_more_are_available_than_it_shows() {
    on_direct_servers(async |db| {
        let small =
            db.server().with("MAX_OUTPUT_CHARS", "2000").text("list_extensions", json!({})).await;
        assert_has(&small, &["|plpgsql|", "truncated", "pg_available_extensions"]);

        // No test server has over 100 extensions, so this database's view of them is lengthened.
        db.execute(
            "SET allow_system_table_mods = on;
             CREATE OR REPLACE VIEW pg_catalog.pg_available_extensions AS
             SELECT (jsonb_populate_record(e, jsonb_build_object('name', 'e' || n, 'installed_version', NULL))).*
             FROM (SELECT NULL::pg_available_extensions) AS template (e), generate_series(1, 120) AS n",
        )
        .await;
        assert_has(
            &db.server().text("list_extensions", json!({})).await,
            &["showing 100 of 120", "pg_available_extensions"],
        );
    });
}
