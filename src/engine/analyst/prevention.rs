//! Suggests tests and safeguards that would have caught a regression.

use std::sync::LazyLock;

use regex::Regex;

use super::register::Entry;
use super::{GuiltyHunk, Kind, Regression, RegressionSubject, Scope};
use crate::engine::index::FileRole;
use crate::engine::languages::CONVENTIONS;
use crate::engine::model::Location;
use crate::engine::syntax::lists::any_word_pattern;
use crate::engine::wording::{Safeguard, SuggestedTest};

/// The suggestions for one regression. They are full sentences, with names in backticks.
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
fn changing(hunks: &[GuiltyHunk], lines: &Regex) -> Option<Location> {
    let found = |text: &str| lines.find_iter(text).map(|line| line.as_str().trim().to_owned()).collect::<Vec<_>>();
    hunks.iter().find(|hunk| found(&hunk.removed) != found(&hunk.added)).map(place)
}

fn place(hunk: &GuiltyHunk) -> Location {
    Location::new(hunk.file.clone(), hunk.span().0)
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
fn cause_changing(regression: &Regression, lines: &Regex) -> Option<Location> {
    if matches!(regression.subject, RegressionSubject::Metric(_)) {
        return None;
    }
    changing(&regression.bisection.cause.hunks, lines)
}

fn suggested_tests(regression: &Regression) -> Vec<String> {
    let name = &regression.bisection.symptom;
    let first_place = regression.bisection.cause.hunks.first().map(place);
    let mut tests = Vec::new();
    if let Some(at) = cause_changing(regression, &COMPARISON) {
        tests.push(SuggestedTest::Boundary { at: &at }.to_string());
    }
    if let Some(at) = cause_changing(regression, &STATE) {
        tests.push(SuggestedTest::Snapshot { at: &at }.to_string());
    }
    if regression.is_intermittent() {
        tests.push(SuggestedTest::Concurrency { name }.to_string());
    }
    match regression.kind {
        Kind::Api => tests.push(SuggestedTest::Contract { name }.to_string()),
        Kind::Security => tests.push(SuggestedTest::Security { name }.to_string()),
        Kind::Performance | Kind::Memory => {
            tests.push(SuggestedTest::Benchmark { name, at: first_place.as_ref() }.to_string());
        }
        Kind::Visual | Kind::Functional => {}
    }
    if tests.is_empty()
        && let Some(at) = &first_place
    {
        tests.push(SuggestedTest::Unit { at }.to_string());
    }
    for file in regression.blast_radius.untested.iter().take(3) {
        tests.push(SuggestedTest::First { file }.to_string());
    }
    tests
}

fn guardrails(regression: &Regression, similar: &[String]) -> Vec<Guardrail> {
    let Regression { bisection, blast_radius, kind, subject, .. } = regression;
    let name = &bisection.symptom;
    let mut guardrails = Vec::new();
    let mut add =
        |field: &'static str, advice: Safeguard| guardrails.push(Guardrail { field, advice: advice.to_string() });

    if let Some(at) = cause_changing(regression, &NULL_CHECK) {
        add("code", Safeguard::StateNullability { at: &at });
    }
    if blast_radius.scope >= Scope::CrossCutting {
        let dependents = blast_radius.modules - 1;
        add("code", Safeguard::NarrowInterface { dependents });
    }
    if let Some(file) = blast_radius.changed.iter().find(|file| FileRole::of(file) == FileRole::Dependencies) {
        add("code", Safeguard::PinVersions { file });
    }

    if bisection.is_test_backported {
        add("process", Safeguard::KeepTest { name });
    }
    if matches!(subject, RegressionSubject::Endpoint(_) | RegressionSubject::Contract(_)) {
        add("process", Safeguard::DeprecateFirst);
    }
    if bisection.cause.of_hunks > 20 {
        let hunks = bisection.cause.of_hunks;
        add("process", Safeguard::SplitCommits { hunks });
    }
    if !similar.is_empty() {
        add("process", Safeguard::SecondReview { similar });
    }
    if *kind == Kind::Visual {
        add("process", Safeguard::ReviewSnapshots);
    }

    if matches!(subject, RegressionSubject::Metric(_)) {
        add("monitoring", Safeguard::AlertOnMetric { name });
    }
    if *kind == Kind::Api {
        add("monitoring", Safeguard::AlertOnClientErrors);
    }
    if regression.is_intermittent() {
        add("monitoring", Safeguard::WatchErrorRate);
    }
    guardrails
}
