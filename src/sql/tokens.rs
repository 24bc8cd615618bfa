//! The tokens of a caller's text, as Postgres would cut them.

use std::borrow::Cow;

use squawk_lexer::LiteralKind;
pub use squawk_lexer::TokenKind;

#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    /// In bytes.
    pub start: usize,
}

impl<'a> Token<'a> {
    /// What a string literal holds. Backslash escapes stay as they are written.
    pub(crate) fn string(&self) -> Option<Cow<'a, str>> {
        let TokenKind::Literal { kind } = self.kind else { return None };
        let (_, quoted) = match kind {
            LiteralKind::Str { .. } | LiteralKind::EscStr { .. } => self.text.split_once('\'')?,
            LiteralKind::DollarQuotedString { .. } => {
                let (tag, rest) = self.text.get(1..)?.split_once('$')?;
                return rest.get(..rest.len().checked_sub(tag.len() + 2)?).map(Cow::from);
            }
            _ => return None,
        };
        let inside = quoted.strip_suffix('\'')?;
        Some(if inside.contains('\'') { inside.replace("''", "'").into() } else { inside.into() })
    }

    pub fn is_keyword(&self, keyword: &str) -> bool {
        self.kind == TokenKind::Ident && self.text.eq_ignore_ascii_case(keyword)
    }

    pub fn is_any_keyword(&self, keywords: &[&str]) -> bool {
        keywords.iter().any(|keyword| self.is_keyword(keyword))
    }

    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

/// Every token but white space, finished comments and a leading byte-order mark.
pub fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let mut lexed = Cow::Borrowed(text);
    let mut at = text.len() - text.trim_start_matches(squawk_lexer::BOM).len();
    let mut after_escape_string = false;
    std::iter::from_fn(move || {
        loop {
            // Postgres continues E'..' in a plain '..' on the next line, backslashes and all.
            // The lexer does not know that, so it is shown an E in place of the space before.
            let mut from = at;
            if after_escape_string && lexed.get(at..)?.starts_with('\'') {
                from = at.checked_sub(1).filter(|&before| lexed.is_char_boundary(before))?;
                lexed.to_mut().replace_range(from..at, "E");
            }
            let raw = squawk_lexer::tokenize(lexed.get(from..)?).next()?;
            let start = std::mem::replace(&mut at, from + raw.len as usize);
            match raw.kind {
                TokenKind::Whitespace | TokenKind::LineComment => {}
                TokenKind::BlockComment { terminated: true } => after_escape_string = false,
                kind => {
                    after_escape_string =
                        matches!(kind, TokenKind::Literal { kind: LiteralKind::EscStr { .. } });
                    return Some(Token { kind, text: text.get(start..at)?, start });
                }
            }
        }
    })
}

/// Describes a character that came with a paste and is not SQL, outside literals and comments.
pub fn stray_character(text: &str) -> Option<&'static str> {
    let bare = tokens(text).filter(|token| {
        matches!(token.kind, TokenKind::Ident | TokenKind::Backtick | TokenKind::Unknown)
    });
    bare.flat_map(|token| token.text.chars()).find_map(|c| match c {
        '`' => Some("a backtick. Leave out Markdown fences, and put names in \"double quotes\""),
        '\\' => Some("a backslash command, which only psql understands. Leave it out"),
        '‘' | '’' | '“' | '”' => {
            Some("a curly quote. Use ' around text and \" around names")
        }
        '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => {
            Some("an invisible character. Remove it")
        }
        '–' | '—' | '−' => Some("a typographic dash. Use -"),
        c if c.is_whitespace() => Some("a non-breaking or other special space. Use a plain space"),
        _ => None,
    })
}
