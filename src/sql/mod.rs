//! Reads and writes SQL text, and does no I/O.
//!
//! A caller's text can be read as `tokens`, which works on any text, or parsed into a tree, which
//! `tree` does within safe limits and `nodes` helps to walk. `names` reads the names of objects and
//! `quoting` writes them. `own` is the type of the SQL that this server sends. Each other module
//! answers one question about a text.

mod constants;
pub(crate) mod deparsed;
mod explain;
mod inputs;
mod lines;
mod maintenance;
mod mentions;
pub mod migration;
mod modification;
mod names;
mod nodes;
mod own;
pub(crate) mod placeholders;
mod quoting;
mod read_only;
mod routine;
mod row_change;
mod script;
mod setval;
mod tokens;
mod tree;
mod words;

pub(crate) use constants::without_constants;
pub use explain::{Explained, explained, without_explain};
pub(crate) use inputs::{Input, Place, inputs};
pub(crate) use lines::line_number;
pub(crate) use maintenance::Maintenance;
pub(crate) use mentions::{Ctes, Mentions, dotted_names, names_in, relations};
pub(crate) use modification::{Modification, Modifications, Verb, edited};
pub use names::{Identifier, MOST_NAME_BYTES, QualifiedName, plain_name};
pub(crate) use names::{
    Name, leading_identifiers, split_once_outside_quotes, split_outside_quotes, truncate_name,
    unquote,
};
pub(crate) use nodes::{Kind, Node, Tree, literals, span, wrappings};
pub use own::OwnSql;
pub(crate) use own::{OWN_MARK, marked};
pub(crate) use quoting::{array_of, has_only_simple_characters, quote_array_item, quote_literal};
pub use quoting::{qualified, quote_identifier, quote_if_needed};
pub(crate) use read_only::{may_leave_read_only, runs_given_sql};
pub(crate) use routine::{TransactionUse, do_block_body};
pub(crate) use row_change::{Before, Change, PREVIEW_PREFIX, RowChange};
pub use script::{Statement, statements};
pub(crate) use setval::{NamedSequence, Setval};
pub use tokens::{Token, TokenKind, stray_character, tokens};
pub use tree::{TooComplex, parse};
pub(crate) use tree::{faultless, parse_statement};
pub(crate) use words::{Act, Word, Words, reads_relation};
