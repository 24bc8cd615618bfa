//! Postgres runs each statement, and its locks, files and counters say whether the review was right.

use std::collections::BTreeMap;

use serde_json::Value;
use tokio_postgres::Client;

use super::{Case, cases, on_each_version, review};

const LOCKS: [&str; 8] = [
    "AccessShareLock",
    "RowShareLock",
    "RowExclusiveLock",
    "ShareUpdateExclusiveLock",
    "ShareLock",
    "ShareRowExclusiveLock",
    "ExclusiveLock",
    "AccessExclusiveLock",
];

/// A table that exists before a case.
pub struct Table {
    oid: u32,
    name: String,
    rows: i64,
}

#[derive(Default)]
struct State {
    locks: Vec<usize>,
    file: Option<u32>,
    read_in_order: i64,
    read_by_index: i64,
}

pub async fn tables(client: &Client) -> Vec<Table> {
    let sql = "SELECT oid, relnamespace::regnamespace || '.' || quote_ident(relname), relkind IN ('r', 'm') FROM pg_class
               WHERE oid > 16383 AND relkind IN ('r', 'p', 'v', 'm')";
    let mut tables = Vec::new();
    for row in client.query(sql, &[]).await.unwrap() {
        let name: String = row.get(1);
        let count = format!("SELECT count(*) FROM ONLY {name}");
        let rows = if row.get(2) { client.query_one(&count, &[]).await.unwrap().get(0) } else { 0 };
        tables.push(Table { oid: row.get(0), name, rows });
    }
    tables
}

async fn states(client: &Client, tables: &[Table]) -> Vec<State> {
    let sql = "WITH held AS MATERIALIZED (SELECT relation, mode FROM pg_catalog.pg_locks WHERE pid = pg_backend_pid())
               SELECT ARRAY(SELECT mode FROM held WHERE relation = t), (SELECT relfilenode FROM pg_class WHERE oid = t),
                      pg_stat_get_xact_tuples_returned(t),
                      (SELECT coalesce(sum(pg_stat_get_xact_tuples_returned(indexrelid)), 0)::int8 FROM pg_index WHERE indrelid = t)
               FROM unnest($1::oid[]) t";
    let oids: Vec<u32> = tables.iter().map(|table| table.oid).collect();
    let rows = client.query(sql, &[&oids]).await.unwrap();
    let state = |row: &tokio_postgres::Row| State {
        locks: row
            .get::<_, Vec<&str>>(0)
            .iter()
            .filter_map(|mode| LOCKS.iter().position(|lock| lock == mode))
            .collect(),
        file: row.get(1),
        read_in_order: row.get(2),
        read_by_index: row.get(3),
    };
    rows.iter().map(state).collect()
}

/// Runs `sql` in the open transaction. Returns how the prediction differs, or Postgres's error.
pub async fn differences(
    client: &Client,
    tables: &[Table],
    sql: &str,
    predicted: &Value,
) -> Result<Vec<String>, String> {
    let before = states(client, tables).await;
    client
        .batch_execute(sql)
        .await
        .map_err(|error| error.as_db_error().unwrap().message().to_owned())?;
    let after = states(client, tables).await;
    let listed = predicted["tables"].as_array().unwrap().iter();
    let mut listed: BTreeMap<&str, &Value> =
        listed.map(|table| (table["table"].as_str().unwrap(), table)).collect();
    let mut found = Vec::new();
    for ((table, before), after) in tables.iter().zip(before).zip(after) {
        let said = listed.remove(table.name.as_str()).unwrap_or(&Value::Null);
        let lock = LOCKS.iter().position(|lock| said["lock"] == *lock);
        let taken = after.locks.iter().copied().filter(|lock| !before.locks.contains(lock)).max();
        // A lock that an earlier statement took leaves no trace when it is taken again.
        let is_hidden = lock > taken && lock.is_some_and(|lock| before.locks.contains(&lock));
        if lock != taken && !is_hidden {
            found.push(format!(
                "{} takes {:?}, not {}",
                table.name,
                taken.map(|lock| LOCKS[lock]),
                said["lock"]
            ));
        }
        let rewrites = after.file.is_some() && after.file != before.file;
        if rewrites != (said["rewrites"] == true) {
            found.push(format!("{} rewrites: {rewrites}", table.name));
        }
        let read = (after.read_in_order - before.read_in_order)
            .max(after.read_by_index - before.read_by_index);
        // No counter sees a sample. A join may stop early, as a guess allows for.
        let is_uncounted = sql.starts_with("ANALYZE") || table.rows == 0;
        let is_excused = said["scans_is_guess"] == true
            && said["scans"] == true
            && (sql.starts_with("ALTER") || table.rows < 50);
        if (read >= table.rows) != (said["scans"] == true) && !is_uncounted && !is_excused {
            found.push(format!("{} has {read} of {} rows read", table.name, table.rows));
        }
    }
    found.extend(listed.keys().map(|name| format!("{name} does not exist")));
    Ok(found)
}

