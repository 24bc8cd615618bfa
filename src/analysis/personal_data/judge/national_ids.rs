//! Knows the numbers that countries give to people, by their shapes and check digits.

use super::digits::{number, passes_luhn, weighted};

/// In `shape`, 9 stands for a digit of `text` and A for a capital.
pub fn is_one(text: &str, shape: &str, digits: &[u32]) -> bool {
    let passes_any = |checks: &[fn(&[u32]) -> bool]| checks.iter().any(|check| check(digits));
    match shape {
        // These are British.
        "AA999999A" | "AA 99 99 99 A" => text.ends_with(['A', 'B', 'C', 'D']),
        // These are from India, Italy, Mexico and Switzerland.
        "AAAAA9999A" | "AAAAAA99A99A999A" | "AAAA999999AAAAAA99" | "AAAA999999AAAAAAA9" => true,
        "999.9999.9999.99" => text.starts_with("756"),
        "99999999A" | "99999999-A" => is_spanish(text, digits),
        "999999A999A" | "999999A9999" | "999999-999A" => is_finnish(text, digits),
        // Canada and Israel use Luhn's check on nine digits, and Greece and Mexico on eleven.
        "999999999" => passes_any(&[is_dutch, is_portuguese, passes_luhn]),
        "999 999 999" | "999-999-999" => passes_luhn(digits),
        "9999999999" | "999999/9999" => passes_any(&[is_czech, is_bulgarian]),
        "99999999999" => passes_any(&[
            is_polish,
            is_brazilian,
            is_turkish,
            is_norwegian,
            is_belgian,
            is_german,
            passes_luhn,
        ]),
        "99.99.99-999.99" => is_belgian(digits),
        // Sweden uses Luhn's check.
        "999999-9999" => passes_any(&[passes_luhn, is_danish]) || is_finnish(text, digits),
        "99999999-9999" => digits.get(2..).is_some_and(passes_luhn),
        "999999999999" | "9999 9999 9999" => passes_any(&[is_russian, is_aadhaar]),
        // A Korean and a South African number begin with the day of birth.
        "999999-9999999" => is_date(pair(digits, 2), pair(digits, 4)) && pair(digits, 6) >= 10,
        "9999999999999" => {
            is_date(pair(digits, 2), pair(digits, 4)) && passes_luhn(digits) || is_romanian(digits)
        }
        "999999999999999" | "9 99 99 99 999 999 99" => is_french(digits),
        "999999999999999999" | "99999999999999999A" => is_chinese(text, digits),
        _ => false,
    }
}

fn pair(digits: &[u32], at: usize) -> u64 {
    digits.get(at..at + 2).map_or(0, number)
}

fn is_date(month: u64, day: u64) -> bool {
    (1..=12).contains(&month) && (1..=31).contains(&day)
}

fn ends_in_symbol(text: &str, symbols: &str, place: u64) -> bool {
    text.chars().next_back() == symbols.chars().nth((place % symbols.len() as u64) as usize)
}

fn is_spanish(text: &str, digits: &[u32]) -> bool {
    ends_in_symbol(text, "TRWAGMYFPDXBNJZSQVHLCKE", number(digits))
}

fn is_finnish(text: &str, digits: &[u32]) -> bool {
    ends_in_symbol(text, "0123456789ABCDEFHJKLMNPRSTUVWXY", digits.get(..9).map_or(0, number))
}

fn is_chinese(text: &str, digits: &[u32]) -> bool {
    let sum = weighted(digits, [7, 9, 10, 5, 8, 4, 2, 1, 6, 3, 7, 9, 10, 5, 8, 4, 2]);
    ends_in_symbol(text, "10X98765432", sum.into())
}

fn is_dutch(digits: &[u32]) -> bool {
    weighted(digits, [9, 8, 7, 6, 5, 4, 3, 2, 10]).is_multiple_of(11)
}

/// Some numbers since 2007 fail this, and are too few to hide a column.
fn is_danish(digits: &[u32]) -> bool {
    weighted(digits, [4, 3, 2, 7, 6, 5, 4, 3, 2, 1]).is_multiple_of(11)
}

