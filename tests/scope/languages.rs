use crate::support::Checkout;
use crate::{Scope, library};

#[test]
fn a_typescript_test_inherits_from_its_describe_and_not_from_its_neighbours() {
    let tests = r#"
        import { louder } from "./volume";

        describe("F-1 volume @component", () => {
          it("rises", () => expect(louder(1)).toBe(2));
          // F-2
          it("stops", () => [10].forEach((level) => {
            expect(louder(level)).toBe(10); // F-3
          }));
        });
        it("is a function", () => expect(louder).toBeDefined());
        "#;
    let repo = Checkout::with(&[
        ("package.json", r#"{"devDependencies": {"vitest": "3"}}"#),
        ("project/features/player.md", "- F-1\n- F-2\n- F-3\n"),
        ("volume.ts", "/** F-3 */\nexport const louder = (level: number) => Math.min(level + 1, 10);\n"),
        ("volume.test.ts", tests),
    ]);
    repo.edit("volume.ts", "10", "11");
    assert_eq!(Scope::of(&repo).rows("selected_tests", &["name", "tier"]), ["stops component"]);
}

#[test]
fn an_inherited_python_test_has_the_ids_of_both_classes() {
    let repo = library(&[
        ("tests/shared.py", "class Checks:\n    # REQ-10\n    def test_shared(self):\n        assert 1\n"),
        ("tests/test_fines.py", "from tests.shared import Checks\n\n\n# REQ-2\nclass TestDesk(Checks):\n    pass\n"),
    ]);
    repo.edit("library/fines.py", "= 10", "= 20");
    assert_eq!(Scope::of(&repo).selected(), ["test_shared"]);
    repo.branch();
    repo.edit("library/loans.py", "< 2", "< 3");
    assert!(Scope::of(&repo).selected().contains(&"test_shared".to_owned()));
}

#[test]
fn gherkin_scenarios_are_tests() {
    let feature = "
        @REQ-10
        Feature: Fines
          @e2e
          Scenario: A late book
            Given a book that is 2 days late

          @REQ-11 @skip
          Scenario: A child
            Given a reader of 9
        ";
    let repo = library(&[("features/fines.feature", feature)]);
    repo.edit("features/fines.feature", "2 days", "3 days");
    let scope = Scope::of(&repo);
    assert_eq!(scope.attributions(), ["A late book REQ-10 fines test"]);
    let wanted = ["features/fines.feature::Fines::A late book e2e", "tests/test_fines.py::test_fine unit"];
    assert_eq!(scope.rows("selected_tests", &["id", "tier"]), wanted);

    repo.edit("features/fines.feature", "of 9", "of 8");
    assert_eq!(Scope::of(&repo).untested(), ["REQ-11"]);
}
