//! The instruments that tell what each test runs. They are attached to a runner from outside the repository.

mod recording;
pub(super) mod supply;

use std::path::PathBuf;

pub use recording::{Recording, Subject};
pub use supply::Supply;

use super::executor::Environment;
use super::{Chosen, Ecosystem, Runner, Site, ToolError};
use crate::engine::model::test_run::TestRun;

pub trait Instrument: Sync {
    /// Whether it can measure the runner of this name.
    fn fits(&self, runner: &str) -> bool;

    /// Puts its files into the site's own folder, and says how the runner comes to load them.
    fn attach(&self, site: &Site, supply: Supply) -> Result<Attachment, ToolError>;

    /// Whether it sees which data files a test opens.
    fn watches_files(&self) -> bool {
        true
    }

    /// What it wrote to [`recordings`] during the run.
    fn read(&self, site: &Site) -> Result<Recording, ToolError> {
        Recording::read_all(site, &recordings(site))
    }
}

#[derive(Default)]
pub struct Attachment {
    pub(super) environment: Environment,
    pub(super) runner_options: Vec<String>,
}

pub struct Measurement {
    pub run: TestRun,
    /// How the runner ended, if not with 0.
    pub complaint: Option<String>,
    pub recording: Recording,
}

pub fn instrument_for(runner: &dyn Runner) -> Option<&'static dyn Instrument> {
    Ecosystem::all()
        .flat_map(|ecosystem| ecosystem.instruments)
        .copied()
        .find(|instrument| instrument.fits(runner.name()))
}

impl dyn Instrument {
    /// Runs the chosen tests, or all, once.
    pub fn measure(
        &self,
        site: &Site,
        runner: &dyn Runner,
        chosen: Option<&[Chosen]>,
        supply: Supply,
    ) -> Result<Measurement, ToolError> {
        let attachment = self.attach(site, supply)?;
        site.workspace.write(&recordings(site).join(".keep"), b"")?;
        let mut environment = site.environment.clone();
        environment.extend(&attachment.environment);
        environment.set("SPRAG_RECORDINGS", recordings(site).display());
        environment.set("SPRAG_ROOT", site.workspace.root().display());
        let measured = site.with(&environment, attachment.runner_options)?;
        let run = runner.run(&measured, chosen)?;
        Ok(Measurement { run, complaint: measured.complaint(), recording: self.read(site)? })
    }
}

/// The folder into which each process of a run writes a file of its own.
pub(super) fn recordings(site: &Site) -> PathBuf {
    site.scratch().join("recordings")
}

/// `cause` gives the remedy too.
pub(super) fn unmeasurable(cause: impl std::fmt::Display, output: String) -> ToolError {
    ToolError::Unreadable { cause: format!("cannot be measured: {cause}"), output }
}

/// A variable of the settings, with more after it.
pub(super) fn appended(site: &Site, variable: &str, separator: &str, more: &str) -> String {
    site.environment.variables.get(variable).map_or_else(|| more.to_owned(), |own| format!("{own}{separator}{more}"))
}
