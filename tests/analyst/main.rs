//! `sprag bisect` and `analyze`, with real repositories and runners.

mod analyze;
mod bisect;
#[path = "../support/mod.rs"]
mod support;

use support::Checkout;

const SETTINGS: &str = "guard:\n  setup: []\n  reruns: 1\n";
const TEST: &str = "tests/test_fare.py::test_three_zones";
const TESTS: (&str, &str) = (
    "tests/test_fare.py",
    "from fare import fare\n\ndef test_no_zone():\n    assert fare(0) == 2\n\ndef test_three_zones():\n    assert fare(3) == 5\n",
);
const RIGHT: &str = "2 + zones";
const WRONG: &str = "2 + 2 * zones";

/// A repository on `main` whose one commit has these files, where later ones replace earlier ones.
fn project(files: &[(&str, &str)]) -> (Checkout, String) {
    let repo = Checkout::empty();
    repo.write("fare.py", fare(0, RIGHT));
    let good = repo.commit(&[&[(".github/sprag.yml", SETTINGS), ("pytest.ini", "[pytest]\n")], files].concat());
    (repo, good)
}

/// The edition is on line 2 and the formula on line 4.
fn fare(edition: usize, formula: &str) -> String {
    format!("def fare(zones):\n    edition = {edition}\n\n    return {formula}\n")
}

/// One commit for each formula.
fn editions(repo: &Checkout, formulas: &[&str]) -> Vec<String> {
    (1..).zip(formulas).map(|(edition, formula)| repo.commit(&[("fare.py", &fare(edition, formula))])).collect()
}
