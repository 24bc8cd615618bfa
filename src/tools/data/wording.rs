//! What these tools say of what they could not find or read.

use crate::{
    analysis::suggestions::nearest,
    db::Unread,
    output::{Failure, markdown, no_read, shorten},
};

const MOST_NAMES_IN_NOTE: usize = 10;
const MESSAGE_CHARS: usize = 160;

/// Gives a failure with `message`, which suggests those of `names` that are nearest to the `given`
/// one.
pub fn unknown(message: String, given: &str, names: impl Iterator<Item = String>) -> Failure {
    match nearest(given, names, String::clone).as_slice() {
        [] => Failure::new(message),
        near => Failure::new(message).advise(format!("Did you mean {}?", near.join(" or "))),
    }
}

/// Says why rows were not read, as plain text that can follow a colon.
pub fn why_unread(unread: &Unread) -> String {
    match unread {
        Unread::Locked => "locked by another session".into(),
        Unread::TooSlow => "out of time".into(),
        Unread::NoRead(why) => format!("reading it {}, which needs approval", no_read(why)),
        Unread::Failed(message) => shorten(message, MESSAGE_CHARS).into_owned(),
    }
}

/// Lists the first few `names` for a note, and counts the rest.
pub fn some_of(names: &[String]) -> String {
    let first: Vec<String> =
        names.iter().take(MOST_NAMES_IN_NOTE).map(|name| markdown::code(name)).collect();
    match names.len() - first.len() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}
