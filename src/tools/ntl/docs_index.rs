//! Ranks the documentation pages for a query, from the index that `build.rs` made.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use rust_stemmers::{Algorithm, Stemmer};

pub struct Page {
    pub title: &'static str,
    pub url: &'static str,
    pub summary: &'static str,
}

pub struct Passage {
    page: usize,
    pub heading: &'static str,
    /// Markdown, in which `{prefix}` stands for the tool prefix.
    pub text: &'static str,
}

pub struct Hit {
    pub page: &'static Page,
    pub passage: &'static Passage,
    pub relevance: u32,
}

/// A stem and its score in each page or passage that holds it. The tables are sorted by stem.
struct Term {
    stem: &'static str,
    scores: &'static [(usize, u32)],
}

include!(concat!(env!("OUT_DIR"), "/docs_index.rs"));

/// Words that shape a question and say nothing of its subject.
const FILLER: &str = "about an and any are as at be by can could did do does for from get happen \
    happens has have how if in is it its long many me much my no not of on or our should so that \
    the there this to up use used was we what when where which who why will with work works would \
    you your";

pub fn pages() -> &'static [Page] {
    PAGES
}

/// Every page that matches, best first, each with its best passage.
pub fn search(query: &str) -> Vec<Hit> {
    let stems = stems(query);
    let passage_scores = scores(PASSAGE_TERMS, PASSAGES.len(), &stems);
    let page_scores = scores(PAGE_TERMS, PAGES.len(), &stems);
    let mut hits: Vec<Hit> = (PAGES.iter().zip(page_scores).enumerate())
        .filter(|(_, (_, page_score))| *page_score > 0)
        .filter_map(|(number, (page, page_score))| {
            // The first of equals wins, so a match on keywords alone shows the summary.
            let (passage, passage_score) = (PASSAGES.iter().zip(&passage_scores))
                .filter(|(passage, _)| passage.page == number)
                .min_by_key(|(_, score)| Reverse(**score))?;
            Some(Hit { page, passage, relevance: page_score + passage_score })
        })
        .collect();
    hits.sort_by_key(|hit| Reverse(hit.relevance));
    hits
}

fn stems(query: &str) -> BTreeSet<String> {
    let stemmer = Stemmer::create(Algorithm::English);
    (query.to_lowercase().split(|c: char| !c.is_alphanumeric()))
        .filter(|word| word.len() > 1 && !FILLER.split(' ').any(|filler| filler == *word))
        .map(|word| stemmer.stem(word).into_owned())
        .collect()
}

/// A stem also finds the longer ones that it begins ("auth", "dedup"), at half their score.
fn scores(terms: &[Term], documents: usize, stems: &BTreeSet<String>) -> Vec<u32> {
    let mut totals = vec![0; documents];
    for stem in stems {
        let first = terms.partition_point(|term| term.stem < stem.as_str());
        let matching = terms.iter().skip(first).take_while(|term| {
            term.stem == stem || (stem.len() > 2 && term.stem.starts_with(stem.as_str()))
        });
        let mut best = vec![0; documents];
        for term in matching {
            let divisor = if term.stem == stem { 1 } else { 2 };
            for &(document, score) in term.scores {
                if let Some(best) = best.get_mut(document) {
                    *best = score.div_ceil(divisor).max(*best);
                }
            }
        }
        totals.iter_mut().zip(best).for_each(|(total, score)| *total += score);
    }
    totals
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_is_split_and_stemmed_as_the_pages_were() {
        for (number, passage) in PASSAGES.iter().enumerate() {
            for stem in stems(&passage.text.replace("{prefix}", "")) {
                let term = PASSAGE_TERMS.iter().find(|term| term.stem == stem);
                let holds = |term: &Term| term.scores.iter().any(|(held, _)| *held == number);
                assert!(term.is_some_and(holds), "{stem} in {}", passage.heading);
            }
        }
    }

    #[test]
    fn passages_are_short_enough_to_show_whole() {
        for passage in PASSAGES {
            assert!((1..=700).contains(&passage.text.chars().count()), "{}", passage.heading);
        }
    }
}
