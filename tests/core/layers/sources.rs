//! Reads the crate's source files, and works out what each of them uses.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use syn::{UseTree, visit::Visit};

/// A path such as `db::catalogue::Relation`, which starts at the root of the crate.
pub type ItemPath = Vec<String>;

pub struct Source {
    pub file: PathBuf,
    pub text: String,
    pub module: ItemPath,
    /// These items of our own crate are imported or named. Re-exports are not among them.
    pub items: BTreeSet<ItemPath>,
    /// This has the first segment of every other path, such as the name of a library.
    pub outside: BTreeSet<String>,
    /// Each field or method comes with the name before it, as in `settings.mode`.
    pub members: BTreeSet<String>,
    /// These files are named by `include_str!`.
    pub included: Vec<PathBuf>,
    reexports: BTreeMap<String, ItemPath>,
}

static SOURCES: LazyLock<Vec<Source>> = LazyLock::new(|| {
    let files = rust_files(Path::new("src"));
    let modules: BTreeSet<ItemPath> = files.iter().map(|file| module_of(file)).collect();
    files.into_iter().map(|file| Source::read(file, &modules)).collect()
});

/// Gives the files of a module such as `db/catalogue`, without its tests.
pub fn sources_of(module: &str) -> Vec<&'static Source> {
    let start: Vec<&str> = module.split('/').collect();
    let is_inside =
        |source: &&Source| source.module.get(..start.len()).is_some_and(|own| own == start);
    let found: Vec<_> = SOURCES.iter().filter(is_inside).collect();
    assert!(!found.is_empty(), "there is no module {module}");
    found
}

/// Names the modules right inside `parent`, which is empty for the root.
pub fn modules_in(parent: &[&str]) -> BTreeSet<String> {
    let inside = SOURCES
        .iter()
        .filter(|source| source.module.get(..parent.len()).is_some_and(|own| own == parent));
    inside.filter_map(|source| source.module.get(parent.len()).cloned()).collect()
}

/// Finds the file that defines an item, through any re-exports.
pub fn home_of(item: &[String]) -> &'static Source {
    let around = SOURCES.iter().filter(|source| item.starts_with(&source.module));
    let nearest = around.max_by_key(|source| source.module.len()).unwrap();
    let reexport = item.get(nearest.module.len()).and_then(|name| nearest.reexports.get(name));
    reexport.map_or(nearest, |path| home_of(path))
}

fn rust_files(path: &Path) -> Vec<PathBuf> {
    if path.file_stem().is_some_and(|name| name == "tests") {
        return Vec::new();
    } else if path.is_dir() {
        let entries = fs::read_dir(path).unwrap();
        return entries.flat_map(|entry| rust_files(&entry.unwrap().path())).collect();
    }
    Vec::from_iter(path.extension().is_some_and(|extension| extension == "rs").then(|| path.into()))
}

fn module_of(file: &Path) -> ItemPath {
    let path = file.strip_prefix("src").unwrap().with_extension("");
    let names = path.iter().map(|name| name.to_str().unwrap().to_owned());
    names.filter(|name| name != "mod" && name != "lib").collect()
}

impl Source {
    fn read(file: PathBuf, modules: &BTreeSet<ItemPath>) -> Self {
        let text = fs::read_to_string(&file).unwrap();
        let mut seen = Seen::default();
        seen.visit_file(&syn::parse_file(&text).unwrap());
        let module = module_of(&file);

        let from_root = |path: &ItemPath| {
            let ups = path.iter().take_while(|name| *name == "super").count();
            let child = [&module[..], &path[..1]].concat();
            match path[0].as_str() {
                "crate" => Some(path[1..].to_vec()),
                "self" => Some([&module[..], &path[1..]].concat()),
                "super" => Some([&module[..module.len() - ups], &path[ups..]].concat()),
                _ => modules.contains(&child).then(|| [&module[..], path].concat()),
            }
        };
        let imports: BTreeMap<&String, ItemPath> =
            seen.imports.iter().filter_map(|(name, path)| Some((name, from_root(path)?))).collect();
        // A path such as `markdown::code` goes on from an import.
        let resolved = |path: &ItemPath| {
            let through_import = imports.get(&path[0]).map(|start| [start, &path[1..]].concat());
            through_import.or_else(|| from_root(path))
        };
        let paths = || seen.imports.iter().map(|(_, path)| path).chain(&seen.paths);
        let imported = seen.imports.iter().filter_map(|(_, path)| from_root(path));
        let included = text.split("include_str!(\"").skip(1);
        let included = included.map(|rest| file.with_file_name(rest.split('"').next().unwrap()));
        Self {
            items: imported.chain(seen.paths.iter().filter_map(resolved)).collect(),
            outside: paths()
                .filter(|path| resolved(path).is_none())
                .map(|path| path[0].clone())
                .collect(),
            reexports: (seen.reexports.iter())
                .filter_map(|(name, path)| Some((name.clone(), from_root(path)?)))
                .collect(),
            included: included.map(|file| file.canonicalize().unwrap()).collect(),
            members: seen.members,
            module,
            text,
            file,
        }
    }

    /// Gives what the file imports or names, and what it re-exports.
    pub fn dependencies(&self) -> impl Iterator<Item = &ItemPath> {
        self.items.iter().chain(self.reexports.values())
    }
}

/// What one file says, with each path as it is written there.
#[derive(Default)]
struct Seen {
    imports: Vec<(String, ItemPath)>,
    reexports: Vec<(String, ItemPath)>,
    paths: Vec<ItemPath>,
    members: BTreeSet<String>,
}

/// Gives each name that a `use` brings in, with its whole path.
fn leaves(tree: &UseTree, start: &[String]) -> Vec<(String, ItemPath)> {
    let with = |name: &syn::Ident| match name == "self" && !start.is_empty() {
        true => start.to_vec(),
        false => [start, &[name.to_string()]].concat(),
    };
    match tree {
        UseTree::Path(path) => leaves(&path.tree, &with(&path.ident)),
        UseTree::Name(leaf) => vec![(with(&leaf.ident).pop().unwrap(), with(&leaf.ident))],
        UseTree::Rename(leaf) => vec![(leaf.rename.to_string(), with(&leaf.ident))],
        UseTree::Group(group) => group.items.iter().flat_map(|item| leaves(item, start)).collect(),
        UseTree::Glob(_) => vec![("*".into(), start.to_vec())],
    }
}

impl Visit<'_> for Seen {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        match item.vis {
            syn::Visibility::Inherited => self.imports.extend(leaves(&item.tree, &[])),
            _ => self.reexports.extend(leaves(&item.tree, &[])),
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.paths
                .push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        syn::visit::visit_path(self, path);
    }

    /// The path in `pub(in ...)` uses nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}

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