async fn faults(
    client: &Client,
    tables: &[Table],
    case: &Case<'_>,
    predictions: &[Value],
) -> Vec<String> {
    let (steps, mut faults) = (case.statements(), Vec::new());
    client.batch_execute("BEGIN").await.unwrap();
    for (place, (sql, predicted)) in steps.iter().zip(predictions).enumerate() {
        let is_marked = |word| place + 1 == steps.len() && case.is_marked(word);
        let mut own = match differences(client, tables, sql, predicted).await {
            Ok(_) if is_marked("fails") => vec!["it does not fail".into()],
            Ok(differences) => differences,
            Err(_) if is_marked("fails") => Vec::new(),
            Err(error) => vec![error],
        };
        if (predicted["verdict"] == "fails") != is_marked("fails") {
            own.push(format!("the verdict is {} {}", predicted["verdict"], predicted["fails"]));
        } else if !is_marked("fails") && predicted["unknown"].is_array() != is_marked("unknown") {
            own.push(format!("unknown is {}", predicted["unknown"]));
        }
        faults.extend(
            own.into_iter().map(|fault| format!("{}\n    {}: {fault}", case.sql, place + 1)),
        );
        if !faults.is_empty() {
            break;
        }
    }
    client.batch_execute("ROLLBACK").await.unwrap();
    faults
}

#[test]
fn postgres_does_what_was_predicted() {
    let files = [
        include_str!("columns.sql"),
        include_str!("tables.sql"),
        include_str!("objects.sql"),
        include_str!("scripts.sql"),
    ];
    let wrong = std::cell::RefCell::new(Vec::new());
    on_each_version(async |db, version| {
        let client = db.connect().await;
        let (tables, mut all) = (tables(&client).await, Vec::new());
        let cases: Vec<Case> = files.into_iter().flat_map(|file| cases(file, version)).collect();
        let server = db.server().with("MAX_OUTPUT_CHARS", "200000");
        // Several cases share a review, to save time. Alone, none gains by the names in another.
        let at_once = if std::env::var("REVIEW_EACH_ALONE").is_ok() { 1 } else { 20 };
        for batch in cases.chunks(at_once) {
            let script: String =
                batch.iter().map(|case| format!("{}; ROLLBACK TO s;\n", case.sql)).collect();
            let found = review(&server, &format!("SAVEPOINT s; {script}")).await;
            let predictions = found["statements"].as_array().unwrap()[1..]
                .split(|step| step["sql"] == "ROLLBACK TO s");
            assert_eq!(found["truncated"], false);
            for (case, predictions) in batch.iter().zip(predictions) {
                assert_eq!(case.statements().len(), predictions.len(), "{}", case.sql);
                all.extend(faults(&client, &tables, case, predictions).await);
            }
        }
        assert!(cases.len() > 400, "{}", cases.len());
        wrong.borrow_mut().extend(all.into_iter().map(|fault| format!("on {version}: {fault}")));
    });
    assert!(wrong.borrow().is_empty(), "{}", wrong.borrow().join("\n"));
}

/// These commit as they go, so the lock is seen while they wait for it.
#[test]
fn so_do_the_statements_that_refuse_a_transaction() {
    on_each_version(async |db, version| {
        let (holder, runner) = (db.connect().await, db.connect().await);
        let file = "CREATE INDEX CONCURRENTLY x ON plain (v)
            REINDEX INDEX CONCURRENTLY x
            REINDEX (CONCURRENTLY) TABLE plain -- from 14
            DROP INDEX CONCURRENTLY x
            VACUUM (ANALYZE) plain
            VACUUM FULL plain
            VACUUM (FULL false) plain
            ALTER TABLE events DETACH PARTITION events_1 CONCURRENTLY -- from 14";
        for Case { sql, .. } in cases(file, version) {
            let found = review(&db.server(), sql).await;
            let said = &found["statements"][0]["tables"][0];
            let table = said["table"].as_str().unwrap();
            assert!(
                crate::support::notes(&found).contains("cannot run inside a transaction"),
                "{found}"
            );
            let file = format!("SELECT relfilenode FROM pg_class WHERE oid = '{table}'::regclass");
            let before = db.value(&file).await;
            holder
                .batch_execute(&format!("BEGIN; LOCK ONLY {table} IN EXCLUSIVE MODE"))
                .await
                .unwrap();
            let watch = async {
                let awaited = format!(
                    "FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE relation = '{table}'::regclass AND NOT granted AND datname = current_database()"
                );
                db.eventually(&format!("SELECT count(*) > 0 {awaited}")).await;
                let lock = db.value(&format!("SELECT mode {awaited}")).await;
                holder.batch_execute("ROLLBACK").await.unwrap();
                lock
            };
            let (done, lock) = futures::join!(runner.batch_execute(sql), watch);
            done.unwrap();
            assert_eq!(said["lock"], lock, "{sql}");
            assert_eq!(said["rewrites"], db.value(&file).await != before, "{sql}");
        }
    });
}
