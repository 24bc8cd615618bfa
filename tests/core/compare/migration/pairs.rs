//! The schemas before and after each test script are a pair, which is migrated in both directions.

use ntl_postgres_mcp_server::sql::{statements, tokens};
use serde_json::json;

use super::{
    super::pg_dump::{CHANGES, changes, major},
    SEEM_LARGE, migrate,
};
use crate::{
    review::{self, cases},
    support::{Database, on_direct_servers, stable_dump},
};

/// To save time, this many scripts make one pair, unless `MIGRATE_EACH_ALONE` is set.
const SCRIPTS_IN_PAIR: usize = 40;

/// A script may fill its new column, which no migration can. The property test has the rows.
const EMPTY_TABLES: &str = "
    SET session_replication_role = replica;
    DO $$ BEGIN EXECUTE coalesce((SELECT 'TRUNCATE ' || string_agg(oid::regclass::text, ', ')
                                  FROM pg_class WHERE relkind IN ('r', 'p') AND oid > 16383 AND relpersistence <> 't'), ''); END $$";

/// No statement makes a column that a child has of its own into one that it only inherits.
const ONE_WAY: [&str; 2] =
    ["ALTER TABLE ONLY animals DROP name", "ALTER TABLE dogs NO INHERIT animals"];

/// `ONLY_SCRIPTS_WITH` picks the scripts that have some text.
fn is_chosen(sql: &str) -> bool {
    std::env::var("ONLY_SCRIPTS_WITH").ok().is_none_or(|part| sql.contains(&part))
}

fn together() -> usize {
    if std::env::var_os("MIGRATE_EACH_ALONE").is_some() { 1 } else { SCRIPTS_IN_PAIR }
}

/// Gives what went wrong between `before`, whose dump is given, and `after`, which is changed back.
async fn both_ways(before: &Database, dump: &str, after: &Database, title: &str) -> Vec<String> {
    let changed = stable_dump(after, &["-s"]).await;
    if changed == dump {
        return Vec::new();
    }
    let work = before.copy().await;
    let forth = migrate(&work, after, &changed, json!({})).await;
    work.remove().await;
    let back = migrate(after, before, dump, json!({})).await;
    let faults = [("to", forth), ("from", back)].into_iter();
    faults
        .filter_map(|(way, outcome)| Some(format!("=== {way} {title}\n{}", outcome.err()?)))
        .collect()
}

/// A script that fails after others is tried again at the start of a later pair. One that fails there makes no pair.
async fn judge(db: &Database, mut scripts: Vec<String>) {
    db.execute(EMPTY_TABLES).await;
    let (dump, mut faults, mut ran) = (stable_dump(db, &["-s"]).await, Vec::new(), 0);
    scripts.retain(|sql| is_chosen(sql) && !ONE_WAY.contains(&sql.as_str()));
    // A dump names a foreign key's own triggers by their oids, if some are switched off.
    scripts.retain(|sql| !sql.contains("DISABLE TRIGGER ALL"));
    // Most scripts call their new object x, and could not share a pair under that name.
    for (number, sql) in scripts.iter_mut().enumerate() {
        let ends: Vec<usize> =
            tokens(sql).filter(|token| token.text == "x").map(|token| token.end()).collect();
        ends.into_iter().rev().for_each(|end| sql.insert_str(end, &number.to_string()));
    }
    while !scripts.is_empty() {
        let (after, mut applied, mut later) = (db.copy().await, Vec::new(), Vec::new());
        for sql in scripts {
            if applied.len() == together() {
                later.push(sql);
                continue;
            }
            let client = after.connect().await;
            match client.batch_execute(&sql).await {
                Ok(()) => applied.push(sql),
                Err(_) if applied.is_empty() => {}
                Err(_) => later.push(sql),
            }
        }
        after.execute(EMPTY_TABLES).await;
        ran += applied.len();
        faults.extend(both_ways(db, &dump, &after, &applied.join("; ")).await);
        after.remove().await;
        scripts = later;
    }
    assert!(
        ran > 0 && faults.is_empty(),
        "on {}, {} of {ran}:\n{}",
        major(db).await,
        faults.len(),
        faults.join("\n")
    );
}

