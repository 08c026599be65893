//! Instruments that record which of a few given lines run. They cost little enough to attach to the guard's own run.

use std::collections::BTreeMap;
use std::io::BufRead;

use serde::{Deserialize, Serialize};

use super::{Attachment, EditedSources, Exclusions, Supply, recordings, unmeasurable};
use crate::engine::model::RepoPath;
use crate::engine::model::coverage::Lines;
use crate::engine::model::test_run::TestRun;
use crate::engine::tools::context::parse_json;
use crate::engine::tools::executor::Environment;
use crate::engine::tools::{Package, Runner, ToolContext, ToolError};

pub type WantedLines = BTreeMap<RepoPath, Lines>;

/// Which of the requested lines one run executed, by file. A file that the run never loaded has no entry.
pub type LineHits = BTreeMap<RepoPath, FileHits>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileHits {
    pub executable: Lines,
    pub ran: Lines,
    /// More of the file may have run than was seen.
    pub is_partial: bool,
}

pub trait LineInstrument: Sync {
    fn fits(&self, runner: &dyn Runner) -> bool;

    /// Writes its files into the run's scratch folder, and returns what makes the runner load them.
    fn attach(&self, context: &ToolContext, wanted: &WantedLines, supply: Supply) -> Result<Attachment, ToolError>;

    /// Reads what it wrote to [`recordings`] during this run.
    fn read(&self, context: &ToolContext, wanted: &WantedLines, run: &TestRun) -> Result<LineHits, ToolError>;

    /// Whether a file with no recorded coverage is certain not to have run. This is not always so: a bundler, for
    /// example, hides the files that it combines.
    fn sees_every_file(&self) -> bool;

    /// What the package's own coverage settings leave out.
    fn exclusions(&self, package: &Package) -> Exclusions;
}

/// An instrument that is attached for one run. Dropping it restores the files that it edited.
pub struct LineRecorder<'a> {
    instrument: &'a dyn LineInstrument,
    context: &'a ToolContext<'a>,
    wanted: &'a WantedLines,
    environment: Environment,
    runner_options: Vec<String>,
    _edited: EditedSources<'a>,
}

impl<'a> LineRecorder<'a> {
    pub fn attach(
        instrument: &'a dyn LineInstrument,
        context: &'a ToolContext<'a>,
        wanted: &'a WantedLines,
        supply: Supply,
    ) -> Result<Self, ToolError> {
        let attachment = instrument.attach(context, wanted, supply)?;
        let environment = attachment.environment_for(context)?;
        let Attachment { runner_options, edits, .. } = attachment;
        Ok(Self {
            instrument,
            context,
            wanted,
            environment,
            runner_options,
            _edited: EditedSources::write(context, edits)?,
        })
    }

    /// The context to run the tests in.
    pub fn context(&self) -> Result<ToolContext<'_>, ToolError> {
        Ok(self.context.with(&self.environment, self.runner_options.clone())?)
    }

    pub fn read(&self, run: &TestRun) -> Result<LineHits, ToolError> {
        self.instrument.read(self.context, self.wanted, run)
    }
}

impl FileHits {
    pub fn add(&mut self, other: &Self) {
        self.executable = self.executable.union(&other.executable);
        self.ran = self.ran.union(&other.ran);
        self.is_partial |= other.is_partial;
    }
}

/// Lists the wanted lines for an instrument that runs inside the tests' processes, in the file that `SPRAG_LINES` names.
pub(in crate::engine::tools) fn list_wanted(
    context: &ToolContext,
    wanted: &WantedLines,
) -> Result<Attachment, ToolError> {
    let listing: BTreeMap<&str, Vec<u32>> =
        wanted.iter().map(|(file, lines)| (file.as_str(), lines.iter().collect())).collect();
    let file = context.write("lines.json", serde_json::to_vec(&listing).expect("plain data"))?;
    let mut attachment = Attachment::default();
    attachment.environment.set("SPRAG_LINES", file.display());
    Ok(attachment)
}

#[derive(Deserialize)]
struct Record {
    kind: RecordKind,
    file: String,
    lines: Vec<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum RecordKind {
    Attached,
    Executable,
    Ran,
    Unmeasured,
}

/// Reads the reports of such an instrument: one JSON object a line, in a file for each process.
pub(in crate::engine::tools) fn read_reports(
    context: &ToolContext,
    wanted: &WantedLines,
) -> Result<LineHits, ToolError> {
    let (mut hits, mut is_attached) = (LineHits::new(), false);
    for file in context.workspace.files(&recordings(context)) {
        is_attached |= read_report(context.workspace.open(&file)?, wanted, &mut hits);
    }
    if is_attached { Ok(hits) } else { Err(unmeasurable("the instrument was not loaded", String::new())) }
}

/// Returns whether the report says that the instrument was attached.
fn read_report(report: impl BufRead, wanted: &WantedLines, hits: &mut LineHits) -> bool {
    let mut is_attached = false;
    for record in report.split(b'\n').map_while(Result::ok).filter_map(|line| parse_json::<Record>(&line).ok()) {
        is_attached |= record.kind == RecordKind::Attached;
        let Some((file, wanted)) = wanted.get_key_value(&RepoPath::new(&record.file)) else { continue };
        let executable: Lines = record.lines.into_iter().filter(|&line| wanted.contains(line)).collect();
        let ran = if record.kind == RecordKind::Ran { executable.clone() } else { Lines::default() };
        let is_partial = record.kind == RecordKind::Unmeasured;
        hits.entry(file.clone()).or_default().add(&FileHits { executable, ran, is_partial });
    }
    is_attached
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const REPORT: &str = r#"{"kind":"attached","file":"","lines":[]}
{"kind":"executable","file":"a.py","lines":[2,3,9]}
{"kind":"ran","file":"other.py","lines":[2]}
{"kind":"ran","file":"a.py","lines":[3]}"#;

    fn read(report: &str) -> LineHits {
        let mut hits = LineHits::new();
        read_report(report.as_bytes(), &[("a.py".into(), (1..5).collect())].into(), &mut hits);
        hits
    }

    #[test]
    fn only_wanted_lines_are_kept() {
        let hits = FileHits { executable: (2..4).collect(), ran: (3..4).collect(), is_partial: false };
        assert_eq!(read(REPORT), [("a.py".into(), hits)].into());
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_cut_record_shows_no_line_as_run(length in 0..REPORT.len()) {
            prop_assert!(read(&REPORT[..length]).values().all(|file| file.ran.is_empty()));
        }
    }
}
