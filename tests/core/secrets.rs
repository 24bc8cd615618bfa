//! Whatever this server chooses to show is without secrets, by one list of names and shapes.

use serde_json::{Value, json};

use crate::support::{assert_has, notes, on_direct_servers};

const SECRET: &str = "hunter2";
const FIXTURE: &str = r#"
    CREATE TABLE users (id int PRIMARY KEY, name text, password text, pin int, otp_secret bytea, has_token bool,
                        input_tokens int, database_url text, prefs jsonb, mirrors text[], reset_token text);
    INSERT INTO users SELECT n, 'ann', 'hunter2', 7391, 'x', true, 5, 'postgres://app:hunter2@db.example/shop',
        '{"theme": "dark", "oauth": {"accessToken": "hunter2"}, "env": [{"name": "DB_PASSWORD", "value": "hunter2"}]}',
        '{https://a:hunter2@one.example}', NULL
    FROM generate_series(1, 3) n;
    CREATE TABLE settings (name text PRIMARY KEY, value text);
    INSERT INTO settings VALUES ('smtpPassword', 'hunter2'), ('theme', 'dark'), ('look', 'dark');
    CREATE TABLE api_keys AS SELECT 1 AS id, 'hunter2' AS key"#;

#[track_caller]
fn assert_no_secret(reply: &Value) {
    assert!(!reply.to_string().contains(SECRET), "{reply}");
}

#[test]
fn a_dry_run_withholds_what_was_not_asked_for() {
    on_direct_servers(async |db| {
        db.execute(FIXTURE).await;
        let server = db.admin();
        let dry = async |query: &str| {
            server.json("execute_sql", json!({ "query": query, "dry_run": true })).await
        };
        let tried = dry("UPDATE users SET id = 9, pin = 1 WHERE id = 1").await;
        let after = json!({
            "id": 9, "name": "ann", "password": "[withheld]", "pin": "[withheld, changed]",
            "otp_secret": "[withheld]", "has_token": true, "input_tokens": 5,
            "database_url": "postgres://app:[withheld]@db.example/shop",
            "prefs": {
                "env": [{ "name": "DB_PASSWORD", "value": "[withheld]" }],
                "oauth": { "accessToken": "[withheld]" },
                "theme": "dark",
            },
            "mirrors": ["https://a:[withheld]@one.example"], "reset_token": null,
        });
        assert_eq!(tried["after"][0], after);
        assert_no_secret(&tried);
        assert_has(&notes(&tried), &["withheld"]);
        for query in [
            "DELETE FROM users",
            "INSERT INTO users (id, password) SELECT 9, password FROM users LIMIT 1",
            "UPDATE settings SET name = 'old' WHERE name ~ 'smtp'",
            "UPDATE public.api_keys SET id = 2",
        ] {
            assert_no_secret(&dry(query).await);
        }
        let plain = dry("DELETE FROM settings WHERE name = 'theme'").await;
        assert_eq!(plain["before"][0]["value"], "dark");
        assert!(!notes(&plain).contains("withheld"));
        db.execute("ALTER TABLE api_keys ADD CHECK (id > 0)").await;
        for (query, row) in [
            ("UPDATE users SET id = NULL", "([withheld])"),
            ("UPDATE api_keys SET id = 0", "(0, [withheld])"),
            ("UPDATE settings SET name = NULL WHERE name = 'look'", "(null, dark)"),
        ] {
            for (tool, arguments) in [
                ("execute_sql", json!({ "query": query, "dry_run": true })),
                ("execute_sql", json!({ "query": query })),
                ("apply_migration", json!({ "name": "m", "sql": query })),
            ] {
                assert_has(
                    &server.error(tool, arguments).await,
                    &[&format!("Failing row contains {row}")],
                );
            }
        }
        let asked = dry("DELETE FROM users RETURNING password").await;
        assert_eq!(asked["rows"][0]["password"], SECRET);
    });
}

