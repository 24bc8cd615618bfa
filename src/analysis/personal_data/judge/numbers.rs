//! Knows the numbers of cards, bank accounts, people and telephones, by their shapes and check digits.

use super::{
    Kind,
    signs::{Sign, Strength},
};

/// Each country that issues IBANs, with their length there.
const IBANS: &str = "AD24 AE23 AL28 AT20 AZ28 BA20 BE16 BG22 BH22 BR29 CH21 CR22 CY28 CZ24 DE22 DK18 DO28 EE20 EG29 \
    ES24 FI18 FO18 FR27 GB22 GE22 GI23 GL18 GR27 GT28 HR21 HU28 IE22 IL23 IS26 IT27 JO30 KW30 KZ20 LB28 LI21 LT20 LU20 \
    LV21 MC27 MD24 ME22 MK19 MT31 MU30 NL18 NO15 PK24 PL28 PT25 QA29 RO24 RS22 SA24 SE24 SI19 SK24 SM27 TN24 TR26 UA29";
/// In a shape, 9 stands for a digit and A for a capital.
const US_PHONES: [&str; 5] =
    ["(999) 999-9999", "(999)999-9999", "999-999-9999", "999.999.9999", "9-999-999-9999"];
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
    if text.len() > 24 || !text.is_ascii() {
        return None;
    }
    let (shape, digits) = (shape(text), digits(text));
    let is_national_id = match shape.as_str() {
        // These are a British, an Indian and an Italian number.
        "AA999999A" | "AA 99 99 99 A" => text.ends_with(['A', 'B', 'C', 'D']),
        "AAAAA9999A" | "AAAAAA99A99A999A" => true,
        "99999999A" | "99999999-A" => is_spanish(text, &digits),
        "999999999" => is_dutch(&digits),
        "99999999999" => is_polish(&digits) || is_brazilian(&digits),
        // These are a Canadian and two Swedish shapes.
        "999 999 999" | "999-999-999" => passes_luhn(&digits),
        "999999-9999" | "99999999-9999" => passes_luhn(digits.get(digits.len() - 10..)?),
        // A South African number begins with the day of birth.
        "9999999999999" => has_date(digits.get(2..)?) && passes_luhn(&digits),
        "999999999999999" | "9 99 99 99 999 999 99" => is_french(&digits),
        "999999999999999999" | "99999999999999999A" => is_chinese(text, &digits),
        _ => false,
    };
    if is_national_id {
        return Some((Kind::NationalId, Strength::Likely));
    }
    let is_dialled = (9..=13).contains(&digits.len())
        && shape.chars().all(|c| "9 ()-./".contains(c))
        && !DATES.iter().any(|date| shape.starts_with(date))
        && shape.ends_with("99");
    let is_local = matches!(digits.as_slice(), [0, 1..=9, ..]) || shape.starts_with('(');
    (is_dialled && (is_local || shape == "999 999 9999")).then_some((Kind::Phone, Strength::Likely))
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
        shaped(&US_PHONES).map(|_| (Kind::Phone, Strength::Sure))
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
    let symbols = text.chars().filter(|c| *c != ' ').take(length).map(|c| c.to_digit(36));
    let mut symbols: Vec<u32> =
        symbols.collect::<Option<_>>().filter(|all: &Vec<_>| all.len() == length)?;
    symbols.rotate_left(4);
    let rest = symbols.iter().fold(0, |rest, it| (rest * if *it > 9 { 100 } else { 10 } + it) % 97);
    Some((Kind::Bank, if rest == 1 { Strength::Passed } else { Strength::Failed }))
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

fn digits(text: &str) -> Vec<u32> {
    text.chars().filter_map(|c| c.to_digit(10)).collect()
}

fn number(digits: &[u32]) -> u64 {
    digits.iter().fold(0, |number, digit| number * 10 + u64::from(*digit))
}

fn weighted(digits: &[u32], weights: impl IntoIterator<Item = u32>) -> u32 {
    digits.iter().zip(weights).map(|(digit, weight)| digit * weight).sum()
}

fn passes_luhn(digits: &[u32]) -> bool {
    let products =
        digits.iter().rev().zip([1, 2].into_iter().cycle()).map(|(digit, by)| digit * by);
    products.map(|product| product / 10 + product % 10).sum::<u32>() % 10 == 0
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

/// Says whether the digits begin with a month and a day.
fn has_date(digits: &[u32]) -> bool {
    let pair = |at| digits.get(at..at + 2).map_or(0, number);
    (1..=12).contains(&pair(0)) && (1..=31).contains(&pair(2))
}

fn is_spanish(text: &str, digits: &[u32]) -> bool {
    let letter = "TRWAGMYFPDXBNJZSQVHLCKE".chars().nth((number(digits) % 23) as usize);
    text.chars().next_back() == letter
}

fn is_dutch(digits: &[u32]) -> bool {
    weighted(digits, [9, 8, 7, 6, 5, 4, 3, 2, 10]).is_multiple_of(11)
}

fn is_polish(digits: &[u32]) -> bool {
    weighted(digits, [1, 3, 7, 9, 1, 3, 7, 9, 1, 3, 1]).is_multiple_of(10)
}

fn is_brazilian(digits: &[u32]) -> bool {
    [9, 10].into_iter().all(|count: u32| {
        let check = weighted(digits, (2..=count + 1).rev()) * 10 % 11 % 10;
        digits.get(count as usize) == Some(&check)
    })
}

fn is_french(digits: &[u32]) -> bool {
    digits.split_at_checked(13).is_some_and(|(body, key)| 97 - number(body) % 97 == number(key))
}

fn is_chinese(text: &str, digits: &[u32]) -> bool {
    let sum = weighted(digits, [7, 9, 10, 5, 8, 4, 2, 1, 6, 3, 7, 9, 10, 5, 8, 4, 2]);
    text.chars().next_back() == "10X98765432".chars().nth((sum % 11) as usize)
}
