//! Cuts a caller's text into tokens, as Postgres would.

use std::borrow::Cow;

use squawk_lexer::LiteralKind;
pub use squawk_lexer::TokenKind;

#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    /// The token starts at this byte of the text.
    pub start: usize,
}

impl<'a> Token<'a> {
    /// Gives what a string literal holds. Backslash escapes stay as they are written.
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

    pub(super) fn is_trivia(&self) -> bool {
        use TokenKind::{BlockComment, LineComment, Whitespace};
        matches!(self.kind, Whitespace | LineComment | BlockComment { terminated: true })
    }
}

/// Lists every token except white space, finished comments and a leading byte-order mark.
pub fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    Lexer::new(text).filter(|token| !token.is_trivia())
}

/// Lists every token, including white space and comments.
pub(super) struct Lexer<'a> {
    text: &'a str,
    lexed: Cow<'a, str>,
    at: usize,
    after_escape_string: bool,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        let at = text.len() - text.trim_start_matches(squawk_lexer::BOM).len();
        Self { text, lexed: text.into(), at, after_escape_string: false }
    }

    /// Goes on from the byte `at`, to pass over text that is not SQL.
    pub fn resume_at(&mut self, at: usize) {
        (self.at, self.after_escape_string) = (at, false);
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        // Postgres continues E'..' in a plain '..' on the next line, backslashes and all.
        // The lexer does not know that, so it is shown an E in place of the space before.
        let (start, mut from) = (self.at, self.at);
        if self.after_escape_string && self.lexed.get(start..)?.starts_with('\'') {
            from = start.checked_sub(1).filter(|&before| self.lexed.is_char_boundary(before))?;
            self.lexed.to_mut().replace_range(from..start, "E");
        }
        let squawk_lexer::Token { kind, len } =
            squawk_lexer::tokenize(self.lexed.get(from..)?).next()?;
        self.at = from + len as usize;
        if !matches!(kind, TokenKind::Whitespace | TokenKind::LineComment) {
            self.after_escape_string =
                matches!(kind, TokenKind::Literal { kind: LiteralKind::EscStr { .. } });
        }
        Some(Token { kind, text: self.text.get(start..self.at)?, start })
    }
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
