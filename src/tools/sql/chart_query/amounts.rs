//! Values as doubles, which is good enough to place and sort them. No reply shows these.

use crate::values::Type;

/// The number for each row, which is `None` for NULL, NaN and infinity.
pub type Amounts = Vec<Option<f64>>;

const DAY: f64 = 86_400.0;

/// Gives `None` for a type that holds no amounts. An interval is given in seconds.
pub fn amounts(of: &Type, texts: &[Option<&str>]) -> Option<Amounts> {
    let each = |read: &dyn Fn(&str) -> Option<f64>| {
        texts.iter().map(|text| read((*text)?).filter(|number| number.is_finite())).collect()
    };
    // Postgres reports a domain as its base type.
    match of.name.as_str() {
        "int2" | "int4" | "int8" | "float4" | "float8" | "numeric" => {
            Some(each(&|text| text.parse().ok()))
        }
        "interval" => Some(each(&seconds)),
        "money" => {
            let decimals = texts.iter().flatten().map(|text| decimals(text)).max().unwrap_or(0);
            Some(each(&|text| Some(smallest_coins(text)? / 10_f64.powi(decimals))))
        }
        _ => None,
    }
}

/// Whether the numbers fill at least a third of an evenly spaced row, as ratings and buckets do.
pub fn are_steps(amounts: &Amounts) -> bool {
    let mut sorted: Vec<f64> = amounts.iter().flatten().copied().collect();
    sorted.sort_by(f64::total_cmp);
    sorted.dedup();
    let gaps = || sorted.iter().zip(sorted.iter().skip(1)).map(|(one, next)| next - one);
    let step = gaps().fold(f64::INFINITY, f64::min);
    gaps().all(|gap| (gap / step - (gap / step).round()).abs() < 1e-6)
        && gaps().sum::<f64>() / step < 3.0 * sorted.len() as f64
}

/// A month counts as 30 days and a year as 12 months, as when Postgres compares intervals.
fn seconds(interval: &str) -> Option<f64> {
    let mut words = interval.split(' ');
    let mut total = 0.0;
    while let Some(word) = words.next() {
        total += if word.contains(':') {
            let mut parts = word.trim_start_matches(['+', '-']).split(':');
            let size =
                parts.try_fold(0.0, |sum, part| Some(sum * 60.0 + part.parse::<f64>().ok()?));
            if word.starts_with('-') { -size? } else { size? }
        } else {
            let days = match words.next()?.trim_end_matches('s') {
                "year" => 360.0,
                "mon" => 30.0,
                _ => 1.0,
            };
            word.parse::<f64>().ok()? * days * DAY
        };
    }
    Some(total)
}

/// `lc_monetary` chooses the signs and separators of money, so only the digits are read.
fn smallest_coins(money: &str) -> Option<f64> {
    let size: f64 = money.replace(|sign: char| !sign.is_ascii_digit(), "").parse().ok()?;
    Some(if money.contains(['-', '(']) { -size } else { size })
}

/// Three digits after the last separator are thousands, unless the rest of the amount rules that out.
fn decimals(money: &str) -> i32 {
    let is_sign = |character: char| !character.is_ascii_digit();
    let number = money.trim_matches(is_sign);
    let mut separators = number.matches(is_sign);
    let Some(last) = separators.next_back() else { return 0 };
    let digits = number.chars().rev().take_while(char::is_ascii_digit).count();
    let is_fraction = digits != 3 || number.starts_with('0') || separators.any(|one| one != last);
    if is_fraction { digits as i32 } else { 0 }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::values::{Scalar, Shape};

    #[test]
    fn money_is_read_in_any_locale() {
        let money = Type { name: "money".into(), shape: Shape::Scalar(Scalar::Text) };
        for (texts, expected) in [
            (["$1,234.50", "-$9.00"], [1234.5, -9.0]),
            (["1.234,50 €", "(9,00 €)"], [1234.5, -9.0]),
            (["kr. 1\u{202f}234,50", "kr. -9,00"], [1234.5, -9.0]),
            (["￥1,234", "￥-9"], [1234.0, -9.0]),
            (["1,234.500 KWD", "9.000 KWD"], [1234.5, 9.0]),
        ] {
            assert_eq!(amounts(&money, &texts.map(Some)).unwrap(), expected.map(Some));
        }
    }
}
