use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::{Context, WorkflowError};
use crate::config::repository::{DEFAULT_SETTINGS_BYTES, RepoSettings, ignored_settings, settings_path};
use crate::engine::index::Impact;
use crate::engine::model::coverage::CoverageMap;
use crate::engine::model::history::RunOrigin;
use crate::engine::model::{CommitId, Gap};
use crate::engine::repo::{Change, Snapshot};
use crate::engine::selection::Selection;
use crate::engine::wording::SettingsGap;

/// Where to read a repository's settings, and how to handle errors in them.
#[derive(Clone, Debug)]
pub struct SettingsSource {
    /// A file to read instead of the repository's own.
    pub file: Option<PathBuf>,
    pub largest_bytes: usize,
    /// If set, invalid settings fall back to the defaults and add a gap, since no user is at a terminal. Otherwise they
    /// are an error.
    pub is_lenient: bool,
}

impl Default for SettingsSource {
    fn default() -> Self {
        Self { file: None, largest_bytes: DEFAULT_SETTINGS_BYTES, is_lenient: false }
    }
}

impl SettingsSource {
    /// The settings in effect at a commit.
    pub fn load(&self, snapshot: &Snapshot) -> Result<(RepoSettings, Vec<Gap>), WorkflowError> {
        let own = settings_path(snapshot);
        let mut gaps = Vec::new();
        let (file, bytes) = match &self.file {
            Some(path) => {
                let unreadable = |cause| WorkflowError::Io { action: format!("read {}", path.display()), cause };
                (path.display().to_string(), Some(std::fs::read(path).map_err(unreadable)?))
            }
            None => {
                gaps.extend(ignored_settings(snapshot));
                (format!("{own} at {}", snapshot.commit().short()), snapshot.read(own)?)
            }
        };
        let parse = |bytes: Vec<u8>| RepoSettings::parse_within(&bytes, self.largest_bytes);
        match bytes.map_or_else(|| Ok(RepoSettings::default()), parse) {
            Ok(settings) => Ok((settings, gaps)),
            Err(error) if self.is_lenient => {
                gaps.push(SettingsGap::Invalid { path: own, error: &error }.into());
                Ok((RepoSettings::default(), gaps))
            }
            Err(error) => Err(WorkflowError::Settings { file, error }),
        }
    }
}

/// A head commit and its merge base with the base branch. This is the input of scan, guard and scope.
pub struct Comparison {
    pub context: Context,
    /// The base as the caller named it.
    pub base_name: String,
    pub base_tip: CommitId,
    /// The merge base.
    pub base: Snapshot,
    pub head: Snapshot,
    pub change: Change,
    /// From the base's tip, so that a change cannot loosen its own checks.
    pub settings: RepoSettings,
    /// Gaps found while loading. Every report includes them.
    pub gaps: Vec<Gap>,
    /// Where the head came from. Stored in history with its results.
    pub origin: RunOrigin,
    impact: OnceLock<Impact>,
    selection: OnceLock<(Arc<Selection>, Option<CoverageMap>)>,
}

impl Comparison {
    /// Compares two revisions. Without a base, uses the first of the usual base branches that exists.
    pub fn of_revisions(
        context: Context,
        base: Option<&str>,
        head: &str,
        settings: &SettingsSource,
    ) -> Result<Self, WorkflowError> {
        let head = context.repository.resolve(head)?;
        let (base_name, base_tip) = match base {
            Some(name) => (name, context.repository.resolve(name)?),
            None => context.repository.default_base()?,
        };
        Self::of_commits(context, base_name, base_tip, head, settings)
    }

    pub fn of_commits(
        context: Context,
        base_name: &str,
        base_tip: CommitId,
        head: CommitId,
        settings: &SettingsSource,
    ) -> Result<Self, WorkflowError> {
        let repository = &context.repository;
        let merge_base = repository.merge_base(base_tip, head)?;
        let change = repository.diff(merge_base, head)?;
        let head = repository.snapshot(head)?;
        let base = head.before(&change);
        let (settings, gaps) = if base_tip == merge_base {
            settings.load(&base)?
        } else {
            settings.load(&repository.snapshot(base_tip)?)?
        };
        Ok(Self {
            context,
            base_name: base_name.to_owned(),
            base_tip,
            base,
            head,
            change,
            settings,
            gaps,
            origin: RunOrigin::default(),
            impact: OnceLock::new(),
            selection: OnceLock::new(),
        })
    }

    /// The indexes of both commits, and what the change touches. Computed once, for all analyses.
    pub fn impact(&self) -> Result<&Impact, WorkflowError> {
        if let Some(impact) = self.impact.get() {
            return Ok(impact);
        }
        let impact = Impact::new(&self.context.indexer(), &self.base, &self.head, &self.change)?;
        Ok(self.impact.get_or_init(|| impact))
    }

    /// The tests that the change needs. They are selected once, for all analyses.
    pub fn selection(&self) -> Result<&Arc<Selection>, WorkflowError> {
        if let Some((selection, _)) = self.selection.get() {
            return Ok(selection);
        }
        let (selection, map) = super::selection::compute(self)?;
        Ok(&self.selection.get_or_init(|| (Arc::new(selection), map)).0)
    }

    /// The coverage map that [`Self::selection`] used, with the paths and line numbers of the base.
    pub(super) fn map(&self) -> Option<&CoverageMap> {
        self.selection.get()?.1.as_ref()
    }
}
