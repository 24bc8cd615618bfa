//! One step of a plan: what the planner expects of it, and what a run measured.

use std::ops::Range;

use serde::de::DeserializeOwned;

use super::actual::Actual;

const CONDITIONS: [&str; 7] =
    ["Filter", "Index Cond", "Recheck Cond", "TID Cond", "Join Filter", "Hash Cond", "Merge Cond"];
const INPUTS: [&str; 5] =
    ["Function Call", "Table Function Call", "Cache Key", "One-Time Filter", "Order By"];

#[derive(Debug, Default)]
pub struct Node {
    /// This is the node type, such as `Seq Scan`.
    pub kind: String,
    /// To its parent it is an `Outer`, `Inner`, `Member`, `InitPlan`, `SubPlan` or `Subquery`.
    pub relationship: String,
    /// The top of a subplan has a name, such as `CTE recent` or `InitPlan 1`.
    pub subplan_name: Option<String>,
    pub join_type: Option<String>,
    /// An aggregate or a set operation is `Plain`, `Sorted`, `Hashed` or `Mixed`.
    pub strategy: Option<String>,
    /// An aggregate that workers share has a `Partial` node and a `Finalize` one.
    pub partial_mode: Option<String>,
    /// A write or a set operation says what it does, such as `Update` or `Except`.
    pub operation: Option<String>,
    pub schema: Option<String>,
    pub relation: Option<String>,
    /// The CTE or function that it scans.
    pub source: Option<String>,
    pub alias: Option<String>,
    pub index: Option<String>,
    pub is_backward: bool,
    pub is_parallel: bool,
    /// Whether it stands for a `$1` without a value, and is no part of the caller's statement.
    pub is_placeholder: bool,
    pub workers_planned: f64,
    /// This many partitions were pruned as the run began.
    pub subplans_removed: f64,
    pub startup_cost: f64,
    pub total_cost: f64,
    /// The planner expects this many rows from each loop.
    pub rows: f64,
    /// The planner expects a row to take this many bytes.
    pub width: f64,
    /// These are its filters, index conditions and join conditions.
    pub conditions: Vec<String>,
    /// It also depends on these expressions, such as the call in a function scan.
    pub inputs: Vec<String>,
    pub sort_keys: Vec<String>,
    pub group_keys: Vec<String>,
    /// Outputs are kept only for aggregates and init plans.
    pub outputs: Vec<String>,
    /// A node has measurements only in a plan that was run.
    pub actual: Option<Box<Actual>>,
    pub parent: Option<usize>,
    /// These are the ids of the node itself and of everything below it.
    pub subtree: Range<usize>,
    /// What Postgres calls each of `conditions`.
    condition_names: Vec<&'static str>,
    /// The subplans with these names are run once, to fill a hash table.
    hashed_subplans: Vec<String>,
}

impl Node {
    /// A node's id is its place among the plan's nodes.
    pub fn id(&self) -> usize {
        self.subtree.start
    }

    /// Gives each condition with its name, such as `Index Cond`.
    pub fn named_conditions(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.condition_names.iter().copied().zip(self.conditions.iter().map(String::as_str))
    }

    pub fn condition(&self, name: &str) -> Option<&str> {
        self.named_conditions().find(|(own, _)| *own == name).map(|(_, text)| text)
    }

    pub fn is_gather(&self) -> bool {
        self.kind.starts_with("Gather")
    }

    /// Whether it runs when its value is first needed, and not when its parent asks for a row.
    pub fn is_init_plan(&self) -> bool {
        self.relationship == "InitPlan"
    }

    /// Whether `child` is a subquery that runs again for each row.
    pub fn repeats_subplan(&self, child: &Node) -> bool {
        let name = child.subplan_name.as_ref().filter(|_| child.relationship == "SubPlan");
        name.is_some_and(|name| !self.hashed_subplans.contains(name))
            && !self.mentions(child, |condition| condition == "Index Cond")
    }

