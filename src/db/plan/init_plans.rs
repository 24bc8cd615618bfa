//! How a plan refers to the value of an init plan: as `$0` up to PostgreSQL 16, and then as
//! `(InitPlan 1).col1`.

use std::collections::HashMap;

use super::{Node, Plan, node::numbered};

/// Finds each `$0` and `InitPlan 1` in a text, with the byte where it starts.
pub(super) fn names_in(text: &str) -> impl Iterator<Item = (usize, &str)> {
    numbered(text, "$").chain(numbered(text, "InitPlan "))
}

impl Node {
    /// For an init plan, gives the names by which other nodes refer to its value.
    pub fn init_plan_names(&self) -> impl Iterator<Item = &str> {
        names_in(self.subplan_name.as_deref().unwrap_or_default()).map(|(_, name)| name)
    }
}

impl Plan {
    /// In the plan of what `fill_placeholders` gave, puts the caller's `$1` back for each subquery
    /// that stands for it.
    pub fn restore_placeholders(&mut self) {
        let mut names: HashMap<String, String> = HashMap::new();
        for node in self.nodes.iter_mut().filter(|node| node.is_init_plan()) {
            let [value, number] = node.outputs.as_slice() else { continue };
            if value.starts_with("NULL::") && number.parse::<u32>().is_ok() {
                let own = node.init_plan_names();
                names.extend(own.map(|name| (name.to_owned(), format!("${number}"))));
                node.is_placeholder = true;
            }
        }
        for node in &mut self.nodes {
            let lists =
                [&mut node.conditions, &mut node.inputs, &mut node.sort_keys, &mut node.group_keys];
            lists.into_iter().flatten().for_each(|text| *text = renamed(text, &names));
        }
    }
}

fn renamed(text: &str, names: &HashMap<String, String>) -> String {
    let mut found: Vec<(usize, &str)> = names_in(text).collect();
    found.sort_unstable();
    let (mut out, mut copied, mut quotes, mut counted) = (String::new(), 0, 0, 0);
    for (at, name) in found {
        quotes += text.get(counted..at).unwrap_or_default().matches('\'').count();
        counted = at;
        let Some(placeholder) = names.get(name).filter(|_| quotes % 2 == 0) else { continue };
        let (start, end) = match name.starts_with('$') {
            true => (at, at + name.len()),
            false => (at.saturating_sub("(".len()), at + name.len() + ").col1".len()),
        };
        out.extend([text.get(copied..start).unwrap_or_default(), placeholder]);
        copied = end;
    }
    out + text.get(copied..).unwrap_or_default()
}
