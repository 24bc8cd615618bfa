//! Each check against its file in `cases/`: a psql script, in parts that these comments begin.
//!
//! | Part | Holds |
//! |---|---|
//! | (the start) | Near misses, which must not fire |
//! | `-- provoke` | The faults, and a line for each finding: `-- expect LEVEL OBJECT` if its remediation cures it, `-- decide LEVEL OBJECT` if that is a comment |
//! | `-- probe` | The application at work, in a transaction that is rolled back. It must print the same before and after the remediations |
//! | `-- by hand` | What the comments ask for, before the SQL that they hold back is run |
//! | `-- afterwards` | Queries that must be true once the findings are gone |
//!
//! It runs in schema "Shop" of a new database. `:login` is the server's login, which has no rights.
//! The role `app` may use the schema. `pg_temp.refusal(sql)` gives the error of a statement.

use std::{collections::BTreeSet, env, fs};

use serde_json::json;

use super::{
    TOOL, assert_finds,
    cluster::{Cluster, on_own_servers},
    findings, held_sql, live, run_check, text, upkeep,
};
use crate::support::{Server, block_on};

const CASES: &str = "tests/core/advisors/cases";

fn names_in(directory: &str) -> BTreeSet<String> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| path.file_stem().unwrap().to_str().unwrap().to_owned()).collect()
}

const REFUSAL: &str = "
    CREATE FUNCTION pg_temp.refusal(statement text) RETURNS text LANGUAGE plpgsql AS $$
    BEGIN EXECUTE statement; RETURN 'none'; EXCEPTION WHEN OTHERS THEN RETURN SQLERRM; END $$;";

/// Roles belong to the server, and some checks look at all of them.
const DROP_ROLES: &str =
    r"SELECT format('DROP ROLE %I', rolname) FROM pg_roles WHERE oid >= 16384 \gexec";

fn marked<'a>(script: &'a str, marks: &[&str]) -> Vec<&'a str> {
    let unmark = |line: &'a str| marks.iter().find_map(|mark| line.strip_prefix(mark));
    let mut lines: Vec<&str> = script.lines().filter_map(unmark).collect();
    lines.sort_unstable();
    lines
}

async fn run_case(cluster: &Cluster, check: &str) {
    println!("{check}");
    let script = fs::read_to_string(format!("{CASES}/{check}.sql")).unwrap();
    let (script, afterwards) = script.split_once("-- afterwards\n").unwrap_or((&script, ""));
    let (script, by_hand) = script.split_once("-- by hand\n").unwrap_or((script, ""));
    let (script, probe) = script.split_once("-- probe\n").unwrap();
    let (near_miss, provoke) = script.split_once("-- provoke\n").unwrap();
    let expected = marked(provoke, &["-- expect ", "-- decide "]);
    assert!(!near_miss.is_empty() && !expected.is_empty());

    let run = |part: &str| {
        let start = format!("\\cd {CASES}\n\\set login {check}\nSET search_path = \"Shop\";");
        let flush_counters = "RESET ROLE; SELECT pg_stat_force_next_flush();";
        cluster.psql(check, &format!("{start}\n{part}\n{flush_counters}"))
    };
    let run_probe = || run(&format!("BEGIN;{REFUSAL}\n{probe}\nROLLBACK;"));
    cluster.psql("postgres", &format!("CREATE DATABASE {check} STRATEGY file_copy"));
    cluster.add_login(check);
    let server = cluster.server(check, check);

    run(r#"CREATE SCHEMA "Shop"; CREATE ROLE app; GRANT USAGE ON SCHEMA "Shop" TO app;"#);
    run(near_miss);
    assert_finds(&run_check(&server, check).await, &[]);

    run(provoke);
    let provoked = run_check(&server, check).await;
    assert_finds(&provoked, &expected);
    assert_eq!(provoked["skipped"], json!([]));

    let remediations: Vec<&str> =
        findings(&provoked).iter().map(|f| text(f, "remediation")).collect();
    let before = run_probe();
    assert!(!before.is_empty());
    cluster.psql(check, &remediations.join("\n"));
    assert_eq!(run_probe(), before, "after:\n{}", remediations.join("\n"));
    assert_finds(&run_check(&server, check).await, &marked(provoke, &["-- decide "]));

    run(by_hand);
    cluster.psql(check, &remediations.into_iter().map(held_sql).collect::<Vec<_>>().join("\n"));
    assert_finds(&run_check(&server, check).await, &[]);

    if !afterwards.is_empty() {
        let answers = run(&format!("{REFUSAL}\n{afterwards}"));
        assert!(!answers.is_empty() && answers.lines().all(|answer| answer == "t"), "{answers}");
    }
    cluster.psql("postgres", &format!("DROP DATABASE {check} WITH (FORCE);\n{DROP_ROLES}"));
}

#[test]
fn each_check_fires_on_its_fault_alone_and_its_remediation_clears_it_unnoticed() {
    on_own_servers(async |cluster| {
        let only = env::var("ADVISOR_CASE").unwrap_or_default();
        for check in names_in(CASES).into_iter().filter(|name| name.contains(&only)) {
            run_case(cluster, &check).await;
        }
    });
}

#[test]
fn the_checks_their_cases_and_their_docs_are_one_set() {
    let files = names_in("src/analysis/advisors/checks");

    let refusal = block_on(Server::without_database().error(TOOL, json!({ "check": "nothing" })));
    let (_, names) = refusal.trim_end_matches('.').split_once("one of ").unwrap();
    let mut registered: Vec<&str> = names.split(", ").collect();
    registered.sort_unstable();
    assert_eq!(registered, Vec::from_iter(&files));

    let mut tested = names_in(CASES);
    tested.extend(live::CHECKS.map(String::from));
    tested.insert(upkeep::CHECKPOINTS.into());
    // These depend on the server's settings, and are tested with those, in tests/core/team/.
    let of_teams =
        ["saved_tool_left_out", "saved_tools_open_to_public", "read_only_rule_on_writing_login"];
    tested.extend(of_teams.map(String::from));
    assert_eq!(tested, files);

    let page = fs::read_to_string("docs/advisors.md").unwrap();
    let documented = page.lines().filter_map(|line| {
        let (name, rest) = line.strip_prefix("| `")?.split_once("` | ")?;
        ["error", "warning", "info"]
            .iter()
            .any(|level| rest.starts_with(level))
            .then(|| name.to_owned())
    });
    assert_eq!(documented.collect::<BTreeSet<_>>(), files);
}
