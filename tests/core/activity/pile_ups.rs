//! Connections that queue behind an ALTER, which itself waits for an old transaction.

use serde_json::{Value, json};
use tokio_postgres::Client;

use super::{TOOL, monitor, session, waiter};
use crate::support::{Database, assert_has, on_direct_servers};

const QUEUE_IS_EMPTY: &str = "SELECT NOT EXISTS (SELECT FROM pg_locks
    WHERE relation = 'orders'::regclass AND NOT granted AND database =
      (SELECT oid FROM pg_database WHERE datname = current_database()))";

async fn readers(db: &Database, count: usize) {
    for id in 0..count {
        waiter(db, "", &format!("SELECT FROM orders WHERE id = {id}")).await;
    }
}

async fn pid_of(client: &Client) -> i32 {
    client.query_one("SELECT pg_backend_pid()", &[]).await.unwrap().get(0)
}

/// Gives the function that the verdict offers first.
fn first_offer(result: &Value) -> &str {
    let offer = result["verdict"].as_str().unwrap().split("SELECT pg_").nth(1).unwrap();
    offer.split('_').next().unwrap()
}

#[test]
fn cancelling_the_alter_frees_the_queue_and_like_waiters_are_one_line() {
    on_direct_servers(async |db| {
        db.execute("CREATE TABLE orders (id int)").await;
        let (holder, _) = session(db, "BEGIN; INSERT INTO orders VALUES (1)").await;
        let alter = waiter(db, "", "ALTER TABLE orders ADD note text").await;
        readers(db, 6).await;
        let writer = waiter(db, "", "DELETE FROM orders").await;

        let server = monitor(db).await;
        let result = server.json(TOOL, json!({})).await;
        assert_eq!(first_offer(&result), "cancel");
        assert_has(
            result["verdict"].as_str().unwrap(),
            &[
                &format!(
                    "connections, 7 wait only because pid {alter} (ALTER TABLE orders ADD note"
                ),
                "is queued for AccessExclusiveLock on public.orders",
                "This login may not.",
            ],
        );
        assert_eq!(result["activity"].as_array().unwrap().len(), 9);
        let markdown = server.text(TOOL, json!({})).await;
        assert_eq!(markdown.matches("SELECT FROM orders").count(), 1, "{markdown}");
        assert_has(&markdown, &[" and 5 like it|", &format!("\n|{writer}|")]);

        // A second try at the same migration would keep the queue standing.
        let again = waiter(db, "", "ALTER TABLE orders ADD note text").await;
        readers(db, 1).await;
        let pile_up = &server.json(TOOL, json!({})).await["pile_up"];
        assert_eq!(pile_up["queued_pids"], json!([alter, again]));
        assert_eq!(pile_up["waiting_behind"], 8);
        db.execute(pile_up["end_with"].as_str().unwrap()).await;
        db.eventually(QUEUE_IS_EMPTY).await;
        holder.batch_execute("COMMIT").await.unwrap();
        db.eventually("SELECT count(*) = 1 FROM orders").await;
    });
}

#[test]
fn nothing_is_to_be_cancelled_where_that_would_free_no_one() {
    on_direct_servers(async |db| {
        db.execute("CREATE TABLE orders (id int)").await;
        let server = monitor(db).await;
        let (holder, _) = session(db, "BEGIN; TABLE orders").await;
        waiter(db, "", "ALTER TABLE orders ADD note text").await;
        assert_eq!(server.json(TOOL, json!({})).await["pile_up"], Value::Null);

        // The readers would still wait for the root's own lock.
        holder.batch_execute("LOCK orders").await.unwrap();
        readers(db, 3).await;
        let result = server.json(TOOL, json!({})).await;
        assert_eq!((&result["pile_up"], first_offer(&result)), (&Value::Null, "terminate"));
    });
}

#[test]
fn what_this_login_may_do_comes_first() {
    on_direct_servers(async |db| {
        let (app, deploy) = (db.role("app", "").await, db.role("deploy", "").await);
        db.execute(&format!(
            "CREATE TABLE orders (id int); ALTER TABLE orders OWNER TO {deploy};
             GRANT SELECT ON orders TO {app}"
        ))
        .await;
        let holder = db.connect_as(&app).await;
        holder.batch_execute("BEGIN; TABLE orders").await.unwrap();
        let migration = db.connect_as(&deploy).await;
        let alter = pid_of(&migration).await;
        tokio::spawn(async move { migration.batch_execute("ALTER TABLE orders ADD n int").await });
        db.eventually(&format!("SELECT pg_blocking_pids({alter}) <> '{{}}'")).await;
        readers(db, 1).await;

        let mut offers = Vec::new();
        for login in [&deploy, &app] {
            let result = db.server_as(login).json(TOOL, json!({})).await;
            let (root, pile_up) = (&result["blocking_roots"][0], &result["pile_up"]);
            assert_eq!(root["this_login_may"], login == &app);
            assert_eq!(pile_up["this_login_may"], login == &deploy);
            assert_eq!(first_offer(&result), if login == &app { "terminate" } else { "cancel" });
            offers.push(pile_up["end_with"].as_str().unwrap().to_owned());
        }
        assert!(db.connect_as(&app).await.batch_execute(&offers[1]).await.is_err());
        db.connect_as(&deploy).await.batch_execute(&offers[0]).await.unwrap();
        db.eventually(QUEUE_IS_EMPTY).await;
    });
}