fn of_review(files: &[&'static str]) {
    on_direct_servers(async |db| {
        db.execute(review::FIXTURE).await;
        let version = major(db).await;
        let scripts = files
            .iter()
            .flat_map(|file| cases(file, version))
            .filter(|case| !case.is_marked("fails"));
        judge(db, scripts.map(|case| case.sql.into()).collect()).await;
    });
}

#[test]
fn the_reviews_scripts_on_columns_and_tables() {
    of_review(&[include_str!("../../review/columns.sql"), include_str!("../../review/tables.sql")]);
}

#[test]
fn the_reviews_other_scripts() {
    of_review(&[
        include_str!("../../review/objects.sql"),
        include_str!("../../review/scripts.sql"),
        include_str!("../../review/safer.sql"),
    ]);
}

#[test]
fn the_reviews_scripts_on_meaning() {
    on_direct_servers(async |db| {
        let reader = review::meaning::set_up(db).await;
        let files = [
            include_str!("../../review/meaning/code.sql"),
            include_str!("../../review/meaning/refusals.sql"),
            include_str!("../../review/meaning/replication.sql"),
            include_str!("../../review/meaning/rights.sql"),
            include_str!("../../review/meaning/values.sql"),
        ];
        let lines = files
            .iter()
            .flat_map(|file| file.lines())
            .filter(|line| !line.is_empty() && !line.trim_start().starts_with("--"));
        judge(db, lines.map(|line| line.replace("{reader}", &reader)).collect()).await;
    });
}

#[test]
fn the_comparisons_changes() {
    on_direct_servers(async |db| {
        let (version, mut faults) = (major(db).await, Vec::new());
        for paragraph in CHANGES.split("\n\n") {
            // A database with a subscription can be neither copied nor dropped.
            let all = changes(paragraph, version)
                .map(|change| change.sql)
                .filter(|sql| !sql.contains("SUBSCRIPTION"));
            for scripts in all.collect::<Vec<_>>().chunks(together()) {
                let (dump, after) = (stable_dump(db, &["-s"]).await, db.copy().await);
                for sql in scripts {
                    after.execute(sql).await;
                }
                faults.extend(both_ways(db, &dump, &after, &scripts.join("; ")).await);
                after.remove().await;
                for sql in scripts {
                    db.execute(sql).await;
                }
            }
        }
        assert!(faults.is_empty(), "on {version}, {}:\n{}", faults.len(), faults.join("\n"));
    });
}

#[test]
fn changes_that_are_hard_to_order() {
    judge_cases("");
}

#[test]
fn the_same_changes_on_tables_that_count_as_large() {
    judge_cases(SEEM_LARGE);
}

fn judge_cases(at_last: &str) {
    on_direct_servers(async |db| {
        let (version, role, other) =
            (major(db).await, db.role("role", "").await, db.role("other", "").await);
        let file = include_str!("cases.sql").replace("{role}", &role).replace("{other}", &other);
        let is_for_version = |case: &&str| {
            case.lines()
                .next()
                .unwrap()
                .strip_prefix("-- ")
                .is_none_or(|since| since.parse::<u32>().unwrap() <= version)
        };
        let all: Vec<(usize, &str)> = (1..)
            .zip(file.split("\n\n").skip(1).filter(is_for_version))
            .filter(|(_, case)| is_chosen(case))
            .collect();
        let mut faults = Vec::new();
        for cases in all.chunks(together().min(15)) {
            let apply = async |to: &Database, is_change: bool| {
                for (number, case) in cases {
                    let client = to.connect().await;
                    let start = format!(
                        "CREATE SCHEMA IF NOT EXISTS s{number}; SET search_path = s{number}"
                    );
                    let lines = case.lines().filter(|line| line.starts_with("  ") == is_change);
                    let own = lines
                        .collect::<Vec<_>>()
                        .join("\n")
                        .replace("{schema}", &format!("s{number}"));
                    for sql in [&*start].into_iter().chain(statements(&own).map(|one| one.text)) {
                        client
                            .batch_execute(sql)
                            .await
                            .unwrap_or_else(|error| panic!("{sql}: {error:?}"));
                    }
                }
            };
            let before = db.copy().await;
            apply(&before, false).await;
            let (dump, after) = (stable_dump(&before, &["-s"]).await, before.copy().await);
            apply(&after, true).await;
            futures::join!(before.execute(at_last), after.execute(at_last));
            faults.extend(both_ways(&before, &dump, &after, cases[0].1).await);
            futures::join!(before.remove(), after.remove());
        }
        assert!(faults.is_empty(), "on {version}, {}:\n{}", faults.len(), faults.join("\n"));
    });
}
