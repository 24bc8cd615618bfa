//! Knows the numbers of cards, bank accounts and telephones, by their shapes and check digits.

use super::{
    Kind,
    digits::{digits, passes_luhn},
    national_ids::{self, is_brazilian},
    signs::{Sign, Strength},
};

/// Each country that issues IBANs, with their length there.
const IBANS: &str = "AD24 AE23 AL28 AT20 AZ28 BA20 BE16 BG22 BH22 BR29 CH21 CR22 CY28 CZ24 DE22 DK18 DO28 EE20 EG29 \
    ES24 FI18 FO18 FR27 GB22 GE22 GI23 GL18 GR27 GT28 HR21 HU28 IE22 IL23 IS26 IT27 JO30 KW30 KZ20 LB28 LI21 LT20 LU20 \
    LV21 MC27 MD24 ME22 MK19 MT31 MU30 NL18 NO15 PK24 PL28 PT25 QA29 RO24 RS22 SA24 SE24 SI19 SK24 SM27 TN24 TR26 UA29";
/// In a shape, 9 stands for a digit and A for a capital.
const US_PHONES: [&str; 5] =
    ["(999) 999-9999", "(999)999-9999", "999-999-9999", "999.999.9999", "9-999-999-9999"];
const GROUPED_PHONES: [&str; 4] = ["999 999 9999", "999 999 999", "99 99 99 99", "999 99 999"];
/// In Japan and Korea, a mobile's number has this shape and begins with 0.
const EASTERN_MOBILE: &str = "999-9999-9999";
/// An IBAN with its spaces is the longest.
const LONGEST_NUMBER: usize = 42;
const CARDS: [&str; 4] =
    ["9999 9999 9999 9999", "9999-9999-9999-9999", "9999 999999 99999", "9999-999999-99999"];
const DATES: [&str; 6] =
    ["9999-99-99", "9999/99/99", "9999.99.99", "99.99.9999", "99/99/9999", "99-99-9999"];

pub fn signs(text: &str) -> Vec<Sign> {
    let mut signs = Vec::from_iter(whole_value(text));
    let mut previous = ' ';
    for (at, c) in text.char_indices() {
        // A number that goes on from a word, a fraction or a path is part of something else.
        let starts = !previous.is_alphanumeric() && !"-_./+".contains(previous);
        if starts && let Some(rest) = text.get(at..) {
            match c {
                '0'..='9' | '(' => signs.extend(number_at(rest)),
                '+' => signs.extend(international_phone_at(rest)),
                'A'..='Z' => signs.extend(iban_at(rest)),
                _ => {}
            }
        }
        previous = c;
    }
    signs
}

/// Knows the shapes that mean too little within a text.
fn whole_value(text: &str) -> Option<Sign> {
    if text.len() > LONGEST_NUMBER || !text.is_ascii() {
        return None;
    }
    let (shape, digits) = (shape(text), digits(text));
    if national_ids::is_one(text, &shape, &digits) {
        return Some((Kind::NationalId, Strength::Likely));
    }
    // This finds the IBANs of countries that are not listed. One text in 97 passes by chance.
    if shape.starts_with("AA99") && digits.len() >= 10 && passes_iban_check(text.chars()) {
        return Some((Kind::Bank, Strength::Likely));
    }
    is_local_phone(&shape, &digits).then_some((Kind::Phone, Strength::Likely))
}

fn is_local_phone(shape: &str, digits: &[u32]) -> bool {
    let is_dialled = (9..=15).contains(&digits.len())
        && shape.chars().all(|c| "9 ()-./".contains(c))
        && !DATES.iter().any(|date| shape.starts_with(date))
        && shape.ends_with("99");
    let has_prefix = match digits {
        [0, 1..=9, ..] => digits.len() <= 13,
        // A number that is only padded with zeros has no spaces.
        [0, 0, 1..=9, ..] => shape.contains(' '),
        _ => false,
    };
    is_dialled && (has_prefix || shape.contains('(')) || GROUPED_PHONES.contains(&shape)
}

