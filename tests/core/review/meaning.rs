//! What a change means for rights, stored results, callers and replication. Postgres runs each
//! script, and a probe before and after it says whether the review was right.

use serde_json::Value;
use tokio_postgres::{Client, SimpleQueryMessage};

use super::{review, version_of};
use crate::support::{Database, assert_has, on_direct_servers, stable_dump};

const FIXTURE: &str = include_str!("meaning/fixture.sql");

/// Returns the name of the role that the files call `{reader}`.
pub async fn set_up(db: &Database) -> String {
    let reader = db.role("clerk", "").await;
    db.execute(&FIXTURE.replace("{reader}", &reader)).await;
    reader
}

/// The probe's values or its error after `script`, of which nothing lasts. `Err` if the script fails.
async fn outcome(client: &Client, script: &str, probe: &str) -> Result<String, String> {
    let message = |error: tokio_postgres::Error| error.as_db_error().unwrap().message().to_owned();
    let ran =
        client.batch_execute(&format!("BEGIN; DISCARD PLANS; {script}")).await.map_err(message);
    let values = |message: &SimpleQueryMessage| match message {
        SimpleQueryMessage::Row(row) => {
            format!("{:?} ", (0..row.len()).map(|at| row.get(at)).collect::<Vec<_>>())
        }
        _ => String::new(),
    };
    let probed = client.simple_query(probe).await.map(|all| all.iter().map(values).collect());
    client.batch_execute("ROLLBACK").await.unwrap();
    ran.map(|()| probed.unwrap_or_else(|error| format!("error: {}", message(error))))
}

/// The strongest finding that is not about locks.
fn finding(found: &Value) -> &'static str {
    let steps = found["statements"].as_array().unwrap();
    let has = |field: &str| steps.iter().any(|step| step[field].is_array());
    let mut breaks = steps.iter().flat_map(|step| step["breaks"].as_array().unwrap());
    let findings = [
        (has("fails"), "fails"),
        (breaks.any(|broken| broken["mended_later"] != true), "breaks"),
        (has("loses_data"), "loses"),
        (has("unknown"), "unknown"),
        (found["summary"].to_string().contains("\"Changes: "), "changes"),
    ];
    findings.into_iter().find(|(holds, _)| *holds).map_or("keeps", |(_, word)| word)
}

/// A case is a script on one line. The next has the finding, words that the review must say, and a
/// probe, with ` | ` between them. The finding may follow `from 17` or `before 17`, and the words `never`.
fn judge(file: &str) {
    let wrong = std::cell::RefCell::new(Vec::new());
    on_direct_servers(async |db| {
        let (reader, version, server) = (set_up(db).await, version_of(db).await, db.server());
        let file = file.replace("{reader}", &reader);
        let lines: Vec<&str> =
            file.lines().filter(|line| !line.is_empty() && !line.starts_with("--")).collect();
        assert!(lines.len() > 20 && lines.len().is_multiple_of(2));
        let client = db.connect().await;
        for pair in lines.chunks(2) {
            let mut parts = pair[1].trim().strip_prefix("-- ").unwrap().split(" | ");
            let (script, marks) = (pair[0], parts.next().unwrap().split(' ').collect::<Vec<_>>());
            let (words, probe) =
                (parts.next().unwrap_or_default().trim(), parts.next().unwrap_or("SELECT"));
            if !super::is_for_version(&marks, version) {
                continue;
            }
            let (expected, found) = (*marks.last().unwrap(), review(&server, script).await);
            let (before, after) =
                (outcome(&client, "", probe).await.unwrap(), outcome(&client, script, probe).await);
            let is_borne_out = match (expected, &after) {
                ("fails", after) => after.is_err(),
                (_, Err(_)) => false,
                ("keeps", Ok(after)) => *after == before,
                (_, Ok(after)) => *after != before,
            };
            let said = found["statements"].to_string();
            let is_said = words
                .strip_prefix("never ")
                .map_or(said.contains(words), |words| !said.contains(words));
            if !is_borne_out {
                wrong.borrow_mut().push(format!(
                    "on {version}: {script}\n    Postgres: {before} and then {after:?}"
                ));
            } else if finding(&found) != expected || !is_said {
                wrong.borrow_mut().push(format!(
                    "on {version}: {script}\n    not {expected} {words:?}, but {}",
                    findings_of(&found)
                ));
            }
        }
    });
    assert!(wrong.borrow().is_empty(), "{}", wrong.borrow().join("\n"));
}

fn findings_of(found: &Value) -> String {
    let steps = found["statements"].as_array().unwrap().iter();
    let fields = steps.flat_map(|step| {
        ["fails", "breaks", "loses_data", "unknown", "warnings"].map(|field| (field, &step[field]))
    });
    let found = fields.filter(|(_, list)| list.as_array().is_some_and(|list| !list.is_empty()));
    found.map(|(field, list)| format!("{field}: {list}")).collect::<Vec<_>>().join(" ")
}

