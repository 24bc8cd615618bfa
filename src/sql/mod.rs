//! SQL as text: reading a caller's with a lexer, and writing ours safely. Does no I/O.

pub mod deparsed;
mod explain;
mod inputs;
mod mentions;
mod names;
mod own;
mod script;
mod tokens;
mod tree;

pub use explain::{Explained, explained};
pub(crate) use inputs::{Input, Place, inputs};
pub(crate) use mentions::{Mentions, Name, do_block_body, dotted_names, names_in, relations};
pub use names::{Identifier, dotted_name};
pub use own::{OwnSql, quote_identifier};
pub use script::{Statement, statements};
pub use tokens::{Token, TokenKind, stray_character, tokens};
pub use tree::{TooComplex, parse};
