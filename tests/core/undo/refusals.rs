//! An undo that would touch what is not the write's own does nothing.

use super::{FAMILY, assert_same, data, write};
use crate::support::{assert_has, on_direct_servers};

#[test]
fn rows_that_changed_or_gained_children_since_are_named() {
    on_direct_servers(async |db| {
        let server = db.admin();
        for (ours, theirs, expected) in [
            (
                "UPDATE parents SET name = 'x'",
                "UPDATE parents SET name = 'y' WHERE id = 4",
                "(id)=(4) differs in name",
            ),
            (
                "UPDATE parents SET name = 'x'",
                "DELETE FROM parents WHERE id = 5",
                "(id)=(5) is missing",
            ),
            (
                "DELETE FROM parents WHERE id < 3",
                "INSERT INTO parents VALUES (2)",
                "(id)=(2) is there",
            ),
            (
                "INSERT INTO parents VALUES (7), (8)",
                "INSERT INTO children VALUES (9, 8)",
                "public.children: (id)=(9) refers to (8) in public.parents",
            ),
            (
                "UPDATE parents SET id = 7 WHERE id = 5",
                "INSERT INTO children VALUES (9, 7)",
                "(id)=(9) refers to (7)",
            ),
            (
                "DELETE FROM children WHERE id = 1",
                "DELETE FROM parents WHERE id = 1",
                "Key (parent)=(1)",
            ),
            (
                "DELETE FROM parents WHERE id = 1",
                "CREATE UNIQUE INDEX ON parents (name); UPDATE parents SET name = 'p1' WHERE id = 2",
                "Key (name)=(p1)",
            ),
            (
                "DELETE FROM parents",
                "ALTER TABLE children DROP name, ADD note text",
                "public.children has been dropped or renamed, or its columns",
            ),
            ("DELETE FROM parents", "DROP TABLE children", "public.children has been dropped"),
        ] {
            db.execute(&format!("DROP TABLE IF EXISTS parents, children; {FAMILY}")).await;
            let id = write(&server, ours).await;
            db.execute(theirs).await;
            let before = data(db).await;
            assert_has(&server.error("undo_write", id).await, &[expected]);
            assert_same(&data(db).await, &before, theirs);
        }
    });
}

#[test]
fn an_earlier_write_can_be_undone_once_the_later_one_is_and_in_any_time_zone() {
    on_direct_servers(async |db| {
        db.execute("CREATE TABLE t (id int PRIMARY KEY, at timestamptz); INSERT INTO t VALUES (1, '2020-01-01')").await;
        let (tokyo, lima) = (
            db.admin().with("TIME_ZONE", "Asia/Tokyo"),
            db.admin().with("TIME_ZONE", "America/Lima"),
        );
        let before = data(db).await;
        let first = write(&tokyo, "UPDATE t SET at = now()").await;
        let second = write(&tokyo, "UPDATE t SET at = at + '1 day'").await;
        assert_has(&lima.error("undo_write", first.clone()).await, &["undo that one first"]);
        lima.json("undo_write", second).await;
        lima.json("undo_write", first).await;
        assert_same(&data(db).await, &before, "after both");
    });
}

#[test]
fn a_key_that_is_a_secret_is_withheld() {
    on_direct_servers(async |db| {
        db.execute("CREATE TABLE sessions (api_key text PRIMARY KEY, n int); INSERT INTO sessions VALUES ('hunter2hunter2', 1)").await;
        let server = db.admin();
        let id = write(&server, "UPDATE sessions SET n = 2 WHERE api_key = 'hunter2hunter2'").await;
        let preview =
            server.text("undo_write", serde_json::json!({ "id": id["id"], "dry_run": true })).await;
        db.execute("UPDATE sessions SET n = 3").await;
        for text in [
            preview,
            server.error("undo_write", id).await,
            server.text("undo_write", serde_json::json!({})).await,
        ] {
            assert!(!text.contains("hunter2"), "{text}");
        }
    });
}
