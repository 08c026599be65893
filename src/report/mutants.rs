//! The report on the mutants of a change.

use serde::Serialize;

use super::document::{Document, Text, code, plural, plural_as, strong};
use crate::engine::model::CommitId;
use crate::engine::mutants::{MutantReport, Survivor};

/// The most characters of code that a sentence quotes at once.
const LONGEST_QUOTE: usize = 100;
/// How many characters a shortened quote keeps before the first difference.
const CONTEXT: usize = 30;

#[derive(Serialize)]
struct Json<'a> {
    base: CommitId,
    head: CommitId,
    tried: usize,
    killed: usize,
    untried: usize,
    survived: Vec<SurvivorRow<'a>>,
}

#[derive(Serialize)]
struct SurvivorRow<'a> {
    file: &'a str,
    line: u32,
    original: &'a str,
    replacement: &'a str,
}

pub fn json(report: &MutantReport) -> impl Serialize {
    let survived = by_place(report).into_iter().map(|survivor| SurvivorRow {
        file: survivor.location.file.as_str(),
        line: survivor.location.line,
        original: &survivor.original,
        replacement: &survivor.replacement,
    });
    let &MutantReport { base, head, killed, untried, .. } = report;
    Json { base, head, tried: report.tried(), killed, untried, survived: survived.collect() }
}

pub fn document(report: &MutantReport) -> Document {
    let mut document = Document::saying(headline(report));
    document.list(by_place(report).into_iter().map(placed_sentence));
    document.gaps(&report.gaps);
    document
}

pub fn needs_sandbox() -> Document {
    Document::saying(Text::from("No mutant was tried: with ") + code("guard.source: ci") + ", Sprag runs no code.")
}

pub(super) fn headline(report: &MutantReport) -> Text {
    let tried = plural(report.tried(), "mutant");
    let mut text = match (report.tried(), report.survived.len()) {
        (0, _) if report.untried > 0 || !report.gaps.is_empty() => strong("No mutant was tried."),
        (0, _) => strong("Nothing to mutate:") + " no changed line with logic worth mutating was seen to run.",
        (_, 0) => strong("No mutant survived.") + format!(" The tests killed {tried}."),
        (_, survived) => strong(format!("{survived} of {tried} survived.")),
    };
    if report.untried > 0 {
        text += format!(" {} left untried.", plural_as(report.untried, "mutant was", "mutants were"));
    }
    text
}

pub(super) fn placed_sentence(survivor: &Survivor) -> Text {
    place(survivor) + ": " + sentence(survivor, code)
}

fn place(survivor: &Survivor) -> Text {
    code(format!("{}:{}", survivor.location.file, survivor.location.line))
}

/// `quote` marks a piece of code.
pub(super) fn sentence(survivor: &Survivor, quote: fn(String) -> Text) -> Text {
    let [original, replacement] = quotes(&survivor.original, &survivor.replacement);
    let start = Text::from("No test fails if ") + quote(original);
    if replacement.is_empty() { start + " is removed." } else { start + " becomes " + quote(replacement) + "." }
}

fn by_place(report: &MutantReport) -> Vec<&Survivor> {
    let mut survivors = Vec::from_iter(&report.survived);
    survivors.sort_by_key(|&survivor| (&survivor.location.file, survivor.location.line));
    survivors
}

/// Both on one line, and shortened so that their first difference shows.
fn quotes(original: &str, replacement: &str) -> [String; 2] {
    let texts = [original, replacement].map(|text| Vec::from_iter(text.split_whitespace()).join(" "));
    let shared = texts[0].chars().zip(texts[1].chars()).take_while(|(a, b)| a == b).count();
    let skipped = if shared + CONTEXT > LONGEST_QUOTE { shared - CONTEXT } else { 0 };
    texts.map(|text| {
        let start = if skipped > 0 { "…" } else { "" };
        let end = if text.chars().count() > skipped + LONGEST_QUOTE { "…" } else { "" };
        format!("{start}{}{end}", String::from_iter(text.chars().skip(skipped).take(LONGEST_QUOTE)))
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn quotes_are_short_and_show_the_difference(before in "[aé \n]{0,300}", after in "[aé \n]{0,300}") {
            let [original, replacement] = quotes(&format!("{before}<{after}"), &format!("{before}>{after}"));
            prop_assert!(original.contains('<') && replacement.contains('>'));
            prop_assert!(original.chars().count() <= LONGEST_QUOTE + 2 && !original.contains('\n'));
        }
    }
}
