//! Records what each test runs, with probes in all source files and one process for each test.

use std::collections::BTreeMap;
use std::io::BufRead;
use std::path::Path;

use rustc_hash::FxHashMap;

use super::command_line::is_doctest;
use super::probes::{Site, probe, sites, with_probes};
use crate::engine::model::RepoPath;
use crate::engine::model::coverage::{Branch, Lines, Ran};
use crate::engine::model::test_run::{TestResult, TestRun};
use crate::engine::tools::coverage::{
    Attachment, Instrument, RecordedScope, Recording, SourceEdit, Supply, recordings,
};
use crate::engine::tools::{Chosen, ToolContext, ToolError};

pub(super) struct EachTest;

/// The coverage of one test's process, or the combined coverage of all tests that could not be run one at a time.
#[derive(Debug, Default, PartialEq)]
struct Hits {
    /// By the number of the file.
    sites: Vec<(usize, Branch)>,
    is_partial: bool,
}

impl Instrument for EachTest {
    fn fits(&self, runner: &str) -> bool {
        runner == "cargo test"
    }

    fn watches_files(&self) -> bool {
        false
    }

    fn attach(&self, context: &ToolContext, _: Supply) -> Result<Attachment, ToolError> {
        let markers = recordings(context).join("markers");
        context.workspace.write(&markers.join(".keep"), b"")?;
        let mut attachment = Attachment::default();
        let mut executable = BTreeMap::new();
        for (number, path) in sources(context).into_iter().enumerate() {
            // Read the file from disk and not from the commit, since the curator measures files that it has edited.
            let Ok(original) = context.workspace.open(Path::new(path.as_str())).and_then(std::io::read_to_string)
            else {
                continue;
            };
            let sites = sites(&original, &Lines::of_ranges([1..u32::MAX; 1]));
            let probe = |site: &Site| probe(&markers.join(format!("{number}-{}-{}", site.line, site.column)));
            let instrumented = with_probes(&original, &sites, probe);
            executable.insert(number, Lines::from_iter(sites.iter().map(|site| site.line)));
            attachment.edits.extend((!sites.is_empty()).then(|| SourceEdit {
                path: path.clone(),
                original,
                instrumented,
            }));
        }
        context.write("executable.json", serde_json::to_vec(&executable).expect("plain data"))?;
        attachment
            .environment
            .set("SPRAG_EACH_TEST", context.write("each_test.sh", include_str!("each_test.sh"))?.display());
        Ok(attachment)
    }

    fn read(&self, context: &ToolContext, run: &TestRun) -> Result<Recording, ToolError> {
        let (sources, mut recording) = (sources(context), Recording::default());
        let executable = context.workspace.open(&context.scratch().join("executable.json"))?;
        let executable: BTreeMap<usize, Lines> = serde_json::from_reader(executable).map_err(std::io::Error::from)?;
        for (path, lines) in executable.iter().filter_map(|(number, lines)| Some((sources.get(*number)?, lines))) {
            recording.add_executable_lines((*path).clone(), lines);
        }
        let Ok(report) = context.workspace.open(&recordings(context).join("report")) else { return Ok(recording) };
        let report = read_report(report.lines().map_while(Result::ok));
        let by_file = |hits: &Hits| {
            let mut files: BTreeMap<&RepoPath, Vec<Branch>> = BTreeMap::new();
            for (path, site) in hits.sites.iter().filter_map(|(number, site)| Some((*sources.get(*number)?, *site))) {
                files.entry(path).or_default().push(site);
            }
            let ran = |sites: Vec<Branch>| Ran {
                lines: sites.iter().map(|site| site.line).collect(),
                branches: sites.into_iter().collect(),
            };
            files.into_iter().map(move |(path, sites)| (path.clone(), ran(sites)))
        };
        report
            .get("build")
            .into_iter()
            .for_each(|hits| _ = recording.add_coverage(RecordedScope::Import, by_file(hits)));
        for result in &run.results {
            let Some(hits) = hits_of(result, &report) else { continue };
            recording.add_coverage(RecordedScope::Test(result.id.clone()), by_file(hits)).is_partial |= hits.is_partial;
        }
        Ok(recording)
    }
}

fn sources<'a>(context: &'a ToolContext) -> Vec<&'a RepoPath> {
    let paths = context.package.snapshot.files().map(|entry| &entry.path);
    paths.filter(|path| path.extension() == "rs" && context.package.owns(path)).collect()
}

fn hits_of<'a>(result: &TestResult, report: &'a FxHashMap<String, Hits>) -> Option<&'a Hits> {
    let is_alone = !is_doctest(&Chosen { id: &result.id, native_name: &result.native_name });
    report.get(&format!("test {}", result.native_name)).filter(|_| is_alone).or_else(|| report.get("together"))
}

/// Parses the report. Each section has a heading, then marker names, then `end`. The heading is `build`, `together`, or
/// a test's verdict and name. If tests in two programs have the same name, their hits are merged.
fn read_report(mut lines: impl Iterator<Item = String>) -> FxHashMap<String, Hits> {
    let marker = |name: &str| {
        let mut numbers = name.split('-').map(|number| number.parse::<u32>().ok());
        Some((numbers.next()?? as usize, Branch { line: numbers.next()??.min(u32::MAX - 1), arm: numbers.next()?? }))
    };
    let mut report: FxHashMap<String, Hits> = FxHashMap::default();
    while let Some(heading) = lines.next() {
        let mut is_complete = false;
        let names = lines.by_ref().take_while(|line| {
            is_complete = line == "end";
            !is_complete
        });
        let sites: Vec<_> = names.filter_map(|name| marker(&name)).collect();
        let (key, has_passed) = match heading.split_once(' ') {
            Some((verdict, name)) => (format!("test {name}"), verdict == "passed"),
            None => (heading, false),
        };
        let is_partial = !has_passed || !is_complete || report.contains_key(&key);
        let hits = report.entry(key).or_default();
        hits.sites.extend(sites);
        hits.is_partial |= is_partial;
    }
    report
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const REPORT: &str = "build\nend\npassed fare::long\n0-3-4\n1-12-8\nend";

    fn read(report: &str) -> FxHashMap<String, Hits> {
        read_report(report.lines().map(str::to_owned))
    }

    #[test]
    fn namesakes_and_tests_that_fail_alone_are_only_partly_known() {
        let sites = vec![(0, Branch { line: 3, arm: 4 }), (1, Branch { line: 12, arm: 8 })];
        assert_eq!(read(REPORT)["test fare::long"], Hits { sites, is_partial: false });
        assert!(read(&format!("{REPORT}\n{REPORT}"))["test fare::long"].is_partial);
        assert!(read(&REPORT.replace("passed", "failed"))["test fare::long"].is_partial);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_cut_report_leaves_its_test_unknown_or_partly_known(length in 0..REPORT.len()) {
            prop_assert!(read(&REPORT[..length]).get("test fare::long").is_none_or(|hits| hits.is_partial));
        }
    }
}
