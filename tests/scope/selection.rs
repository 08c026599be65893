use crate::support::{Checkout, column};
use crate::{LENDING, Scope, lengthen_loans, library};

/// A file of tests, each given as `name: ids`.
fn naming(tests: &[&str]) -> String {
    let test =
        |row: &&str| row.split_once(": ").map(|(name, ids)| format!("# {ids}\ndef test_{name}():\n    assert 1\n\n\n"));
    tests.iter().filter_map(test).collect()
}

#[test]
fn the_cover_is_the_fewest_where_taking_the_widest_test_first_is_not() {
    let index: String = (1..=7).map(|id| format!("- F-{id}\n")).collect();
    let tests = naming(&[
        "widest: F-1 F-2 F-4 F-5",
        "odd: F-1 F-2 F-3",
        "even: F-4 F-5 F-6",
        "three: F-3",
        "six: F-6",
        "a: F-7",
        "b: F-7",
    ]);
    let repo =
        Checkout::with(&[("project/features/all.md", &index), ("test_all.py", &tests), ("app.py", "A = 1  # F-7\n")]);
    repo.edit("app.py", "1", "2");
    assert_eq!(Scope::of(&repo).selected(), ["test_a", "test_b", "test_even", "test_odd"]);
}

#[test]
fn the_lowest_tier_is_taken_unless_the_requirement_asks_for_one() {
    let repo = library(&[]);
    lengthen_loans(&repo);
    assert_eq!(Scope::of(&repo).rows("selected_tests", &["name", "tier"]), ["test_due unit", "test_renewal unit"]);

    let repo = library(&[(LENDING, "- REQ-1 (contract) Two weeks.\n- REQ-2 (e2e) Two renewals.\n")]);
    lengthen_loans(&repo);
    let scope = Scope::of(&repo);
    assert_eq!(scope.rows("selected_tests", &["name", "tier"]), ["test_due unit", "test_renewal_at_the_desk e2e"]);
    assert_eq!(
        scope.rows("residual_risk", &["reason"]),
        ["`REQ-1` asks for a test of the tier contract, and has none"]
    );
}

#[test]
fn settings_go_before_tags_and_tags_before_folders() {
    let tagged = "import pytest\n\n\n@pytest.mark.contract\ndef test_NAME():\n    assert 1  # REQ-1\n";
    let repo = library(&[
        (".github/sprag.yml", "scope:\n  tiers: {component: [tests/e2e/test_listed.py]}\n"),
        ("tests/e2e/test_listed.py", &tagged.replace("NAME", "listed")),
        ("tests/e2e/test_tagged.py", &tagged.replace("NAME", "tagged")),
    ]);
    lengthen_loans(&repo);
    let wanted = ["test_due unit", "test_listed component", "test_renewal unit", "test_tagged contract"];
    assert_eq!(Scope::of(&repo).rows("selected_tests", &["name", "tier"]), wanted);
}

#[test]
fn a_change_with_no_id_widens_through_code_that_no_test_reaches() {
    let repo = library(&[
        ("library/stamps.py", "def stamp():\n    return 1\n"),
        ("library/letters/post.py", "from library.stamps import stamp\n\n\ndef post():\n    return stamp()\n"),
        ("project/requirements/more.md", "---\narea: lending\n---\n- REQ-4 A reminder is posted.\n"),
    ]);
    repo.edit("library/stamps.py", "1", "2");
    let scope = Scope::of(&repo);
    assert_eq!(scope.selected(), ["test_due", "test_renewal", "test_renewal_at_the_desk"]);
    assert_eq!(scope.0["verdict"], "ship-ready");
    assert!(scope.rows("residual_risk", &["area", "reason"])[1].ends_with("no test verifies `REQ-4`"));
}

#[test]
fn a_deleted_helper_widens_to_what_reached_it_on_the_base() {
    let repo = library(&[]);
    repo.delete("library/days.py");
    assert_eq!(Scope::of(&repo).selected(), ["test_due", "test_renewal", "test_renewal_at_the_desk", "test_sunday"]);
}

#[test]
fn unknown_reach_selects_the_whole_suite() {
    let repo = library(&[]);
    repo.commit(&[("requirements.txt", "requests\n")]);
    let scope = Scope::of(&repo);
    assert_eq!((scope.selected().len(), &scope.0["selects_all"]), (5, &true.into()));
}

#[test]
fn a_skipped_test_verifies_nothing() {
    let repo = library(&[]);
    repo.edit("tests/test_fines.py", "# REQ-10\n", "import pytest\n\n\n# REQ-10\n@pytest.mark.skip\n");
    assert_eq!(
        Scope::of(&repo).rows("coverage_gaps", &["area", "requirement", "reason"]),
        ["fines REQ-10 has only skipped tests"]
    );
}

#[test]
fn a_change_with_no_id_selects_what_the_scan_ties_to_it() {
    let settings = "scan:\n  depends: {test_front.py: [ports.py, zones.csv, docs/terms.md]}\n";
    let repo = Checkout::with(&[
        (".github/sprag.yml", settings),
        ("project/requirements/pages.md", "- REQ-1 The front page opens.\n"),
        ("main.py", "import ports\ndef greet(): return open('./prompts/greeting.md')\n"),
        ("ports.py", "def port():\n    return 1\n"),
        ("zones.csv", "1\n"),
        ("docs/terms.md", "1\n"),
        ("prompts/greeting.md", "1\n"),
        ("test_front.py", "# REQ-1\ndef test_front(): pass\n"),
        ("test_greet.py", "from main import greet\ndef test_greet(): greet()\n"),
        ("test_live.py", "import requests\ndef test_live(): requests.get(address())\n"),
    ]);
    let cases = [
        ("ports.py", "test_front test_live"),
        ("zones.csv", "test_front"),
        ("docs/terms.md", "test_front"),
        ("prompts/greeting.md", "test_greet"),
    ];
    for (file, expected) in cases {
        repo.branch();
        repo.edit(file, "1", "2");
        assert_eq!(column(&repo.json(&["scan"])["selection"]["tests"], "name").join(" "), expected, "{file}");
        assert_eq!(Scope::of(&repo).selected().join(" "), expected, "{file}");
    }
}
