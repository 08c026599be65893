use proptest::prelude::*;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::markdown::CUT_NOTICE;
use super::*;
use crate::engine::model::GapKind;

/// Text built from everything that Markdown, GitHub or a terminal would interpret.
fn awkward() -> impl Strategy<Value = String> {
    #[rustfmt::skip]
    let parts = vec![
        "@someone", "#12", "GH-12", "https://a.invalid", "www.a.invalid", "[a](b)", "![a](b)", "<img src=a>", ":smile:",
        "</details>", "</code>", "<!-- sprag:summary -->", "`", "``", "```", "~~~", "|", "\\", "\\|", "*", "**", "_",
        "&amp;", "$", "\n", "\n\n", "\r", "\t", " ", "    ", "- ", "+ ", "1. ", "1", ")", "# ", "> ", "---", "===", "\"",
        "\x1b[2J", "\x1b[31m", "\u{9b}", "\u{202e}", "\u{a0}", "\0", "word", "é書", ".", ",", "!",
    ];
    prop::collection::vec(prop::sample::select(parts), 0..7).prop_map(|parts| parts.concat())
}

/// A document with every kind of block, and with `text` in every position that accepts untrusted text.
fn holding(text: &str) -> Document {
    let ways = [code(text), untrusted(text), message(text)];
    let mut graph = Graph::new();
    graph.edge(text, "end of the graph");
    let output = format!("first\n{text}\nlast");
    let mut document = Document::new();
    for way in ways {
        let line = || way.clone() + " and " + code(text) + code(text) + " end";
        document.heading(line()).paragraph(line());
        document.table(["One", "Two"], [[way.clone(), "last cell".into()]]);
        document.fold(line(), |fold| {
            let body = Document::of(|body| _ = body.code_block("", &output));
            fold.list([Item::new(way.clone(), body), line().into()]);
        });
    }
    document.code_block("sh", &output).graph(graph).paragraph("The end.");
    document
}

#[derive(Default)]
struct Parsed {
    structure: Vec<TagEnd>,
    /// The text outside code spans and code blocks, with one line for each block.
    prose: String,
    html: String,
}

fn parse(markdown: &str) -> Parsed {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_MATH;
    let (mut parsed, mut is_code) = (Parsed::default(), false);
    for event in Parser::new_ext(markdown, options) {
        match event {
            Event::Start(tag) => {
                is_code = matches!(tag, Tag::CodeBlock(_));
                parsed.structure.push(tag.to_end());
            }
            Event::Text(text) if !is_code => parsed.prose.push_str(&text),
            Event::Html(html) => parsed.html.push_str(&html),
            Event::Text(_) | Event::Code(_) | Event::End(_) => parsed.prose.push('\n'),
            other => panic!("{other:?} in {markdown}"),
        }
    }
    parsed
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn text_from_a_repository_stays_text(text in awkward()) {
        let markdown = holding(&text).markdown();
        let (parsed, harmless) = (parse(&markdown), parse(&holding("word").markdown()));
        prop_assert_eq!(parsed.structure, harmless.structure, "{}", markdown);
        prop_assert_eq!(parsed.prose.matches("last cell").count(), 3, "{}", markdown);
        let html = regex::Regex::new("<code>[^<]*</code>|</?details>|</?summary>").unwrap().replace_all(&parsed.html, " ");
        for active in ["@", "#12", "GH-12", "://", "www.", ":smile:", "<"] {
            prop_assert!(!parsed.prose.contains(active) && !html.contains(active), "{} in {}", active, markdown);
        }
        prop_assert_eq!(parsed.html.matches("</details>").count(), 3);
        prop_assert!(!markdown.contains("<!-- sprag:"));
    }

    #[test]
    fn nothing_steers_a_terminal(text in awkward()) {
        for rendered in [holding(&text).terminal(), holding(&text).markdown()] {
            let steers = |c: char| (c.is_control() && c != '\n' && c != '\t') || c == '\u{202e}';
            prop_assert!(!rendered.contains(steers), "{:?}", rendered);
        }
    }

    #[test]
    fn code_is_shown_as_it_was_written(name in r"[a`|\\ <*]{0,8}a[a`|\\ <*]{0,8}") {
        let markdown = Document::new().paragraph(code(&name)).table(["Name"], [[code(&name)]]).markdown();
        let spans = Parser::new_ext(&markdown, Options::ENABLE_TABLES).filter(|event| matches!(event, Event::Code(_)));
        prop_assert_eq!(spans.collect::<Vec<_>>(), vec![Event::Code(name.as_str().into()); 2]);
    }

    #[test]
    fn a_cut_report_fits_is_closed_and_says_so(text in awkward(), percent in 0..100usize) {
        let document = holding(&text);
        let whole = document.markdown();
        prop_assert_eq!(&document.markdown_within(whole.len()), &whole);
        let budget = whole.len() * percent / 100;
        let cut = document.markdown_within(budget);
        prop_assert!(cut.len() <= budget);
        if budget >= CUT_NOTICE.len() {
            let parsed = parse(&cut);
            prop_assert!(parsed.prose.trim_end().ends_with("prints all of it."), "{}", cut);
            prop_assert_eq!(parsed.html.matches("<details>").count(), parsed.html.matches("</details>").count());
        }
    }
}

#[test]
fn one_long_line_of_output_is_cut_and_not_dropped() {
    let cut = Document::new().code_block("", "é".repeat(500)).markdown_within(200);
    assert!(cut.starts_with("```\néé") && cut.contains("é\n```\n") && cut.len() > 195, "{cut}");
}

#[test]
fn a_report_reads_well_in_both_forms() {
    let mut document = Document::new();
    document.paragraph(strong(plural(2, "test")) + " for " + untrusted("tax, as @ann asks."));
    document.section("Nothing", |section| _ = section.list(Vec::<Text>::new()));
    document.table(["Test", "Tier"], [[code("test_total"), "unit".into()]]);
    document.gaps(&[Gap::new(GapKind::UnparsedFile, "`a b.py` is over 2 MB.")]);
    let markdown = "**2 tests** for tax, as `@ann` asks.\n\n| Test | Tier |\n|---|---|\n| `test_total` | unit |\n\n\
                    ### Not checked\n\n- `a b.py` is over 2 MB.\n";
    let terminal = "2 tests for tax, as @ann asks.\n\nTest        Tier\ntest_total  unit\n\n\
                    Not checked\n-----------\n- `a b.py` is over 2 MB.\n";
    assert_eq!((document.markdown().as_str(), document.terminal().as_str()), (markdown, terminal));
}

#[test]
fn one_document_is_rendered_for_github_and_for_a_terminal() {
    let mut document = Document::new();

    document.paragraph(strong(plural(1, "regression")) + " in " + code("tests/test_cart.py"));

    assert_eq!(document.markdown(), "**1 regression** in `tests/test_cart.py`\n");
    assert_eq!(document.terminal(), "1 regression in tests/test_cart.py\n");
}
