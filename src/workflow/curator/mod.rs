//! Lists a suite's weak tests, and proves which of them can be removed.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;

use super::{Context, SettingsSource, WorkflowError, analyst, history, map};
use crate::config::repository::RepoSettings;
use crate::engine::curator::{self, Curation, Findings, Inputs, Pass, PassError, PassOptions};
use crate::engine::index::{Index, Indexer};
use crate::engine::model::history::{History, RunOrigin};
use crate::engine::model::{CommitId, Gap};
use crate::engine::requirements::Trace;
use crate::engine::runs::Preemption;
use crate::engine::tools::executor::Executor;
use crate::engine::wording::CuratorGap;
use crate::store::maps::PackedMap;

pub struct Request<'a> {
    pub pass: Pass,
    pub commit: CommitId,
    pub settings: &'a SettingsSource,
    pub executor: &'a dyn Executor,
    /// The time limit for the whole pass. If `None`, it is derived from the suite's duration.
    pub budget: Option<Duration>,
    /// The time already used by this pass, if it was interrupted.
    pub spent: Duration,
    pub preemption: Preemption,
}

/// A commit with its history and settings.
struct CommitData<'a> {
    indexer: Indexer<'a>,
    index: Index,
    history: History,
    settings: RepoSettings,
    gaps: Vec<Gap>,
}

impl<'a> CommitData<'a> {
    fn load(context: &'a Context, commit: CommitId, settings: &SettingsSource) -> Result<Self, WorkflowError> {
        let snapshot = context.repository.snapshot(commit)?;
        let indexer = context.indexer();
        let (settings, gaps) = settings.load(&snapshot)?;
        let index = indexer.index_with_suites(&snapshot)?;
        Ok(Self { history: history::load(context, &index)?, indexer, index, settings, gaps })
    }

    fn inputs(&self) -> Inputs<'_> {
        let settings = &self.settings.curator;
        Inputs {
            index: &self.index,
            indexer: &self.indexer,
            history: &self.history,
            map: None,
            protect: &settings.protect,
            dead_signal_days: settings.dead_signal.days,
            dead_signal_churn: settings.dead_signal.churn,
            now: Timestamp::now(),
        }
    }
}

/// Classifies the tests of a commit without running anything.
pub fn scan(context: &Context, commit: CommitId, settings: &SettingsSource) -> Result<Findings, WorkflowError> {
    let data = CommitData::load(context, commit, settings)?;
    let has_long_history = data.history.days() >= curator::MIN_DAYS;
    let map = if has_long_history { map::load(context, commit)? } else { None };
    let mut findings = curator::scan(&Inputs { map: map.as_ref(), ..data.inputs() })?;
    if has_long_history && map.is_none() {
        findings.gaps.push(CuratorGap::NoMap.into());
    }
    findings.gaps.extend(data.gaps);
    // Free the index in the background, since that is slow for a large one.
    rayon::spawn(move || drop(data.index));
    Ok(findings)
}

/// Runs a pass, and stores the coverage map and the results of the unchanged suite.
pub fn pass(context: &Context, request: &Request) -> Result<Curation, WorkflowError> {
    let data = CommitData::load(context, request.commit, request.settings)?;
    let index = &data.index;
    let settings = &data.settings;
    // Nothing is safe to remove while the labels that protect tests are unknown.
    if let Some(gap) = data.gaps.first() {
        return Err(WorkflowError::Refused(format!("curation needs valid settings. {}", gap.message)));
    }
    let rulings = context.storage.rulings()?;
    let open = context.storage.open_proposals()?;
    let proposed: BTreeSet<String> = open.into_iter().filter(|open| open.removes).flat_map(|open| open.tests).collect();
    let options = PassOptions {
        pass: request.pass,
        setup: settings.guard.for_runs(),
        executor: request.executor,
        cancellation: &context.cancellation,
        preemption: request.preemption.clone(),
        budget: request.budget,
        spent: request.spent,
        trace: &Trace::new(index, settings.scope.conventions()),
        flagged: &settings.curator.flagged,
        registered: &analyst::guarding_tests(context, index.snapshot(), settings)?,
        proposed: &proposed,
        rulings: &rulings,
    };
    let (curation, observed) = curator::pass(&data.inputs(), &options)?;
    if !observed.map.tests.is_empty() {
        context.storage.save_map(PackedMap::of(&observed.map))?;
    }
    history::record(context, index, &observed.run, &RunOrigin::default())?;
    Ok(curation)
}

impl From<PassError> for WorkflowError {
    fn from(error: PassError) -> Self {
        match error {
            PassError::Repo(error) => error.into(),
            PassError::Run(error) => error.into(),
            PassError::TooLittleHistory(_) | PassError::NothingRan(_) | PassError::NoTests => {
                Self::Refused(error.to_string())
            }
        }
    }
}
