//! Makes one pass over a file. Only a comment outside literals and bodies can be a marker.

use super::{
    LeftOut, Migration, Notation, Omission, Step, Unreadable, copy,
    markers::{self, Heading, Marker},
};
use crate::sql::{
    Statement, Token, TokenKind,
    lines::{line_breaks, lines, rest_of_line},
    script::Nesting,
    tokens::Lexer,
};

/// These backslash commands change only what psql prints or allows.
const HARMLESS_COMMANDS: [&str; 11] = [
    "restrict",
    "unrestrict",
    "echo",
    "qecho",
    "warn",
    "timing",
    "pset",
    "x",
    "a",
    "t",
    "encoding",
];
const PSQL_SWITCHES: [&str; 7] =
    ["ON_ERROR_", "ECHO", "QUIET", "VERBOSITY", "SHOW_", "AUTOCOMMIT", "FETCH_COUNT"];

const CONNECTS: &str = "\\connect is psql's, and a script cannot change its database. Make the dump without \
                        --create, or leave out everything up to this line.";
const ONLY_PSQL: &str = "The SQL contains a backslash command, which only psql understands. Put the SQL that it \
                         stands for in its place.";
const SUBSTITUTES: &str =
    "This file has its runner fill in ${...} from values that this server lacks. Fill them in.";
const HAS_PRECONDITION: &str = "Liquibase would run this changeset only if its precondition holds, and this server runs \
                                no SQL that stands in a comment. Check it yourself, then remove that line if it holds, \
                                or the changeset if it does not.";
const INCLUDES: &str = "This file includes another. Send that one by itself.";
const LONGEST_DELIMITER: usize = 40;

struct Reader<'a> {
    text: &'a str,
    lexer: Lexer<'a>,
    found: Migration<'a>,
    open: Option<Open<'a>>,
    /// This says why statements are being passed over. It also has the byte where that began, until
    /// that has been reported.
    skipping: Option<(Omission, Option<usize>)>,
    delimiter: &'a str,
    /// This marker began the up half.
    up: Option<Marker<'a>>,
    /// This is a down heading with nothing above it. Unless an up half follows, it is only the
    /// title of a down file that was sent on purpose.
    down_title: Option<LeftOut>,
    is_liquibase: bool,
    is_play: bool,
    substitutes: bool,
    /// Lines have been counted up to this byte, which is on this line.
    counted: (usize, usize),
}

/// A statement that has not ended yet.
struct Open<'a> {
    start: usize,
    last: Token<'a>,
    nesting: Nesting,
}

pub(super) fn read(text: &str) -> Result<Migration<'_>, Unreadable> {
    let mut reader = Reader {
        text,
        lexer: Lexer::new(text),
        found: Migration::default(),
        open: None,
        skipping: None,
        delimiter: ";",
        up: None,
        down_title: None,
        is_liquibase: false,
        is_play: false,
        substitutes: false,
        counted: (0, 1),
    };
    let has_hash_comments = text.contains("!Ups");
    while let Some(token) = reader.lexer.next() {
        match token.kind {
            TokenKind::LineComment => reader.comment(token.text, token.start)?,
            _ if token.is_trivia() => {}
            TokenKind::Pound if has_hash_comments && reader.is_hash_comment(token.start) => {
                let line = reader.take_line(token.start);
                reader.comment(line, token.start)?;
            }
            _ => reader.token(token)?,
        }
    }
    reader.end_statement()?;
    Ok(reader.found)
}

impl<'a> Reader<'a> {
    fn token(&mut self, token: Token<'a>) -> Result<(), Unreadable> {
        if self.is_top_level() && token.kind == TokenKind::Semi {
            return self.end_statement();
        } else if self.is_top_level() && self.is_delimiter(token.start) {
            self.take_line(token.start);
            return self.end_statement();
        } else if token.text == "\\" && self.skipping.is_none() {
            return self.psql_command(token.start);
        }
        let open = self.open.get_or_insert_with(|| Open {
            start: token.start,
            last: token,
            nesting: Nesting::default(),
        });
        open.nesting.step(&open.last, &token);
        open.last = token;
        Ok(())
    }

