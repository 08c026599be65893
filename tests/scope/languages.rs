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

/// A function and a test for each of F-1 and F-2, where the source holds `100` in the first.
fn check(files: &[(&str, &str)], source: &str, symbol: &str, tests: &[&str]) {
    let repo = Checkout::with(
        &[files, &[("project/features/a.md", "- F-1\n"), ("project/features/b.md", "- F-2\n")]].concat(),
    );
    repo.edit(source, "100", "101");
    let scope = Scope::of(&repo);
    assert_eq!(scope.attributions(), [format!("{symbol} F-1 a symbol")]);
    assert_eq!(scope.rows("selected_tests", &["name", "tier"]), tests);
}

#[test]
fn go() {
    let source = "package shop\n\n// Tax implements F-1.\nfunc Tax() int { return 100 }\n\n// Fee implements F-2.\nfunc Fee() int { return 2 }\n";
    let tests = "package shop\n\nimport \"testing\"\n\n// F-1\nfunc TestTax(t *testing.T) { Tax() }\n\n\
                 func TestFee(t *testing.T) { Fee() /* F-2 */ }\n";
    let slow = "//go:build e2e\n\n// Tests of F-1.\npackage shop\n\nimport \"testing\"\n\nfunc TestTill(t *testing.T) { Tax() }\n";
    let files = [("go.mod", "module shop\n"), ("shop.go", source), ("shop_test.go", tests), ("till_test.go", slow)];
    check(&files, "shop.go", "Tax", &["TestTax unit", "TestTill e2e"]);
}

#[test]
fn java() {
    let source = "class Shop {\n  /** F-1 */\n  int tax() { return 100; }\n  // F-2\n  int fee() { return 2; }\n}\n";
    let tests = r#"
        import org.junit.jupiter.api.*;

        class ShopTest {
          @Test @DisplayName("F-1 adds tax") void tax() {}
          @Test @Tag("F-1") @Disabled void later() {}
          @Test @Requirement("F-2") void fee() {}

          static int[] rates() { return new int[] {7}; /* F-1 */ }
          @ParameterizedTest @MethodSource("rates") void rate(int rate) {}

          @Nested @Tag("F-1") @Tag("integration")
          class AtTheTill {
            @Test void pays() {}
          }
        }
        "#;
    let files =
        [("pom.xml", "<project/>"), ("src/main/java/Shop.java", source), ("src/test/java/ShopTest.java", tests)];
    check(&files, "src/main/java/Shop.java", "Shop.tax", &["pays integration", "rate unit", "tax unit"]);
}

#[test]
fn rust() {
    let source = r#"
        /// Implements F-1.
        pub fn tax() -> u32 { 100 }

        /// Implements F-2.
        pub fn fee() -> u32 { 2 }

        #[cfg(test)]
        mod tests {
            /// F-1
            #[test]
            fn taxes() { super::tax(); }

            #[test]
            fn charges() { super::fee(); /* F-2 */ }
        }
        "#;
    let till = "//! F-1\n\n#[test]\nfn pays() { shop::tax(); }\n";
    let files = [("Cargo.toml", "[package]\nname = \"shop\"\n"), ("src/lib.rs", source), ("tests/till.rs", till)];
    check(&files, "src/lib.rs", "tax", &["pays unit", "taxes unit"]);
}

#[test]
fn ruby() {
    let source = "class Shop\n  # F-1\n  def tax\n    100\n  end\n\n  # F-2\n  def fee\n    2\n  end\nend\n";
    let tests = "RSpec.describe Shop do\n  it 'F-1 taxes' do\n  end\n  it 'charges', req: 'F-2' do\n  end\n\
                 \x20 context 'at the till', :e2e, req: 'F-1' do\n    it 'pays' do\n    end\n  end\nend\n";
    check(
        &[(".rspec", ""), ("lib/shop.rb", source), ("spec/shop_spec.rb", tests)],
        "lib/shop.rb",
        "Shop.tax",
        &["F-1 taxes unit", "pays e2e"],
    );
}

#[test]
fn php() {
    let source = "<?php\nclass Shop {\n  /** F-1 */\n  function tax() { return 100; }\n  /** F-2 */\n  function fee() { return 2; }\n}\n";
    let tests = "<?php\nclass ShopTest extends PHPUnit\\Framework\\TestCase {\n  /**\n   * @ticket F-1\n   * @group contract\n   */\n\
                 \x20 public function testTax() {}\n  #[Group('F-1')]\n  public function testTill() {}\n  // F-2\n  public function testFee() {}\n}\n";
    let files = [("phpunit.xml", "<phpunit/>"), ("src/Shop.php", source), ("tests/ShopTest.php", tests)];
    check(&files, "src/Shop.php", "Shop.tax", &["testTax contract", "testTill unit"]);
}

#[test]
fn a_method_written_outside_its_type_has_the_types_id() {
    let files = [
        ("cart.go", "package shop\n\n// F-1\ntype Cart struct{}\n\nfunc (c *Cart) Total() int { return 100 }\n"),
        ("src/lib.rs", "/// F-2\npub struct Till;\n\nimpl Till {\n    pub fn sum(&self) -> u32 { 100 }\n}\n"),
    ];
    let repo = Checkout::with(&files);
    files.iter().for_each(|(file, _)| _ = repo.edit(file, "100", "101"));
    assert_eq!(Scope::of(&repo).attributions(), ["Cart.Total F-1 F-1 class", "Till.sum F-2 F-2 class"]);
}
