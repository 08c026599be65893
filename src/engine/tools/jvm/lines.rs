//! Records lines with the coverage map's agent, which then changes only the classes of the wanted files.

use super::coverage::Agent;
use crate::engine::model::RepoPath;
use crate::engine::model::coverage::Footprint;
use crate::engine::model::test_run::TestRun;
use crate::engine::tools::coverage::{
    Attachment, Exclusions, FileHits, Instrument, LineHits, LineInstrument, RecordedScope, Supply, WantedLines,
    unmeasurable,
};
use crate::engine::tools::{Package, Runner, ToolContext, ToolError};

pub(super) struct LineAgent;

impl LineInstrument for LineAgent {
    fn fits(&self, _: &dyn Runner) -> bool {
        true
    }

    fn attach(&self, context: &ToolContext, wanted: &WantedLines, supply: Supply) -> Result<Attachment, ToolError> {
        // A class file records its source file's name but not its folder, so the agent needs every file with that name
        // to pick the right one.
        let is_namesake = |path: &RepoPath| wanted.keys().any(|file| file.file_name() == path.file_name());
        Agent::attach_to(context, supply, &is_namesake)
    }

    fn read(&self, context: &ToolContext, wanted: &WantedLines, run: &TestRun) -> Result<LineHits, ToolError> {
        let recording = Agent.read(context, run)?;
        if !recording.footprints.keys().any(|scope| matches!(scope, RecordedScope::Test(_))) {
            return Err(unmeasurable("its agent saw no JUnit test", String::new()));
        }
        let mut all = Footprint::default();
        recording.footprints.values().for_each(|footprint| all.add(footprint));
        let of_file = |file: &RepoPath| {
            let executable = recording.executable.get(file).cloned();
            // If a class loader cannot see the agent, its classes are not instrumented, so the file may have run
            // unrecorded.
            let is_partial = executable.is_none() && all.is_partial;
            let ran = all.lines(file).cloned().unwrap_or_default();
            let executable = executable.or(is_partial.then(Default::default))?;
            Some((file.clone(), FileHits { executable, ran, is_partial }))
        };
        Ok(wanted.keys().filter_map(of_file).collect())
    }

    fn sees_every_file(&self) -> bool {
        true
    }

    fn exclusions(&self, package: &Package) -> Exclusions {
        Exclusions::common(package)
    }
}