fn is_portuguese(digits: &[u32]) -> bool {
    digits.get(8) == Some(&(weighted(digits, (2..=9).rev()) * 10 % 11 % 10))
}

/// Slovakia has the same. A woman's month is 50 higher.
fn is_czech(digits: &[u32]) -> bool {
    is_date(pair(digits, 2) % 50, pair(digits, 4))
        && digits.get(..9).map(|body| number(body) % 11 % 10) == digits.get(9..).map(number)
}

/// The month is 20 or 40 higher in other centuries.
fn is_bulgarian(digits: &[u32]) -> bool {
    is_date(pair(digits, 2) % 20, pair(digits, 4))
        && digits.get(9) == Some(&(weighted(digits, [2, 4, 8, 5, 10, 9, 7, 3, 6]) % 11 % 10))
}

fn is_polish(digits: &[u32]) -> bool {
    weighted(digits, [1, 3, 7, 9, 1, 3, 7, 9, 1, 3, 1]).is_multiple_of(10)
}

pub fn is_brazilian(digits: &[u32]) -> bool {
    [9, 10].into_iter().all(|count: u32| {
        let check = weighted(digits, (2..=count + 1).rev()) * 10 % 11 % 10;
        digits.get(count as usize) == Some(&check)
    })
}

fn is_turkish(digits: &[u32]) -> bool {
    digits.get(10) == Some(&(weighted(digits, [1; 10]) % 10))
}

fn is_norwegian(digits: &[u32]) -> bool {
    weighted(digits, [3, 7, 6, 1, 8, 9, 4, 5, 2, 1]).is_multiple_of(11)
        && weighted(digits, [5, 4, 3, 2, 7, 6, 5, 4, 3, 2, 1]).is_multiple_of(11)
}

/// For a birth from 2000 on, the key is that of the number with a 2 before it.
fn is_belgian(digits: &[u32]) -> bool {
    let body = digits.get(..9).map_or(0, number);
    [body, body + 2_000_000_000].iter().any(|body| 97 - body % 97 == pair(digits, 9))
}

/// This is the MOD 11,10 of ISO 7064, which Croatia uses too.
fn is_german(digits: &[u32]) -> bool {
    let step = |carried: u32, digit: &u32| ((carried + digit + 9) % 10 + 1) * 2 % 11;
    digits.iter().fold(10, step) == 2
}

/// This is a person's tax number.
fn is_russian(digits: &[u32]) -> bool {
    const WEIGHTS: [u32; 11] = [3, 7, 2, 4, 10, 3, 5, 9, 4, 6, 8];
    [(10, 1), (11, 0)].into_iter().all(|(place, unused)| {
        digits.get(place) == Some(&(weighted(digits, WEIGHTS.into_iter().skip(unused)) % 11 % 10))
    })
}

/// This is Verhoeff's check, which multiplies the symmetries of a pentagon.
fn is_aadhaar(digits: &[u32]) -> bool {
    const NEXT: [u32; 10] = [1, 5, 7, 6, 2, 8, 3, 0, 9, 4];
    let permuted = digits.iter().rev().enumerate().map(|(place, digit)| {
        (0..place).fold(*digit, |digit, _| NEXT.get(digit as usize).copied().unwrap_or_default())
    });
    let times = |one: u32, other: u32| {
        let turn = if one < 5 { one + other } else { one + 10 - other };
        turn % 5 + if (one < 5) == (other < 5) { 0 } else { 5 }
    };
    permuted.fold(0, times) == 0
}

fn is_romanian(digits: &[u32]) -> bool {
    let rest = weighted(digits, [2, 7, 9, 1, 4, 6, 3, 5, 8, 2, 7, 9]) % 11;
    is_date(pair(digits, 3), pair(digits, 5))
        && digits.get(12) == Some(&if rest == 10 { 1 } else { rest })
}

fn is_french(digits: &[u32]) -> bool {
    97 - digits.get(..13).map_or(0, number) % 97 == pair(digits, 13)
}
