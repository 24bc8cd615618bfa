//! One key, taken in one direction, and the join that it makes.

use serde::Deserialize;

use crate::sql::{Identifier, QualifiedName};

/// One join of a path.
#[derive(Clone, PartialEq)]
pub struct Join {
    pub table: QualifiedName,
    pub on: Vec<Condition>,
    /// The foreign key's name. It is empty if the key is inferred, or is that of a hidden table
    /// behind a view.
    pub constraint: String,
    /// Why the key is thought to exist, if none is declared.
    pub evidence: Option<Evidence>,
    /// Whether statistics show the joined column of an inferred key to be unique, though no index does.
    pub seems_unique: bool,
    pub repetition: Repetition,
    pub turn: Option<Turn>,
    /// Whether the key can be NULL, so that an inner join drops some rows.
    pub is_nullable: bool,
    /// Whether statistics show the key to be NULL in every row, so that the join gives none.
    pub is_always_null: bool,
    pub is_on_partitions_only: bool,
    pub is_through_view: bool,
}

/// A column of the joined table, and the column of the previous table that it must match.
#[derive(Deserialize, Clone, PartialEq)]
pub struct Condition {
    pub joined: Identifier,
    pub previous: Identifier,
    /// Whether the two are periods, which match if they overlap.
    pub overlaps: bool,
    /// The schema and name of the collation to compare in, if the two columns have different ones.
    pub collation: Option<(Identifier, Identifier)>,
}

#[derive(Deserialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// The column is named after the table, as `customer_id` is after `customers`.
    Table,
    /// The column's name ends in the table's, as in `billing_customer_id`.
    Role,
    /// The column is named like the table's identifier, as where both have `custkey`.
    Column,
    /// The column names a person's role, such as `created_by`.
    Person,
    /// The column is `parent_id`, and refers to its own table.
    Parent,
    /// The column is named after the table and one of its unique columns, as `user_email` is.
    Unique,
    /// One table has all the columns of the other's primary key.
    Composite,
    /// Statistics show the column's values in the table's identifier.
    Values,
    /// Both columns are thought to refer to the same column of a third table.
    Sibling,
}

/// Whether a join can give several rows for one row of the previous table.
#[derive(Clone, Copy, PartialEq)]
pub enum Repetition {
    Never,
    /// The join leads to a parent, which is probably unique, though nothing says so.
    Possible,
    Expected,
}

/// A path turns where it has climbed to a parent and descends again, which pairs rows that have
/// nothing in common but that parent. A hub is a parent that most tables refer to, such as a tenant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Turn {
    AtParent,
    AtHub,
}

/// One row of `step` in steps.sql.
#[derive(Deserialize)]
pub(super) struct Step {
    table: QualifiedName,
    /// This is the same for a key between tables and for that key as views show it.
    pub table_key: String,
    constraint: String,
    evidence: Option<Evidence>,
    direction: Direction,
    /// Whether most tables refer to `table`.
    is_hub: bool,
    is_through_view: bool,
    /// Whether a unique index of the joined table lies within the join's columns.
    is_unique: bool,
    is_unique_in_sample: bool,
    nullable: bool,
    is_always_null: bool,
    on_partitions_only: bool,
    on: Vec<Condition>,
}

#[derive(Deserialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Direction {
    /// The step goes from a child to its parent.
    Up,
    Down,
    /// The step goes between a view and the same row of its table, or of another view.
    Level,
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
        let is_inferred = self.evidence.is_some();
        Join {
            table: self.table.clone(),
            on: self.on.clone(),
            constraint: self.constraint.clone(),
            evidence: self.evidence,
            seems_unique: is_inferred && self.is_unique_in_sample && !self.is_unique,
            repetition: match self.direction {
                _ if self.is_unique => Repetition::Never,
                Direction::Up | Direction::Level if is_inferred || self.is_through_view => {
                    Repetition::Possible
                }
                _ => Repetition::Expected,
            },
            turn: turn.map(|climb| if climb.is_hub { Turn::AtHub } else { Turn::AtParent }),
            is_nullable: self.nullable,
            is_always_null: self.is_always_null,
            is_on_partitions_only: self.on_partitions_only,
            is_through_view: self.is_through_view,
        }
    }

    /// Gives one join for both `climb` and this step, if both guess at the same column of a parent.
    /// Nothing keeps that column unique or complete, so passing through it could repeat or lose rows.
    pub fn join_past(&self, climb: &Self) -> Option<Join> {
        let ([up], [down]) = (climb.on.as_slice(), self.on.as_slice()) else { return None };
        let join = self.join_after(Some(climb));
        let is_sibling = join.turn.is_some() && up.joined == down.previous;
        let is_loose = self.evidence.is_some() && climb.evidence.is_some() && !climb.is_unique;
        (is_sibling && is_loose).then(|| Join {
            on: vec![Condition {
                previous: up.previous.clone(),
                collation: down.collation.clone().or_else(|| up.collation.clone()),
                ..down.clone()
            }],
            evidence: Some(Evidence::Sibling),
            seems_unique: false,
            is_nullable: climb.nullable,
            is_always_null: self.is_always_null || climb.is_always_null,
            is_through_view: self.is_through_view || climb.is_through_view,
            ..join
        })
    }
}
