//! The lines of a Markdown file, read more leniently than a renderer would: any bullet, at any indentation.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineKind {
    Heading,
    ListItem,
    /// Any other line that follows a blank one or a heading.
    ParagraphStart,
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    pub number: u32,
    pub kind: LineKind,
    pub indent: usize,
    /// Without quote marks, bullets, numbering, check boxes and opening emphasis.
    pub text: &'a str,
}

/// Splits text at LF, CRLF and CR.
pub fn split_lines(text: &str) -> Vec<&str> {
    text.lines().flat_map(|line| line.trim_end_matches('\r').split('\r')).collect()
}

/// Returns the lines with content: those that are not blank, and are outside code fences, comments and `oft:off`
/// blocks.
pub fn content<'a>(lines: &[&'a str]) -> Vec<Line<'a>> {
    let mut kept: Vec<Line> = Vec::new();
    let mut fence: Option<&str> = None;
    let mut hidden_until: Option<&str> = None;
    for (number, raw) in (1..).zip(lines) {
        let unquoted = raw.trim_start_matches(|c: char| c == '>' || c.is_whitespace()).trim_end();
        let item = list_item(unquoted);
        let text = item.unwrap_or(unquoted);
        let before = kept.last_mut().filter(|before| before.number + 1 == number);
        if let Some(open) = fence {
            fence = fence.filter(|_| !(unquoted.starts_with(open) && unquoted.chars().all(|c| open.contains(c))));
        } else if let Some(end) = hidden_until {
            hidden_until = hidden_until.filter(|_| !text.contains(end));
        } else if let Some(open) = opening_fence(text) {
            fence = Some(open);
        } else if unquoted.starts_with("<!--") && (text.ends_with("-->") || !text.contains("-->")) {
            let is_open = !text.ends_with("-->");
            hidden_until = if text.contains("oft:off") { Some("oft:on") } else { is_open.then_some("-->") };
        } else if text.len() > 1 && (text.bytes().all(|c| c == b'=') || text.bytes().all(|c| c == b'-')) {
            before.filter(|before| before.kind == LineKind::ParagraphStart).into_iter().for_each(|underlined| {
                underlined.kind = LineKind::Heading;
            });
        } else if !text.is_empty() {
            let heading = text.strip_prefix('#').map(|rest| rest.trim_start_matches('#').trim_start());
            let kind = match before.map(|before| before.kind) {
                _ if heading.is_some() => LineKind::Heading,
                _ if item.is_some() => LineKind::ListItem,
                None | Some(LineKind::Heading) => LineKind::ParagraphStart,
                Some(_) => LineKind::Other,
            };
            let margin = raw.chars().take_while(|c| c.is_whitespace() || *c == '>');
            let indent = margin.map(|c| if c == '\t' { 4 } else { 1 }).sum();
            kept.push(Line { number, kind, indent, text: undecorated(heading.map_or(text, unnumbered)) });
        }
    }
    kept
}

fn opening_fence(text: &str) -> Option<&str> {
    let mark = text.chars().next().filter(|c| "`~".contains(*c))?;
    let rest = text.trim_start_matches(mark);
    (text.len() - rest.len() >= 3 && !(mark == '`' && rest.contains('`'))).then(|| &text[..text.len() - rest.len()])
}

/// Returns the text after a list item's bullet or number.
fn list_item(text: &str) -> Option<&str> {
    let (marker, rest) = text.split_once(char::is_whitespace)?;
    let is_bullet = marker.chars().count() == 1 && "-*+•◦▪‣·–—".contains(marker);
    let counter = marker.trim_start_matches('(').strip_suffix(['.', ')']).unwrap_or_default();
    let is_letter = counter.len() == 1 && counter.starts_with(|c: char| c.is_ascii_alphabetic());
    (is_bullet || is_letter || is_number(counter) || (is_number(marker) && marker.contains('.')))
        .then(|| rest.trim_start())
}

fn is_number(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit()) && text.bytes().all(|c| c.is_ascii_digit() || b".)".contains(&c))
}

fn unnumbered(heading: &str) -> &str {
    heading.split_once(char::is_whitespace).filter(|(first, _)| is_number(first)).map_or(heading, |(_, rest)| rest)
}

fn undecorated(text: &str) -> &str {
    let mut text = text.trim_start();
    text = ["[ ]", "[x]", "[X]"].iter().find_map(|checkbox| text.strip_prefix(checkbox)).unwrap_or(text).trim_start();
    if text.starts_with("<a ") {
        text = text.split_once("</a>").map_or(text, |(_, rest)| rest);
    }
    text.trim_start_matches(|c: char| "*_`".contains(c) || c.is_whitespace())
}

/// Returns the value on a line such as `Covers: a`, `**covers**: a` or `"covers": "a"`. A `_` in the key also matches
/// `-` or a space.
pub fn value_of<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    let text = text.trim_start_matches(['"', '\'', '|', ' ', '*', '`']);
    let same = |(a, b): (u8, u8)| a.eq_ignore_ascii_case(&b) || (b == b'_' && b"- ".contains(&a));
    let rest = text.get(key.len()..).filter(|_| text.bytes().zip(key.bytes()).all(same))?;
    let rest = rest.strip_prefix('s').unwrap_or(rest).trim_start_matches(['*', '_', '`', '"', '\'', ' ']);
    Some(rest.strip_prefix([':', '=', '|'])?.trim_start_matches(['*', '_', ' ', '\t']))
}
