//! One line of a report, in pieces that are each marked as trusted or untrusted.

use std::fmt::Display;
use std::ops::{Add, AddAssign};

use super::escape;

/// Pieces are joined with `+`. A plain string is treated as trusted text: its Markdown is escaped, but GitHub still
/// links any mention or commit hash in it.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Text {
    pub(super) pieces: Vec<Span>,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(super) struct Span {
    pub style: Style,
    /// Printable, and on one line.
    pub content: String,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(super) enum Style {
    Words,
    Strong,
    Code,
    Untrusted,
    Message,
    Link(String),
}

/// Sprag's own words, emphasised.
pub fn strong(words: impl Display) -> Text {
    Text::of(Style::Strong, words)
}

/// A name, path or command, shown as code. It may be untrusted.
pub fn code(name: impl Display) -> Text {
    Text::of(Style::Code, name)
}

/// Prose that someone else wrote. Each word that GitHub might act on is shown as code.
pub fn untrusted(prose: impl Display) -> Text {
    Text::of(Style::Untrusted, prose)
}

/// Like [`untrusted`], for a gap's or an error's message, in which names are in backticks.
pub fn message(prose: impl Display) -> Text {
    Text::of(Style::Message, prose)
}

/// A link with trusted text and a trusted URL.
pub fn link(words: impl Display, url: impl Display) -> Text {
    Text::of(Style::Link(escape::one_line(&url.to_string())), words)
}

/// `1 test`, `2 tests`.
pub fn plural(count: usize, noun: &str) -> String {
    plural_as(count, noun, &format!("{noun}s"))
}

/// `1 failure was`, `2 failures were`.
pub fn plural_as(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

impl Text {
    fn of(style: Style, content: impl Display) -> Self {
        let content = escape::one_line(&content.to_string());
        Self { pieces: if content.is_empty() { Vec::new() } else { vec![Span { style, content }] } }
    }

    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    pub fn join(parts: impl IntoIterator<Item = impl Into<Self>>, separator: &str) -> Self {
        parts.into_iter().map(Into::into).reduce(|all, part| all + separator + part).unwrap_or_default()
    }

    /// `a, b and 3 more`.
    pub fn some_of(parts: impl IntoIterator<Item = impl Into<Self>>, most: usize) -> Self {
        let mut parts = parts.into_iter();
        let shown = Self::join(parts.by_ref().take(most), ", ");
        match parts.count() {
            0 => shown,
            more => shown + format!(" and {more} more"),
        }
    }

    /// For a terminal, and for fields that GitHub does not read as Markdown, such as a check's title.
    pub fn plain(&self) -> String {
        let plain = |piece: &Span| match &piece.style {
            Style::Link(url) => format!("{} ({url})", piece.content),
            _ => piece.content.clone(),
        };
        self.pieces.iter().map(plain).collect()
    }
}

impl From<&str> for Text {
    fn from(words: &str) -> Self {
        Self::of(Style::Words, words)
    }
}

impl From<String> for Text {
    fn from(words: String) -> Self {
        Self::of(Style::Words, words)
    }
}

impl<T: Into<Text>> AddAssign<T> for Text {
    fn add_assign(&mut self, more: T) {
        self.pieces.extend(more.into().pieces);
    }
}

impl<T: Into<Text>> Add<T> for Text {
    type Output = Self;

    fn add(mut self, more: T) -> Self {
        self += more;
        self
    }
}
