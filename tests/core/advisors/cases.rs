//! Each check against its file in `cases/`: a psql script, in parts that these comments begin.
//!
//! | Part | Holds |
//! |---|---|
//! | (the start) | Near misses, which must not fire |
//! | `-- provoke` | The faults, and a line `-- expect LEVEL OBJECT` for each finding |
//! | `-- by hand` | What is left to do after remediations that are only advice |
//! | `-- afterwards` | Queries that must be true once the findings are gone |
//!
//! It runs in schema "Shop" of a new database. `:login` is the server's login, which has no rights.

use std::{collections::BTreeSet, fs};

use serde_json::json;

use super::{
    TOOL, assert_finds,
    cluster::{Cluster, on_own_servers},
    findings, live, run_check, text,
};
use crate::support::{Server, block_on};

const CASES: &str = "tests/core/advisors/cases";

fn names_in(directory: &str) -> BTreeSet<String> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| path.file_stem().unwrap().to_str().unwrap().to_owned()).collect()
}

async fn run_case(cluster: &Cluster, check: &str) {
    println!("{check}");
    let script = fs::read_to_string(format!("{CASES}/{check}.sql")).unwrap();
    let (script, afterwards) = script.split_once("-- afterwards\n").unwrap_or((&script, ""));
    let (script, by_hand) = script.split_once("-- by hand\n").unwrap_or((script, ""));
    let (near_miss, provoke) = script.split_once("-- provoke\n").unwrap();
    let mut expected: Vec<&str> =
        provoke.lines().filter_map(|line| line.strip_prefix("-- expect ")).collect();
    expected.sort_unstable();
    assert!(!near_miss.is_empty() && !expected.is_empty());

    let run = |part: &str| {
        let start = format!("\\cd {CASES}\n\\set login {check}\nSET search_path = \"Shop\";");
        let flush_counters = "RESET ROLE; SELECT pg_stat_force_next_flush();";
        cluster.psql(check, &format!("{start}\n{part}\n{flush_counters}"))
    };
    cluster.psql("postgres", &format!("CREATE DATABASE {check} STRATEGY file_copy"));
    cluster.add_login(check);
    let server = cluster.server(check, check);

    run(&format!("CREATE SCHEMA \"Shop\";\n{near_miss}"));
    assert_finds(&run_check(&server, check).await, &[]);

    run(provoke);
    let provoked = run_check(&server, check).await;
    assert_finds(&provoked, &expected);
    assert_eq!(provoked["skipped"], json!([]));

    let remediations: Vec<&str> =
        findings(&provoked).iter().map(|f| text(f, "remediation")).collect();
    cluster.psql(check, &remediations.join("\n"));
    if !by_hand.is_empty() {
        run(by_hand);
    }
    assert_finds(&run_check(&server, check).await, &[]);

    if !afterwards.is_empty() {
        let answers = run(afterwards);
        assert!(!answers.is_empty() && answers.lines().all(|answer| answer == "t"), "{answers}");
    }
    cluster.psql("postgres", &format!("DROP DATABASE {check} WITH (FORCE)"));
}

#[test]
fn each_check_fires_on_its_fault_alone_and_its_remediation_clears_it() {
    on_own_servers(async |cluster| {
        for check in names_in(CASES) {
            run_case(cluster, &check).await;
        }
    });
}

#[test]
fn the_checks_their_cases_and_their_docs_are_one_set() {
    let files = names_in("src/tools/diagnostics/advisors/checks");

    let refusal = block_on(Server::without_database().error(TOOL, json!({ "check": "nothing" })));
    let (_, names) = refusal.trim_end_matches('.').split_once("one of ").unwrap();
    let mut registered: Vec<&str> = names.split(", ").collect();
    registered.sort_unstable();
    assert_eq!(registered, Vec::from_iter(&files));

    let mut tested = names_in(CASES);
    tested.extend(live::CHECKS.map(String::from));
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
