//! Escapes text, so that Markdown, GitHub and terminals do not interpret it.
//!
//! GitHub detects mentions, references and URLs after parsing Markdown, so backslashes and entities do not stop them.
//! Only code spans and blocks do.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::LazyLock;

use regex::Regex;

use super::text::{Style, Text};
use crate::engine::model::without_colours;

/// Longer pieces are clipped, so that one name cannot push the rest of a report past GitHub's limits.
const LONGEST_PIECE: usize = 2000;

/// Matches text that GitHub may interpret: markup, mentions, references, URLs, emoji, mathematics, ticket numbers and
/// commit hashes.
static ACTIVE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)[@#<>\[\]`\\*_~|&$]|:[!-~]|www\.|[a-z]-[0-9]|[0-9a-f]{7}").expect("a valid pattern")
});

/// Removes colours, and replaces each terminal control or text-reordering character with a visible placeholder.
pub fn printable(text: &str) -> String {
    let visible = |c: char| match c {
        '\n' | '\t' => c,
        '\r' | '\u{2028}' | '\u{2029}' => '\n',
        '\0'..='\x1f' => char::from_u32(0x2400 + u32::from(c)).unwrap_or(char::REPLACEMENT_CHARACTER),
        '\x7f'..='\u{9f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    without_colours(text).replace("\r\n", "\n").chars().map(visible).collect()
}

pub fn one_line(text: &str) -> String {
    if text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
        return text.to_owned();
    }
    printable(text).replace(['\n', '\t'], " ")
}

/// Disarms comment markers. Sprag finds its own comments by markers in the raw text, even inside code spans.
pub fn without_markers(text: &str) -> String {
    text.replace("<!-- sprag:", "<!-- sprag\u{2060}:")
}

/// A run of backticks that is longer than any in `content`.
pub fn fence(content: &str, shortest: usize) -> String {
    let longest = content.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(shortest.max(longest + 1))
}

enum Span<'a> {
    Words(String),
    Code(String),
    Strong(&'a str),
    Link(&'a str, &'a str),
}

#[derive(Default)]
struct Spans<'a>(Vec<Span<'a>>);

impl<'a> Spans<'a> {
    fn of(text: &'a Text) -> Vec<Span<'a>> {
        let mut spans = Self::default();
        for piece in &text.pieces {
            match &piece.style {
                Style::Words => spans.words(&piece.content),
                Style::Strong => spans.0.push(Span::Strong(piece.content.trim())),
                Style::Link(url) => spans.0.push(Span::Link(&piece.content, url)),
                Style::Code => spans.code(&clipped(&piece.content)),
                Style::Untrusted => spans.prose(&clipped(&piece.content)),
                Style::Message => spans.message(&clipped(&piece.content)),
            }
        }
        spans.0
    }

    fn words(&mut self, words: &str) {
        match self.0.last_mut() {
            _ if words.is_empty() => {}
            Some(Span::Words(before)) => before.push_str(words),
            _ => self.0.push(Span::Words(words.to_owned())),
        }
    }

    /// Adjacent code spans are merged, since their backticks would run together.
    fn code(&mut self, code: &str) {
        match self.0.last_mut() {
            _ if code.is_empty() => {}
            Some(Span::Code(before)) => before.push_str(code),
            _ => self.0.push(Span::Code(code.to_owned())),
        }
    }

    fn prose(&mut self, prose: &str) {
        for spaced in prose.split_inclusive(' ') {
            let word = spaced.trim_end_matches([' ', ',', ';', '.']);
            if ACTIVE.is_match(spaced) {
                self.code(word);
                self.words(&spaced[word.len()..]);
            } else {
                self.words(spaced);
            }
        }
    }

    fn message(&mut self, mut rest: &str) {
        while let Some((before, (name, after))) = rest.split_once('`').and_then(|(a, b)| Some((a, b.split_once('`')?)))
        {
            self.prose(before);
            self.code(if name.is_empty() { "``" } else { name });
            rest = after;
        }
        self.prose(rest);
    }
}

fn clipped(text: &str) -> Cow<'_, str> {
    text.char_indices().nth(LONGEST_PIECE).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]).into())
}

/// The text as one line of Markdown that does not start a block.
pub fn markdown(text: &Text) -> String {
    let span = |span| match span {
        Span::Words(words) => literal(&words),
        Span::Strong(words) => format!("**{}**", literal(words)),
        Span::Link(words, url) => format!("[{}](<{}>)", literal(words), url.replace(['<', '>', '\\'], "")),
        Span::Code(code) => {
            let is_padded = code.starts_with(['`', ' ']) || code.ends_with(['`', ' ']);
            let (fence, pad) = (fence(&code, 1), if is_padded && !code.trim().is_empty() { " " } else { "" });
            format!("{fence}{pad}{}{pad}{fence}", without_markers(&code))
        }
    };
    let mut line = Spans::of(text).into_iter().map(span).collect::<String>().trim().to_owned();
    let digits = line.bytes().take_while(u8::is_ascii_digit).count();
    let is_numbered = digits > 0 && matches!(line.as_bytes()[digits..], [b'.' | b')'] | [b'.' | b')', b' ', ..]);
    if is_numbered || line.starts_with(['-', '+', '=', '#']) {
        line.insert(digits, '\\');
    }
    line
}

fn literal(words: &str) -> String {
    let mut escaped = String::with_capacity(words.len());
    for c in words.chars() {
        if r"\`*_[]<>&~$".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// The text as HTML, for the places where GitHub reads no Markdown.
pub fn html(text: &Text) -> String {
    let span = |span| match span {
        Span::Words(words) => entities(&words),
        Span::Strong(words) => format!("<b>{}</b>", entities(words)),
        Span::Link(words, url) => format!("<a href=\"{}\">{}</a>", entities(url), entities(words)),
        Span::Code(code) => format!("<code>{}</code>", entities(&code)),
    };
    Spans::of(text).into_iter().map(span).collect()
}

fn entities(text: &str) -> String {
    numbered(text, "&#", |c| "<>&\"`\\".contains(c))
}

/// Escapes a label for use between Mermaid's quotes.
pub fn mermaid(label: &str) -> String {
    numbered(label, "#", |c| c.is_ascii_punctuation() && !"/._-{}(),".contains(c))
}

fn numbered(text: &str, prefix: &str, is_special: impl Fn(char) -> bool) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if is_special(c) {
            let _ = write!(escaped, "{prefix}{};", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}
