//! A report as blocks of text, written once and rendered as GitHub Markdown or for a terminal.
//!
//! Whatever comes from a repository goes in as [`code`], [`untrusted`], a [`message`] or a code block, and stays text:
//! it mentions no one, links nothing, closes no fence or cell, and sends no escape sequence to a terminal.

mod escape;
mod graph;
mod markdown;
mod terminal;
#[cfg(test)]
mod tests;
mod text;

pub use graph::Graph;
pub use text::{Text, code, link, message, plural, plural_as, strong, untrusted};

use crate::engine::model::Gap;

/// Empty lists, tables, collapsed sections and graphs are omitted, so callers need not check first.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Document {
    blocks: Vec<Block>,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
enum Block {
    Heading(Text),
    Paragraph(Text),
    List(Vec<Item>),
    Table { header: Vec<Text>, rows: Vec<Vec<Text>> },
    Code { language: String, content: String },
    Fold { summary: Text, body: Document },
    Graph(Graph),
    Chart { title: String, bars: Vec<(String, f64)> },
}

/// An entry of a list. Any [`Text`] is one.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Item {
    text: Text,
    body: Document,
    is_task: bool,
}

impl Item {
    /// An entry with further blocks indented below it.
    pub fn new(text: impl Into<Text>, body: Document) -> Self {
        Self { text: text.into(), body, is_task: false }
    }

    /// An entry that GitHub shows with a box to tick.
    pub fn task(text: impl Into<Text>, body: Document) -> Self {
        Self { is_task: true, ..Self::new(text, body) }
    }
}

impl<T: Into<Text>> From<T> for Item {
    fn from(text: T) -> Self {
        Self::new(text, Document::new())
    }
}

impl Document {
    pub fn saying(text: impl Into<Text>) -> Self {
        Self::of(|document| _ = document.paragraph(text))
    }

    pub fn new() -> Self {
        Self::default()
    }

    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    pub fn heading(&mut self, text: impl Into<Text>) -> &mut Self {
        self.push(Block::Heading(text.into()))
    }

    pub fn paragraph(&mut self, text: impl Into<Text>) -> &mut Self {
        let text = text.into();
        if text.is_empty() { self } else { self.push(Block::Paragraph(text)) }
    }

    pub fn list(&mut self, items: impl IntoIterator<Item = impl Into<Item>>) -> &mut Self {
        let items: Vec<Item> = items.into_iter().map(Into::into).collect();
        if items.is_empty() { self } else { self.push(Block::List(items)) }
    }

    pub fn table<const N: usize>(&mut self, header: [&str; N], rows: impl IntoIterator<Item = [Text; N]>) -> &mut Self {
        let rows: Vec<Vec<Text>> = rows.into_iter().map(Vec::from).collect();
        if rows.is_empty() { self } else { self.push(Block::Table { header: header.map(Text::from).into(), rows }) }
    }

    /// A block of untrusted lines, shown verbatim. `language` may be empty.
    pub fn code_block(&mut self, language: &'static str, content: impl AsRef<str>) -> &mut Self {
        let content = escape::printable(content.as_ref()).trim_end().trim_start_matches('\n').to_owned();
        if content.is_empty() { self } else { self.push(Block::Code { language: language.into(), content }) }
    }

    /// A GitHub suggestion that replaces the lines under a review comment. `None` if the lines cannot be passed on
    /// exactly.
    pub fn suggestion(lines: &str) -> Option<Self> {
        let is_exact = escape::without_markers(&escape::printable(lines)) == lines
            && (lines.is_empty() || !lines.trim().is_empty());
        is_exact
            .then(|| Self { blocks: vec![Block::Code { language: "suggestion".into(), content: lines.to_owned() }] })
    }

    /// Adds a bar chart. Terminal output omits charts, so put the figures in a table as well.
    pub fn chart(&mut self, title: &'static str, bars: impl IntoIterator<Item = (String, f64)>) -> &mut Self {
        let bars: Vec<_> = bars.into_iter().collect();
        if bars.is_empty() { self } else { self.push(Block::Chart { title: title.into(), bars }) }
    }

    /// Adds a section that is collapsed on GitHub and shown in full in a terminal.
    pub fn fold(&mut self, summary: impl Into<Text>, fill: impl FnOnce(&mut Self)) -> &mut Self {
        let body = Self::of(fill);
        if body.is_empty() { self } else { self.push(Block::Fold { summary: summary.into(), body }) }
    }

    /// A heading and its body. Both are omitted if the body is empty.
    pub fn section(&mut self, heading: impl Into<Text>, fill: impl FnOnce(&mut Self)) -> &mut Self {
        let body = Self::of(fill);
        if body.is_empty() { self } else { self.heading(heading).append(body) }
    }

    pub fn graph(&mut self, graph: Graph) -> &mut Self {
        if graph.is_empty() { self } else { self.push(Block::Graph(graph)) }
    }

    /// The section that tells what was not checked.
    pub fn gaps<'a>(&mut self, gaps: impl IntoIterator<Item = &'a Gap>) -> &mut Self {
        self.section("Not checked", |section| {
            section.list(gaps.into_iter().map(|gap| message(&gap.message)));
        })
    }

    pub fn append(&mut self, other: Self) -> &mut Self {
        self.blocks.extend(other.blocks);
        self
    }

    /// Drops the last rows of the tables and lists until the Markdown has at most this size, and says so.
    pub fn shorten_to(&mut self, bytes: usize) {
        let mut is_shortened = false;
        while self.markdown().len() > bytes {
            let has_dropped = self.blocks.iter_mut().rev().any(|block| match block {
                Block::Table { rows, .. } => rows.pop().is_some(),
                Block::List(items) => items.pop().is_some(),
                _ => false,
            });
            if !has_dropped {
                break;
            }
            is_shortened = true;
        }
        if is_shortened {
            self.paragraph("Further entries do not fit here.");
        }
    }

    /// Builds a document within an expression.
    pub fn of(fill: impl FnOnce(&mut Self)) -> Self {
        let mut document = Self::new();
        fill(&mut document);
        document
    }

    pub fn markdown(&self) -> String {
        self.markdown_within(usize::MAX)
    }

    /// At most `bytes` of Markdown. The rest is truncated, and a final line says so.
    pub fn markdown_within(&self, bytes: usize) -> String {
        markdown::render(self, bytes)
    }

    pub fn terminal(&self) -> String {
        terminal::render(self)
    }

    fn push(&mut self, block: Block) -> &mut Self {
        self.blocks.push(block);
        self
    }
}
