//! What is kept is what the write really changed, though others write meanwhile.

use futures::future::join;

use super::{FAMILY, write};
use crate::support::{Database, on_direct_servers};

const ALL: &str = "SELECT concat((SELECT array_agg(p ORDER BY id) FROM parents p), (SELECT array_agg(c ORDER BY id) FROM children c))";

async fn until_one_waits(db: &Database) {
    db.eventually("SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'").await;
}

#[test]
fn an_undo_leaves_what_another_session_committed_while_the_write_waited() {
    let rename = "UPDATE parents SET name = 'theirs' WHERE id = 2";
    let adopt = "INSERT INTO children VALUES (9, 2, 'late')";
    let merge = |action| {
        format!(
            "MERGE INTO parents USING (VALUES (1), (2)) s(n) ON id = n WHEN MATCHED THEN {action}"
        )
    };
    let cases = [
        (rename, "UPDATE parents SET name = name || '!'".to_owned()),
        (rename, "UPDATE parents p SET name = c.name FROM children c WHERE c.parent = p.id".into()),
        (rename, "UPDATE parents SET name = 'ours' WHERE name LIKE 'p%'".into()),
        (rename, "DELETE FROM parents".into()),
        (rename, merge("UPDATE SET name = 'ours'")),
        (
            "DELETE FROM parents WHERE id = 2",
            merge("UPDATE SET name = 'ours' WHEN NOT MATCHED THEN INSERT VALUES (n)"),
        ),
        (
            "INSERT INTO parents VALUES (7, 'theirs')",
            "INSERT INTO parents VALUES (7), (8) ON CONFLICT (id) DO UPDATE SET name = 'ours'"
                .into(),
        ),
        (adopt, "DELETE FROM parents WHERE id < 3".into()),
        (adopt, merge("DELETE")),
        (
            "UPDATE children SET name = 'theirs' WHERE id = 2",
            "DELETE FROM parents WHERE id < 3".into(),
        ),
    ];
    on_direct_servers(async |db| {
        let (server, other) = (db.admin(), db.connect().await);
        for (theirs, ours) in &cases {
            db.execute(&format!("DROP TABLE IF EXISTS parents, children; {FAMILY}")).await;
            other.batch_execute(&format!("BEGIN; {theirs}")).await.unwrap();
            let expected: String = other.query_one(ALL, &[]).await.unwrap().get(0);
            let commit = async {
                until_one_waits(db).await;
                other.batch_execute("COMMIT").await.unwrap();
            };
            let (id, ()) = join(write(&server, ours), commit).await;
            server.json("undo_write", id).await;
            assert_eq!(db.value(ALL).await, expected, "{theirs}; {ours}");
        }
    });
}

#[test]
fn a_child_that_comes_while_the_undo_waits_is_not_deleted() {
    on_direct_servers(async |db| {
        db.execute(FAMILY).await;
        let (server, other) = (db.admin(), db.connect().await);
        let id = write(&server, "INSERT INTO parents VALUES (7)").await;
        other.batch_execute("BEGIN; INSERT INTO children VALUES (9, 7)").await.unwrap();
        let commit = async {
            until_one_waits(db).await;
            other.batch_execute("COMMIT").await.unwrap();
        };
        assert!(
            join(server.error("undo_write", id), commit).await.0.contains("(id)=(9) refers to (7)")
        );
        assert_eq!(db.value("SELECT parent FROM children WHERE id = 9").await, "7");
    });
}

#[test]
fn first_writes_at_once_are_all_kept_and_two_undos_at_once_run_once() {
    on_direct_servers(async |db| {
        db.execute(FAMILY).await;
        let (server, before) = (db.admin(), db.value(ALL).await);
        let (first, second) = join(
            write(&server, "DELETE FROM parents WHERE id = 1"),
            write(&server, "DELETE FROM parents WHERE id = 2"),
        )
        .await;
        let (one, other) =
            join(server.call("undo_write", first.clone()), server.call("undo_write", first)).await;
        assert_ne!(one["isError"], other["isError"]);
        server.json("undo_write", second).await;
        assert_eq!(db.value(ALL).await, before);
    });
}

#[test]
fn no_table_gets_a_stronger_lock_than_the_write_takes() {
    on_direct_servers(async |db| {
        db.execute(FAMILY).await;
        let (server, other) = (db.admin(), db.connect().await);
        other.batch_execute("BEGIN; LOCK parents, children IN SHARE UPDATE EXCLUSIVE MODE; LOCK parents, children IN ROW EXCLUSIVE MODE").await.unwrap();
        server
            .json(
                "undo_write",
                write(&server, "UPDATE parents SET name = ''; DELETE FROM parents").await,
            )
            .await;
        assert_eq!(db.value("SELECT count(*) FROM children").await, "3");
    });
}