    pub fn filters_by(&self, subplan: &Node) -> bool {
        self.mentions(subplan, |_| true)
    }

    fn mentions(&self, subplan: &Node, is_searched: impl Fn(&str) -> bool) -> bool {
        let conditions = self.named_conditions().filter(|(name, _)| is_searched(name));
        let mut names = conditions.flat_map(|(_, text)| numbered(text, "SubPlan "));
        names.any(|(_, name)| Some(name) == subplan.subplan_name.as_deref())
    }

    /// Gives its measurements, unless it never ran.
    pub fn ran(&self) -> Option<&Actual> {
        self.actual.as_deref().filter(|actual| actual.loops > 0.0)
    }

    pub(super) fn expressions(&mut self) -> impl Iterator<Item = &mut String> {
        let Self { conditions, inputs, sort_keys, group_keys, outputs, .. } = self;
        [conditions, inputs, sort_keys, group_keys, outputs].into_iter().flatten()
    }

    pub(super) fn at(id: usize, parent: Option<usize>) -> Self {
        Self { parent, subtree: id..id + 1, ..Self::default() }
    }

    pub(super) fn set(&mut self, key: &str, value: &str) {
        match key {
            "Node Type" => self.kind = parsed(value),
            "Parent Relationship" => self.relationship = parsed(value),
            "Subplan Name" => self.subplan_name = parsed(value),
            "Join Type" => self.join_type = parsed(value),
            "Strategy" => self.strategy = parsed(value),
            "Partial Mode" if value != "\"Simple\"" => self.partial_mode = parsed(value),
            "Operation" | "Command" => self.operation = parsed(value),
            "Schema" => self.schema = parsed(value),
            "Relation Name" => self.relation = parsed(value),
            "CTE Name" | "Function Name" => self.source = parsed(value),
            "Alias" => self.alias = parsed(value),
            "Index Name" => self.index = parsed(value),
            "Scan Direction" => self.is_backward = value == "\"Backward\"",
            "Parallel Aware" => self.is_parallel = parsed(value),
            "Workers Planned" => self.workers_planned = parsed(value),
            "Subplans Removed" => self.subplans_removed = parsed(value),
            "Startup Cost" => self.startup_cost = parsed(value),
            "Total Cost" => self.total_cost = parsed(value),
            "Plan Rows" => self.rows = parsed(value),
            "Plan Width" => self.width = parsed(value),
            "Sort Key" => self.sort_keys = parsed(value),
            "Group Key" => self.group_keys = parsed(value),
            "Output" if self.kind == "Aggregate" || self.is_init_plan() => {
                self.outputs = parsed(value);
            }
            "Actual Startup Time" => self.actual = Some(Box::default()),
            _ if INPUTS.contains(&key) => self.inputs.push(parsed(value)),
            _ => {
                if let Some(name) = CONDITIONS.into_iter().find(|name| *name == key) {
                    self.conditions.push(parsed(value));
                    self.condition_names.push(name);
                }
            }
        }
        let hashed =
            numbered(value, "hashed SubPlan ").map(|(_, name)| name.replace("hashed ", ""));
        self.hashed_subplans.extend(hashed);
        if let Some(actual) = &mut self.actual {
            actual.set(key, value);
        }
    }
}

pub(super) fn parsed<T: DeserializeOwned + Default>(value: &str) -> T {
    serde_json::from_str(value).unwrap_or_default()
}

/// Finds each `mark` that a number follows, such as `SubPlan 2`, with the byte where it starts.
pub(super) fn numbered<'t>(text: &'t str, mark: &str) -> impl Iterator<Item = (usize, &'t str)> {
    text.match_indices(mark).filter_map(move |(at, mark)| {
        let after = text.get(at + mark.len()..)?;
        let digits = after.bytes().take_while(u8::is_ascii_digit).count();
        Some((at, text.get(at..at + mark.len() + digits).filter(|_| digits > 0)?))
    })
}
