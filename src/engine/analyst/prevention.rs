//! Suggests tests and safeguards that would have caught a regression.

use std::sync::LazyLock;

use regex::Regex;

use super::register::Entry;
use super::{GuiltyHunk, Kind, Regression, RegressionSubject, Scope};
use crate::engine::index::FileRole;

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

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

static COMPARISON: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^.*([<>=!]=| [<>] |(?-u:\b)(min|max|range)\().*$"));
static STATE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^.*((self|this)(\.|->)[a-zA-Z_]+|\]) *[-+*|]?= .*$"));
static NULL_CHECK: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^.*(is (not )?None|[=!]= *(null|nil|undefined)|\?\.).*$"));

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
        let Regression { bisection, blast_radius, kind, subject, .. } = regression;
        let (name, hunks) = (&bisection.symptom, &bisection.cause.hunks);
        let culprit = bisection.culprit().map(|commit| commit.id);
        let is_similar = |entry: &&Entry| {
            !entry.is_about(culprit, name)
                && blast_radius.changed.iter().any(|file| entry.files().iter().any(|own| own == file.as_str()))
        };
        let similar: Vec<String> = register.iter().filter(is_similar).map(|entry| entry.id.clone()).collect();
        let is_measured = matches!(subject, RegressionSubject::Metric(_));
        let of_code = |lines| changing(hunks, lines).filter(|_| !is_measured);

        let mut tests = Vec::new();
        tests.extend(of_code(&COMPARISON).map(|at| {
            format!("A boundary or property test of the comparison at {at}: at the limit, and on each side of it.")
        }));
        tests.extend(of_code(&STATE).map(|at| format!("A snapshot test of the state that {at} sets.")));
        tests.extend(
            regression
                .is_intermittent()
                .then(|| format!("A concurrency test that repeats `{name}` under load, with a fixed seed and clock.")),
        );
        tests.extend(match kind {
            Kind::Api => Some(format!("A contract test that pins what clients expect of `{name}`.")),
            Kind::Security => {
                Some(format!("A test tagged `@security` with further hostile input of the kind behind `{name}`."))
            }
            Kind::Performance | Kind::Memory => {
                let code = hunks.first().map_or(format!("`{name}`"), |hunk| format!("the code at {}", place(hunk)));
                Some(format!("A benchmark with a threshold for {code} alone, at two sizes of input."))
            }
            Kind::Visual | Kind::Functional => None,
        });
        if tests.is_empty() {
            tests.extend(
                hunks.first().map(|hunk| format!("A unit test that pins the result of the code at {}.", place(hunk))),
            );
        }
        tests.extend(
            blast_radius
                .untested
                .iter()
                .take(3)
                .map(|file| format!("A first test of `{file}`, which is affected and has none.")),
        );

        let is_wide = blast_radius.scope >= Scope::CrossCutting;
        let touches = |role| blast_radius.changed.iter().find(|file| FileRole::of(file) == role);
        let guardrails = [
            (
                "code",
                of_code(&NULL_CHECK)
                    .map(|at| format!("Let a type or an assertion say whether the value at {at} may be null.")),
            ),
            (
                "code",
                is_wide.then(|| {
                    format!(
                        "Narrow the interface of the changed code: {} modules depend on it.",
                        blast_radius.modules - 1
                    )
                }),
            ),
            (
                "code",
                touches(FileRole::Dependencies)
                    .map(|file| format!("Pin the versions in `{file}`, and upgrade them one at a time.")),
            ),
            (
                "process",
                bisection.is_carried_back.then(|| {
                    format!("Keep `{name}` with the label `@regression-guard`: no test caught this at first.")
                }),
            ),
            (
                "process",
                matches!(subject, RegressionSubject::Endpoint(_))
                    .then(|| "Deprecate an endpoint for a release before removing it.".into()),
            ),
            (
                "process",
                (bisection.cause.of_hunks > 20).then(|| {
                    format!("Split large commits: the bug was hidden among {} hunks.", bisection.cause.of_hunks)
                }),
            ),
            (
                "process",
                (!similar.is_empty())
                    .then(|| format!("Ask for a second review of this code: see {}.", similar.join(", "))),
            ),
            (
                "process",
                (*kind == Kind::Visual).then(|| {
                    "Review the new look, and update the snapshots in the same commit if it is intended.".into()
                }),
            ),
            ("monitoring", is_measured.then(|| format!("Alert on the counterpart of `{name}` in production."))),
            ("monitoring", (*kind == Kind::Api).then(|| "Alert on a rise in 4xx responses for each route.".into())),
            (
                "monitoring",
                regression
                    .is_intermittent()
                    .then(|| "Watch the error rate of this code in production: the bug is intermittent.".into()),
            ),
        ];
        let guardrails =
            guardrails.into_iter().filter_map(|(field, advice)| Some(Guardrail { field, advice: advice? })).collect();
        Self { tests, guardrails, similar }
    }
}
