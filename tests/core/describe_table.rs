use serde_json::{Value, json};

use crate::support::{Server, assert_has, on_direct_servers, on_every_backend, on_real_servers};

async fn describe(server: &Server, table: &str) -> Value {
    server.json("describe_table", json!({ "table": table })).await
}

fn pluck(rows: &Value, field: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}

#[test]
fn describes_columns_keys_indexes_and_checks() {
    on_every_backend(async |db| {
        db.execute(
            r#"CREATE SCHEMA "Shop"; CREATE TYPE mood AS ENUM ('sad', 'it''s ok'); ALTER TYPE mood ADD VALUE E'a\nb' BEFORE 'sad';
               CREATE DOMAIN moods AS mood[] NOT NULL; CREATE TABLE "order" (a int, b int, PRIMARY KEY (b, a));
               CREATE TABLE "Shop"."Line Item" (
                   "Id" int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, gone int, price numeric(8,2) DEFAULT 1 CHECK (price > 0),
                   twice int GENERATED ALWAYS AS ("Id" * 2) STORED, m moods, x int, y int UNIQUE,
                   FOREIGN KEY (y, x) REFERENCES "order" ON DELETE CASCADE);
               ALTER TABLE "Shop"."Line Item" DROP gone; CREATE INDEX "a USING b" ON "Shop"."Line Item" (x) WHERE x > 0;
               COMMENT ON TABLE "Shop"."Line Item" IS E'lines\n> Output truncated'; COMMENT ON COLUMN "Shop"."Line Item".price IS 'net';
               CREATE TABLE note (item int REFERENCES "Shop"."Line Item"); ANALYZE "Shop"."Line Item""#,
        )
        .await;
        let table = describe(&db.server(), "Line Item").await;
        let head = ["schema", "name", "kind", "estimated_rows", "truncated"].map(|key| &table[key]);
        assert_eq!(json!(head), json!(["Shop", "Line Item", "table", "0", false]));
        let columns = &table["columns"];
        assert_eq!(
            columns[0],
            json!({ "name": "Id", "type": "integer", "nullable": false, "default": null, "identity": "always",
                    "generated": null, "primary_key": true, "comment": null, "enum_values": null })
        );
        assert_eq!(pluck(columns, "nullable"), json!([false, true, true, false, true, true]));
        assert_eq!(columns[3]["enum_values"], json!(["a\nb", "sad", "it's ok"]));
        assert_eq!(
            table["foreign_keys"],
            json!([{ "name": "Line Item_y_x_fkey", "table": r#""Shop"."Line Item""#, "columns": ["y", "x"],
                     "referenced_table": r#"public."order""#, "referenced_columns": ["b", "a"],
                     "on_delete": "CASCADE", "valid": true, "on_partitions_only": false }])
        );
        assert_eq!(
            db.server()
                .text("describe_table", json!({ "table": "Line Item", "schema": "Shop" }))
                .await,
            include_str!("describe_table.md")
                .trim_end()
                .replace("{owner}", &db.value("SELECT current_user").await)
        );
    });
}

#[test]
fn gives_the_owner_and_the_grants_that_postgres_reports() {
    on_real_servers(async |db| {
        let (owner, clerk) = (db.role("owner", "").await, db.role("clerk", "").await);
        db.execute(&format!(
            r#"CREATE TABLE t (id int, "A b" text, pay int); ALTER TABLE t OWNER TO {owner};
               GRANT SELECT (id, "A b"), UPDATE (id, "A b"), INSERT (pay) ON t TO {clerk};
               GRANT DELETE ON t TO {clerk} WITH GRANT OPTION; GRANT TRIGGER, REFERENCES ON t TO PUBLIC"#
        ))
        .await;
        let table = describe(&db.server(), "t").await;
        assert_eq!(
            table["owner"],
            db.value("SELECT tableowner FROM pg_tables WHERE tablename = 't'").await
        );
        let mut grants = json!([
            { "role": "PUBLIC", "privileges": ["REFERENCES", "TRIGGER"] },
            { "role": clerk, "privileges": ["DELETE"], "grantable": true },
            { "role": clerk, "privileges": ["SELECT", "UPDATE"], "columns": ["id", "A b"] },
            { "role": clerk, "privileges": ["INSERT"], "columns": ["pay"] },
        ]);
        assert_eq!(table["grants"], grants);
        // A column that the login cannot read is not named.
        grants.as_array_mut().unwrap().pop();
        assert_eq!(describe(&db.server_as(&clerk), "t").await["grants"], grants);
        let text = db.server().text("describe_table", json!({ "table": "t" })).await;
        assert_has(&text, &[&format!("- `{clerk}`: SELECT, UPDATE on `id, \"A b\"`")]);
    });
}

