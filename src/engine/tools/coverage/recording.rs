//! Reads the output of Sprag's coverage plugins: JSON Lines, with paths relative to the repository's root.

use std::collections::BTreeMap;
use std::io::BufRead;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use super::unmeasurable;
use crate::engine::model::coverage::{Branch, Footprint, Lines, Ran};
use crate::engine::model::{RepoPath, TestId};
use crate::engine::tools::context::parse_json;
use crate::engine::tools::{ToolContext, ToolError};

/// What recorded coverage is attributed to: one test, module loading, or set-up and teardown that tests share.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum RecordedScope {
    /// A test, by the id from the runner's report.
    Test(TestId),
    Import,
    Shared,
}

#[derive(Debug, Default, PartialEq)]
pub struct Recording {
    pub footprints: FxHashMap<RecordedScope, Footprint>,
    pub executable: BTreeMap<RepoPath, Lines>,
    /// Test files that were skipped as a whole, so that the runner names none of their tests.
    pub skipped_files: Vec<RepoPath>,
    /// Interns equal `Ran` values to save memory, since tests mostly run the same lines of a file.
    distinct: FxHashSet<Arc<Ran>>,
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Record {
    Test {
        file: String,
        titles: Vec<String>,
        case: Option<String>,
        touched: Touched,
    },
    Import {
        touched: Touched,
    },
    Shared {
        touched: Touched,
    },
    Executable {
        file: String,
        lines: Vec<u32>,
    },
    Skipped {
        file: String,
    },
    /// The instrument could not do its work.
    Problem {
        message: String,
    },
}

#[derive(Deserialize)]
struct Touched {
    files: BTreeMap<String, FileRecord>,
    opened: Vec<String>,
    partial: bool,
}

#[derive(Deserialize)]
struct FileRecord {
    lines: Vec<u32>,
    branches: Vec<(u32, u32)>,
}

impl Recording {
    pub(in crate::engine::tools) fn read_all(context: &ToolContext, folder: &Path) -> Result<Self, ToolError> {
        let locate = |file: &str| context.package.snapshot.entry(file).map(|entry| entry.path.clone());
        let mut recording = Self::default();
        for file in
            context.workspace.files(folder).iter().filter(|file| file.extension().is_some_and(|at| at == "jsonl"))
        {
            let report = context.workspace.open(file).map_err(|cause| cause.to_string());
            let read = report.and_then(|report| recording.read(report, locate));
            read.map_err(|cause| unmeasurable(cause, String::new()))?;
        }
        Ok(recording)
    }

    /// `locate` resolves committed files. All other files are left out.
    fn read(&mut self, report: impl BufRead, locate: impl Fn(&str) -> Option<RepoPath>) -> Result<(), String> {
        for line in report.split(b'\n') {
            // If a crash truncated a test's record, its coverage stays unknown, so it is always selected.
            let Ok(record) = parse_json(&line.map_err(|cause| cause.to_string())?) else { continue };
            let (subject, touched) = match record {
                Record::Test { file, mut titles, case, touched } => {
                    let (Some(file), Some(name)) = (RepoPath::root().join(&file), titles.pop()) else { continue };
                    (RecordedScope::Test(TestId { file, groups: titles, name, case }), touched)
                }
                Record::Import { touched } => (RecordedScope::Import, touched),
                Record::Shared { touched } => (RecordedScope::Shared, touched),
                Record::Executable { file, lines } => {
                    locate(&file)
                        .into_iter()
                        .for_each(|file| self.add_executable_lines(file, &lines.iter().copied().collect()));
                    continue;
                }
                Record::Skipped { file } => {
                    self.skipped_files.extend(locate(&file));
                    continue;
                }
                Record::Problem { message } => return Err(message),
            };
            let files = touched.files.into_iter().filter_map(|(file, FileRecord { lines, branches })| {
                let branches = branches.into_iter().map(|(line, arm)| Branch { line, arm }).collect();
                Some((locate(&file)?, Ran { lines: lines.into_iter().collect(), branches }))
            });
            let footprint = self.add_coverage(subject, files);
            footprint.opened.extend(touched.opened.iter().filter_map(|file| locate(file)));
            footprint.is_partial |= touched.partial;
        }
        Ok(())
    }

    pub(in crate::engine::tools) fn add_coverage(
        &mut self,
        subject: RecordedScope,
        files: impl Iterator<Item = (RepoPath, Ran)>,
    ) -> &mut Footprint {
        let footprint = self.footprints.entry(subject).or_default();
        for (file, ran) in files.filter(|(_, ran)| !ran.lines.is_empty()) {
            let ran = self.distinct.get(&ran).cloned().unwrap_or_else(|| Arc::new(ran));
            footprint.add_file(&file, &ran);
            self.distinct.insert(ran);
        }
        footprint
    }

    /// Records these lines as executable.
    pub(in crate::engine::tools) fn add_executable_lines(&mut self, file: RepoPath, lines: &Lines) {
        let known = self.executable.entry(file).or_default();
        *known = known.union(lines);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const REPORT: &str = r#"{"kind":"executable","file":"a.py","lines":[1,2,3,4]}
{"kind":"import","touched":{"files":{"a.py":{"lines":[1],"branches":[]}},"opened":[],"partial":false}}
{"kind":"test","file":"t.py","titles":["C","é"],"touched":{"files":{"a.py":{"lines":[3,2],"branches":[[2,3]]},"generated.py":{"lines":[9],"branches":[]}},"opened":["a.csv","out.log"],"partial":false}}"#;

    fn read(report: &[u8]) -> Result<Recording, String> {
        let mut recording = Recording::default();
        recording.read(report, |file| file.starts_with("a.").then(|| file.into())).map(|()| recording)
    }

    fn test() -> RecordedScope {
        RecordedScope::Test(TestId::new("t.py", vec!["C".into()], "é"))
    }

    #[test]
    fn only_committed_files_are_kept() {
        let footprint = &read(REPORT.as_bytes()).unwrap().footprints[&test()];
        let ran = Ran { lines: (2..4).collect(), branches: [Branch { line: 2, arm: 3 }].into() };
        assert_eq!(footprint.files, [("a.py".into(), Arc::new(ran))].into());
        assert_eq!(footprint.opened, ["a.csv".into()].into());
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_cut_record_leaves_its_test_unknown(length in 0..REPORT.len()) {
            prop_assert!(!read(&REPORT.as_bytes()[..length]).unwrap().footprints.contains_key(&test()));
        }
    }
}
