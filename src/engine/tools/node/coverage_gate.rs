//! Coverage thresholds that a `test` script enforces.

use std::sync::LazyLock;

use regex::Regex;

use super::known::runner_of;
use super::manifest::Manifest;
use super::script::Step;
use super::tap::TAP;
use crate::engine::tools::Package;

pub(super) const WRAPPERS: [&str; 3] = ["nyc", "c8", "istanbul"];
const UPLOADERS: [&str; 2] = ["coveralls", "codecov"];
/// How c8, nyc, Jest, Vitest and Node name a threshold, in options and in settings.
const THRESHOLD_SIGNS: [&str; 9] = [
    "--100",
    "\"100\"",
    "check-coverage",
    "checkCoverage",
    "coverageThreshold",
    "thresholds",
    "--test-coverage-lines",
    "--test-coverage-branches",
    "--test-coverage-functions",
];
/// tap requires full coverage unless an option or a setting turns that off.
static TAP_WITHOUT_THRESHOLD: LazyLock<Regex> = LazyLock::new(|| {
    let option = r"--(no-(check-)?cov(erage)?|disable-coverage|allow-incomplete-coverage)[^-\w]";
    let setting = r#"["\s](check-)?coverage"?:\s*false|(disable|allow-incomplete)-coverage"?:\s*true"#;
    Regex::new(&format!("{option}|{setting}")).expect("a valid pattern")
});
const SETTINGS: [&str; 7] =
    ["package.json", ".nycrc", "nyc.config.", ".c8rc", "jest.config.", "vitest.config.", "vite.config."];

/// Whether a step only reports, checks or uploads the coverage that an earlier one measured.
pub(super) fn is_coverage_step(step: &Step) -> bool {
    let subcommand = step.command().get(1).map_or("", String::as_str);
    UPLOADERS.contains(&step.program())
        || (WRAPPERS.contains(&step.program()) && ["report", "check-coverage"].contains(&subcommand))
}

/// Whether the script measures coverage and has a threshold for it.
pub(super) fn exists(package: &Package, steps: &[Step]) -> bool {
    let is_tap = |step: &&Step| runner_of(step).is_some_and(|(runner, _)| runner.name == TAP.name);
    if steps.iter().any(|step| is_tap(&step)) {
        let field = Manifest::of(package).field("tap").map(ToString::to_string).unwrap_or_default();
        let settings = package.text(".taprc").unwrap_or(field);
        let has_threshold = |step: &Step| !TAP_WITHOUT_THRESHOLD.is_match(&format!("{} {settings}", step.line()));
        return steps.iter().filter(is_tap).any(has_threshold);
    }
    let is_settings = |name: &&str| !name.contains('/') && SETTINGS.iter().any(|start| name.starts_with(start));
    let settings = package.files().map(|path| package.relative(path)).filter(is_settings);
    let words = steps.iter().flat_map(|step| &step.words);
    let named = words.map(|word| word.rsplit('=').next().unwrap_or(word)).filter(|word| word.contains('.'));
    let settings: String = settings.chain(named).filter_map(|name| package.text(name)).collect();
    let is_always_on = ["collectCoverage: true", "\"collectCoverage\": true", "enabled: true"];
    let is_always_on = is_always_on.iter().any(|setting| settings.contains(setting));
    let turns_on =
        |word: &String| WRAPPERS.contains(&word.as_str()) || (word.contains("overage") && !word.contains("no-"));
    let mut runners = steps.iter().filter(|step| runner_of(step).is_some());
    THRESHOLD_SIGNS.iter().any(|sign| settings.contains(sign))
        && runners.any(|step| is_always_on || step.words.iter().any(turns_on))
}

/// The commands that check the threshold after the tests, such as `nyc check-coverage`.
pub(super) fn later_checks(steps: &[Step]) -> Vec<String> {
    let checks = |word: &String| word.contains("check-coverage") || word == "--100";
    steps.iter().filter(|step| is_coverage_step(step) && step.words.iter().any(checks)).map(Step::line).collect()
}
