//! How a plan refers to the value of an init plan: as `$0` up to PostgreSQL 16, and then as
//! `(InitPlan 1).col1`.

use std::collections::HashMap;

use super::Plan;

/// Each `$0` and `InitPlan 1`, with the byte where it starts. The name of an init plan holds its own.
pub(super) fn within(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.match_indices("$").chain(text.match_indices("InitPlan ")).filter_map(|(at, mark)| {
        let after = text.get(at + mark.len()..)?;
        let digits = after.bytes().take_while(u8::is_ascii_digit).count();
        Some((at, text.get(at..at + mark.len() + digits).filter(|_| digits > 0)?))
    })
}

impl Plan {
    /// In the plan of what `fill_placeholders` gave, puts the caller's `$1` back for each subquery
    /// that stands for it.
    pub fn restore_placeholders(&mut self) {
        let mut names: HashMap<String, String> = HashMap::new();
        for node in self.nodes.iter_mut().filter(|node| node.is_init_plan()) {
            let [value, number] = node.outputs.as_slice() else { continue };
            if value.starts_with("NULL::") && number.parse::<u32>().is_ok() {
                let handles = within(node.subplan_name.as_deref().unwrap_or_default());
                names.extend(handles.map(|(_, handle)| (handle.to_owned(), format!("${number}"))));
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
    let mut found: Vec<(usize, &str)> = within(text).collect();
    found.sort_unstable();
    let (mut out, mut copied, mut quotes, mut counted) = (String::new(), 0, 0, 0);
    for (at, handle) in found {
        quotes += text.get(counted..at).unwrap_or_default().matches('\'').count();
        counted = at;
        let Some(name) = names.get(handle).filter(|_| quotes % 2 == 0) else { continue };
        let (start, end) = match handle.starts_with('$') {
            true => (at, at + handle.len()),
            false => (at.saturating_sub("(".len()), at + handle.len() + ").col1".len()),
        };
        out.extend([text.get(copied..start).unwrap_or_default(), name]);
        copied = end;
    }
    out + text.get(copied..).unwrap_or_default()
}
