//! The scratch checkout of a pass: edits that are always taken back, and runs of the edited files.

use std::path::Path;

use crate::engine::curator::decision::FileEdit;
use crate::engine::index::Index;
use crate::engine::model::coverage::CoverageMap;
use crate::engine::model::{Progress, RepoPath, decode_text};
use crate::engine::runs::mapping::{self, Measured};
use crate::engine::runs::{Attempt, Checkout, RunError, SuiteRun, Unit};
use crate::engine::tools::Chosen;
use crate::engine::tools::executor::ExecError;

pub struct Rig<'a> {
    pub checkout: &'a Checkout<'a>,
    /// Those with a runner.
    pub units: Vec<Unit<'a>>,
    pub index: &'a Index,
    pub make_way: &'a dyn Fn(),
    pub progress: &'a dyn Progress,
}

impl Rig<'_> {
    pub fn unit_of(&self, test_file: &RepoPath) -> Option<usize> {
        self.units.iter().position(|unit| unit.runs(test_file))
    }

    pub fn runner_name(&self, unit: usize) -> &str {
        self.units[unit].runner.map_or("", |runner| runner.name())
    }

    pub fn run(&self, unit: usize, chosen: Option<&[Chosen]>) -> Result<Attempt<SuiteRun>, RunError> {
        (self.make_way)();
        let unit = &self.units[unit];
        self.checkout.run_tests(unit, unit.runner.expect("only units with a runner are kept"), chosen)
    }

    pub fn measure(
        &self,
        unit: usize,
        chosen: Option<&[Chosen]>,
    ) -> Result<Attempt<(SuiteRun, CoverageMap)>, RunError> {
        (self.make_way)();
        Ok(mapping::measure(self.checkout, &self.units[unit], chosen)?.map(|Measured { suite, map }| (suite, map)))
    }

    /// A file's text with its byte-order mark. `None` unless it is UTF-8, since an edit must change no other byte.
    pub fn exact_text(&self, path: &RepoPath) -> Option<String> {
        String::from_utf8(self.index.snapshot().read(path.as_str()).ok()??).ok()
    }

    /// An edit of the decoded text, with the byte-order mark that the file had.
    pub fn edit(&self, path: &RepoPath, text: Option<String>) -> Option<FileEdit> {
        let old = self.exact_text(path)?;
        let mark = &old[..old.len() - decode_text(old.as_bytes()).len()];
        Some(FileEdit { path: path.clone(), content: text.map(|text| mark.to_owned() + &text) })
    }

    /// Does the work with these edits in place.
    pub fn with_edits<T>(&self, edits: &[FileEdit], work: impl FnOnce() -> Result<T, RunError>) -> Result<T, RunError> {
        edits.iter().try_for_each(|edit| self.put(&edit.path, edit.content.as_deref()))?;
        let outcome = work();
        edits.iter().try_for_each(|edit| self.put(&edit.path, self.exact_text(&edit.path).as_deref()))?;
        outcome
    }

    fn put(&self, path: &RepoPath, content: Option<&str>) -> Result<(), RunError> {
        let (workspace, file) = (self.checkout.workspace()?, Path::new(path.as_str()));
        let language = self.index.file(path.as_str()).and_then(|file| self.index.language(file));
        let folder = language.and_then(|language| path.parent().join(language.mutation_operators()?.compiled_folder?));
        for copy in folder.map(|folder| workspace.files(Path::new(folder.as_str()))).unwrap_or_default() {
            if copy.file_name().is_some_and(|name| name.to_string_lossy().starts_with(path.stem())) {
                workspace.remove(&copy).map_err(ExecError::from)?;
            }
        }
        let written = content.map_or_else(|| workspace.remove(file), |text| workspace.write(file, text.as_bytes()));
        Ok(written.map_err(ExecError::from)?)
    }
}
