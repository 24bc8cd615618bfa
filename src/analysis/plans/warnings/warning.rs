//! What a warning says, as data. Names of tables, columns and expressions are spelled as SQL.

use crate::db::plan::Node;

pub struct Warning<'a> {
    pub node: &'a Node,
    pub problem: Problem<'a>,
    /// These are statements to try, in order.
    pub sql: Vec<String>,
    /// This is a condition to try in place of the query's.
    pub rewrite: Option<String>,
}

pub enum Problem<'a> {
    /// Each side is named by its first table, if it has one.
    JoinWithoutCondition {
        outer: Option<String>,
        inner: Option<String>,
    },
    /// A correlated subquery scans a table for each outer row.
    RepeatedScan {
        table: String,
        calls: f64,
    },
    FullScan {
        table: String,
        rows: f64,
    },
    NoStatistics {
        table: String,
    },
    /// An index on a column goes unused, since the query tests an expression of that column.
    HiddenIndex {
        table: String,
        index: String,
        rows: f64,
        wrapped: Wrapped,
        can_be_indexed: bool,
    },
    /// All partitions are read, since the query tests an expression of the partition key.
    PartitionKeyWrapped {
        table: String,
        partitions: usize,
        wrapped: Wrapped,
    },
    /// All partitions are read, since the condition does not mention the partition key.
    PartitionKeyUntested {
        table: String,
        partitions: usize,
        condition: &'a str,
        key: Vec<String>,
    },
    /// An index is read in order under a LIMIT, and most of its rows are of no use.
    IndexWalk {
        table: String,
        index: String,
        walked: Walked<'a>,
    },
    /// A scan read rows only to throw them away.
    ScanDiscards {
        table: String,
        read: f64,
        given: f64,
        filter: &'a str,
        why: Discarded,
    },
    /// A join, CTE, subquery or function made rows only to throw them away.
    LateFilter {
        removed: f64,
        given: f64,
        filter: &'a str,
    },
    /// A nested loop got far more outer rows than it was chosen for. If the error can be mended,
    /// `source` is the node where it begins.
    NestedLoop {
        outer: &'a Node,
        outer_rows: f64,
        inner: &'a Node,
        loops: f64,
        source: Option<&'a Node>,
    },
    /// The node is either a scan of the table, or an aggregate that groups its rows.
    Misestimate {
        table: String,
        expected: f64,
        actual: f64,
        cause: Cause,
    },
    LargeOffset {
        skipped: f64,
    },
    /// The node outgrew `work_mem`. It may need more than any server would give it.
    Spill {
        spill: Spill,
        could_fit: bool,
    },
    HeapFetches {
        table: String,
        fetches: f64,
        read: f64,
    },
    /// The JIT compiler took longer than the work that it was to speed up.
    Compiling {
        jit_ms: f64,
        execution_ms: f64,
    },
}

/// A column that the query tests only through a cast or a function.
pub struct Wrapped {
    pub column: String,
    pub expression: String,
    pub unwrapping: Unwrapping,
}

/// How the test could be made on the bare column.
pub enum Unwrapping {
    /// A time is cast to a date, which stands for a range of one day.
    RangeOfDay,
    /// Some other function of a time stands for a range too.
    RangeOfTimes,
    /// The value is a number of a wider type, which forces the cast on the column.
    RetypeValue {
        value_type: String,
        column_type: String,
    },
    CastValue {
        column_type: String,
    },
    ConvertValue,
}

pub enum Walked<'a> {
    /// A run read this many rows to find those that pass the filter.
    Measured { read: f64, given: f64, filter: &'a str },
    /// Without a run, all that is known is that few of the index's rows pass.
    Estimated { passing: f64, length: f64, filter: &'a str },
    /// It was a join, and no filter, that threw the rows away.
    IntoJoin { read: f64, given: f64 },
}

pub enum Discarded {
    NoIndex,
    /// The bitmap named whole pages, so each of their rows was tested again.
    LossyBitmap,
    /// The index gives rows that may match, and each must be tested again.
    InexactIndex,
}

/// Why the planner got a row count wrong. The statistics only point to a cause, so it is a likely one.
pub enum Cause {
    /// Here and in the next, `relation` is the partition if the table has any.
    NeverAnalysed {
        relation: String,
    },
    Stale {
        relation: String,
        changed_rows: f64,
    },
    Expression(String),
    CorrelatedColumns(Vec<String>),
    /// The value was unknown when planning, so it was taken for an average one.
    UnknownValue {
        column: String,
        commonest_share: f64,
    },
    TooFewCommonValues {
        column: String,
    },
    SampleTooSmall {
        column: String,
    },
    Unknown,
}

pub enum Spill {
    Sort { disk_kb: f64 },
    HashJoin { batches: f64 },
    HashAggregate { disk_kb: f64 },
}

impl<'a> Warning<'a> {
    pub(super) fn new(node: &'a Node, problem: Problem<'a>) -> Self {
        Self { node, problem, sql: Vec::new(), rewrite: None }
    }

    pub(super) fn trying(self, sql: impl IntoIterator<Item = String>) -> Self {
        Self { sql: sql.into_iter().collect(), ..self }
    }

    pub(super) fn rewriting(self, rewrite: Option<String>) -> Self {
        Self { rewrite, ..self }
    }
}
