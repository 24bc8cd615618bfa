//! SQL as text: reading a caller's as tokens and as a tree, and writing ours safely. Does no I/O.

mod constants;
pub mod deparsed;
mod explain;
mod inputs;
mod lines;
mod mentions;
pub mod migration;
mod names;
mod own;
pub(crate) mod placeholders;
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
pub(crate) use mentions::{Ctes, Mentions, Name, dotted_names, names_in, relations};
pub use names::{Identifier, dotted_name};
pub(crate) use own::{OWN_MARK, marked};
pub use own::{OwnSql, quote_identifier};
pub(crate) use read_only::may_leave_read_only;
pub(crate) use routine::{TransactionUse, do_block_body};
pub(crate) use row_change::{Before, Change, PREVIEW_PREFIX, RowChange};
pub use script::{Statement, statements};
pub(crate) use setval::{NamedSequence, Setval};
pub use tokens::{Token, TokenKind, stray_character, tokens};
pub use tree::{TooComplex, parse};
pub(crate) use tree::{faultless, literals, span, wrappings};
pub(crate) use words::{Act, Word, Words, reads_relation};
