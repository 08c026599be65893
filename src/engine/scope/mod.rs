//! Finds the requirements that a change touches, and the tests that must then pass.
//!
//! Stage 1 finds the ids that apply to each edit (`edits`), attributes the edit to them (`attribution`), and traces
//! unattributed edits through the graph (`widening`). Stage 2 picks the tests (`selection`).

mod attribution;
mod cover;
mod edits;
mod evidence;
mod findings;
mod selection;
mod settings;
mod widening;

pub use evidence::Evidence;
pub use findings::{
    AreaScope, Attribution, Changes, CommitRange, Doubt, Exclusion, Involvement, Purpose, RequirementScope, Rule,
    ScopeReport, Selection, Unattributed, Verdict, Widening,
};
pub use settings::Settings;

use crate::engine::index::Impact;
use crate::engine::model::Gap;
use crate::engine::repo::Snapshot;
use crate::engine::requirements::{Catalog, Trace};
use crate::engine::selection::Selection as NeededTests;
use crate::engine::tools::{SelectionCommands, commands_for, detect};
use crate::engine::wording::SourceGap;

/// Both commits of a change, with their requirements.
struct Sides<'a> {
    impact: &'a Impact,
    head: &'a Trace,
    base: &'a Catalog,
    needed: &'a NeededTests,
}

/// Runs both stages. `messages` holds the range's commit messages, and the text of the pull request or release.
pub fn analyse(
    impact: &Impact,
    needed: &NeededTests,
    settings: &Settings,
    range: CommitRange,
    messages: &[&str],
    evidence: &Evidence,
) -> ScopeReport {
    let head = Trace::new(impact.head(), settings.conventions());
    let base = Catalog::read(impact.base().snapshot(), settings.conventions(), impact.base().limits().bytes);
    let mut gaps = head.gaps().to_vec();
    let (verdict, changes, selection) = if head.has_ids() || !base.is_empty() {
        let changes = attribution::attribute(&Sides { impact, head: &head, base: &base, needed }, messages, evidence);
        let selection = selection::select(&head, &changes, evidence);
        let is_blocked = selection.coverage_gaps().next().is_some() || selection.failing().next().is_some();
        (if is_blocked { Verdict::Blocked } else { Verdict::ShipReady }, changes, selection)
    } else {
        (Verdict::NotConfigured, Changes::default(), selection::select_everything(&head, evidence))
    };
    let commands = commands(impact.head().snapshot(), &head, &selection);
    if verdict != Verdict::NotConfigured {
        gaps.extend(impact.gaps().into_iter().chain(without_runner(&commands)));
        gaps.extend_from_slice(&needed.gaps);
    }
    ScopeReport { range, verdict, tests: head.into_tests(), changes, selection, commands, gaps }
}

/// Builds the commands that run the selection. The whole suite is run unfiltered, so that tests unknown to Sprag run
/// too.
fn commands(snapshot: &Snapshot, trace: &Trace, selection: &Selection) -> SelectionCommands {
    let tests = selection.tests.keys().map(|&test| &trace.tests()[test].id);
    if !selection.is_everything {
        return commands_for(snapshot, tests);
    }
    let packages = detect(snapshot);
    SelectionCommands {
        lines: packages.iter().filter_map(|found| Some(found.runner?.command_line(&found.package, &[]))).collect(),
        without_runner: tests.filter(|test| !packages.iter().any(|found| found.runs(&test.file))).cloned().collect(),
    }
}

fn without_runner(commands: &SelectionCommands) -> Option<Gap> {
    let first = commands.without_runner.first()?;
    Some(SourceGap::NoRunner { first, count: commands.without_runner.len() }.into())
}
