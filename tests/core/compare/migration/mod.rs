//! `compare_schemas` with `migration: true`. psql runs each script, and pg_dump judges the result.

mod held;
mod large;
mod pairs;
mod random;
mod renames;

use serde_json::{Value, json};

use super::{as_superuser, sides};
use crate::support::{Database, run_file, stable_dump};

/// Gives the first part's result, with the whole script in `migration`.
async fn migration(live: &Database, staging: &Database, mut arguments: Value) -> Value {
    let server = as_superuser(live, staging).with("MAX_OUTPUT_CHARS", "200000");
    arguments["migration"] = true.into();
    let mut result = server.json("compare_schemas", sides(arguments.clone())).await;
    for offset in 1..result["parts"].as_u64().unwrap() {
        arguments["offset"] = offset.into();
        let next = server.json("compare_schemas", sides(arguments.clone())).await;
        result["migration"] = format!("{}{}", script(&result), script(&next)).into();
    }
    result
}

/// The server goes by the statistics, so this makes every table count as large.
const SEEM_LARGE: &str =
    "UPDATE pg_class SET reltuples = 1e6, relpages = 1e4 WHERE relkind = 'r' AND oid > 16383";

fn script(result: &Value) -> &str {
    result["migration"].as_str().unwrap()
}

/// Each entry of a list as `kind name: reason`.
fn listed(result: &Value, list: &str) -> Vec<String> {
    let line =
        |one: &Value| ["kind", "name", "reason"].map(|key| one[key].as_str().unwrap().to_owned());
    result[list]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .map(|[kind, name, reason]| format!("{kind} {name}: {reason}"))
        .collect()
}

/// Turns `live` into `staging`, whose dump is `wanted`, and gives the result. Where the result says that
/// the order of columns will differ, the dump's lines may be in any order.
async fn migrate(
    live: &Database,
    staging: &Database,
    wanted: &str,
    mut arguments: Value,
) -> Result<Value, String> {
    arguments["allow_data_loss"] = true.into();
    let result = migration(live, staging, arguments).await;
    let fault = |what: String| format!("{what}\n{}", script(&result));
    run_file(live, script(&result)).map_err(fault)?;
    let is_reordered =
        listed(&result, "cannot").iter().any(|line| line.contains("order of its columns"));
    let dump = stable_dump(live, &["-s"]).await;
    let [got, wanted] = [&dump, wanted].map(|dump| {
        let mut lines: Vec<&str> = dump.lines().collect();
        // The order of grants tells only which came first.
        lines
            .chunk_by_mut(|one, other| one.starts_with("GRANT") && other.starts_with("GRANT"))
            .for_each(<[_]>::sort_unstable);
        if is_reordered {
            lines = lines.iter().map(|line| line.trim_end_matches(',')).collect();
            lines.sort_unstable();
        }
        lines
    });
    if got != wanted {
        let only = |own: &[&str], other: &[&str]| {
            own.iter()
                .filter(|line| !other.contains(line))
                .take(6)
                .copied()
                .collect::<Vec<_>>()
                .join("\n  ")
        };
        return Err(fault(format!(
            "The dump has\n  {}\nand lacks\n  {}",
            only(&got, &wanted),
            only(&wanted, &got)
        )));
    }
    match result["verdict"] == json!("fails") {
        true => Err(fault(format!("It ran, but the review said {}", result["summary"]))),
        false => Ok(result),
    }
}
