//! The SQL that finds every key between two tables or views, whether it is declared or not.
//!
//! It is a chain of common table expressions in eight stages, each in a file of its own. Take these
//! two tables, which have no foreign key:
//!
//! ```sql
//! customers (id int PRIMARY KEY, ...)
//! orders (id int PRIMARY KEY, billing_customer_id int, ...)
//! ```
//!
//! | Stage | What it works out | In the example |
//! |---|---|---|
//! | `partition_keys` | The declared keys of partitions, moved up to their parents | Nothing |
//! | `declared` | All declared keys. A column that has one is never guessed at | Nothing |
//! | `names` | What a row of each table is called, and what each column's name may refer to | A row of `customers` is a `customer`. The column may refer to `billingcustomerid` or to `customerid` |
//! | `identifiers` | Which column identifies a table's rows, and by which names others would refer to it | `customers.id` claims `customerid` |
//! | `inferred` | The columns whose reference some identifier claims, if the types fit | `billing_customer_id` refers to `customers.id`, in the role `billing` |
//! | `statistics` | Columns whose common values are found in the other table's identifier | Nothing more |
//! | `views` | Which column of a table each column of a view shows | Nothing |
//! | `combined` | All those keys, copied onto views, less those that the login cannot read | One row of `join_key` |
//!
//! A name such as `customerid` is called a *reference*. Columns *mention* references, identifiers
//! *claim* them, and inference looks up each mention among the claims.
//!
//! Three habits keep this fast on thousands of tables, and explain most of what looks odd:
//!
//! - **A jsonb object serves as an index.** Postgres cannot index a common table expression, and may
//!   plan a join between two of them as a loop within a loop. So a list that is looked up is folded
//!   into one object. `(TABLE own_tables) ? oid::text` asks whether it has a key, and `->` reads one.
//! - **A column is one int8**: its table's oid, followed by 16 bits of its number. So
//!   `packed >> 16` is the table.
//! - **The catalogue is read row by row**, through a lateral subquery with a planner fence
//!   (`OFFSET 0`). Just after a migration its statistics are stale, and a plain join can go badly wrong.

use crate::{db::catalogue::with_fragments, sql::OwnSql};

/// Whether inference may read `pg_stats`. Statistics are made of a table's values, so they are only
/// for a caller who may see data.
#[derive(Clone, Copy, PartialEq)]
pub enum Statistics {
    Read,
    Unread,
}

/// Gives the stages, which end by defining `join_key` and then a comma. They need a `subject` with
/// the two tables that were asked about, as the arguments 0 and 1.
pub fn stages(statistics: Statistics) -> OwnSql {
    let stages = [
        include_str!("partition_keys.sql"),
        include_str!("declared.sql"),
        include_str!("names.sql"),
        include_str!("identifiers.sql"),
        include_str!("inferred.sql"),
        match statistics {
            Statistics::Read => include_str!("statistics.sql"),
            Statistics::Unread => include_str!("no_statistics.sql"),
        },
        include_str!("views.sql"),
        include_str!("combined.sql"),
    ];
    stages.into_iter().map(with_fragments).fold(OwnSql::default(), OwnSql::push)
}
