//! One database gets each statement and another its safer sequence. pg_dump must see no difference.

use serde_json::Value;

use super::{FIXTURE, cases, judge, on_each_version, review};
use crate::support::{Database, stable_dump};

#[test]
fn a_safer_sequence_blocks_less_and_gives_the_same_schema() {
    on_each_version(async |db, version| {
        let twin = Database::create(db.backend, db.pipeline).await;
        twin.execute(FIXTURE).await;
        let (client, server) = (db.connect().await, db.server());
        let mut faults = Vec::new();
        for case in cases(include_str!("safer.sql"), version) {
            twin.execute(case.sql).await;
            if case.is_marked("first") {
                db.execute(case.sql).await;
                continue;
            }
            let found = review(&server, case.sql).await;
            let Some(safer) = found["statements"][0]["safer"].as_str() else { panic!("{found}") };
            let tables = judge::tables(&client).await;
            let steps = review(&server, safer).await["statements"].take();
            for (sql, step) in safer.lines().zip(steps.as_array().unwrap()) {
                let is_slow = |table: &Value| {
                    table["scans"] == true && table["blocks"].as_str().unwrap().contains("writes")
                };
                let is_refresh = sql.starts_with("REFRESH");
                assert!(
                    is_refresh || !step["tables"].as_array().unwrap().iter().any(is_slow),
                    "{}: {step}",
                    case.sql
                );
                if sql.contains("CONCURRENTLY") && !is_refresh {
                    client
                        .batch_execute(sql)
                        .await
                        .unwrap_or_else(|error| panic!("{sql}: {error:?}"));
                    continue;
                }
                client.batch_execute("BEGIN").await.unwrap();
                let found = judge::differences(&client, &tables, sql, step)
                    .await
                    .unwrap_or_else(|error| panic!("{sql}: {error}"));
                faults.extend(found.into_iter().map(|fault| format!("{sql}: {fault}")));
                client.batch_execute("COMMIT").await.unwrap();
            }
        }
        let (ours, theirs) = (stable_dump(db, &["-s"]).await, stable_dump(&twin, &["-s"]).await);
        twin.remove().await;
        let changed = ours.lines().zip(theirs.lines()).find(|(ours, theirs)| ours != theirs);
        assert!(
            ours == theirs && faults.is_empty(),
            "on {version}: {changed:#?}\n{}",
            faults.join("\n")
        );
    });
}