fn number_at(text: &str) -> Option<Sign> {
    let shaped = |shapes: &[&str]| shapes.iter().find_map(|wanted| start_shaped(text, wanted));
    let checked = |is_right| if is_right { Strength::Passed } else { Strength::Failed };
    let length = text.bytes().take_while(u8::is_ascii_digit).count();
    if length > 4 {
        let number = text.get(..length).filter(|_| matches!(length, 14..=16 | 19))?;
        return ends_at(text, length).then(|| (Kind::Card, checked(is_card(&digits(number)))));
    }
    if let Some(number) = shaped(&CARDS) {
        Some((Kind::Card, checked(is_card(&digits(number)))))
    } else if let Some(number) = shaped(&["999.999.999-99"]) {
        Some((Kind::NationalId, checked(is_brazilian(&digits(number)))))
    } else if shaped(&["999-99-9999"]).is_some() {
        Some((Kind::NationalId, Strength::Sure))
    } else {
        let eastern = || shaped(&[EASTERN_MOBILE]).filter(|number| number.starts_with('0'));
        shaped(&US_PHONES).or_else(eastern).map(|_| (Kind::Phone, Strength::Sure))
    }
}

fn international_phone_at(text: &str) -> Option<Sign> {
    let number =
        text.get(1..)?.split(|c: char| !c.is_ascii_digit() && !" ()-.".contains(c)).next()?;
    let number = number.trim_end_matches(|c: char| !c.is_ascii_digit());
    // A signed amount or coordinate has one point, and nothing else between its digits.
    let is_amount = number.matches('.').count() == 1 && !number.contains([' ', '-']);
    let is_phone =
        matches!(digits(number).as_slice(), all @ [1..=9, ..] if (9..=15).contains(&all.len()));
    (is_phone && !is_amount).then_some((Kind::Phone, Strength::Sure))
}

fn iban_at(text: &str) -> Option<Sign> {
    start_is(text, "AA99").then_some(())?;
    let country = text.get(..2)?;
    let length: usize = IBANS.split(' ').find_map(|one| one.strip_prefix(country))?.parse().ok()?;
    let symbols = text.chars().filter(|c| *c != ' ').take(length);
    let is_whole = symbols.clone().filter(char::is_ascii_alphanumeric).count() == length;
    let strength = || if passes_iban_check(symbols) { Strength::Passed } else { Strength::Failed };
    is_whole.then(|| (Kind::Bank, strength()))
}

fn passes_iban_check(symbols: impl Iterator<Item = char> + Clone) -> bool {
    let mut moved = symbols.clone().skip(4).chain(symbols.take(4)).filter(|c| *c != ' ');
    let add = |rest: u32, c: char| {
        c.to_digit(36).map(|it| (rest * if it > 9 { 100 } else { 10 } + it) % 97)
    };
    moved.try_fold(0, add) == Some(1)
}

/// Gives the start of the text if it has the `wanted` shape, and the number ends there.
fn start_shaped<'a>(text: &'a str, wanted: &str) -> Option<&'a str> {
    text.get(..wanted.len()).filter(|_| start_is(text, wanted) && ends_at(text, wanted.len()))
}

fn start_is(text: &str, wanted: &str) -> bool {
    text.chars().map(symbol).take(wanted.len()).eq(wanted.chars())
}

/// An `x` may follow, since it begins a telephone's extension.
fn ends_at(text: &str, length: usize) -> bool {
    let mut after = text.get(length..).unwrap_or_default().chars();
    match after.next() {
        Some('-' | '.' | '_') => !after.next().is_some_and(char::is_alphanumeric),
        next => !next.is_some_and(|c| c.is_alphanumeric() && c != 'x'),
    }
}

pub fn shape(text: &str) -> String {
    text.chars().map(symbol).collect()
}

fn symbol(c: char) -> char {
    match c {
        '0'..='9' => '9',
        'A'..='Z' => 'A',
        _ => c,
    }
}

/// Each card scheme has its own first digits and lengths.
fn is_card(digits: &[u32]) -> bool {
    let is_issued = matches!(
        (digits, digits.len()),
        ([4 | 6, ..], 16 | 19)
            | ([5, ..] | [2, 2..=7, ..] | [3, 5, ..], 16)
            | ([3, 4 | 7, ..], 15)
            | ([3, 0 | 6 | 8, ..], 14)
    );
    is_issued && passes_luhn(digits)
}
