//! Gaps in trying the mutants of a change.

use super::phrases::{in_folder, last_line_of, listed};
use crate::engine::model::{Gap, GapKind, RepoPath};

/// Which mutants were not tried, and why.
pub enum MutantGap<'a> {
    UnknownLanguage { files: &'a [&'a RepoPath] },
    Unreadable { files: &'a [&'a RepoPath] },
    NoRunner { files: &'a [&'a RepoPath] },
    NoBaseline { package: &'a RepoPath, kind: GapKind, cause: &'a str, output: &'a str },
    CutShort { package: &'a RepoPath, cause: &'a str },
    NoPassingTest { package: &'a RepoPath },
    NotLoaded { files: &'a [&'a RepoPath] },
    Hung { places: &'a [String] },
    Crashed { places: &'a [String] },
    OutOfTime { seconds: u64 },
}

impl From<MutantGap<'_>> for Gap {
    fn from(cause: MutantGap) -> Self {
        match cause {
            MutantGap::UnknownLanguage { files } => {
                Gap::new(GapKind::NoTool, format!("Sprag cannot mutate the language of {}.", listed(files)))
            }
            MutantGap::Unreadable { files } => Gap::new(
                GapKind::UnparsedFile,
                format!("Sprag mutates only UTF-8 files that it can parse, and so left out {}.", listed(files)),
            ),
            MutantGap::NoRunner { files } => {
                Gap::new(GapKind::NoRunner, format!("No test runner was detected for {}.", listed(files)))
            }
            MutantGap::NoBaseline { package, kind, cause, output } => {
                let place = in_folder(package);
                let ending = last_line_of(output);
                Gap::new(
                    kind,
                    format!("The tests{place} did not run, so no mutant was tried on them: {cause}.{ending}"),
                )
            }
            MutantGap::CutShort { package, cause } => {
                let place = in_folder(package);
                Gap::new(GapKind::CutShort, format!("The run{place} was cut short even without a mutant: {cause}."))
            }
            MutantGap::NoPassingTest { package } => {
                let place = in_folder(package);
                Gap::new(GapKind::NoTestsRan, format!("No test{place} passes, so none can kill a mutant."))
            }
            MutantGap::NotLoaded { files } => Gap::new(
                GapKind::NotRun,
                format!(
                    "No test failed when {} was broken on purpose. The tests do not run the changed code, or they \
                     load a built or installed copy of it.",
                    listed(files)
                ),
            ),
            MutantGap::Hung { places } => Gap::new(
                GapKind::TimedOut,
                format!("The tests hung on a mutant at {}, which counts as untried.", listed(places)),
            ),
            MutantGap::Crashed { places } => Gap::new(
                GapKind::CutShort,
                format!("The tests gave no result for a mutant at {}, which counts as untried.", listed(places)),
            ),
            MutantGap::OutOfTime { seconds } => Gap::new(
                GapKind::OutOfTime,
                format!("The budget of {seconds} s ran out. `sprag mutants --budget SECONDS` can try the rest."),
            ),
        }
    }
}
