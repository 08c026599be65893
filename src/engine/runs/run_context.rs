use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use serde::Serialize;

use super::planning::Base;
use super::preparation::SlowFailures;
use super::provisioning::Answers;
use super::recipe_choice::TrialRuns;
use crate::engine::model::{Cache, Cancellation, Progress};
use crate::engine::plan::PlanSettings;
use crate::engine::tools::CheckKind;
use crate::engine::tools::coverage::Supply;
use crate::engine::tools::custom::{CustomCommand, CustomTool};
use crate::engine::tools::executor::{Environment, Executor, Workspace};
use crate::engine::tools::provision::{Toolchain, ToolchainRequest};

/// What a repository's settings say about running its tools. Cached results depend on all but the time-out.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Setup {
    pub variables: BTreeMap<String, String>,
    /// Commands in place of the detected installs.
    pub install: Option<Vec<String>>,
    /// Commands in place of the detected tools of each kind.
    pub tests: Option<Vec<CustomCommand>>,
    pub types: Option<Vec<CustomCommand>>,
    pub lint: Option<Vec<CustomCommand>>,
    pub plan: PlanSettings,
    #[serde(skip)]
    pub timeout: Option<Duration>,
}

impl Setup {
    /// The custom commands for a kind of checker, or for tests if `kind` is `None`.
    pub(super) fn commands(&self, kind: Option<CheckKind>) -> Option<&[CustomCommand]> {
        match kind {
            None => self.tests.as_deref(),
            Some(CheckKind::Types) => self.types.as_deref(),
            Some(CheckKind::Lint) => self.lint.as_deref(),
        }
    }

    /// Where instruments get what they need. Nothing is downloaded if the settings turn installs off.
    pub(super) fn supply(&self) -> Supply {
        if self.install.as_ref().is_some_and(Vec::is_empty) { Supply::Installed } else { Supply::Pinned }
    }

    pub(super) fn environment(&self) -> Environment {
        Environment { path: Vec::new(), variables: self.variables.clone() }
    }
}

/// What all runs of one job share.
pub struct RunContext<'a> {
    pub(super) setup: Setup,
    pub(super) custom_tools: Vec<CustomTool>,
    pub(super) executor: &'a dyn Executor,
    pub(super) cache: &'a dyn Cache,
    pub(super) progress: &'a dyn Progress,
    pub(super) cancellation: &'a Cancellation,
    pub(super) base: OnceLock<Base>,
    pub(super) toolchains: Mutex<Answers<ToolchainRequest, Toolchain>>,
    /// Held during an install, so that checkouts on other threads find it in the cache instead of repeating it.
    pub(super) installing: Arc<Mutex<SlowFailures>>,
    pub(super) trial_runs: TrialRuns,
    /// Checkouts that are no longer used, and can move to another commit with their builds.
    pub(super) idle_workspaces: Mutex<Vec<Box<dyn Workspace>>>,
}

impl<'a> RunContext<'a> {
    pub fn new(
        setup: Setup,
        executor: &'a dyn Executor,
        cache: &'a dyn Cache,
        progress: &'a dyn Progress,
        cancellation: &'a Cancellation,
    ) -> Self {
        let of_kind = |kind| {
            setup.commands(kind).unwrap_or_default().iter().map(move |at| CustomTool { command: at.clone(), kind })
        };
        let custom_tools =
            [None, Some(CheckKind::Types), Some(CheckKind::Lint)].into_iter().flat_map(of_kind).collect();
        Self {
            setup,
            custom_tools,
            executor,
            cache,
            progress,
            cancellation,
            base: OnceLock::new(),
            toolchains: Mutex::default(),
            installing: Arc::default(),
            trial_runs: TrialRuns::default(),
            idle_workspaces: Mutex::default(),
        }
    }

    pub fn executor(&self) -> &'a dyn Executor {
        self.executor
    }

    pub fn cache(&self) -> &'a dyn Cache {
        self.cache
    }

    pub fn progress(&self) -> &'a dyn Progress {
        self.progress
    }

    pub fn cancellation(&self) -> &'a Cancellation {
        self.cancellation
    }
}