    fn end_statement(&mut self) -> Result<(), Unreadable> {
        let Some(Open { start, last, .. }) = self.open.take() else { return Ok(()) };
        let statement = Statement { text: self.text.get(start..last.end()).unwrap_or(""), start };
        let data = copy::Data::after(statement, self.text);
        if let Some(data) = &data {
            self.lexer.resume_at(data.end);
        }
        if let Some((what, since)) = self.skipping {
            self.skipping = Some((what, None));
            since.into_iter().for_each(|at| self.leave_out(what, at));
            return Ok(());
        }
        if let Some(offset) = statement.text.find("${").filter(|_| self.substitutes) {
            return Err(Unreadable { at: start + offset, reason: SUBSTITUTES });
        }
        let notation = match data {
            Some(data) => Notation::Copy(data.checked()?),
            None if self.is_play => Notation::DoubledSemicolons,
            None => Notation::Plain,
        };
        let line = self.line_of(start);
        self.found.steps.push(Step { statement, line, notation });
        Ok(())
    }

    fn comment(&mut self, comment: &'a str, at: usize) -> Result<(), Unreadable> {
        let marker = if markers::is_breakpoint(comment) {
            Some(Marker::Break)
        } else if self.starts_line(at) {
            let of_liquibase = self.is_liquibase.then(|| markers::liquibase_marker(comment));
            of_liquibase.flatten().or_else(|| markers::marker(comment))
        } else {
            None
        };
        let marker = match marker.filter(|_| self.is_top_level()) {
            Some(Marker::Heading(heading)) => self.meaning_of(heading, comment),
            marker => marker,
        };
        let Some(marker) = marker else { return Ok(()) };
        self.end_statement()?;
        self.is_play |= marker == Marker::Up && comment.contains("!Ups");
        self.follow(marker, at)
    }

