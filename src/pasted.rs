//! What comes along with a value that someone has copied from a chat, a file or a configuration.

/// Takes the quotes, the spaces and the unseen marks off both ends.
pub fn unwrapped(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || "\"'`“”‘’\u{feff}\u{200b}".contains(c))
}