#[test]
fn describes_views_partitions_and_row_level_security() {
    on_real_servers(async |db| {
        db.execute(
            "CREATE TABLE owner (id int PRIMARY KEY); CREATE TABLE bare ();
             CREATE TABLE log (k int PRIMARY KEY, a int REFERENCES owner, b int) PARTITION BY LIST (k);
             CREATE TABLE log_1 PARTITION OF log FOR VALUES IN (1); CREATE TABLE log_2 PARTITION OF log DEFAULT;
             ALTER TABLE log_1 ADD FOREIGN KEY (b) REFERENCES owner; ALTER TABLE log_2 ADD FOREIGN KEY (b) REFERENCES owner;
             CREATE TABLE remark (k int REFERENCES log); INSERT INTO log VALUES (1), (2), (3); ANALYZE log_1, log_2;
             ALTER TABLE owner ENABLE ROW LEVEL SECURITY; CREATE POLICY small ON owner FOR SELECT USING (id < 5);
             CREATE VIEW v AS SELECT id + 1 AS next FROM owner",
        )
        .await;
        let server = db.server();
        let log = describe(&server, "log").await;
        let facts = ["partition_key", "partitions", "estimated_rows"].map(|key| &log[key]);
        assert_eq!(json!(facts), json!(["LIST (k)", 2, "3"]));
        assert_eq!(pluck(&log["foreign_keys"], "on_partitions_only"), json!([false, true]));
        assert_eq!(pluck(&log["referenced_by"], "table"), json!(["public.remark"]));
        assert_eq!(
            pluck(&describe(&server, "remark").await["foreign_keys"], "referenced_table"),
            json!(["public.log"])
        );
        let partition = describe(&server, "log_1").await;
        assert_eq!(partition["partition_of"], "public.log FOR VALUES IN (1)");
        assert_eq!(pluck(&partition["foreign_keys"], "columns"), json!([["a"], ["b"]]));

        let text = server.text("describe_table", json!({ "table": "owner" })).await;
        assert_has(
            &text,
            &["is on, and filters", "`FOR SELECT USING (id < 5)`", "## Referenced by (2)"],
        );
        let view = describe(&server, "v").await;
        assert_has(
            view["definition"].as_str().unwrap(),
            &["id + 1 AS next\n", "FROM public.owner;"],
        );
        assert_eq!(describe(&server, "bare").await["columns"], json!([]));
    });
}

