//! What `go test -json` says of each package.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::engine::model::test_run::Outcome;

/// How much of one test's or package's output to keep. The cause is at the start.
const KEPT_OUTPUT: usize = 32 << 10;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Event {
    action: String,
    package: Option<String>,
    import_path: Option<String>,
    failed_build: Option<String>,
    test: Option<String>,
    output: Option<String>,
    elapsed: Option<f64>,
}

#[derive(Default)]
pub struct Test {
    /// `None` while it runs.
    pub outcome: Option<Outcome>,
    /// It waits for its turn among the parallel tests.
    pub is_paused: bool,
    pub seconds: f64,
    pub output: String,
}

#[derive(Default)]
pub struct PackageRun {
    pub tests: BTreeMap<String, Test>,
    pub has_failed: bool,
    /// The test binary printed its final verdict.
    pub has_finished: bool,
    pub output: String,
}

#[derive(Default)]
pub struct Events {
    /// By import path.
    pub packages: BTreeMap<String, PackageRun>,
    build_output: BTreeMap<String, String>,
}

impl Events {
    pub fn add(&mut self, event: Event) {
        let output = event.output.as_deref().unwrap_or("");
        if let Some(built) = event.import_path {
            return append(self.build_output.entry(built).or_default(), output);
        }
        let Some(package) = event.package.map(|path| self.packages.entry(path).or_default()) else { return };
        let Some(test) = event.test.map(|name| package.tests.entry(name).or_default()) else {
            package.has_failed |= event.action == "fail";
            package.has_finished |= ["PASS\n", "FAIL\n"].contains(&output);
            let of_build = event.failed_build.and_then(|built| self.build_output.get(&built));
            package.output.insert_str(0, of_build.map_or("", String::as_str));
            return append(&mut package.output, output);
        };
        test.seconds = event.elapsed.unwrap_or(test.seconds);
        match event.action.as_str() {
            "pass" => (test.outcome, test.output) = (Some(Outcome::Passed), String::new()),
            "skip" => test.outcome = Some(Outcome::Skipped),
            "fail" => test.outcome = Some(Outcome::Failed),
            "pause" | "cont" => test.is_paused = event.action == "pause",
            _ if ["=== ", "--- "].iter().any(|frame| output.trim_start().starts_with(frame)) => {}
            _ => append(&mut test.output, output),
        }
    }
}

fn append(kept: &mut String, output: &str) {
    if kept.len() < KEPT_OUTPUT {
        kept.push_str(output);
    }
}
