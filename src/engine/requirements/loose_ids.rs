//! Finds requirements that the index states in a less regular form: in a paragraph, in a table, or after a decoration
//! such as an emoji.

use std::sync::LazyLock;

use regex::Regex;

use super::ids::{IdFinder, without_revision};
use super::markdown::{Line, LineKind};

/// One of: an emoji's name, a check box or a short tag in brackets, an HTML tag, a label, or any symbol.
static DECORATION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?::[a-z0-9_+-]+:|\[[^\]]{0,16}\]\s|\([^)]{0,16}\)\s|</?[a-z][^>]*>|(?i:requirement|id)\b|[^\pL\pN])")
        .expect("a valid pattern")
});
/// `SRS-4`, `req_4` or `REQ 4`, with the prefix as the first or the second group.
static ID_LIKE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:((?i:req|feat))[-_ \u{2010}-\u{2014}]?|([A-Z]{2,}(?:-[A-Z]+)*)[-_])[0-9]+")
        .expect("a valid pattern")
});
/// The prefixes of standards and other documents that a specification cites.
const CITATIONS: [&str; 10] = ["ADR", "AES", "CVE", "CWE", "IEC", "ISO", "PEP", "RFC", "SHA", "UTF"];
const MAX_DECORATIONS: usize = 24;

/// A line that reads as the statement of a requirement.
#[derive(Debug, PartialEq)]
pub struct Statement<'a> {
    pub id: &'a str,
    pub title: &'a str,
    pub is_struck_out: bool,
}

/// The line's text, and what remains of it as each decoration is taken off its start.
fn undecorated(text: &str) -> impl Iterator<Item = &str> {
    let mut remainders = vec![text];
    let mut rest = text;
    while let Some(decoration) = DECORATION.find(rest).filter(|_| remainders.len() <= MAX_DECORATIONS) {
        // A bracket may hold the id itself.
        if rest.starts_with(['[', '(']) {
            remainders.push(&rest[1..]);
        }
        rest = &rest[decoration.end()..];
        remainders.push(rest);
    }
    remainders.into_iter()
}

pub fn statement<'a>(line: &Line<'a>, finder: &IdFinder) -> Option<Statement<'a>> {
    let mut text = line.text;
    let is_row = text.starts_with('|');
    // A table may number its rows.
    if is_row
        && let Some((first, others)) = text[1..].split_once('|')
        && !first.contains(char::is_alphabetic)
    {
        text = others;
    }
    let opening = undecorated(text).find_map(|rest| Some((rest, finder.opening(rest)?)));
    let found = match opening {
        Some((rest, id)) => {
            let before = &text[..text.len() - rest.len()];
            let title = title_after(&rest[id.len()..], line.kind, is_row)?;
            Statement { id, title, is_struck_out: before.contains("~~") }
        }
        None if line.kind == LineKind::Heading => match finder.find(text).as_slice() {
            [only] if only.is_certain => Statement { id: only.id, title: text, is_struck_out: text.starts_with("~~") },
            _ => return None,
        },
        None => return None,
    };
    // Ignore test case ids, which are declared in separate documents, and OpenFastTrace ids, which have their own
    // syntax.
    (!found.id.starts_with("TC-") && without_revision(found.id) == found.id).then_some(found)
}

/// Returns the title that follows an id, or `None` if the id is a link or just a word in a sentence.
fn title_after(after: &str, kind: LineKind, is_row: bool) -> Option<&str> {
    if after.starts_with("](") || after.starts_with("][") {
        return None;
    }
    let closed = after.trim_start_matches(|c: char| "*_`~])".contains(c) || c.is_whitespace());
    let title = closed.trim_start_matches(|c: char| "*_~:：|.-–—".contains(c) || c.is_whitespace());
    let is_labelled = closed.starts_with([':', '：', '|', '-', '–', '—']);
    let opens_sentence = title.starts_with(|c: char| c == '(' || (c.is_alphanumeric() && !c.is_lowercase()));
    let is_statement = match kind {
        _ if is_row || is_labelled => true,
        LineKind::Heading | LineKind::ListItem => true,
        LineKind::ParagraphStart => opens_sentence,
        // An id followed by a full stop may just be the end of a sentence that began on the previous line.
        LineKind::Other => opens_sentence && !closed.starts_with('.'),
    };
    is_statement.then(|| title.split('|').next().unwrap_or_default().trim())
}

/// Finds the first line that begins with something like an id in an unknown form. Returns its number and that text.
pub fn unknown_form(lines: &[Line], finder: &IdFinder) -> Option<(u32, String)> {
    let mut earlier: Vec<(&str, &str, u32)> = Vec::new();
    for line in lines {
        if !line.text.contains(|c: char| c.is_ascii_digit()) {
            continue;
        }
        let opening = undecorated(line.text).find_map(|rest| Some((rest, ID_LIKE.captures(rest)?)));
        let Some((_, found)) = opening.filter(|(rest, _)| finder.opening(rest).is_none()) else { continue };
        let written = found.get(0)?.as_str();
        let Some(prefix) = found.get(2).map(|prefix| prefix.as_str()) else {
            return Some((line.number, written.to_owned()));
        };
        if CITATIONS.contains(&prefix) {
            continue;
        }
        // A single `COVID-19` is just a word. Several numbers with the same prefix suggest a series of ids.
        if let Some(&(_, first, number)) =
            earlier.iter().find(|(known, first, _)| *known == prefix && *first != written)
        {
            return Some((number, first.to_owned()));
        }
        earlier.push((prefix, written, line.number));
    }
    None
}