#[test]
fn a_profile_and_a_search_show_all_of_a_value_but_its_secret() {
    on_direct_servers(async |db| {
        db.execute(FIXTURE).await;
        let server = db.server();
        for _ in ["sample", "pg_stats"] {
            let mut all = String::new();
            for table in ["users", "settings", "api_keys"] {
                let profile = server.json("profile_table", json!({ "table": table })).await;
                assert_no_secret(&profile);
                all += &profile.to_string();
            }
            assert_has(&all, &["postgres://app:[withheld]@db.example/shop", r#""value":"dark""#]);
            db.execute("ANALYZE").await;
        }
        let find = async |text: &str| {
            server.json("find_value", json!({ "text": text, "seconds": 15 })).await["matches"]
                .take()
        };
        assert_eq!(find(SECRET).await, json!([]));
        assert_eq!(
            find("db.example").await[0]["value"],
            "postgres://app:[withheld]@db.example/shop"
        );
        assert_has(&find("dark").await.to_string(), &["public.settings", "$.theme"]);
    });
}

#[test]
fn a_description_withholds_the_secrets_in_its_strings() {
    on_direct_servers(async |db| {
        db.execute(
            r#"CREATE FUNCTION hook() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN END';
               CREATE TABLE t (token text CHECK (token <> 'none'), link text DEFAULT 'amqp://a:hunter2@h');
               CREATE TRIGGER hook AFTER INSERT ON t EXECUTE FUNCTION hook('{"Authorization": "Bearer hunter2"}');
               CREATE VIEW far AS SELECT length('host=h password=hunter2 port=1');
               CREATE FOREIGN DATA WRAPPER w; CREATE SERVER s FOREIGN DATA WRAPPER w;
               CREATE FOREIGN TABLE f () SERVER s
                 OPTIONS ("privateKey" 'hunter2', jwt 'hunter2', uri 'https://h/?sig=hunter2', key 'true', table_name 'tokens')"#,
        )
        .await;
        let mut all = String::new();
        for table in ["t", "far", "f"] {
            let description = db.server().json("describe_table", json!({ "table": table })).await;
            assert_no_secret(&description);
            all += &description.to_string();
        }
        assert_has(&all, &["'none'", "amqp://a:[withheld]@h", "password=[withheld] port=1"]);
        let definition = db.server().json("get_definition", json!({ "name": "f" })).await;
        assert_no_secret(&definition);
        assert_has(&definition.to_string(), &["'true'", "'tokens'"]);
    });
}

#[test]
fn the_log_and_the_activity_report_mask_alike() {
    on_direct_servers(async |db| {
        db.execute(FIXTURE).await;
        let server = db.admin().with("AUDIT_SQL", "true");
        let other = db.connect().await;
        for query in [
            "UPDATE users SET reset_token = 'hunter2', name = 'bo'",
            "INSERT INTO users (id, password, name) VALUES (4, 'hunter2', 'bo')",
            "UPDATE users SET name = 'bo', database_url = 'mysql://a:hunter2@h'",
        ] {
            let masked = query.replace(SECRET, "[withheld]");
            server.json("execute_sql", json!({ "query": query, "dry_run": true })).await;
            assert_eq!(server.host.log.borrow().last().unwrap()["sql"], masked);

            other.batch_execute("BEGIN").await.unwrap();
            other.batch_execute(query).await.unwrap();
            let waiting = async {
                db.eventually("SELECT count(*) > 0 FROM pg_locks WHERE NOT granted AND relation = 'users'::regclass").await;
                let activity = server.json("get_activity", json!({})).await;
                other.batch_execute("ROLLBACK").await.unwrap();
                activity
            };
            let (activity, ()) = tokio::join!(waiting, db.execute("BEGIN; LOCK users; COMMIT"));
            assert_no_secret(&activity);
            assert_has(&activity.to_string(), &[&masked]);
        }
    });
}
