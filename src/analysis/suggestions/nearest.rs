//! Decides which names are close enough to a mistaken one to be what was meant.

const MOST_SUGGESTIONS: usize = 3;
/// A name this much less alike than the best one would only distract.
const MARGIN: f64 = 0.15;

/// Picks the best few of `candidates`. Those that are equally good keep their order.
pub fn nearest<T>(
    given: &str,
    candidates: impl IntoIterator<Item = T>,
    name: impl Fn(&T) -> String,
) -> Vec<T> {
    let score = |candidate| Some((likeness(given, &name(&candidate))?, candidate));
    let mut scored: Vec<(f64, T)> = candidates.into_iter().filter_map(score).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let least =
        scored.first().map_or(0.0, |(best, _)| if *best < 1.0 { best - MARGIN } else { 1.0 });
    let close = scored.into_iter().take_while(|(score, _)| *score >= least);
    close.take(MOST_SUGGESTIONS).map(|(_, candidate)| candidate).collect()
}

/// Scores two names from 0 to 1, where 1 means that they differ only in case and separators. Gives
/// `None` if they are too unlike.
pub fn likeness(a: &str, b: &str) -> Option<f64> {
    let mut pair = [letters(a), letters(b)].map(|text| (text.chars().count(), text));
    pair.sort();
    let [(short_length, short), (long_length, long)] = pair;
    let edits = strsim::osa_distance(&short, &long);
    let by_edits = (edits < short_length && edits <= (long_length / 3).max(1))
        .then(|| 1.0 - edits as f64 / long_length as f64);
    let is_word_of = |name: &str| name.split(['_', ' ']).any(|word| letters(word) == short);
    let is_part = long.contains(&short) && (short_length >= 4 || is_word_of(a) && is_word_of(b));
    let by_part = (is_part && short_length > 0)
        .then(|| 0.55 + 0.3 * short_length as f64 / long_length as f64);
    by_edits.into_iter().chain(by_part).max_by(f64::total_cmp)
}

fn letters(name: &str) -> String {
    name.to_lowercase().replace(['_', ' ', '-'], "")
}
