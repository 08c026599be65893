use jiff::Timestamp;
use serde::Serialize;

use crate::engine::history::{Imported, ImportedCoverage, ImportedFile};
use crate::engine::model::CommitId;
use crate::report::document::{Document, Text, code, message, plural};

#[derive(Serialize)]
struct Body<'a> {
    commit: CommitId,
    branch: &'a str,
    at: Timestamp,
    files: Vec<FileRow<'a>>,
    coverage: &'a [ImportedCoverage],
}

#[derive(Serialize)]
#[serde(untagged)]
enum FileRow<'a> {
    Read { path: &'a str, passed: usize, failed: usize, skipped: usize, flaky: usize, unjoined: usize, is_new: bool },
    Refused { path: &'a str, error: &'a str },
}

pub fn json(Imported { run, files, coverage, .. }: &Imported) -> impl Serialize {
    let files = files.iter().map(|ImportedFile { path, tally, is_new }| match tally {
        Ok(tally) => FileRow::Read {
            path,
            passed: tally.passed,
            failed: tally.failed,
            skipped: tally.skipped,
            flaky: tally.flaky,
            unjoined: tally.unjoined,
            is_new: *is_new,
        },
        Err(error) => FileRow::Refused { path, error },
    });
    Body { commit: run.commit, branch: &run.branch, at: run.at, files: files.collect(), coverage }
}

pub fn document(Imported { run, files, coverage, gaps }: &Imported) -> Document {
    let read: Vec<_> = files.iter().filter_map(|file| Some((file, file.tally.as_ref().ok()?))).collect();
    let new = read.iter().filter(|(file, _)| file.is_new).count() + coverage.iter().filter(|file| file.is_new).count();
    let mut headline = Text::from(format!("Stored {} for ", plural(new, "report"))) + code(run.commit.short());
    if !run.branch.is_empty() {
        headline = headline + " on " + code(&run.branch);
    }
    let others = [(read.len() + coverage.len() - new, "already on record"), (files.len() - read.len(), "refused")];
    let others: String = others.iter().filter(|(n, _)| *n > 0).map(|(n, what)| format!("; {n} {what}")).collect();

    let mut document = Document::new();
    document.paragraph(headline + format!(", dated {}{others}.", run.at.strftime("%F %R UTC")));
    let rows = read.iter().map(|(file, tally)| {
        let counts = [tally.passed, tally.failed, tally.skipped, tally.flaky];
        let [passed, failed, skipped, flaky] = counts.map(|count| Text::from(count.to_string()));
        [code(&file.path), passed, failed, skipped, flaky]
    });
    document.table(["Report", "Passed", "Failed", "Skipped", "Flaky"], rows);
    document.list(coverage.iter().map(|file| code(&file.path) + ": the coverage of " + plural(file.files, "file")));
    let refused = files.iter().filter_map(|file| Some(code(&file.path) + ": " + message(file.tally.as_ref().err()?)));
    document.section("Refused", |section| _ = section.list(refused)).gaps(gaps);
    document
}
