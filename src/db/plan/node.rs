//! One step of a plan: what the planner expects of it, and what a run measured.

use std::{fmt, ops::Range};

use serde::{Serialize, de::DeserializeOwned};

use super::init_plans;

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
}

/// Rows and times are averages for one loop. The rest are totals.
#[derive(Debug, Default)]
pub struct Actual {
    pub rows: f64,
    /// Loops are counted over all processes together. There are none if it never ran.
    pub loops: f64,
    pub startup_ms: f64,
    pub total_ms: f64,
    pub removed_by_filter: f64,
    pub removed_by_join_filter: f64,
    pub removed_by_recheck: f64,
    pub heap_fetches: f64,
    pub lossy_blocks: f64,
    pub workers_launched: f64,
    pub sort_method: Option<String>,
    /// Memory and disk are those of the process that used the most.
    pub memory_kb: f64,
    pub disk_kb: f64,
    /// A hash table has more than one batch if it did not fit in memory.
    pub batches: f64,
    pub buffers: Buffers,
    /// The node mentions the values of the init plans with these names.
    pub init_plans_used: Vec<String>,
    /// Postgres prints a size first, and says on the next line whether it is of memory or disk.
    sort_space_kb: f64,
    /// Whether the next `Peak Sort Space Used` is about the disk, and not about memory.
    is_about_disk: bool,
}

/// Counts the blocks that a node and those below it used.
#[derive(Debug, Default, Clone, Copy, PartialEq, Serialize)]
pub struct Buffers {
    pub shared_hit: u64,
    pub shared_read: u64,
    pub shared_dirtied: u64,
    pub shared_written: u64,
    pub temp_read: u64,
    pub temp_written: u64,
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
        if let Some(actual) = &mut self.actual {
            actual.set(key, value);
        }
    }
}

impl Actual {
    /// Counts the rows that it gave and those that its conditions threw away, in all loops.
    pub fn rows_read(&self) -> f64 {
        (self.rows + self.removed_by_filter + self.removed_by_recheck) * self.loops
    }

    fn set(&mut self, key: &str, value: &str) {
        match key {
            "Actual Rows" => self.rows = parsed(value),
            "Actual Loops" => self.loops = parsed(value),
            "Actual Startup Time" => self.startup_ms = parsed(value),
            "Actual Total Time" => self.total_ms = parsed(value),
            "Rows Removed by Filter" => self.removed_by_filter = parsed(value),
            "Rows Removed by Join Filter" => self.removed_by_join_filter = parsed(value),
            "Rows Removed by Index Recheck" => self.removed_by_recheck = parsed(value),
            "Heap Fetches" => self.heap_fetches = parsed(value),
            "Lossy Heap Blocks" => self.lossy_blocks = parsed(value),
            "Workers Launched" => self.workers_launched = parsed(value),
            "Sort Method" => self.sort_method = parsed(value),
            "Shared Hit Blocks" => self.buffers.shared_hit = parsed(value),
            "Shared Read Blocks" => self.buffers.shared_read = parsed(value),
            "Shared Dirtied Blocks" => self.buffers.shared_dirtied = parsed(value),
            "Shared Written Blocks" => self.buffers.shared_written = parsed(value),
            "Temp Read Blocks" => self.buffers.temp_read = parsed(value),
            "Temp Written Blocks" => self.buffers.temp_written = parsed(value),
            _ => {
                self.set_space(key, value);
                let names = init_plans::names_in(value).map(|(_, name)| name.to_owned());
                self.init_plans_used.extend(names);
            }
        }
    }

    /// Sizes also come for each worker and each kind of group in an incremental sort. The largest
    /// is kept.
    pub(super) fn set_space(&mut self, key: &str, value: &str) {
        let (most, size) = match key {
            "Sort Space Used" => return self.sort_space_kb = parsed(value),
            "Sort Space Memory" | "Sort Space Disk" => {
                return self.is_about_disk = key.ends_with("Disk");
            }
            "Peak Sort Space Used" if self.is_about_disk => (&mut self.disk_kb, parsed(value)),
            "Sort Space Type" if value == "\"Disk\"" => (&mut self.disk_kb, self.sort_space_kb),
            "Sort Space Type" => (&mut self.memory_kb, self.sort_space_kb),
            "Peak Memory Usage" => (&mut self.memory_kb, parsed(value)),
            "Disk Usage" => (&mut self.disk_kb, parsed(value)),
            "Hash Batches" | "HashAgg Batches" => (&mut self.batches, parsed(value)),
            _ => return,
        };
        *most = most.max(size);
    }
}

/// Prints them as Postgres does, as in `shared hit=5 read=2, temp written=9`, or nothing if none
/// were used.
impl fmt::Display for Buffers {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let shared = [self.shared_hit, self.shared_read, self.shared_dirtied, self.shared_written];
        let kinds = [("shared", shared), ("temp", [0, self.temp_read, 0, self.temp_written])];
        let parts =
            kinds.into_iter().filter(|(_, counts)| *counts != [0; 4]).map(|(kind, counts)| {
                let named = ["hit", "read", "dirtied", "written"].into_iter().zip(counts);
                let used = named.filter(|(_, count)| *count > 0);
                used.fold(kind.to_owned(), |part, (name, count)| format!("{part} {name}={count}"))
            });
        out.write_str(&parts.collect::<Vec<_>>().join(", "))
    }
}

pub(super) fn parsed<T: DeserializeOwned + Default>(value: &str) -> T {
    serde_json::from_str(value).unwrap_or_default()
}
