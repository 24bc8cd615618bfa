//! Turns a person's text into regular expressions that ignore case, accents and punctuation.
//!
//! Each letter becomes a list of its variants, so no locale, collation or extension has a say.

use std::{collections::BTreeMap, ops::RangeInclusive};

use unicode_normalization::{UnicodeNormalization, char::decompose_canonical};

/// A search passes over spaces, punctuation, symbols, and accents that are characters of their own.
const IGNORED: [RangeInclusive<char>; 12] = [
    '\u{1}'..='/',
    ':'..='@',
    '['..='`',
    '{'..='\u{bf}',
    '×'..='×',
    '÷'..='÷',
    '\u{2b9}'..='\u{36f}',
    '\u{591}'..='\u{5c7}',
    '\u{64b}'..='\u{65f}',
    '\u{2000}'..='\u{2bff}',
    '\u{3000}'..='\u{3004}',
    '\u{30fb}'..='\u{30fb}',
];
/// These are the Latin, Greek and Cyrillic letters, which take accents.
const ACCENTED: [RangeInclusive<char>; 3] =
    ['A'..='\u{24f}', '\u{370}'..='\u{52f}', '\u{1e00}'..='\u{1fff}'];
/// Unicode does not take these letters apart, so their plain spellings are listed here.
const SPELT_AS: [(char, &str); 11] = [
    ('ß', "ss"),
    ('æ', "ae"),
    ('œ', "oe"),
    ('þ', "th"),
    ('ø', "o"),
    ('đ', "d"),
    ('ð', "d"),
    ('ł', "l"),
    ('ħ', "h"),
    ('ı', "i"),
    ('ς', "σ"),
];
/// A shorter text is inside too many words, and a shorter word is too many values.
const SHORTEST_PART: usize = 3;
const NOTHING: &str = "(?!)";

/// The characters that a statement may hold. Postgres refuses one that its encoding lacks.
pub enum Repertoire {
    Unicode,
    /// In `SQL_ASCII`, Postgres takes each byte of UTF-8 for a character.
    Bytes,
    /// The encoding has only ASCII and these other characters.
    Only(String),
}

pub struct Patterns {
    /// Matches any value that is worth showing.
    pub any: String,
    /// Matches a value that is the text and nothing more.
    pub same: String,
    /// Matches a value that holds the text as whole words.
    pub words: String,
    /// Matches a value that holds the text anywhere.
    pub part: String,
    /// The text itself, if the database could hold it.
    pub verbatim: Option<String>,
}

struct Speller<'a> {
    repertoire: &'a Repertoire,
    /// For each plain spelling, the letters that fold to it.
    variants: BTreeMap<String, Vec<char>>,
    /// Matches one ignored character.
    gap: String,
}

impl Patterns {
    pub fn new(text: &str, repertoire: &Repertoire) -> Self {
        let verbatim = text.chars().all(|c| repertoire.has(c)).then(|| text.to_owned());
        let speller = Speller::new(repertoire);
        let words: Vec<String> = text
            .nfc()
            .collect::<String>()
            .split(|c| is_ignored(c) && !is_mark(c))
            .map(fold)
            .collect();
        let letters = words.concat();
        // Where there is nothing but punctuation, it matters.
        let part = if letters.is_empty() {
            text.chars().map(|c| repertoire.one_of([c])).collect()
        } else {
            speller.spell(&letters)
        };
        let gap = &speller.gap;
        let alone = |pattern: &str| format!("^{gap}*(?:{pattern}){gap}*$");
        let as_words = format!("(?:^|{gap}){part}(?:{gap}|$)");
        let is_short = (1..=SHORTEST_PART).contains(&letters.len()) && letters.is_ascii();
        let mut any = if is_short { as_words.clone() } else { part.clone() };
        // A full name is often stored in two columns.
        let single = words.iter().filter(|word| word.len() >= SHORTEST_PART && **word != letters);
        let single: Vec<String> = single.map(|word| speller.spell(word)).collect();
        if !single.is_empty() {
            any = format!("{any}|{}", alone(&single.join("|")));
        }
        Self { any, same: alone(&part), words: as_words, part, verbatim }
    }
}

