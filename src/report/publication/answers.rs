//! Comments in answer to a slash command.

use super::notices::sentence;
use super::result::LARGEST_TEXT;
use crate::report::document::{Document, code, strong};

/// The marker at the start of an answer, which distinguishes it from answers to other commands.
pub fn marker(comment: u64, label: &str) -> String {
    format!("<!-- sprag:answer {comment} {label} -->")
}

pub fn markdown(marker: &str, answer: &Document) -> String {
    format!("{marker}\n{}", answer.markdown_within(LARGEST_TEXT))
}

pub fn failed(cause: &str) -> Document {
    Document::saying(strong("Sprag could not do that.") + " " + sentence(cause) + " Try again once that is fixed.")
}

pub fn unknown_revision(name: &str) -> Document {
    Document::saying(
        code(name)
            + " was not found. Pass a tag, a branch, or a commit of the default branch, as in "
            + code("/sprag scope v1.0..HEAD")
            + ".",
    )
}
