//! What a tool says: reports within the output budget, as Markdown or JSON, and errors.

mod budget;
mod causes;
mod excerpt;
mod failure;
pub(crate) mod file;
pub(crate) mod hidden_rows;
pub mod hypopg;
mod list;
pub mod markdown;
mod report;

pub use budget::{Answer, Output, ReplyFormat, shorten};
pub(crate) use causes::no_read;
pub use failure::{Failure, Outcome};
pub use list::{Fold, List};
pub use report::Report;
