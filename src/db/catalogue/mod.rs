//! Reads the catalogue into typed values, in each server version's own terms. The SQL that other
//! statements share with it is in `fragments`.
//!
//! A tool's statement selects objects, as `wanted (classid, oid)`, and goes on with the common table
//! expressions from here. So finding objects and reading them is one statement, with one snapshot.
//! It must be run by `Reader::records_around_locks`.
//!
//! A column that not every version has is read without its table's name, inside a query on
//! `older`. Where the catalogue lacks it, the name finds what it would have been in that version.

mod column;
pub mod ddl;
mod fragments;
pub mod inventory;
mod names;
mod parts;
mod relation;
mod routine;
mod sequence;
mod types;

pub use self::{
    column::{Column, Compression, Domain, Generation, Identity, Inherited, NotNull, Storage},
    fragments::with_fragments,
    names::{Printed, Setting},
    parts::{
        AnyPart, Constraint, ConstraintKind, Firing, Index, Part, Parts, Policy, Publication,
        Reaction, Statistics,
    },
    relation::{Labels, Relation, RelationKind, ReplicaIdentity},
    routine::{Routine, RoutineKind},
    sequence::{Owner, Sequence},
    types::{Attribute, DomainConstraint, DomainShape, Range, Shape, Type},
};
use crate::sql::OwnSql;

/// How Postgres is to print expressions and comments.
#[derive(Clone, Copy)]
pub enum Printing {
    /// The text is whole and has every parenthesis, so that it reads back the same.
    Exact,
    /// The text is for people. A longer one comes with at least one character more, which shows
    /// that it goes on.
    Readable { most_chars: usize },
}

/// Defines `relation_model` and `sequence_model`, each with `oid` and, as JSON, `model`.
pub fn relations(printing: Printing) -> OwnSql {
    let printing = match printing {
        Printing::Exact => OwnSql::from("SELECT false, 2147483647"),
        // In SQL_ASCII, left() counts bytes, of which a character has up to four.
        Printing::Readable { most_chars } => OwnSql::from("SELECT true, ")
            .number(most_chars as u128 + 1)
            .push(" * CASE getdatabaseencoding() WHEN 'SQL_ASCII' THEN 4 ELSE 1 END"),
    };
    let models = with_fragments(concat!(
        include_str!("common.sql"),
        include_str!("sequence.sql"),
        include_str!("column.sql"),
        include_str!("parts.sql"),
        include_str!("relation.sql"),
    ));
    models.filled("{printing}", printing)
}

/// Defines all that [`relations`] does, and also `routine_model` and `type_model`.
pub fn objects(printing: Printing) -> OwnSql {
    relations(printing)
        .push(with_fragments(concat!(include_str!("routine.sql"), include_str!("types.sql"))))
}
