//! All the checks together: order, totals, paging, failures and what they leave untouched.

use std::collections::BTreeSet;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use serde_json::{Value, json};

use super::{TOOL, assert_finds, findings, held_sql, run_check, text};
use crate::support::{Database, assert_has, on_direct_servers, on_every_backend, on_real_servers};

const FAULTS: &str = r#"
    CREATE SCHEMA "Shop";
    CREATE TABLE "Shop".orders (id bigint PRIMARY KEY);
    CREATE TABLE "Shop"."Line Item" ("Id" serial PRIMARY KEY, "Order" int REFERENCES "Shop".orders, handler regproc);
    SELECT setval('"Shop"."Line Item_Id_seq"', 2100000000);
    CREATE INDEX twin ON "Shop".orders (id);
    ALTER TABLE "Shop".orders ADD CONSTRAINT positive CHECK (id > 0) NOT VALID;
    CREATE POLICY open ON "Shop".orders USING (true);
    CREATE TABLE "Shop".log (line text) WITH (autovacuum_enabled = off);
    GRANT SELECT ON "Shop".log TO PUBLIC;
    CREATE FUNCTION "Shop".f() RETURNS int LANGUAGE sql SECURITY DEFINER AS 'SELECT 1';
    CREATE TABLE elsewhere (id int)"#;

fn column<'a>(rows: &'a Value, field: &str) -> Vec<&'a str> {
    rows.as_array().unwrap().iter().map(|row| text(row, field)).collect()
}

async fn apply_as_decided(db: &Database, remediation: &str) {
    db.execute(remediation).await;
    db.execute(&held_sql(remediation)).await;
}

#[test]
fn finds_every_planted_fault_worst_first_and_nothing_else() {
    on_every_backend(async |db| {
        db.execute(FAULTS).await;
        let server = db.server();
        let result = server.json(TOOL, json!({ "schema": "Shop" })).await;
        let expected = [
            "security_definer_without_search_path",
            "policy_without_rls",
            "sequence_near_limit",
            "public_table_grant",
            "always_true_policy",
            "autovacuum_off",
            "unindexed_foreign_key",
            "missing_primary_key",
            "duplicate_index",
            "not_valid_constraint",
            "foreign_key_type_mismatch",
            "reg_column",
        ];
        assert_eq!(column(&result["findings"], "check"), expected, "{result:#}");
        assert_eq!(result["by_level"], json!({ "error": 3, "warning": 9, "info": 0 }));
        assert_eq!((&result["count"], &result["truncated"]), (&json!(12), &json!(false)));
        assert!(!result["skipped"].to_string().contains("SQLSTATE"), "{result:#}");
        assert!(findings(&result).iter().all(|f| text(f, "detail").contains("\"Shop\".")));

        let narrow = json!({ "schema": " shop", "category": "Security", "level": "error" });
        let narrow = server.json(TOOL, narrow).await;
        assert_eq!(column(&narrow["findings"], "check"), expected[..2]);
        assert_eq!(column(&narrow["findings"], "category"), ["security"; 2]);
    });
}

#[test]
fn an_unknown_schema_is_not_called_healthy() {
    on_direct_servers(async |db| {
        for schema in ["shpo", "pg_catalog"] {
            let error = db.server().error(TOOL, json!({ "schema": schema })).await;
            assert_has(&error, &["No schema", schema]);
        }
    });
}

