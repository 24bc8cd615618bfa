use serde_json::json;

use crate::support::on_every_backend;

#[test]
fn a_new_schema_gives_the_advisors_nothing_to_say() {
    on_every_backend(async |db| {
        db.admin().json("init_schema", json!({ "confirm": true })).await;
        db.admin().json("apply_migration", json!({ "name": "first", "sql": "SELECT 1" })).await;
        let result = db.server().json("get_advisors", json!({ "schema": "ntl" })).await;
        assert_eq!(result["findings"], json!([]), "{result:#}");
        assert!(!result["skipped"].to_string().contains("SQLSTATE"), "{result:#}");
    });
}