impl Repertoire {
    /// `upper_half` has the other characters of an encoding with one byte for each.
    pub fn new(encoding: &str, upper_half: Option<&str>, text: &str) -> Self {
        match (encoding, upper_half) {
            ("UTF8", _) => Self::Unicode,
            ("SQL_ASCII", _) => Self::Bytes,
            (_, Some(others)) => Self::Only(others.replace(char::REPLACEMENT_CHARACTER, "")),
            (_, None) => Self::Only(text.to_owned()),
        }
    }

    fn has(&self, c: char) -> bool {
        match self {
            Self::Only(others) => c.is_ascii() || others.contains(c),
            Self::Unicode | Self::Bytes => true,
        }
    }

    fn one_of(&self, chars: impl IntoIterator<Item = char>) -> String {
        let chars: Vec<String> = chars.into_iter().filter(|&c| self.has(c)).map(escaped).collect();
        match self {
            _ if chars.is_empty() => NOTHING.into(),
            Self::Bytes => format!("(?:{})", chars.join("|")),
            Self::Unicode | Self::Only(_) => format!("[{}]", chars.concat()),
        }
    }
}

impl<'a> Speller<'a> {
    fn new(repertoire: &'a Repertoire) -> Self {
        let mut variants: BTreeMap<String, Vec<char>> = BTreeMap::new();
        for c in ACCENTED.into_iter().flatten() {
            variants.entry(fold(c.encode_utf8(&mut [0; 4]))).or_default().push(c);
        }
        let gap = match repertoire {
            Repertoire::Unicode => {
                let span = |range: RangeInclusive<char>| {
                    format!("{}-{}", escaped(*range.start()), escaped(*range.end()))
                };
                format!("[{}]", IGNORED.map(span).concat())
            }
            Repertoire::Bytes => repertoire.one_of(
                ('\u{1}'..='\u{7f}').filter(|&c| is_ignored(c)).chain("\u{a0}–—‘’“”".chars()),
            ),
            Repertoire::Only(_) => repertoire.one_of(IGNORED.into_iter().flatten()),
        };
        Self { repertoire, variants, gap }
    }

    fn spell(&self, letters: &str) -> String {
        let between = format!("{}*", self.gap);
        let mut parts = Vec::new();
        let mut letters = letters.chars().peekable();
        while let Some(letter) = letters.next() {
            let pair = letters
                .peek()
                .and_then(|&next| Some((next, self.variants.get(&format!("{letter}{next}"))?)));
            parts.push(match pair {
                Some((next, ligatures)) => {
                    letters.next();
                    let as_one = self.repertoire.one_of(ligatures.iter().copied());
                    format!("(?:{}{between}{}|{as_one})", self.letter(letter), self.letter(next))
                }
                None => self.letter(letter),
            });
        }
        parts.join(&between)
    }

    fn letter(&self, letter: char) -> String {
        match self.variants.get(&letter.to_string()) {
            Some(variants) => self.repertoire.one_of(variants.iter().copied()),
            None => {
                self.repertoire.one_of([letter].into_iter().chain(letter.to_uppercase().take(1)))
            }
        }
    }
}

/// Gives the letters and digits of `text`, in lower case and without accents.
fn fold(text: &str) -> String {
    let mut folded = String::new();
    for c in text.chars().flat_map(char::to_lowercase).filter(|&c| !is_ignored(c)) {
        let mut bare = None;
        if ACCENTED.iter().any(|range| range.contains(&c)) {
            decompose_canonical(c, |part| bare = bare.or(Some(part)));
        }
        let bare = bare.unwrap_or(c);
        match SPELT_AS.iter().find(|(letter, _)| *letter == bare) {
            Some((_, spelling)) => folded.push_str(spelling),
            None => folded.push(bare),
        }
    }
    folded
}

fn is_ignored(c: char) -> bool {
    IGNORED.iter().any(|range| range.contains(&c))
}

fn is_mark(c: char) -> bool {
    unicode_normalization::char::is_combining_mark(c)
}

fn escaped(c: char) -> String {
    if c.is_ascii() && !c.is_ascii_alphanumeric() {
        format!("\\u{:04x}", u32::from(c))
    } else {
        c.into()
    }
}