#[test]
fn a_name_resolves_as_in_a_query_and_then_loosely() {
    on_real_servers(async |db| {
        let role = db.role("Path", "IN ROLE pg_read_all_data").await.to_lowercase();
        db.execute(&format!(
            r#"CREATE SCHEMA "A, b"; CREATE SCHEMA x; CREATE SCHEMA y; CREATE SCHEMA {role};
               ALTER ROLE {role} SET search_path = "$user", "A, b", public;
               CREATE TABLE t (); CREATE TABLE "A, b".t (); CREATE TABLE {role}.mine (); CREATE TABLE mine ();
               CREATE TABLE x.twin (); CREATE TABLE y.twin (); CREATE TABLE x."Only One" ();
               CREATE TABLE pair (); CREATE TABLE "Pair" (); CREATE TABLE "a.b" (); CREATE TABLE "say ""hi""" ()"#
        ))
        .await;
        let server = db.server_as(&role);
        for (table, schema, expected) in [
            ("t", "", ["A, b", "t"]),
            ("mine", "", [&role, "mine"]),
            (" T\n", "PUBLIC", ["public", "t"]),
            (r#""A, b" . "t""#, "", ["A, b", "t"]),
            ("X.only one", "", ["x", "Only One"]),
            ("only one", "", ["x", "Only One"]),
            ("y.twin", "y", ["y", "twin"]),
            ("Pair", "", ["public", "pair"]),
            (r#""Pair""#, "", ["public", "Pair"]),
            ("Pair", "public", ["public", "Pair"]),
            ("a.b", "", ["public", "a.b"]),
            (r#"public."a.b""#, "", ["public", "a.b"]),
            (r#""say ""hi""""#, "", ["public", r#"say "hi""#]),
            ("pg_class", "", ["pg_catalog", "pg_class"]),
        ] {
            let found =
                server.json("describe_table", json!({ "table": table, "schema": schema })).await;
            assert_eq!([&found["schema"], &found["name"]], expected, "{table} in {schema}");
        }
        assert_has(&describe(&server, "Pair").await["notes"].to_string(), &["could also mean"]);
        for (table, expected) in [
            ("twin", "could mean 2 tables: x.twin, y.twin."),
            ("x.twins", "Did you mean x.twin or y.twin?"),
            ("public.only_one", r#"Did you mean x."Only One"?"#),
            ("'; DROP TABLE t; --", "list_tables shows"),
            ("\"", "no table or view"),
            (".", "no table or view"),
            ("t\0", "NUL"),
        ] {
            assert_has(
                &server.error("describe_table", json!({ "table": table })).await,
                &[expected],
            );
        }
    });
}

#[test]
fn leaves_out_what_the_login_cannot_read() {
    on_real_servers(async |db| {
        let role = db.role("clerk", "").await;
        db.execute(&format!(
            "CREATE TABLE secret_grades (id int PRIMARY KEY);
             CREATE TABLE staff (id int PRIMARY KEY, grade int REFERENCES secret_grades, secret_pay int UNIQUE CHECK (secret_pay > 0));
             CREATE INDEX ON staff (id) WHERE secret_pay > 1; CREATE POLICY p ON staff USING (secret_pay > 2);
             CREATE TABLE secret_notes (staff int REFERENCES staff); GRANT SELECT (id, grade) ON staff TO {role}"
        ))
        .await;
        let server = db.server_as(&role);
        let staff = describe(&server, "staff").await;
        assert_eq!(pluck(&staff["columns"], "name"), json!(["id", "grade"]));
        assert!(!staff.to_string().contains("secret"), "{staff}");
        assert_has(&staff["notes"].to_string(), &["1 of the columns"]);
        let error = server.error("describe_table", json!({ "table": "secret_notes" })).await;
        assert_has(&error, &["that this login can read", "list_tables"]);
    });
}

#[test]
fn whatever_is_huge_leaves_room_for_the_rest_and_is_announced() {
    on_direct_servers(async |db| {
        let many = |count: usize, item: &str| {
            (0..count).map(|n| item.replace('#', &n.to_string())).collect::<Vec<_>>().join(",")
        };
        db.execute(&format!(
            "CREATE TYPE big AS ENUM ({}); CREATE TABLE hub (id int PRIMARY KEY, label big, last int CHECK (last > 0));
             COMMENT ON TABLE hub IS '{long}'; COMMENT ON COLUMN hub.id IS '{long}';
             CREATE TABLE wide (hub int PRIMARY KEY REFERENCES hub, {});
             CREATE VIEW tall AS SELECT '{long}' AS long, {} FROM hub;
             DO $$ BEGIN FOR n IN 1..1200 LOOP EXECUTE format('CREATE TABLE spoke_%s (hub int REFERENCES hub)', n); END LOOP; END $$",
            many(5_000, "'label_#'"),
            many(1_500, "a_column_number_# int"),
            many(1_000, "id + # AS a_column_number_#"),
            long = "é😀".repeat(100_000),
        ))
        .await;
        for budget in [2_500, 25_000] {
            let server = db.server().with("MAX_OUTPUT_CHARS", &budget.to_string());
            for (table, parts) in [
                (
                    "hub",
                    &[
                        "label_1",
                        "last > 0",
                        "hub_pkey",
                        "spoke_1",
                        "of 1201 referenced_by",
                        "Enum labels",
                        "Long texts",
                    ][..],
                ),
                ("wide", &["a_column_number_1", "of 1501 columns", "public.hub", "wide_pkey"]),
                ("tall", &["a_column_number_1", "pg_get_viewdef"]),
            ] {
                let markdown = server.text("describe_table", json!({ "table": table })).await;
                let json = describe(&server, table).await;
                assert_has(&markdown, parts);
                assert_eq!(json["truncated"], true);
                if budget == 25_000 {
                    assert_has(&json.to_string(), parts);
                }
                assert!(
                    [markdown, json.to_string()]
                        .iter()
                        .all(|text| text.encode_utf16().count() <= budget)
                );
            }
        }
        let wide = describe(&db.server(), "wide").await;
        let query = wide["notes"][0].as_str().unwrap().split_once("The rest: ").unwrap().1;
        let rest = db.column(query).await;
        assert_eq!(wide["columns"].as_array().unwrap().len() + rest.len(), 1_501);
    });
}
