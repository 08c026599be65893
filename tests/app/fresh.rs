//! The App gives the verdicts that `sprag review` gives for the same commits.

use std::process::Command;

use serde_json::Value;

use crate::hub::Pull;
use crate::sample::{PRICES, WRONG_TAX, tax};
use crate::story::{QUICK, RIGHT_TAX, Story};
use crate::support::{answer, binary, column, tools_dir, tools_path};

/// What `sprag review` says of a pull request as it is now, with nothing stored from before.
pub struct FreshReview(Value);

impl FreshReview {
    pub fn of(story: &Story, pull: Pull) -> Self {
        let base = story.hub.world().thread(pull).pull.as_ref().unwrap()["base"]["ref"].as_str().unwrap().to_owned();
        let data = tempfile::tempdir().unwrap();
        let mut sprag = Command::new(binary());
        sprag.args(["review", "--format", "json", "--base", &base, "--head", &story.hub.head(pull)]);
        sprag.current_dir(story.hub.git(pull.repo).path()).env("SPRAG_DATA_DIR", data.path());
        Self(answer(sprag.env("PATH", tools_path()).env("SPRAG_SANDBOX_MOUNTS", tools_dir())).json())
    }

    /// The expected conclusions of guard, scan and scope, according to the table in the manual.
    pub fn conclusions(&self) -> [&'static str; 3] {
        let lines = &self.0["guard"]["changed_lines"];
        let guard = match self.0["guard"]["verdict"].as_str().unwrap() {
            "pass" if lines["run"] == 0 && lines["executable"] != 0 => "neutral",
            "pass" => "success",
            "fail" => "failure",
            "inconclusive" => "action_required",
            _ => "neutral",
        };
        let scan = &self.0["scan"];
        let removes_endpoint = scan["endpoints"].as_array().unwrap().iter().any(|row| row["status"] == "removed");
        let is_calm = !removes_endpoint && scan["risks"].as_array().unwrap().is_empty();
        let is_ship_ready = self.0["scope"]["verdict"] == "ship-ready";
        [guard, if is_calm { "success" } else { "neutral" }, if is_ship_ready { "success" } else { "neutral" }]
    }

    /// The ids of the tests that count against the change.
    pub fn blamed_tests(&self) -> Vec<String> {
        ["regressions", "new_failures"].map(|class| column(&self.0["guard"]["tests"][class], "id")).concat()
    }
}

#[test]
fn the_app_and_the_command_line_agree() {
    let story = Story::begin(&[QUICK[0], QUICK[1], ("ruff.toml", "[lint]\nselect = ['F']\n")]);
    let untested = "- **REQ-1** A total includes a tax.\n- **REQ-2** Shipping can be free.\n- **REQ-3** Coupons.\n";
    let nothing_passes = tax(WRONG_TAX).replace("490", "0");
    let changes: [&[(&str, &str)]; 9] = [
        &[(PRICES, &tax(RIGHT_TAX))],
        &[(PRICES, &tax(WRONG_TAX))],
        &[(PRICES, &nothing_passes)],
        &[("README.md", "A shop.\n")],
        &[("tests/test_new.py", "def test_new():\n    assert len('a') == 2\n")],
        &[("shop/spare.py", "import os\n")],
        &[("shop/api.py", "")],
        &[(PRICES, &tax(RIGHT_TAX)), ("project/requirements/checkout.md", untested)],
        &[("run_tests.py", "")],
    ];
    let pulls = changes.map(|files| story.hub.open_pull(story.repo, files));
    let fresh = pulls.map(|pull| FreshReview::of(&story, pull));

    for (pull, fresh) in pulls.into_iter().zip(&fresh) {
        assert_eq!(story.conclusions(pull), fresh.conclusions(), "{:?}", changes[pull.number - 1]);
        assert!(fresh.blamed_tests().iter().all(|test| story.report(pull, "guard").contains(test)));
    }
    let seen =
        |check: usize| std::collections::BTreeSet::from_iter(fresh.iter().map(|at| at.conclusions()[check])).len();
    assert!((0..3).all(|check| seen(check) > 1), "the changes must not all get one verdict");
}