#[test]
fn reads_no_table_and_waits_for_none() {
    on_direct_servers(async |db| {
        db.execute(FAULTS).await;
        db.execute(
            r#"INSERT INTO "Shop".orders SELECT generate_series(1, 11000); ANALYZE "Shop".orders;
               SELECT pg_stat_force_next_flush()"#,
        )
        .await;
        let others_gone =
            "SELECT count(*) = 1 FROM pg_stat_activity WHERE datname = current_database()";
        let scans = "SELECT sum(seq_scan + coalesce(idx_scan, 0)) FROM pg_stat_user_tables";
        db.eventually(others_gone).await;
        let before = db.value(scans).await;
        let free = db.privileged_server().json(TOOL, json!({ "schema": "Shop" })).await;
        db.eventually(others_gone).await;
        assert_eq!(db.value(scans).await, before);

        // The size is the index's real one.
        let size = db.value(r#"SELECT pg_size_pretty(pg_relation_size('"Shop".twin'))"#).await;
        assert_has(&free.to_string(), &[&format!("twin ({size})")]);

        db.execute(r#"DROP POLICY open ON "Shop".orders"#).await;
        let migration = db.connect().await;
        let lock =
            r#"BEGIN; LOCK "Shop".orders, "Shop"."Line Item", "Shop".log; DROP INDEX "Shop".twin"#;
        migration.batch_execute(lock).await.unwrap();
        let locked = db.privileged_server().json(TOOL, json!({ "schema": "Shop" })).await;
        assert_eq!(locked["skipped"], json!([]));
        assert_has(&locked.to_string(), &["duplicate_index", "unused_index"]);
    });
}

#[test]
fn a_check_without_the_rights_is_named_and_the_rest_answer() {
    on_direct_servers(async |db| {
        db.execute(FAULTS).await;
        db.execute("REVOKE SELECT ON pg_catalog.pg_policy FROM PUBLIC").await;
        let server = db.server_as(&db.role("nobody", "").await);
        let result = server.json(TOOL, json!({ "category": "security", "schema": "Shop" })).await;
        let found = column(&result["findings"], "check");
        assert_eq!(found, ["security_definer_without_search_path", "public_table_grant"]);
        let failed = [
            "policy_without_rls",
            "view_bypasses_rls",
            "table_bypasses_rls",
            "materialized_view_bypasses_rls",
            "rule_bypasses_rls",
            "always_true_policy",
            "rls_without_policy",
            "overlapping_policies",
        ];
        assert_eq!(column(&result["skipped"], "check"), failed);
        assert_has(
            text(&result["skipped"][0], "reason"),
            &["lacks the rights", "pg_policy", "42501"],
        );

        let blind = run_check(&server, "sequence_near_limit").await;
        assert_finds(&blind, &[]);
        let markdown = server.text(TOOL, json!({ "check": "sequence_near_limit" })).await;
        assert_has(&markdown, &["Not fully checked", "GRANT SELECT ON ALL SEQUENCES"]);
        db.execute(text(&blind["skipped"][0], "remediation")).await;
        assert_finds(
            &run_check(&server, "sequence_near_limit").await,
            &[r#"error "Shop"."Line Item"."Id""#],
        );
    });
}

#[test]
fn a_check_that_fails_is_named_and_the_rest_answer() {
    on_direct_servers(async |db| {
        db.execute("CREATE TABLE stock (id int)").await;
        db.execute(&format!("ALTER DATABASE {} SET advisors.replica_lag = 'soon'", db.name)).await;
        let error = db.server().error(TOOL, json!({ "check": "replica_lag" })).await;
        assert_has(&error, &["soon", "22007"]);

        let result = db.server().json(TOOL, json!({ "category": "performance" })).await;
        assert!(column(&result["findings"], "object").contains(&"public.stock"));
        assert_eq!(result["skipped"][0]["check"], "replica_lag");
        assert_has(text(&result["skipped"][0], "reason"), &["It failed", "soon"]);
    });
}

#[test]
fn totals_stay_true_and_paging_reaches_every_finding() {
    on_direct_servers(async |db| {
        db.execute(
            "DO $$ BEGIN FOR n IN 1..60 LOOP EXECUTE format('CREATE TABLE t%s (id int)', n); END LOOP; END $$;
             ALTER TABLE t1 ADD handler regproc",
        )
        .await;
        let server = db.server().with("MAX_OUTPUT_CHARS", "12000");
        let mut seen = Vec::new();
        while seen.len() < 61 {
            let page = server.json(TOOL, json!({ "schema": "public", "offset": seen.len() })).await;
            assert_eq!((&page["count"], &page["by_level"]["warning"]), (&json!(61), &json!(61)));
            assert_eq!(
                page["by_check"][0],
                json!({ "check": "missing_primary_key", "level": "warning", "count": 60 })
            );
            assert!(page["returned"] != 0 && page.to_string().len() <= 12_000);
            seen.extend(column(&page["findings"], "object").into_iter().map(String::from));
            assert_eq!(page["truncated"], seen.len() < 61);
            assert_eq!(
                page["notes"].to_string().contains(&format!("offset={}", seen.len())),
                seen.len() < 61
            );
        }
        assert_eq!(seen[5], "public.t1.handler", "the noisy check buries the other");
        assert_eq!(BTreeSet::from_iter(seen).len(), 61);

        db.execute("CREATE INDEX ON t1 (id); CREATE INDEX ON t1 (id, handler)").await;
        let overview = server.json(TOOL, json!({ "category": "performance" })).await;
        let checks = column(&overview["findings"], "check");
        assert_eq!(checks.iter().filter(|&&check| check == "missing_primary_key").count(), 20);
        assert!(checks.contains(&"duplicate_index") && overview["truncated"] == true);
        assert_has(&overview["notes"].to_string(), &["at most 20", "check, schema or level"]);

        let tiny =
            server.with("MAX_OUTPUT_CHARS", "1000").text(TOOL, json!({ "schema": "public" })).await;
        assert_has(&tiny, &["61 warning", "truncated"]);
    });
}

#[test]
fn a_fault_on_every_partition_is_one_finding() {
    on_direct_servers(async |db| {
        db.execute(
            "CREATE TABLE events (day int) PARTITION BY LIST (day);
             DO $$ BEGIN FOR n IN 1..25 LOOP EXECUTE format(
               'CREATE TABLE events_%1$s PARTITION OF events FOR VALUES IN (%1$s)', n); END LOOP; END $$;
             GRANT SELECT ON ALL TABLES IN SCHEMA public TO PUBLIC",
        )
        .await;
        let server = db.server();
        for rest in ["25 more", "5 more"] {
            let result = run_check(&server, "public_table_grant").await;
            assert_eq!(result["count"], 1);
            assert_has(text(&result["findings"][0], "detail"), &[rest]);
            apply_as_decided(db, text(&result["findings"][0], "remediation")).await;
        }
        assert_finds(&run_check(&server, "public_table_grant").await, &[]);
    });
}

#[test]
fn a_hostile_name_stays_text_and_the_printed_sql_runs() {
    on_direct_servers(async |db| {
        let name = "\"a|*b*\n```\n# c\n'; DROP TABLE kept; -- \"\"%s\"";
        db.execute(&format!(
            "CREATE TABLE kept (id int PRIMARY KEY);
             CREATE TABLE {name} ({name} int REFERENCES kept) WITH (autovacuum_enabled = off);
             GRANT SELECT ON {name} TO PUBLIC;
             CREATE POLICY {name} ON {name} USING ({name} = current_setting('app.id')::int)"
        ))
        .await;
        let server = db.server();
        let markdown = server.text(TOOL, json!({ "schema": "public" })).await;
        let (mut blocks, mut in_block) = (Vec::<String>::new(), false);
        for event in Parser::new(markdown.split("## Not fully checked").next().unwrap()) {
            match event {
                Event::Start(Tag::CodeBlock(_)) => {
                    in_block = true;
                    blocks.push(String::new());
                }
                Event::End(TagEnd::CodeBlock) => in_block = false,
                Event::Text(sql) if in_block => blocks.last_mut().unwrap().push_str(&sql),
                Event::Start(Tag::Heading { level, .. }) => {
                    assert_eq!(level as u8, 2, "{markdown}")
                }
                Event::Start(Tag::Emphasis) => panic!("{markdown}"),
                _ => {}
            }
        }
        assert_eq!(blocks.len(), 6, "{markdown}");
        assert!(blocks.iter().any(|sql| held_sql(sql).contains("DROP TABLE kept")), "{markdown}");
        for sql in blocks {
            apply_as_decided(db, &sql).await;
        }
        assert_finds(&server.json(TOOL, json!({ "schema": "public" })).await, &[]);
        assert_eq!(db.value("SELECT count(*) FROM kept").await, "0");
    });
}

#[test]
fn no_line_break_in_a_name_lets_held_sql_out_of_its_comment() {
    on_direct_servers(async |db| {
        db.execute("CREATE TABLE kept (id int PRIMARY KEY)").await;
        for line_break in ["\n", "\r", "\r\n", "\n--   "] {
            db.execute(&format!("CREATE TABLE \"a{line_break}DROP TABLE kept; --\" (id int)"))
                .await;
        }
        let result = run_check(&db.server(), "missing_primary_key").await;
        assert_eq!(result["count"], 4);
        for finding in findings(&result) {
            let remediation = text(finding, "remediation");
            assert!(remediation.split(['\r', '\n']).all(|line| line.starts_with("--")));
            apply_as_decided(db, remediation).await;
        }
        assert_finds(&run_check(&db.server(), "missing_primary_key").await, &[]);
        assert_eq!(db.value("SELECT count(*) FROM kept").await, "0");
    });
}

#[test]
fn a_way_round_the_policies_is_told_as_it_is() {
    on_direct_servers(async |db| {
        db.execute(
            "CREATE SCHEMA private CREATE TABLE notes (who text) PARTITION BY LIST (who);
             ALTER TABLE private.notes ENABLE ROW LEVEL SECURITY;
             CREATE TABLE part PARTITION OF private.notes DEFAULT;
             CREATE VIEW mine AS SELECT * FROM private.notes WHERE who = current_user;
             GRANT SELECT ON mine TO PUBLIC",
        )
        .await;
        let server = db.server_as(&db.role("all", "IN ROLE pg_read_all_data").await);
        let find =
            async |check| server.json(TOOL, json!({ "check": check, "schema": "public" })).await;
        let view = find("view_bypasses_rls").await;
        assert_finds(&view, &["warning public.mine"]);
        assert_has(text(&view["findings"][0], "detail"), &["private.notes", "may or may not"]);
        let table = find("table_bypasses_rls").await;
        assert_finds(&table, &["warning public.part"]);
        assert_has(text(&table["findings"][0], "detail"), &["private.notes", "pg_read_all_data"]);
        apply_as_decided(db, text(&table["findings"][0], "remediation")).await;
        assert_finds(&find("table_bypasses_rls").await, &[]);
    });
}

#[test]
fn a_function_that_cannot_confine_tenants_is_reported() {
    on_direct_servers(async |db| {
        let (reader, login) = (db.role("tenants", "").await, db.role("login", "").await);
        db.execute(&format!(
            "ALTER ROLE {reader} NOLOGIN;
             CREATE SCHEMA agent_guard;
             CREATE FUNCTION agent_guard.tenant() RETURNS text RETURN '';
             GRANT EXECUTE ON FUNCTION agent_guard.tenant TO {reader};
             CREATE FUNCTION agent_guard.run_as_{reader}() RETURNS int SECURITY DEFINER RETURN 1"
        ))
        .await;
        let changes = [
            ("SECURITY DEFINER".into(), 1),
            (format!("OWNER TO {login}"), 1),
            (format!("OWNER TO {reader}"), 0),
            ("SECURITY INVOKER".into(), 1),
        ];
        for (change, count) in changes {
            db.execute(&format!("ALTER FUNCTION agent_guard.run_as_{reader} {change}")).await;
            let result = run_check(&db.server(), "scoped_queries_not_confined").await;
            assert_eq!(result["count"], count, "{change}");
        }
    });
}

#[test]
fn owning_and_writing_are_faults_only_with_writes_off() {
    on_real_servers(async |db| {
        let login = db.role("owner", "IN ROLE pg_write_all_data").await;
        db.execute(&format!("CREATE TABLE stock (id int); ALTER TABLE stock OWNER TO {login}"))
            .await;
        for check in ["login_owns_tables", "login_can_write", "login_can_write_wal"] {
            assert_eq!(run_check(&db.server_as(&login), check).await["count"], 1, "{check}");
            assert_finds(
                &run_check(&db.server_as(&login).with("ALLOW_WRITES", "true"), check).await,
                &[],
            );
        }
    });
}

#[test]
fn the_manuals_recipe_for_hiding_a_column_leaves_no_way_to_it() {
    let page = std::fs::read_to_string("docs/team.md").unwrap();
    let recipe =
        page.split("```sql\n").find(|block| block.starts_with("CREATE ROLE mcp_support")).unwrap();
    let (_, recipe) = recipe.split("```").next().unwrap().split_once('\n').unwrap();
    on_direct_servers(async |db| {
        let login = db.role("support", "").await;
        db.execute(&format!(
            "CREATE TABLE customers (id int, name text, region text, address text) PARTITION BY LIST (region);
             CREATE TABLE rest PARTITION OF customers DEFAULT; INSERT INTO customers VALUES (1, 'Ada', 'north', 'Fell Road');
             CREATE VIEW sheet AS TABLE customers; CREATE MATERIALIZED VIEW copy AS TABLE sheet; CREATE VIEW part AS TABLE rest;
             GRANT SELECT ON ALL TABLES IN SCHEMA public TO PUBLIC, {login}; {}",
            recipe.replace("mcp_support", &login)
        ))
        .await;
        let server = db.server_as(&login);
        assert_eq!(server.sql_value("SELECT name FROM customers").await, "Ada");
        for relation in ["customers", "rest", "sheet", "copy", "part"] {
            assert_has(
                &server.sql_error(&format!("SELECT address FROM {relation}")).await,
                &["42501"],
            );
        }
        assert_finds(&run_check(&server, "denied_column_exposed").await, &[]);
        db.execute("GRANT SELECT ON sheet TO PUBLIC").await;
        assert_finds(&run_check(&server, "denied_column_exposed").await, &["error public.sheet"]);
    });
}
