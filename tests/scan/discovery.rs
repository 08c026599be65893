//! `sprag tests`

use crate::support::{Checkout, column};

#[track_caller]
fn check_tests(files: &[(&str, &str)], expected: &[&str]) {
    assert_eq!(column(&Checkout::with(files).json(&["tests"])["tests"], "id"), expected);
}

#[test]
fn pytest_collects_by_its_settings_with_inherited_and_imported_tests() {
    let files = [
        ("pytest.ini", "[pytest]\ntestpaths = checks\npython_files = check_*.py\npython_functions = test should_\n"),
        ("checks/test_ignored.py", "def test_no(): pass\n"),
        ("other/check_ignored.py", "def test_no(): pass\n"),
        ("checks/tests/base.py", "class Shared:\n    def test_shared(self): pass\n\ndef test_lent(): pass\n"),
        (
            "checks/check_a.py",
            "
            import pytest
            from tests.base import Shared, test_lent

            def should_work():
                def test_nested(): pass
            def test_twice(): pass
            def test_twice(): pass
            @pytest.fixture
            def test_data(): pass
            class Helper:
                def test_no(self): pass
            class TestA(Shared):
                class TestInner:
                    def test_deep(self): pass
        ",
        ),
    ];
    let names = ["TestA::TestInner::test_deep", "TestA::test_shared", "should_work", "test_lent", "test_twice"];
    check_tests(&files, &names.map(|name| format!("checks/check_a.py::{name}")).each_ref().map(String::as_str));
}

#[test]
fn javascript_titles_are_found_through_modifiers() {
    let text = "
        describe.each([1])('size %d', () => { it.skip(\"it's\", () => {}); });
        test.each`a`('table', () => {});
        test.todo('later');
        test(row.input, () => {});
        test.beforeEach(() => {});
        /x/.test('no', 1);
    ";
    check_tests(
        &[("a.spec.js", text), ("b.js", text)],
        &["a.spec.js::${row.input}", "a.spec.js::later", "a.spec.js::size %d::it's", "a.spec.js::table"],
    );
}

#[test]
fn each_other_language_has_its_own_idiom() {
    let files = [
        (
            "a_test.go",
            "package a\nfunc TestOne(t *T) {}\nfunc TestMain(m *M) {}\nfunc Testify() {}\nfunc Example() {\n// Output: 1\n}\nfunc ExampleQuiet() {}\n",
        ),
        (
            "src/lib.rs",
            "fn test_no() {}\n#[cfg(test)]\nmod checks {\n#[tokio::test]\n// slow\n#[ignore]\nasync fn one() {}\nproptest! {\n#[test]\nfn two(a in b) {}\n}\n}\n",
        ),
        ("src/test/java/BaseTest.java", "abstract class BaseTest { @Test void shared() {} }\n"),
        (
            "src/test/java/OneTest.java",
            "class OneTest extends BaseTest { void helper() {} @Nested class In { @ParameterizedTest void deep(int a) {} } }\n",
        ),
        ("spec/a_spec.rb", "describe Till do\n  context 'empty' do\n    it 'is zero' do\n    end\n  end\nend\n"),
        ("test/a_test.rb", "class ATest < Minitest::Test\n  def test_one; end\nend\n"),
        (
            "tests/ATest.php",
            "<?php\nclass ATest extends \\PHPUnit\\Framework\\TestCase {\n/** @test */\nfunction one() {}\n#[Test]\nfunction two() {}\nprivate function testNo() {}\n}\n",
        ),
    ];
    check_tests(
        &files,
        &[
            "a_test.go::Example",
            "a_test.go::TestOne",
            "spec/a_spec.rb::Till::empty::is zero",
            "src/lib.rs::checks::one",
            "src/lib.rs::checks::two",
            "src/test/java/OneTest.java::OneTest::In::deep",
            "src/test/java/OneTest.java::OneTest::shared",
            "test/a_test.rb::ATest::test_one",
            "tests/ATest.php::ATest::one",
            "tests/ATest.php::ATest::two",
        ],
    );
}

#[test]
fn rust_tests_are_found_under_any_attribute_macro() {
    let tests = "
        #[cargo_test(nightly, reason = \"new\")]
        fn named() { helper() }
        #[cfg_attr(not(miri), tokio::test)]
        async fn conditional() {}
        #[scenario(path = \"a\")]
        fn unknown() {}
        #[memoize]
        fn helper() {}
        #[track_caller]
        fn unused() {}
        cases! {
            #[tokio::test]
            #[serial]
            async fn in_macro() {}
        }
    ";
    let files = [("tests/all.rs", tests), ("src/lib.rs", "#[get(\"/\")]\nfn home() {}\n")];
    let expected = ["conditional", "in_macro", "named", "unknown"].map(|name| format!("tests/all.rs::{name}"));
    check_tests(&files, &expected.each_ref().map(String::as_str));
}

#[test]
fn what_a_runner_is_told_to_leave_out_is_not_listed() {
    let python = "def test_a(): pass\n";
    let javascript = "test('a', () => {});\n";
    let files = [
        ("pytest.ini", "[pytest]  # ours\naddopts = --ignore=old --ignore slow/ --ignore-glob='*_v1.py'\n"),
        ("unit/conftest.py", "collect_ignore = ['test_b.py']\nif OLD:\n    collect_ignore.append('test_a.py')\n"),
        ("old/test_a.py", python),
        ("older/test_a.py", python),
        ("slow/test_a.py", python),
        ("unit/test_a.py", python),
        ("unit/test_a_v1.py", python),
        ("unit/test_b.py", python),
        ("package.json", r#"{"jest": {"testMatch": ["**/*.test.js", "!**/samples/**"]}}"#),
        ("web/a.test.js", javascript),
        ("web/samples/a.test.js", javascript),
    ];
    check_tests(&files, &["older/test_a.py::test_a", "unit/test_a.py::test_a", "web/a.test.js::a"]);
}

#[test]
fn every_file_with_listed_tests_is_a_test_file_to_the_scan() {
    let checkout = Checkout::with(&[
        ("package.json", r#"{"scripts": {"test": "mocha specs checks"}}"#),
        ("jest.config.js", "module.exports = { testRegex: '[.]probe[.]js$' };"),
        ("pytest.ini", "[pytest]\npython_files = check_*.py\n"),
        ("Cargo.toml", "[package]\nname = 'shop'\n"),
        ("src/lib.rs", "#[cfg(test)]\nmod checks;\n"),
    ]);
    let javascript = "it('adds', () => { verifyPassword('x'); });\n";
    let tests = [
        ("CartIT.java", "class CartIT { @Test void adds() { verifyPassword(); } }\n"),
        ("CartTest.php", "<?php class CartTest extends TestCase { function testAdds() {} }\n"),
        ("cart.probe.js", javascript),
        ("check_borrowed.py", "from check_cart import *\n"),
        ("check_cart.py", "def test_adds(): verify_password()\n"),
        ("checks/cart.js", javascript),
        ("specs/cart.js", javascript),
        ("src/checks.rs", "#[test]\nfn adds() { verify_password(); }\n"),
    ];
    checkout.commit(&tests);

    let mut listed = column(&checkout.json(&["tests"])["tests"], "file");
    listed.dedup();
    assert_eq!(listed, tests.map(|(path, _)| path));
    let report = checkout.json(&["scan"]);
    assert_eq!(report["change_categories"]["tests"], serde_json::json!(listed));
    assert_eq!(report["risks"], serde_json::json!([]));
}
