//! The kinds of task that an analysis process can run.

use std::path::Path;

use super::analysis::{self, TaskKind};
use super::{commands, jobs};

const TASKS: &[TaskKind] = &[
    TaskKind::of::<jobs::AnalyzeTask>(),
    TaskKind::of::<jobs::BaselineTask>(),
    TaskKind::of::<jobs::ChangedFilesTask>(),
    TaskKind::of::<jobs::CiBaseTask>(),
    TaskKind::of::<jobs::CiVerdictTask>(),
    TaskKind::of::<jobs::CloseEntriesTask>(),
    TaskKind::of::<jobs::CurateTask>(),
    TaskKind::of::<jobs::DashboardTask>(),
    TaskKind::of::<jobs::GuardTask>(),
    TaskKind::of::<jobs::ImportTask>(),
    TaskKind::of::<jobs::InvestigateTask>(),
    TaskKind::of::<jobs::MapTask>(),
    TaskKind::of::<jobs::MutateTask>(),
    TaskKind::of::<jobs::ProveTask>(),
    TaskKind::of::<jobs::RiskTask>(),
    TaskKind::of::<jobs::ScopeTask>(),
    TaskKind::of::<jobs::UnfiledTask>(),
    TaskKind::of::<jobs::WatchTask>(),
    TaskKind::of::<commands::FindTestTask>(),
];

/// Runs the task that the server at this socket has for this process.
pub fn serve_task(socket: &Path) -> std::io::Result<()> {
    analysis::serve_task(socket, TASKS)
}
