//! Holds the code to the map in docs/architecture.md.

use std::{collections::BTreeSet, fs, path::PathBuf};

use syn::{UseTree, visit::Visit};

/// Each row of the map, from the top: the names of its parts.
fn code_map() -> Vec<Vec<String>> {
    let page = fs::read_to_string("docs/architecture.md").unwrap();
    let section = page.split("\n## ").find(|section| section.starts_with("Code map")).unwrap();
    let rows = section.lines().filter_map(|line| line.strip_prefix("| `")?.split(" | ").next());
    let name = |part: &str| part.trim_matches(['`', '/', ' ']).trim_end_matches(".rs").to_owned();
    rows.map(|parts| parts.split(',').map(name).collect()).collect()
}

fn sources(path: PathBuf) -> Vec<PathBuf> {
    if path.is_dir() && !path.ends_with("tests") {
        return fs::read_dir(path)
            .unwrap()
            .flat_map(|entry| sources(entry.unwrap().path()))
            .collect();
    }
    Vec::from_iter(path.extension().is_some_and(|extension| extension == "rs").then_some(path))
}

fn sources_of(part: &str) -> Vec<PathBuf> {
    let folder = PathBuf::from("src").join(part);
    sources(if folder.is_dir() { folder } else { folder.with_extension("rs") })
}

/// The first two segments of each path, and each field and method that is used.
#[derive(Default)]
struct Uses {
    paths: BTreeSet<(String, String)>,
    members: BTreeSet<String>,
}

impl Uses {
    fn of(file: &PathBuf) -> Self {
        let mut uses = Self::default();
        uses.visit_file(&syn::parse_file(&fs::read_to_string(file).unwrap()).unwrap());
        uses
    }

    fn under(&self, root: &str) -> impl Iterator<Item = &str> {
        self.paths.iter().filter(move |(first, _)| first == root).map(|(_, second)| second.as_str())
    }
}

fn heads(tree: &UseTree) -> Vec<String> {
    match tree {
        UseTree::Path(path) => vec![path.ident.to_string()],
        UseTree::Name(name) => vec![name.ident.to_string()],
        UseTree::Rename(rename) => vec![rename.ident.to_string()],
        UseTree::Group(group) => group.items.iter().flat_map(heads).collect(),
        UseTree::Glob(_) => vec![],
    }
}

impl Visit<'_> for Uses {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        if let UseTree::Path(root) = &item.tree {
            self.paths
                .extend(heads(&root.tree).into_iter().map(|head| (root.ident.to_string(), head)));
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let mut names = path.segments.iter().map(|segment| segment.ident.to_string());
        self.paths.extend(names.next().zip(names.next()));
        syn::visit::visit_path(self, path);
    }

    fn visit_expr_field(&mut self, field: &syn::ExprField) {
        if let (syn::Member::Named(name), Some(owner)) = (&field.member, last_name(&field.base)) {
            self.members.insert(format!("{owner}.{name}"));
        }
        syn::visit::visit_expr_field(self, field);
    }

    fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
        self.members
            .extend(last_name(&call.receiver).map(|owner| format!("{owner}.{}", call.method)));
        syn::visit::visit_expr_method_call(self, call);
    }

    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        if module.ident != "tests" {
            syn::visit::visit_item_mod(self, module);
        }
    }
}

fn last_name(expression: &syn::Expr) -> Option<String> {
    match expression {
        syn::Expr::Path(path) => Some(path.path.segments.last()?.ident.to_string()),
        syn::Expr::Field(syn::ExprField { member: syn::Member::Named(name), .. }) => {
            Some(name.to_string())
        }
        _ => None,
    }
}

#[test]
fn the_map_has_every_part_and_each_imports_only_from_those_below() {
    let map = code_map();
    let entries = fs::read_dir("src").unwrap().map(|entry| entry.unwrap().path());
    let mut parts: BTreeSet<String> =
        entries.map(|path| path.file_stem().unwrap().to_str().unwrap().into()).collect();
    parts.remove("lib");
    assert_eq!(map.iter().flatten().cloned().collect::<BTreeSet<_>>(), parts);

    for (height, row) in map.iter().enumerate() {
        for (part, file) in
            row.iter().flat_map(|part| sources_of(part).into_iter().map(move |file| (part, file)))
        {
            let uses = Uses::of(&file);
            for used in uses.under("crate").filter(|used| used != part) {
                let is_below = map[height + 1..].iter().flatten().any(|lower| lower == used);
                assert!(is_below, "{} imports {used}", file.display());
            }
            let knows_platform =
                ["worker", "wasm_bindgen"].iter().any(|name| uses.under(name).next().is_some());
            assert!(part == "edge" || !knows_platform, "{} knows the platform", file.display());
        }
    }
}

#[test]
fn tools_see_no_wire_type_and_no_protocol() {
    for file in sources_of("tools") {
        let uses = Uses::of(&file);
        let sees_wire = uses.under("crate").any(|part| part == "pg")
            || ["rows.set", "rejection.error"].iter().any(|member| uses.members.contains(*member));
        let sees_protocol = ["rmcp", "http"].iter().any(|name| uses.under(name).next().is_some());
        assert!(!sees_wire && !sees_protocol, "{}", file.display());
    }
}

#[test]
fn only_access_asks_for_the_mode() {
    let others =
        code_map().into_iter().flatten().filter(|part| part != "access" && part != "config");
    for file in others.flat_map(|part| sources_of(&part)) {
        let members = Uses::of(&file).members;
        for question in ["mode", "scope", "write_grant", "allow_privileged_login"] {
            assert!(!members.contains(&format!("settings.{question}")), "{}", file.display());
        }
    }
}

#[test]
fn output_and_what_is_below_it_name_no_tool() {
    for part in code_map().into_iter().flatten().skip_while(|part| part != "output") {
        for file in sources_of(&part).into_iter().filter(|_| part != "identity") {
            assert!(
                !fs::read_to_string(&file).unwrap().contains("TOOL_PREFIX"),
                "{}",
                file.display()
            );
        }
    }
}

/// Whatever else names a tool must ask the toolbox, which knows whether the caller has it.
#[test]
fn only_the_toolbox_spells_the_name_of_a_tool() {
    let toolbox = ["definition.rs", "offer.rs", "toolbox.rs"];
    // A tenant always has the same two tools, and the manual describes every deployment.
    let others = ["scoped", "advice/tenant.rs", "search_docs.rs"];
    for file in ["tools", "advice"].into_iter().flat_map(sources_of) {
        let is_allowed = file
            .ancestors()
            .any(|path| toolbox.iter().chain(&others).any(|name| path.ends_with(name)));
        assert!(
            is_allowed || !fs::read_to_string(&file).unwrap().contains("TOOL_PREFIX"),
            "{}",
            file.display()
        );
    }
}
