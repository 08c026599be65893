//! GitHub's Markdown, within a budget of bytes.

use super::{Block, Document, Item, Text, escape};

pub const CUT_NOTICE: &str = "\n*The rest was cut to fit GitHub's limit. The command line prints all of it.*\n";

pub fn render(document: &Document, budget: usize) -> String {
    let mut writer = Writer { room: budget.saturating_sub(CUT_NOTICE.len()), ..Writer::default() };
    writer.blocks(document);
    let Writer { mut out, cut: (length, closers), .. } = writer;
    if out.len() > budget {
        out.truncate(length);
        out.push_str(&closers);
        out.push_str(if budget < CUT_NOTICE.len() { "" } else { CUT_NOTICE });
    }
    out
}

#[derive(Default)]
struct Writer {
    out: String,
    indent: String,
    /// The lines that close all open blocks, innermost first.
    closers: String,
    /// The size limit for a truncated report, not counting the truncation notice.
    room: usize,
    /// The latest position at which the report can be truncated, and the closing lines needed there.
    cut: (usize, String),
}

impl Writer {
    fn blocks(&mut self, document: &Document) {
        for (at, block) in document.blocks.iter().enumerate() {
            if at > 0 {
                self.line("");
            }
            self.block(block);
        }
    }

    fn block(&mut self, block: &Block) {
        match block {
            Block::Heading(text) => return self.line(&format!("### {}", escape::markdown(text))),
            Block::Paragraph(text) => self.line(&escape::markdown(text)),
            Block::List(items) => items.iter().for_each(|item| self.item(item)),
            Block::Table { header, rows } => {
                self.row(header);
                self.line(&format!("|{}", "---|".repeat(header.len())));
                for row in rows {
                    self.row(row);
                    self.may_end();
                }
            }
            Block::Code { language, content } => {
                let fence = escape::fence(content, 3);
                self.line(&format!("{fence}{language}"));
                self.closed_by(format!("{}{fence}\n", self.indent), |writer| {
                    escape::without_markers(content).lines().for_each(|line| writer.code_line(line));
                });
            }
            Block::Fold { summary, body } => {
                self.line(&format!("<details><summary>{}</summary>", escape::html(summary)));
                self.line("");
                self.closed_by(format!("\n{}</details>\n", self.indent), |writer| writer.blocks(body));
            }
            Block::Chart { title, bars } => {
                let labels: Vec<String> =
                    bars.iter().map(|(label, _)| format!("\"{}\"", escape::mermaid(label))).collect();
                let values: Vec<String> = bars.iter().map(|(_, value)| value.to_string()).collect();
                let highest = bars.iter().map(|(_, value)| *value).fold(1.0, f64::max);
                self.line("```mermaid");
                self.line("xychart-beta");
                self.line(&format!("  title \"{title}\""));
                self.line(&format!("  x-axis [{}]", labels.join(", ")));
                self.line(&format!("  y-axis 0 --> {highest}"));
                self.line(&format!("  bar [{}]", values.join(", ")));
                self.line("```");
            }
            Block::Graph(graph) => {
                self.line("```mermaid");
                graph.mermaid().iter().for_each(|line| self.line(line));
                self.line("```");
            }
        }
        self.may_end();
    }

    fn item(&mut self, item: &Item) {
        let text = escape::markdown(&item.text);
        // An empty list item cannot contain nested blocks, so it gets a non-breaking space.
        let tick_box = if item.is_task { "[ ] " } else { "" };
        self.line(&format!("- {tick_box}{}", if text.is_empty() { "&nbsp;" } else { &text }));
        self.may_end();
        if !item.body.is_empty() {
            self.line("");
            self.indent.push_str("  ");
            self.blocks(&item.body);
            self.indent.truncate(self.indent.len() - 2);
            self.line("");
        }
    }

    fn row(&mut self, cells: &[Text]) {
        let cells: Vec<String> = cells.iter().map(|cell| escape::markdown(cell).replace('|', "\\|")).collect();
        self.line(&format!("| {} |", cells.join(" | ")));
    }

    /// A line of code may be cut anywhere.
    fn code_line(&mut self, line: &str) {
        let start = self.out.len() + self.indent.len();
        self.line(line);
        let end = self.out.floor_char_boundary(self.room.saturating_sub(self.closers.len() + 1));
        if start < end && end < self.out.len() - 1 {
            self.cut = (end, format!("\n{}", self.closers));
        }
        self.may_end();
    }

    fn closed_by(&mut self, closer: String, inside: impl FnOnce(&mut Self)) {
        self.closers.insert_str(0, &closer);
        inside(self);
        self.out.extend(self.closers.drain(..closer.len()));
    }

    fn line(&mut self, line: &str) {
        if !line.is_empty() {
            self.out.push_str(&self.indent);
            self.out.push_str(line);
        }
        self.out.push('\n');
    }

    fn may_end(&mut self) {
        if self.out.len() + self.closers.len() <= self.room {
            self.cut = (self.out.len(), self.closers.clone());
        }
    }
}
