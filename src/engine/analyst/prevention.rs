//! Suggests tests and safeguards that would have caught a regression.

use std::sync::LazyLock;

use regex::Regex;

use super::register::Entry;
use super::{GuiltyHunk, Kind, Regression, RegressionSubject, Scope};
use crate::engine::index::FileRole;
use crate::engine::languages::CONVENTIONS;
use crate::engine::syntax::lists::any_word_pattern;

/// Sentences, with names in backticks.
#[derive(Clone, Debug, Default)]
pub struct Prevention {
    pub tests: Vec<String>,
    pub guardrails: Vec<Guardrail>,
    /// The ids of earlier entries in the same files.
    pub similar: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Guardrail {
    /// `code`, `process` or `monitoring`.
    pub field: &'static str,
    pub advice: String,
}

/// Matches each whole line that contains a match of `pattern`.
fn lines_with(pattern: &str) -> Regex {
    Regex::new(&format!("(?m)^.*(?:{pattern}).*$")).expect("a valid pattern")
}

static COMPARISON: LazyLock<Regex> = LazyLock::new(|| {
    let functions = any_word_pattern(CONVENTIONS.bound_functions);
    lines_with(&format!(r"[<>=!]=| [<>] |(?-u:\b){functions}\("))
});
static STATE: LazyLock<Regex> = LazyLock::new(|| {
    let own_object = any_word_pattern(CONVENTIONS.self_names);
    lines_with(&format!(r"(?:{own_object}(?:\.|->)[a-zA-Z_]+|\]) *[-+*|]?= "))
});
static NULL_CHECK: LazyLock<Regex> = LazyLock::new(|| lines_with(&CONVENTIONS.null_check_patterns.join("|")));

/// The location of the first hunk that changes a line that matches the pattern.
fn changing(hunks: &[GuiltyHunk], lines: &Regex) -> Option<String> {
    let found = |text: &str| lines.find_iter(text).map(|line| line.as_str().trim().to_owned()).collect::<Vec<_>>();
    hunks.iter().find(|hunk| found(&hunk.removed) != found(&hunk.added)).map(place)
}

fn place(hunk: &GuiltyHunk) -> String {
    format!("`{}:{}`", hunk.file, hunk.span().0)
}

impl Prevention {
    pub(super) fn of(regression: &Regression, register: &[Entry]) -> Self {
        let Regression { bisection, blast_radius, .. } = regression;
        let name = &bisection.symptom;
        let culprit = bisection.culprit().map(|commit| commit.id);
        let is_similar = |entry: &&Entry| {
            !entry.is_about(culprit, name)
                && blast_radius.changed.iter().any(|file| entry.files().iter().any(|own| own == file.as_str()))
        };
        let similar: Vec<String> = register.iter().filter(is_similar).map(|entry| entry.id.clone()).collect();
        Self { tests: suggested_tests(regression), guardrails: guardrails(regression, &similar), similar }
    }
}

/// Like [`changing`], but never for a metric: a slowdown is not explained by such a line.
fn cause_changing(regression: &Regression, lines: &Regex) -> Option<String> {
    if matches!(regression.subject, RegressionSubject::Metric(_)) {
        return None;
    }
    changing(&regression.bisection.cause.hunks, lines)
}

fn suggested_tests(regression: &Regression) -> Vec<String> {
    let name = &regression.bisection.symptom;
    let first_hunk = regression.bisection.cause.hunks.first();
    let mut tests = Vec::new();
    if let Some(at) = cause_changing(regression, &COMPARISON) {
        tests.push(format!(
            "A boundary or property test of the comparison at {at}: at the limit, and on each side of it."
        ));
    }
    if let Some(at) = cause_changing(regression, &STATE) {
        tests.push(format!("A snapshot test of the state that {at} sets."));
    }
    if regression.is_intermittent() {
        tests.push(format!("A concurrency test that repeats `{name}` under load, with a fixed seed and clock."));
    }
    match regression.kind {
        Kind::Api => tests.push(format!("A contract test that pins what clients expect of `{name}`.")),
        Kind::Security => {
            tests.push(format!("A test tagged `@security` with further hostile input of the kind behind `{name}`."))
        }
        Kind::Performance | Kind::Memory => {
            let code = first_hunk.map_or(format!("`{name}`"), |hunk| format!("the code at {}", place(hunk)));
            tests.push(format!("A benchmark with a threshold for {code} alone, at two sizes of input."));
        }
        Kind::Visual | Kind::Functional => {}
    }
    if tests.is_empty()
        && let Some(hunk) = first_hunk
    {
        tests.push(format!("A unit test that pins the result of the code at {}.", place(hunk)));
    }
    for file in regression.blast_radius.untested.iter().take(3) {
        tests.push(format!("A first test of `{file}`, which is affected and has none."));
    }
    tests
}

fn guardrails(regression: &Regression, similar: &[String]) -> Vec<Guardrail> {
    let Regression { bisection, blast_radius, kind, subject, .. } = regression;
    let name = &bisection.symptom;
    let mut guardrails = Vec::new();
    let mut add = |field: &'static str, advice: String| guardrails.push(Guardrail { field, advice });

    if let Some(at) = cause_changing(regression, &NULL_CHECK) {
        add("code", format!("Let a type or an assertion say whether the value at {at} may be null."));
    }
    if blast_radius.scope >= Scope::CrossCutting {
        let dependents = blast_radius.modules - 1;
        add("code", format!("Narrow the interface of the changed code: {dependents} modules depend on it."));
    }
    if let Some(file) = blast_radius.changed.iter().find(|file| FileRole::of(file) == FileRole::Dependencies) {
        add("code", format!("Pin the versions in `{file}`, and upgrade them one at a time."));
    }

    if bisection.is_carried_back {
        add("process", format!("Keep `{name}` with the label `@regression-guard`: no test caught this at first."));
    }
    if matches!(subject, RegressionSubject::Endpoint(_)) {
        add("process", "Deprecate an endpoint for a release before removing it.".into());
    }
    if bisection.cause.of_hunks > 20 {
        let hunks = bisection.cause.of_hunks;
        add("process", format!("Split large commits: the bug was hidden among {hunks} hunks."));
    }
    if !similar.is_empty() {
        add("process", format!("Ask for a second review of this code: see {}.", similar.join(", ")));
    }
    if *kind == Kind::Visual {
        add("process", "Review the new look, and update the snapshots in the same commit if it is intended.".into());
    }

    if matches!(subject, RegressionSubject::Metric(_)) {
        add("monitoring", format!("Alert on the counterpart of `{name}` in production."));
    }
    if *kind == Kind::Api {
        add("monitoring", "Alert on a rise in 4xx responses for each route.".into());
    }
    if regression.is_intermittent() {
        add("monitoring", "Watch the error rate of this code in production: the bug is intermittent.".into());
    }
    guardrails
}
