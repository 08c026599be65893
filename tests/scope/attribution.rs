use crate::{LENDING, Scope, lengthen_loans, library};

const NO_ID: &str = "it has no id and is in no area";

#[test]
fn the_first_rule_that_answers_decides() {
    let source = "
        # Notices, as REQ-10 asks.

        FEE = 100


        # REQ-2
        class Notice:
            def text(self):
                return 200

            # REQ-1
            def date(self):
                return 300
        ";
    let repo = library(&[("library/letters/notice.py", source)]);
    repo.commit(&[("library/letters/notice.py", &source.replace("00", "01"))]);
    repo.edit("library/letters/reminder.py", "Dear", "Esteemed");
    let wanted = [
        "FEE REQ-10 fines header",
        "Notice.date REQ-1 lending symbol",
        "Notice.text REQ-2 lending class",
        "greeting lending paths",
    ];
    assert_eq!(Scope::of(&repo).attributions(), wanted);
}

#[test]
fn both_commits_are_asked() {
    let repo = library(&[]);
    repo.edit("library/loans.py", "# REQ-1\ndef due(day):", "# REQ-10\ndef due(day, grace=0):");
    assert_eq!(Scope::of(&repo).attributions(), ["due REQ-1 lending symbol", "due REQ-10 fines symbol"]);
}

#[test]
fn taking_an_id_off_a_test_is_a_change() {
    let repo = library(&[]);
    repo.edit("tests/test_fines.py", "# REQ-10\n", "");
    let scope = Scope::of(&repo);
    assert_eq!(
        (scope.attributions(), scope.untested()),
        (vec!["test_fine REQ-10 fines test".into()], vec!["REQ-10".into()])
    );
}

#[test]
fn a_requirement_that_goes_with_its_code_and_tests_leaves_no_gap() {
    let repo = library(&[]);
    for file in ["project/requirements/fines.md", "library/fines.py", "tests/test_fines.py"] {
        repo.delete(file);
    }
    let scope = Scope::of(&repo);
    assert_eq!((&scope.0["verdict"], &scope.0["impacted_areas"][0]), (&"ship-ready".into(), &"fines".into()));
}

#[test]
fn an_import_goes_with_the_code_that_needs_it() {
    let repo = library(&[]);
    repo.edit("library/loans.py", "from library", "import math\n\nfrom library");
    repo.edit("library/loans.py", "day + 14", "math.ceil(day) + 14");
    assert_eq!(Scope::of(&repo).attributions(), ["due REQ-1 lending symbol"]);
}

#[test]
fn a_new_test_without_an_id_selects_itself_alone() {
    let repo = library(&[]);
    repo.edit("tests/test_loans.py", "# REQ-2", "def test_later():\n    assert due(2) == 16\n\n\n# REQ-2");
    let scope = Scope::of(&repo);
    assert_eq!(
        (scope.attributions(), scope.selected()),
        (vec![format!("test_later {NO_ID}")], vec!["test_later".into()])
    );
}

#[test]
fn paths_of_two_areas_attribute_nothing_and_widen_to_both() {
    let repo = library(&[(".github/sprag.yml", "scope:\n  areas: {fines: {paths: [library/letters]}}\n")]);
    repo.edit("library/letters/reminder.py", "Dear", "Esteemed");
    let scope = Scope::of(&repo);
    assert_eq!(scope.attributions(), ["greeting it has no id and is in several areas: `fines`, `lending`"]);
    assert_eq!(scope.selected(), ["test_due", "test_fine", "test_renewal", "test_renewal_at_the_desk"]);
}

#[test]
fn messages_add_areas_and_attribute_no_file() {
    let repo = library(&[]);
    repo.commit(&[("README.md", "# Library\n")]);
    let described = Scope(repo.json(&["scope", "--description", "Explains REQ-10."]));
    assert_eq!((described.attributions().len(), described.selected()), (0, vec!["test_fine".into()]));

    repo.git(&["commit", "-q", "--allow-empty", "-m", "Explain loans\n\nSee REQ-2 and REQ-404."]);
    let scope = Scope::of(&repo);
    assert_eq!(scope.0["impacted_areas"], serde_json::json!(["REQ-404", "lending"]));
    assert_eq!(scope.selected(), ["test_due", "test_renewal"]);
    assert_eq!(scope.rows("residual_risk", &["area", "reason"]), ["REQ-404 no test verifies this area"]);
}

#[test]
fn docs_and_comments_are_left_out() {
    let repo = library(&[]);
    repo.commit(&[("library/letters/README.md", "# Letters for REQ-1\n")]);
    repo.edit("library/days.py", "def", "# Closed on Sundays.\ndef");
    let scope = Scope::of(&repo);
    let files: Vec<String> =
        scope.rows("excluded", &["path", "reason"]).into_iter().filter(|row| row.contains('/')).collect();
    assert_eq!(files, ["library/days.py only comments or layout changed", "library/letters/README.md documentation"]);
    assert!(scope.selected().is_empty());
}

