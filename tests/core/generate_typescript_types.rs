use std::{cell::OnceCell, fs, path::Path, process::Command};

use serde_json::{Value, json};

use crate::support::{Database, Server, assert_has, on_every_backend, on_real_servers};

const TOOL: &str = "generate_typescript_types";

const EVERY_KIND: &str = r#"
    CREATE TYPE mood AS ENUM ('sad', 'happy'); ALTER TYPE mood ADD VALUE 'ok' BEFORE 'happy';
    CREATE TYPE pair AS (a int, b int);
    CREATE DOMAIN positive AS int NOT NULL; CREATE DOMAIN age AS positive; CREATE DOMAIN moods AS mood[];
    CREATE TABLE order_items (
        id int8 PRIMARY KEY, gone int, small int2 NOT NULL, ratio float8, price numeric, ok bool, doc jsonb, raw bytea,
        at timestamptz, counts int[] NOT NULL, flags bool[], grid float4[][], mood mood NOT NULL, history mood[],
        years age, ages age[], usual moods, pair pair, label name, spot point);
    ALTER TABLE order_items DROP gone;
    COMMENT ON TABLE order_items IS 'One per line'; COMMENT ON COLUMN order_items.price IS 'In cents';
    CREATE VIEW recent AS SELECT years, counts FROM order_items;
    CREATE MATERIALIZED VIEW totals AS SELECT 1 AS n;
    CREATE TABLE visits (day int NOT NULL) PARTITION BY LIST (day); CREATE TABLE visits_1 PARTITION OF visits DEFAULT"#;

const EVERY_KIND_AS_TYPES: &str = r#"/** public.order_items: One per line */
export interface OrderItems {
  id: string;
  small: number;
  ratio: number | null;
  /** In cents */
  price: string | null;
  ok: boolean | null;
  doc: unknown | null;
  raw: Uint8Array | null;
  at: string | null;
  counts: number[];
  flags: boolean[] | null;
  grid: number[][] | null;
  mood: "sad" | "ok" | "happy";
  history: ("sad" | "ok" | "happy")[] | null;
  years: number;
  ages: number[] | null;
  usual: ("sad" | "ok" | "happy")[] | null;
  pair: string | null;
  label: string | null;
  spot: string | null;
}

/** public.recent */
export interface Recent {
  years: number | null;
  counts: number[] | null;
}

/** public.totals */
export interface Totals {
  n: number | null;
}

/** public.visits */
export interface Visits {
  day: number;
}
"#;

const ODD_NAMES: &str = r#"
    CREATE SCHEMA "my app";
    CREATE TYPE odd AS ENUM ('say "hi"', E'back\\slash\nline', U&'a\2028b', '', '```'); CREATE TYPE nothing AS ENUM ();
    CREATE TABLE users (id int NOT NULL); CREATE TABLE "my app".users (id text NOT NULL);
    CREATE TABLE line_item (a int NOT NULL); CREATE TABLE "Line Item" (a text NOT NULL); CREATE TABLE line_item_2 (a bool NOT NULL);
    CREATE TABLE "2fa" (); CREATE TABLE "?!" (); CREATE TABLE "订单" (); CREATE TABLE "x²" (); CREATE TABLE class ();
    CREATE TABLE uint8_array (raw bytea NOT NULL); CREATE TABLE "array" (list int[] NOT NULL);
    CREATE TABLE "*/ oops" ("first name" odd NOT NULL, "1st" nothing, "a""b\" int, new int, "é" int);
    COMMENT ON TABLE "*/ oops" IS E'ends */ here\n```\n*'; COMMENT ON COLUMN "*/ oops".new IS '@ts-expect-error';
    COMMENT ON COLUMN "*/ oops"."1st" IS E'/\n// @ts-expect-error'"#;

/// Compiles only if each name stands for the table that it should.
const USE_OF_ODD_NAMES: &str = r#"
    const users: [PublicUsers, MyAppUsers] = [{ id: 1 }, { id: "a" }];
    const items: [LineItem, LineItem_2, LineItem2] = [{ a: "a" }, { a: 1 }, { a: true }];
    const empty: [Table2fa, Table, 订单, X, Class] = [{}, {}, {}, {}, {}];
    const raw: Uint8Array_2 = { raw: new Uint8Array(1) };
    const oops: Oops = { "first name": "back\\slash\nline", "1st": null, 'a"b\\': 1, new: 2, é: 3 };
    const labels: Oops["first name"][] = ['say "hi"', "a\u2028b", "", "```"];
    // @ts-expect-error
    const unlisted: Oops["first name"] = "other";
"#;

async fn code(server: &Server, arguments: Value) -> String {
    server.json(TOOL, arguments).await["typescript"].as_str().unwrap().to_owned()
}

/// The compiler takes seconds to start, so it sees one back end's output.
fn assert_compiles(db: &Database, code: &str) {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(&db.name);
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("types.ts"), code).unwrap();
    let options = json!({ "compilerOptions": { "noEmit": true, "target": "es2020", "lib": ["es2020"], "types": [] } });
    fs::write(folder.join("tsconfig.json"), options.to_string()).unwrap();
    let tsc = Path::new(env!("CARGO_MANIFEST_DIR")).join("node_modules/.bin/tsc");
    let run = Command::new(tsc)
        .args(["--strict", "--project"])
        .arg(&folder)
        .output()
        .expect("tsc comes with `npm ci`");
    fs::remove_dir_all(folder).unwrap();
    assert!(run.status.success(), "{}\n{code}", String::from_utf8_lossy(&run.stdout));
}

