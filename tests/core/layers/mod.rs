//! Holds the code to the map in docs/architecture.md.

mod sources;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use self::sources::{Source, home_of, modules_in, sources_of};

/// The files of each of these import each other in no circle.
const WITHOUT_CIRCLES: [&str; 4] = ["toolbox", "access", "analysis/indexes", "db/catalogue/ddl"];

/// Gives the names of the parts in each row of the map, from the top.
fn code_map() -> Vec<Vec<String>> {
    let page = fs::read_to_string("docs/architecture.md").unwrap();
    let section = page.split("\n## ").find(|section| section.starts_with("Code map")).unwrap();
    let table = section.split("\n### ").next().unwrap();
    let rows = table.lines().filter_map(|line| line.strip_prefix("| `")?.split(" | ").next());
    let name = |part: &str| part.trim_matches(['`', '/', ' ']).trim_end_matches(".rs").to_owned();
    rows.map(|parts| parts.split(',').map(name).collect()).collect()
}

/// Fails with every fault that `check` finds in the files of `parts`.
fn assert_clean<S: AsRef<str>>(
    parts: impl IntoIterator<Item = S>,
    check: impl Fn(&Source) -> Vec<String>,
) {
    let sources = parts.into_iter().flat_map(|part| sources_of(part.as_ref()));
    let faults = sources.flat_map(|source| {
        check(source).into_iter().map(|fault| format!("{} {fault}", source.file.display()))
    });
    let faults: Vec<String> = faults.collect();
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

fn imports(source: &Source, is_forbidden: impl Fn(&[String]) -> bool) -> Vec<String> {
    let forbidden = source.dependencies().filter(|item| !item.is_empty() && is_forbidden(item));
    forbidden.map(|item| format!("imports {}", item.join("::"))).collect()
}

fn uses(found: &BTreeSet<String>, forbidden: &[&str]) -> Vec<String> {
    let used = forbidden.iter().filter(|name| found.contains(**name));
    used.map(|name| format!("uses {name}")).collect()
}

fn spells_a_tool(source: &Source) -> Vec<String> {
    Vec::from_iter(source.text.contains("TOOL_PREFIX").then(|| "spells a tool's name".into()))
}

#[test]
fn the_map_has_every_part_and_each_imports_only_from_those_below() {
    let map = code_map();
    assert_eq!(map.iter().flatten().cloned().collect::<BTreeSet<_>>(), modules_in(&[]));
    for (height, row) in map.iter().enumerate() {
        let is_below =
            |part: &String| map[height + 1..].iter().flatten().any(|lower| lower == part);
        assert_clean(row, |source| {
            imports(source, |item| item[0] != source.module[0] && !is_below(&item[0]))
        });
    }
}

#[test]
fn only_the_edge_knows_the_platform() {
    let others = modules_in(&[]).into_iter().filter(|part| part != "edge");
    assert_clean(others, |source| uses(&source.outside, &["worker", "wasm_bindgen"]));
}

#[test]
fn no_group_imports_another() {
    for group in modules_in(&["tools"]) {
        assert_clean([format!("tools/{group}")], |source| {
            imports(source, |item| {
                let home = &home_of(item).module;
                home.first().is_some_and(|part| part == "tools") && home.get(1) != Some(&group)
            })
        });
    }
}

/// SQL that several parts need is shared by name, as a fragment of the catalogue.
#[test]
fn no_part_group_or_engine_includes_the_files_of_another() {
    assert_clean(modules_in(&[]), |source| {
        let depth = if ["tools", "analysis"].contains(&source.module[0].as_str()) { 2 } else { 1 };
        let own = source.file.iter().take(depth + 1).collect::<std::path::PathBuf>();
        let own = if own.is_dir() { &own } else { own.parent().unwrap() }.canonicalize().unwrap();
        let foreign = source.included.iter().filter(|file| !file.starts_with(&own));
        foreign.map(|file| format!("includes {}", file.display())).collect()
    });
}

#[test]
fn no_engine_knows_a_call_or_the_form_of_a_reply() {
    assert_clean(["analysis"], |source| {
        imports(source, |item| {
            let home = &home_of(item).file;
            let replies = ["markdown.rs", "report.rs", "list.rs"];
            home.starts_with("src/toolbox")
                || replies.iter().any(|name| *home == Path::new("src/output").join(name))
        })
    });
}

#[test]
fn each_engine_opens_with_a_paragraph() {
    for engine in modules_in(&["analysis"]) {
        let opening = &home_of(&["analysis".into(), engine.clone()]).text;
        let lines = opening.lines().take_while(|line| line.starts_with("//!")).count();
        assert!(lines >= 3, "analysis/{engine} must say which question it answers, and how");
    }
}

#[test]
fn files_import_each_other_in_no_circle() {
    for folder in WITHOUT_CIRCLES {
        let sources = sources_of(folder);
        let imported_by = |source: &'static Source| {
            let homes = source.items.iter().map(|item| &home_of(item).file);
            (&source.file, homes.filter(|home| **home != source.file).collect::<BTreeSet<_>>())
        };
        let mut left: BTreeMap<_, _> = sources.into_iter().map(imported_by).collect();
        // A file that imports none of those left is in no circle, and nor is one that none imports.
        while let Some(&free) = left.iter().find_map(|(file, imports)| {
            let is_imported = left.values().any(|others| others.contains(file));
            (!is_imported || !imports.iter().any(|other| left.contains_key(other))).then_some(file)
        }) {
            left.remove(free);
        }
        assert!(left.is_empty(), "these import each other: {:#?}", left.keys());
    }
}

#[test]
fn tools_and_engines_see_no_wire_type_and_no_protocol() {
    assert_clean(["tools", "toolbox", "analysis"], |source| {
        let wire = imports(source, |item| item[0] == "pg");
        let replies = uses(&source.members, &["rows.set", "rejection.error"]);
        [wire, replies, uses(&source.outside, &["rmcp", "http"])].concat()
    });
}

#[test]
fn only_access_asks_for_the_mode() {
    let questions = [
        "settings.mode",
        "settings.scope",
        "settings.write_grant",
        "settings.allow_privileged_login",
    ];
    let others = modules_in(&[]).into_iter().filter(|part| part != "access" && part != "config");
    assert_clean(others, |source| uses(&source.members, &questions));
}

#[test]
fn output_and_what_is_below_it_name_no_tool() {
    let parts = code_map().into_iter().flatten().skip_while(|part| part != "output");
    assert_clean(parts.filter(|part| part != "identity"), spells_a_tool);
}

/// Whatever else names a tool must ask the toolbox, which knows whether the caller has it.
#[test]
fn only_the_toolbox_spells_the_name_of_a_tool() {
    let toolbox = ["toolbox/any_tool.rs", "toolbox/selection.rs", "toolbox/tool.rs"];
    // A tenant always has the same two tools, and the manual describes every deployment.
    let others = ["tools/scoped", "advice/tenant.rs", "search_docs.rs"];
    assert_clean(["tools", "toolbox", "analysis", "advice"], |source| {
        let is_allowed = (source.file.ancestors())
            .any(|path| toolbox.iter().chain(&others).any(|name| path.ends_with(name)));
        if is_allowed { Vec::new() } else { spells_a_tool(source) }
    });
}
