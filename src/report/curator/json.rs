//! A pass as JSON.

use serde::Serialize;

use super::sentences;
use crate::engine::curator::{Action, Class, Curation, Decision, SuiteStats};
use crate::engine::model::{CommitId, RepoPath};
use crate::report::json::TestRow;

#[derive(Serialize)]
struct Body<'a> {
    pass: &'static str,
    commit: CommitId,
    decisions: Vec<DecisionRow<'a>>,
    patches: Vec<PatchRow<'a>>,
    summary: Summary<'a>,
}

#[derive(Serialize)]
struct DecisionRow<'a> {
    #[serde(flatten)]
    test: TestRow<'a>,
    class: Option<&'static str>,
    action: &'static str,
    reason: String,
    needs_confirmation: bool,
    gates: Vec<GateRow>,
}

#[derive(Serialize)]
struct GateRow {
    condition: &'static str,
    met: bool,
    evidence: String,
}

#[derive(Serialize)]
struct PatchRow<'a> {
    file: String,
    class: &'static str,
    tests: usize,
    apply_after: Vec<String>,
    edits: Vec<&'a RepoPath>,
}

#[derive(Serialize)]
struct Summary<'a> {
    keep: usize,
    rewrite: usize,
    fold: usize,
    remove: usize,
    before: FiguresRow,
    after: FiguresRow,
    executable_lines: usize,
    days_on_record: u32,
    faults_seeded: usize,
    flaky: Vec<String>,
    untested_files: &'a [RepoPath],
}

#[derive(Serialize)]
struct FiguresRow {
    tests: usize,
    passed: usize,
    covered_lines: Option<usize>,
    seconds: f64,
}

pub fn patch_file(change_set: &str) -> String {
    format!("{change_set}.patch")
}

pub fn body(curation: &Curation) -> impl Serialize {
    let count = |action| curation.decisions.iter().filter(|decision| decision.action == action).count();
    let figures =
        |SuiteStats { tests, passed, covered_lines, seconds }| FiguresRow { tests, passed, covered_lines, seconds };
    let patches = curation.change_sets.iter().map(|set| PatchRow {
        file: patch_file(&set.name),
        class: set.class.name(),
        tests: set.rows.len(),
        apply_after: set.follows.iter().map(|name| patch_file(name)).collect(),
        edits: set.edits.iter().map(|edit| &edit.path).collect(),
    });
    Body {
        pass: curation.pass.name(),
        commit: curation.commit,
        decisions: curation.decisions.iter().map(decision).collect(),
        patches: patches.collect(),
        summary: Summary {
            keep: count(Action::Keep),
            rewrite: count(Action::Rewrite),
            fold: count(Action::Fold),
            remove: count(Action::Remove),
            before: figures(curation.before),
            after: figures(curation.after),
            executable_lines: curation.executable_lines,
            days_on_record: curation.days_on_record,
            faults_seeded: curation.mutants_run,
            flaky: curation.flaky.iter().map(ToString::to_string).collect(),
            untested_files: &curation.untested,
        },
    }
}

fn decision(decision: &Decision) -> DecisionRow<'_> {
    let gates = decision.gates.iter();
    DecisionRow {
        test: TestRow::new(&decision.id, decision.line),
        class: decision.class.map(Class::name),
        action: decision.action.name(),
        reason: format!("{} {}", sentences::reason_of(decision), sentences::objection_to(decision)).trim().to_owned(),
        needs_confirmation: decision.needs_confirmation(),
        gates: gates
            .map(|at| GateRow {
                condition: at.condition.name(),
                met: at.is_met,
                evidence: sentences::evidence(&at.evidence),
            })
            .collect(),
    }
}