#[test]
fn what_is_made_again_is_compared_with_what_it_was() {
    judge(include_str!("meaning/rights.sql"));
}

#[test]
fn code_and_stored_results_are_followed() {
    judge(include_str!("meaning/code.sql"));
}

#[test]
fn replication_is_followed() {
    judge(include_str!("meaning/replication.sql"));
}

#[test]
fn what_postgres_refuses_fails_and_what_it_takes_does_not() {
    judge(include_str!("meaning/refusals.sql"));
}

#[test]
fn values_and_sequences_are_followed() {
    judge(include_str!("meaning/values.sql"));
}

/// The SQL that the reasons of a statement's breaks say to add.
fn additions(statement: &Value) -> String {
    let reasons = statement["breaks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|broken| broken["reason"].as_str().unwrap());
    reasons.filter_map(|reason| Some(reason.split_once("add: ")?.1)).collect()
}

#[test]
fn the_advice_to_remake_a_view_gives_the_same_dump() {
    on_direct_servers(async |db| {
        let reader = set_up(db).await;
        db.execute(&format!(
            "CREATE VIEW titles WITH (security_barrier) AS SELECT id, title FROM note WITH LOCAL CHECK OPTION;
             CREATE VIEW few_titles AS SELECT title FROM titles;
             GRANT UPDATE (title) ON titles TO {reader} WITH GRANT OPTION; GRANT SELECT ON few_titles TO PUBLIC;
             ALTER DEFAULT PRIVILEGES GRANT DELETE ON TABLES TO {reader}"
        ))
        .await;
        let before = stable_dump(db, &["-s"]).await;
        let retype = "ALTER TABLE note ALTER title TYPE varchar(20)";
        let refused = &review(&db.server(), retype).await["statements"][0];
        assert_has(&refused["fails"].to_string(), &["In one transaction", "with its grants"]);

        let script = format!(
            "DROP VIEW few_titles, titles; {retype} USING title || ''; CREATE INDEX spare ON page (note_id);
             CREATE VIEW titles AS SELECT id, title FROM note; CREATE VIEW few_titles AS SELECT title FROM titles;
             DROP INDEX spare;"
        );
        let bare = review(&db.server(), &script).await;
        assert_eq!(bare["verdict"], "breaking");
        for advice in [additions(refused), additions(&bare["statements"][0])] {
            let found = review(&db.server(), &format!("{script} {advice}")).await;
            assert_eq!(finding(&found), "keeps", "{}", findings_of(&found));
            let said = found.to_string();
            assert!(
                said.contains("Do not commit before")
                    && !said.contains("Commit between")
                    && !said.contains("CONCURRENTLY"),
                "{said}"
            );
            db.execute(&format!("{script} {advice}")).await;
            assert_eq!(stable_dump(db, &["-s"]).await, before);
        }
    });
}

#[test]
fn a_statement_that_commits_by_itself_sees_what_came_before() {
    on_direct_servers(async |db| {
        set_up(db).await;
        let (add, using) =
            ("ALTER TYPE mood ADD VALUE 'glad';", "INSERT INTO diary VALUES (9, 'glad');");
        let (drop, make) = ("DROP VIEW page_ids;", "CREATE VIEW page_ids AS SELECT id FROM page;");
        for (script, expected) in [
            (format!("{add} {using}"), "keeps"),
            (format!("BEGIN; {add} {using} COMMIT;"), "fails"),
            (format!("{drop} {make}"), "changes"),
            (format!("BEGIN; {drop} {make} COMMIT;"), "keeps"),
        ] {
            let found = review(
                &db.server(),
                &format!("{script} CREATE INDEX CONCURRENTLY ON diary (mood)"),
            )
            .await;
            assert_eq!(finding(&found), expected, "{script}: {}", findings_of(&found));
        }
    });
}

#[test]
fn an_event_trigger_that_acts_makes_its_commands_unknown() {
    on_direct_servers(async |db| {
        db.execute(
            "CREATE TABLE t (id int); INSERT INTO t VALUES (1);
             CREATE FUNCTION tell() RETURNS event_trigger LANGUAGE plpgsql AS $$BEGIN IF tg_tag <> 'DROP TABLE' THEN NOTIFY api; END IF; END$$;
             CREATE FUNCTION wipe() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN DELETE FROM t; END';
             CREATE EVENT TRIGGER telling ON ddl_command_end EXECUTE FUNCTION tell();
             CREATE EVENT TRIGGER wiping ON ddl_command_end WHEN TAG IN ('CREATE VIEW') EXECUTE FUNCTION wipe()",
        )
        .await;
        let client = db.connect().await;
        for (script, verdict) in
            [("CREATE TABLE x ()", "safe"), ("CREATE OR REPLACE VIEW x AS SELECT 1", "unknown")]
        {
            assert_eq!(review(&db.server(), script).await["verdict"], verdict);
            assert_eq!(
                outcome(&client, script, "TABLE t").await.unwrap().is_empty(),
                verdict == "unknown"
            );
        }
    });
}
