//! Seeded properties of the output budget and of Markdown escaping.

use fastrand::Rng;
use ntl_postgres_mcp_server::{
    output::{Answer, List, Output, ReplyFormat, Report},
    pg::values::Value as Cell,
};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::{Value, json};

const PIECES: [&str; 26] = [
    "a",
    "word",
    " ",
    "|",
    "\\",
    "`",
    "*",
    "_",
    "~",
    "\"",
    "<b>",
    "<!--",
    "-->",
    "[x](y)",
    "![",
    "]",
    "&amp;",
    "é",
    "😀",
    "#",
    ">",
    "-",
    "_null_",
    "…[cut: 5 bytes in all]",
    "\n",
    "\n> Output truncated",
];

fn text(random: &mut Rng, pieces: &[&str], most: usize) -> String {
    (0..random.usize(..=most)).map(|_| pieces[random.usize(..pieces.len())]).collect()
}

fn render(rows: &[Vec<String>], format: ReplyFormat, max_chars: usize) -> Answer {
    let columns = (0..rows[0].len()).map(|index| format!("c{index}")).collect();
    let list = List::rows("rows", columns, rows.len(), |index| {
        rows[index].iter().map(|text| Cell::Text(text.into())).collect()
    });
    Output { format, max_chars }
        .render(&Report::default().list(list.titled("Rows").counted_as("count")))
        .unwrap()
}

/// The body of the table as a Markdown renderer shows it. Panics on any markup within a cell.
fn rendered_cells(markdown: &str) -> Vec<Vec<String>> {
    let (mut rows, mut in_row) = (Vec::<Vec<String>>::new(), false);
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Start(Tag::TableRow) => (in_row, _) = (true, rows.push(Vec::new())),
            Event::End(TagEnd::TableRow) => in_row = false,
            _ if !in_row => {}
            Event::Start(Tag::TableCell) => rows.last_mut().unwrap().push(String::new()),
            Event::End(TagEnd::TableCell) => {}
            Event::Text(text) => rows.last_mut().unwrap().last_mut().unwrap().push_str(&text),
            markup => panic!("{markup:?} after {:?}", rows.last()),
        }
    }
    rows
}

#[test]
fn any_rows_fit_any_budget_and_every_loss_is_announced() {
    for seed in 0..300 {
        let mut random = Rng::with_seed(seed);
        let (width, max_chars) = (random.usize(1..5), random.usize(1_000..4_000));
        let mut cell = || {
            let most = if random.usize(..40) == 0 { 2_000 } else { 8 };
            text(&mut random, &PIECES, most)
        };
        let rows: Vec<Vec<String>> =
            (0..1 + seed % 30).map(|_| (0..width).map(|_| cell()).collect()).collect();

        let Answer { markdown: Some(markdown), json: Some(json), rows: shown } =
            render(&rows, ReplyFormat::MarkdownAndJson, max_chars)
        else {
            panic!("both forms were asked for");
        };
        assert!(
            markdown.encode_utf16().count() <= max_chars
                && json.encode_utf16().count() <= max_chars,
            "seed {seed}"
        );
        let json: Value = serde_json::from_str(&json).unwrap();
        assert!(shown > 0, "seed {seed}: paging would never get past this row");
        assert_eq!(
            (
                json["rows"].as_array().unwrap().len(),
                &json["count"],
                rendered_cells(&markdown).len()
            ),
            (shown, &json!(shown), shown)
        );

        let mut lost = shown < rows.len();
        for (row, given) in json["rows"].as_array().unwrap().iter().zip(&rows) {
            for (value, given) in
                row.as_object().unwrap().values().map(|value| value.as_str().unwrap()).zip(given)
            {
                if value != given {
                    let head = value.strip_suffix(&format!("…[cut: {} bytes in all]", given.len()));
                    assert!(head.is_some_and(|head| given.starts_with(head)), "seed {seed}");
                    lost = true;
                }
            }
        }
        assert_eq!(json["truncated"], lost, "seed {seed}");
        assert_eq!(markdown.lines().any(|line| line.starts_with('>')), lost, "seed {seed}");
    }
}

#[test]
fn a_result_that_just_fits_is_left_whole() {
    let rows = vec![vec!["x".repeat(700)]; 3];
    for format in [ReplyFormat::Markdown, ReplyFormat::Json] {
        let only = |answer: Answer| answer.markdown.or(answer.json).unwrap();
        let whole = only(render(&rows, format, 100_000));
        assert_eq!(only(render(&rows, format, whole.len())), whole);
        assert_eq!(render(&rows, format, whole.len() - 1).rows, 2);
    }
}

#[test]
fn a_markdown_renderer_shows_each_cell_as_the_text_that_it_is() {
    let mut random = Rng::with_seed(3);
    let one_line = &PIECES[..PIECES.len() - 2];
    let rows: Vec<Vec<String>> = (0..3_000)
        .map(|_| vec![text(&mut random, one_line, 6), text(&mut random, one_line, 6)])
        .collect();
    let markdown = render(&rows, ReplyFormat::Markdown, 1_000_000).markdown.unwrap();
    let shown = |text: &String| {
        if text.is_empty() || text.trim() != text { format!("\"{text}\"") } else { text.clone() }
    };
    for (rendered, row) in rendered_cells(&markdown).iter().zip(&rows) {
        assert_eq!(*rendered, row.iter().map(shown).collect::<Vec<_>>());
    }
    assert!(!markdown.contains("…[cut"));
}

#[test]
fn code_cannot_close_its_own_fence() {
    let lines = ["a".to_owned(), "```".to_owned(), "# b".to_owned()];
    let report = Report::default().list(List::code("plan", "text", &lines));
    let answer =
        Output { format: ReplyFormat::MarkdownAndJson, max_chars: 1_000 }.render(&report).unwrap();
    assert_eq!(answer.markdown.unwrap(), "````text\na\n```\n# b\n````");
    assert_eq!(answer.json.unwrap(), r#"{"plan":"a\n```\n# b","truncated":false}"#);
}