#[test]
fn an_index_file_belongs_to_its_ids_and_a_new_requirement_needs_a_test() {
    let repo = library(&[]);
    repo.edit("project/requirements/fines.md", "a day\n", "a day\n\n## REQ-11 Children pay nothing\n");
    let scope = Scope::of(&repo);
    assert_eq!(scope.attributions(), [" REQ-10 fines index", " REQ-11 fines index"]);
    assert_eq!(scope.untested(), ["REQ-11"]);
}

#[test]
fn a_file_that_is_not_parsed_has_a_header_too() {
    let repo = library(&[("library/fines.sql", "-- Fines: REQ-10\nSELECT 1; -- REQ-1\n")]);
    repo.edit("library/fines.sql", "SELECT 1", "SELECT 2");
    assert_eq!(Scope::of(&repo).selected(), ["test_fine"]);
}

#[test]
fn strictdoc_markers_say_how_far_they_reach() {
    let source = "
        import os

        # @relation(SRS-1, scope=file)

        # @relation(SRS-2, scope=range_start)
        A = 100
        B = 200
        # @relation(SRS-2, scope=range_end)
        C = 300
        ";
    let repo = library(&[("library/limits.py", source)]);
    repo.commit(&[("library/limits.py", &source.replace("00", "01"))]);
    let scope = Scope::of(&repo);
    assert_eq!(scope.attributions(), ["A SRS-2 SRS-2 symbol", "B SRS-2 SRS-2 symbol", "C SRS-1 SRS-1 header"]);
    assert_eq!(scope.untested(), ["SRS-1", "SRS-2"]);
}

#[test]
fn an_attribution_has_the_changed_line_and_the_verifying_tests() {
    let repo = library(&[(LENDING, "- REQ-1 A loan lasts two weeks.\n")]);
    lengthen_loans(&repo);
    let row = &Scope::of(&repo).0["attributions"][0];
    assert_eq!((&row["path"], &row["line"], &row["area"]), (&"library/loans.py".into(), &6.into(), &"01-loans".into()));
    assert_eq!(row["verifying_tests"][0]["id"], "tests/test_loans.py::test_due");
}

#[test]
fn a_moved_file_is_attributed_and_its_callers_are_reached() {
    let repo = library(&[]);
    repo.git(&["mv", "library/fines.py", "library/fees.py"]);
    repo.git(&["mv", "library/days.py", "library/dates.py"]);
    repo.commit(&[]);
    let scope = Scope::of(&repo);
    assert_eq!(
        scope.attributions(),
        ["CENTS REQ-10 fines header".into(), "fine REQ-10 fines header".into(), format!("next_open {NO_ID}")]
    );
    assert_eq!(scope.selected().len(), 5);
}

#[test]
fn a_changed_fixture_belongs_to_its_files_ids_and_selects_all_that_use_it() {
    let tests = "
        import pytest


        @pytest.fixture
        def day():
            return 100


        # REQ-10
        def test_named(day):
            assert day


        def test_unnamed(day):
            assert day
        ";
    let repo = library(&[("tests/test_desk.py", tests)]);
    repo.edit("tests/test_desk.py", "100", "101");
    let scope = Scope::of(&repo);
    assert_eq!(scope.attributions(), ["day REQ-10 fines test"]);
    assert_eq!(scope.selected(), ["test_fine", "test_named", "test_unnamed"]);
}

#[test]
fn a_package_called_docs_is_code_if_other_code_uses_it() {
    let repo = library(&[
        ("library/docs/pages.py", "def pages():\n    return 100  # REQ-10\n"),
        ("library/print.py", "from library.docs.pages import pages\n\npages()\n"),
        ("docs/conf.py", "TITLE = 100\n"),
    ]);
    repo.edit("library/docs/pages.py", "100", "101");
    repo.edit("docs/conf.py", "100", "101");
    assert_eq!(Scope::of(&repo).attributions(), ["pages REQ-10 fines symbol"]);
}

#[test]
fn a_new_javascript_suite_belongs_to_the_ids_of_its_tests() {
    let repo = library(&[("package.json", r#"{"devDependencies": {"jest": "30"}}"#)]);
    let suite = "const assert = require('assert');\n\ndescribe('fines', () => {\n  it('REQ-10 adds up', () => [1].map((n) => assert(n)));\n});\n";
    repo.commit(&[("web/fines.test.js", suite)]);
    let scope = Scope::of(&repo);
    assert_eq!(scope.attributions(), ["fines.REQ-10 adds up REQ-10 fines test"]);
    assert_eq!(scope.selected(), ["REQ-10 adds up", "test_fine"]);
}