    fn meaning_of(&self, heading: Heading, comment: &str) -> Option<Marker<'a>> {
        let names_migration = comment.to_ascii_lowercase().contains("migration");
        let is_prose =
            self.is_liquibase || self.open.is_some() && !(self.up.is_some() && names_migration);
        let is_first = self.found.steps.is_empty() && self.open.is_none();
        match heading {
            _ if is_prose => None,
            // A file whose runner has markers of its own is not divided by mere words.
            _ if self.up == Some(Marker::Up) => None,
            Heading::Up => Some(Marker::Heading(Heading::Up)),
            Heading::DownAfterUp if self.up.is_none() || is_first => None,
            _ if self.up.is_some() || !is_first => Some(Marker::Down),
            _ => Some(Marker::Heading(Heading::Down)),
        }
    }

    fn follow(&mut self, marker: Marker<'a>, at: usize) -> Result<(), Unreadable> {
        let ignored = Some((Omission::Ignored, Some(at)));
        match marker {
            Marker::Heading(Heading::Down) => {
                let line = self.line_of(at);
                self.down_title = Some(LeftOut { what: Omission::DownHalf, line, after_steps: 0 });
            }
            Marker::Up | Marker::Heading(_) => {
                // Now that an up half follows, what seemed a title was the head of a down half.
                if let Some(title) = self.down_title.take() {
                    self.found = Migration { left_out: vec![title], ..Migration::default() };
                }
                self.found.has_up_half = true;
                (self.up, self.skipping) = (Some(marker), None);
            }
            Marker::Down => self.skipping = self.skipping.or(Some((Omission::DownHalf, Some(at)))),
            Marker::Delimiter(delimiter) => self.delimiter = delimiter,
            Marker::Substitution(is_on) => self.substitutes = is_on,
            Marker::Liquibase => self.is_liquibase = true,
            Marker::Changeset { runs, delimiter } => {
                (self.skipping, self.delimiter) = (ignored.filter(|_| !runs), delimiter);
            }
            Marker::Break | Marker::Ignore(false) => {}
            Marker::Ignore(true) | Marker::IgnoreLines(_) => {
                let mut below = lines(self.text, at).skip(1);
                let next = match marker {
                    Marker::IgnoreLines(count) => below.nth(count),
                    _ => below.find(|(_, line)| {
                        markers::liquibase_marker(line.trim()) == Some(Marker::Ignore(false))
                    }),
                };
                self.lexer.resume_at(next.map_or(self.text.len(), |(start, _)| start));
                self.leave_out(Omission::Ignored, at);
            }
            _ if self.skipping.is_some() => {}
            Marker::Rollback => self.leave_out(Omission::DownHalf, at),
            Marker::Precondition => return Err(Unreadable { at, reason: HAS_PRECONDITION }),
            Marker::Include => return Err(Unreadable { at, reason: INCLUDES }),
        }
        Ok(())
    }

    fn psql_command(&mut self, at: usize) -> Result<(), Unreadable> {
        let line = self.take_line(at).get(1..).unwrap_or_default();
        let mut words = line.split_whitespace();
        let is_harmless = match words.next().unwrap_or_default() {
            "connect" | "c" => return Err(Unreadable { at, reason: CONNECTS }),
            "set" | "unset" => words
                .next()
                .is_some_and(|name| PSQL_SWITCHES.iter().any(|switch| name.starts_with(switch))),
            command => HARMLESS_COMMANDS.contains(&command),
        };
        // Another backslash starts another command, or more SQL.
        if !is_harmless || self.open.is_some() || line.contains('\\') {
            return Err(Unreadable { at, reason: ONLY_PSQL });
        }
        self.leave_out(Omission::PsqlCommand, at);
        Ok(())
    }

    /// Says whether the file's own delimiter starts here. One that could be SQL, such as `/` or
    /// `GO`, ends a statement only from a line of its own.
    fn is_delimiter(&self, at: usize) -> bool {
        let delimiter = self.delimiter;
        let is_usable = (1..=LONGEST_DELIMITER).contains(&delimiter.len());
        let rest = self.text.get(at..).filter(|_| is_usable);
        let Some(after) = rest.and_then(|rest| rest.strip_prefix(delimiter)) else { return false };
        let after = after.trim_start_matches([' ', '\t']);
        let could_be_sql = delimiter == "/" || delimiter.starts_with(char::is_alphanumeric);
        (after.is_empty() || after.starts_with(['\n', '\r']))
            && (!could_be_sql || self.open.is_none() || self.starts_line(at))
    }

    /// Within a statement `#` is an operator, unless the line is one of Play's markers.
    fn is_hash_comment(&self, at: usize) -> bool {
        self.starts_line(at)
            && (self.open.is_none() || rest_of_line(self.text, at).contains("!Downs"))
    }

    fn is_top_level(&self) -> bool {
        self.open.as_ref().is_none_or(|open| open.nesting.is_top_level())
    }

    fn starts_line(&self, at: usize) -> bool {
        let before = self.text.get(..at).unwrap_or("").trim_end_matches([' ', '\t', '\u{feff}']);
        before.is_empty() || before.ends_with(['\n', '\r'])
    }

    fn take_line(&mut self, at: usize) -> &'a str {
        let line = rest_of_line(self.text, at);
        self.lexer.resume_at(at + line.len());
        line
    }

    fn leave_out(&mut self, what: Omission, at: usize) {
        let (line, after_steps) = (self.line_of(at), self.found.steps.len());
        self.found.left_out.push(LeftOut { what, line, after_steps });
    }

    /// Gives the line of the byte `at`, which must not be before that of the last call.
    fn line_of(&mut self, at: usize) -> usize {
        let (from, line) = self.counted;
        self.counted = (at, line + line_breaks(self.text.get(from..at).unwrap_or_default()));
        self.counted.1
    }
}
