//! The arithmetic that check digits share.

pub fn digits(text: &str) -> Vec<u32> {
    text.chars().filter_map(|c| c.to_digit(10)).collect()
}

/// There must be fewer than 20 digits.
pub fn number(digits: &[u32]) -> u64 {
    digits.iter().fold(0, |number, digit| number * 10 + u64::from(*digit))
}

pub fn weighted(digits: &[u32], weights: impl IntoIterator<Item = u32>) -> u32 {
    digits.iter().zip(weights).map(|(digit, weight)| digit * weight).sum()
}

pub fn passes_luhn(digits: &[u32]) -> bool {
    let products =
        digits.iter().rev().zip([1, 2].into_iter().cycle()).map(|(digit, by)| digit * by);
    products.map(|product| product / 10 + product % 10).sum::<u32>() % 10 == 0
}