#[test]
fn maps_every_kind_of_type_and_relation() {
    on_every_backend(async |db| {
        db.execute(EVERY_KIND).await;
        let arguments = json!({ "schemas": ["public"] });
        let result = db.server().json(TOOL, arguments.clone()).await;
        assert_eq!(
            result,
            json!({ "typescript": EVERY_KIND_AS_TYPES, "table_count": 4, "truncated": false })
        );
        assert_has(
            &db.server().text(TOOL, arguments).await,
            &[&format!("```typescript\n{EVERY_KIND_AS_TYPES}")],
        );
    });
}

#[test]
fn odd_and_colliding_names_compile_under_strict() {
    let compiled = OnceCell::new();
    on_every_backend(async |db| {
        db.execute(EVERY_KIND).await;
        db.execute(ODD_NAMES).await;
        let arguments = json!({ "schemas": ["public", "my app"] });
        let code = code(&db.server(), arguments.clone()).await;
        let first = compiled.get_or_init(|| {
            assert_compiles(db, &format!("{code}{USE_OF_ODD_NAMES}"));
            code.clone()
        });
        assert_eq!(&code, first);
        assert_has(&db.server().text(TOOL, arguments).await, &["\n````typescript\n"]);
    });
}

#[test]
fn defaults_to_the_configured_schema_and_says_what_it_did_not_find() {
    on_every_backend(async |db| {
        db.execute(r#"CREATE SCHEMA "Mine"; CREATE TABLE "Mine".a (); CREATE TABLE "Mine".b (); CREATE TABLE c ()"#).await;
        let server = db.server().with("NTL_SCHEMA", "Mine");
        assert_eq!(server.json(TOOL, json!({})).await["table_count"], 2);
        let some = server.json(TOOL, json!({ "tables": ["b", "c"] })).await;
        assert_eq!(some["typescript"], "/** Mine.b */\nexport interface B {\n}\n");
        assert_has(&some["notes"].to_string(), &["for table c."]);

        let none = server.json(TOOL, json!({ "schemas": ["mine"] })).await;
        assert_eq!((&none["typescript"], &none["table_count"]), (&json!(""), &json!(0)));
        assert_has(&none["notes"].to_string(), &["schema mine", "case-sensitive"]);
    });
}

#[test]
fn leaves_out_what_the_login_cannot_read() {
    on_real_servers(async |db| {
        let role = db.role("clerk", "").await;
        db.execute(&format!("CREATE TABLE staff (name text, pay int); CREATE TABLE secrets (x int); GRANT SELECT (name) ON staff TO {role}")).await;
        let code = code(&db.server_as(&role), json!({ "schemas": ["public"] })).await;
        assert_eq!(
            code,
            "/** public.staff */\nexport interface Staff {\n  name: string | null;\n}\n"
        );
    });
}

#[test]
fn a_long_result_comes_in_pages_of_whole_interfaces() {
    on_every_backend(async |db| {
        let columns: Vec<String> = (0..12).map(|n| format!("c{n} int")).collect();
        db.execute(
            &(0..40)
                .map(|n| format!("CREATE TABLE t{n} ({});", columns.join(",")))
                .collect::<String>(),
        )
        .await;
        let whole = code(&db.server(), json!({ "schemas": ["public"] })).await;

        let small = db.server().with("MAX_OUTPUT_CHARS", "4000");
        let (mut pages, mut offset) = (Vec::new(), 0);
        while offset < 40 {
            let page = small.json(TOOL, json!({ "schemas": ["public"], "offset": offset })).await;
            assert_ne!(page["table_count"], 0);
            offset += page["table_count"].as_u64().unwrap();
            assert_eq!(page["truncated"], offset < 40);
            assert_eq!(
                page["notes"].to_string().contains(&format!("offset: {offset} ")),
                offset < 40
            );
            pages.push(page["typescript"].as_str().unwrap().to_owned());
        }
        assert!(pages.len() > 2);
        assert_eq!(pages.join("\n"), whole);
    });
}
