//! Which path comes first.

use serde_json::{Value, json};

use super::{clauses, create_graph, paths};
use crate::support::{assert_has, on_direct_servers, on_every_backend};

const BILLING: &str = "
    CREATE TABLE organizations (id int PRIMARY KEY);
    CREATE TABLE currencies (id int PRIMARY KEY);
    CREATE TABLE regions (id int PRIMARY KEY, organization_id int REFERENCES organizations, currency_id int REFERENCES currencies);
    CREATE TABLE plans (id int PRIMARY KEY, organization_id int REFERENCES organizations, region_id int REFERENCES regions);
    CREATE TABLE subscriptions (id int PRIMARY KEY, organization_id int REFERENCES organizations, plan_id int REFERENCES plans);
    CREATE TABLE charges (id int PRIMARY KEY, organization_id int REFERENCES organizations, subscription_id int REFERENCES subscriptions);
    CREATE TABLE invoices (id int PRIMARY KEY, organization_id int REFERENCES organizations, currency_id int REFERENCES currencies);
    CREATE TABLE invoice_charges (organization_id int REFERENCES organizations, invoice_id int REFERENCES invoices, charge_id int REFERENCES charges)";

fn tables(path: &Value) -> String {
    let names = path["tables"].as_array().unwrap().iter().map(|name| name.as_str().unwrap());
    names.collect::<Vec<_>>().join(" ").replace("public.", "")
}

#[test]
fn the_natural_path_leads_and_the_one_through_the_tenant_is_last() {
    on_every_backend(async |db| {
        db.execute(BILLING).await;
        for is_declared in [true, false] {
            let found = paths(&db.server(), "invoices", "plans").await;
            assert_eq!(tables(&found[0]), "invoices invoice_charges charges subscriptions plans");
            assert_eq!(found[0]["through_shared_parent"], false);
            assert_eq!(found[0]["inferred"], !is_declared);
            assert_eq!(tables(&found[1]), "invoices currencies regions plans");
            assert_has(found[1]["sql"].as_str().unwrap(), &["only share a parent */"]);
            assert_eq!(tables(&found[2]), "invoices organizations plans");
            for path in &found[2..] {
                assert_eq!(path["through_shared_parent"], true);
                assert_has(path["sql"].as_str().unwrap(), &["which most tables refer to"]);
            }
            super::inference::drop_foreign_keys(db).await;
        }
    });
}

#[test]
fn a_declared_path_leads_and_a_shorter_guess_is_still_shown() {
    on_every_backend(async |db| {
        let links = (1..7).map(|n| {
            format!("CREATE TABLE link_{n} (a int REFERENCES ship, b int REFERENCES port);")
        });
        db.execute("CREATE TABLE port (id int PRIMARY KEY); CREATE TABLE ship (id int PRIMARY KEY, port_id int NOT NULL)").await;
        db.execute(&links.collect::<String>()).await;
        let found = clauses(&db.server(), "ship", "port").await;
        let (last, declared) = found.split_last().unwrap();
        assert_eq!(declared.len(), 6);
        assert!(declared.iter().all(|clause| !clause.contains("inferred")));
        assert_has(last, &["FROM ship JOIN port ON port.id = ship.port_id /* inferred: "]);
    });
}

/// Whether it turns, and its joins, for every path that visits no table twice.
fn all_ranks(
    keys: &[(usize, usize)],
    trail: &[usize],
    climbed: bool,
    goal: usize,
) -> Vec<(bool, usize)> {
    let here = *trail.last().unwrap();
    if here == goal {
        return vec![(false, trail.len() - 1)];
    }
    let links =
        keys.iter().flat_map(|&(child, parent)| [(child, parent, true), (parent, child, false)]);
    let onward = links.filter(|(from, to, _)| *from == here && !trail.contains(to));
    let ranks = onward.flat_map(|(_, to, climbs)| {
        let rest = all_ranks(keys, &[trail, &[to]].concat(), climbs, goal);
        rest.into_iter().map(move |(turns, joins)| (turns || (climbed && !climbs), joins))
    });
    ranks.collect()
}

#[test]
fn agrees_with_an_exhaustive_search_of_a_random_graph() {
    on_direct_servers(async |db| {
        let mut random = fastrand::Rng::with_seed(7 + u64::from(db.pipeline));
        let keys: Vec<_> = (0..22).map(|_| (random.usize(..14), random.usize(..14))).collect();
        create_graph(db, 14, &keys).await;
        for goal in 1..14 {
            let mut expected = all_ranks(&keys, &[0], false, goal);
            expected.sort();
            let fewest = expected.iter().map(|&(_, joins)| joins).min();
            let best = expected.first().copied();
            // The shortest that does not turn, the shortest of all, and those with one more join.
            expected.retain(|&(turns, joins)| {
                joins <= 1 + if turns { fewest.unwrap() } else { best.unwrap().1 }
            });
            expected
                .truncate(expected.iter().filter(|&&rank| Some(rank) == best).count().clamp(5, 20));
            if expected.iter().map(|&(_, joins)| joins).min() > fewest {
                expected.push((true, fewest.unwrap()));
            }
            let ends = json!({ "from": "t0", "to": format!("t{goal}") });
            let found = db.server().json("find_joins", ends).await;
            let ranks = found["paths"].as_array().unwrap().iter().map(|path| {
                (path["through_shared_parent"] == true, path["steps"].as_array().unwrap().len())
            });
            assert_eq!(ranks.collect::<Vec<_>>(), expected, "t0 to t{goal} in {keys:?}");
        }
    });
}

#[test]
fn a_key_that_is_always_null_comes_last() {
    on_every_backend(async |db| {
        db.execute(
            "CREATE TABLE plans (id int PRIMARY KEY);
             CREATE TABLE subscriptions (id int PRIMARY KEY, plan_id int REFERENCES plans);
             CREATE TABLE fees (plan_id int REFERENCES plans, subscription_id int REFERENCES subscriptions);
             INSERT INTO plans VALUES (1); INSERT INTO subscriptions VALUES (1, 1);
             INSERT INTO fees SELECT NULL, 1 FROM generate_series(1, 200); ANALYZE",
        )
        .await;
        let found = paths(&db.server(), "fees", "plans").await;
        assert_eq!(
            found.iter().map(tables).collect::<Vec<_>>(),
            ["fees subscriptions plans", "fees plans"]
        );
        assert_has(found[1]["sql"].as_str().unwrap(), &["NULL"]);
    });
}
