//! Lists the built views for `src/toolbox/views.rs`, and turns the pages in `docs-index/` into the
//! static search index that `src/tools/ntl/` includes.
//!
//! A page is a `# Title`, a `Source: <url>` line, a `Keywords:` line and a summary, with blank lines
//! between, then `## ` sections. Each section is a passage, and a hit shows its best one whole.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Write;
use std::hash::{DefaultHasher, Hasher};
use std::path::Path;
use std::{env, fs};

use rust_stemmers::{Algorithm, Stemmer};

/// Set by `npm run build`, to the folder where it has put a page for each view.
const VIEWS_VARIABLE: &str = "BUILT_VIEWS";

const PAGES_DIRECTORY: &str = "docs-index";
/// How many mentions in the body one mention in each of these places is worth.
const TITLE: f32 = 5.0;
const KEYWORD: f32 = 3.0;
const HEADING: f32 = 3.0;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    fs::write(Path::new(&env::var("OUT_DIR")?).join("view_pages.rs"), views_source()?)?;
    // Cargo would rebuild every time if told to watch a directory that has been removed.
    if !Path::new(PAGES_DIRECTORY).exists() {
        return Ok(());
    }
    println!("cargo::rerun-if-changed={PAGES_DIRECTORY}");

    let mut pages = Vec::new();
    for entry in fs::read_dir(PAGES_DIRECTORY)? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "md") {
            let text = fs::read_to_string(&path)?.replace("\r\n", "\n");
            let page = Page::parse(text.trim_start_matches('\u{feff}')).ok_or_else(|| {
                format!("{} must open with a title, Source, Keywords and summary", path.display())
            })?;
            pages.push(page);
        }
    }
    pages.sort_by(|a, b| a.title.cmp(&b.title));
    let target = Path::new(&env::var("OUT_DIR")?).join("docs_index.rs");
    Ok(fs::write(target, index_source(&pages)?)?)
}

fn views_source() -> Result<String, Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed={VIEWS_VARIABLE}");
    let Ok(folder) = env::var(VIEWS_VARIABLE) else { return Ok("&[]".into()) };
    println!("cargo::rerun-if-changed={folder}");
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let (name, html) = (path.file_stem().unwrap_or_default(), fs::read_to_string(&path)?);
        let mut hasher = DefaultHasher::new();
        hasher.write(html.as_bytes());
        let hash = format!("{:08x}", hasher.finish() as u32);
        entries.push(format!(
            "Page {{ name: {name:?}, hash: {hash:?}, html: include_str!({path:?}) }}"
        ));
    }
    entries.sort();
    Ok(format!("&[{}]", entries.join(",\n")))
}

struct Page {
    title: String,
    url: String,
    keywords: String,
    summary: String,
    /// Heading and text. The first is the summary, under the page's title.
    passages: Vec<(String, String)>,
}

impl Page {
    fn parse(text: &str) -> Option<Self> {
        let mut sections = text.split("\n## ");
        let mut opening = sections.next()?.splitn(4, "\n\n").map(str::trim);
        let title = opening.next()?.strip_prefix("# ")?.to_owned();
        let url = opening.next()?.strip_prefix("Source: <")?.strip_suffix('>')?.to_owned();
        let keywords = opening.next()?.strip_prefix("Keywords:")?.to_owned();
        let summary = opening.next()?.to_owned();

        let mut passages = vec![(title.clone(), summary.clone())];
        for section in sections {
            let (heading, text) = section.split_once('\n')?;
            passages.push((heading.trim().to_owned(), text.trim().to_owned()));
        }
        Some(Self { title, url, keywords, summary, passages })
    }
}

fn index_source(pages: &[Page]) -> Result<String, std::fmt::Error> {
    let mut source = String::from("static PAGES: &[Page] = &[\n");
    let mut passage_source = String::from("static PASSAGES: &[Passage] = &[\n");
    let (mut page_counts, mut passage_counts) = (Vec::new(), Vec::new());
    for (number, page) in pages.iter().enumerate() {
        let Page { title, url, summary, .. } = page;
        writeln!(source, "Page {{ title: {title:?}, url: {url:?}, summary: {summary:?} }},")?;
        let mut whole_page = vec![(title.as_str(), TITLE), (&page.keywords, KEYWORD)];
        for (heading, text) in &page.passages {
            writeln!(
                passage_source,
                "Passage {{ page: {number}, heading: {heading:?}, text: {text:?} }},"
            )?;
            passage_counts.push(count_stems(&[(heading, HEADING), (text, 1.0)]));
            whole_page.extend([(heading.as_str(), 1.0), (text, 1.0)]);
        }
        page_counts.push(count_stems(&whole_page));
    }
    writeln!(source, "];\n{passage_source}];")?;

    for (name, counts) in [("PAGE_TERMS", page_counts), ("PASSAGE_TERMS", passage_counts)] {
        writeln!(source, "static {name}: &[Term] = &[")?;
        for (stem, scores) in bm25(&counts) {
            writeln!(source, "Term {{ stem: {stem:?}, scores: &{scores:?} }},")?;
        }
        writeln!(source, "];")?;
    }
    Ok(source)
}

type StemCounts = BTreeMap<String, f32>;

/// Words are split and stemmed as `docs_index.rs` does a query's; a test there holds the two together.
fn count_stems(fields: &[(&str, f32)]) -> StemCounts {
    let stemmer = Stemmer::create(Algorithm::English);
    let mut counts = StemCounts::new();
    for (text, worth) in fields {
        let text = text.replace("{prefix}", "").to_lowercase();
        for word in text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 1) {
            *counts.entry(stemmer.stem(word).into_owned()).or_default() += worth;
        }
    }
    counts
}

/// For each stem, the documents that hold it and its Okapi BM25 score there, in hundredths.
fn bm25(documents: &[StemCounts]) -> BTreeMap<&str, Vec<(usize, u32)>> {
    const SATURATION: f32 = 1.2;
    const LENGTH_PENALTY: f32 = 0.5;
    let lengths: Vec<f32> = documents.iter().map(|counts| counts.values().sum()).collect();
    let total = documents.len() as f32;
    let mean_length = lengths.iter().sum::<f32>() / total;

    let mut scores = BTreeMap::<&str, Vec<(usize, u32)>>::new();
    for (number, (counts, length)) in documents.iter().zip(lengths).enumerate() {
        let damping = SATURATION * (1.0 + LENGTH_PENALTY * (length / mean_length - 1.0));
        for (stem, count) in counts {
            let holders = documents.iter().filter(|other| other.contains_key(stem)).count() as f32;
            let rarity = ((total + 1.0) / (holders + 0.5)).ln();
            let score = rarity * count * (SATURATION + 1.0) / (count + damping);
            scores.entry(stem).or_default().push((number, (score * 100.0).ceil() as u32));
        }
    }
    scores
}
