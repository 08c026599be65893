//! What history and a coverage map add, given to the workflow as values.

use sprag::testing::engine::model::TestId;
use sprag::testing::engine::model::test_run::Outcome;
use sprag::testing::engine::repo::Repository;
use sprag::testing::engine::scope::Evidence;
use sprag::testing::workflow::scope::{Inputs, run};
use sprag::testing::workflow::{Comparison, Context, SettingsSource};

use crate::support::Checkout;
use crate::{Scope, lengthen_loans, library};

fn scope_with(repo: &Checkout, evidence: Evidence) -> (Scope, String) {
    let context = Context::new(Repository::open(&repo.path()).unwrap(), repo.data_dir());
    let comparison = Comparison::of_revisions(context, None, "HEAD", &SettingsSource::default()).unwrap();
    let report = run(&comparison, &Inputs { evidence, ..Inputs::default() }).unwrap();
    let json = serde_json::to_value(sprag::testing::report::scope::json(&report)).unwrap();
    (Scope(json), sprag::testing::report::scope::headline(&report).plain())
}

fn test(file: &str, name: &str) -> TestId {
    TestId::new(format!("tests/test_{file}.py").as_str(), Vec::new(), format!("test_{name}"))
}

#[test]
fn a_failing_selected_test_blocks_and_a_skip_is_no_pass() {
    let repo = library(&[]);
    lengthen_loans(&repo);
    let with = |due: [Outcome; 2]| {
        let mut results = vec![(test("loans", "renewal"), Outcome::Passed), (test("fines", "fine"), Outcome::Failed)];
        results.extend(["a", "b"].map(|case| test("loans", "due").with_case(case)).into_iter().zip(due));
        scope_with(&repo, Evidence { results, ..Evidence::default() })
    };
    assert_eq!(with([Outcome::Passed, Outcome::Skipped]).1, "Ship-ready: 2 selected tests passed");
    assert_eq!(with([Outcome::Skipped, Outcome::Skipped]).1, "Blocked: 1 requirement has no test");
    let (scope, headline) = with([Outcome::Errored, Outcome::Passed]);
    assert_eq!(headline, "Blocked: 1 selected test fails");
    assert_eq!(scope.rows("selected_tests", &["name", "result"]), ["test_due failed", "test_renewal passed"]);
}

#[test]
fn the_coverage_map_is_the_last_resort() {
    let ran = |file: &str, tests: &[TestId]| {
        (file.into(), tests.iter().map(|test| (test.clone(), vec![1..3, 5..7])).collect())
    };
    let repo = library(&[(".github/sprag.yml", "scope:\n  areas: {fines: {paths: [library/letters]}}\n")]);
    lengthen_loans(&repo);
    repo.edit("library/days.py", "7", "6");
    repo.edit("library/letters/reminder.py", "Dear", "Esteemed");
    let coverage = [
        ran("library/loans.py", &[test("fines", "fine")]),
        ran("library/days.py", &[test("loans", "due"), test("days", "sunday")]),
        ran("library/letters/reminder.py", &[test("fines", "fine")]),
    ];
    let (scope, _) = scope_with(&repo, Evidence { coverage: coverage.into(), ..Evidence::default() });
    assert_eq!(
        scope.attributions(),
        ["due REQ-1 lending symbol", "greeting REQ-10 fines coverage", "next_open REQ-1 lending coverage"]
    );
}

#[test]
fn a_test_with_no_id_that_ran_a_change_is_selected_and_attributes_nothing() {
    let repo =
        library(&[("library/shelves.py", "def shelf():\n    return 1\n"), ("tool.py", "import library.shelves\n")]);
    repo.edit("library/shelves.py", "1", "2");
    let coverage = [("library/shelves.py".into(), vec![(test("days", "sunday"), vec![2..3, 9..10])])];
    let (scope, _) = scope_with(&repo, Evidence { coverage: coverage.into(), ..Evidence::default() });
    assert_eq!(
        (scope.selected(), scope.0["impacted_areas"].as_array().map(Vec::len)),
        (vec!["test_sunday".into()], Some(0))
    );
}
