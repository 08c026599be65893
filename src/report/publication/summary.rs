//! The summary comment: the verdict first, then what to do, and the rest collapsed.

use std::collections::BTreeMap;

use super::{Check, CheckResult, Conclusion, Progress};
use crate::engine::model::CommitId;
use crate::report::document::{Document, Text, code, link, strong};

pub struct Summary<'a> {
    pub head: CommitId,
    pub checks: Vec<(Check, &'a Progress)>,
    /// The page of each check run.
    pub links: &'a BTreeMap<Check, String>,
    pub allowed_by: Option<&'a str>,
    /// False for the Action, which cannot receive slash commands.
    pub takes_commands: bool,
    /// The checks that show a more severe result from another review of the same head, each with that review's name.
    pub outranked: &'a [(Check, String)],
}

impl Summary<'_> {
    pub const MARKER: &'static str = "<!-- sprag:summary -->";

    /// Whether a test is known to fail, or all checks have ended and one of them has something to say.
    pub fn has_verdict(&self) -> bool {
        let gravest = self.results().first().map(|result| gravity(result));
        self.is_failing() || !self.is_running() && !matches!(gravest, None | Some(Gravity::Silent | Gravity::Stopped))
    }

    pub fn needs_attention(&self) -> bool {
        self.results().iter().any(|result| gravity(result) >= Gravity::Open)
    }

    /// Whether the scan found that only documents, comments or layout changed.
    pub fn reaches_no_code(&self) -> bool {
        self.checks.iter().filter_map(|(_, progress)| progress.result()).any(|result| result.reaches_no_code)
    }

    fn is_failing(&self) -> bool {
        self.checks.iter().any(|(_, progress)| matches!(progress, Progress::Failing(_)))
    }

    fn is_running(&self) -> bool {
        self.checks.iter().any(|(_, progress)| progress.result().is_none())
    }

    /// The most severe first.
    fn results(&self) -> Vec<&CheckResult> {
        let mut results: Vec<&CheckResult> =
            self.checks.iter().filter_map(|(_, progress)| progress.findings()).collect();
        results.sort_by_key(|result| std::cmp::Reverse(gravity(result)));
        results.dedup_by(|one, other| one.brief == other.brief);
        results
    }

    pub fn markdown(&self) -> String {
        let results = self.results();
        let has_failed = results.iter().any(|result| gravity(result) == Gravity::Failed);
        let checking =
            Document::saying(strong("Checking") + " " + code(self.head.short()) + ". The verdict will appear here.")
                .markdown();
        let mut shown: Vec<&str> =
            (self.is_running() && !self.is_failing()).then_some(checking.as_str()).into_iter().collect();
        let mut folded = Vec::new();
        let has_run_tests = results.iter().any(|result| result.has_run_tests);
        for result in results {
            let brief = result.brief_after_tests.as_deref().filter(|_| has_run_tests).unwrap_or(&result.brief);
            // If the guard failed, a blocked scope mostly repeats the same tests.
            if has_failed && result.is_blocked && result.conclusion == Conclusion::Neutral {
                folded.push(brief.headline.as_str());
            // Mention a skipped check only if there is no other.
            } else if result.conclusion != Conclusion::Skipped || !result.annotations.is_empty() || shown.is_empty() {
                shown.extend(Some(brief.headline.as_str()).filter(|headline| !headline.is_empty()));
            }
            shown.extend(Some(brief.body.as_str()).filter(|body| !body.is_empty()));
            if has_failed { &mut shown } else { &mut folded }.push(brief.evidence.as_str());
            folded.push(&brief.folded);
        }
        if shown.iter().all(|block| block.is_empty()) {
            shown.push("Nothing to report.");
        }
        let outranked = Document::of(|notes| {
            for (check, other) in self.outranked {
                notes.paragraph(
                    code(check.name()) + format!(" shows the result of {other}, which has the same commit."),
                );
            }
        });
        let outranked = outranked.markdown();
        shown.push(&outranked);
        let folded = match blocks(&folded) {
            nothing if nothing.is_empty() => nothing,
            folded => format!("<details><summary>More</summary>\n\n{folded}\n\n</details>"),
        };
        format!("{}\n{}\n", Self::MARKER, blocks(&[&blocks(&shown), &folded, &self.footer()]))
    }

    fn footer(&self) -> String {
        let reports = Text::join(self.links.iter().map(|(check, url)| link(check.word(), url)), ", ");
        let parts = [
            Some(code(self.head.short())),
            self.allowed_by.map(|user| Text::from("allowed to run by ") + code(user)),
            (!reports.is_empty()).then(|| Text::from("full reports: ") + reports),
            self.takes_commands.then(|| code("/sprag help")),
        ];
        format!("<sub>{}</sub>", Document::saying(Text::join(parts.into_iter().flatten(), " · ")).markdown().trim_end())
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Gravity {
    Silent,
    Fine,
    Stopped,
    Open,
    Failed,
}

fn gravity(result: &CheckResult) -> Gravity {
    match result.conclusion {
        Conclusion::Failure => Gravity::Failed,
        Conclusion::ActionRequired => Gravity::Open,
        Conclusion::Neutral | Conclusion::Success => Gravity::Fine,
        Conclusion::Cancelled => Gravity::Stopped,
        Conclusion::Skipped => Gravity::Silent,
    }
}

fn blocks(parts: &[&str]) -> String {
    parts.iter().map(|part| part.trim_end()).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(proptest::test_runner::Config { cases: 8, ..crate::seeded() })]
        #[test]
        fn three_huge_results_fit_in_one_comment(word in "[a-z書`@<]{1,9}") {
            let huge = |check: Check| {
                let text = format!("{} {word} ", check.word()).repeat(2_000);
                let document = Document::of(|document| _ = document.code_block("", text.repeat(4)));
                let result = CheckResult::new(Conclusion::Failure, &text, &document).headline(code(&text));
                let mut result = result.body(&document).evidence(&document).folded(&document);
                result.add_mistake_in_settings("settings.yml", 1, &text);
                Progress::Done(result.into())
            };
            let results = Check::ALL.map(huge);
            let checks = Check::ALL.into_iter().zip(&results).collect();
            let summary = Summary { head: CommitId([1; 20]), checks, links: &BTreeMap::new(), allowed_by: None, takes_commands: true, outranked: &[] };
            prop_assert!(summary.markdown().len() < 64_000);
            prop_assert!(results.iter().all(|result| result.describe().1.len() < 65_535));
        }
    }
}
