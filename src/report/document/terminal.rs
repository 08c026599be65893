//! Plain text with aligned tables. Lines are never wrapped, so that commands and ids can be copied.

use super::{Block, Document, Text};

/// A wider cell misaligns only its own row, instead of widening the whole table.
const WIDEST_COLUMN: usize = 60;

pub fn render(document: &Document) -> String {
    lines(document, true).iter().flat_map(|line| [line.trim_end(), "\n"]).collect()
}

fn lines(document: &Document, is_spaced: bool) -> Vec<String> {
    let mut all = Vec::new();
    let mut follows_heading = false;
    for block in document.blocks.iter().filter(|block| !matches!(block, Block::Chart { .. })) {
        if is_spaced && !all.is_empty() && !follows_heading {
            all.push(String::new());
        }
        follows_heading = matches!(block, Block::Heading(_));
        match block {
            Block::Heading(text) => {
                let heading = text.plain();
                let rule = "-".repeat(heading.chars().count().min(80));
                all.extend([heading, rule]);
            }
            Block::Paragraph(text) => all.push(text.plain()),
            Block::List(items) => {
                for item in items {
                    all.push(format!("- {}", item.text.plain()));
                    all.extend(indented(lines(&item.body, false)));
                }
            }
            Block::Table { header, rows } => all.extend(table(header, rows)),
            Block::Code { content, .. } => all.extend(indented(content.lines().map(str::to_owned))),
            Block::Fold { summary, body } => {
                all.push(summary.plain());
                all.extend(indented(lines(body, is_spaced)));
            }
            Block::Chart { .. } => {}
            Block::Graph(graph) => all.extend(indented(graph.lines())),
        }
    }
    all
}

fn indented(lines: impl IntoIterator<Item = String>) -> impl Iterator<Item = String> {
    lines.into_iter().map(|line| format!("  {line}"))
}

fn table(header: &[Text], rows: &[Vec<Text>]) -> Vec<String> {
    let rows = [header].into_iter().chain(rows.iter().map(Vec::as_slice));
    let rows: Vec<Vec<String>> = rows.map(|row| row.iter().map(Text::plain).collect()).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..header.len()).map(|column| width(column).min(WIDEST_COLUMN)).collect();
    let aligned =
        |row: &Vec<String>| row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}  ")).collect();
    rows.iter().map(aligned).collect()
}
