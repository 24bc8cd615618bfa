use serde_json::{Value, json};

use crate::support::{assert_has, on_direct_servers, on_every_backend, on_real_servers};

fn pluck<'a>(rows: &'a Value, field: &str) -> Vec<&'a Value> {
    rows.as_array().unwrap().iter().map(|row| &row[field]).collect()
}

#[test]
fn lists_every_kind_of_relation_with_its_columns() {
    on_every_backend(async |db| {
        db.execute(
            r#"CREATE SCHEMA "Shop"; CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN code AS varchar(5) NOT NULL;
               CREATE TABLE "Shop"."Line Item" ("Id" serial PRIMARY KEY, tags text[], m mood, c code,
                                                twice int GENERATED ALWAYS AS ("Id" * 2) STORED);
               COMMENT ON TABLE "Shop"."Line Item" IS 'one | per line';
               CREATE TABLE analysed AS SELECT generate_series(1, 7) AS n; ANALYZE analysed;
               CREATE VIEW v AS SELECT 1 AS one; CREATE MATERIALIZED VIEW mv AS SELECT now() AS at"#,
        )
        .await;
        let listing = db.server().json("list_tables", json!({})).await;
        let tables = &listing["tables"];
        assert_eq!(pluck(tables, "name"), ["Line Item", "analysed", "mv", "v"]);
        assert_eq!(pluck(tables, "kind"), ["table", "table", "materialized view", "view"]);
        assert_eq!(json!(pluck(tables, "estimated_rows")), json!([null, "7", null, null]));
        assert_eq!(
            (&tables[0]["schema"], &tables[0]["comment"]),
            (&json!("Shop"), &json!("one | per line"))
        );
        assert_eq!(
            (&tables[3]["total_size"], &listing["table_count"]),
            (&json!("0 bytes"), &json!(4))
        );

        let columns = &listing["columns"];
        let spelled = "SELECT data_type FROM information_schema.columns WHERE table_schema = 'Shop' ORDER BY ordinal_position";
        assert_eq!(json!(pluck(columns, "type")[..5]), json!(db.column(spelled).await));
        assert_eq!(pluck(columns, "nullable")[..5], [false, true, true, false, true]);
        assert_eq!(columns[0]["default"], r#"nextval('"Shop"."Line Item_Id_seq"'::regclass)"#);
        assert_eq!(columns[6]["type"], "timestamp with time zone");

        let text = db.server().text("list_tables", json!({ "schemas": "shop" })).await;
        assert_has(
            &text,
            &[
                "## Tables (1)",
                r"one \| per line",
                "tags text[], m public.mood, c public.code not null",
            ],
        );
        let bare = json!({ "include_columns": "False" });
        assert!(!db.server().text("list_tables", bare.clone()).await.contains("## Columns"));
        assert_eq!(db.server().json("list_tables", bare).await["columns"], json!([]));
    });
}

#[test]
fn an_empty_or_unknown_schema_is_a_success() {
    on_every_backend(async |db| {
        let listing =
            db.server().json("list_tables", json!({ "schemas": ["public", "pg_catalog"] })).await;
        assert_eq!(
            listing,
            json!({ "tables": [], "table_count": 0, "columns": [], "table_total": 0, "truncated": false })
        );
        let text = db.server().text("list_tables", json!({ "schemas": ["pubic"] })).await;
        assert_has(&text, &["## Tables (0)", "No tables.", "No such schema: pubic"]);
    });
}

#[test]
fn leaves_out_what_the_login_cannot_read() {
    on_real_servers(async |db| {
        let role = db.role("clerk", "").await;
        db.execute(&format!(
            "CREATE TABLE stock (id int); CREATE TABLE salaries (amount int); CREATE TABLE staff (name text, amount int);
             CREATE SCHEMA closed; CREATE TABLE closed.granted (id int);
             GRANT SELECT ON stock, closed.granted TO {role}; GRANT SELECT (name) ON staff TO {role}"
        ))
        .await;
        let server = db.server_as(&role);
        let listing = server.json("list_tables", json!({})).await;
        assert_eq!(pluck(&listing["tables"], "name"), ["staff", "stock"]);
        assert_eq!(pluck(&listing["columns"], "name"), ["name", "id"]);
        assert_has(&listing["notes"].to_string(), &["2 that this login cannot read"]);
        assert_eq!(
            server.json("list_tables", json!({ "search": "amount" })).await["tables"],
            json!([])
        );
    });
}

#[test]
fn partitions_and_an_extensions_tables_do_not_flood_the_listing() {
    on_direct_servers(async |db| {
        db.execute(
            "CREATE TABLE a (id int); CREATE TABLE b (id int); CREATE TABLE events (n int) PARTITION BY LIST (n);
             CREATE SCHEMA internals; ALTER EXTENSION plpgsql ADD SCHEMA internals;
             DO $$ BEGIN FOR n IN 1..2000 LOOP
                 EXECUTE format('CREATE TABLE events_%s PARTITION OF events FOR VALUES IN (%s)', n, n);
                 IF n <= 1000 THEN EXECUTE format('CREATE TABLE internals.chunk_%s (n int)', n); END IF;
             END LOOP; END $$;
             INSERT INTO events VALUES (1), (1), (2); ANALYZE events_1, events_2",
        )
        .await;
        let listing = db.server().json("list_tables", json!({})).await;
        assert_eq!(pluck(&listing["tables"], "name"), ["a", "b", "events"]);
        assert_eq!(
            (&listing["tables"][2]["partitions"], &listing["tables"][2]["estimated_rows"]),
            (&json!(2000), &json!("3"))
        );
        let text = db.server().text("list_tables", json!({})).await;
        assert!(text.len() < 1_000, "{text}");
        assert_has(&text, &["1000 that belong to extensions", "schemas: internals"]);

        let text = db.server().text("list_tables", json!({ "schemas": ["internals"] })).await;
        assert!(text.len() <= 25_000);
        assert_has(&text, &["All 1000 tables", "chunk_999", "Columns are left out", "search"]);
    });
}

#[test]
fn search_takes_wildcards_as_text_and_says_what_matched() {
    on_every_backend(async |db| {
        db.execute(
            r#"CREATE TABLE "Email_log" (id int); CREATE TABLE people (id int, "EMAIL" text); CREATE TABLE emailxlog (id int);
               CREATE TABLE notes (body text); COMMENT ON COLUMN notes.body IS 'an eMail, 100% plain';
               CREATE TABLE paths (id int); COMMENT ON TABLE paths IS 'C:\dir'"#,
        )
        .await;
        let found = async |search: &str| {
            let listing = db.server().json("list_tables", json!({ "search": search })).await;
            let tables = listing["tables"].as_array().unwrap().iter();
            tables
                .map(|table| (table["name"].as_str().unwrap().to_owned(), table["matched"].clone()))
                .collect::<Value>()
        };
        let by_email = json!({ "Email_log": ["name"], "emailxlog": ["name"], "notes": ["comment on body"], "people": ["column EMAIL"] });
        assert_eq!(found(" Email ").await, by_email);
        assert_eq!(found("l_l").await, json!({ "Email_log": ["name"] }));
        assert_eq!(found("%").await, json!({ "notes": ["comment on body"] }));
        assert_eq!(found("\\").await, json!({ "paths": ["comment"] }));
        assert_eq!(found("public.peo").await, json!({ "people": ["name"] }));
        assert_eq!(found("'; --").await, json!({}));
    });
}

#[test]
fn columns_give_way_before_tables_and_long_comments_are_cut() {
    on_every_backend(async |db| {
        let columns: Vec<String> = (0..30).map(|n| format!("column_{n} int")).collect();
        let tables: String =
            (0..8).map(|n| format!("CREATE TABLE t{n} ({});", columns.join(","))).collect();
        db.execute(&format!("{tables} COMMENT ON TABLE t0 IS '{}'", "x".repeat(5_000))).await;
        let listing =
            db.server().with("MAX_OUTPUT_CHARS", "3000").json("list_tables", json!({})).await;
        assert_eq!((&listing["table_count"], &listing["truncated"]), (&json!(8), &json!(true)));
        assert_eq!(listing["tables"][0]["comment"].as_str().unwrap().len(), 200);
        assert_has(&listing["notes"].to_string(), &["columns", "search"]);
    });
}

#[test]
fn a_table_that_is_being_altered_does_not_stall_the_listing() {
    on_real_servers(async |db| {
        db.execute("CREATE TABLE busy (id int DEFAULT 1)").await;
        let other = db.connect().await;
        other.batch_execute("BEGIN; LOCK busy").await.unwrap();
        assert_eq!(db.server().json("list_tables", json!({})).await["columns"][0]["default"], "1");
    });
}

#[test]
fn a_table_named_for_the_search_is_not_hidden_by_those_that_refer_to_it() {
    on_every_backend(async |db| {
        let others: String = (0..60).map(|n| format!("CREATE TABLE a{n} (zone_id int);")).collect();
        db.execute(&format!("{others} CREATE TABLE zones (zone text)")).await;
        let server = db.server().with("MAX_OUTPUT_CHARS", "2000");
        let listing = server.json("list_tables", json!({ "search": "zone" })).await;
        assert_eq!(listing["tables"][0]["matched"], json!(["name", "column zone"]));
        assert_eq!((&listing["table_total"], &listing["truncated"]), (&json!(61), &json!(true)));
    });
}

#[test]
fn a_search_speaks_only_of_matches_that_the_login_could_read() {
    on_real_servers(async |db| {
        let role = db.role("clerk", "").await;
        db.execute(&format!(
            "CREATE TABLE stock (id int); CREATE TABLE salaries (id int);
             CREATE TABLE chunk (id int); CREATE TABLE shard (id int); GRANT SELECT ON stock, chunk, shard TO {role};
             ALTER EXTENSION plpgsql ADD TABLE chunk; ALTER EXTENSION plpgsql ADD TABLE shard"
        ))
        .await;
        let search = async |text: &str| {
            db.server_as(&role).text("list_tables", json!({ "search": text })).await
        };
        let nothing = search("nowhere").await;
        assert!(!nothing.contains("Left out"), "{nothing}");
        assert_eq!(search("salaries").await, nothing);
        assert!(!search("stock").await.contains("Left out"));
        let of_extension = search("chunk").await;
        assert_has(&of_extension, &["1 that belong to extensions", "schemas: public"]);
        assert!(!of_extension.contains("contains that text"), "{of_extension}");
    });
}
