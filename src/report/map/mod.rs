//! The report on building the coverage map.

use serde::Serialize;

use super::document::{Document, Text, code, plural};
use crate::engine::model::CommitId;
use crate::engine::model::test_run::Outcome;
use crate::engine::runs::mapping::Mapping;

#[derive(Serialize)]
struct Counts {
    commit: CommitId,
    /// The cases of one test count once.
    tests: usize,
    files: usize,
    data_files: usize,
    results: Results,
}

#[derive(Serialize)]
struct Results {
    passed: usize,
    failed: usize,
    skipped: usize,
}

fn count(mapping: &Mapping) -> Counts {
    let outcomes = mapping.suites.iter().flat_map(|suite| &suite.run.results).map(|result| result.outcome);
    let total = mapping.map.total();
    Counts {
        commit: mapping.map.commit,
        tests: mapping.map.tests.len(),
        files: total.files.len(),
        data_files: total.opened.len(),
        results: Results {
            passed: outcomes.clone().filter(|outcome| *outcome == Outcome::Passed).count(),
            failed: outcomes.clone().filter(|outcome| outcome.is_failure()).count(),
            skipped: outcomes.filter(|outcome| *outcome == Outcome::Skipped).count(),
        },
    }
}

pub fn json(mapping: &Mapping) -> impl Serialize + use<> {
    count(mapping)
}

pub fn document(mapping: &Mapping) -> Document {
    let Counts { commit, tests, files, data_files, results: Results { passed, failed, skipped } } = count(mapping);
    let mut document = Document::new();
    if tests == 0 {
        document.paragraph(Text::from("No map was stored for ") + code(commit.short()) + Text::from("."));
    } else {
        let reach = format!(": they ran {} and opened {}.", plural(files, "file"), plural(data_files, "data file"));
        let mapped = Text::from(format!("Mapped {} at ", plural(tests, "test")));
        document.paragraph(mapped + code(commit.short()) + Text::from(reach));
        document.paragraph(format!("Results: {passed} passed, {failed} failed, {skipped} skipped."));
    }
    document.gaps(&mapping.gaps);
    document
}
