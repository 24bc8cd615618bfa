//! What a run measured of one node.

use std::fmt;

use serde::Serialize;

use super::{init_plans, node::parsed};

/// Postgres allows no more workers than this.
const MOST_WORKERS: usize = 1024;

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
    /// This holds the time for one loop and the loops of each worker, by its number.
    workers: Vec<(f64, f64)>,
    /// The next times are those of the worker with this number.
    worker: usize,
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

impl Actual {
    /// Counts the rows that it gave and those that its conditions threw away, in all loops.
    pub fn rows_read(&self) -> f64 {
        (self.rows + self.removed_by_filter + self.removed_by_recheck) * self.loops
    }

    /// Gives the time of all loops in the leader, and then in each worker.
    pub fn ms_in_each_process(&self) -> Vec<f64> {
        let workers = self.workers.iter().map(|(ms, loops)| ms * loops);
        let leader = self.total_ms * self.loops - workers.clone().sum::<f64>();
        [leader.max(0.0)].into_iter().chain(workers).collect()
    }

    /// Reads a line that is indented below the node's own, as those of each worker are.
    pub(super) fn set_nested(&mut self, key: &str, value: &str) {
        match (key, self.workers.get_mut(self.worker)) {
            ("Worker Number", _) => {
                self.worker = parsed::<usize>(value).min(MOST_WORKERS);
                self.workers.resize(self.workers.len().max(self.worker + 1), (0.0, 0.0));
            }
            ("Actual Total Time", Some((ms, _))) => *ms = parsed(value),
            ("Actual Loops", Some((_, loops))) => *loops = parsed(value),
            _ => self.set_space(key, value),
        }
    }

    pub(super) fn set(&mut self, key: &str, value: &str) {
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
    fn set_space(&mut self, key: &str, value: &str) {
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
