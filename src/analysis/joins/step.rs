//! One key, taken in one direction, and the join that it makes.

use serde::{Deserialize, Serialize};

use crate::sql::{Identifier, QualifiedName};

/// As the statement describes it.
#[derive(Deserialize)]
pub struct Step {
    table: QualifiedName,
    /// The same for a key between tables and for that key as views show it.
    pub table_key: String,
    constraint: String,
    evidence: Option<Evidence>,
    direction: Direction,
    /// Most tables refer to `table`.
    is_hub: bool,
    is_through_view: bool,
    /// A unique index of the joined table lies within the join's columns.
    is_unique: bool,
    is_unique_in_sample: bool,
    nullable: bool,
    on_partitions_only: bool,
    on: Vec<Condition>,
}

#[derive(Deserialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Direction {
    /// From child to parent.
    Up,
    Down,
    /// Between a view and the same row of its table, or of another view.
    Level,
}

/// Why a key is inferred.
#[derive(Deserialize, Clone, Copy)]
#[serde(rename_all = "snake_case")]
enum Evidence {
    Table,
    Role,
    Column,
    Person,
    Parent,
    Composite,
    Values,
}

#[derive(Deserialize, Clone)]
struct Condition {
    joined: Identifier,
    previous: Identifier,
    overlaps: bool,
    collation: Option<(Identifier, Identifier)>,
}

/// A step as the caller sees it.
#[derive(Serialize)]
pub struct Join {
    pub table: QualifiedName,
    /// Empty if the key is inferred, or is that of a hidden table behind a view.
    constraint: String,
    multiplies_rows: bool,
    /// The key can be NULL, and an inner join drops such rows.
    nullable: bool,
    on_partitions_only: bool,
    pub inferred: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    through_view: bool,
    #[serde(skip)]
    direction: Direction,
    #[serde(skip)]
    pub turn: Option<Turn>,
    #[serde(skip)]
    on: Vec<Condition>,
}

/// A descent from a parent that the path has just climbed to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Turn {
    AtParent,
    AtHub,
}

impl Step {
    pub fn is_same_row(&self) -> bool {
        self.direction == Direction::Level
    }

    pub fn undoes(&self, previous: &Self) -> bool {
        self.table_key == previous.table_key && self.direction != previous.direction
    }

    pub fn join_after(&self, previous: Option<&Self>) -> Join {
        let climb = previous.filter(|previous| previous.direction == Direction::Up);
        let turn = climb.filter(|_| self.direction == Direction::Down);
        let sample = if self.is_unique_in_sample && !self.is_unique {
            ", and statistics show the joined column to be unique"
        } else {
            ""
        };
        Join {
            table: self.table.clone(),
            constraint: self.constraint.clone(),
            multiplies_rows: !self.is_unique,
            nullable: self.nullable,
            on_partitions_only: self.on_partitions_only,
            inferred: self.evidence.is_some(),
            reason: self.evidence.map(|evidence| format!("{}{sample}", evidence.reason())),
            through_view: self.is_through_view,
            direction: self.direction,
            turn: turn.map(|climb| if climb.is_hub { Turn::AtHub } else { Turn::AtParent }),
            on: self.on.clone(),
        }
    }

    /// One join for `climb` and this step, if both guess at the same column of a parent. Nothing
    /// keeps that column unique or complete, so to pass through it could repeat or lose rows.
    pub fn join_past(&self, climb: &Self) -> Option<Join> {
        let ([up], [down]) = (climb.on.as_slice(), self.on.as_slice()) else { return None };
        let join = self.join_after(Some(climb));
        let is_sibling = join.turn.is_some() && up.joined == down.previous;
        let is_loose = join.inferred && climb.evidence.is_some() && !climb.is_unique;
        (is_sibling && is_loose).then(|| Join {
            nullable: climb.nullable,
            reason: Some("both columns refer to the same column of a third table".into()),
            through_view: self.is_through_view || climb.is_through_view,
            on: vec![Condition {
                previous: up.previous.clone(),
                collation: down.collation.clone().or_else(|| up.collation.clone()),
                ..down.clone()
            }],
            ..join
        })
    }
}

impl Evidence {
    /// Holds no name, since it is printed in a comment.
    fn reason(self) -> &'static str {
        match self {
            Self::Table => "the column is named after the other table, and the types match",
            Self::Role => "the column's name ends in the other table's, and the types match",
            Self::Column => {
                "the column is named like the other table's identifier, and the types match"
            }
            Self::Person => "the column names a person's role, and the types match",
            Self::Parent => "the column names a parent row, and the types match",
            Self::Composite => "one table has all the columns of the other's primary key",
            Self::Values => "statistics show the column's values in the other table's identifier",
        }
    }
}

impl Join {
    /// What follows `ON`, where the two tables go by these names.
    pub fn condition(&self, joined: &str, previous: &str) -> String {
        let pairs: Vec<String> = self.on.iter().map(|pair| pair.sql(joined, previous)).collect();
        pairs.join(" AND ") + &self.remark()
    }

    /// A block comment, so that text added to the clause's last line still counts.
    fn remark(&self) -> String {
        let inference = self.reason.as_ref().map(|reason| format!("inferred: {reason}"));
        // Such a parent is probably unique, though nothing says so.
        let is_in_doubt = self.direction != Direction::Down && (self.inferred || self.through_view);
        let repetition = if is_in_doubt { "may multiply rows" } else { "multiplies rows" };
        let remarks = [
            inference.as_deref(),
            self.multiplies_rows.then_some(repetition),
            self.turn.map(|turn| match turn {
                Turn::AtParent => "pairs rows that only share a parent",
                Turn::AtHub => "pairs rows that only share a parent, which most tables refer to",
            }),
            self.nullable.then_some("drops rows whose key is NULL"),
            self.on_partitions_only.then_some("key declared on partitions only"),
            self.through_view.then_some("key followed through a view"),
        ];
        let due: Vec<&str> = remarks.into_iter().flatten().collect();
        if due.is_empty() { String::new() } else { format!(" /* {} */", due.join("; ")) }
    }
}

impl Condition {
    fn sql(&self, joined: &str, previous: &str) -> String {
        let operator = if self.overlaps { "&&" } else { "=" };
        let collate =
            self.collation.as_ref().map(|(schema, name)| format!(" COLLATE {schema}.{name}"));
        format!(
            "{joined}.{} {operator} {previous}.{}{}",
            self.joined,
            self.previous,
            collate.unwrap_or_default()
        )
    }
}
