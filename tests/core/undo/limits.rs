//! Where nothing is kept, the reply says why, and what is kept does not stay.

use serde_json::json;

use super::{FAMILY, assert_same, data, unkept, write};
use crate::support::{Database, assert_has, notes, on_direct_servers, on_newest_server};

const STORE: &str = "ntl.mcp_undo$postgres";

async fn kept_rows(db: &Database) -> String {
    db.value(&format!("SELECT count(*) FROM {STORE}")).await
}

#[test]
fn a_write_that_cannot_be_kept_says_why_and_is_rolled_back_on_request() {
    on_direct_servers(async |db| {
        db.execute(FAMILY).await;
        db.execute(
            "CREATE TABLE loose (parent int REFERENCES parents ON DELETE CASCADE, n int UNIQUE); INSERT INTO loose VALUES (5, 1), (NULL, 2);
             CREATE VIEW v AS TABLE parents;
             CREATE TABLE base (id int PRIMARY KEY); CREATE TABLE heir (more int) INHERITS (base); INSERT INTO heir VALUES (1, 1);
             CREATE TABLE ruled (id int PRIMARY KEY); CREATE RULE also AS ON INSERT TO ruled DO ALSO NOTIFY x;
             CREATE FUNCTION rename_all() RETURNS void LANGUAGE sql AS 'UPDATE parents SET name = md5(name)'",
        )
        .await;
        let server = db.admin();
        for (query, why) in [
            ("UPDATE loose SET n = n + 10", "public.loose has no primary key"),
            ("DELETE FROM parents WHERE id = 5", "a foreign key changed rows of public.loose"),
            ("UPDATE v SET name = 'v'", "public.v is a view"),
            ("DELETE FROM base", "tables that inherit"),
            ("INSERT INTO ruled VALUES (1)", "has rules"),
            ("SELECT rename_all()", "through a function"),
            ("UPDATE parents SET name = 'd'; ALTER TABLE parents ADD more int", "this has ALTER"),
            ("DO $$BEGIN DELETE FROM children WHERE id = 1; END$$", "this has DO"),
            ("TRUNCATE children", "this has TRUNCATE"),
        ] {
            let before = data(db).await;
            assert_has(
                &server.error("execute_sql", json!({ "query": query, "undo": true })).await,
                &["rolled back", why],
            );
            assert_same(&data(db).await, &before, query);
            assert_has(&unkept(&server, query).await, &["cannot be undone", why]);
            assert_ne!(data(db).await, before, "{query}");
        }
        for query in ["SELECT 1", "DELETE FROM parents WHERE false"] {
            assert_eq!(
                notes(&server.json("execute_sql", json!({ "query": query, "undo": true })).await),
                ""
            );
        }
        assert_eq!(kept_rows(db).await, "0");
        // No row of the table without a key is reached this time.
        write(&server, "DELETE FROM parents WHERE id = 4").await;
    });
}

#[test]
fn the_limit_counts_cascades_and_a_write_over_it_leaves_nothing() {
    on_newest_server(async |db| {
        db.execute(&format!("{FAMILY}; DELETE FROM children; INSERT INTO children SELECT n, 1 FROM generate_series(1, 100000) n")).await;
        let server = db.admin();
        assert_has(
            &unkept(&server, "DELETE FROM parents WHERE id = 1").await,
            &["limit of 100000 rows"],
        );
        assert_has(
            &unkept(&server, "INSERT INTO parents SELECT generate_series(10, 110000)").await,
            &["limit of 100000 rows"],
        );
        assert_eq!(
            (kept_rows(db).await, db.value("SELECT count(*) FROM parents").await),
            ("0".into(), "109995".into())
        );
        let flights = async |query| {
            let before = server.host.flights.get();
            write(&server, query).await;
            server.host.flights.get() - before
        };
        assert_eq!(
            flights("UPDATE parents SET name = '' WHERE id = 2").await,
            flights("UPDATE parents SET name = '' WHERE id > 10000").await
        );
    });
}

#[test]
fn an_erasure_keeps_nothing_and_what_has_expired_is_deleted() {
    on_direct_servers(async |db| {
        db.execute(FAMILY).await;
        let erase = json!({ "query": "DELETE FROM parents WHERE id = 5", "undo": false });
        assert_eq!(db.admin().json("execute_sql", erase).await["undo_id"], json!(null));
        let off = db.admin().with("UNDO_HOURS", "0");
        assert_has(&unkept(&off, "DELETE FROM parents WHERE id = 4").await, &["UNDO_HOURS is 0"]);
        assert!(!off.rpc("tools/list", json!({})).await.body.to_string().contains("undo_write"));
        assert_eq!(db.value("SELECT to_regnamespace('ntl') IS NULL").await, "t");

        let server = db.admin().with("UNDO_HOURS", "2");
        let age = format!(
            "UPDATE {STORE} SET about = about || jsonb_build_object('written_at', now() - interval '121 minutes')"
        );
        let id = write(&server, "DELETE FROM parents WHERE id = 1").await;
        db.execute(&age).await;
        assert_has(&server.error("undo_write", id).await, &["forgotten after 2 hours"]);
        write(&server, "DELETE FROM children WHERE id = 2").await;
        assert_eq!(kept_rows(db).await, "2");
        db.execute(&age).await;
        assert_eq!(server.json("undo_write", json!({})).await["writes"], json!([]));
        assert_eq!(kept_rows(db).await, "0");
    });
}

#[test]
fn what_is_kept_counts_for_no_limit_and_shows_in_no_listing_or_publication() {
    on_direct_servers(async |db| {
        db.execute(&format!("{FAMILY}; CREATE PUBLICATION everything FOR ALL TABLES")).await;
        let server = db.admin();
        let limited =
            json!({ "query": "DELETE FROM parents WHERE id = 1", "max_affected_rows": 2 });
        assert!(server.json("execute_sql", limited).await["undo_id"].is_string());
        assert_eq!(
            db.value("SELECT count(*) FROM pg_publication_tables WHERE schemaname = 'ntl'").await,
            "0"
        );
        for (tool, arguments) in [
            ("list_tables", json!({ "search": "undo" })),
            ("find_value", json!({ "text": "p1" })),
            ("get_advisors", json!({})),
        ] {
            let text = server.text(tool, arguments).await;
            assert!(!text.contains("mcp_undo") && !text.contains(r"mcp\_undo"), "{text}");
        }
    });
}
